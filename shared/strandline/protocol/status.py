"""What a node says about itself, now and then."""

import re
from dataclasses import dataclass, field, fields
from enum import IntFlag
from typing import Any

from strandline.errors import WireError

MAX_REASONS = 32
_REASON = re.compile(r"[a-z0-9_]{1,32}")


class Trouble(IntFlag):
    BUDGET_BINDS = 1  # sites are being merged to fit the uplink budget
    DISK_CAP_BINDS = 2  # sites were merged to fit the disk cap
    DISK_FULL = 4
    DATABASE_REPLACED = 8
    NAME_SHARED = 16
    NO_READINGS = 32  # the source has gone quiet
    MOSTLY_SKIPPED = 64  # most of what the source gives is unusable
    TWO_COORDINATORS = 128
    DISK_LOW = 256
    IGNORES_ORDERS = 512  # it has opted out, and the fleet's orders differ from its own mission
    READINGS_LOST = 1024  # they could not be written


@dataclass(frozen=True)
class Status:
    """Counters run from the start of the node's incarnation. They travel in this order."""

    uplink_bytes: int = 0
    downlink_bytes: int = 0
    summarised: int = 0  # readings
    baseline_batch_bytes: int = 0
    backlog: int = 0  # readings journalled but not yet acknowledged
    tls_bytes: int = 0
    tcp_bytes: int = 0
    withheld_sites: int = 0
    lost_readings: int = 0  # history that could not be summarised again under this mission
    trouble: int = 0
    budget_left: int | None = None
    position: tuple[int, int] | None = None  # in cells
    skipped: dict[str, int] = field(default_factory=dict)
    # Version 1 ends here.
    baseline_values_bytes: int = 0
    spikes: int = 0
    withheld_readings: int = 0  # kept back on purpose, and not part of the backlog
    link: int = 0  # a LinkKind
    link_budget_left: int | None = None  # milliseconds of airtime, or credits
    quiet_interval: int | None = None  # seconds, if not the mission's heartbeat interval
    uptime: int = 0  # the seconds of running that the counters cover

    def as_list(self) -> list[Any]:
        return [getattr(self, name) for name in _NAMES]

    @classmethod
    def from_list(cls, values: Any) -> "Status":
        if type(values) is not list or len(values) < len(_NAMES):
            raise WireError(f"a status is an array of at least {len(_NAMES)} values")
        *counters, budget_left, position, skipped = values[: len(_NAMES)]
        if type(skipped) is not dict or not all(_is_reason(reason) for reason in skipped):
            raise WireError("a status's reasons are short words in lower case")
        counts = [*counters, *skipped.values(), 0 if budget_left is None else budget_left]
        if not all(type(count) is int and 0 <= count < 2**48 for count in counts):
            raise WireError("a status's counters are whole numbers below 2^48")
        if position is not None:
            is_pair = type(position) is list and len(position) == 2
            if not is_pair or not all(type(cell) is int and abs(cell) < 2**31 for cell in position):
                raise WireError("a status's position is two whole numbers of cells")
            position = tuple(position)
        checked: list[Any] = [*counters, budget_left, position, skipped]
        return cls(*checked)


_NAMES = [entry.name for entry in fields(Status)][:13]
COUNTERS = (
    *("uplink_bytes", "downlink_bytes", "tls_bytes", "tcp_bytes", "summarised", "spikes"),
    *("baseline_batch_bytes", "baseline_values_bytes", "withheld_sites", "lost_readings"),
)


def _is_reason(reason: object) -> bool:
    return isinstance(reason, str) and _REASON.fullmatch(reason) is not None
