import numpy as np
import pytest

from strandline.mission import Mission
from strandline_agent.summarise.policies.base import Patch
from strandline_agent.summarise.policies.paper import PaperPolicy
from strandline_agent.summarise.policies.skeleton import SkeletonPolicy
from strandline_testbed.scenarios import make_scenario


def square(side):
    return Mission(area=(0, 0, side, side), origin=(0, 0), resolution=1, planar=True)


MISSION = square(4096)
GRID = np.indices((7, 7)).reshape(2, -1).T * 100.0


def chosen(policy, xy, positive):
    """The rows that a policy sends, which each site's time gives away."""
    patch = Patch(xy, np.arange(len(xy), dtype=float), *[np.where(positive, 1, -1)] * 2)
    return policy.select(patch)["time"].astype(int)


def test_paper_sends_at_most_five_a_class_from_beside_the_line():
    xy = GRID[chosen(PaperPolicy(MISSION), GRID, GRID[:, 0] > 250)]
    assert np.bincount(xy[:, 0] > 250).tolist() == [5, 5]
    assert np.abs(xy[:, 0] - 250).max() <= 150


@pytest.mark.parametrize("strays", [[], [24]], ids=["one class", "no usable line"])
def test_paper_without_a_line_sends_five_of_the_larger_class(strays):
    rows = chosen(PaperPolicy(MISSION), GRID, np.isin(np.arange(49), strays))
    assert len(rows) == 5
    assert not set(rows) & set(strays)


@pytest.mark.parametrize("policy", [PaperPolicy, SkeletonPolicy])
def test_policy_ignores_scale_and_origin(policy):
    rng = np.random.default_rng(0)
    xy = rng.integers(0, 500, (50, 2)).astype(float)
    positive = xy[:, 0] + rng.normal(0, 60, 50) > 250
    expected = chosen(policy(MISSION), xy, positive)
    assert np.array_equal(chosen(policy(square(409_600)), xy * 100 + 4e6, positive), expected)


@pytest.mark.parametrize("policy", [PaperPolicy, SkeletonPolicy])
@pytest.mark.parametrize("positive", [[True], [True, False], [True, False, False] * 9])
def test_policy_sends_something_from_a_node_that_does_not_move(policy, positive):
    assert len(chosen(policy(MISSION), np.zeros((len(positive), 2)), positive))


def test_skeleton_sends_the_readings_on_either_side_of_the_border():
    rows = chosen(SkeletonPolicy(MISSION), GRID, GRID[:, 0] > 250)
    assert rows.tolist() == np.flatnonzero(np.abs(GRID[:, 0] - 250) == 50).tolist()


def test_paper_sends_about_a_tenth_of_the_papers_scenario():
    scenario = make_scenario("paper", 0).with_settings(policy="paper")
    policy, patches = PaperPolicy(scenario.mission), list(scenario.patches())
    assert len(patches) == 100
    assert 0.09 <= sum(len(policy.select(patch)) for patch in patches) / 5000 <= 0.13
