"""SQLite as both sides use it: versioned, in WAL mode, with explicit transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from strandline.errors import StrandlineError


def open_database(
    path: Path, schema: str, version: int, *, durable: bool = True, page_size: int = 4096
) -> sqlite3.Connection:
    """Open or create a database. Only simulations, which no power cut troubles, are not durable."""
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.executescript(
                f"PRAGMA page_size = {page_size}; PRAGMA auto_vacuum = INCREMENTAL;"
                f"PRAGMA journal_mode = WAL;"
                f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT"
            )
        check_version(db, path, version)
    except BaseException:
        db.close()
        raise
    return db


def check_version(db: sqlite3.Connection, path: Path, version: int) -> None:
    found = db.execute("PRAGMA user_version").fetchone()[0]
    if found != version:
        raise StrandlineError(f"{path} has format {found}, but this release reads format {version}")


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN")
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
