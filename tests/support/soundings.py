"""Surveys with values, in metres, over ground that is drawn from formulae."""

from dataclasses import replace

import numpy as np

from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline_testbed.bench.field_base import DirectBase
from strandline_testbed.scenarios import Scenario
from strandline_testbed.tracks import Track

START = 1_717_200_000.0
LAKE = Mission.covering(Area(True, 0, 0, 1000, 1000), value="depth", threshold=5.0)
GRID = np.stack(np.meshgrid(*[np.linspace(120, 880, 60)] * 2), axis=-1).reshape(-1, 2)


def bed(world):
    x, y = np.transpose(world)
    return 6 + 2.5 * np.sin(x / 140) * np.cos(y / 190) + 0.002 * (y - 500) + np.sin((x + y) / 90)


def lanes(spacing=100.0, *, first=100.0, turned=False, step=4.0):
    """A boat that mows from 100 m to 900 m, along x or, if `turned`, along y."""
    corners = [
        (x, y)
        for lane, y in enumerate(np.arange(first, 901, spacing))
        for x in (100, 900)[:: (-1) ** lane]
    ]
    return path(np.array(corners)[:, ::-1] if turned else corners, step)


def path(corners, step=4.0):
    corners = np.array(corners, float)
    gone = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T)])
    return np.column_stack([np.interp(np.arange(0, gone[-1], step), gone, c) for c in corners.T])


def track(world, ground=bed, *, start=START, noise=0.03):
    rng = np.random.default_rng(len(world))
    return Track(start + np.arange(len(world)), world, rng.normal(ground(world), noise))


def fleet(ground=bed):
    """Four boats, each of which crosses two of the others. They leave an hour apart."""
    routes = [lanes(200, first=100 + 100 * (n // 2), turned=n % 2) for n in range(4)]
    return {
        name: track(route, ground, start=START + 3600 * n)
        for n, (name, route) in enumerate(zip("abcd", routes, strict=True))
    }


def misread(track, rule):
    """`rule` takes the true readings and their times."""
    return replace(track, values=rule(track.values, track.time))


def bodies(tracks, mission=LAKE):
    return Scenario("", mission, tracks, None).bodies()


def base_of(tracks, mission=LAKE, **settings):
    return DirectBase(replace(mission, **settings), bodies(tracks, mission))


def at(fit, world=GRID, mission=LAKE):
    return fit.field.at(mission.projection.to_cells(world))


def rms_error(fit, ground=bed):
    return np.sqrt(np.mean((at(fit).estimate - ground(GRID)) ** 2))
