"""What gpsd says, in JSON reports and in the NMEA that it passes on."""

from typing import Any

from strandline.formats.json_lines import as_number, as_position
from strandline.formats.timestamps import parse_time
from strandline_agent.sources.pairing import Event, Fix, Value, VoidFix

# Reports repeat the last depth with every fix, so soundings are taken from NMEA where there is any.
WATCH = b'?WATCH={"enable":true,"json":true,"nmea":true};\n'
_DEAD_RECKONING = 5


class GpsdReports:
    def __init__(self) -> None:
        self._navigator: Any = None  # the device whose fix is in force
        self._last_fix: Fix | None = None
        self._last_depth: tuple[Any, float] | None = None

    def decode(self, report: Any, *, wants_depth: bool) -> list[Event]:
        if not isinstance(report, dict) or report.get("class") != "TPV":
            return []
        events = self._fix(report)
        depth = as_number(report.get("depth"))
        if wants_depth and depth is not None and (report.get("time"), depth) != self._last_depth:
            self._last_depth = report.get("time"), depth
            events.append(Value(None, depth))
        return events

    def _fix(self, report: dict[str, Any]) -> list[Event]:
        position = as_position(report.get("lon"), report.get("lat"), planar=False)
        if report.get("mode") == 1 or report.get("status") == _DEAD_RECKONING:
            return [VoidFix()] if report.get("device") == self._navigator else []
        if position is None or report.get("mode") not in (2, 3):
            return []
        fix = Fix(parse_time(str(report.get("time", ""))), *position)
        # A sounding makes gpsd report the last fix again, however old.
        is_new = fix != self._last_fix
        self._navigator, self._last_fix = report.get("device"), fix
        return [fix] if is_new else []
