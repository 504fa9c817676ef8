"""A rehearsal with no broker: messages pass in memory, and are counted as MQTT would carry them."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from strandline.transport.mqtt.broker import Broker, publish_size
from strandline.transport.mqtt.link import CLIENT_ID_LENGTH, Link
from strandline.transport.traffic import SEGMENT_HEADERS, Traffic
from strandline_testbed.rehearsal import Outcome, Rehearsal
from strandline_testbed.scenarios import Scenario

# MQTT 3.1.1's packets, less the client id and the topic that they carry.
_CONNECT, _CONNACK, _SUBSCRIBE, _SUBACK, _DISCONNECT = 14, 4, 7, 5, 2


class MemoryLink(Link):
    def __init__(self, subscribers: dict[str, "MemoryLink"], *link: Any, **options: Any) -> None:
        super().__init__(*link, **options)
        self._subscribers = subscribers

    async def run_once(self) -> None:
        self._count(_CONNECT + CLIENT_ID_LENGTH, _CONNACK)
        self._count(_SUBSCRIBE + len(self._subscription), _SUBACK)
        self._subscribers[self._subscription] = self
        self._set_connected(True)
        try:
            await asyncio.Event().wait()
        finally:
            self._count(_DISCONNECT, 0)
            del self._subscribers[self._subscription]
            self._set_connected(False)

    def publish(self, topic: str, payload: bytes) -> None:
        size = publish_size(topic, len(payload))
        self._count(size, 0)
        wildcard = f"{topic.rpartition('/')[0]}/+"
        if receiver := self._subscribers.get(topic) or self._subscribers.get(wildcard):
            receiver._count(0, size)
            asyncio.get_running_loop().call_soon(receiver._on_message, topic, payload)

    def _count(self, sent: int, received: int) -> None:
        # A status carries the TCP figures too, and pays for their digits.
        carried = sent + received
        self._traffic.add(Traffic(sent, received, carried, carried + 2 * SEGMENT_HEADERS))


def run_in_memory(
    scenario: Scenario, after_flush: Callable[[Rehearsal], Awaitable[None]] | None = None
) -> Outcome:
    async def run(folder: Path) -> Outcome:
        return await Rehearsal(
            *(scenario.mission, scenario.tracks, folder, Broker("memory", 0)),
            make_link=partial(MemoryLink, {}),
            after_flush=after_flush,
        ).run()

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(run(Path(folder)))
