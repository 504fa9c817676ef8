"""The field on real logs, judged by stretches of track that it was not given."""

from pathlib import Path

import numpy as np

from strandline.arrays import Floats
from strandline_testbed.bench.field_base import DirectBase
from strandline_testbed.bench.tables import markdown_table
from strandline_testbed.logged_fleet import read_fleet
from strandline_testbed.rivals import rival
from strandline_testbed.scenarios import Scenario
from strandline_testbed.tracks import Track

#: Each log, its column and a threshold. The other public logs have three positions or fewer.
_LOGS = [
    ("seaflow_CMOP_3.tsv", "SALINITY", 28.0),
    ("signalk_plaka_head.log", "depth", 10.0),
    ("gpsd_bundg_zeus_9.log", "depth", 6.0),
    ("gpxpy_cerknicko-jezero.gpx", "elevation", 550.0),
]
#: A log is one voyage, so it is cut into this many tracks, of which each fold holds out a share.
_TRACKS, _FOLDS = 20, 5
_SURE = 0.95


def held_out_table(data: Path) -> str:
    rows = []
    for name, value, threshold in _LOGS:
        if (path := data / "logs" / name).is_file():
            fleet = read_fleet([path], None, value=value, threshold=threshold)
            (voyage,) = fleet.tracks.values()
            scenario = Scenario(name, fleet.mission, {"all": voyage}, lambda *_: np.zeros(0, int))
            found = np.hstack([_fold(scenario, fold) for fold in range(_FOLDS)])
            rows.append([f"`{name}`", f"{len(voyage.time):,}", *_figures(found, threshold)])
    header = ["Log", "Readings", "Error, %", "Linear, %", "R.m.s. error", "Linear", "Surveyed, %"]
    return markdown_table([*header, "Within 1.96 deviations, %", "Given 0.95 and wrong, %"], rows)


def _fold(scenario: Scenario, fold: int) -> Floats:
    """Rows for the held-out readings: their values, the rival's, and what the field says."""
    voyage, mission = scenario.tracks["all"], scenario.mission
    is_out = np.arange(len(voyage.time)) * _TRACKS // len(voyage.time) % _FOLDS == fold
    rows = np.flatnonzero(~is_out)
    tracks = {
        str(n): Track(voyage.time[part], voyage.world[part], voyage.values[part])
        for n, part in enumerate(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1))
    }
    kept = Scenario(scenario.name, mission, tracks, scenario.truth)
    bodies = [body for each in kept.bodies().values() for body in each]
    cells = mission.projection.to_cells(voyage.world[is_out])
    places = DirectBase(mission, {"all": bodies}).fit().field.at(cells)
    answers = places.estimate, places.deviation, places.probability(), places.surveyed
    return np.array([voyage.values[is_out], rival(kept).estimate(cells), *answers])


def _figures(found: Floats, threshold: float) -> list[str]:
    truth, linear, estimate, deviation, chance, surveyed = found
    wrong, linear_wrong = ((each > threshold) != (truth > threshold) for each in (estimate, linear))
    is_within = np.abs(estimate - truth) <= 1.96 * deviation
    is_sure = np.abs(chance - 0.5) >= _SURE - 0.5
    return [
        *(f"{100 * share.mean():.1f}" for share in (wrong, linear_wrong)),
        *(f"{np.sqrt(np.mean((each - truth) ** 2)):.2f}" for each in (estimate, linear)),
        *(f"{100 * share.mean():.1f}" for share in (surveyed, is_within, wrong & is_sure)),
    ]
