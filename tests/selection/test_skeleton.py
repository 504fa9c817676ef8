from itertools import pairwise

import numpy as np
import pytest

from strandline.selection import beta_skeleton, skeleton, skeleton_edit, skeleton_tree
from strandline.selection.skeleton_scan import scan_edges
from support.definitions import PLACINGS, border_of, lattice_points, skeleton_by_brute_force

BETAS = [1, 1.4, 2, 3.5]


@pytest.fixture(params=["scan", "tree"])
def either_search(request, monkeypatch):
    """Sends small inputs down the path for large ones, with few neighbours, so edges are long."""
    if request.param == "tree":
        monkeypatch.setattr(skeleton, "NUMPY_POINTS", 20)
        monkeypatch.setattr(skeleton_tree, "_NEIGHBOURS_A_DIMENSION", 4)


def shapes():
    rng = np.random.default_rng(0)
    turns = rng.random(100) * 2 * np.pi
    rim = [(x, y) for x in range(-65, 66) for y in range(-65, 66) if x * x + y * y == 65**2]
    return {
        "uniform": rng.random((150, 2)),
        "clusters": rng.normal(size=(150, 2)) + 1000 * rng.integers(0, 2, (150, 2)),
        "walk": rng.normal(size=(150, 2)).cumsum(axis=0),
        "ring": np.column_stack([np.cos(turns), np.sin(turns)]) * rng.normal(1, 0.01, (100, 1)),
        "cocircular": np.array(rim),
        "collinear": np.outer(rng.integers(0, 300, 80), [3, 1]),
        "line": rng.normal(size=(80, 1)),
        "space": rng.normal(size=(150, 3)),
        "many dimensions": rng.normal(size=(140, 12)),
    }


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize("shape", shapes())
def test_skeleton_and_editing_equal_brute_force(shape):
    X = shapes()[shape]
    y = (X[:, 0].argsort().argsort() * 3 // len(X)).astype(str)
    for beta in BETAS:
        expected = skeleton_by_brute_force(X, beta)
        assert beta_skeleton(X, beta).tolist() == expected
        assert skeleton_edit(X, y, beta).tolist() == border_of(expected, y)


@pytest.mark.usefixtures("either_search")
@pytest.mark.parametrize(("spacing", "origin"), PLACINGS)
def test_lattices_with_copies_equal_exact_arithmetic_wherever_they_lie(spacing, origin):
    rng = np.random.default_rng(1)
    for beta in BETAS * 3:
        X = lattice_points(rng, rng.integers(1, 110), rng.integers(1, 4), side=14)
        y = (X[:, 0] > 3) + (rng.random(len(X)) < 0.05) * 2
        expected = skeleton_by_brute_force(X, beta)
        assert beta_skeleton(X * spacing + origin, beta).tolist() == expected
        assert skeleton_edit(X * spacing + origin, y, beta).tolist() == border_of(expected, y)


def test_large_lattice_has_both_diagonals_only_in_the_gabriel_graph():
    X = np.indices((70, 70)).reshape(2, -1).T * 0.1 + 1e6
    assert len(beta_skeleton(X, 1)) == 2 * 70 * 69 + 2 * 69 * 69
    assert len(beta_skeleton(X, 1.01)) == 2 * 70 * 69


def test_tree_search_of_uneven_data_equals_the_scan():
    X = np.random.default_rng(2).standard_cauchy((2100, 2))
    assert beta_skeleton(X, 1).tolist() == sorted(scan_edges(X, 1, None).tolist())


def test_edges_shrink_as_beta_grows_and_ignore_row_order():
    rng = np.random.default_rng(3)
    X, order = rng.normal(size=(5000, 2)).round(2), rng.permutation(5000)
    graphs = [set(map(tuple, beta_skeleton(X, beta).tolist())) for beta in BETAS]
    assert all(narrow < wide for wide, narrow in pairwise(graphs))
    assert set(map(tuple, np.sort(order[beta_skeleton(X[order], 1.4)]).tolist())) == graphs[1]


def test_one_point_has_no_edge_and_one_class_no_border():
    assert beta_skeleton([[1, 2]], 1).shape == (0, 2)
    assert skeleton_edit([[0, 0], [1, 1]], [5, 5], 1).tolist() == []


def test_progress_rises_to_one():
    X, shares = np.random.default_rng(4).normal(size=(300, 8)), []
    skeleton_edit(X, X[:, 0] > 0, 1, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
