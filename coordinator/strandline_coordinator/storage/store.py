"""The coordinator's database: every summary as it arrived, and what has been made of them."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgpack

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline.mission.file import format_mission, parse_mission
from strandline.protocol.status import Status
from strandline.storage.database import Migration, migrate, open_database, transaction
from strandline_coordinator.storage import mapping_tables

FILE_NAME = "coordinator.db"

_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
CREATE TABLE streams (
    id INTEGER PRIMARY KEY, fingerprint INTEGER, node TEXT, incarnation INTEGER,
    acknowledged INTEGER, digest INTEGER, missing INTEGER, readings INTEGER, sites INTEGER,
    last_heard REAL, has_left INTEGER, held_tag INTEGER, status BLOB
);
CREATE TABLE summaries (
    id INTEGER PRIMARY KEY, stream INTEGER, sequence INTEGER, digest INTEGER, inherited INTEGER,
    received_at REAL, time_offset REAL, body BLOB, UNIQUE (stream, sequence)
);
CREATE TABLE exclusions (node TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE boundaries (
    version INTEGER PRIMARY KEY, fingerprint INTEGER, time REAL, upto INTEGER, readings INTEGER,
    pushed_tag INTEGER, pushed_version INTEGER, pushed BLOB, full BLOB
);
CREATE TABLE timeline (
    id INTEGER PRIMARY KEY, fingerprint INTEGER, time REAL, readings INTEGER, sites INTEGER,
    uplink_bytes INTEGER, downlink_bytes INTEGER,
    baseline_stream_bytes INTEGER, baseline_batch_bytes INTEGER
)
"""
MIGRATIONS: list[Migration] = [_SCHEMA.split(";"), mapping_tables.FORMAT_2]


@dataclass(slots=True)
class Incarnation:
    """One incarnation of one node, under the current fingerprint."""

    id: int
    node: str
    incarnation: int
    acknowledged: int = 0
    digest: int = 0
    missing: int = 0  # summaries that the node no longer had when this store asked
    readings: int = 0
    sites: int = 0
    last_heard: float = 0.0
    has_left: bool = False
    held_tag: int = 0
    status: Status | None = None


class Summary(NamedTuple):
    stream: int
    sequence: int
    digest: int
    inherited: bool
    received_at: float
    time_offset: float  # from the body's clock to UTC
    body: bytes


class Evidence(NamedTuple):
    """A stored summary, as mapping needs it."""

    id: int
    node: str
    incarnation: int  # the row of its incarnation
    threshold: float | None  # that its sites were labelled by
    received_at: float
    time_offset: float  # from the body's clock to UTC
    body: bytes


class Store:
    """One connection, for one thread at a time. Any number may read while one writes."""

    def __init__(self, db: sqlite3.Connection, folder: Path, mission: Mission) -> None:
        self.db = db
        self.folder = folder
        self.mission = mission

    @classmethod
    def create_or_open(cls, folder: Path, mission: Mission, *, durable: bool = True) -> Self:
        path = folder / FILE_NAME
        try:
            store = cls(open_database(path, MIGRATIONS, durable=durable), folder, mission)
            with transaction(store.db):
                store.set("store", store.get("store") or secrets.randbits(31) | 1 << 31)
                store.set("mission", format_mission(mission))
        except sqlite3.Error as error:
            raise _unusable(path, error) from error
        return store

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Open an existing store under its own mission, whether or not a coordinator runs on it."""
        path = folder / FILE_NAME
        if not path.is_file():
            raise StrandlineError(
                f"{folder} holds no coordinator's state: give its --state folder or an --out folder"
            )
        try:
            db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            migrate(db, path, MIGRATIONS)
            (text,) = db.execute("SELECT value FROM meta WHERE key = 'mission'").fetchone()
        except sqlite3.Error as error:
            raise _unusable(path, error) from error
        return cls(db, folder, parse_mission(json.loads(text)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def get(self, key: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return default if row is None else json.loads(row[0])

    def set(self, key: str, value: object) -> None:
        self.db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, json.dumps(value)))

    def last_id(self, table: str) -> int:
        return int(self.db.execute(f"SELECT coalesce(max(rowid), 0) FROM {table}").fetchone()[0])

    def incarnations(self) -> list[Incarnation]:
        rows = self.db.execute(
            """SELECT id, node, incarnation, acknowledged, digest, missing, readings, sites,
                      last_heard, has_left, held_tag, status
               FROM streams WHERE fingerprint = ? ORDER BY last_heard, id""",
            (self.mission.fingerprint,),
        ).fetchall()
        streams = [Incarnation(*row[:-1]) for row in rows]
        for stream, row in zip(streams, rows, strict=True):
            stream.status = row[-1] and Status.from_list(msgpack.unpackb(row[-1]))
        return streams

    def save_streams(self, streams: Iterable[Incarnation]) -> None:
        fingerprint = self.mission.fingerprint
        self.db.executemany(
            "INSERT OR REPLACE INTO streams VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    *(s.id, fingerprint, s.node, s.incarnation, s.acknowledged, s.digest),
                    *(s.missing, s.readings, s.sites, s.last_heard, s.has_left, s.held_tag),
                    s.status and msgpack.packb(s.status.as_list()),
                )
                for s in streams
            ],
        )

    def forget_streams(self, streams: Iterable[Incarnation]) -> None:
        self.db.executemany("DELETE FROM streams WHERE id = ?", [(s.id,) for s in streams])

    def add_summaries(self, summaries: Iterable[Summary]) -> None:
        self.db.executemany("INSERT INTO summaries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", summaries)

    def identity_of(self, stream: int, sequence: int) -> tuple[int, bool] | None:
        """A stored summary's digest, and whether it was inherited."""
        query = "SELECT digest, inherited FROM summaries WHERE stream = ? AND sequence = ?"
        found: tuple[int, bool] | None = self.db.execute(query, (stream, sequence)).fetchone()
        return found

    def evidence(self, after: int, upto: int) -> Iterator[Evidence]:
        """Summaries in that range of ids, in an order that arrival does not affect."""
        rows = self.db.execute(
            """SELECT summaries.id, node, stream, ?, received_at, time_offset, body
               FROM summaries CROSS JOIN streams ON streams.id = stream
               WHERE summaries.id > ? AND summaries.id <= ? AND fingerprint = ? AND body != x''
               ORDER BY node, sequence, summaries.digest""",
            (self.mission.threshold, after, upto, self.mission.fingerprint),
        )
        return map(Evidence._make, rows)


def _unusable(path: Path, error: sqlite3.Error) -> StrandlineError:
    return StrandlineError(
        f"cannot use {path}: {error}. If it is damaged, restore a copy or move it away; "
        "nodes then resend what they hold"
    )
