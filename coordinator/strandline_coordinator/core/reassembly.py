"""Bytes that have come out of order, or that end in the middle of a record."""

from strandline.errors import WireError
from strandline.protocol.v2.frames import WINDOW

#: Each an offset and bytes, in order, with a gap between any two.
Pieces = list[tuple[int, bytes]]

MAX_PIECES = 1024
MAX_BYTES = 2 * WINDOW


def with_piece(pieces: Pieces, floor: int, offset: int, data: bytes) -> Pieces:
    """Bytes below `floor` have been read already. Those that came first stand."""
    if offset < floor:
        offset, data = floor, data[floor - offset :]
    if not data:
        return pieces
    before, after = [], []
    for start, known in pieces:
        if start + len(known) < offset:
            before.append((start, known))
        elif start > offset + len(data):
            after.append((start, known))
        else:
            data = data[: max(0, start - offset)] + known + data[start + len(known) - offset :]
            offset = min(offset, start)
    joined = [*before, (offset, data), *after]
    if offset > floor and (len(joined) > MAX_PIECES or size_of(joined) > MAX_BYTES):
        raise WireError("too much has come out of order; it is asked for again", "out_of_order")
    return joined


def size_of(pieces: Pieces) -> int:
    return sum(len(data) for _, data in pieces)


def extent_of(pieces: Pieces, floor: int) -> tuple[int, list[tuple[int, int]]]:
    """The offset before which every byte has come, and the spans beyond it that have."""
    spans = [(start, start + len(data)) for start, data in pieces]
    return (spans[0][1], spans[1:]) if spans and spans[0][0] == floor else (floor, spans)
