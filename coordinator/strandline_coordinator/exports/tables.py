"""Sites and shapes as CSV."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from strandline.formats.spreadsheet import as_text
from strandline_coordinator.exports.features import decimals, describe_tally, map_features
from strandline_coordinator.mapping.mapper import decoded_summaries
from strandline_coordinator.storage.exclusions import excluded_nodes
from strandline_coordinator.storage.history import load_fit
from strandline_coordinator.storage.store import Store

_TIMES = 0, 253_402_300_799  # the years 1970 to 9999


def write_sites_csv(store: Store, path: Path) -> None:
    """Every site of every node that is not excluded, however many there are."""
    position = ("x", "y") if store.mission.planar else ("lon", "lat")
    columns = "node", "time", *position, "class", "label", "readings_above", "readings_below"
    _write(path, columns, _site_rows(store))


def write_shapes_csv(store: Store, path: Path, *, confidence: float = 0.5) -> None:
    """The class polygons and the boundary line as WKT, which serves planar missions too."""
    features = map_features(store.mission, load_fit(store), confidence)
    columns = "kind", "class", "label", "confidence", "boundary_version", "WKT"
    _write(path, columns, (properties | {"WKT": shape.wkt} for properties, shape in features))


def _site_rows(store: Store) -> Iterator[dict[str, Any]]:
    mission = store.mission
    x_name, y_name = ("x", "y") if mission.planar else ("lon", "lat")
    upto = store.last_id("summaries")
    for sites, nodes, owners in decoded_summaries(store, 0, upto, excluded_nodes(store)):
        times = np.datetime_as_string(sites["time"].clip(*_TIMES).astype("M8[s]"), timezone="UTC")
        world = mission.frame.to_world(sites["xy"]).round(decimals(mission))
        counts = sites[["positive", "negative"]].tolist()
        for owner, time, (x, y), (above, below) in zip(
            owners.tolist(), times.tolist(), world.tolist(), counts, strict=True
        ):
            row = {"node": nodes[owner], "time": time, x_name: x, y_name: y}
            yield row | describe_tally(mission, above, below)


def _write(path: Path, columns: tuple[str, ...], rows: Iterable[dict[str, Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for row in rows:
            writer.writerow({k: as_text(v) if isinstance(v, str) else v for k, v in row.items()})
