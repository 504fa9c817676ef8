import numpy as np
import pytest
from scipy.optimize import nnls

from strandline.selection import PSVStream, potential_support_vectors
from support.definitions import PLACINGS, lattice_points, psv_by_lp, separable_labels


@pytest.mark.parametrize(("dimensions", "trials"), [(1, 5), (2, 25), (3, 8), (4, 4), (7, 2)])
def test_psv_equals_the_lp_definition_on_lattices_wherever_they_lie(dimensions, trials):
    rng = np.random.default_rng(dimensions)
    for _ in range(trials):
        X = lattice_points(rng, rng.integers(1, 36), dimensions)
        y = separable_labels(rng, X)
        expected = psv_by_lp(X, y)
        for spacing, origin in PLACINGS:
            assert potential_support_vectors(X * spacing + origin, y).tolist() == expected


@pytest.mark.parametrize("dimensions", [2, 3, 6])
def test_psv_equals_the_lp_definition_in_general_position(dimensions):
    rng = np.random.default_rng(dimensions)
    X = rng.normal(size=(90, dimensions))
    y = np.where(X.sum(axis=1) > 0.3, 1, -1)
    expected = psv_by_lp(X, y)
    assert len(expected) < len(X)
    assert potential_support_vectors(X, y).tolist() == expected
    stretched = X * np.logspace(-6, 6, dimensions)
    assert potential_support_vectors(stretched, y).tolist() == expected


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_psv_of_one_class_is_the_boundary_of_its_hull(dimensions):
    grid = np.indices([5] * dimensions).reshape(dimensions, -1).T
    rim = np.flatnonzero((grid % 4 == 0).any(axis=1))
    assert potential_support_vectors(grid / 10, ["sea"] * len(grid)).tolist() == rim.tolist()


def test_psv_keeps_a_long_row_of_points_on_a_tangent_fixed_by_two_close_ones():
    steps = np.arange(-500, 501)
    X = np.vstack([np.column_stack([3 * steps, steps]), [[-9, 40], [9, -40]]]) * 0.1 + 1e6
    y = np.append(steps > 0, [False, True])
    assert set(potential_support_vectors(X, y)) >= set(range(len(steps)))


def test_psv_keeps_everything_with_more_dimensions_than_points():
    X = np.random.default_rng(0).normal(size=(6, 40))
    assert potential_support_vectors(X, [0, 1] * 3).tolist() == list(range(6))


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        pytest.param([[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1], id="crossed"),
        pytest.param([[0, 0], [1, 0], [1, 0], [2, 1]], [0, 0, 1, 1], id="shared point"),
        pytest.param([[0, 0], [0.1, 0.1], [0.3, 0.3]], [0, 1, 0], id="interleaved on a line"),
        pytest.param([[0, 0], [2, 0], [1, 0], [1, 1]], [0, 0, 1, 1], id="touching"),
        pytest.param([[3, 3], [3, 3]], [0, 1], id="one place"),
    ],
)
def test_psv_of_inseparable_classes_points_to_the_soft_margin(X, y, padding):
    with pytest.raises(ValueError, match=r"not linearly separable.*soft_margin_summary"):
        potential_support_vectors(np.pad(X, [(0, 0), (0, padding)]), y)


@pytest.mark.parametrize(("dimensions", "trials"), [(2, 60), (3, 5)])
def test_streams_in_any_order_and_chunking_end_at_the_batch_result(dimensions, trials):
    rng = np.random.default_rng(dimensions)
    for _ in range(trials):
        lattice = lattice_points(rng, 60, dimensions, side=12)
        X, y = lattice / 10, separable_labels(rng, lattice)
        order = rng.permutation(60) if rng.random() < 0.5 else y.argsort()
        chunks = np.split(order, np.sort(rng.integers(0, 61, 5)))
        first, second = PSVStream(), PSVStream()
        for number, rows in enumerate(chunks):
            (first if number < 3 else second).update(X[rows], y[rows])
        first.merge(second)
        assert sorted(order[first.indices]) == potential_support_vectors(X, y).tolist()
        assert first.seen == 60
        assert np.array_equal(first.X, X[order[first.indices]])
        assert np.array_equal(first.y, y[order[first.indices]])


def test_stream_is_unchanged_by_rows_that_it_refuses():
    stream = PSVStream().update([[0, 0], [2, 0], [5, 5]], ["a", "a", "b"])
    for X, y, cause in [
        ([[1, 0]], ["b"], "not linearly separable"),
        ([[9, 9]], ["c"], "two classes"),
        ([[1, 2, 3]], ["a"], "2 columns"),
    ]:
        with pytest.raises(ValueError, match=cause):
            stream.update(X, y)
    assert (stream.seen, stream.y.tolist()) == (3, ["a", "a", "b"])


def hard_margin_normal(X, y):
    """Problem 9 as least distance programming: the shortest w with w·(p − q) ≥ 2 for all pairs."""
    differences = (X[y > 0][:, None] - X[y < 0]).reshape(-1, X.shape[1])
    system = np.vstack([differences.T, np.full(len(differences), 2)])
    target = np.eye(len(system))[-1]
    residual = system @ nnls(system, target)[0] - target
    return -residual[:-1] / residual[-1]


@pytest.mark.parametrize("dimensions", [2, 3])
def test_hard_margin_svm_on_psvs_and_new_data_equals_that_on_everything(dimensions):
    rng = np.random.default_rng(dimensions)
    X = rng.normal(size=(80, dimensions))
    y = np.where(X[:, 0] > 0, 1, -1)
    X[:, 0] += y
    kept = PSVStream().update(X[:30], y[:30]).update(X[30:], y[30:])
    assert len(kept.y) < 40
    compared = 0
    while compared < 20:
        tilted = np.append(1, rng.normal(0, 0.4, dimensions - 1))
        if (y * (X @ tilted)).min() > 0.05:
            new = rng.normal(0, 4, (10, dimensions))
            labels = np.sign(new @ tilted)
            whole = hard_margin_normal(np.vstack([X, new]), np.append(y, labels))
            brief = hard_margin_normal(np.vstack([kept.X, new]), np.append(kept.y, labels))
            assert brief == pytest.approx(whole, rel=1e-6, abs=1e-8)
            compared += 1
