"""A boundary as polygons and lines.

They are traced on a grid of world coordinates, not projected from cells, so neither a pole nor the
antimeridian can tear them. Longitudes run on eastwards from the area's west edge, past 180°.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import contourpy
import numpy as np
import shapely
from scipy.ndimage import gaussian_filter
from shapely.geometry.base import BaseGeometry

from strandline.arrays import Floats, Ints
from strandline.mission import Mission
from strandline.model.boundary import LOG_ODDS_STEP, Boundary

#: Where neither class is this likely, maps show the uncertain band.
SURE = 0.9
#: What a cautious polygon may ask for. A boundary's log-odds stop just beyond the highest.
CONFIDENCES = 0.5, 0.999
_SAMPLES_PER_KERNEL = 1.5
_FEWEST_SAMPLES = 64
_TRUTH_SAMPLES = 384

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Grid:
    x: Floats
    y: Floats

    @classmethod
    def over(cls, box: Box, columns: int, rows: int) -> "Grid":
        left, bottom, right, top = box
        return cls(np.linspace(left, right, columns), np.linspace(bottom, top, rows))

    @property
    def places(self) -> Floats:
        return np.stack(np.meshgrid(self.x, self.y), axis=-1).reshape(-1, 2)

    def where(self, values: Floats, above: float, upto: float = math.inf) -> BaseGeometry:
        """The ground where the values at `places` lie in a range."""
        polygons = []
        for points, offsets in zip(*self._contours(values).filled(above, upto), strict=True):
            shell, *holes = np.split(np.asarray(points), np.asarray(offsets)[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        # Where a value equals a limit, rings touch themselves.
        traced = shapely.MultiPolygon(polygons)
        return shapely.make_valid(traced, method="structure", keep_collapsed=False)

    def zero_line(self, values: Floats) -> BaseGeometry:
        lines = [np.asarray(line) for line in self._contours(values).lines(0)]
        return shapely.MultiLineString([line for line in lines if np.ptp(line, axis=0).any()])

    def _contours(self, values: Floats) -> contourpy.ContourGenerator:
        z = values.reshape(len(self.y), len(self.x))
        return contourpy.contour_generator(
            self.x, self.y, z, line_type="Separate", fill_type="OuterOffset"
        )


class Shapes:
    """Everything here is clipped to the surveyed part of the mission's area."""

    def __init__(self, mission: Mission, boundary: Boundary) -> None:
        rows, columns = (
            max(round(side * _SAMPLES_PER_KERNEL), _FEWEST_SAMPLES)
            for side in boundary.weights.shape
        )
        self._grid = Grid.over(_mapped_box(mission, boundary), columns, rows)
        cells = mission.frame.to_cells(self._grid.places)
        self._log_odds = boundary.log_odds(cells)
        self.surveyed = self._grid.where(_depth_in_survey(boundary, cells), 0)

    def region(self, label: int, confidence: float = 0.5) -> BaseGeometry:
        """Where the chance of this class is at least `confidence`."""
        least = _log_odds(confidence)
        limits = (least, math.inf) if label > 0 else (-math.inf, -least)
        return self._clipped(self._grid.where(self._log_odds, *limits), 2)

    def uncertain(self, confidence: float = SURE) -> BaseGeometry:
        """Where neither class is as likely as `confidence`."""
        limit = _log_odds(confidence) or 1e-9
        return self._clipped(self._grid.where(self._log_odds, -limit, limit), 2)

    def line(self) -> BaseGeometry:
        return self._clipped(self._grid.zero_line(self._log_odds), 1)

    def _clipped(self, shape: BaseGeometry, dimensions: int) -> BaseGeometry:
        return collect(shape & self.surveyed, dimensions)


def collect(shape: BaseGeometry, dimensions: int) -> BaseGeometry:
    """Only the lines (1) or the polygons (2): clipping also leaves scraps of lower dimension."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    kept = list(parts[(shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)])
    if dimensions == 2:
        return shapely.MultiPolygon(kept)
    joined = shapely.line_merge(shapely.MultiLineString(kept))
    return shapely.MultiLineString(list(shapely.get_parts(joined)))


def true_line(mission: Mission, truth: Callable[[Floats], Ints]) -> BaseGeometry:
    """Where a scenario's labels change. They come in steps, which a slight blur rounds off."""
    grid = Grid.over(_area_box(mission), _TRUTH_SAMPLES, _TRUTH_SAMPLES)
    labels = truth(grid.places).reshape(_TRUTH_SAMPLES, _TRUTH_SAMPLES).astype(np.float64)
    return grid.zero_line(gaussian_filter(labels, 1.0))


def area_outline(mission: Mission) -> BaseGeometry:
    west, south, east, north = _area_box(mission)
    if not mission.planar and east - west >= 360:  # A belt or a cap has no sides.
        return shapely.MultiLineString([[(west, lat), (east, lat)] for lat in (south, north)])
    return shapely.box(west, south, east, north).boundary


def paths_in_cells(mission: Mission, shape: BaseGeometry) -> list[Floats]:
    """A shape's lines or rings, ready to draw. Holes wind against their shells."""
    if not mission.planar:  # Straight edges bend when they are projected.
        shape = shapely.segmentize(shape, mission.bounds.width / 128)
    parts = shapely.get_parts(shapely.orient_polygons(shape))
    paths = shapely.get_rings(parts) if shapely.get_dimensions(shape) == 2 else parts
    return [mission.frame.to_cells(shapely.get_coordinates(path)) for path in paths]


def _log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _area_box(mission: Mission) -> Box:
    area = mission.bounds
    return area.west, area.south, area.west + area.width, area.north


def _mapped_box(mission: Mission, boundary: Boundary) -> Box:
    """The part of the area that the boundary covers, so that a small survey keeps its detail."""
    area = _area_box(mission)
    world = mission.frame.to_world(Grid.over(boundary.extent, 65, 65).places)
    if not mission.planar:
        seam = (area[0] + area[2]) / 2 - 180
        world[:, 0] = (world[:, 0] - seam) % 360 + seam
    # The margin reaches a pole that lies between the samples.
    margin = 0.03 * np.ptp(world, axis=0)
    west, south = np.maximum(world.min(axis=0) - margin, area[:2]).tolist()
    east, north = np.minimum(world.max(axis=0) + margin, area[2:]).tolist()
    return (west, south, east, north) if west < east and south < north else area


def _depth_in_survey(boundary: Boundary, cells: Floats) -> Floats:
    """Positive where `Boundary.surveyed` is true, but smooth, so that its outline has no steps."""
    as_weights = replace(boundary, weights=boundary.coverage.astype(np.int8), gain=1)
    coverage = as_weights.log_odds(cells) / LOG_ODDS_STEP
    low, high = np.reshape(boundary.extent, (2, 2))
    from_edge = (np.minimum(cells - low, high - cells) / (high - low)).min(axis=1)
    depth: Floats = np.minimum(coverage - 0.5, from_edge * max(boundary.coverage.shape))
    return depth
