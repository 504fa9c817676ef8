"""The β-skeleton, and Zhang and King's editing of a training set by it."""

import numpy as np
from numpy.typing import ArrayLike

from strandline.arrays import Floats, Ints
from strandline.selection.checks import as_classes, as_number, as_points
from strandline.selection.copies import distinct_rows
from strandline.selection.neighbours import NUMPY_POINTS
from strandline.selection.skeleton_scan import scan_border, scan_edges
from strandline.selection.threads import Progress


def beta_skeleton(X: ArrayLike, beta: float, *, progress: Progress | None = None) -> Ints:
    """The pairs of rows with no point strictly inside their lune, shape (m, 2), for β ≥ 1.

    β = 1 gives the Gabriel graph and β = 2 the relative neighbourhood graph. Each edge comes once,
    lower row first, in sorted order. Copies of a point are joined to each other and share its
    edges. `progress` is called now and then with the share of the work that is done.
    """
    points = as_points(X)
    beta = as_number("beta", beta, 1)
    first, place = distinct_rows(points)
    edges = _edges(points[first], beta, progress)
    if len(first) == len(points):
        return _in_order(first[edges], len(points))
    loops = np.flatnonzero(np.bincount(place) > 1).repeat(2).reshape(-1, 2)
    edges = np.concatenate([_in_order(edges, len(first)), loops])
    return _in_order(_between_copies(edges, place), len(points))


def skeleton_edit(
    X: ArrayLike, y: ArrayLike, beta: float, *, progress: Progress | None = None
) -> Ints:
    """The sorted rows at the ends of the β-skeleton's edges that join different classes.

    There may be any number of classes; with one, no row is kept. See `beta_skeleton`.
    """
    points = as_points(X)
    classes = as_classes(y, len(points))
    beta = as_number("beta", beta, 1)
    if not classes.any():
        return np.empty(0, np.int64)
    first, place = distinct_rows(points)
    points, own = points[first], classes[first]
    # A place that holds several classes differs from every neighbour, and from itself.
    mixed = place[classes != own[place]]
    own[mixed] = -1
    if _suits_a_tree(points):
        edges = _edges(points, beta, progress)
        kept = np.zeros(len(points), np.bool_)
        kept[edges[own[edges[:, 0]] != own[edges[:, 1]]]] = True
    else:
        kept = scan_border(points, own, beta, progress)
    kept[mixed] = True
    return np.flatnonzero(kept[place])


def _suits_a_tree(points: Floats) -> bool:
    count, dimensions = points.shape
    return bool(count > NUMPY_POINTS * 4 ** max(0, dimensions - 3))


def _edges(points: Floats, beta: float, progress: Progress | None) -> Ints:
    if not _suits_a_tree(points):
        return scan_edges(points, beta, progress)
    from strandline.selection.skeleton_tree import tree_edges  # loads scipy

    return tree_edges(points, beta, progress)


def _in_order(edges: Ints, count: int) -> Ints:
    """Each edge once, lower end first, sorted, and none from a point to itself."""
    p, q = edges.T
    keys = np.sort((np.minimum(p, q) * count + np.maximum(p, q))[p != q])
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count))


def _between_copies(edges: Ints, place: Ints) -> Ints:
    """For each edge between places, every pair of rows that lie at those places."""
    rows, copies = place.argsort(), np.bincount(place)
    starts = copies.cumsum() - copies
    pairs = copies[edges].prod(axis=1)
    p, q = edges.repeat(pairs, axis=0).T
    i, j = np.divmod(np.arange(len(p)) - (pairs.cumsum() - pairs).repeat(pairs), copies[q])
    return np.column_stack([rows[starts[p] + i], rows[starts[q] + j]])
