"""One battery of checks, over every function."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

from strandline import selection

LABELLED = {
    "psv": selection.potential_support_vectors,
    "soft_margin": lambda X, y: selection.soft_margin_summary(X, y, 1),
    "one_step": lambda X, y: selection.one_step_discardable(X, y, 0.01, 1),
    "edit": lambda X, y: selection.skeleton_edit(X, y, 1),
    "stream": lambda X, y: selection.PSVStream().update(X, y).indices,
}
ALL = LABELLED | {
    "fill": lambda X, y: selection.fill(X, 3),
    "skeleton": lambda X, y: selection.beta_skeleton(X, 1),
}
X, Y = [[0, 0], [1, 0], [4, 1], [5, 3]], [0, 0, 1, 1]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([*X[:3], [1, np.nan]], r"X\[3, 1\] is NaN"),
        ([*X[:3], [-np.inf, 1]], r"X\[3, 0\] is infinity"),
        ([*X[:3], [1]], "rows of one length"),
        ([*X[:3], [1, "deep"]], "real numbers"),
        ([*X[:3], [1, 2j]], "real numbers"),
        ([], "X is empty"),
        ([1, 2, 3, 4], "must be 2-D"),
        (csr_array(X), "sparse"),
    ],
)
def test_bad_points_are_named(name, bad, cause):
    with pytest.raises(ValueError, match=cause):
        ALL[name](bad, Y)


@pytest.mark.parametrize("name", LABELLED)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([0, 1], "each of X's 4 rows"),
        ([0, 1, np.nan, 1], "NaN"),
        (["a", None, "b", "b"], "missing"),
    ],
)
def test_bad_labels_are_named(name, bad, cause):
    with pytest.raises(ValueError, match=cause):
        LABELLED[name](X, bad)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: selection.soft_margin_summary(X, Y, 0), "C must be .* above 0, not 0"),
        (lambda: selection.soft_margin_summary(X, Y, 1, degree=3), "degree must be 1 or 2"),
        (lambda: selection.soft_margin_summary(X, [0, 1, 2, 2], 1), "at most two classes"),
        (lambda: selection.one_step_discardable(X, Y, 1, -1), "radius must be"),
        (lambda: selection.beta_skeleton(X, 0.5), "beta must be .* at least 1, not 0.5"),
        (lambda: selection.skeleton_edit(X, Y, np.nan), "beta must be"),
        (lambda: selection.fill(X, -1), "k must be a whole number"),
        (lambda: selection.fill(X, 1.5), "k must be a whole number"),
        (lambda: selection.fill(X, 2, weights=[1]), "weights must be 2 numbers"),
        (lambda: selection.fill(X, 2, weights=[1, -1]), "must not be negative"),
        (lambda: selection.fill(X, 2, kernel="rbf"), "kernel must be a function"),
        (lambda: selection.fill(X, 2, kernel=lambda A, B: 1), "Gram matrix"),
        (lambda: selection.fill(X, 2, weights=[1, 1], kernel=np.inner), "not both"),
    ],
)
def test_bad_parameters_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_any_spelling_of_the_input_gives_the_same_rows_and_is_not_written_to(name, dimensions):
    points = np.random.default_rng(0).integers(-20, 20, (40, dimensions)).astype(float)
    above = points[:, 0] > 0
    points.flags.writeable = above.flags.writeable = False
    expected = ALL[name](points, above)
    assert expected.dtype == np.int64
    assert len(expected)
    for X, y in [
        (points.astype(int).tolist(), np.where(above, "fresh", "salt").tolist()),
        (np.asfortranarray(points, np.float32), np.where(above, 7, 3)[:, None]),
    ]:
        assert np.array_equal(ALL[name](X, y), expected)


def test_patches_in_the_plane_need_only_numpy():
    program = """
import sys, numpy as np
from strandline.selection import *
X = np.random.default_rng(0).random((500, 2))
y = X[:, 0] > X[:, 1]
potential_support_vectors(X, y), soft_margin_summary(X, y, 50), fill(X, 5), skeleton_edit(X, y, 1)
sys.exit("scipy" in sys.modules or "sklearn" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
