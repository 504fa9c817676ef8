"""The socket under paho, which counts what passes and bounds what a packet can cost in memory."""

import io
import re
import socket
import ssl
import struct
import sys
from contextlib import suppress
from typing import Any

from strandline.transport.traffic import SEGMENT_HEADERS, Traffic

MAX_PACKET = 128 * 1024
_MAX_PACKET_LENGTH = b"\x80\x80\x08"  # as a fixed header writes it
_FIXED_HEADER = re.compile(rb".[\x80-\xff]{0,3}[\x00-\x7f]", re.DOTALL)
_LONGEST_HEADER = 5
_READ_SIZE = 32 * 1024  # more than a TLS record, so nothing is left waiting inside the TLS layer
# From Linux's struct tcp_info: bytes_acked, bytes_received, segs_out, segs_in.
_TCP_INFO = struct.Struct("120xQQII")


class MeteredSocket:
    """One connection's socket, with or without TLS.

    paho hands its TCP socket to the context given to `tls_set_context`, and talks through whatever
    that returns. This stands as both.
    """

    check_hostname = True  # tells paho that checking it is our business

    def __init__(self, tls: ssl.SSLContext | None, session: ssl.SSLSession | None = None) -> None:
        self._session = session  # resuming it spares the certificates
        self._tls = tls
        self._socket: socket.socket | None = None
        self._traffic = Traffic()
        self._carried = self._segments = 0
        self._trimmer = _Trimmer()
        self._unread, self._unread_size = io.BytesIO(), 0
        self._has_ended = False

    def wrap_socket(self, tcp: socket.socket, **options: Any) -> "MeteredSocket":
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls is not None:
            tcp = self._tls.wrap_socket(tcp, session=self._session, **options)
        self._socket = tcp
        return self

    @property
    def session(self) -> ssl.SSLSession | None:
        return self._socket.session if isinstance(self._socket, ssl.SSLSocket) else None

    def give_up_after(self, seconds: float) -> None:
        """Have TCP end the connection when what we sent is unacknowledged for so long."""
        if sys.platform == "linux" and self._socket is not None:
            milliseconds = int(seconds * 1000)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)

    def fill(self) -> None:
        """Read once. paho then takes packets from memory, where alone it makes three reads each."""
        try:
            chunk = self._open.recv(_READ_SIZE)
            self._traffic.received += len(chunk)
            self._has_ended = not chunk
            packets = self._unread.read() + self._trimmer.trim(chunk)
            self._unread, self._unread_size = io.BytesIO(packets), len(packets)
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError:
            self._has_ended = True

    def pending(self) -> int:
        return self._unread_size - self._unread.tell()

    def take_traffic(self) -> Traffic:
        """What has passed since the last call."""
        self._ask_kernel()
        traffic, self._traffic = self._traffic, Traffic()
        return traffic

    def recv(self, size: int) -> bytes:
        if (data := self._unread.read(size)) or self._has_ended:
            return data
        raise BlockingIOError

    def send(self, data: bytes) -> int:
        sent = self._open.send(data)
        self._traffic.sent += sent
        return sent

    def do_handshake(self) -> None:
        if isinstance(self._socket, ssl.SSLSocket):
            self._socket.do_handshake()

    def settimeout(self, seconds: float) -> None:
        self._open.settimeout(seconds)

    def setblocking(self, flag: bool) -> None:
        self._open.setblocking(flag)

    def fileno(self) -> int:
        return self._open.fileno()

    def close(self) -> None:
        self._ask_kernel()
        if self._socket is not None:
            self._socket.close()
        self._socket = None

    @property
    def _open(self) -> socket.socket:
        if self._socket is None:
            raise ConnectionError("the socket is closed")
        return self._socket

    def _ask_kernel(self) -> None:
        if sys.platform == "linux":
            with suppress(OSError, struct.error):
                info = self._open.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
                acked, received, segments_out, segments_in = _TCP_INFO.unpack(info)
                carried = max(0, acked + received - self._carried)
                segments = max(0, segments_out + segments_in - self._segments)
                self._carried += carried
                self._segments += segments
                self._traffic.tls += carried
                self._traffic.tcp += carried + segments * SEGMENT_HEADERS


class _Trimmer:
    """Cuts each packet to MAX_PACKET, where paho would gather all of a 256 MB one.

    The head is enough for the message to be counted as oversized. Hanging up would let one
    retained message keep us off the broker.
    """

    def __init__(self) -> None:
        self._part_of_header = b""
        self._to_keep = self._to_skip = 0

    def trim(self, chunk: bytes) -> bytes:
        data, self._part_of_header = self._part_of_header + chunk, b""
        kept, start, at = [], 0, 0  # `data[start:at]` is to be kept too
        while at < len(data):
            if self._to_keep:
                passed = min(self._to_keep, len(data) - at)
                self._to_keep, at = self._to_keep - passed, at + passed
            elif self._to_skip:
                kept.append(data[start:at])
                skipped = min(self._to_skip, len(data) - at)
                self._to_skip -= skipped
                start = at = at + skipped
            elif (end := _end_of_small_packets(data, at)) > at:
                at = end
            elif header := _FIXED_HEADER.match(data, at):
                kept += data[start:at], self._begin_packet(header[0])
                start = at = header.end()
            elif len(data) - at < _LONGEST_HEADER:
                self._part_of_header = data[at:]
                break
            else:
                raise ConnectionError("this is not MQTT")
        return b"".join([*kept, data[start:at]])

    def _begin_packet(self, header: bytes) -> bytes:
        length = 0
        for digit in header[:0:-1]:
            length = length << 7 | digit & 127
        if length <= MAX_PACKET:
            self._to_keep = length
            return header
        self._to_keep, self._to_skip = MAX_PACKET, length - MAX_PACKET
        return header[:1] + _MAX_PACKET_LENGTH


def _end_of_small_packets(data: bytes, at: int) -> int:
    """Steps quickly over whole packets under 128 bytes, which most are."""
    size = len(data)
    while at + 1 < size and data[at + 1] < 128 and (end := at + 2 + data[at + 1]) <= size:
        at = end
    return at
