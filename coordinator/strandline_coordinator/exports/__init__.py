"""The map as files that other programs read. All of it works while a coordinator runs."""

from strandline_coordinator.exports.geojson import write_geojson
from strandline_coordinator.exports.picture import draw_map
from strandline_coordinator.exports.tables import write_shapes_csv, write_sites_csv

__all__ = ["draw_map", "write_geojson", "write_shapes_csv", "write_sites_csv"]
