"""Making events of a live source's lines, be they NMEA, JSON or bare numbers."""

import re
from collections.abc import Iterable

from strandline.errors import StrandlineError
from strandline.formats.json_lines import parse_json
from strandline.mission import Mission
from strandline_agent.reading import Skip
from strandline_agent.sources.gpsd import GpsdReports
from strandline_agent.sources.json_records import JsonDecoder, value_names
from strandline_agent.sources.nmea import NmeaDecoder, depth_problem
from strandline_agent.sources.pairing import Event, Fix, Value, VoidFix
from strandline_agent.sources.specs import Spec

_ADDRESS = re.compile(r"[$!][A-Z0-9]{4,6},")
_NO_DEPTH = Skip("missing_value")


class LineDecoder:
    """Gives only what is wanted of its source: values, fixes or both."""

    def __init__(
        self, spec: Spec, mission: Mission, *, wants_value: bool, wants_position: bool
    ) -> None:
        labelled = mission.threshold is None
        names = value_names(mission.value, labelled=labelled)
        self._json = JsonDecoder(
            mission.planar, labelled, names, spec.fields, wants_value, wants_position
        )
        self._nmea = NmeaDecoder()
        self._gpsd = GpsdReports() if spec.scheme == "gpsd" else None
        self._speaks_nmea = False
        self._has_soundings = False
        #: Why NMEA cannot serve this mission, if it cannot.
        self.nmea_problem = depth_problem(mission.value, labelled=labelled) if wants_value else None
        if wants_position and mission.planar:
            self.nmea_problem = "NMEA has latitude and longitude, but the mission is planar"

    def decode(self, line: str | None) -> Iterable[Event]:
        if line is None:
            return [Skip("line_too_long")]
        line = line.strip()
        if line.startswith("{") or (line.startswith("[") and line.endswith("]")):
            return self._wanted(self._report(line)) if self._gpsd else [self._json.decode(line)]
        # Among sentences, a bare number is the remains of one.
        self._speaks_nmea = self._speaks_nmea or _ADDRESS.search(line) is not None
        if self._speaks_nmea:
            events = list(self._nmea.decode(line))
            self._has_soundings |= any(isinstance(e, Value) or e == _NO_DEPTH for e in events)
            return self._wanted(events)
        return [] if line.startswith("#") else [self._json.decode(line)]

    def _report(self, line: str) -> list[Event]:
        try:
            report = parse_json(line)
        except StrandlineError:
            return [Skip("bad_json")]
        return self._gpsd.decode(report, wants_depth=not self._has_soundings) if self._gpsd else []

    def _wanted(self, events: list[Event]) -> Iterable[Event]:
        for event in events:
            if isinstance(event, Fix | VoidFix):
                if self._json.wants_position:
                    yield Skip("wrong_quantity") if self._json.planar else event
            elif isinstance(event, Value) or event == _NO_DEPTH:
                if self._json.wants_value:
                    yield Skip("wrong_quantity") if self.nmea_problem else event
            else:
                yield event
