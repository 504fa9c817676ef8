"""SQLite as both sides use it: versioned, in WAL mode, with explicit transactions."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from strandline.errors import StrandlineError

#: Statements, or functions of the connection, that bring a database to the next format.
Migration = Sequence[str | Callable[[sqlite3.Connection], None]]


def open_database(
    path: Path, migrations: Sequence[Migration], *, durable: bool = True, page_size: int = 4096
) -> sqlite3.Connection:
    """Open a database at the newest format; the first migration creates one.

    Only simulations, which no power cut troubles, are not durable.
    """
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        # On macOS a plain fsync leaves the data in the drive's cache.
        db.execute(f"PRAGMA fullfsync = {durable}")
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        if not format_of(db):
            db.executescript(
                f"PRAGMA page_size = {page_size}; PRAGMA auto_vacuum = INCREMENTAL;"
                f"PRAGMA journal_mode = WAL"
            )
        migrate(db, path, migrations)
    except BaseException:
        db.close()
        raise
    return db


def migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[Migration]) -> None:
    """All steps share one transaction, so a crash leaves the old format whole."""
    found = format_of(db)
    if found > len(migrations):
        raise NewerFormat(path, f"has format {found}, and this one reads up to {len(migrations)}")
    if found < len(migrations):
        with transaction(db, "IMMEDIATE"):
            for step in chain.from_iterable(migrations[format_of(db) :]):
                db.execute(step) if isinstance(step, str) else step(db)
            db.execute(f"PRAGMA user_version = {len(migrations)}")


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


class NewerFormat(StrandlineError):
    def __init__(self, path: Path, sign: str) -> None:
        super().__init__(
            f"{path} is from a newer release: it {sign}. It is left untouched; upgrade Strandline"
        )


@contextmanager
def transaction(db: sqlite3.Connection, mode: str = "") -> Iterator[None]:
    db.execute(f"BEGIN {mode}")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file itself is broken, as opposed to the disk being full or busy."""
    return error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
