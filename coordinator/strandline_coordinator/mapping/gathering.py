"""All the evidence so far as points, as it was measured, kept in Z order."""

from collections.abc import Iterator

import numpy as np

from strandline.arrays import Ints
from strandline.model.field import Field
from strandline.model.field_tile import z_order
from strandline_coordinator.mapping.evidence import Batch, Decoder
from strandline_coordinator.mapping.points import (
    Points,
    are_coarse,
    no_points,
    profile_points,
    site_points,
)
from strandline_coordinator.storage.store import Store

_CONFIRMED = 0.7
_MOST_CONFIRMATIONS = 4  # readings, for each piece of a coarse tally
_ROUNDING = 16  # cells


class Gathering:
    def __init__(self, extent: tuple[float, float, float, float]) -> None:
        self.points = no_points()
        self.outside: dict[int, float] = {}  # each summary's readings that wait for a larger area
        self._low, self._high = np.array(extent[:2]), np.array(extent[2:]) - 1e-3
        self.nodes: dict[str, int] = {}  # the number that each has in `points`
        self._upto = 0
        self._decoder = Decoder()

    def catch_up(self, store: Store, upto: int, previous: Field) -> None:
        """`previous` says where withheld readings can have been. A failure changes nothing."""
        parts, redone = [], []
        for batch in self._decoder.batches(store.evidence(self._upto, upto)):
            redone += [row.id for row in batch.rows if row.id <= self._upto]
            for row in batch.rows:
                self.outside.pop(row.id, None)
            for points in _points_of(batch, previous):
                points["node"] = self.nodes.setdefault(batch.node, len(self.nodes))
                parts.append(self._within_area(points))
        if redone:
            self.points = self.points.compress(~np.isin(self.points["summary"], redone))
        if parts:
            points = np.concatenate([self.points, *parts])
            self.points = points.take(np.argsort(z_order(points["xy"]), kind="stable"))
        self._upto = upto

    def forget(self, before: float) -> None:
        self.points = self.points.compress(self.points["time"] >= before)

    def _within_area(self, points: Points) -> Points:
        """Rounding can leave a position on the area's edge just outside it, so that is put back."""
        nearest = points["xy"].clip(self._low, self._high)
        is_outside = np.abs(nearest - points["xy"]).max(axis=1) > _ROUNDING + points["wander"]
        for summary, readings in points[["summary", "readings"]][is_outside].tolist():
            self.outside[summary] = self.outside.get(summary, 0) + readings
        points["xy"] = nearest
        return points.compress(~is_outside)


def _points_of(batch: Batch, previous: Field) -> Iterator[Points]:
    ids = np.array([row.id for row in batch.rows])
    if batch.profiles:
        points, profile = profile_points(batch.profiles)
        rows = batch.profile_rows[profile]
        points["time"], points["summary"] = batch.anchored(points["time"], rows), ids[rows]
        yield points
    if batch.sites:
        sites = np.concatenate(batch.sites)
        thresholds = np.array([row.threshold or 0.0 for row in batch.rows])[batch.site_rows]
        points, site = site_points(sites, thresholds)
        rows = batch.site_rows[site]
        points["time"], points["summary"] = batch.anchored(points["time"], rows), ids[rows]
        yield _confirmed(points, np.flatnonzero(are_coarse(sites)[site]), previous)


def _confirmed(points: Points, coarse: Ints, previous: Field) -> Points:
    """Coarse tallies count only where the map agrees: one can spill over an island."""
    points["detail"][coarse] = points["run"][coarse] = 0
    kept = np.minimum(_MOST_CONFIRMATIONS / points["readings"][coarse], 1)
    points["readings"][coarse] *= kept
    points["positive"][coarse] *= kept
    counts = np.ones(len(points), np.bool_)
    for threshold in np.unique(points["threshold"][coarse]):
        rows = coarse[points["threshold"][coarse] == threshold]
        places = previous.at(points["xy"][rows])
        above = places.probability(threshold)
        leans_above = 2 * points["positive"][rows] > points["readings"][rows]
        counts[rows] = places.surveyed & (np.where(leans_above, above, 1 - above) >= _CONFIRMED)
    return points.compress(counts)
