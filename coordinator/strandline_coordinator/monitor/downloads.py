"""The exports that the page offers."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from strandline.errors import StrandlineError
from strandline_coordinator import exports
from strandline_coordinator.storage.nodes import node_records
from strandline_coordinator.storage.store import Store

#: A download is held in memory. `strandline export` writes straight to disk, and has no limit.
MOST_CSV_SITES = 100_000


def _write_sites(store: Store, path: Path) -> None:
    if (sites := sum(record.sites for record in node_records(store))) > MOST_CSV_SITES:
        raise StrandlineError(
            f"a download holds at most {MOST_CSV_SITES:,} sites, and there are {sites:,}; "
            "use `strandline export`"
        )
    exports.write_sites_csv(store, path)


DOWNLOADS: dict[str, tuple[str, Callable[..., None]]] = {
    "boundary.geojson": ("application/geo+json", exports.write_geojson),
    "shapes.csv": ("text/csv; charset=utf-8", exports.write_shapes_csv),
    "sites.csv": ("text/csv; charset=utf-8", _write_sites),
    "map.png": ("image/png", exports.draw_map),
}


def make_download(store: Store, name: str, confidence: float | None) -> bytes:
    options = {} if confidence is None or name == "sites.csv" else {"confidence": confidence}
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        DOWNLOADS[name][1](store, path, **options)
        return path.read_bytes()
