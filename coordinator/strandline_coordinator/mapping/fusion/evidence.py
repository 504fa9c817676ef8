"""All the evidence so far, in memory that does not grow with the mission's age."""

import math
from dataclasses import dataclass

import numpy as np

from strandline.arrays import Floats, Ints
from strandline.model.sites import Sites, axes, tallies

MOST_SQUARES = 768  # along a side of the box around the evidence
_MOST_PIECES = 48
_SITES_AT_ONCE = 8192
_THIN = 1 / 8
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Squares:
    """The squares that hold evidence."""

    xy: Floats  # their centres
    size: int
    exact: Floats  # (2, n): faded counts of +1 and -1 readings
    coarse: Floats  # the same for coarse tallies, whose readings may have been elsewhere


class Evidence:
    """Counts readings in squares, which merge four into one whenever the survey outgrows them."""

    def __init__(self, extent: tuple[float, float, float, float], half_life: float | None) -> None:
        self._low, self._high = np.array(extent[:2]), np.array(extent[2:])
        self._half_life = half_life or math.inf
        self._now = -math.inf
        self._shift = 0
        self._corner = np.zeros(2, np.int64)
        self._counts = np.zeros((4, 0, 0))
        self.weight = 0.0

    def add(self, sites: Sites) -> None:
        # The wire rounds positions, so a site on the area's edge can arrive just outside it.
        inside = ((sites["xy"] >= self._low - 8) & (sites["xy"] <= self._high + 8)).all(axis=1)
        sites = sites[inside & (tallies(sites) > 0)]
        if not len(sites):
            return
        self._advance(float(sites["time"].max()))
        for start in range(0, len(sites), _SITES_AT_ONCE):
            self._count(sites[start : start + _SITES_AT_ONCE])

    def squares(self) -> Squares:
        columns, rows = np.nonzero(self._counts.any(axis=0))
        size = 1 << self._shift
        xy = (np.column_stack([columns, rows]) + self._corner) * size + (size - 1) / 2
        counts = self._counts[:, columns, rows]
        return Squares(xy, size, counts[:2], counts[2:])

    def _advance(self, time: float) -> None:
        if time > self._now:
            if self.weight and self._half_life < math.inf:
                fading = 0.5 ** ((time - self._now) / self._half_life)
                self._counts *= fading
                self.weight *= fading
            self._now = time

    def _count(self, sites: Sites) -> None:
        places, pieces = _scatter(sites)
        cells = np.rint(places.clip(self._low[:, None], self._high[:, None])).astype(np.int64)
        self._cover(cells.min(axis=1), cells.max(axis=1))
        columns, rows = (cells >> self._shift) - self._corner[:, None]
        fading = 0.5 ** ((self._now - sites["time"]) / self._half_life)
        along, across, _ = axes(sites)
        first_layer = 2 * (sites["withheld"] & (across > _THIN * along))
        # Flat indices, since `add.at` is many times faster with them.
        _, width, height = self._counts.shape
        square = (first_layer.repeat(pieces) * width + columns) * height + rows
        for layer, label in enumerate(("positive", "negative")):
            shares = (fading / pieces * sites[label]).repeat(pieces)
            np.add.at(self._counts[layer:].reshape(-1), square, shares)
        self.weight += float(fading @ tallies(sites))

    def _cover(self, low: Ints, high: Ints) -> None:
        """Grow the grid to hold these cells too."""
        if self._counts.size:
            low = np.minimum(low, self._corner << self._shift)
            high = np.maximum(high, (self._corner + self._counts.shape[1:] - 1) << self._shift)
        shift = self._shift
        while ((high >> shift) - (low >> shift)).max() >= MOST_SQUARES:
            shift += 1
        corner = low >> shift
        shape = (4, *((high >> shift) - corner + 1))
        if shift == self._shift and shape == self._counts.shape:
            return
        layer, *square = np.nonzero(self._counts)
        moved = ((np.column_stack(square) + self._corner) >> (shift - self._shift)) - corner
        counts = np.zeros(shape)
        np.add.at(counts, (layer, *moved.T), self._counts[layer, *square])
        self._shift, self._corner, self._counts = shift, corner, counts


def _scatter(sites: Sites) -> tuple[Floats, Ints]:
    """Places, shape (2, n), that fill a strip with each site's spread, and how many each has."""
    along, across, angle = axes(sites)
    pieces = np.minimum(np.ceil(along).clip(1, _MOST_PIECES).astype(np.int64), tallies(sites))
    owner = np.repeat(np.arange(len(sites)), pieces)
    rank = np.arange(len(owner)) - (np.cumsum(pieces) - pieces)[owner]
    from_middle = rank - (pieces[owner] - 1) / 2
    sway = from_middle * _GOLDEN + 0.5
    # An even strip is √12 standard deviations long.
    u = math.sqrt(12) * along[owner] * from_middle / pieces[owner]
    v = math.sqrt(12) * across[owner] * (sway - np.floor(sway) - 0.5)
    cos, sin = np.cos(angle)[owner], np.sin(angle)[owner]
    offsets = u * cos - v * sin, u * sin + v * cos
    return sites["xy"].T.repeat(pieces, axis=1) + offsets, pieces
