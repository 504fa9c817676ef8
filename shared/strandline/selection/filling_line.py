"""Filling along a line: choose next the point farthest from the runs between those chosen."""

import numpy as np

from strandline.arrays import Floats, Ints


def farthest_in_each_run(distances: Floats, chosen: Ints) -> Ints:
    """One row for each chosen one: the farthest from it up to the next. The first is row 0."""
    worst = np.repeat(
        np.maximum.reduceat(distances, chosen), np.diff(chosen, append=len(distances))
    )
    candidates = np.flatnonzero(distances == worst)
    return candidates[np.searchsorted(candidates, chosen)]


def filling_ranks(at: Ints, points: Floats, weights: Floats) -> Floats:
    """How much each knot matters: its weighted distance from the line when filling chose it.

    No knot outranks one that was chosen before it, so the knots that rank above any distance make
    a line that passes within that distance of all the rest. The ends rank above everything.
    """
    ranks = np.zeros(len(at))
    chosen = np.union1d([0], [len(at) - 1])
    ranks[chosen] = np.inf
    while True:
        line = np.column_stack([np.interp(at, at[chosen], axis) for axis in points[chosen].T])
        distances = np.linalg.norm(points - line, axis=1) * weights
        distances[chosen] = 0
        farthest = farthest_in_each_run(distances, chosen)[:-1]
        is_new = distances[farthest] > 0
        if not is_new.any():
            return ranks
        earlier = np.minimum(ranks[chosen[:-1]], ranks[chosen[1:]])
        ranks[farthest[is_new]] = np.minimum(distances[farthest], earlier)[is_new]
        chosen = np.union1d(chosen, farthest[is_new])
