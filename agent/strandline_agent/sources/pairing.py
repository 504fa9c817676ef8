"""Giving each value the position at which it was measured."""

from typing import NamedTuple

from strandline_agent.reading import Item, Reading, Skip

MAX_AGE = 10.0  # seconds between a fix and a value that still make a reading


class Fix(NamedTuple):
    time: float | None
    x: float
    y: float


class VoidFix(NamedTuple):
    """The receiver says that it does not know where it is."""


class Value(NamedTuple):
    time: float | None
    value: float


class FixedPosition(NamedTuple):
    """Where a moored node is."""

    x: float  # longitude, or planar x
    y: float  # latitude, or planar y
    planar: bool


Event = Fix | VoidFix | Value | Reading | Skip


class Pairing:
    """Pairs a value, once and as it arrives, with the latest fix. `now` is any steady clock."""

    def __init__(self, fixed: FixedPosition | None = None) -> None:
        self._fixed = fixed
        self._fix: Fix | Skip = Skip("no_fix")
        self._fix_arrived = 0.0

    def take(self, event: Event, now: float) -> Item | None:
        if isinstance(event, Fix):
            self._fix, self._fix_arrived = event, now
        elif isinstance(event, VoidFix):
            self._fix = Skip("void_fix")
        elif isinstance(event, Value):
            return self._place(event, now - self._fix_arrived)
        else:
            return event
        return None

    def _place(self, value: Value, age: float) -> Item:
        if self._fixed:
            return Reading(value.time, self._fixed.x, self._fixed.y, value.value)
        fix = self._fix
        if isinstance(fix, Skip):
            return fix
        if age > MAX_AGE:
            return Skip("stale_fix")
        if value.time is None or fix.time is None:
            return Reading(
                value.time if fix.time is None else fix.time + age, *fix[1:], value.value
            )
        if abs(value.time - fix.time) > MAX_AGE:
            return Skip("stale_value" if value.time < fix.time else "stale_fix")
        return Reading(value.time, fix.x, fix.y, value.value)
