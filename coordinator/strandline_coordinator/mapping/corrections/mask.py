"""The mask: polygons of land, or of ground outside the job, that are never shown as surveyed."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import maximum_filter, minimum_filter
from shapely.errors import ShapelyError
from shapely.geometry import shape

from strandline.arrays import Floats
from strandline.errors import StrandlineError
from strandline.mission import Mission

MAX_BYTES = 64 * 2**20
#: An edge that is straight in degrees is curved in cells, so it is cut into pieces this long.
_LONGEST_EDGE = 0.02


class Mask:
    def __init__(self, polygons: list[shapely.Geometry]) -> None:
        """They are in cells."""
        self._tree = shapely.STRtree(polygons)

    def clearance(self, left: float, bottom: float, size: float, pixels: int) -> Floats:
        """How far each pixel's corner is from masked ground, from -1 to 1 pixels."""
        step = size / pixels
        box = shapely.box(left, bottom, left + size, bottom + size).buffer(2 * step, 1)
        near = self._tree.geometries[self._tree.query(box, "intersects")]
        if not len(near):
            return np.ones((pixels + 1, pixels + 1))
        ground = shapely.union_all(shapely.intersection(near, box))
        x, y = np.meshgrid(*(low + step * np.arange(pixels + 1) for low in (left, bottom)))
        clearance = np.where(shapely.contains_xy(ground, x, y), -1.0, 1.0)
        at_edge = maximum_filter(clearance, 3) != minimum_filter(clearance, 3)
        edges = shapely.union_all(shapely.boundary(shapely.get_parts(ground)))
        shapely.prepare(edges)
        distance = shapely.distance(edges, shapely.points(x[at_edge], y[at_edge]))
        clearance[at_edge] *= np.minimum(distance / step, 1)
        return clearance


def read_mask(path: Path, mission: Mission) -> Mask:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MiB; clip it to the survey")
        polygons = list(_polygons(json.loads(path.read_bytes())))
        if not polygons:
            raise ValueError("it holds no Polygon or MultiPolygon; lines and points mask nothing")
        return Mask([_in_cells(polygon, mission) for polygon in polygons])
    except OSError as error:
        raise StrandlineError(f"{path}: the mask cannot be read: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StrandlineError(f"{path}: a mask must be GeoJSON, and this is not: {error}") from None
    except (ValueError, TypeError, LookupError, ShapelyError) as error:
        raise StrandlineError(f"{path}: the mask cannot be used: {error}") from None


def _polygons(item: Any) -> Iterator[shapely.Geometry]:
    if isinstance(item, list):
        for each in item:
            yield from _polygons(each)
    elif isinstance(item, dict) and item.get("type") in ("Polygon", "MultiPolygon"):
        yield from shapely.get_parts(shapely.force_2d(shape(item)))
    elif isinstance(item, dict):
        yield from _polygons([item.get(key) for key in ("features", "geometry", "geometries")])


def _in_cells(polygon: shapely.Geometry, mission: Mission) -> shapely.Geometry:
    corners = shapely.get_coordinates(polygon)
    if not (np.abs(corners) <= (1e100 if mission.planar else (360, 90))).all():
        raise ValueError("its positions are not longitude, latitude; export it in WGS 84")
    polygon = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
    if not mission.planar:
        # The frame distorts far ground beyond use, and a mask may be most of the globe.
        area = mission.bounds
        boxes = [
            shapely.box(area.west + turn, area.south, area.west + area.width + turn, area.north)
            for turn in (-360, 0, 360)
        ]
        polygon = shapely.MultiPolygon(boxes).buffer(1, 1).intersection(polygon)
        polygon = shapely.segmentize(polygon, _LONGEST_EDGE)
    return shapely.make_valid(shapely.transform(polygon, mission.frame.to_cells))
