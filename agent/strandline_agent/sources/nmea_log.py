"""An NMEA 0183 log, whose only clock is in its own sentences."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from strandline_agent.reading import Reading, Skip
from strandline_agent.sources.log_base import Entry, Request, read_lines
from strandline_agent.sources.nmea import NmeaDecoder, depth_problem
from strandline_agent.sources.pairing import Fix, Pairing, Value, VoidFix

_MAY_HAVE_DATE = re.compile(r"RMC,[^,]*,A|ZDA,[^,]*,\d")


class NmeaLog:
    def __init__(self, request: Request) -> None:
        if problem := depth_problem(request.value, labelled=request.labelled):
            raise request.error(problem)
        self._request = request
        self.planar = request.position.planar if request.position else False

    def __iter__(self) -> Iterator[Entry]:
        decoder, pairing = NmeaDecoder(self._first_day), Pairing(self._request.position)
        watch = _Stopwatch()
        for line in read_lines(self._request.path):
            for event in [Skip("line_too_long")] if line is None else decoder.decode(line):
                if isinstance(event, Fix):
                    watch.restart(decoder.clock)
                    pairing.take(event, 0)
                    continue
                if isinstance(event, Value) or event == Skip("missing_value"):
                    watch.count_sounding()
                item = pairing.take(event, watch.age(decoder.clock))
                if isinstance(item, Reading):
                    time = watch.soundings - 1.0 if decoder.clock is None else decoder.clock
                    item = Reading(time, item.x, item.y, item.value)
                if item is not None:
                    yield None, item

    @cached_property
    def _first_day(self) -> int:
        """The day of the first fix, which may come long before the first date."""
        path = self._request.path
        if any(line and _MAY_HAVE_DATE.search(line) for line in read_lines(path)):
            decoder = NmeaDecoder()
            for line in filter(None, read_lines(path)):
                list(decoder.decode(line))
                if decoder.days_corrected is not None:
                    return decoder.days_corrected
        return 0


class _Stopwatch:
    """A fix's age. When the receiver dies the log's clock stops too, so soundings are counted."""

    def __init__(self) -> None:
        self.soundings = 0
        self._soundings_at_fix = 0
        self._clock_at_fix: float | None = None
        self._lap: tuple[float, int] | None = None
        self._per_second = 1.0

    def count_sounding(self) -> None:
        self.soundings += 1

    def restart(self, clock: float | None) -> None:
        self._clock_at_fix, self._soundings_at_fix = clock, self.soundings
        if clock is None or (self._lap and 0 <= clock - self._lap[0] < 1):
            return
        if self._lap:
            self._per_second = max(1, (self.soundings - self._lap[1]) / (clock - self._lap[0]))
        self._lap = clock, self.soundings

    def age(self, clock: float | None) -> float:
        by_count = (self.soundings - self._soundings_at_fix) / self._per_second
        if clock is None or self._clock_at_fix is None:
            return by_count
        return max(by_count, clock - self._clock_at_fix)


def what_is_lacking(path: Path) -> str | None:
    decoder = NmeaDecoder()
    seen = Counter(
        event.reason if isinstance(event, Skip) else type(event)
        for line in filter(None, read_lines(path))
        for event in decoder.decode(line)
    )
    depths = seen[Value] + seen["missing_value"]
    if not depths:
        fixes = f"{seen[Fix]:,} valid and {seen[VoidFix]:,} void fixes"
        return f"it has {fixes} but no depth sentence (DPT or DBT)"
    if not seen[Fix]:
        return (
            f"it has {depths:,} depths but never a valid fix (RMC, GGA or GLL); a moored node "
            "needs --position fixed:lat=..,lon=.."
        )
    return None
