"""The places at which a node's answers are compared with the field's, and how much each counts."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission

#: Each node's track in cells, oldest first, as runs that no jump breaks.
Tracks = Mapping[str, Sequence[Floats]]

#: Each node of a small fleet may have the most. In a large one they cost the event loop less.
_FEWEST, _MOST, _IN_ALL = 384, 4096, 400_000
#: Of the mission's side: how far from its track a node's probes are scattered.
_NEAREST, _FARTHEST = 1 / 2000, 1 / 25
#: The newest part of a track is the node's neighbourhood, and counts so many times over.
_NEWEST, _NEWEST_COUNTS = 0.05, 6.0
#: What the rest of the map counts, beside the whole of a node's own track.
_FAR = 0.1
_MOST_TRACKS = 12


class Probes(NamedTuple):
    places: Floats
    stakes: Floats


def probes_for(node: str, tracks: Tracks, mission: Mission, price: float) -> Probes:
    """Near its own track, over the area, and where others have been, which may be a sliver."""
    most = min(_IN_ALL // max(len(tracks), 1), _MOST)
    # More probes than this would each be worth less than a byte.
    count = max(min(round(1 / price), most), _FEWEST)
    near = _scattered(along(tracks.get(node, ()), count), mission)
    others = islice(tracks.values(), 0, None, len(tracks) // _MOST_TRACKS + 1)
    visited = _scattered(along([run for runs in others for run in runs], count // 4), mission)
    low, high = np.reshape(mission.extent, (2, 2))
    far = np.vstack([visited, low + evenly(count // 4) * (high - low)])
    is_newest = np.arange(len(near)) > (1 - _NEWEST) * count
    stakes = np.append(np.where(is_newest, _NEWEST_COUNTS, 1) / count, [_FAR / len(far)] * len(far))
    places = np.vstack([near, far])
    is_inside = ((places >= low) & (places <= high)).all(axis=1)
    return Probes(places[is_inside], stakes[is_inside])


def evenly(count: int) -> Floats:
    """Roberts's sequence, which covers a square more evenly than random points do."""
    return np.outer(np.arange(count) + 0.5, (0.7548776662466927, 0.5698402909980532)) % 1


def along(runs: Sequence[Floats], count: int) -> Floats:
    """Places on a track, oldest first: half spread by its length, and half by its points."""
    if not runs:
        return np.zeros((0, 2))
    points = np.vstack(runs)
    lengths = np.hypot(*np.diff(points, axis=0, prepend=0).T)
    # Between two runs lies a jump, which gets no share.
    lengths[np.cumsum([0, *map(len, runs[:-1])])] = 0
    shares = np.where(lengths > 0, lengths / max(lengths.mean(), 1e-9) + 1, 0)
    ends = np.cumsum(np.column_stack([shares, lengths == 0]).ravel())
    wanted = (np.arange(count) + 0.5) / count * ends[-1]
    return np.column_stack([np.interp(wanted, ends, axis.repeat(2)) for axis in points.T])


def _scattered(places: Floats, mission: Mission) -> Floats:
    reach, turn = evenly(len(places)).T
    offsets = mission.side * _NEAREST * (_FARTHEST / _NEAREST) ** reach * np.exp(2j * np.pi * turn)
    scattered: Floats = places + np.column_stack([offsets.real, offsets.imag])
    return scattered
