"""Dividing the plane into squares that each hold about as much evidence.

Whether a square is divided depends on its window alone, which is itself and its eight neighbours.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from strandline.arrays import Bools, Floats, Ints
from strandline.mission import Mission
from strandline.model.field_tile import REACH, z_order
from strandline_coordinator.mapping.points import POINT, Points

_SMALLEST, _SMALLEST_SPOT = 8, 64  # cells
_SMALLEST_IN_KERNELS = 4
#: A spot's square is wider than this many errors of position, so that it surely holds the spot.
_WANDERS = 16
_MOST_FROM_A_NEIGHBOUR = 1500
#: The detail that one square may hold, and that one pixel in a square of 32 may on average.
_MOST_DETAIL, _MOST_DETAIL_IN_A_PIXEL = 115.0, 6.0
_CROWDED, _CORNER = 1.5, 0.05
#: A square narrower than this many lengths of track for each unit of detail shows most of what
#: its evidence can, so it is divided only when it holds much more; and one of half that, never.
_FINE_ENOUGH, _MOST_DETAIL_IF_FINE = 7.0, 700.0
#: Of a window's 24 × 24 blocks: evidence in so few is a mere spot, and in so many is a survey.
_SPOT, _SURVEY = 4, 16
_AROUND = np.array([(0, 0), *((x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y)])
_FACTORS = np.random.default_rng(0).integers(2**63, size=POINT.itemsize // 4) | 1
_QUARTERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])


class Square(NamedTuple):
    left: int
    bottom: int
    size: int

    def shares(self, cells: Floats) -> Floats:
        """Places, from 0 to 1 across the square."""
        return (cells - (self.left, self.bottom)) / self.size


@dataclass(frozen=True)
class Leaf:
    square: Square
    pixels: int  # along a side
    starts: list[int]  # of the nine runs of points in its window, its own first
    stops: list[int]
    marks: tuple[int, ...]  # for each run, a number that changes when any point in it does

    detail: float  # in its window

    def runs(self, points: Points) -> Iterator[Points]:
        return (points[start:stop] for start, stop in zip(self.starts, self.stops, strict=True))

    def rows(self) -> Ints:
        """Those of its window, with crowded neighbours' thinned evenly."""
        strides = 1 + np.subtract(self.stops, self.starts) // _MOST_FROM_A_NEIGHBOUR
        strides[0] = 1
        return np.concatenate(list(map(np.arange, self.starts, self.stops, strides)))


def leaves(points: Points, mission: Mission) -> list[Leaf]:
    """The squares that hold `points`, which are in Z order, and the empty ones among them."""
    if not len(points):
        return []
    area, codes = mission.extent, z_order(points["xy"])
    digests = np.concatenate([[0], np.cumsum(digests_of(points))])
    smallest = _SMALLEST_IN_KERNELS * (mission.kernel_width or 0) / mission.resolution
    apart = np.concatenate([[2**62], codes[1:] ^ codes[:-1]])
    # However long a sensor stays in one cell, it shows no more of the ground's shape.
    cell, detail = np.cumsum(apart > 0) - 1, points["detail"] * points["freshness"] ** 0.5
    details = _running(detail / np.maximum(np.bincount(cell, detail), 1)[cell])
    # A run from one reading straight to the next may be any length, and is no track.
    is_track = points["readings"] > 1.5
    lengths = _running(np.hypot(*points["run"].T) * is_track * points["freshness"] ** 0.5)
    wanders = _running(points["wander"])

    @cache
    def blocks(size: int) -> Floats:
        return _running(apart >= max(size, 1) ** 2)

    found: list[Leaf] = []
    corners, size = np.array([[-REACH, -REACH]]), 2 * REACH
    while len(corners):
        around = corners[:, None] + size * _AROUND
        first = z_order(around)
        exists = ((around >= -REACH) & (around < REACH)).all(axis=2)
        starts, stops = np.searchsorted(codes, [first, first + size**2 * exists])
        own, length = (total[stops[:, 0]] - total[starts[:, 0]] for total in (details, lengths))
        coarseness = size * own / np.maximum(_FINE_ENOUGH * length, 1e-9)
        most = np.where(coarseness < 1, _MOST_DETAIL_IF_FINE, _MOST_DETAIL)
        near, spread, pixels = (
            (total[stops] - total[starts]).sum(axis=1)
            for total in (details, blocks(size // 8), blocks(size // 32))
        )
        is_empty, crowding = starts[:, 0] == stops[:, 0], near / np.maximum(pixels, 1)
        divides = (own > most) | (crowding > _MOST_DETAIL_IN_A_PIXEL)
        # A square that only clips a survey would draw that corner coarsely.
        divides |= (crowding > _CROWDED) & (own < _CORNER * near)
        wander = (wanders[stops[:, 0]] - wanders[starts[:, 0]]) / (stops - starts)[:, 0].clip(1)
        divides |= (spread <= np.clip(near / 3, _SPOT, _SURVEY)) & (
            size > (_WANDERS * wander).clip(_SMALLEST_SPOT)
        )
        divides &= ~is_empty & ((coarseness > 0.5) | (own < _MOST_DETAIL))
        divides &= size > max(smallest, _SMALLEST)
        in_area = ((corners < area[2:]) & (corners + size > area[:2])).all(axis=1)
        is_beside_a_leaf = np.isin(first, first[~is_empty & ~divides, 0]).any(axis=1)
        is_wanted = ~is_empty | (in_area & (is_beside_a_leaf | (spread >= _SURVEY)))
        fineness = np.where(is_empty, 32, np.where(crowding > _CROWDED, 128, 64))
        kept = np.flatnonzero(is_wanted & ~divides)
        columns = corners, fineness, starts, stops, digests[stops] - digests[starts], near
        found += [
            Leaf(Square(x, y, size), side, firsts, lasts, tuple(marks), total)
            for (x, y), side, firsts, lasts, marks, total in zip(
                *(column[kept].tolist() for column in columns), strict=True
            )
        ]
        size //= 2
        corners = (corners[divides, None] + size * _QUARTERS).reshape(-1, 2)
    return found


def digests_of(points: Points) -> Ints:
    """Numbers whose sum, left to overflow, changes when any of the points does."""
    words = np.ascontiguousarray(points).view(np.uint32).reshape(-1, points.itemsize // 4)
    mixed: Ints = np.einsum("ij,j->i", words, _FACTORS)
    return mixed ^ mixed >> 29


def _running(amounts: Floats | Bools) -> Floats:
    # Whole numbers add up exactly, so that far-off evidence cannot tip a decision by rounding.
    return np.concatenate([[0.0], np.cumsum(np.rint(amounts * 4096.0) / 4096, dtype=np.float64)])
