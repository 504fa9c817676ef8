"""The map as RFC 7946 GeoJSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shapely

from strandline.errors import StrandlineError
from strandline_coordinator.exports.features import Feature, decimals, describe_tally, map_features
from strandline_coordinator.exports.site_sketch import SiteSketch
from strandline_coordinator.storage.history import load_fit
from strandline_coordinator.storage.store import Store

MOST_SITES = 20_000


def write_geojson(store: Store, path: Path, *, confidence: float = 0.5) -> None:
    """A polygon feature for each class, then the boundary line, then a point for each site."""
    if store.mission.planar:
        raise StrandlineError(
            "GeoJSON is in longitude and latitude, but this mission is planar; "
            "export a .csv with --shapes, which a GIS reads as WKT"
        )
    features = [*map_features(store.mission, load_fit(store), confidence), *_sites(store)]
    lines = ",\n".join(json.dumps(_as_json(*f), separators=(",", ":")) for f in features)
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{lines}\n]}}\n')


def _sites(store: Store) -> Iterator[Feature]:
    mission, sites = store.mission, SiteSketch(MOST_SITES).update(store)
    world = mission.frame.to_world(sites["xy"]).round(decimals(mission))
    for place, (above, below) in zip(world, sites[["positive", "negative"]].tolist(), strict=True):
        yield {"kind": "site", **describe_tally(mission, above, below)}, shapely.Point(place)


def _as_json(properties: dict[str, Any], shape: shapely.Geometry) -> dict[str, Any]:
    geometry = json.loads(shapely.to_geojson(shape))
    return {"type": "Feature", "properties": properties, "geometry": geometry}
