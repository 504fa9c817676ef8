"""A TCP proxy on loopback that counts what passes, and can fall silent without closing."""

import asyncio
import threading
from dataclasses import dataclass


@dataclass
class Connection:
    opening: bytes = b""  # the first of what the client sent
    up: int = 0
    down: int = 0
    is_dead: bool = False


class Proxy:
    def __init__(self, target_port):
        self.target_port = target_port
        self.connections = []

    def go_silent(self):
        """Leave every connection half open. New ones work."""
        for connection in self.connections:
            connection.is_dead = True

    def node_totals(self):
        """Bytes up and down, without the coordinator's connection, which subscribes with a +."""
        nodes = [c for c in self.connections if b"/u/+" not in c.opening]
        return sum(c.up for c in nodes), sum(c.down for c in nodes)

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)))
        self._thread.start()
        listening.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        listening.set()
        await self._stop.wait()
        server.close()

    async def _join(self, client_reader, client_writer):
        connection = Connection()
        self.connections.append(connection)
        reader, writer = await asyncio.open_connection("127.0.0.1", self.target_port)
        await asyncio.gather(
            _pipe(client_reader, writer, connection, "up"),
            _pipe(reader, client_writer, connection, "down"),
            return_exceptions=True,
        )


async def _pipe(reader, writer, connection, direction):
    try:
        while data := await reader.read(65536):
            if not connection.is_dead:
                setattr(connection, direction, getattr(connection, direction) + len(data))
                if direction == "up":
                    connection.opening = (connection.opening + data)[:80]
                writer.write(data)
    finally:
        writer.close()
