"""Live readings: one source of values, and perhaps another of positions."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import AsyncGenerator
from typing import NamedTuple

import numpy as np

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.sources.channels import Channel, StandardInput, Stream, Topic
from strandline_agent.sources.lines import LineDecoder
from strandline_agent.sources.pairing import Event, Fix, FixedPosition, Pairing, Value
from strandline_agent.sources.specs import Spec, is_fixed, parse_fixed, parse_spec

log = logging.getLogger(__name__)

MAX_WAITING = 10_000


class FeedStatus(NamedTuple):
    connected: bool  # to every source
    error: str | None  # what is wrong now
    fix_age: float | None  # seconds since the last valid fix; None if there has been none
    value_age: float | None


def make_feed(source: str, position: str | None, mission: Mission) -> "Feed":
    """The feed for `--source SPEC [--position SPEC]`. Nothing is opened until it is iterated."""
    values = parse_spec(source)
    if position is None or not is_fixed(position):
        positions = None if position is None else parse_spec(position)
        return Feed(mission, values, None if positions == values else positions)
    fixed = parse_fixed(position, planar=mission.planar)
    if not mission.bounds.contains(np.array([[fixed.x, fixed.y]]))[0]:
        read_as = f"x={fixed.x}, y={fixed.y}" if fixed.planar else f"lat={fixed.y}, lon={fixed.x}"
        raise StrandlineError(f"the fixed position ({read_as}) is outside the mission's area")
    return Feed(mission, values, fixed)


class Feed:
    """`async for item in feed` goes on for ever, unless standard input is a source and ends."""

    def __init__(
        self, mission: Mission, values: Spec, positions: Spec | FixedPosition | None
    ) -> None:
        self._is_moored = isinstance(positions, FixedPosition)
        self._pairing = Pairing(positions if isinstance(positions, FixedPosition) else None)
        self._waiting: deque[Item] = deque()
        self._overflow: Counter[Skip] = Counter()
        self._stirred, self._drained = asyncio.Event(), asyncio.Event()
        self._fix_seen: float | None = None
        self._value_seen: float | None = None
        self._mismatch: str | None = None
        self._channels = [self._channel(values, mission, value=True, position=positions is None)]
        if isinstance(positions, Spec):
            self._channels.append(self._channel(positions, mission, value=False, position=True))

    @property
    def status(self) -> FeedStatus:
        now = time.monotonic()
        fix_seen = now if self._is_moored else self._fix_seen
        return FeedStatus(
            all(channel.connected for channel in self._channels),
            next((channel.error for channel in self._channels if channel.error), self._mismatch),
            *(None if seen is None else now - seen for seen in (fix_seen, self._value_seen)),
        )

    async def __aiter__(self) -> AsyncGenerator[Item, None]:
        tasks = [asyncio.create_task(channel.run()) for channel in self._channels]
        for task in tasks:
            task.add_done_callback(lambda _: self._stirred.set())
        try:
            while True:
                while (item := self._next()) is not None:
                    yield item
                if ended := [task for task in tasks if task.done()]:
                    ended[0].result()
                    return
                self._drained.set()
                self._stirred.clear()
                await self._stirred.wait()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    def _channel(self, spec: Spec, mission: Mission, *, value: bool, position: bool) -> Channel:
        decoder = LineDecoder(spec, mission, wants_value=value, wants_position=position)
        if spec.scheme == "gpsd" and decoder.nmea_problem:
            raise StrandlineError(f"cannot use {spec.text}: {decoder.nmea_problem}")
        if spec.scheme == "stdin":
            return StandardInput(spec, decoder, self._take, self._drained.wait)
        return (Topic if spec.scheme == "mqtt" else Stream)(spec, decoder, self._take)

    def _take(self, event: Event) -> None:
        """Pair on arrival, so that time spent waiting for the reader ages nothing."""
        now = time.monotonic()
        if isinstance(event, Fix | Reading):
            self._fix_seen = now
        if isinstance(event, Value | Reading):
            self._value_seen = now
        if self._mismatch is None and event == Skip("wrong_quantity"):
            self._mismatch = next(filter(None, (c.decoder.nmea_problem for c in self._channels)))
            log.warning("%s", self._mismatch)
        item = self._pairing.take(event, now)
        if item is None:
            return
        if len(self._waiting) < MAX_WAITING:
            self._waiting.append(item)
        else:
            self._overflow[item if isinstance(item, Skip) else Skip("source_overrun")] += 1
        self._drained.clear()
        self._stirred.set()

    def _next(self) -> Item | None:
        if self._waiting:
            return self._waiting.popleft()
        skip = next(iter(self._overflow), None)
        if skip is not None:
            self._overflow -= Counter([skip])
        return skip
