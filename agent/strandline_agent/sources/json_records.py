"""Readings as JSON objects, from a file, standard input or an MQTT topic."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from strandline.errors import StrandlineError
from strandline.formats import columns, json_lines
from strandline.formats.numerals import is_missing, parse_label
from strandline.formats.timestamps import from_epoch, parse_time
from strandline_agent.reading import Reading, Skip
from strandline_agent.sources.pairing import Event, Fix, Value, VoidFix

_UTC_FROM = 946_684_800  # A smaller time is a device's uptime, or a clock that was never set.
_ZONED = re.compile(r"(Z|UTC|GMT|[-+]\d\d:?\d\d|^\d{10}(\d{3}|\.\d+)?)$", re.IGNORECASE)
_TIME_FIELDS = (*(name for name in columns.TIME if name != "t"), "date")


@dataclass(frozen=True)
class JsonDecoder:
    planar: bool
    labelled: bool
    value_names: tuple[str, ...]
    paths: Mapping[str, str] = field(default_factory=dict)  # for value, lat, lon, x, y and time
    wants_value: bool = True
    wants_position: bool = True

    def decode(self, line: str) -> Event:
        """Decode a live message, whose time counts only if it is UTC."""
        try:
            record = json_lines.parse_json(line)
        except StrandlineError:
            if line.lstrip().startswith(("{", "[")):
                return Skip("bad_json")
            record = line  # A bare word, such as the True or nan that Python prints.
        return self.event(record, self._utc(record))

    def time(self, record: Any) -> float | None:
        given = self.raw_time(record)
        if isinstance(given, str) and (time := parse_time(given)) is not None:
            return time
        number = json_lines.as_number(given)
        return None if number is None else from_epoch(number)

    def raw_time(self, record: Any) -> Any:
        return self._field(record, "time", _TIME_FIELDS)

    def event(self, record: Any, time: float | None) -> Event:
        try:
            return self._event(record, time)
        except StrandlineError:
            return Skip("ambiguous_field")

    def _utc(self, record: Any) -> float | None:
        try:
            time, given = self.time(record), self.raw_time(record)
        except StrandlineError:
            return None
        may_be_local = isinstance(given, str) and not _ZONED.search(given.strip()[-64:])
        return None if time is None or time < _UTC_FROM or may_be_local else time

    def _event(self, record: Any, time: float | None) -> Event:
        value = self._value(record)
        if not self.wants_position:
            return value if isinstance(value, Skip) else Value(time, value)
        if self.planar:
            x, y = self._field(record, "x", columns.X), self._field(record, "y", columns.Y)
        else:
            x = self._field(record, "lon", columns.LONGITUDE)
            y = self._field(record, "lat", columns.LATITUDE)
        position = json_lines.as_position(x, y, planar=self.planar)
        if not self.wants_value:
            return VoidFix() if position is None else Fix(time, *position)
        if position is None:
            return Skip("no_fix" if x is None and y is None else "bad_position")
        return value if isinstance(value, Skip) else Reading(time, *position, value)

    def _value(self, record: Any) -> float | Skip:
        is_bare = not isinstance(record, dict | list)
        given = record if is_bare else self._field(record, "value", self.value_names)
        if given is None or (isinstance(given, str) and is_missing(given)):
            return Skip("missing_value")
        if self.labelled:
            return parse_label(str(given)) or Skip("bad_label")
        number = json_lines.as_number(given)
        return Skip("bad_value") if number is None else number

    def _field(self, record: Any, role: str, usual_names: tuple[str, ...]) -> Any:
        names = (self.paths[role],) if role in self.paths else usual_names
        return json_lines.field(record, *names)


def value_names(value: str | None, *, labelled: bool) -> tuple[str, ...]:
    """The fields that may hold a record's value, best first."""
    return ("label",) if labelled else (value, "value") if value else ("value",)
