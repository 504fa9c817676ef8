"""A mission's place, from where the readings are."""

from typing import Any

import numpy as np
from scipy import ndimage

from strandline.arrays import Floats
from strandline.mission.geography import Area, Frame
from strandline.mission.place import MAX_CELLS_FROM_ORIGIN, place_covering

_MARGIN = 0.05
_GRID = 16  # surveys are separate if an empty square of this grid lies between them
_SMALL = 1 / 3  # and none spans more than this share of them all
_MINOR_SHARE, _MINOR_SIZE = 0.1, 1 / 16


def place_of(world: Floats, *, planar: bool) -> dict[str, Any]:
    """The area holds every position. Origin and resolution are those of the finest survey alone."""
    area = Area.around(world, planar=planar, margin=_MARGIN)
    whole = place_covering(area)
    surveys = _separate(world, Frame(planar, area.centre, 1.0).to_cells(world))
    sized = [(size, points) for size, points in surveys if size > 0]
    if len(surveys) == 1 or not sized:
        return whole
    # A few strays, or a boat that lay at its mooring, do not set the scale.
    most = max(len(points) for _, points in sized)
    sized = [(size, points) for size, points in sized if len(points) >= _MINOR_SHARE * most]
    largest = max(size for size, _ in sized)
    _, finest = min(
        (each for each in sized if each[0] >= _MINOR_SIZE * largest), key=lambda s: s[0]
    )
    alone = place_covering(Area.around(finest, planar=planar, margin=_MARGIN))
    reach = max(map(abs, area.extent(Frame(planar, alone["origin"], 1.0))))
    resolution = max(alone["resolution"], float(f"{1.01 * reach / MAX_CELLS_FROM_ORIGIN:.3g}"))
    return whole | {"origin": alone["origin"], "resolution": resolution}


def _separate(world: Floats, flat: Floats) -> list[tuple[float, Floats]]:
    """Each survey's size and positions."""
    span = _size(flat)
    if span == 0:
        return [(span, world)]
    squares = tuple(((flat - flat.min(axis=0)) / span * _GRID).astype(int).T)
    visited = np.zeros((_GRID + 1, _GRID + 1), dtype=bool)
    visited[squares] = True
    groups, count = ndimage.label(visited, np.ones((3, 3)))
    members = [groups[squares] == group for group in range(1, count + 1)]
    # Many small groups are the stations of one survey.
    if count > _GRID // 2 or max(_size(flat[member]) for member in members) > _SMALL * span:
        return [(span, world)]
    parts = [(world[member], flat[member]) for member in members]
    if max(len(points) for points, _ in parts) < _GRID // 2:
        return [(span, world)]
    return [survey for part in parts for survey in _separate(*part)]


def _size(flat: Floats) -> float:
    return float(np.ptp(flat, axis=0).max())
