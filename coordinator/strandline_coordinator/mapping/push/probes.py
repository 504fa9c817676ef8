"""The places at which a node's answers are compared with the field's, and how much each counts."""

from collections.abc import Collection

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission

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


def near_probes(track: Floats, count: int, mission: Mission) -> tuple[Floats, Floats]:
    if not len(track):
        return np.zeros((0, 2)), np.zeros(0)
    along = (np.arange(count) + 0.5) / count
    # Never between two points, which may lie on either side of a jump.
    on_track = track[(along * len(track)).astype(int)]
    reach, bearing = evenly(count).T
    reach = mission.side * _NEAREST * (_FARTHEST / _NEAREST) ** reach
    bearing = 2 * np.pi * bearing
    places = on_track + (reach * [np.cos(bearing), np.sin(bearing)]).T
    return places, np.where(along > 1 - _NEWEST, _NEWEST_COUNTS, 1.0) / count


def far_probes(tracks: Collection[Floats], count: int, mission: Mission) -> tuple[Floats, Floats]:
    """Half over the area, and half where the fleet has been, which may be a sliver of it."""
    low, high = np.reshape(mission.extent, (2, 2))
    places = [low + evenly(count // 2) * (high - low)]
    some = [*tracks][:: len(tracks) // _MOST_TRACKS + 1]
    places += [near_probes(track, count // 2 // len(some), mission)[0] for track in some]
    return np.vstack(places), np.full(sum(map(len, places)), _FAR / count)
