"""Zhang and King's β-skeleton editing."""

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Ints
from strandline.selection.checks import ROUNDING, as_classes, as_number, as_points
from strandline.selection.neighbours import squared_distances


def skeleton_edit(X: ArrayLike, y: ArrayLike, beta: float) -> Ints:
    """The sorted rows at the ends of the β-skeleton's edges that join different classes."""
    points = as_points(X)
    classes = as_classes(y, len(points))
    beta = as_number("beta", beta, 1)
    table = squared_distances(points, points)
    p, q = np.nonzero(classes[:, None] < classes)
    reach = np.maximum(table[p], table[q]) + (2 / beta - 1) * np.minimum(table[p], table[q])
    is_edge = reach.min(axis=1) >= table[p, q] * (1 - ROUNDING)
    return np.union1d(p[is_edge], q[is_edge])
