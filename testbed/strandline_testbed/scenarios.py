"""Simulated surveys whose truth is known. docs/testbed.md describes each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from strandline.arrays import Floats, Ints
from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline.model.boundary import Boundary
from strandline_agent.summarise.patches import closed_length, patch_delay
from strandline_agent.summarise.policies import make_policy
from strandline_agent.summarise.policies.base import Patch
from strandline_testbed.fields import Field, place_in, read_field, salish_sea, size_of
from strandline_testbed.tracks import Track, cruise, reflect

EPOCH = 1_717_200_000.0  # 2024-06-01 00:00 UTC
FLIPPED = 0.1
_ERROR_GRID = 200

Truth = Callable[[Floats, Floats | float], Ints]


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str
    mission: Mission
    tracks: dict[str, Track]
    #: Noise-free labels, from world coordinates and time.
    truth: Truth
    #: Where error is measured, if not over the mission's whole area.
    box: Area | None = None

    @property
    def end(self) -> float:
        return max(float(track.time[-1]) for track in self.tracks.values())

    def grid(self) -> Floats:
        """The regular grid of world coordinates on which maps are scored."""
        steps = (np.arange(_ERROR_GRID) + 0.5) / _ERROR_GRID
        shares = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        return place_in(self.box or self.mission.bounds, shares)

    def error(self, boundary: Boundary, time: float | None = None) -> float:
        """The share of the field that `boundary` labels wrongly, by default at the end."""
        world = self.grid()
        truth = self.truth(world, self.end if time is None else time)
        return float(np.mean(boundary.labels(self.mission.frame.to_cells(world)) != truth))

    def patches(self) -> Iterator[Patch]:
        """Every node's readings, cut up as the mission's policy would have them."""
        mission, policy = self.mission, make_policy(self.mission)
        for track in self.tracks.values():
            xy, labels = np.rint(mission.frame.to_cells(track.world)), mission.labels(track.values)
            start = 0
            while start < len(xy):
                length = closed_length(xy[start:], track.time[start:], policy, patch_delay(mission))
                part = slice(start, start + (length or len(xy)))
                yield Patch(xy[part], track.time[part], labels[part], start)
                start = part.stop

    def with_settings(self, **settings: Any) -> "Scenario":
        """The same readings under a changed mission."""
        return replace(self, mission=replace(self.mission, **settings))


def make_scenario(
    name: str, seed: int, *, nodes: int | None = None, readings: int | None = None
) -> Scenario:
    """One of SCENARIOS. `readings` is for each node."""
    if name not in SCENARIOS:
        raise StrandlineError(f"the scenario must be one of {', '.join(SCENARIOS)}, not {name!r}")
    return SCENARIOS[name](seed, nodes, readings)


def field_scenario(
    path: Path,
    threshold: float,
    seed: int,
    *,
    value: str | None = None,
    nodes: int | None = None,
    readings: int | None = None,
) -> Scenario:
    """The coast's fleet, sent across a table of positions and values."""
    field = read_field(path, value)
    if not field.lowest <= threshold < field.highest:
        raise StrandlineError(
            f"{path}: the threshold must lie within the field's values, "
            f"{field.lowest:g} to {field.highest:g}, but is {threshold:g}"
        )
    names: dict[str, Any] = {"above": f"above {threshold:g}", "below": f"{threshold:g} or below"}
    return survey(path.stem, field.box, _above(field, threshold), seed, nodes, readings, **names)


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


def _above(field: Field, threshold: float) -> Truth:
    return lambda world, time: np.where(field.value_at(world) > threshold, 1, -1)


def _coast(seed: int, nodes: int | None, readings: int | None) -> Scenario:
    sea = salish_sea()
    return survey(
        "coast", sea.box, _above(sea, 0), seed, nodes, readings, above="land", below="sea"
    )


def _plume(seed: int, nodes: int | None, readings: int | None) -> Scenario:
    """A lobed patch, 3.6 km across, that drifts 5 km over a 10 km square during the survey."""
    duration = readings or 12_000
    start, drift = np.array([3000.0, 3500.0]), np.array([4000.0, 3000.0])

    def truth(world: Floats, time: Floats | float) -> Ints:
        x, y = (world - start - np.multiply.outer((time - EPOCH) / duration, drift)).T
        return np.where(np.hypot(x, y) < 1800 + 250 * np.cos(3 * np.arctan2(y, x)), 1, -1)

    box = Area(True, 0.0, 0.0, 10_000.0, 10_000.0)
    settings: dict[str, Any] = {"above": "plume", "below": "clear", "half_life": 600.0}
    return survey("plume", box, truth, seed, nodes, duration, **settings)


def _paper(seed: int, nodes: int | None, readings: int | None) -> Scenario:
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


SCENARIOS = {"coast": _coast, "paper": _paper, "plume": _plume}
