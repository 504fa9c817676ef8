"""The mission: everything that a fleet and its coordinator must agree on."""

import json
import math
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from strandline.arrays import Bools, Floats, Ints
from strandline.broker import Broker
from strandline.errors import StrandlineError
from strandline.geography import Area, Frame

CELLS_PER_SIDE = 4096
MAX_CELLS_FROM_ORIGIN = 2**22
FINGERPRINTED = "origin, resolution, value, threshold, offset and valid_range"
POLICY_PATTERN = r"tally|paper|skeleton|all|every:[1-9][0-9]{0,5}"


@dataclass(frozen=True, kw_only=True)
class Mission:
    """A validated mission. Each field is a key of the file; docs/mission.md explains them."""

    area: tuple[float, float, float, float]
    origin: tuple[float, float]
    resolution: float
    planar: bool = False

    value: str | None = None
    threshold: float | None = None
    offset: float = 0.0
    valid_range: tuple[float, float] | None = None
    above: str = "above"
    below: str = "below"

    policy: str = "tally"
    guidance: bool = True
    max_delay: float = 3600.0
    fusion: str | None = None
    kernel_width: float | None = None
    half_life: float | None = None

    broker: str = "mqtt://127.0.0.1:1883"
    topic: str = "sl"
    flush_interval: float = 300.0
    heartbeat_interval: float = 900.0
    uplink_bytes_per_day: float | None = None
    downlink_bytes_per_day: float = 20_000
    boundary_bytes: int = 1024
    price_per_mb: float | None = None

    sync_interval: float = 5.0
    disk_mb: float = 256.0

    def __post_init__(self) -> None:
        for field in fields(self):
            given = getattr(self, field.name)
            expected, is_valid = _RULES[field.name]
            if not (is_valid(given) or (given is None and field.default is None)):
                shown = list(given) if isinstance(given, tuple) else given
                raise StrandlineError(f"{field.name} must be {expected}, not {shown!r}")
        Broker.parse(self.broker)
        _check_area(self.bounds)
        if self.value is not None and self.threshold is None:
            raise StrandlineError(f"value {self.value!r} needs a threshold to be labelled by")
        if self.above == self.below:
            raise StrandlineError(f"above and below must differ, but both are {self.above!r}")
        if max(map(abs, self.extent)) > MAX_CELLS_FROM_ORIGIN or self.side < 16:
            raise StrandlineError(
                f"the area must span at least 16 steps of the resolution and lie within "
                f"{MAX_CELLS_FROM_ORIGIN:,} of the origin; check area, origin and resolution"
            )

    @classmethod
    def covering(cls, area: Area, **settings: Any) -> "Mission":
        """A new mission, with its origin and resolution fixed from the area."""
        _check_area(area)
        left, bottom, right, top = area.extent(Frame(area.planar, area.centre, 1.0))
        return cls(
            area=(area.west, area.south, area.east, area.north),
            planar=area.planar,
            origin=(float(f"{area.centre[0]:.13g}"), float(f"{area.centre[1]:.13g}")),
            resolution=float(f"{max(right - left, top - bottom) / CELLS_PER_SIDE:.9g}"),
            **settings,
        )

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.planar, self.origin, self.resolution)

    @cached_property
    def bounds(self) -> Area:
        return Area(self.planar, *self.area)

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        """The area in cells: left, bottom, right, top."""
        return self.bounds.extent(self.frame)

    @cached_property
    def side(self) -> float:
        """The area's longer side, in whole cells, so that rounding error decides nothing."""
        left, bottom, right, top = self.extent
        return float(round(max(right - left, top - bottom)))

    @property
    def fusion_method(self) -> str:
        return self.fusion or ("svm" if self.policy == "paper" else "logistic")

    @cached_property
    def fingerprint(self) -> int:
        """Covers what gives a site its meaning: the frame and the labelling rule."""
        low, high = self.valid_range or (-math.inf, math.inf)
        threshold = math.inf if self.threshold is None else self.threshold
        numbers = [self.planar, *self.origin, self.resolution, threshold, self.offset, low, high]
        # Adding zero turns -0.0 into 0.0.
        packed = (np.array(numbers, dtype="<f8") + 0.0).astype("<f8").tobytes()
        return zlib.crc32(packed + (self.value or "").lower().encode())

    @cached_property
    def quantity(self) -> int:
        """Tells apart raw readings that no change of threshold makes comparable."""
        identity = [self.planar, self.threshold is None, (self.value or "").lower()]
        return zlib.crc32(json.dumps(identity).encode()) & 0x7FFF

    def is_valid(self, values: Floats) -> Bools:
        """Which raw values lie in the valid range, before the offset."""
        low, high = self.valid_range or (-math.inf, math.inf)
        return np.isfinite(values) & (values >= low) & (values <= high)

    def labels(self, values: Floats) -> Ints:
        """+1 above the threshold, else -1. Without a threshold, the values are the labels."""
        above = values > 0 if self.threshold is None else values + self.offset > self.threshold
        return np.where(above, 1, -1).astype(np.int64)

    def class_name(self, label: int) -> str:
        return self.above if label > 0 else self.below


def _check_area(area: Area) -> None:
    box = [area.west, area.south, area.east, area.north]
    if not all(map(_is_number, box)):
        raise StrandlineError(f"area must be four finite numbers, not {box}")
    if area.south >= area.north or area.west == area.east or area.width <= 0:
        raise StrandlineError(f"area must be west, south, east, north and not be empty, not {box}")
    on_globe = -90 <= area.south < area.north <= 90 and area.width <= 360
    if not area.planar and not (on_globe and -180 <= area.west <= 360 and -180 <= area.east <= 360):
        raise StrandlineError(
            f"area {box} is not west, south, east, north in degrees; "
            "for x and y, make the mission planar"
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e100


_Rule = tuple[str, Callable[[Any], bool]]


def _between(low: float, high: float, unit: str) -> _Rule:
    return f"from {low:,} to {high:,} {unit}", lambda v: _is_number(v) and low <= v <= high


def _numbers(count: int) -> Callable[[Any], bool]:
    return lambda v: isinstance(v, tuple) and len(v) == count and all(map(_is_number, v))


def _text(expected: str, pattern: str) -> _Rule:
    return expected, lambda v: isinstance(v, str) and re.fullmatch(pattern, v) is not None


_FLAG: _Rule = "true or false", lambda v: isinstance(v, bool)
_NUMBER: _Rule = "a number", _is_number
_POSITIVE: _Rule = "a number above 0", lambda v: _is_number(v) and v > 0
_NAME = _text("one line of 1 to 100 characters, in quotes", r"[^\x00-\x1f\x7f]{1,100}")
_YEAR = 366 * 86_400

_RULES: dict[str, _Rule] = {
    "area": ("[west, south, east, north]", _numbers(4)),
    "origin": ("[longitude, latitude] or [x, y]", _numbers(2)),
    "resolution": _POSITIVE,
    "planar": _FLAG,
    "value": _NAME,
    "threshold": _NUMBER,
    "offset": _NUMBER,
    "valid_range": ("[lowest, highest]", lambda v: _numbers(2)(v) and v[0] < v[1]),
    "above": _NAME,
    "below": _NAME,
    "policy": _text("tally, paper, skeleton, all or every:K (such as every:10)", POLICY_PATTERN),
    "guidance": _FLAG,
    "max_delay": _between(0.1, _YEAR, "seconds"),
    "fusion": _text("logistic or svm", "logistic|svm"),
    "kernel_width": _POSITIVE,
    "half_life": _between(1, 100 * _YEAR, "seconds"),
    "broker": _text("a URL such as mqtt://host:1883", ".+"),
    "topic": _text("up to 64 letters, digits, _, - and /", r"(?=.{1,64}$)(?a:[\w-]+(/[\w-]+)*)"),
    "flush_interval": _between(0.1, 86_400, "seconds"),
    "heartbeat_interval": _between(0.1, 86_400, "seconds"),
    "uplink_bytes_per_day": _between(2_000, 10**12, "bytes"),
    "downlink_bytes_per_day": _between(0, 10**12, "bytes"),
    "boundary_bytes": (
        "a whole number from 64 to 16,384",
        lambda v: isinstance(v, int) and 64 <= v <= 16_384,
    ),
    "price_per_mb": _between(0, 10**9, "in your currency"),
    "sync_interval": _between(0.1, 3600, "seconds"),
    "disk_mb": _between(1, 10**6, "MB"),
}
