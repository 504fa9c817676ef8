"""What the routes return, made from the store. Only a desk's thread calls these."""

import json
import secrets
from typing import Any

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from strandline.mission import Mission
from strandline_coordinator.exports.shapes import (
    SURE,
    Shapes,
    area_outline,
    paths_in_cells,
    true_line,
)
from strandline_coordinator.exports.site_sketch import SiteSketch
from strandline_coordinator.monitor.metrics import FleetMetrics
from strandline_coordinator.monitor.source import Source
from strandline_coordinator.reporting.overview import (
    NodeView,
    count_states,
    node_views,
    report,
    with_statuses,
)
from strandline_coordinator.storage.history import list_fits, list_samples, load_fit
from strandline_coordinator.storage.store import Incarnation, Store

MOST_SITES = 4000
_SETTINGS = (
    *("above", "below", "value", "threshold", "policy", "planar", "origin", "resolution"),
    *("extent", "broker", "flush_interval", "price_per_mb"),
)


class Documents:
    """Positions are in cells. The page turns them into world coordinates where it shows those."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sites = SiteSketch(MOST_SITES)
        self._errors: dict[float, float] = {}  # by version
        # A page that sees this change forgets what it holds: the store may be another.
        self._run = secrets.token_hex(4)

    def report(self, store: Store) -> bytes:
        return json.dumps(report(store, self._streams(store)), indent=2).encode() + b"\n"

    def metrics(self, store: Store) -> bytes:
        source, streams, fits = self._source, self._streams(store), list_fits(store)
        return FleetMetrics(
            store.mission,
            report(store, streams),
            node_views(store, source.clock(), streams),
            fits[-1]["time"] if fits else None,
            source.is_connected(),
        ).exposition()

    def state(self, store: Store) -> bytes:
        mission, simulation = store.mission, self._source.simulation
        now, streams = self._source.clock(), self._streams(store)
        nodes = node_views(store, now, streams)
        return _json(
            run=self._run,
            now=now,
            connected=self._source.is_connected(),
            progress=simulation and simulation.progress,
            mission={name: getattr(mission, name) for name in _SETTINGS} | {"sure": SURE},
            report=report(store, streams),
            states=count_states(nodes),
            nodes=[_describe(node) for node in nodes],
            fits=self._fits(store),
            samples=simulation.samples if simulation else list_samples(store),
        )

    def map(self, store: Store, version: int) -> bytes:
        mission, fit, simulation = store.mission, load_fit(store, version), self._source.simulation
        shapes = Shapes(mission, fit.boundary)
        layers = {
            "above": shapes.region(1),
            "below": shapes.region(-1),
            "uncertain": shapes.uncertain(),
            "boundary": shapes.line(),
            "area": area_outline(mission),
        }
        if simulation and fit.version:
            layers["truth"] = true_line(mission, lambda world: simulation.truth(world, fit.time))
        return _json(
            version=fit.version,
            box=None if shapes.surveyed.is_empty else fit.boundary.extent,
            layers={name: _paths(mission, shape) for name, shape in layers.items()},
        )

    def sites(self, store: Store) -> bytes:
        sites = self._sites.update(store)
        xy, is_above = sites["xy"].round(1), sites["positive"] > sites["negative"]
        return _json(
            above=xy[is_above].tolist(), below=xy[~is_above].tolist(), merged=self._sites.is_merged
        )

    def place(self, store: Store, version: int, cell: tuple[float, float]) -> bytes:
        boundary = load_fit(store, version).boundary
        in_area = store.mission.bounds.contains(store.mission.frame.to_world(cell))
        return _json(
            label=boundary.labels(cell).item(),
            probability=boundary.probability(cell).item(),
            surveyed=(boundary.surveyed(cell) & in_area).item(),
        )

    def _streams(self, store: Store) -> list[Incarnation]:
        simulation, streams = self._source.simulation, store.incarnations()
        return with_statuses(streams, simulation.statuses) if simulation else streams

    def _fits(self, store: Store) -> list[dict[str, float | None]]:
        fits = list_fits(store)
        if simulation := self._source.simulation:
            for fit in fits:
                if (version := fit["version"]) not in self._errors:
                    boundary = load_fit(store, int(version)).boundary
                    self._errors[version] = simulation.error(boundary, fit["time"])
        return [
            {name: fit[name] for name in ("version", "time", "readings")}
            | {"error": self._errors.get(fit["version"])}
            for fit in fits
        ]


def _describe(node: NodeView) -> dict[str, Any]:
    shown = "readings", "sites", "uplink_bytes", "downlink_bytes"
    described = vars(node) | {name: node.counters[name] for name in shown}
    del described["counters"]
    return described


def _paths(mission: Mission, shape: BaseGeometry) -> list[list[float]]:
    """Each as x, y, x, y and so on, without the detail that no screen would show."""
    paths = paths_in_cells(mission, shape)
    tolerance = float(np.ptp(np.vstack(paths), axis=0).max()) / 10_000 if paths else 0
    plain = (
        shapely.LineString(path).simplify(tolerance, preserve_topology=False) for path in paths
    )
    return [shapely.get_coordinates(line).round(2).ravel().tolist() for line in plain]


def _json(**content: object) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()
