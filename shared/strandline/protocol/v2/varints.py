"""Whole numbers in groups of seven bits, lowest first, as in LEB128."""

from strandline.errors import WireError

_MOST_BYTES = 8


def pack_varint(number: int) -> bytes:
    packed = bytearray()
    while number > 0x7F:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    packed.append(number)
    return bytes(packed)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts at `at`, and where it ends."""
    if at + 1 < len(data):  # Nearly all are of one byte or two.
        if (low := data[at]) < 0x80:
            return low, at + 1
        if (high := data[at + 1]) < 0x80:
            return low & 0x7F | high << 7, at + 2
    number = shift = 0
    for byte in data[at : at + _MOST_BYTES]:
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number, at + shift // 7
    raise WireError("a number is cut short, or is longer than 8 bytes")


def zigzag(number: int) -> int:
    return 2 * number if number >= 0 else -2 * number - 1


def unzigzag(number: int) -> int:
    return number >> 1 ^ -(number & 1)
