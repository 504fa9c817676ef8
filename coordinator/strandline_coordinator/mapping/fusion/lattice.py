"""The evidence as one fit sees it: counts on a grid of bounded size."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from strandline.arrays import Bools, Floats
from strandline.model.boundary import Boundary
from strandline_coordinator.mapping.fusion.evidence import Squares

PIXELS = 256  # along the longer side
#: Ground within this share of the survey's span from a reading counts as surveyed.
REACH = 0.04
_TILE = 8  # pixels
_LEAST_SPAN = 128  # cells
#: More readings than this in one pixel say no more about the ground around it.
MOST_READINGS = 24.0
_FADED_AWAY, _NEGLIGIBLE = 0.01, 1e-5  # readings
_CONFIRMED = 0.7


@dataclass(frozen=True)
class Lattice:
    extent: tuple[int, int, int, int]
    pixel: float  # in cells
    counts: Floats  # (2, rows, columns): of +1 and -1 readings

    @classmethod
    def over(cls, squares: Squares, previous: Boundary) -> "Lattice":
        low, high = squares.xy.min(axis=0), squares.xy.max(axis=0)
        span = max(float((high - low).max()), _LEAST_SPAN)
        margin = REACH * span
        pixel = math.ceil(_TILE * (span + 2 * margin) / PIXELS) / _TILE
        tiles = np.ceil((high - low + 2 * margin) / pixel / _TILE).astype(np.int64)
        columns, rows = (_TILE * tiles).tolist()
        size = np.array([columns, rows]) * pixel
        corner = np.rint((low + high - size) / 2)
        column, row = ((squares.xy - corner) // pixel).astype(np.int64).T
        counts = np.array(
            [
                np.bincount(row * columns + column, layer, rows * columns).reshape(rows, columns)
                for layer in squares.exact + _confirmations(squares, previous)
            ],
            dtype=np.float64,
        )
        counts *= MOST_READINGS / np.maximum(counts.sum(axis=0), MOST_READINGS)
        counts[counts < _NEGLIGIBLE] = 0
        left, bottom, right, top = map(int, (*corner, *(corner + size)))
        return cls((left, bottom, right, top), pixel, counts)

    def surveyed(self) -> Bools:
        """Which tiles have a reading in reach. They are so few that nodes can be sent them all."""
        unvisited = self.counts.sum(axis=0) < _FADED_AWAY
        middles = np.s_[_TILE // 2 :: _TILE, _TILE // 2 :: _TILE]
        if unvisited.all():
            return np.zeros(unvisited[middles].shape, np.bool_)
        distance = np.asarray(distance_transform_edt(unvisited))
        in_reach: Bools = distance[middles] <= REACH / (1 + 2 * REACH) * PIXELS
        return in_reach


def _confirmations(squares: Squares, previous: Boundary) -> Floats:
    """Coarse counts, but only where the map agrees: a coarse tally can spill over an island."""
    held = np.flatnonzero(squares.coarse.any(axis=0))
    positive, negative = squares.coarse[:, held]
    probability = previous.probability(squares.xy[held])
    agrees = np.where(positive > negative, probability, 1 - probability) >= _CONFIRMED
    counted = held[agrees & previous.surveyed(squares.xy[held])]
    confirmations = np.zeros_like(squares.coarse)
    confirmations[:, counted] = squares.coarse[:, counted]
    return confirmations
