"""The node's database, and the state that is committed together with its tables."""

import json
import logging
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from strandline.storage.database import Migration, is_damage, open_database, transaction
from strandline_agent.summarise import state as summarising

log = logging.getLogger(__name__)

FILE_NAME = "node.db"

# Sites and summaries are kept by fingerprint, so that going back to an earlier mission resumes
# its stream, and the coordinator never counts the same history twice.
_SCHEMA = """
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, quantity INTEGER, uptime REAL, utc REAL, x REAL, y REAL, value REAL
);
CREATE TABLE sites (
    id INTEGER PRIMARY KEY, fingerprint INTEGER, on_uptime INTEGER, held INTEGER,
    readings INTEGER, site BLOB
);
CREATE TABLE summaries (
    fingerprint INTEGER, sequence INTEGER, readings INTEGER, body BLOB,
    UNIQUE (fingerprint, sequence)
);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID
"""
MIGRATIONS: list[Migration] = [_SCHEMA.split(";"), summarising.FORMAT_2]


def new_incarnation() -> int:
    return secrets.randbits(31) | 1 << 31


@dataclass
class Totals:
    """What belongs to the node whatever its mission."""

    name: str = ""
    uptime: float = 0.0  # seconds of running, over all restarts
    budget: float | None = None  # bytes of uplink left at that uptime
    journalled: int = 0  # the id of the newest reading
    pruned: int = 0  # readings up to this id are gone
    skipped: dict[str, int] = field(default_factory=dict)
    traffic: dict[str, int] = field(default_factory=dict)
    files: dict[str, list[int]] = field(default_factory=dict)  # how far each log has been read


@dataclass
class Ledger(summarising.SummarisingState):
    """The node's progress under one fingerprint."""

    incarnation: int = field(default_factory=new_incarnation)
    numbered: int = 0
    acknowledged: int = 0
    inherited: int = 0  # summaries up to this one were numbered by an earlier incarnation
    store: int | None = None
    budget_binds: bool = False
    summarised_before: int = 0  # by earlier incarnations


class NodeStore:
    """`totals` and `ledger` may be changed only inside `transaction`, which saves or undoes it."""

    def __init__(self, folder: Path, fingerprint: int, *, durable: bool) -> None:
        self.path = folder / FILE_NAME
        self.fingerprint = fingerprint
        self.was_replaced = False
        self._durable = durable
        self._saved: dict[str, str] = {}
        try:
            self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self.replace_damaged(error)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with transaction(self.db):
                yield
                current = self._serialise()
                changed = [item for item in current.items() if item not in self._saved.items()]
                self.db.executemany("INSERT OR REPLACE INTO state VALUES (?, ?)", changed)
        except BaseException:
            self._restore(self._saved)
            raise
        self._saved = current

    def scalar(self, query: str, *parameters: object) -> Any:
        row = self.db.execute(query, parameters).fetchone()
        return row and row[0]

    def replace_damaged(self, error: sqlite3.Error) -> None:
        """Set the database aside for inspection, and go on with an empty one."""
        names = (self.path.with_name(f"damaged-{number}.db") for number in count(1))
        aside = next(name for name in names if not name.exists())
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").replace(f"{aside}{suffix}")
        log.error(
            "%s is damaged (%s). It is set aside as %s and the node starts afresh; "
            "whatever the coordinator acknowledged is safe",
            *(self.path, error, aside.name),
        )
        self.was_replaced = True
        self._open()

    def close(self) -> None:
        self.db.close()

    def _open(self) -> None:
        # Small pages: a commit rewrites whole pages, and an SD card wears with every byte.
        self.db = open_database(self.path, MIGRATIONS, durable=self._durable, page_size=1024)
        try:
            self.db.executescript(
                "PRAGMA wal_autocheckpoint = 128; PRAGMA journal_size_limit = 262144;"
                "PRAGMA cache_size = -512; PRAGMA secure_delete = FAST"
            )
            if (verdict := self.scalar("PRAGMA quick_check(1)")) != "ok":
                raise _damage(verdict)
            saved = dict(self.db.execute("SELECT key, value FROM state"))
            self._restore(saved)
        except BaseException:
            self.db.close()
            raise
        self._saved = saved

    def _serialise(self) -> dict[str, str]:
        return {
            "totals": json.dumps(vars(self.totals), separators=(",", ":")),
            str(self.fingerprint): json.dumps(vars(self.ledger), separators=(",", ":")),
        }

    def _restore(self, saved: dict[str, str]) -> None:
        try:
            self.totals = Totals(**json.loads(saved.get("totals", "{}")))
            self.ledger = Ledger(**json.loads(saved.get(str(self.fingerprint), "{}")))
        except (ValueError, TypeError) as error:
            raise _damage("its state cannot be read") from error


def _damage(description: str) -> sqlite3.DatabaseError:
    error = sqlite3.DatabaseError(" ".join(description.split()))
    error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
    return error
