"""Feeding a log file to a node, from where an earlier run stopped."""

import asyncio
import hashlib
import logging
import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from strandline.errors import StrandlineError
from strandline.formats.columns import folded
from strandline.mission import Mission
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.runtime import BATCH, NodeRuntime
from strandline_agent.sources.logs import Log, why_no_readings
from strandline_agent.storage.journal import Bookmark, sift

log = logging.getLogger(__name__)

_READING = struct.Struct("<4d")


def check_usable(source: Log, path: Path, mission: Mission) -> None:
    """Refuse a log that has not one reading for this mission, and say why."""
    if source.planar != mission.planar:
        kinds = {True: "planar x and y", False: "latitude and longitude"}
        raise StrandlineError(
            f"{path} has {kinds[source.planar]}, but the mission has {kinds[mission.planar]}"
        )
    items, skipped = (item for _, item in source), Counter[str]()
    while batch := list(islice(items, BATCH)):
        rows, more_skipped = sift(mission, batch, 0.0, None)
        if len(rows):
            return
        skipped += more_skipped
    raise StrandlineError(why_no_readings(path, skipped))


async def feed_file(runtime: NodeRuntime, source: Log) -> None:
    batches = unread_batches(source, runtime.node.name, runtime.bookmarks)
    while batch := await asyncio.to_thread(next, batches, None):
        await runtime.add(*batch)


def unread_batches(
    source: Log, node: str, bookmarks: dict[str, Bookmark]
) -> Iterator[tuple[list[Item], Bookmark]]:
    """A log is known by what it holds, so it may be moved, or grow, between runs."""
    own = _name_in(source, node)

    def read() -> Iterator[Item]:
        return (item for name, item in source if own in (None, name))

    first = next((item for item in read() if isinstance(item, Reading)), Skip(""))
    key = hashlib.blake2s(_packed(first), digest_size=8).hexdigest()
    items, place = read(), _Place()
    if key in bookmarks:
        for item in islice(items, bookmarks[key].items):
            place.pass_over(item)
        if place.bookmark(key) == bookmarks[key]:
            log.info("going on after the %s records read before", f"{place.items:,}")
        else:
            items, place = read(), _Place()
    while batch := list(islice(items, BATCH)):
        for item in batch:
            place.pass_over(item)
        yield batch, place.bookmark(key)


class _Place:
    """The checksum leaves out the last item, whose line may have been only half written."""

    def __init__(self) -> None:
        self.items = self._checksum = 0
        self._last = b""

    def pass_over(self, item: Item) -> None:
        self.items += 1
        self._checksum, self._last = zlib.crc32(self._last, self._checksum), _packed(item)

    def bookmark(self, key: str) -> Bookmark:
        return Bookmark(key, self.items, self._checksum)


def _packed(item: Item) -> bytes:
    return _READING.pack(item.time or 0, *item[1:]) if isinstance(item, Reading) else b""


def _name_in(source: Log, node: str) -> str | None:
    """How the log's node column spells this node, if it has one and names it."""
    wanted = folded(node)
    for name, item in source:
        if name is None and isinstance(item, Reading):
            return None
        if name is not None and folded(name) == wanted:
            return name
    return None
