"""Runs real nodes and the real coordinator in log time, letting both catch up at each flush."""

import asyncio
import resource
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline.model.boundary import Boundary
from strandline.protocol.status import Status
from strandline.protocol.v1 import wire
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.link import Link
from strandline_agent.clock import Clock
from strandline_agent.core.delivery import ACK_TIMEOUT
from strandline_agent.core.node import Progress
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.runtime import NodeRuntime
from strandline_coordinator.reporting.overview import report
from strandline_coordinator.runtime import CoordinatorRuntime
from strandline_testbed.tracks import Track

MAX_NODES = 2000
_STALL, _MAX_STALLS = 5.0, 12  # real seconds without an answer, and how many of those in a row
_HEARTBEATS_IN_A_GAP = 4  # after which a node with nothing to read counts as switched off


class LogClock(Clock):
    def __init__(self, time: float) -> None:
        self.time = time

    def now(self) -> float:
        return self.time

    def utc(self) -> float:
        return self.time


@dataclass(frozen=True)
class Outcome:
    report: dict[str, Any]
    boundary: Boundary
    node_boundaries: dict[str, Boundary]
    pushed: bytes | None  # the last compact boundary


@dataclass
class _Vessel:
    runtime: NodeRuntime
    clock: LogClock
    track: Track
    taken: int = 0
    skips: list[Item] = field(default_factory=list)


class Rehearsal:
    """`after_flush` is awaited whenever both sides have caught up; it may watch, or wait."""

    def __init__(
        self,
        mission: Mission,
        tracks: Mapping[str, Track],
        folder: Path,
        broker: Broker,
        *,
        skipped: Mapping[str, Mapping[str, int]] | None = None,
        make_link: Callable[..., Link] = Link,
        after_flush: Callable[["Rehearsal"], Awaitable[None]] | None = None,
    ) -> None:
        if len(tracks) > MAX_NODES:
            raise StrandlineError(f"at most {MAX_NODES:,} nodes can be run, not {len(tracks):,}")
        allow_many_files()
        self.mission = mission
        self.readings = sum(len(track.time) for track in tracks.values())
        self.time = self._start = min(float(track.time[0]) for track in tracks.values())
        self._after_flush = after_flush
        self._vessels: list[_Vessel] = []
        self._answers = 0
        worker = ThreadPoolExecutor(1)
        for name, track in tracks.items():
            clock = LogClock(float(track.time[0]))
            options: dict[str, Any] = {"clock": clock, "make_link": make_link, "durable": False}
            runtime = NodeRuntime(
                mission, name, folder / "nodes" / name, broker, worker=worker, **options
            )
            counts = (skipped or {}).get(name, {})
            skips: list[Item] = [skip for why, n in counts.items() for skip in [Skip(why)] * n]
            self._vessels.append(_Vessel(runtime, clock, track, skips=skips))
        self.service = CoordinatorRuntime(
            mission, folder, broker, clock=lambda: self.time, make_link=make_link, durable=False
        )

    @property
    def taken(self) -> int:
        """How many readings the nodes have been given so far."""
        return sum(vessel.taken for vessel in self._vessels)

    async def statuses(self) -> list[Status]:
        """Each node's own counters now, which the coordinator hears only now and then."""
        return [await vessel.runtime.status() for vessel in self._vessels]

    async def run(self) -> Outcome:
        async with self.service:
            await self._connect()
            async with AsyncExitStack() as fleet:
                for vessel in self._vessels:
                    await fleet.enter_async_context(vessel.runtime)
                await _all(self._wait(vessel, _is_idle) for vessel in self._vessels)
                for time, vessels in self._rounds():
                    self.time = time
                    await _all(self._take_turn(vessel) for vessel in vessels)
                    await self._refit(is_last=self.taken == self.readings)
                await _all(self._settle(vessel) for vessel in self._vessels)
            return self._outcome()

    async def _connect(self) -> None:
        link = self.service.link
        while not link.connected:
            if link.last_error is not None:
                raise link.last_error
            await asyncio.sleep(0.01)

    def _rounds(self) -> list[tuple[float, list[_Vessel]]]:
        """The end of each flush interval in which something happens, and the nodes awake in it."""
        interval, heartbeat = self.mission.flush_interval, self.mission.heartbeat_interval
        awake = defaultdict(list)
        for vessel in self._vessels:
            times = vessel.track.time
            gaps, moments = np.diff(times), [times]
            for beats in range(1, _HEARTBEATS_IN_A_GAP + 1):
                moments.append(times[:-1][gaps > beats * heartbeat] + beats * heartbeat)
            for index in np.unique((np.concatenate(moments) - self._start) // interval).tolist():
                awake[index].append(vessel)
        return [(self._start + (index + 1) * interval, awake[index]) for index in sorted(awake)]

    async def _take_turn(self, vessel: _Vessel) -> None:
        track, runtime = vessel.track, vessel.runtime
        # The allowance keeps rounding from stranding a reading just past its last round.
        due = slice(vessel.taken, int(np.searchsorted(track.time, self.time + 1e-4)))
        rows = np.column_stack([track.time[due], track.world[due], track.values[due]])
        items = vessel.skips + [Reading(*row) for row in rows.tolist()]
        vessel.skips, vessel.taken = [], due.stop
        vessel.clock.time = max(vessel.clock.time, self.time)
        if vessel.taken == len(track.time):
            runtime.finish()
        await runtime.add(items)
        await self._wait(
            vessel, lambda p: p.delivered if vessel.taken == len(track.time) else _is_idle(p)
        )

    async def _refit(self, *, is_last: bool) -> None:
        sent = await self.service.refit(patience=0 if is_last else np.inf)
        names = {name for name, _ in sent}
        tag = wire.boundary_tag(self.service.coordinator.fit.pushed) if sent else 0
        # A push that is lost is sent again later, as it would be at sea.
        with suppress(TimeoutError):
            async with asyncio.timeout(4 * _STALL):
                for vessel in self._vessels if sent else []:
                    if vessel.runtime.node.name in names:
                        await vessel.runtime.until(lambda progress: progress.held_tag == tag)
        if self._after_flush is not None:
            await self._after_flush(self)

    async def _settle(self, vessel: _Vessel) -> None:
        if self.mission.downlink_bytes_per_day >= self.mission.boundary_bytes:
            vessel.runtime.ask_to_settle()
            await self._wait(vessel, lambda progress: progress.settled)

    async def _wait(self, vessel: _Vessel, condition: Callable[[Progress], bool]) -> None:
        """Log time stands still, unless the node is waiting for its budget or a lost message."""
        runtime, stalls = vessel.runtime, 0
        while True:
            answers = self._answers
            try:
                async with asyncio.timeout(_STALL):
                    await runtime.until(lambda p: condition(p) or _is_idle(p))
            except TimeoutError:
                if answers != self._answers:
                    continue  # Others are being answered, so the machine is only slow.
                stalls += 1
                if stalls == _MAX_STALLS:
                    raise runtime.link.last_error or StrandlineError(
                        f"{runtime.link.broker} is not passing our messages on; does it let us "
                        f"publish and subscribe under {self.mission.topic}/?"
                    ) from None
                vessel.clock.time += ACK_TIMEOUT * stalls + 1
                continue
            self._answers += 1
            if condition(runtime.progress):
                return
            vessel.clock.time += max(self.mission.flush_interval, 60)

    def _outcome(self) -> Outcome:
        """The nodes have disconnected, so their counters now hold every byte."""
        coordinator = self.service.coordinator
        coordinator.commit(self.time)
        for vessel in self._vessels:
            runtime = vessel.runtime
            coordinator.record_final_status(runtime.node.name, runtime.final, self.time)
        coordinator.commit(self.time)
        nodes = {vessel.runtime.node.name: vessel.runtime.node.boundary for vessel in self._vessels}
        fit = coordinator.fit
        return Outcome(report(coordinator.store), fit.boundary, nodes, fit.pushed)


def allow_many_files() -> None:
    """Each node holds a socket and four files open."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 6 * MAX_NODES if hard == resource.RLIM_INFINITY else min(hard, 6 * MAX_NODES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _is_idle(progress: Progress) -> bool:
    return progress.in_touch and not (progress.busy or progress.awaiting)


async def _all(work: Iterable[Awaitable[None]]) -> None:
    tasks = [asyncio.ensure_future(job) for job in work]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
