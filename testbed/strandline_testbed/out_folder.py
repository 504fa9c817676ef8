"""What `demo` and `replay` leave behind, and print."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np

from strandline.errors import StrandlineError
from strandline.storage import saved_map
from strandline.storage.state_folder import lock_folder
from strandline_coordinator.exports import draw_map, write_geojson
from strandline_coordinator.reporting.figures import describe_totals
from strandline_coordinator.storage import store
from strandline_testbed.scenarios import Scenario
from strandline_testbed.tracks import Track

_MARKER = ".rehearsal"
_OURS = (
    *(store.FILE_NAME + suffix for suffix in ("", "-wal", "-shm")),
    *(saved_map.FILE_NAME, "report.json", "map.png", "boundary.geojson"),
)


def prepare(folder: Path) -> None:
    """Clear away an earlier run's results, but never a real fleet's state."""
    with lock_folder(folder):
        if not (folder / _MARKER).exists():
            for name in (store.FILE_NAME, saved_map.FILE_NAME, "nodes"):
                if (folder / name).exists():
                    raise StrandlineError(
                        f"{folder / name} was not made by `demo` or `replay`; choose another --out"
                    )
        (folder / _MARKER).write_text("`demo` and `replay` may replace what they wrote here.\n")
        for name in _OURS:
            (folder / name).unlink(missing_ok=True)
        if (folder / "nodes").exists():
            shutil.rmtree(folder / "nodes")


def write_results(
    folder: Path, report: dict[str, Any], tracks: Mapping[str, Track], scenario: Scenario | None
) -> None:
    (folder / "report.json").write_text(json.dumps(report, indent=2) + "\n")
    with store.Store.open(folder) as state:
        mission = state.mission
        world = np.concatenate([track.world for track in tracks.values()])
        values = np.concatenate([track.values for track in tracks.values()])
        used = mission.bounds.contains(world) & mission.is_valid(values)
        draw_map(
            state,
            folder / "map.png",
            readings=(world[used], mission.labels(values[used])),
            truth=None if scenario is None else lambda places: scenario.truth(places, scenario.end),
        )
        if not mission.planar:
            write_geojson(state, folder / "boundary.geojson")
    lines = describe_totals(report, mission.price_per_mb)
    if "error" in report:
        lines.append(("error", f"{report['error']:.2%} of the area"))
    for name, value in [*lines, ("map", str(folder / "map.png"))]:
        click.echo(f"{name:<17}{value}")
