"""The asyncio shell around the coordinator: ingest on the event loop, fits on a thread."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from strandline.mission import Mission
from strandline.transport.limits import Limits
from strandline.transport.mqtt.broker import Broker, down_topic, up_topic
from strandline.transport.mqtt.link import Link
from strandline_coordinator.core.coordinator import Coordinator, Outgoing
from strandline_coordinator.core.fleet import MAX_NODES

log = logging.getLogger(__name__)

_KEEPALIVE = 15
_FIT_CHECK_INTERVAL = 0.5
_LONGEST_PATIENCE = 60.0
_LONGEST_GATHERING = 0.25


class CoordinatorRuntime:
    """Ingests for the length of an `async with` block. `keep_fitting` or `refit` makes the map."""

    def __init__(
        self,
        mission: Mission,
        folder: Path,
        broker: Broker,
        *,
        clock: Callable[[], float] = time.time,
        make_link: Callable[..., Link] = Link,
        max_nodes: int = MAX_NODES,
        durable: bool = True,
    ) -> None:
        self.clock = clock
        self.link = make_link(
            broker,
            up_topic(mission.topic, "+"),
            on_message=self._on_message,
            on_state=self._on_state,
            keepalive=_KEEPALIVE,
        )
        self.coordinator = Coordinator(
            mission, folder, clock(), max_nodes=max_nodes, durable=durable
        )
        self._has_mail = asyncio.Event()
        self._fitting: asyncio.Future[Any] | None = None

    async def __aenter__(self) -> Self:
        self._tasks = [asyncio.create_task(work) for work in (self.link.run(), self._commit())]
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            self._publish(self.coordinator.commit(self.clock()))
            self.coordinator.sample(self.clock(), at_once=True)
        finally:
            for task in self._tasks:
                task.cancel()
            # A fit cannot be interrupted, and is reading the store.
            await asyncio.wait([*self._tasks, *filter(None, [self._fitting])])
            self.coordinator.close()

    async def keep_fitting(self) -> None:
        """Run until cancelled, or until ingest fails."""
        patience = min(self.coordinator.mission.flush_interval, _LONGEST_PATIENCE)
        while True:
            await self.refit(patience)
            await asyncio.sleep(_FIT_CHECK_INTERVAL)
            self._has_mail.set()  # A node may be waiting only for time to pass.

    async def refit(self, patience: float = math.inf) -> Outgoing:
        """Fit if one is due, and return what that sent to the nodes."""
        for task in self._tasks:
            if task.done():
                task.result()
        self.coordinator.sample(self.clock())
        request = self.coordinator.request_fit(self.clock(), patience)
        if request is None:
            return []
        began = time.perf_counter()
        fitting = asyncio.ensure_future(asyncio.to_thread(self.coordinator.mapper.fit, request))
        self._fitting = asyncio.gather(fitting, return_exceptions=True)
        fit = await asyncio.shield(fitting)
        log.info(
            "boundary %d, from %s readings, fitted in %.2f s",
            *(fit.version, f"{fit.readings:,}", time.perf_counter() - began),
        )
        outgoing = self.coordinator.adopt(fit, self.clock())
        self._publish(outgoing)
        return outgoing

    def _on_message(self, topic: str, payload: bytes) -> None:
        node = topic.removeprefix(up_topic(self.coordinator.mission.topic, ""))
        self.coordinator.receive(node, payload, self.clock(), Limits(carries_version_1=True))
        self._has_mail.set()

    def _on_state(self, connected: bool) -> None:
        if connected:
            self._publish(self.coordinator.greet(self.clock()))

    async def _commit(self) -> None:
        while True:
            await self._has_mail.wait()
            self._has_mail.clear()
            began = time.perf_counter()
            self._publish(self.coordinator.commit(self.clock()))
            # Idle, this answers at once. Under load batches grow, and share their syncs and acks.
            await asyncio.sleep(min(4 * (time.perf_counter() - began), _LONGEST_GATHERING))

    def _publish(self, outgoing: Outgoing) -> None:
        for node, frame in outgoing:
            self.link.publish(down_topic(self.coordinator.mission.topic, node), frame)
