"""The messages between a node and the coordinator. docs/wire.md has the layout and the rules."""

import zlib
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import msgpack

from strandline.errors import WireError
from strandline.protocol.status import MAX_REASONS, Status

VERSION = 1
MAX_MESSAGE = 32 * 1024
#: A heartbeat with this incarnation only asks for the coordinator's fingerprint.
ENQUIRY = 0
_MAX_FIELDS = 32  # Later releases may append fields, which this one ignores.
_UINT32 = 2**32

_INHERITED, _SETTLE, _LEAVING = 1, 2, 4


@dataclass(slots=True)
class Uplink:
    """A summary or, without a body, a heartbeat."""

    fingerprint: int
    incarnation: int
    sequence: int  # of this summary; in a heartbeat, the highest numbered so far
    lowest: int  # the lowest sequence that the node can still send
    held_tag: int  # of the node's boundary, or 0
    body: bytes | None = None
    uptime: int | None = None  # now, on the clock of a body whose times are not UTC
    status: Status | None = None
    inherited: bool = False  # an earlier incarnation may have delivered this already
    settle: bool = False  # asks for the boundary that includes all of this node's evidence
    leaving: bool = False  # the node is about to disconnect, and wants no answer


@dataclass(frozen=True, slots=True)
class Ack:
    """The coordinator's store has committed every summary up to `sequence`."""

    store: int
    incarnation: int
    sequence: int
    digest: int  # of summary `sequence`, or 0 if the store never had it
    current_tag: int  # of the newest boundary, or 0
    settled: bool = False


@dataclass(frozen=True, slots=True)
class Push:
    fingerprint: int
    boundary: bytes


@dataclass(frozen=True, slots=True)
class Mismatch:
    """Names the coordinator's fingerprint, to a node with another or in answer to an enquiry."""

    incarnation: int
    fingerprint: int


Downlink = Ack | Push | Mismatch


class _Kind(IntEnum):
    ACK = 0
    SETTLED_ACK = 1
    PUSH = 2
    MISMATCH = 3


def digest(body: bytes) -> int:
    return zlib.crc32(body) or 1


def boundary_tag(boundary: bytes | None) -> int:
    return 0 if boundary is None else zlib.crc32(boundary) & 0xFFFF or 1


def pack_uplink(message: Uplink) -> bytes:
    flags = message.inherited * _INHERITED | message.settle * _SETTLE | message.leaving * _LEAVING
    values = [
        *(VERSION, flags, message.fingerprint, message.incarnation),
        *(message.sequence, message.lowest, message.held_tag, message.body, message.uptime),
        message.status and message.status.as_list(),
    ]
    while values[-1] is None:
        values.pop()
    return bytes(msgpack.packb(values))


def unpack_uplink(payload: bytes) -> Uplink:
    values = _unpack(payload)
    flags, fingerprint, incarnation, sequence, lowest, held_tag = _integers(values, 1, 7)
    body, uptime, status = (*values[7:10], None, None, None)[:3]
    if body is not None and type(body) is not bytes:
        raise WireError("a summary's body must be binary")
    if uptime is not None:
        _integers(values, 8, 9)
    if not 1 <= lowest <= sequence + (body is None):
        raise WireError(f"sequence {sequence} cannot go with {lowest} as the lowest held")
    return Uplink(
        *(fingerprint, incarnation, sequence, lowest, held_tag),
        body,
        uptime,
        None if status is None else Status.from_list(status),
        bool(flags & _INHERITED),
        bool(flags & _SETTLE),
        bool(flags & _LEAVING),
    )


def pack_downlink(message: Downlink) -> bytes:
    values: list[object]
    match message:
        case Ack(store, incarnation, sequence, digest, current_tag, settled):
            kind = _Kind.SETTLED_ACK if settled else _Kind.ACK
            values = [kind, store, incarnation, sequence, digest, current_tag]
        case Push(fingerprint, boundary):
            values = [_Kind.PUSH, fingerprint, boundary]
        case Mismatch(incarnation, fingerprint):
            values = [_Kind.MISMATCH, incarnation, fingerprint]
    return bytes(msgpack.packb([VERSION, *values]))


def unpack_downlink(payload: bytes) -> Downlink:
    values = _unpack(payload)
    (kind,) = _integers(values, 1, 2)
    if kind in (_Kind.ACK, _Kind.SETTLED_ACK):
        store, incarnation, sequence, checksum, tag = _integers(values, 2, 7)
        return Ack(store, incarnation, sequence, checksum, tag, kind == _Kind.SETTLED_ACK)
    if kind == _Kind.PUSH and len(values) > 3 and type(values[3]) is bytes:
        return Push(_integers(values, 2, 3)[0], values[3])
    if kind == _Kind.MISMATCH:
        return Mismatch(*_integers(values, 2, 4))
    raise WireError(f"a message of kind {kind} is unknown, or lacks its fields")


def _unpack(payload: bytes) -> list[Any]:
    if len(payload) > MAX_MESSAGE:
        raise WireError(f"a message is at most {MAX_MESSAGE:,} bytes", "oversized")
    try:
        values = msgpack.unpackb(payload, max_array_len=_MAX_FIELDS, max_map_len=MAX_REASONS)
    except (ValueError, TypeError, OverflowError) as error:
        raise WireError(f"a message is not msgpack, or is nested too deeply: {error}") from error
    if type(values) is not list or not values or type(values[0]) is not int:
        raise WireError("a message must be an array that starts with its version")
    if values[0] != VERSION:
        raise WireError(
            f"a message has version {values[0]}, but this release speaks {VERSION}", "wrong_version"
        )
    return values


def _integers(values: list[Any], start: int, stop: int) -> list[int]:
    chosen = values[start:stop]
    if len(chosen) < stop - start:
        raise WireError(f"a message has {len(values)} fields where {stop} are needed")
    for value in chosen:
        if type(value) is not int or not 0 <= value < _UINT32:
            raise WireError("a message's identifiers must be unsigned 32-bit integers")
    return chosen
