"""A --state folder: one process at a time, and files that a power cut cannot tear."""

import fcntl
import os
from pathlib import Path
from typing import IO

from strandline.errors import StrandlineError


def lock_folder(folder: Path) -> IO[str]:
    """Create and claim the folder. It is ours until the file is closed, or the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = (folder / "lock").open("a")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise FolderInUse(
            f"{folder} is already in use by another Strandline process; "
            "stop that one, or give this one a folder of its own"
        ) from None
    return lock


class FolderInUse(StrandlineError):
    pass


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    partial.replace(path)
