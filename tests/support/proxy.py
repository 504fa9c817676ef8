"""A TCP proxy on loopback that counts what passes, and can stall or fall silent."""

import asyncio
import socket
import threading
from dataclasses import dataclass

IDENTIFIER_REJECTED = b"\x20\x02\x00\x02"


@dataclass
class Connection:
    opening: bytes = b""  # the first of what the client sent
    up: int = 0
    down: int = 0
    is_dead: bool = False
    has_ended: bool = False


class Proxy:
    def __init__(self, target_port):
        self.target_port = target_port
        self.connections = []
        self.is_stalled = False  # nothing is read, so the sender's queue grows
        self.is_closed = False
        self.max_keepalive = 65_535
        self._clients = []

    def close_the_way(self):
        """End every connection, and hang up on new ones until `is_closed` is cleared."""
        self.is_closed = True
        for writer in self._clients:
            self._loop.call_soon_threadsafe(writer.close)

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
        if self.is_closed:
            client_writer.close()
            return
        self._clients.append(client_writer)
        connection = Connection()
        self.connections.append(connection)
        # Loopback's own buffers would swallow megabytes before a stall was felt.
        narrow = socket.socket()
        narrow.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 256)
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
        narrow.connect(("127.0.0.1", self.target_port))
        reader, writer = await asyncio.open_connection(sock=narrow, limit=4096)
        await asyncio.gather(
            self._pipe(client_reader, writer, connection, "up"),
            self._pipe(reader, client_writer, connection, "down"),
            return_exceptions=True,
        )
        connection.has_ended = True

    async def _pipe(self, reader, writer, connection, direction):
        try:
            while data := await reader.read(65536):
                while self.is_stalled:
                    await asyncio.sleep(0.01)
                if data[2:9] == b"\0\4MQTT\4" and int.from_bytes(data[10:12]) > self.max_keepalive:
                    self._clients[self.connections.index(connection)].write(IDENTIFIER_REJECTED)
                    return
                if not connection.is_dead:
                    setattr(connection, direction, getattr(connection, direction) + len(data))
                    if direction == "up":
                        connection.opening = (connection.opening + data)[:80]
                    writer.write(data)
        finally:
            writer.close()
