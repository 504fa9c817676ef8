"""What is wrong with the coordinator itself. It is kept outside the database, which may be it."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_FILE_NAME = "health"
_SIZE = 4096


@dataclass(frozen=True)
class Fault:
    code: str  # cannot_write, damaged, disk_low or two_coordinators
    message: str  # the cause, and what to do

    @property
    def is_warning(self) -> bool:
        """Whether the coordinator still does its job."""
        return self.code in ("disk_low", "two_coordinators")


def write_health(folder: Path, faults: list[Fault]) -> None:
    """The file is written in place at one size, which works on a disk that has since filled."""
    content = json.dumps({fault.code: fault.message[:600] for fault in faults}).ljust(_SIZE)
    with suppress(OSError):
        descriptor = os.open(folder / _FILE_NAME, os.O_WRONLY | os.O_CREAT, 0o644)
        with os.fdopen(descriptor, "w") as file:
            file.write(content)


def read_health(folder: Path) -> list[Fault]:
    """The faults of the coordinator that runs on this folder, or that last did."""
    try:
        return [Fault(*fault) for fault in json.loads((folder / _FILE_NAME).read_text()).items()]
    except (OSError, ValueError):
        return []
