"""Opening a log file of any kind, told apart by its content."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from strandline.errors import StrandlineError
from strandline_agent.sources.gpx_log import GpxLog
from strandline_agent.sources.json_log import JsonLog
from strandline_agent.sources.log_base import Log, Request, read_chunks
from strandline_agent.sources.nmea_log import NmeaLog, what_is_lacking
from strandline_agent.sources.pairing import FixedPosition
from strandline_agent.sources.table_log import TableLog

__all__ = ["Log", "open_log", "why_no_readings"]

_NMEA = re.compile(rb"^(\xef\xbb\xbf)?[$!][A-Z0-9]{5},", re.MULTILINE)
_PREFIXED_NMEA = re.compile(rb"\$[A-Z0-9]{5},[^$*\n]{0,200}\*[0-9A-F]{2} *(\r|$)", re.MULTILINE)
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!\w]")
_JSON = re.compile(rb'^(\xef\xbb\xbf)?[ \t\[]{0,80}\{\s*"', re.MULTILINE)

_MEANINGS = {
    "bad_position": "a position is missing or impossible (are latitude and longitude swapped?)",
    "bad_value": "the value is not a number",
    "bad_label": "a label is 1 or -1, 1 or 0, true or false; other values need a threshold",
    "bad_time": "the time cannot be read; ISO 8601 and seconds since 1970 always can",
    "missing_value": "the value is missing",
    "misaligned_row": "rows do not match the header's columns (is a separator inside a cell?)",
    "no_fix": "values have no position",
    "void_fix": "the receiver had no valid fix",
    "stale_fix": "fixes are too old for the values that follow them",
    "outside_area": "the positions are outside the mission's area",
    "out_of_range": "the values are outside the mission's valid_range",
}


def open_log(
    path: Path | str,
    *,
    value: str | None,
    labelled: bool,
    position: FixedPosition | None = None,
    prefer_planar: bool = False,
) -> Log:
    """Open a table, NMEA 0183, GPX or JSON lines file.

    A `labelled` log carries its own labels. Otherwise `value` names what to read, and None means
    the format's own: depth, elevation or a column called value. `position` replaces the log's
    positions. `prefer_planar` chooses x and y from a log that has lat and lon too.
    """
    request = Request(Path(path), value, labelled, position, prefer_planar)
    return _reader_for(request.path)(request)


def why_no_readings(path: Path | str, skipped: Mapping[str, int]) -> str:
    """The sentence for a log that gave nothing, given what was skipped for each reason."""
    counts = sorted(((n, reason) for reason, n in skipped.items() if n), reverse=True)
    cause = what_is_lacking(Path(path)) if _reader_for(Path(path)) is NmeaLog else None
    if counts and counts[0][1] in ("outside_area", "out_of_range"):
        cause = None
    cause = cause or (
        _MEANINGS.get(counts[0][1], "all was skipped") if counts else "it has no data"
    )
    tally = ", ".join(f"{count:,} {reason}" for count, reason in counts)
    return f"{path} has no usable reading: {cause}" + (f" (skipped: {tally})" if tally else "")


def _reader_for(path: Path) -> Callable[[Request], Log]:
    if path.exists() and not path.is_file():
        raise StrandlineError(f"{path}: a log must be a regular file, which can be read again")
    head = next(read_chunks(path), b"")
    if _XML.match(head):
        if not re.search(rb"<(\w+:)?gpx\b", head):
            raise StrandlineError(f"{path}: this is XML, but not GPX")
        return GpxLog
    if _NMEA.search(head):
        return NmeaLog
    if _JSON.search(head):
        return JsonLog
    return NmeaLog if _PREFIXED_NMEA.search(head) else TableLog
