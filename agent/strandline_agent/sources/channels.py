"""Keeping a port, a socket, a topic or standard input open, and handing on its lines."""

import asyncio
import errno
import logging
import os
import re
import socket
import termios
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from typing import Protocol

import serial

from strandline.formats.json_lines import MAX_LINE, LineSplitter
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.link import Link, in_daemon_thread
from strandline_agent.reading import Skip
from strandline_agent.sources.gpsd import WATCH
from strandline_agent.sources.lines import LineDecoder
from strandline_agent.sources.pairing import Event
from strandline_agent.sources.specs import Spec

log = logging.getLogger(__name__)

CONNECT_TIMEOUT = 10.0
FIRST_BACKOFF, LONGEST_BACKOFF = 0.2, 5.0
# Small enough that decoding one read does not hold up the event loop.
_READ_SIZE = 8192
# Gateways may split a line between datagrams; programs send one whole, with no line ending.
_WHOLE_DATAGRAM = re.compile(rb"(\*[0-9A-Fa-f]{2}|\}|^[-+]?[\d.]+)\Z")


class Channel(ABC):
    """One source. `run` hands its events to `emit` until cancelled, or standard input ends."""

    def __init__(self, spec: Spec, decoder: LineDecoder, emit: Callable[[Event], None]) -> None:
        self.spec, self.decoder = spec, decoder
        self.connected = False
        self._error: str | None = None
        self._emit = emit

    @property
    def error(self) -> str | None:
        return self._error

    @abstractmethod
    async def run(self) -> None: ...

    def _decode(self, lines: list[str | None]) -> None:
        for line in lines:
            for event in self.decoder.decode(line):
                self._emit(event)


class StandardInput(Channel):
    """Reads no faster than `drained` allows, so that the writer waits and nothing is dropped."""

    def __init__(
        self,
        spec: Spec,
        decoder: LineDecoder,
        emit: Callable[[Event], None],
        drained: Callable[[], Awaitable[object]],
    ) -> None:
        super().__init__(spec, decoder, emit)
        self._drained = drained

    async def run(self) -> None:
        splitter, self.connected = LineSplitter(), True
        try:
            async for data in _reads(0, _READ_SIZE):
                if not data:
                    break
                self._decode(splitter.feed(data))
                await self._drained()
            self._decode(splitter.finish())
        finally:
            self.connected = False


class Stream(Channel):
    """A serial port, or a TCP, UDP or gpsd socket."""

    async def run(self) -> None:
        self._backoff = FIRST_BACKOFF
        while True:
            try:
                with closing(await in_daemon_thread(lambda: _open(self.spec))) as connection:
                    self.connected = True
                    await self._read(connection.fileno())
                problem = "the other end closed it"
            except OSError as error:
                problem = _reason(error)
            finally:
                self.connected = False
            self._note(f"cannot read {self.spec.text}: {problem}")
            await asyncio.sleep(self._backoff)
            self._backoff = min(2 * self._backoff, LONGEST_BACKOFF)

    async def _read(self, descriptor: int) -> None:
        splitter, is_udp = LineSplitter(), self.spec.scheme == "udp"
        joined_midway = self.spec.scheme == "serial"
        try:
            async for data in _reads(descriptor, MAX_LINE if is_udp else _READ_SIZE):
                if not data and not is_udp:
                    return
                self._backoff = FIRST_BACKOFF
                self._note(None)
                lines = splitter.feed(data + b"\n" * bool(is_udp and _WHOLE_DATAGRAM.search(data)))
                if lines and joined_midway:
                    joined_midway = False
                    # The tail of 12.5 would pass for 2.5.
                    if not (lines[0] or "").startswith(("$", "!", "{", "#")):
                        del lines[0]
                        self._emit(Skip("cut_short"))
                self._decode(lines)
        finally:
            if splitter.finish():
                self._emit(Skip("cut_short"))

    def _note(self, error: str | None) -> None:
        if error and error != self._error:
            log.warning("%s; will keep trying", error)
        elif self._error and not error:
            log.info("reading %s again", self.spec.text)
        self._error = error


class Topic(Channel):
    """A topic on a local MQTT broker. Each message is one line, or one JSON document."""

    _link: Link | None = None

    @property
    def error(self) -> str | None:
        return str(self._link.last_error) if self._link and self._link.last_error else None

    async def run(self) -> None:
        broker = Broker(
            self.spec.host,
            self.spec.port,
            username=os.environ.get("STRANDLINE_SOURCE_USERNAME"),
            password=os.environ.get("STRANDLINE_SOURCE_PASSWORD"),
        )
        self._link = Link(
            broker,
            self.spec.path,
            on_message=self._receive,
            # Nothing says how long ago a retained message was true.
            on_retained=lambda _topic, _payload: self._emit(Skip("stale_value")),
            on_state=self._set_connected,
            keepalive=30,
        )
        await self._link.run()

    def _set_connected(self, connected: bool) -> None:
        self.connected = connected

    def _receive(self, _topic: str, payload: bytes) -> None:
        if len(payload) > MAX_LINE:
            self._decode([None])
        elif payload.lstrip().startswith((b"{", b"[")):
            self._decode([payload.decode(errors="replace")])
        else:
            self._decode(LineSplitter().feed(payload + b"\n"))


class _Connection(Protocol):
    def fileno(self) -> int: ...
    def close(self) -> None: ...


def _open(spec: Spec) -> _Connection:
    """This may block, on a name lookup or a device's driver."""
    if spec.scheme == "serial":
        try:
            return serial.Serial(spec.path, spec.baud, timeout=0, exclusive=True)
        except (ValueError, termios.error) as error:
            raise OSError(str(error)) from error
    if spec.scheme == "udp":
        family, kind, _, _, address = socket.getaddrinfo(
            spec.host, spec.port, type=socket.SOCK_DGRAM
        )[0]
        connection = socket.socket(family, kind)
    else:
        connection = socket.create_connection((spec.host, spec.port), CONNECT_TIMEOUT)
    try:
        if spec.scheme == "udp":
            connection.bind(address)
        else:
            _keep_alive(connection)
        if spec.scheme == "gpsd":
            connection.sendall(WATCH)
        connection.setblocking(False)
    except OSError:
        connection.close()
        raise
    return connection


def _keep_alive(connection: socket.socket) -> None:
    """We only listen, so without probes we would never learn that the other end lost power."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, setting in (("TCP_KEEPIDLE", 10), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), setting)


def _reason(error: OSError) -> str:
    if isinstance(error, serial.SerialException) and error.errno:
        is_locked = error.errno == errno.EAGAIN
        return "another program is using it" if is_locked else os.strerror(error.errno)
    return error.strerror or str(error)


async def _reads(descriptor: int, size: int) -> AsyncIterator[bytes]:
    """Waits rather than setting O_NONBLOCK, which a terminal would share with the user's shell."""
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    while True:
        try:
            loop.add_reader(descriptor, readable.set)
        except PermissionError:  # A regular file cannot be waited for, and need not be.
            await asyncio.sleep(0)
        else:
            try:
                await readable.wait()
            finally:
                loop.remove_reader(descriptor)
                readable.clear()
        try:
            data = os.read(descriptor, size)
        except BlockingIOError:
            continue
        yield data
