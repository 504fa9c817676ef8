"""Nearest neighbours, by whichever search suits the size and dimension."""

from collections.abc import Callable

import numpy as np

from strandline.arrays import Floats, Ints

#: Distances from each row of one array to each row of another.
Distance = Callable[[Floats, Floats], Floats]
#: Given queries and a count: the distances to that many points, nearest first, and their rows.
Search = Callable[[Floats, int], tuple[Floats, Ints]]

#: Up to this many points, everything is done by numpy alone, so that a node never loads scipy.
NUMPY_POINTS = 2048
#: Working arrays hold about this many numbers, which keeps them in the processor's cache.
BLOCK = 2**16


def squared_distances(A: Floats, B: Floats) -> Floats:
    """From differences, which lose no precision far from the origin."""
    total = np.zeros((len(A), len(B)))
    for a, b in zip(A.T, B.T, strict=True):
        difference = np.subtract.outer(a, b)
        difference *= difference
        total += difference
    return total


def euclidean_search(points: Floats) -> Search:
    if len(points) <= NUMPY_POINTS:
        return exhaustive_search(points, lambda A, B: np.sqrt(squared_distances(A, B)))
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False)

    def search(queries: Floats, count: int) -> tuple[Floats, Ints]:
        workers = -1 if len(queries) > NUMPY_POINTS else 1
        distances, rows = tree.query(queries, count, workers=workers)
        return np.reshape(distances, (-1, count)), np.reshape(rows, (-1, count))

    return search


def exhaustive_search(points: Floats, distance: Distance) -> Search:
    def search(queries: Floats, count: int) -> tuple[Floats, Ints]:
        distances, rows = np.empty((len(queries), count)), np.empty((len(queries), count), np.int64)
        size = max(16, BLOCK // len(points))
        for start in range(0, len(queries), size):
            block = slice(start, start + size)
            table = distance(queries[block], points)
            each = np.arange(len(table))[:, None]
            nearest = table.argpartition(count - 1, axis=1)[:, :count]
            rows[block] = nearest[each, table[each, nearest].argsort(axis=1)]
            distances[block] = table[each, rows[block]]
        return distances, rows

    return search
