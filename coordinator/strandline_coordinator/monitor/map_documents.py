"""What the routes return, made from the store. Only a reader's thread calls these."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from strandline.mission import Mission
from strandline_coordinator.exports.shapes import (
    Shapes,
    area_outline,
    paths_in_cells,
    true_line,
)
from strandline_coordinator.exports.site_sketch import SiteSketch
from strandline_coordinator.monitor.fleet_documents import as_json
from strandline_coordinator.monitor.source import Source
from strandline_coordinator.storage.history import load_fit
from strandline_coordinator.storage.store import Store

MOST_SITES = 4000


class MapDocuments:
    """Positions are in cells. The page turns them into world coordinates where it shows those."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sites = SiteSketch(MOST_SITES)

    def map(self, store: Store, version: int) -> bytes:
        mission, fit, simulation = store.mission, load_fit(store, version), self._source.simulation
        shapes = Shapes(mission, fit.field)
        layers = {
            "above": shapes.region(1),
            "below": shapes.region(-1),
            "uncertain": shapes.uncertain(),
            "boundary": shapes.line(),
            "area": area_outline(mission),
        }
        if simulation and fit.version:
            layers["truth"] = true_line(mission, lambda world: simulation.truth(world, fit.time))
        return as_json(
            version=fit.version,
            box=None if shapes.surveyed.is_empty else fit.boundary.extent,
            layers={name: _paths(mission, shape) for name, shape in layers.items()},
        )

    def sites(self, store: Store) -> bytes:
        sites = self._sites.update(store)
        xy, is_above = sites["xy"].round(1), sites["positive"] > sites["negative"]
        return as_json(
            above=xy[is_above].tolist(), below=xy[~is_above].tolist(), merged=self._sites.is_merged
        )

    def place(self, store: Store, version: int, cell: tuple[float, float]) -> bytes:
        boundary = load_fit(store, version).boundary
        in_area = store.mission.bounds.contains(store.mission.frame.to_world(cell))
        return as_json(
            label=boundary.labels(cell).item(),
            probability=boundary.probability(cell).item(),
            surveyed=(boundary.surveyed(cell) & in_area).item(),
        )


def _paths(mission: Mission, shape: BaseGeometry) -> list[list[float]]:
    """Each as x, y, x, y and so on, without the detail that no screen would show."""
    paths = paths_in_cells(mission, shape)
    tolerance = float(np.ptp(np.vstack(paths), axis=0).max()) / 10_000 if paths else 0
    plain = (
        shapely.LineString(path).simplify(tolerance, preserve_topology=False) for path in paths
    )
    return [shapely.get_coordinates(line).round(2).ravel().tolist() for line in plain]
