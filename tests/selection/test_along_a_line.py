import numpy as np
import pytest

from strandline.selection import potential_support_vectors
from strandline.selection.filling_line import filling_ranks
from strandline.selection.psv_ordered import OrderedPSV


def shifted(values, tolerance):
    x = np.arange(len(values))
    X = np.column_stack([np.tile(x, 2), np.concatenate([values + tolerance, values - tolerance])])
    return X, np.repeat([1, -1], len(values))


@pytest.mark.parametrize("seed", range(25))
def test_ordered_run_keeps_the_potential_support_vectors_until_there_are_none(seed):
    rng = np.random.default_rng(seed)
    values = np.cumsum(rng.normal(0, 0.2, 400)) + rng.normal(0, 0.2, 400)
    run, count = OrderedPSV(0, values[0] - 1, values[0] + 1), 1
    while run.add(count, values[count] - 1, values[count] + 1):
        count += 1
        X, y = shifted(values[:count], 1)
        expected = sorted(map(tuple, X[potential_support_vectors(X, y)].tolist()))
        assert sorted(run.upper + run.lower) == expected
    with pytest.raises(ValueError, match="not linearly separable"):
        potential_support_vectors(*shifted(values[: count + 1], 1))


@pytest.mark.parametrize("distance", [0.5, 2, 8])
def test_knots_that_rank_above_a_distance_pass_within_it_of_the_rest(distance):
    at, heights = np.arange(300), np.cumsum(np.random.default_rng(0).normal(size=300))
    kept = filling_ranks(at, heights[:, None], np.ones(300)) > distance
    assert distance / 2 < np.abs(np.interp(at, at[kept], heights[kept]) - heights).max() <= distance
