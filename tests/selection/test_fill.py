import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from strandline.selection import fill, neighbours
from support.definitions import PLACINGS, distance_table, fill_order, lattice_points


def left_by(table, k):
    return sorted(set(range(len(table))) - set(fill_order(table)[: len(table) - k]))


def test_each_removal_attains_the_papers_arg_max():
    rng = np.random.default_rng(0)
    for trial in range(30):
        X = lattice_points(rng, 18, 2) if trial % 2 else rng.random((18, 1 + trial % 3))
        for k in range(2, len(X)):
            before, after = fill(X, k + 1), fill(X, k)
            assert set(after) < set(before)
            best = max(pdist(X[np.delete(before, p)]).min() for p in range(k + 1))
            assert pdist(X[after]).min() == best


@pytest.mark.parametrize("numpy_points", [2048, 20], ids=["exhaustive", "tree"])
def test_ties_go_by_second_neighbour_then_row_wherever_the_lattice_lies(numpy_points, monkeypatch):
    monkeypatch.setattr(neighbours, "NUMPY_POINTS", numpy_points)
    rng = np.random.default_rng(1)
    for _ in range(12):
        X = lattice_points(rng, rng.integers(2, 180), rng.integers(1, 4), side=14)
        k = rng.integers(1, len(X) // 2 + 1)
        expected = left_by(distance_table(X), k)
        for spacing, origin in PLACINGS:
            assert fill(X * spacing + origin, k).tolist() == expected


def test_fill_keeps_an_isolated_point_when_closest_pairs_tie():
    assert 0 in fill([[100], [0], [1], [10], [11]], 4)


@pytest.mark.parametrize(("k", "expected"), [(0, []), (1, [0]), (3, [0, 1, 2]), (9, [0, 1, 2])])
def test_fill_of_copies_keeps_the_first_rows(k, expected):
    assert fill([[1, 1]] * 3, k).tolist() == expected


def test_weighted_and_kernel_distances_follow_remark_7():
    X = np.random.default_rng(2).normal(size=(100, 2))
    matrix, gram = np.array([[4, 1.5], [1.5, 1]]), polynomial_kernel(X)
    weighted = np.einsum("ijd,de,ije->ij", X[:, None] - X, matrix, X[:, None] - X)
    in_feature_space = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    assert fill(X, 12, weights=matrix).tolist() == left_by(weighted, 12)
    assert fill(X, 12, weights=[9, 0]).tolist() == fill(X[:, :1], 12).tolist()
    assert fill(X, 12, kernel=polynomial_kernel).tolist() == left_by(in_feature_space, 12)
    assert fill(X, 12, kernel=rbf_kernel).tolist() == fill(X, 12).tolist()


def test_fill_of_many_points_makes_no_square_matrix():
    X = np.random.default_rng(3).random((5000, 2))
    tracemalloc.start()
    rows = fill(X, 50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2
    assert pdist(X[rows]).min() > 0.08
