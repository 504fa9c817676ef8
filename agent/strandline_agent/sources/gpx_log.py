"""A GPX file's track points, streamed, since a season's track does not fit in a node's memory."""

from collections.abc import Iterator
from xml.parsers import expat

from strandline.formats.columns import find_column, listing
from strandline.formats.json_lines import as_number, as_position
from strandline.formats.timestamps import parse_time
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.sources.log_base import CHUNK, NEEDS_THRESHOLD, Entry, Request, read_chunks

MAX_DEPTH = 32
MAX_POINT_BYTES = 16 * CHUNK
_CUT_SHORT = (
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_PARTIAL_CHAR,
)

_Point = dict[str, str]  # attributes and the text of inner elements, by their local names


class GpxLog:
    planar = False

    def __init__(self, request: Request) -> None:
        if request.labelled:
            raise request.error(f"GPX has no labels; {NEEDS_THRESHOLD} (the value is 'elevation')")
        if request.position:
            raise request.error("GPX has its own positions; leave out --position")
        self._request = request
        # Waypoints beside a track are landmarks, but alone they are the survey.
        kinds = ("trkpt", "wpt", "rtept")
        self._kind = next((kind for kind in kinds if any(self._points(kind))), "trkpt")
        self._element = self._find_element(request.value or "elevation")

    def __iter__(self) -> Iterator[Entry]:
        times = (parse_time(point.get("time", "")) for point in self._points(self._kind))
        time = next((time for time in times if time is not None), 0.0) - 1
        for point in self._points(self._kind):
            stamp = parse_time(point.get("time", ""))
            time = time + 1 if stamp is None else stamp
            yield None, self._item(point, time)

    def _item(self, point: _Point, time: float) -> Item:
        if not point:
            return Skip("cut_short")
        position = as_position(point["lon"], point["lat"], planar=False)
        if position is None:
            return Skip("bad_position")
        text = point.get(self._element, "")
        value = as_number(text)
        if value is None:
            return Skip("bad_value" if text else "missing_value")
        return Reading(time, *position, value)

    def _find_element(self, name: str) -> str:
        """Elevation, or an extension such as Garmin's depth."""
        if find_column([name], "elevation", "ele", "altitude") is not None:
            return "ele"
        seen: list[str] = []
        for point in self._points(self._kind):
            if (index := find_column(list(point), name)) is not None:
                return list(point)[index]
            seen = seen or ["elevation" if key == "ele" else key for key in point]
        raise self._request.error(f"no point has {name!r}; the first has {listing(seen)}")

    def _points(self, kind: str) -> Iterator[_Point]:
        """An empty point stands for the end of a file that was cut short."""
        collector = _Collector(kind, self._request)
        try:
            for number, chunk in enumerate(read_chunks(self._request.path)):
                yield from collector.feed(chunk if number else chunk.lstrip())
            yield from collector.feed(b"")
        except (expat.ExpatError, ValueError, LookupError) as error:
            if not str(error).startswith(_CUT_SHORT):
                raise self._request.error(f"this is not well-formed XML: {error}") from None
            yield {}


class _Collector:
    def __init__(self, kind: str, request: Request) -> None:
        self._kind, self._request = kind, request
        self._open: list[str] = []
        self._pieces: list[str] = []
        self._point: _Point | None = None
        self._finished: list[_Point] = []
        self._bytes_held = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = self._refuse_entity

    def feed(self, chunk: bytes) -> list[_Point]:
        self._bytes_held += len(chunk)
        if self._bytes_held > MAX_POINT_BYTES:
            raise self._request.error(f"a GPX point or element may be {MAX_POINT_BYTES:,} bytes")
        self._finished = []
        self._parser.Parse(chunk, not chunk)
        return self._finished

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(name := tag.rpartition(":")[2])
        if len(self._open) > MAX_DEPTH:
            raise self._request.error(f"GPX may be nested {MAX_DEPTH} deep")
        if name == self._kind:
            self._point = {axis: attributes.get(axis, "") for axis in ("lat", "lon")}
        self._pieces.clear()

    def _text(self, text: str) -> None:
        self._pieces.append(text)

    def _end(self, _tag: str) -> None:
        name, text = self._open.pop(), "".join(self._pieces).strip()
        self._pieces.clear()
        if self._point is not None and name == self._kind:
            self._finished.append(self._point)
            self._point = None
        elif self._point is not None and text:
            self._point.setdefault(name, text)
        if self._point is None:
            self._bytes_held = 0

    def _refuse_entity(self, *_: object) -> None:
        raise self._request.error("GPX may not declare XML entities")
