"""The map as files that other programs read. All of it works while a coordinator runs.

Each writer returns how many polygons, rows, pixels or waypoints it wrote: 0 means an empty file.
"""

from strandline_coordinator.exports.geojson import write_doubt_geojson, write_geojson
from strandline_coordinator.exports.geotiff import write_doubt_geotiff, write_geotiff
from strandline_coordinator.exports.picture import draw_map
from strandline_coordinator.exports.tables import write_doubt_csv, write_shapes_csv, write_sites_csv
from strandline_coordinator.exports.waypoints import (
    write_waypoints_csv,
    write_waypoints_geojson,
    write_waypoints_gpx,
)

__all__ = [
    "draw_map",
    "write_doubt_csv",
    "write_doubt_geojson",
    "write_doubt_geotiff",
    "write_geojson",
    "write_geotiff",
    "write_shapes_csv",
    "write_sites_csv",
    "write_waypoints_csv",
    "write_waypoints_geojson",
    "write_waypoints_gpx",
]
