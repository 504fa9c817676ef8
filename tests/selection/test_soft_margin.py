import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC

from strandline.selection import one_step_discardable, soft_margin_summary
from strandline.selection.linear_svm import fit_linear_svm
from support.definitions import lattice_points, psv_by_lp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def objective(X, y, C, w, b):
    return w @ w / 2 + C * np.maximum(0, 1 - y * (X @ w + b)).sum()


def overlapping(rng, count, dimensions, noise=0.5):
    X = rng.normal(size=(count, dimensions))
    return X, np.where(X[:, 0] + noise * rng.normal(size=count) > 0, 1, -1)


def awkward_problems(count):
    rng = np.random.default_rng(0)
    for trial in range(count):
        X, y = overlapping(rng, rng.integers(2, 50), rng.choice([1, 2, 2, 2, 5, 60]), trial % 3)
        if trial % 2:
            X = lattice_points(rng, *X.shape) / 10
        if trial % 5 == 0:
            X = np.outer(X[:, 0], rng.normal(size=X.shape[1]))
        y[:2] = 1, -1
        yield X, y, 10 ** rng.uniform(-2, 2)


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_linear_svm_reaches_scikit_learns_objective():
    for X, y, C in awkward_problems(120):
        peer = SVC(kernel="linear", C=C, tol=1e-6, max_iter=20_000).fit(X, y)
        best = objective(X, y, C, peer.coef_[0], peer.intercept_[0])
        assert objective(X, y, C, *fit_linear_svm(X, y, C)) <= best * (1 + 1e-8)
        assert objective(X + 1e6, y, C, *fit_linear_svm(X + 1e6, y, C)) <= best * (1 + 1e-5)


@pytest.mark.parametrize("scale", [1e-4, 1e6])
def test_linear_svm_is_optimal_at_extreme_scales(scale):
    rng = np.random.default_rng(1)
    for X, y, C in awkward_problems(40):
        w, b = fit_linear_svm(X * scale, y, C)
        best = objective(X * scale, y, C, w, b)
        for nudge in rng.normal(0, 1e-3, (10, len(w) + 1)):
            nearby = objective(X * scale, y, C, w * (1 + nudge[1:]), b + nudge[0])
            assert nearby >= best - 1e-7 * C


def test_linear_svm_is_flat_where_no_line_helps():
    X = np.array([[0.0, 0], [2, 0], [0, 2], [2, 2], [1, 1]])
    for y in ([1, 1, 1, 1, -1], [1] * 5):
        w, b = fit_linear_svm(X, np.array(y), 50)
        assert (w.tolist(), b) == ([0, 0], 1)


@pytest.mark.parametrize("dimensions", [1, 2, 4])
def test_summary_is_the_margins_violators_and_the_psvs_of_the_rest(dimensions):
    X, y = overlapping(np.random.default_rng(dimensions), 80, dimensions)
    margins = y * SVC(kernel="linear", C=2, tol=1e-9).fit(X, y).decision_function(X)
    inside, rest = np.flatnonzero(margins < 1 - 1e-4), np.flatnonzero(margins >= 1 - 1e-4)
    expected = sorted([*inside, *rest[psv_by_lp(X[rest], y[rest])]])
    assert len(expected) < len(X)
    assert soft_margin_summary(X, y, 2).tolist() == expected
    assert soft_margin_summary(X + 1e6, y > 0, 2).tolist() == expected


def test_summary_of_awkward_data_gives_the_same_line():
    for X, y, C in awkward_problems(60):
        rows = soft_margin_summary(X, y, C)
        whole, brief = fit_linear_svm(X, y, C)[0], fit_linear_svm(X[rows], y[rows], C)[0]
        assert not whole.any() or brief == pytest.approx(whole, abs=1e-4)


def test_second_order_summary_keeps_the_polynomial_svm_of_a_ring():
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    X -= X.mean(axis=0)
    y = np.hypot(*X.T) < 0.7
    rows = soft_margin_summary(X, y, 50, degree=2)
    svm = SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=50, tol=1e-8)
    whole = svm.fit(X, y).decision_function(X)
    assert svm.fit(X[rows], y[rows]).decision_function(X) == pytest.approx(whole, abs=1e-3)
    assert len(rows) < len(soft_margin_summary(X, y, 50))


def test_one_step_discardable_rows_stay_outside_the_margin_whatever_point_is_added():
    rng, C, radius = np.random.default_rng(0), 0.05, 3
    X, y = overlapping(rng, 300, 2)
    rows = one_step_discardable(X, y, C, radius)
    assert len(rows) > 30

    def margins(X, y):  # LIBLINEAR penalises the bias, as problem 11 does.
        svm = LinearSVC(loss="hinge", C=C, tol=1e-9, max_iter=10**6, random_state=0)
        return y * svm.fit(X, y).decision_function(X)

    shift = C * np.hypot(radius, 1) * np.hypot(np.hypot(*X.T), 1)
    assert rows.tolist() == np.flatnonzero(margins(X, y) > 1 + shift).tolist()
    # The worst new point for a row lies as far as it may along that row, with the other label.
    for row in rows[margins(X, y)[rows].argsort()[:25]]:
        worst = X[row] * radius / np.hypot(*X[row])
        assert margins(np.vstack([X, worst]), np.append(y, -y[row]))[rows].min() > 1
