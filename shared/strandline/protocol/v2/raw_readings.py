"""Raw readings, exactly as journalled, for a pull."""

import zlib

import numpy as np

from strandline.arrays import Floats, Ints
from strandline.errors import WireError

#: The journal's id, the time, x, y and the value.
COLUMNS = 5
MAX_ROWS = 512
_MOST_DECIMALS, _AS_BITS = 9, 255


def pack_readings(rows: Floats) -> bytes:
    """Each column as whole numbers, delta-coded and split into byte planes; then deflated."""
    decimals, columns = zip(*map(_as_integers, rows.T), strict=True)
    steps = np.diff(np.array(columns), axis=1, prepend=0)
    folded = (steps << 1 ^ steps >> 63).astype("<i8")
    planes = folded.view(np.uint8).reshape(COLUMNS, -1, 8).transpose(0, 2, 1)
    return zlib.compress(bytes(decimals) + planes.tobytes(), level=9, wbits=-15)


def unpack_readings(packed: bytes) -> Floats:
    inflater = zlib.decompressobj(-15)
    try:
        plain = inflater.decompress(packed, COLUMNS * (1 + 8 * MAX_ROWS) + 1)
    except zlib.error as error:
        raise WireError(f"pulled readings cannot be inflated: {error}") from error
    if not inflater.eof or len(plain) % (8 * COLUMNS) != COLUMNS:
        raise WireError(f"pulled readings must be up to {MAX_ROWS} whole rows")
    planes = np.frombuffer(plain, np.uint8, offset=COLUMNS).reshape(COLUMNS, 8, len(plain) // 40)
    folded = planes.transpose(0, 2, 1).copy().view("<u8")[..., 0]
    steps = (folded >> np.uint64(1)).view(np.int64) ^ -(folded & np.uint64(1)).view(np.int64)
    return np.column_stack(
        [
            column.view(np.float64) if decimals == _AS_BITS else column / 10.0**decimals
            for decimals, column in zip(plain, steps.cumsum(axis=1), strict=False)
        ]
    )


def _as_integers(column: Floats) -> tuple[int, Ints]:
    """Instruments write a few decimals, which compress far better than a double's bits."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.abs(column).max() >= 2**53 / 10**decimals:
            break
        whole = np.rint(column * 10**decimals)
        if (whole / 10.0**decimals == column).all():
            return decimals, whole.astype(np.int64)
    return _AS_BITS, column.copy().view(np.int64)
