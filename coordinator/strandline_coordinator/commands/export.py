"""`strandline export`."""

from collections.abc import Callable
from pathlib import Path

import click

from strandline.cli.options import EXISTING_FOLDER, given
from strandline.errors import StrandlineError
from strandline.storage.database import transaction
from strandline_coordinator.storage.store import Store

_FORMATS = ".geojson", ".json", ".csv", ".png"


@click.command()
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--confidence",
    type=float,
    metavar="P",
    help="Keep each class's polygon to where it is at least this likely, such as 0.95.",
)
@click.option("--shapes", is_flag=True, help="In a .csv, the polygons and line as WKT, not sites.")
def export(folder: Path, path: Path, confidence: float | None, shapes: bool) -> None:
    """Write the map as a .geojson, .csv or .png file, even while the coordinator runs.

    DIR is the coordinator's --state folder, or an --out folder.
    """
    write = _writer(path, confidence, shapes)
    # A GIS that watches the file never sees half of it.
    partial = path.with_name(f"{path.name}.partial")
    with Store.open(folder) as store, transaction(store.db):
        try:
            write(store, partial, **given(confidence=confidence))
            partial.replace(path)
        except OSError as error:
            raise StrandlineError(f"cannot write {path}: {error.strerror}") from error
        finally:
            partial.unlink(missing_ok=True)
        if not any(stream.sites for stream in store.incarnations()):
            click.echo(f"There is no evidence yet, so {path} holds an empty map.", err=True)


def _writer(path: Path, confidence: float | None, shapes: bool) -> Callable[..., None]:
    # Only now, so that `strandline --help` loads no plotting.
    from strandline_coordinator import exports
    from strandline_coordinator.exports.shapes import CONFIDENCES

    suffix, (lowest, highest) = path.suffix.lower(), CONFIDENCES
    if suffix not in _FORMATS:
        raise StrandlineError(f"FILE must end in .geojson, .csv or .png, but is {path.name!r}")
    if confidence is not None and not lowest <= confidence <= highest:
        raise StrandlineError(
            f"--confidence must be from {lowest} to {highest}, not {confidence:g}"
        )
    if suffix != ".csv":
        return exports.draw_map if suffix == ".png" else exports.write_geojson
    if confidence is not None and not shapes:
        raise StrandlineError("a .csv lists sites, which have no confidence; add --shapes")
    return exports.write_shapes_csv if shapes else exports.write_sites_csv
