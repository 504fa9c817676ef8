"""MQTT packets are counted and bounded, wherever TCP happens to cut them."""

import asyncio
import random

import pytest

from strandline.transport.mqtt.broker import Broker, publish_size
from strandline.transport.mqtt.connection import Connection
from strandline.transport.mqtt.metered_socket import MAX_PACKET

CONNACK, SUBACK = b"\x20\x02\x00\x00", b"\x90\x03\x00\x01\x00"


def publish_packet(topic, payload, retained=False):
    rest = len(topic.encode()).to_bytes(2) + topic.encode() + payload
    size, length = len(rest), []
    while size:
        size, digit = divmod(size, 128)
        length.append(digit | 128 * bool(size))
    return bytes([0x30 | retained, *length]) + rest


@pytest.mark.parametrize("size", [0, 122, 123, 16_378, 16_379, 3_000_000])
def test_a_packets_size_is_predicted_exactly(size):
    assert publish_size("a/b", size) == len(publish_packet("a/b", bytes(size)))


@pytest.mark.parametrize("longest_piece", [40, 700, 100_000])
async def test_every_message_arrives_whole_and_in_order(longest_piece):
    rng = random.Random(longest_piece)
    sizes = [0, 1, 122, 123, 124, 300] * 40 + [16_378, 16_379, MAX_PACKET + 5000]
    rng.shuffle(sizes)
    sent = [
        (rng.choice(["a/b", "a/b", "a/é"]), rng.randbytes(size), rng.random() < 0.1)
        for size in [*sizes, 5]
    ]
    stream, received = b"".join(publish_packet(*message) for message in sent), asyncio.Queue()

    async def serve(reader, writer):
        for answer in (CONNACK, SUBACK):
            await reader.read(100)
            writer.write(answer)
        at = 0
        while at < len(stream):
            writer.write(stream[at : (at := at + rng.randint(1, longest_piece))])
            await asyncio.sleep(0)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        link = Connection(
            Broker(*server.sockets[0].getsockname()),
            "a/+",
            on_message=lambda *message: received.put_nowait((*message, False)),
            on_retained=lambda *message: received.put_nowait((*message, True)),
        )
        running = asyncio.create_task(link.run_once())
        for topic, payload, retained in sent:
            head = payload[: MAX_PACKET - 2 - len(topic.encode())]
            assert await asyncio.wait_for(received.get(), 30) == (topic, head, retained)
        assert link.take_traffic().received == len(CONNACK + SUBACK + stream)
        running.cancel()
        await asyncio.wait([running])
