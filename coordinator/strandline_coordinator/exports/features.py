"""The class polygons and the boundary line as a GIS wants them: valid, rounded and cut at 180°."""

import math
from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from strandline.mission import Mission
from strandline.mission.geography import EARTH_RADIUS
from strandline_coordinator.exports.shapes import Shapes, collect
from strandline_coordinator.storage.history import Fit

Feature = tuple[dict[str, Any], BaseGeometry]


def map_features(mission: Mission, fit: Fit, confidence: float) -> list[Feature]:
    """Properties and geometry. What is empty is left out."""
    shapes = Shapes(mission, fit.boundary)
    features: list[Feature] = [
        (
            {"kind": "class", **describe_class(mission, label), "confidence": confidence},
            _finished(mission, shapes.region(label, confidence), 2),
        )
        for label in (1, -1)
    ]
    features.append(({"kind": "boundary"}, _finished(mission, shapes.line(), 1)))
    version = {"boundary_version": fit.version}
    return [(properties | version, shape) for properties, shape in features if not shape.is_empty]


def describe_class(mission: Mission, label: int) -> dict[str, Any]:
    return {"class": mission.class_name(label), "label": label}


def describe_tally(mission: Mission, above: int, below: int) -> dict[str, Any]:
    majority = describe_class(mission, 1 if above > below else -1)
    return majority | {"readings_above": above, "readings_below": below}


def decimals(mission: Mission) -> int:
    """Enough decimal places of world coordinates to tell tenths of a cell apart."""
    cell = mission.resolution if mission.planar else math.degrees(mission.resolution / EARTH_RADIUS)
    return max(math.ceil(-math.log10(cell / 10)), 0)


def _finished(mission: Mission, shape: BaseGeometry, dimensions: int) -> BaseGeometry:
    places = decimals(mission)
    pieces = [shape]
    if not mission.planar:
        pieces = [
            translate(shape & shapely.box(turn - 180, -90, turn + 180, 90), -turn)
            for turn in (0, 360, 720)
        ]
    whole = shapely.union_all([collect(piece, dimensions) for piece in pieces])
    # Rounding alone could make a polygon cross itself; snapping to a grid cannot.
    snapped = shapely.set_precision(whole, 10.0**-places)
    rounded = shapely.transform(collect(snapped, dimensions), lambda xy: np.round(xy, places))
    return shapely.orient_polygons(rounded)
