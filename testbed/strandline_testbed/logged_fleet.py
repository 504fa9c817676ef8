"""A fleet's tracks, gathered from its logs."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline_agent.reading import Skip
from strandline_agent.sources.file_source import check_usable
from strandline_agent.sources.logs import Log, open_log, why_no_readings
from strandline_testbed.tracks import Track

_MARGIN = 0.05


@dataclass(frozen=True)
class LoggedFleet:
    mission: Mission
    tracks: dict[str, Track]
    skipped: dict[str, Counter[str]]


def read_fleet(paths: Sequence[Path], mission: Mission | None, **settings: Any) -> LoggedFleet:
    """`settings` override the mission's. Without a mission, the area is taken from the logs."""
    if mission is not None:
        mission = replace(mission, **settings)
        settings = {"value": mission.value, "threshold": mission.threshold}
    elif "value" in settings and "threshold" not in settings:
        raise StrandlineError("--value needs a --threshold to be labelled by")
    rows: dict[Hashable, array[float]] = defaultdict(lambda: array("d"))
    skipped: dict[Hashable, Counter[str]] = defaultdict(Counter)
    planar: set[bool] = set()
    for path in dict.fromkeys(paths):
        log = open_log(
            path,
            value=settings.get("value"),
            labelled=settings.get("threshold") is None,
            prefer_planar=mission is not None and mission.planar,
        )
        if mission is not None:
            check_usable(log, path, mission)
        _gather(log, path, rows, skipped)
        planar.add(log.planar)
    if len(planar) > 1:
        raise StrandlineError("some of these logs have x and y, and others latitude and longitude")

    names = _node_names(list(rows))
    tracks = {names[key]: _track(values) for key, values in rows.items()}
    skipped_by_node: dict[str, Counter[str]] = {name: Counter() for name in tracks}
    for key, counts in skipped.items():
        # What belongs to no node with a reading is counted with the first.
        skipped_by_node[names.get(key, next(iter(tracks)))] += counts
    if mission is None:
        world = np.concatenate([track.world for track in tracks.values()])
        area = Area.around(world, planar=planar.pop(), margin=_MARGIN)
        mission = Mission.covering(area, **settings)
    return LoggedFleet(mission, tracks, skipped_by_node)


def _gather(
    log: Log,
    path: Path,
    rows: "dict[Hashable, array[float]]",
    skipped: dict[Hashable, Counter[str]],
) -> None:
    skipped_here, has_readings = Counter[str](), False
    for node, item in log:
        key = path if node is None else node
        if isinstance(item, Skip):
            skipped[key][item.reason] += 1
            skipped_here[item.reason] += 1
        else:
            rows[key].extend((item.time or 0.0, item.x, item.y, item.value))
            has_readings = True
    if not has_readings:
        raise StrandlineError(why_no_readings(path, skipped_here))


def _track(values: "array[float]") -> Track:
    rows = np.frombuffer(values).reshape(-1, 4)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    return Track(rows[:, 0], rows[:, 1:3], rows[:, 3])


def _node_names(keys: list[Hashable]) -> dict[Hashable, str]:
    """A distinct name, fit for a topic and a folder, for each file or logged name."""
    names: dict[Hashable, str] = {}
    taken: set[str] = set()
    for key in keys:
        text = key.stem if isinstance(key, Path) else str(key)
        base = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("_.-")[:24] or "node"
        candidates = chain([base], (f"{base}-{number}" for number in count(2)))
        names[key] = next(name for name in candidates if name.lower() not in taken)
        taken.add(names[key].lower())
    return names
