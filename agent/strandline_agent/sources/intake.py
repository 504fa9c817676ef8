"""The screen for readings that come as they are measured, where none may wait for long."""

import asyncio
import time
from collections.abc import Iterable

from strandline.mission import Mission
from strandline_agent.reading import Item
from strandline_agent.sources.screen import Screen
from strandline_agent.sources.source import Recipient, note_in_log


def longest_wait(mission: Mission) -> float:
    """In seconds: long enough for two more fixes, but short beside the journal's own delay."""
    return min(2.5, mission.sync_interval / 2)


class Intake:
    """Call `release` before the recipient stops, or is to have everything."""

    def __init__(self, mission: Mission, recipient: Recipient) -> None:
        note = note_in_log("readings")
        self._screen = Screen.for_mission(mission, time.time(), note=note)
        self._recipient = recipient
        self._wait = longest_wait(mission)
        self._timer: asyncio.Task[None] | None = None

    async def add(self, items: Iterable[Item]) -> None:
        self._screen.clock.present = time.time()
        decided = [each for item in items for each in self._screen.take(item)]
        if not self._screen.is_waiting:
            self._stop_timer()
        elif self._timer is None:
            self._timer = asyncio.create_task(self._release_later())
        if decided:
            await self._recipient.add(decided)

    async def release(self) -> None:
        self._stop_timer()
        if decided := self._screen.release():
            await self._recipient.add(decided)

    async def _release_later(self) -> None:
        await asyncio.sleep(self._wait)
        self._timer = None
        await self.release()

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
