"""The places at which a node's answers are compared with the field's, and how much each counts."""

from collections.abc import Mapping, Sequence

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission

#: Each node's track in cells, oldest first, as runs that no jump breaks.
Tracks = Mapping[str, Sequence[Floats]]

#: Each node of a small fleet has the most. In a large one they cost the event loop less.
_FEWEST, _MOST, _IN_ALL = 512, 3072, 200_000
#: Of the mission's side: how far from its track a node's probes are scattered.
_NEAREST, _FARTHEST = 1 / 2000, 1 / 25
#: The newest part of a track is the node's neighbourhood, and counts so many times over.
_NEWEST, _NEWEST_COUNTS = 0.05, 6.0
#: What the rest of the map counts, beside the whole of a node's own track.
_FAR = 0.15
_MOST_TRACKS = 64


def evenly(count: int) -> Floats:
    """Roberts's sequence, which covers a square more evenly than random points do."""
    return np.outer(np.arange(count) + 0.5, (0.7548776662466927, 0.5698402909980532)) % 1


def probes_per_node(nodes: int) -> int:
    return min(max(_IN_ALL // max(nodes, 1), _FEWEST), _MOST)


def along(runs: Sequence[Floats], count: int) -> Floats:
    """Places on a track, oldest first: half spread by its length, and half by its points."""
    if not runs:
        return np.zeros((0, 2))
    points = np.vstack(runs)
    lengths = np.concatenate([[0, *np.hypot(*np.diff(run, axis=0).T)] for run in runs])
    # Between two runs lies a jump, which gets no share.
    shares = np.where(lengths > 0, lengths / max(lengths.mean(), 1e-9) + 1, 0)
    ends = np.cumsum(np.column_stack([shares, lengths == 0]).ravel())
    wanted = (np.arange(count) + 0.5) / count * ends[-1]
    return np.column_stack([np.interp(wanted, ends, axis.repeat(2)) for axis in points.T])


def near_probes(runs: Sequence[Floats], count: int, mission: Mission) -> tuple[Floats, Floats]:
    on_track = along(runs, count)
    count = len(on_track)
    reach, bearing = evenly(count).T
    reach = mission.side * _NEAREST * (_FARTHEST / _NEAREST) ** reach
    bearing = 2 * np.pi * bearing
    places = on_track + (reach * [np.cos(bearing), np.sin(bearing)]).T
    return places, np.where(np.arange(count) > (1 - _NEWEST) * count, _NEWEST_COUNTS, 1.0) / count


def far_probes(tracks: Tracks, count: int, mission: Mission) -> tuple[Floats, Floats]:
    """Half over the area, and half where the fleet has been, which may be a sliver of it."""
    low, high = np.reshape(mission.extent, (2, 2))
    places = [low + evenly(count // 2) * (high - low)]
    some = [*tracks.values()][:: len(tracks) // _MOST_TRACKS + 1]
    places += [near_probes(track, count // 2 // len(some), mission)[0] for track in some]
    return np.vstack(places), np.full(sum(map(len, places)), _FAR / count)
