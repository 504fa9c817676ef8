"""A scenario's rehearsal on the monitor, slowed down so that the map can be watched forming."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack

from strandline.protocol.status import Status
from strandline_coordinator.monitor import Address, Source
from strandline_coordinator.reporting.overview import count, with_statuses
from strandline_coordinator.storage.history import SAMPLED
from strandline_testbed.rehearsal import Rehearsal
from strandline_testbed.scenarios import Scenario

PORT = 8765
_SECONDS = 40.0  # for the whole survey


class LiveView:
    """The monitor's `Simulation`. A node's status rides on few messages, so we read it directly."""

    def __init__(self, scenario: Scenario) -> None:
        self.truth, self.error = scenario.truth, scenario.error
        self.progress = 0.0
        self.statuses: Mapping[str, Status] = {}
        self.samples: Sequence[Mapping[str, float]] = ()
        self._names = list(scenario.tracks)

    async def serve(self, rehearsal: Rehearsal, running: AsyncExitStack) -> str:
        """Start the monitor, until `running` closes, and return its URL."""
        # Only now, so that a demo at full speed loads no web server.
        from strandline_coordinator.monitor.server import CannotListen, serve_monitor

        self._sample(rehearsal.time, dict.fromkeys(SAMPLED, 0))
        self._began = asyncio.get_running_loop().time()
        folder = rehearsal.service.coordinator.store.folder
        source = Source(folder, lambda: rehearsal.time, lambda: True, self)
        try:
            return await running.enter_async_context(serve_monitor(source, Address(port=PORT)))
        except CannotListen:
            return await running.enter_async_context(serve_monitor(source, Address(port=0)))

    async def after_flush(self, rehearsal: Rehearsal) -> None:
        if rehearsal.taken == rehearsal.readings:
            return
        self.statuses = dict(zip(self._names, await rehearsal.statuses(), strict=True))
        streams = with_statuses(rehearsal.service.coordinator.store.incarnations(), self.statuses)
        self._sample(rehearsal.time, count(rehearsal.mission, streams))
        self.progress = rehearsal.taken / rehearsal.readings
        elapsed = asyncio.get_running_loop().time() - self._began
        await asyncio.sleep(self.progress * _SECONDS - elapsed)

    def finish(self, time: float, report: Mapping[str, int]) -> None:
        """The store now holds every node's final status."""
        self._sample(time, report)
        self.statuses, self.progress = {}, 1.0

    def _sample(self, time: float, totals: Mapping[str, int]) -> None:
        self.samples = (*self.samples, {"time": time} | {name: totals[name] for name in SAMPLED})
