"""Fits the field tile by tile, and again only where the evidence has changed."""

from collections.abc import Mapping

import numpy as np

from strandline.mission import Mission
from strandline.model.field import Field
from strandline.model.field_tile import STEEPNESS, Tile
from strandline_coordinator.mapping.corrections.mask import Mask
from strandline_coordinator.mapping.fit.blend import blend, neighbours
from strandline_coordinator.mapping.fit.detail import honour_labels, honour_values
from strandline_coordinator.mapping.fit.draft import Draft, draft
from strandline_coordinator.mapping.fit.pixels import MARGIN, corners, steps_over
from strandline_coordinator.mapping.fit.quadtree import Leaf, Square
from strandline_coordinator.mapping.points import Points, along_runs

#: Far from surveyed ground, the estimate is at most this many deviations from the threshold.
_SUREST_GUESS = 0.8


class Tiling:
    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._marks: dict[Square, tuple[int, ...]] = {}
        self._drafts: dict[Square, Draft] = {}
        self._tiles: dict[Square, Tile] = {}
        self._mask: Mask | None = None

    def fit(self, points: Points, leaves: list[Leaf], mask: Mask | None = None) -> Field:
        marks = {leaf.square: leaf.marks for leaf in leaves}
        changed = {square for square, _ in marks.items() ^ self._marks.items()}
        drafts = {
            leaf.square: draft(points.take(leaf.rows()), leaf, self._mission)
            if leaf.square in changed
            else self._drafts[leaf.square]
            for leaf in leaves
        }
        stale = {other for square in changed for other in neighbours(square, drafts)}
        tiles = {
            leaf.square: self._finish(points.take(leaf.rows()), leaf, drafts, mask)
            if leaf.square in stale or mask is not self._mask
            else self._tiles[leaf.square]
            for leaf in leaves
        }
        self._marks, self._drafts, self._tiles, self._mask = marks, drafts, tiles, mask
        return Field(tuple(tiles.values()), self._mission.threshold, self._mission.levels)

    def _finish(
        self, window: Points, leaf: Leaf, drafts: Mapping[Square, Draft], mask: Mask | None
    ) -> Tile:
        square, own, steps = leaf.square, drafts[leaf.square], steps_over(leaf.pixels)
        estimate, deviation, inside, remoteness = blend(square, steps, drafts)
        step = square.size / leaf.pixels
        is_near = np.abs(square.shares(window["xy"]) - 0.5).max(axis=1) <= 0.5 + 2 * MARGIN
        places = along_runs(window.compress(is_near), step)
        at = (square.shares(places["xy"])[:, ::-1].T + MARGIN) * leaf.pixels
        is_near = ((at >= 0) & (at <= len(steps) - 1)).all(axis=0)
        places, at = places.compress(is_near), at[:, is_near]
        inside /= step
        inside.put(corners(at, len(steps)), 1)
        if own.labelled_at is None:
            honour_values(estimate, deviation, at, places, own.noise, self._mission.hazard_label)
            margin = np.abs(estimate - (self._mission.threshold or 0))
            deviation = np.maximum(deviation, remoteness * margin / _SUREST_GUESS)
        else:
            if own.noise:
                honour_labels(estimate, at, places, own.labelled_at, own.noise)
            estimate /= np.hypot(1, remoteness * estimate / (STEEPNESS * _SUREST_GUESS))

        extra = round(MARGIN * leaf.pixels)
        planes = np.array([estimate, deviation, inside, np.ones_like(inside)])
        planes = planes[:, extra:-extra, extra:-extra]
        if mask is not None:
            planes[-1] = mask.clearance(*square, leaf.pixels)
        return Tile.of(*square, own.labelled_at, planes)
