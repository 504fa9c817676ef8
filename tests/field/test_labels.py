from dataclasses import replace

import numpy as np
import pytest

from strandline.model.sites import SITE, bare_points, no_sites
from strandline_testbed.bench.field_base import DirectBase
from strandline_testbed.scenarios import make_scenario
from strandline_testbed.scenarios.labelled import survey
from support.maps import MISSION, SQUARE, cells, disc, fuse, site_bodies, sites_of

both_methods = pytest.mark.parametrize("method", ["logistic", "svm"])


@pytest.fixture(scope="module")
def coast():
    scenario = make_scenario("coast", 0)
    sites = sites_of(scenario)
    return scenario, sites, fuse(scenario.mission, sites)


def scattered(truth, count=2000, time=0.0, low=0.0, high=1.0):
    world = np.random.default_rng(0).uniform(low, high, (count, 2))
    return bare_points(np.rint(cells(*world)), np.full(count, time), truth(world, time))


def coarse_negative_tally():
    tally = np.zeros(1, SITE)
    tally["spread"], tally["negative"], tally["withheld"] = (300**2, 0, 300**2), 50_000, True
    return tally


def test_ragged_coast_is_mapped_from_a_fiftieth_of_its_readings(coast):
    coast, coast_sites, coast_map = coast
    assert len(coast_sites) < 0.02 * 60_000
    assert coast.error(coast_map) < 0.055


def test_probabilities_are_as_sure_as_they_are_right(coast):
    coast, _, coast_map = coast
    world = coast.grid()
    probability = coast_map.probability(coast.mission.projection.to_cells(world))
    sureness = np.maximum(probability, 1 - probability)
    right = (probability > 0.5) == (coast.truth(world, 0) > 0)
    assert np.mean(sureness >= 0.95) > 0.5
    for low, high in [(0.5, 0.7), (0.7, 0.95), (0.95, 1)]:
        band = (low <= sureness) & (sureness < high)
        assert right[band].mean() == pytest.approx(sureness[band].mean(), abs=0.1)


def test_smooth_curve_is_mapped():
    scenario = make_scenario("paper", 1)
    assert scenario.error(fuse(scenario.mission, sites_of(scenario))) < 0.018


def test_lone_shoal_on_one_noisy_track_is_on_the_map():
    centre = survey("", SQUARE, disc(0, 0), 0, 8).tracks["n3"].world[1500]
    scenario = survey("", SQUARE, disc(centre, 0.008), 0, 8)
    boundary = fuse(MISSION, sites_of(scenario))
    assert boundary.probability(cells(centre)) > 0.8
    assert scenario.error(boundary) < 0.001


def test_thin_channel_is_not_written_off_as_noise():
    def channel(world, time):
        return np.where(np.abs(world[:, 1] - 0.5 - 0.25 * np.sin(9 * world[:, 0])) < 0.025, 1, -1)

    scenario = survey("", SQUARE, channel, 0, flipped=0)
    assert scenario.error(fuse(MISSION, sites_of(scenario))) < 0.02


def test_moored_million_does_not_bend_the_map_around_it():
    survey_sites, mooring = scattered(disc(0.5, 0.25), 8000), np.zeros(1, SITE)
    mooring["xy"], mooring["positive"] = cells((0.79, 0.5)), 10**6
    places = survey_sites["xy"]
    before, after = fuse(MISSION, survey_sites), fuse(MISSION, survey_sites, mooring)
    assert np.mean(before.labels(places) != after.labels(places)) < 0.004


def test_order_of_arrival_does_not_change_the_map():
    bodies = site_bodies(scattered(disc(0.5, 0.25), 3000))
    base = DirectBase(MISSION)
    for body in reversed(bodies):
        base.add("a", body)
        again = base.fit().field
    assert again.encode() == DirectBase(MISSION, {"a": bodies}).fit().field.encode()


@both_methods
def test_no_evidence_gives_the_empty_map(method):
    assert fuse(replace(MISSION, fusion=method), no_sites()).tiles == ()


@both_methods
@pytest.mark.parametrize(("count", "label"), [(1, 1), (300, -1)])
def test_one_class_gives_that_class_everywhere(method, count, label):
    sites = scattered(lambda world, time: np.full(len(world), label), count, high=0.3)
    boundary = fuse(replace(MISSION, fusion=method), sites)
    assert boundary.surveyed(sites["xy"]).all()
    assert not boundary.surveyed(cells((0.9, 0.9)))
    assert set(boundary.labels([*sites["xy"], *cells((0.9, 0.9))])) == {label}


def test_small_survey_of_a_large_area_keeps_its_detail():
    truth = disc(0.115, 0.006)
    sites = scattered(truth, low=0.1, high=0.13)
    assert np.mean((fuse(MISSION, sites).labels(sites["xy"]) > 0) == sites["positive"]) > 0.98


@both_methods
@pytest.mark.parametrize(("width", "label"), [(0.03, 1), (1.5, -1)])
def test_kernel_width_sets_what_can_be_seen(method, width, label):
    mission = replace(MISSION, fusion=method, kernel_width=width)
    assert fuse(mission, scattered(disc(0.5, 0.08))).labels(cells((0.5, 0.5))) == label


@pytest.mark.parametrize(("half_life", "labels"), [(None, [1, -1]), (100, [-1, 1])])
def test_half_life_lets_new_evidence_outvote_old_that_arrives_late(half_life, labels):
    old, new = scattered(disc(0.3, 0.15), 6000), scattered(disc(0.7, 0.15), time=800.0)
    boundary = fuse(replace(MISSION, half_life=half_life), new, old)
    assert boundary.labels(cells((0.3, 0.3), (0.7, 0.7))).tolist() == labels


def test_ground_whose_evidence_has_faded_is_unsurveyed():
    old, new = scattered(disc(0, 0), 100, high=0.2), scattered(disc(0, 0), 900, time=1e9, low=0.8)
    surveyed = fuse(replace(MISSION, half_life=1), old, new).surveyed(cells((0.1, 0.1), (0.9, 0.9)))
    assert surveyed.tolist() == [False, True]


def test_coarse_tally_does_not_drown_the_island_that_it_spans():
    base = DirectBase(MISSION, {"a": site_bodies(scattered(disc(0.5, 0.06)))})
    base.fit()
    base.add("a", *site_bodies(coarse_negative_tally()))
    assert base.fit().field.probability(cells((0.5, 0.5))) > 0.9


@both_methods
def test_coarse_tally_alone_surveys_nothing(method):
    assert not fuse(replace(MISSION, fusion=method), coarse_negative_tally()).tiles
