"""The surveys behind `strandline bench maps`, and what is measured in each."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from strandline.model.boundary import Boundary
from strandline_coordinator.reporting.overview import report
from strandline_testbed.logged_fleet import read_fleet
from strandline_testbed.memory import run_in_memory
from strandline_testbed.rehearsal import Rehearsal
from strandline_testbed.scenarios import Scenario, field_scenario, make_scenario

Figures = dict[str, float]

FIELDS = {
    "rain": ("fields/florence_rain.csv", 100.0),
    "bay": ("fields/pensacola_bay_depth.csv", 4.0),
    "ocean": ("fields/north_atlantic_sst.csv", 18.0),
}
_SEAFLOW = "logs/seaflow_CMOP_3.tsv"
_LONGER = {"long-paper": ("paper", 2000), "long-coast": ("coast", 30_000)}
_SURE = 0.95

#: How each variant's mission differs from the scenario's own. Any other name is a policy's.
_VARIANTS: dict[str, dict[str, Any]] = {
    "tally, no guidance": {"guidance": False},
    "tally, no half-life": {"half_life": None},
}
# Seeds for each case and variant: five or more where a target rests on it, else one or two.
_ON_A_FIELD = {"tally": 5, "all": 5, "every:15": 1, "every:40": 1, "paper": 1, "skeleton": 1}
PLAN: dict[str, dict[str, int]] = {
    "paper": {"tally": 20, "all": 5, "every:10": 5, "every:20": 5, "paper": 10, "skeleton": 5},
    "long-paper": {"tally": 5},
    "coast": {**_ON_A_FIELD, "every:15": 5, "every:40": 5, "every:4": 2},
    **dict.fromkeys(FIELDS, _ON_A_FIELD),
    "long-coast": {"tally": 5, "tally, no guidance": 5},
    "plume": {"tally": 5, "tally, no half-life": 5},
    "seaflow": {"tally": 1, "all": 1},
}


@dataclass(frozen=True)
class Run:
    case: str
    variant: str
    seed: int
    data: Path

    @property
    def has_its_data(self) -> bool:
        needed = _SEAFLOW if self.case == "seaflow" else FIELDS.get(self.case, [None])[0]
        return needed is None or (self.data / needed).is_file()

    def scenario(self) -> Scenario:
        if self.case == "seaflow":
            scenario = _seaflow(self.data / _SEAFLOW)
        elif self.case in FIELDS:
            path, threshold = FIELDS[self.case]
            scenario = field_scenario(self.data / path, threshold, self.seed)
        else:
            name, readings = _LONGER.get(self.case, (self.case, None))
            scenario = make_scenario(name, self.seed, readings=readings)
        return scenario.with_settings(**_VARIANTS.get(self.variant, {"policy": self.variant}))


def measure(run: Run) -> Figures:
    """Rehearse one survey with real nodes and a real coordinator. Shares are in per cent."""
    scenario, last_tenth = run.scenario(), _LastTenth()
    with threadpool_limits(1):
        outcome = run_in_memory(scenario, last_tenth.watch if run.case == "long-coast" else None)
    totals = outcome.report
    score = _balanced_error if run.case == "seaflow" else Scenario.error
    copies = {copy.encode(): copy for copy in outcome.node_boundaries.values()}
    return {
        "error": 100 * score(scenario, outcome.boundary),
        "node_error": 100 * max(score(scenario, copy) for copy in copies.values()),
        "sites": 100 * totals["sites"] / totals["readings"],
        "uplink": totals["uplink_bytes"],
        "downlink": totals["downlink_bytes"],
        "stream": totals["baseline_stream_bytes"],
        "batch": totals["baseline_batch_bytes"],
        "pushed": len(outcome.pushed or b""),
        "withheld_late": last_tenth.withheld_share,
        **({} if run.case == "seaflow" else _sureness(scenario, outcome.boundary)),
    }


def _seaflow(path: Path) -> Scenario:
    """A log has no truth but its own labels, so this one's holds only at its own readings."""
    fleet = read_fleet([path], None, value="SALINITY", threshold=28.0)
    (track,) = fleet.tracks.values()
    labels = fleet.mission.labels(track.values)
    return Scenario("seaflow", fleet.mission, fleet.tracks, lambda world, time: labels)


def _balanced_error(scenario: Scenario, boundary: Boundary) -> float:
    (track,) = scenario.tracks.values()
    truth = scenario.truth(track.world, track.time)
    wrong = boundary.labels(scenario.mission.frame.to_cells(track.world)) != truth
    return float(wrong[truth > 0].mean() + wrong[truth < 0].mean()) / 2


def _sureness(scenario: Scenario, boundary: Boundary) -> Figures:
    world = scenario.grid()
    cells = scenario.mission.frame.to_cells(world)
    surveyed = boundary.surveyed(cells)
    sure = surveyed & (np.abs(boundary.probability(cells) - 0.5) >= _SURE - 0.5)
    right = sure & (boundary.labels(cells) == scenario.truth(world, scenario.end))
    return {
        "sure": 100 * int(sure.sum()) / max(int(surveyed.sum()), 1),
        "sure_and_right": 100 * int(right.sum()) / max(int(sure.sum()), 1),
    }


@dataclass
class _LastTenth:
    """Sites withheld, and sites sent, after nine tenths of the readings and at each later flush."""

    marks: list[tuple[int, int]] = field(default_factory=list)

    async def watch(self, rehearsal: Rehearsal) -> None:
        # The last flush is left out: it releases the coarse tallies of the hours before.
        if 0.9 * rehearsal.readings <= rehearsal.taken < rehearsal.readings:
            withheld = sum(status.withheld_sites for status in await rehearsal.statuses())
            self.marks.append((withheld, report(rehearsal.service.coordinator.store)["sites"]))

    @property
    def withheld_share(self) -> float:
        if not self.marks:
            return 0.0
        withheld, sent = np.subtract(self.marks[-1], self.marks[0]).tolist()
        return 100 * float(withheld / max(withheld + sent, 1))
