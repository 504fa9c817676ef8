"""Fields: a value at every place in a box, for simulated fleets to survey."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator, RegularGridInterpolator
from scipy.spatial import QhullError

from strandline.arrays import Floats
from strandline.errors import StrandlineError
from strandline.geography import Area


@dataclass(frozen=True)
class Field:
    box: Area
    value_at: Callable[[Floats], Floats]  # of world coordinates

    @classmethod
    def through(cls, world: Floats, values: Floats, *, planar: bool) -> "Field":
        """Interpolate samples: bilinearly on a full grid, else in triangles, else the nearest."""
        flat = StrandlineError("a field needs at least three points that are not on one line")
        if len(world) < 3:
            raise flat
        box = Area.around(world, planar=planar)
        if box.west == box.east or box.south == box.north:
            raise flat
        try:
            interpolate = _interpolator(_from_centre(box, world), values)
        except QhullError as error:
            raise flat from error
        return cls(box, lambda places: interpolate(_from_centre(box, places)))


def size_of(box: Area) -> Floats:
    """Width and height, in units that are equally long on the ground."""
    return np.array([box.width * _parallel_scale(box), box.north - box.south])


def place_in(box: Area, shares: Floats) -> Floats:
    """World coordinates, from shares of the box's width and height."""
    world: Floats = shares * (box.width, box.north - box.south) + (box.west, box.south)
    if not box.planar:
        world[world[:, 0] > 180, 0] -= 360
    return world


def _parallel_scale(box: Area) -> float:
    return 1.0 if box.planar else float(np.cos(np.radians(box.centre[1])))


def _from_centre(box: Area, world: Floats) -> Floats:
    x, y = (world - box.centre).T
    return np.column_stack([(x if box.planar else (x + 180) % 360 - 180) * _parallel_scale(box), y])


def _interpolator(points: Floats, values: Floats) -> Callable[[Floats], Floats]:
    xs, column = np.unique(points[:, 0], return_inverse=True)
    ys, row = np.unique(points[:, 1], return_inverse=True)
    if len(np.unique(column * len(ys) + row)) == len(xs) * len(ys):
        grid = np.empty((len(xs), len(ys)))
        grid[column, row] = values
        bilinear = RegularGridInterpolator((xs, ys), grid)
        return lambda at: np.asarray(bilinear(at.clip((xs[0], ys[0]), (xs[-1], ys[-1]))))
    linear, nearest = LinearNDInterpolator(points, values), NearestNDInterpolator(points, values)

    def interpolate(at: Floats) -> Floats:
        found = np.asarray(linear(at), dtype=np.float64)
        outside = np.isnan(found)
        found[outside] = nearest(at[outside])
        return found

    return interpolate


def salish_sea() -> Field:
    """Height above sea level around Vancouver Island, from Matplotlib's sample data."""
    from matplotlib import cbook

    with np.load(str(cbook.get_sample_data("topobathy.npz", asfileobj=False))) as sample:
        lon, lat = np.meshgrid(sample["longitude"].astype(float) - 360, sample["latitude"])
        heights = sample["topo"].astype(float).ravel()
    return Field.through(np.column_stack([lon.ravel(), lat.ravel()]), heights, planar=False)
