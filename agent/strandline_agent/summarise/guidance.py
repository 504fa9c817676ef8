"""Guidance: a node holds back the sites that would only confirm the boundary it already has."""

import math

import numpy as np

from strandline.arrays import Bools, Floats, Ints
from strandline.mission import Mission
from strandline.model.boundary import Boundary
from strandline.model.sites import Sites, axes, merge_by_square, spread_from_axes, tallies

MOST_COARSE_TALLIES = 24
_SQUARES_PER_SIDE = 16
_DAY = 86_400.0

#: The boundary must give a site's class this probability, on average over its readings,
_CONFIDENT = 0.8
#: and fall short of it at no more than this many, as where a track nears the boundary,
_DOUBTFUL_READINGS = 16
#: and no more than this share of the site's own labels may dissent.
_DISSENT = 0.35


def explained(sites: Sites, xy: Floats, owner: Ints, guide: Boundary) -> Bools:
    """Which sites tell `guide` nothing new. Reading i is at `xy[i]`, in site `owner[i]`."""
    readings = tallies(sites)
    probability = guide.probability(xy)
    is_positive = sites["positive"] > sites["negative"]
    support = np.where(is_positive[owner], probability, 1 - probability)
    confirms: Bools = (
        (np.bincount(owner, ~guide.surveyed(xy)) == 0)
        & (np.bincount(owner, support) >= _CONFIDENT * readings)
        & (np.bincount(owner, support < _CONFIDENT) <= _DOUBTFUL_READINGS)
        & (np.minimum(sites["positive"], sites["negative"]) <= _DISSENT * readings)
    )
    return confirms


def coarse_tallies(withheld: Sites, side: float) -> Sites:
    """Merge withheld sites into a bounded few. Merging the result again changes nothing.

    Merged sites are never left thin: the coordinator takes a thin one for a stretch of real track.
    """
    size = side / _SQUARES_PER_SIDE
    while len(withheld) > MOST_COARSE_TALLIES:
        withheld, size = merge_by_square(withheld, size), 2 * size
        along, across, angle = axes(withheld)
        withheld["spread"] = spread_from_axes(along, np.maximum(across, along / 4), angle)
    return withheld


def hold_time(mission: Mission) -> float:
    """How long a node may hold withheld sites: never so long that confirmed ground fades."""
    return min(4 * mission.max_delay, (mission.half_life or math.inf) / 2)


def stale_after(mission: Mission) -> float:
    """How long a boundary guides a node after the coordinator last vouched for it."""
    return min(_DAY, 2 * (mission.half_life or math.inf))
