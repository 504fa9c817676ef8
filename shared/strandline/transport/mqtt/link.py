"""An MQTT connection that the event loop drives, and that comes back by itself."""

import asyncio
import logging
import random
import secrets
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from strandline.errors import StrandlineError
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.client import CountingClient
from strandline.transport.traffic import Traffic

log = logging.getLogger(__name__)

CONNECT_TIMEOUT = 30.0
FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 300.0
# After a publish, this much silence earns a ping, and twice as much a new connection.
SILENCE = 15.0
CLIENT_ID_LENGTH = 8

_Result = TypeVar("_Result")


class LinkError(StrandlineError):
    """A connection failed or ended. `kind` is unreachable, tls, refused or lost."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Link:
    """Publishes at QoS 0 with a clean session: the coordinator's acks make delivery reliable."""

    def __init__(
        self,
        broker: Broker,
        subscription: str,
        *,
        on_message: Callable[[str, bytes], None],
        on_state: Callable[[bool], None] = lambda connected: None,
        on_retained: Callable[[str, bytes], None] | None = None,
        may_connect: Callable[[], bool] = lambda: True,
        keepalive: int = 300,
    ) -> None:
        self.broker = broker
        self.connected = False
        self.last_error: LinkError | None = None
        self._subscription = subscription
        self._on_message = on_message
        self._on_retained = on_retained or on_message
        self._on_state = on_state
        self._may_connect = may_connect
        self._keepalive = keepalive
        self._tls = _tls_context(broker) if broker.tls else None
        self._client: CountingClient | None = None
        self._traffic = Traffic()
        self._unanswered_since: float | None = None

    async def run(self) -> None:
        """Stay connected until cancelled."""
        loop, backoff = asyncio.get_running_loop(), FIRST_BACKOFF
        while True:
            while not self._may_connect():
                await asyncio.sleep(1)
            began = loop.time()
            try:
                await self.run_once()
            except LinkError as error:
                if self.last_error is None or self.last_error.kind != error.kind:
                    log.warning("%s; will keep trying", error)
                self.last_error = error
                if error.kind == "lost" and loop.time() - began > backoff:
                    backoff = FIRST_BACKOFF
            await asyncio.sleep(backoff * random.uniform(0.5, 1))
            # Calling where nobody answers is nearly free; a TLS handshake that is refused is not.
            cheap = self.last_error is not None and self.last_error.kind == "unreachable"
            backoff = min(backoff * 1.5, LONGEST_BACKOFF / 10 if cheap else LONGEST_BACKOFF)

    async def run_once(self) -> None:
        """Hold one connection until it ends, which raises LinkError, or until cancelled."""
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[BaseException] = self._loop.create_future()
        client = await self._connect()
        sock = client.socket()
        if not isinstance(sock, socket.socket):
            raise self._lost()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client, self._descriptor = client, sock.fileno()
        client.on_connect = self._handle_connack
        client.on_subscribe = self._handle_suback
        client.on_message = self._handle_message
        client.on_socket_close = self._handle_close
        client.on_socket_unregister_write = self._handle_written
        self._loop.add_reader(self._descriptor, self._read, client)
        self._unanswered_since = self._loop.time()
        self._write_later(client)
        try:
            await self._watch(client)
        finally:
            client.disconnect()
            client.abort()
            self._traffic.add(client.take_traffic())
            self._client = None
            self._set_connected(False)

    def publish(self, topic: str, payload: bytes) -> None:
        """Send now, or not at all: nothing is queued for a later connection."""
        if self.connected and self._client is not None:
            self._client.publish(topic, payload)
            self._unanswered_since = self._unanswered_since or self._loop.time()
            self._write_later(self._client)

    def take_traffic(self) -> Traffic:
        """The bytes that have passed since the last call."""
        if self._client is not None:
            self._traffic.add(self._client.take_traffic())
        traffic, self._traffic = self._traffic, Traffic()
        return traffic

    async def _connect(self) -> CountingClient:
        # A random client id, so that nobody can push us off the broker by taking ours.
        client = CountingClient(secrets.token_hex(CLIENT_ID_LENGTH // 2))
        client.connect_timeout = CONNECT_TIMEOUT
        if self._tls is not None:
            client.tls_set_context(self._tls)
        if self.broker.username is not None:
            client.username_pw_set(self.broker.username, self.broker.password)
        try:
            await in_daemon_thread(
                lambda: client.connect(self.broker.host, self.broker.port, self._keepalive)
            )
        except ssl.SSLError as error:
            raise LinkError("tls", f"TLS with {self.broker} failed: {error}") from error
        except OSError as error:
            reason = error.strerror or error
            raise LinkError("unreachable", f"cannot reach {self.broker}: {reason}") from error
        return client

    async def _watch(self, client: CountingClient) -> None:
        pinged_for = None
        while not (await asyncio.wait([self._ended], timeout=1))[0]:
            client.loop_misc()
            silent = self._loop.time() - (self._unanswered_since or self._loop.time())
            if silent > 2 * SILENCE:
                raise LinkError("lost", f"{self.broker} has stopped answering")
            if silent > SILENCE and self.connected and pinged_for != self._unanswered_since:
                pinged_for = self._unanswered_since
                client.ping()
            self._write_later(client)
        raise self._ended.result()

    def _read(self, client: CountingClient) -> None:
        self._unanswered_since = None
        try:
            client.read_available(self._on_message)
        except Exception as error:  # The loop would only log it, and read the same bytes again.
            self._end(error)
        self._write_later(client)

    def _write_later(self, client: CountingClient) -> None:
        if client.want_write() and client.socket():
            self._loop.add_writer(self._descriptor, client.loop_write)

    def _handle_connack(self, client: Any, _: Any, __: Any, code: ReasonCode, ___: Any) -> None:
        if code.is_failure:
            self._end(LinkError("refused", f"{self.broker} refused the connection: {code}"))
        else:
            client.subscribe(self._subscription)

    def _handle_suback(
        self, _: Any, __: Any, ___: int, codes: list[ReasonCode], *____: Any
    ) -> None:
        if codes[0].is_failure:
            self._end(LinkError("refused", f"{self.broker} refused {self._subscription!r}"))
        else:
            log.info("connected to %s", self.broker)
            self.last_error = None
            self._set_connected(True)

    def _handle_message(self, _: Any, __: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):
            handle = self._on_retained if message.retain else self._on_message
            handle(message.topic, bytes(message.payload))

    def _handle_written(self, *_: Any) -> None:
        self._loop.remove_writer(self._descriptor)

    def _handle_close(self, *_: Any) -> None:
        self._loop.remove_reader(self._descriptor)
        self._loop.remove_writer(self._descriptor)
        self._end(self._lost())

    def _lost(self) -> LinkError:
        return LinkError("lost", f"lost the connection to {self.broker}")

    def _end(self, error: BaseException) -> None:
        if not self._ended.done():
            self._ended.set_result(error)

    def _set_connected(self, connected: bool) -> None:
        if connected != self.connected:
            self.connected = connected
            self._on_state(connected)


def _tls_context(broker: Broker) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise StrandlineError(f"cannot use {broker.ca_file} as a CA file: {error}") from error


async def in_daemon_thread(work: Callable[[], _Result]) -> _Result:
    """Like asyncio.to_thread, but a name lookup that hangs cannot hold up the process's exit."""
    done: Future[_Result] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(done)
