"""paho's client, with its two socket calls wrapped to count, buffer and bound what passes."""

import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

from paho.mqtt.client import Client, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion

from strandline.transport.traffic import SEGMENT_HEADERS, Traffic

MAX_PACKET = 128 * 1024
_READ_SIZE = 32 * 1024
_PLAIN_PUBLISH = 0x30  # QoS 0, and not retained
# From Linux's struct tcp_info: bytes_acked, bytes_received, segs_out, segs_in.
_TCP_INFO = struct.Struct("120xQQII")


class CountingClient(Client):
    """One connection. paho has no public hook for these, which is why it is pinned below 3."""

    def __init__(self, client_id: str) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv311, reconnect_on_failure=False
        )
        self._traffic = Traffic()
        self._carried = self._segments = 0
        self._unread, self._position = b"", 0
        self._excess = 0

    def take_traffic(self) -> Traffic:
        """What has passed since the last call."""
        self._ask_kernel()
        traffic, self._traffic = self._traffic, Traffic()
        return traffic

    def read_available(self, on_publish: Callable[[str, bytes], None]) -> None:
        """Handle every packet in one read of the socket; paho alone makes three reads for each.

        Small QoS 0 messages behind the first go straight to `on_publish`, since paho spends as
        long on each as the coordinator does.
        """
        self.loop_read()
        while self._position < len(self._unread) and self._sock:
            if message := self._take_small_publish():
                on_publish(*message)
            else:
                self.loop_read()

    def ping(self) -> None:
        self._send_pingreq()

    def abort(self) -> None:
        self._sock_close()

    def _take_small_publish(self) -> tuple[str, bytes] | None:
        """The next packet, if it is such a message and is all here."""
        data, start = self._unread, self._position + 2
        is_between_packets = not (self._in_packet["command"] or self._excess)
        if not is_between_packets or start + 3 > len(data) or data[start - 2] != _PLAIN_PUBLISH:
            return None
        length = data[start - 1]
        if length > 127:
            length, start = length - 128 + 128 * data[start], start + 1
        payload_at, end = start + 2 + (data[start] << 8 | data[start + 1]), start + length
        topic = data[start + 2 : payload_at]
        if length >= 128**2 or not payload_at <= end <= len(data) or not topic.isascii():
            return None
        self._position = end
        return topic.decode(), data[payload_at:end]

    def _sock_recv(self, bufsize: int) -> bytes:
        if bufsize > MAX_PACKET:
            # paho would hold all of a 256 MB packet. It gets the head, which is enough for the
            # message to be counted as oversized, and the rest is skipped.
            self._excess = bufsize - MAX_PACKET
            self._in_packet["to_process"] = bufsize = MAX_PACKET
        if self._position >= len(self._unread):
            # This is larger than a TLS record, so nothing is left waiting inside the TLS layer.
            self._unread, self._position = super()._sock_recv(_READ_SIZE), 0
            self._traffic.received += len(self._unread)
        if self._excess and self._unread and not self._in_packet["command"]:
            skipped = min(self._excess, len(self._unread) - self._position)
            self._excess -= skipped
            self._position += skipped
            raise BlockingIOError
        data = self._unread[self._position : self._position + bufsize]
        self._position += len(data)
        return data

    def _sock_send(self, buf: bytes | bytearray) -> int:
        sent = super()._sock_send(buf)
        self._traffic.sent += sent
        return sent

    def _sock_close(self) -> None:
        self._ask_kernel()
        super()._sock_close()

    def _ask_kernel(self) -> None:
        if sys.platform == "linux" and isinstance(self._sock, socket.socket):
            with suppress(OSError, struct.error):
                info = self._sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
                acked, received, segments_out, segments_in = _TCP_INFO.unpack(info)
                carried = max(0, acked + received - self._carried)
                segments = max(0, segments_out + segments_in - self._segments)
                self._carried += carried
                self._segments += segments
                self._traffic.tls += carried
                self._traffic.tcp += carried + segments * SEGMENT_HEADERS
