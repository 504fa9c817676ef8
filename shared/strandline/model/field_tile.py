"""One square of the field, as planes of pixels, and the order in which squares are kept."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from strandline.arrays import Floats, Ints

#: Tiles are the squares of one quadtree, which reaches this many cells from the origin.
REACH = 2**23
ESTIMATE, DEVIATION, COVERAGE, CLEARANCE = range(4)
#: Log-odds for each deviation. This logistic curve is nearly a normal one, with fatter tails.
STEEPNESS = 1.7
_STEPS_PER_DEVIATION, _STEPS_PER_OCTAVE, _STEPS_PER_PIXEL = 32, 16, 8
_MOST_STEPS = 32_000


@dataclass(frozen=True, eq=False)
class Tile:
    """Its planes hold a number for each pixel's corner. Row 0 is the southernmost.

    Coverage and clearance are distances in pixels, up to 1, inside the edges of surveyed and of
    unmasked ground. Where there are only labels, the estimate is their log-odds.
    """

    left: int
    bottom: int
    size: int  # in cells: a power of two
    pixels: int  # along a side
    labelled_at: float | None  # the labels' threshold, or None if the estimate is of values
    lowest: float
    quantum: float
    packed: bytes

    @classmethod
    def of(
        cls, left: int, bottom: int, size: int, labelled_at: float | None, planes: Floats
    ) -> "Tile":
        """`planes` has the shape (4, pixels + 1, pixels + 1)."""
        estimate, deviation = planes[ESTIMATE], planes[DEVIATION]
        lowest = float(estimate.min())
        quantum = max(
            float(deviation.min()) / _STEPS_PER_DEVIATION,
            (float(estimate.max()) - lowest) / _MOST_STEPS,
        )
        steps = np.empty(planes.shape, np.int16)
        steps[ESTIMATE] = np.rint((estimate - lowest) / quantum)
        steps[DEVIATION] = np.rint(np.log2(np.maximum(deviation / quantum, 1)) * _STEPS_PER_OCTAVE)
        steps[COVERAGE:] = np.floor(planes[COVERAGE:].clip(-1, 0.99) * _STEPS_PER_PIXEL)
        # Neighbours are alike, so their differences, a byte plane at a time, deflate well.
        steps[:, 1:] -= steps[:, :-1].copy()
        steps[:, :, 1:] -= steps[:, :, :-1].copy()
        in_byte_planes = (steps + 128).astype("<i2").view(np.uint8).reshape(-1, 2).T
        packed = zlib.compress(in_byte_planes.tobytes(), 1)
        return cls(left, bottom, size, len(estimate) - 1, labelled_at, lowest, quantum, packed)

    @property
    def extent(self) -> tuple[int, int, int, int]:
        """Left, bottom, right and top, in cells."""
        return self.left, self.bottom, self.left + self.size, self.bottom + self.size

    @property
    def step(self) -> float:
        """Cells to a pixel."""
        return self.size / self.pixels

    @cached_property
    def stamp(self) -> int:
        """Changes when the tile does."""
        head = repr((self.extent, self.labelled_at, self.lowest, self.quantum))
        return zlib.crc32(self.packed, zlib.crc32(head.encode()))

    @cached_property
    def is_surveyed(self) -> bool:
        """Whether any part of it is."""
        return bool((self._planes[COVERAGE:] > 0).all(axis=0).any())

    def read(self, x: Floats, y: Floats) -> Floats:
        """The four planes at some cells. Beyond the tile, those at its edge, less and less sure."""
        across, up = (x - self.left) / self.step, (y - self.bottom) / self.step
        u, v = across.clip(0, self.pixels), up.clip(0, self.pixels)
        beyond = np.abs(across - u) + np.abs(up - v)
        column = np.minimum(u.astype(np.int64), self.pixels - 1)
        row = np.minimum(v.astype(np.int64), self.pixels - 1)
        u, v, width = u - column, v - row, self.pixels + 1
        corner, planes = row * width + column, self._planes
        south = planes.take(corner, axis=1) * (1 - u) + planes.take(corner + 1, axis=1) * u
        corner += width
        north = planes.take(corner, axis=1) * (1 - u) + planes.take(corner + 1, axis=1) * u
        found: Floats = south + (north - south) * v
        found[ESTIMATE] += self.lowest
        found[DEVIATION] *= 1 + 8 * beyond / self.pixels
        found[COVERAGE] = np.maximum(found[COVERAGE] - beyond, -1)
        return found

    @cached_property
    def _planes(self) -> NDArray[np.float32]:
        in_byte_planes = np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(2, -1)
        steps = in_byte_planes.T.copy().view("<i2").reshape(4, self.pixels + 1, -1) - 128
        steps = steps.cumsum(axis=1, dtype=np.int16).cumsum(axis=2, dtype=np.int16)
        planes: NDArray[np.float32] = steps.reshape(4, -1).astype(np.float32)
        planes[ESTIMATE] *= self.quantum
        planes[DEVIATION] = self.quantum * np.exp2(planes[DEVIATION] / _STEPS_PER_OCTAVE)
        planes[COVERAGE:] = (planes[COVERAGE:] + 0.5) / _STEPS_PER_PIXEL
        return planes


def z_order(cells: Floats | Ints) -> Ints:
    """Each cell's place on the Z curve, along which every square of the quadtree is one run."""
    bits = (cells + REACH).clip(0, 2 * REACH - 1).astype(np.int64)
    for shift, mask in (
        (16, 0x0000FFFF0000FFFF),
        (8, 0x00FF00FF00FF00FF),
        (4, 0x0F0F0F0F0F0F0F0F),
        (2, 0x3333333333333333),
        (1, 0x5555555555555555),
    ):
        bits = (bits | bits << shift) & mask
    return bits[..., 0] | bits[..., 1] << 1
