from dataclasses import replace

import numpy as np
import pytest

from strandline.model.boundary import Boundary
from strandline_testbed.scenarios import make_scenario
from support.maps import compact, fuse, sites_of

PLACES = np.random.default_rng(0).uniform(-2048, 2048, (50_000, 2))


def shore(at=128.0, slope=8.0):
    weights = np.tile((slope * (np.arange(256) - at)).clip(-100, 100), (256, 1)).astype(np.int8)
    return Boundary((-2048, -2048, 2048, 2048), weights, 1, np.ones((32, 32), bool))


def with_shoal(full):
    weights = full.weights.copy()
    weights[60:64, 40:44] = 100
    return replace(full, weights=weights)


def agreement(full, encoded):
    places = PLACES[full.surveyed(PLACES)]
    return np.mean(Boundary.decode(encoded).labels(places) == full.labels(places))


def test_copy_of_the_coast_agrees_in_labels_confidence_and_survey(coast_map):
    encoded = compact(coast_map, 1024)
    copy = Boundary.decode(encoded)
    assert agreement(coast_map, encoded) > 0.993
    assert np.abs(copy.probability(PLACES) - coast_map.probability(PLACES)).mean() < 0.03
    np.testing.assert_array_equal(copy.surveyed(PLACES), coast_map.surveyed(PLACES))


@pytest.mark.parametrize(("budget", "least"), [(64, 0.8), (300, 0.96)])
def test_tight_budget_is_kept_and_its_best_copy_is_not_pushed_twice(coast_map, budget, least):
    encoded = compact(coast_map, budget)
    assert len(encoded) <= budget
    assert agreement(coast_map, encoded) > least
    assert compact(coast_map, budget, encoded) is encoded


def test_smooth_boundary_leaves_most_of_its_budget_unspent():
    scenario = make_scenario("paper", 0)
    full = fuse(scenario.mission, sites_of(scenario))
    encoded = compact(full, 16_384)
    assert len(encoded) <= 110
    assert agreement(full, encoded) > 0.993


def test_map_of_pure_noise_fits_the_least_budget():
    rng = np.random.default_rng(0)
    weights, coverage = rng.integers(-99, 99, (256, 256), np.int8), rng.random((32, 32)) < 0.5
    assert len(compact(replace(shore(), weights=weights, coverage=coverage), 64)) <= 64


def test_copy_of_the_empty_map_is_empty():
    copy = Boundary.decode(compact(Boundary.empty(), 64))
    assert copy.probability([[0.5, 0.5]]) == 0.5
    assert not copy.coverage.any()


def test_shoal_too_small_to_count_in_a_share_reaches_the_nodes():
    pushed = compact(with_shoal(shore()), 1024, compact(shore(), 1024))
    assert Boundary.decode(pushed).labels([[42 * 16 - 2048, 62 * 16 - 2048]]) == 1


def test_change_that_is_slight_in_area_is_pushed_if_the_fleet_works_there():
    pushed, moved = compact(shore(), 1024), shore(at=129.5)
    lost_ground = np.column_stack([np.full(99, 14), np.linspace(-200, 200, 99)])
    assert compact(moved, 1024, pushed) is pushed
    assert (Boundary.decode(pushed).labels(lost_ground) == 1).all()
    fresh = compact(moved, 1024, pushed, visited=[*lost_ground, *PLACES[:2000]])
    assert (Boundary.decode(fresh).labels(lost_ground) == -1).all()


def test_slight_change_is_not_pushed():
    pushed = compact(shore(), 1024)
    assert compact(shore(at=128.3), 1024, pushed) is pushed


@pytest.mark.parametrize(
    "changed",
    [shore(at=132), shore(slope=0.5), replace(shore(), coverage=np.tri(32, k=12, dtype=bool))],
    ids=["labels", "confidence", "survey"],
)
def test_real_change_is_pushed(changed):
    pushed = compact(shore(), 1024)
    assert compact(changed, 1024, pushed) == compact(changed, 1024) != pushed


def test_last_push_that_is_damaged_or_over_a_new_budget_is_replaced(coast_map):
    for pushed in (b"damaged", compact(coast_map, 1024)):
        assert compact(shore(), 100, pushed) == compact(shore(), 100)
