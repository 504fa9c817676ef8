"""Surveys whose readings are only labels."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from strandline.arrays import Floats, Ints
from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline_testbed.fields import place_in, salish_sea, size_of
from strandline_testbed.scenarios.scenario import EPOCH, Scenario, Truth, above
from strandline_testbed.tracks import Track, cruise, reflect

FLIPPED = 0.1


def survey(
    name: str,
    box: Area,
    truth: Truth,
    seed: int,
    nodes: int | None = None,
    readings: int | None = None,
    *,
    flipped: float = FLIPPED,
    **settings: Any,
) -> Scenario:
    """Boats that cruise about a box and read once a second, with some labels flipped."""
    rng = np.random.default_rng(seed)
    time = EPOCH + np.arange(readings or 3000, dtype=np.float64)
    tracks = {}
    for node in range(nodes or 20):
        world = place_in(box, cruise(rng, len(time), size_of(box)))
        tracks[f"n{node}"] = Track(time, world, _flip(rng, truth(world, time), flipped))
    return Scenario(name, Mission.covering(box, **settings), tracks, truth)


def _flip(rng: np.random.Generator, labels: Ints, chance: Floats | float) -> Floats:
    return np.where(rng.random(len(labels)) < chance, -labels, labels).astype(np.float64)


def coast(seed: int, nodes: int | None, readings: int | None) -> Scenario:
    sea = salish_sea()
    return survey(
        "coast", sea.box, above(sea.value_at, 0), seed, nodes, readings, above="land", below="sea"
    )


def plume(seed: int, nodes: int | None, readings: int | None) -> Scenario:
    """A lobed patch, 3.6 km across, that drifts 5 km over a 10 km square during the survey."""
    duration = readings or 12_000
    start, drift = np.array([3000.0, 3500.0]), np.array([4000.0, 3000.0])

    def truth(world: Floats, time: Floats | float) -> Ints:
        x, y = (world - start - np.multiply.outer((time - EPOCH) / duration, drift)).T
        return np.where(np.hypot(x, y) < 1800 + 250 * np.cos(3 * np.arctan2(y, x)), 1, -1)

    box = Area(True, 0.0, 0.0, 10_000.0, 10_000.0)
    settings: dict[str, Any] = {"above": "plume", "below": "clear", "half_life": 600.0}
    return survey("plume", box, truth, seed, nodes, duration, **settings)


def paper(seed: int, nodes: int | None, readings: int | None) -> Scenario:
    """Del Favero et al., Section VI. Longer walks than the paper's reflect off the walls."""
    rng = np.random.default_rng(seed)
    box = Area(True, -0.5, 0.0, 2.0, 2.0)
    time = EPOCH + np.arange(readings or 50, dtype=np.float64)
    t = np.linspace(-3, 25, 14_001)
    curve = np.column_stack([(t - 5) ** 2 / 25, np.exp(-0.5 * t) + np.exp(-0.1 * t)])
    nearest = KDTree(curve, leafsize=256)

    def truth(world: Floats, time: Floats | float) -> Ints:
        curve_x = np.interp(world[:, 1], curve[::-1, 1], curve[::-1, 0])
        return np.where(world[:, 0] < curve_x, 1, -1)

    tracks = {}
    for node in range(nodes or 100):
        path = rng.random(2) + np.cumsum(rng.normal(0, 0.03, (len(time), 2)), axis=0) / size_of(box)
        world = place_in(box, reflect(path) if len(time) > 50 else path)
        wrong = 0.5 * np.exp(-8 * np.asarray(nearest.query(world)[0]))
        tracks[f"n{node}"] = Track(time, world, _flip(rng, truth(world, time), wrong))
    visited = np.vstack([place_in(box, np.eye(2)), *(track.world for track in tracks.values())])
    area = Area.around(visited, planar=True, margin=0.01)
    return Scenario(
        "paper", Mission.covering(area, above="left", below="right"), tracks, truth, box
    )
