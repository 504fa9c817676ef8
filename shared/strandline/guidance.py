"""Guidance: a node holds back the sites that would only confirm the boundary it already has."""

import numpy as np

from strandline.mission import Mission
from strandline.sites import Sites, coarsen, merge_by_square

MOST_COARSE_TALLIES = 128
_SQUARES_PER_SIDE = 8
_DAY = 86_400.0


def coarse_tallies(withheld: Sites, side: float) -> Sites:
    """Merge withheld sites into a bounded few. Merging the result again changes nothing."""
    return coarsen(merge_by_square(withheld, side / _SQUARES_PER_SIDE), MOST_COARSE_TALLIES)


def hold_time(mission: Mission) -> float:
    """How long a node may hold withheld sites: never so long that confirmed ground fades."""
    return min(4 * mission.max_delay, (mission.half_life or np.inf) / 2)


def stale_after(mission: Mission) -> float:
    """How long a boundary guides a node after the coordinator last vouched for it."""
    return min(_DAY, 2 * (mission.half_life or np.inf))
