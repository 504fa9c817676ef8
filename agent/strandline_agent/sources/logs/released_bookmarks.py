"""Resuming a log from a bookmark of release 0.1, whose readers saw some logs differently."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from strandline.errors import StrandlineError
from strandline.formats.files import open_text
from strandline.formats.table_layout import is_toa5
from strandline.formats.timestamps import DAY
from strandline.mission.reading import TRANSDUCER
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.sources.decoders.sentences import Calendar, Position, SentenceParser
from strandline_agent.sources.decoders.timeline import Timeline
from strandline_agent.sources.events import Sounding
from strandline_agent.sources.logs import open_log
from strandline_agent.sources.logs.bookmarks import key_of, leads_to
from strandline_agent.sources.logs.gpx import GpxLog
from strandline_agent.sources.logs.log import Log, read_lines
from strandline_agent.sources.logs.nmea import NmeaLog
from strandline_agent.sources.soundings import OTHER_REFERENCE
from strandline_agent.storage.journal import Bookmark

OwnItems = Callable[[Log], Iterator[Item]]


def items_read_by_release(log: Log, own_items: OwnItems, bookmarks: Mapping[str, Bookmark]) -> int:
    """How many of the items that the log gives today were read then."""
    try:
        old = open_log(log.path, replace(log.request, as_released=True, note=lambda text: None))
        count = _count_as_released(old, own_items, bookmarks)
    except StrandlineError:
        return 0  # It could not be read then.
    # Depths below another reference made no item then.
    numbered = enumerate(own_items(log), start=1)
    known = (number for number, item in numbered if item != OTHER_REFERENCE)
    return max(islice(known, count), default=0)


def _count_as_released(log: Log, own_items: OwnItems, bookmarks: Mapping[str, Bookmark]) -> int:
    with open_text(log.path, log.request.settings.encoding) as file:
        header_rows = [Skip("bad_position")] * is_toa5(file.read(8))

    def items(*, zero_is_void: bool) -> Iterator[Item]:
        yield from header_rows
        for item in own_items(log):
            is_void = zero_is_void and isinstance(item, Reading) and item.x == item.y == 0
            yield Skip("void_fix") if is_void else item

    for zero_is_void in (False, True):
        bookmark = bookmarks.get(key_of(items(zero_is_void=zero_is_void)))
        if bookmark and leads_to(items(zero_is_void=zero_is_void), bookmark):
            return max(0, bookmark.items - len(header_rows))
    # These readers give as many items as they did, but not the same, so the checksum is no use.
    # A first reading's time, place and value are enough to know a log by.
    if log.has_times and isinstance(log, NmeaLog | GpxLog):
        first = _first_sounding(log) if isinstance(log, NmeaLog) else own_items(log)
        if bookmark := bookmarks.get(key_of(first)):
            return bookmark.items
    return 0


def _first_sounding(log: NmeaLog) -> list[Reading]:
    """Then, every receiver and ZDA set one clock, a simulated fix was valid, and GNS was not."""
    parser, timeline = SentenceParser(), Timeline(0, lambda text: None)
    fix: Position | None = None
    first: Reading | None = None
    has_had_fix = False
    lines = filter(None, read_lines(log.path, log.request.settings.encoding))
    for sentence in (each for line in lines for each in parser.parse(line)):
        if isinstance(sentence, Position) and sentence.kind == "GNS":
            continue
        if isinstance(sentence, Position) and sentence.place and sentence.made_up != "M":
            fix, has_had_fix = sentence, True
        elif isinstance(sentence, Position) and fix and fix.talker == sentence.talker:
            fix = None
        is_heeded = sentence is fix or (isinstance(sentence, Calendar) and (fix or not has_had_fix))
        if is_heeded and isinstance(sentence, Position | Calendar) and sentence.seconds is not None:
            timeline.set(sentence.seconds, sentence.midnight if fix else None)
        place = log.request.position or (fix and fix.place)
        is_depth = isinstance(sentence, Sounding) and TRANSDUCER in sentence.offsets
        depth = sentence.metres if is_depth and isinstance(sentence, Sounding) else None
        if first is None and place and depth is not None:
            first = Reading(timeline.clock, place[0], place[1], depth)
            if timeline.utc is not None:
                return [first]
        if first and timeline.days_corrected is not None:
            return [first._replace(time=first.time and first.time + timeline.days_corrected * DAY)]
    return [first] if first else []
