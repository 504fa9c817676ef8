"""A boundary as bytes. docs/boundary-format.md has the layout."""

import zlib

import msgpack
import numpy as np
from numpy.typing import NDArray

from strandline.arrays import Bools
from strandline.errors import WireError

VERSION = 1
MAX_GRID_SIDE = 512
MAX_COORDINATE = 2**40

Extent = tuple[int, int, int, int]
Grid = NDArray[np.int8]


def pack(extent: Extent, weights: Grid, gain: int, coverage: Bools) -> bytes:
    body = zlib.compress(weights.tobytes() + coverage.tobytes(), wbits=-15)
    encoded: bytes = msgpack.packb([VERSION, *extent, gain, *weights.shape, *coverage.shape, body])
    return encoded


def unpack(encoded: bytes) -> tuple[Extent, Grid, int, Bools]:
    try:
        _, left, bottom, right, top, gain, rows, columns, high, wide, body = msgpack.unpackb(
            encoded
        )
        flat = np.frombuffer(zlib.decompressobj(-15).decompress(body, 2**20), np.int8)
        weights = flat[: rows * columns].reshape(rows, columns)
        return (
            (left, bottom, right, top),
            weights,
            gain,
            flat[rows * columns :].reshape(high, wide) > 0,
        )
    except (ValueError, TypeError, zlib.error) as error:
        raise WireError(f"a boundary cannot be unpacked: {error}") from error
