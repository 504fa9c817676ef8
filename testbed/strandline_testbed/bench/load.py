"""Synthetic summaries, and a publisher cheap enough not to be what is measured."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

import numpy as np

from strandline.mission import Mission
from strandline.model.sites import SITE, spread_from_axes
from strandline.protocol.v1 import wire
from strandline.protocol.v1.site_codec import encode_sites
from strandline.transport.mqtt.broker import Broker, down_topic, up_topic
from strandline.transport.mqtt.link import Link
from strandline_testbed.scenarios import Scenario

_INCARNATION = 2**31 + 1
_CONNECT = b"\x10\x10\x00\x04MQTT\x04\x02\x00\x00\x00\x04load"


def random_body(scenario: Scenario, rng: np.random.Generator, count: int) -> bytes:
    """Tallies of 40 readings along short tracks, anywhere in the scenario's field."""
    mission, sites = scenario.mission, np.zeros(count, SITE)
    sites["xy"] = rng.uniform(mission.extent[:2], mission.extent[2:], (count, 2))
    truth = scenario.truth(mission.frame.to_world(sites["xy"]), scenario.end)
    sites["positive"] = rng.binomial(40, np.where(truth > 0, 0.9, 0.1))
    sites["negative"] = 40 - sites["positive"]
    along = np.full(count, 30.0)
    sites["spread"] = spread_from_axes(along, 0 * along, rng.uniform(0, np.pi, count))
    sites["time"] = scenario.end + np.arange(count)
    return encode_sites(sites)


def summary_packet(mission: Mission, node: str, sequence: int, body: bytes) -> bytes:
    """A whole MQTT PUBLISH packet."""
    topic = up_topic(mission.topic, node).encode()
    message = wire.Uplink(mission.fingerprint, _INCARNATION, sequence, 1, 0, body)
    rest = len(topic).to_bytes(2) + topic + wire.pack_uplink(message)
    size, length = len(rest), bytearray()
    while size:
        size, digit = divmod(size, 128)
        length.append(digit | 128 * bool(size))
    return b"\x30" + length + rest


@asynccontextmanager
async def blast(mission: Mission, packets: Iterable[bytes]) -> AsyncIterator[float]:
    """Write ready-made packets to the broker. Gives the time at which they began to leave."""
    broker, everything = Broker.parse(mission.broker), b"".join(packets)
    reader, writer = await asyncio.open_connection(broker.host, broker.port)
    try:
        writer.write(_CONNECT)
        await reader.readexactly(4)
        began = time.perf_counter()
        writer.write(everything)
        yield began
    finally:
        writer.close()


class Witness:
    """Listens as one node, and can speak as it."""

    def __init__(self, mission: Mission, node: str) -> None:
        self._mission, self._node = mission, node
        self._acks: asyncio.Queue[wire.Ack] = asyncio.Queue()
        topic = down_topic(mission.topic, node)
        self._link = Link(Broker.parse(mission.broker), topic, on_message=self._on_message)
        self._sequence = 0

    async def __aenter__(self) -> "Witness":
        self._task = asyncio.create_task(self._link.run())
        while not self._link.connected:
            await asyncio.sleep(0.01)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def wait_for_ack(self, sequence: int, *, settled: bool = False) -> None:
        while (ack := await self._acks.get()).sequence < sequence or ack.settled < settled:
            pass

    async def send(self, body: bytes, *, settle: bool = False) -> float:
        """Seconds until it is acknowledged or, with `settle`, until it is in the boundary."""
        self._sequence += 1
        message = wire.Uplink(self._mission.fingerprint, _INCARNATION, self._sequence, 1, 0, body)
        message.settle = settle
        began = time.perf_counter()
        self._link.publish(up_topic(self._mission.topic, self._node), wire.pack_uplink(message))
        await self.wait_for_ack(self._sequence, settled=settle)
        return time.perf_counter() - began

    async def flood(self, bodies: Iterable[bytes]) -> None:
        """Send them all at once, and wait for the last ack."""
        numbered = enumerate(bodies, self._sequence + 1)
        packets = [summary_packet(self._mission, self._node, *summary) for summary in numbered]
        self._sequence += len(packets)
        async with blast(self._mission, packets):
            await self.wait_for_ack(self._sequence)

    def _on_message(self, topic: str, payload: bytes) -> None:
        if isinstance(message := wire.unpack_downlink(payload), wire.Ack):
            self._acks.put_nowait(message)
