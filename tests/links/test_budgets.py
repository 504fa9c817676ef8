"""Airtime, credits, and surveys rehearsed within them."""

import json
import time
from dataclasses import replace
from itertools import pairwise

import pytest

from strandline.transport.allowance import DAY
from strandline.transport.iridium.credits import Credits
from strandline.transport.lorawan.airtime import Airtime
from strandline.transport.narrow.ration import Ration
from strandline.transport.narrow.ration_file import RationFile
from strandline_testbed.carriers.simulated import NARROW_LINKS, SimulatedLink
from strandline_testbed.memory import run_in_memory
from strandline_testbed.scenarios import make_scenario
from support.secured import invoke, write_survey


@pytest.mark.parametrize("rate, frames", [(0, 10), (2, 42), (5, 81)])
def test_fair_use_is_as_many_frames_as_airtime_calculators_say(rate, frames):
    tariff = Airtime.at("EU868", rate)
    assert int(30 / tariff.cost_up(tariff.largest_frame)) == frames


@pytest.mark.parametrize(
    "up, down, credits", [(0, 0, 1), (0, 50, 1), (0, 51, 2), (50, 0, 1), (51, 1, 3), (340, 270, 13)]
)
def test_a_session_costs_a_credit_for_each_started_fifty_bytes(up, down, credits):
    assert Credits().cost_up(up) + Credits().cost_down(up, down) == credits


def test_a_greedy_node_uses_its_whole_ration_and_never_more_and_is_never_long_silent():
    ration, times = Ration(), []
    for now in range(0, int(6 * DAY), 300):
        if ration.available(30, now) >= 0.7:
            ration.spend(0.7, now)
            times.append(now)
    assert max(sum(start <= t < start + DAY for t in times) for start in times) == 42
    assert len(times) > 0.95 * 6 * 42
    assert max(b - a for a, b in pairwise(times)) < 2 * 3600


@pytest.mark.parametrize("downtime, left", [(-10 * DAY, 10), (60, 10), (DAY + 1, 40)])
def test_only_time_that_passes_refills_a_ration(tmp_path, downtime, left):
    path = tmp_path / "budget.json"
    path.write_text(json.dumps({"time": time.time() - downtime, "spent": {"a": [[0, 30]]}}))
    assert RationFile(path).rations["a"].left(40, time.monotonic()) == left


@pytest.fixture(scope="module")
def survey():
    return make_scenario("eddies", 0, nodes=1, readings=3000)


def test_a_tight_budget_makes_the_map_coarser_at_first_and_refines_it_later(survey):
    link = replace(NARROW_LINKS["lorawan"], loss=0)
    free = run_in_memory(survey, link=link).report
    tight = run_in_memory(survey.with_settings(airtime_per_day=6), link=link).report
    assert tight["readings"] == free["readings"] == 3000
    assert free["detail_delay"] == free["map_delay"] < tight["map_delay"] < tight["detail_delay"]
    assert tight["sites"] >= 0.9 * free["sites"]
    assert tight["most_airtime"] <= 6 * (1 + tight["detail_delay"] / DAY)


def test_the_smallest_frames_and_heavy_loss_still_deliver_everything():
    link = SimulatedLink(tariff=Airtime.at("US915", 0), delay=1, loss=0.3)
    report = run_in_memory(make_scenario("eddies", 0, nodes=1, readings=500), link=link).report
    assert report["readings"] == 500


@pytest.mark.parametrize(
    "link, largest, bill", [("lorawan", 51, "airtime"), ("iridium", 340, "credits")]
)
def test_replay_says_what_a_narrow_link_would_cost(tmp_path, link, largest, bill):
    options = "--value", "depth", "--threshold", 5, "--link", link, "--out", tmp_path / "out"
    printed = invoke("replay", write_survey(tmp_path), *options).output
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["readings"] == 199 and report["frames_up"] >= report["frames_down"] >= 1
    assert report["largest_frame"] <= largest and report[bill] > 0
    assert all(word in printed for word in ("frames up", bill, "after the last reading"))
