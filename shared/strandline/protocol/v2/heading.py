"""The first bytes of a version 2 body, which say what it holds. See docs/summaries.md."""

from typing import NamedTuple

from strandline.errors import WireError

SITES, PROFILES, REFINEMENTS = 1, 2, 3
MAX_BODY_BYTES = 16_000
MAX_READINGS = 2**35 - 1
#: A body has at most this many knots or sites for each byte, which bounds the work of decoding.
POINTS_PER_BYTE = 4
#: Times are told from here, which is in January 2027.
EPOCH = 1_800_000_000


class Heading(NamedTuple):
    kind: int
    on_uptime: bool
    readings: int  # that the body covers, even if an earlier one has accounted for them
    sites: int  # or knots of the values


def pack_body(heading: Heading, coded: bytes, points: int) -> bytes:
    body = bytearray([heading.kind << 1 | heading.on_uptime])
    for number in (heading.readings, heading.sites):
        while number > 127:
            body.append(number & 127 | 128)
            number >>= 7
        body.append(number)
    return (bytes(body) + coded).ljust(-(-points // POINTS_PER_BYTE), b"\0")


def unpack_body(body: bytes) -> tuple[Heading, bytes]:
    """The heading, and the range-coded rest."""
    if not 3 <= len(body) <= MAX_BODY_BYTES or not SITES <= body[0] >> 1 <= REFINEMENTS:
        raise WireError("a summary's body is of no known kind")
    readings, at = _number(body, 1)
    sites, at = _number(body, at)
    if sites > min(readings, POINTS_PER_BYTE * len(body)):
        raise WireError("a summary's body declares more than it can hold", "absurd")
    return Heading(body[0] >> 1, bool(body[0] & 1), readings, sites), body[at:]


def _number(body: bytes, start: int) -> tuple[int, int]:
    number = 0
    for place, byte in enumerate(body[start : start + 5]):
        number |= (byte & 127) << 7 * place
        if byte < 128:
            return number, start + place + 1
    raise WireError("a summary's body has a count that does not end")
