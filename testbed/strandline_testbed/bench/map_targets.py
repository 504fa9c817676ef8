"""What the maps are meant to achieve, set against what was measured."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from strandline_testbed.bench.map_runs import FIELDS, Figures

Means = Mapping[tuple[str, str], Figures]


@dataclass(frozen=True)
class Target:
    case: str
    what: str
    measured: float
    at_least: float = -math.inf
    at_most: float = math.inf

    def row(self) -> list[str]:
        goal = f"≤ {self.at_most:g}" if self.at_most < math.inf else f"≥ {self.at_least:g}"
        verdict = "met" if self.at_least <= self.measured <= self.at_most else "**missed**"
        return [self.case, self.what, goal, f"{self.measured:.2f}", verdict]


def targets(means: Means) -> list[Target]:
    """Those whose cases were run."""
    return [target for target in _every_target(means) if not math.isnan(target.measured)]


def _every_target(means: Means) -> Iterator[Target]:
    def of(case: str, variant: str = "tally") -> Figures:
        return means.get((case, variant), defaultdict(lambda: math.nan))

    paper, papers_own = of("paper"), of("paper", "paper")
    yield Target("paper", "error, %", paper["error"], at_most=1.8)
    yield Target("paper", "sites, % of readings", paper["sites"], at_most=6)
    yield Target("paper", "pushed boundary, bytes", paper["pushed"], at_most=128)
    yield Target("paper", "error of policy `paper`, %", papers_own["error"], at_most=4)
    yield Target("long-paper", "error, %", of("long-paper")["error"], at_most=0.7)

    for case in ("coast", *FIELDS):
        excess = of(case)["error"] - of(case, "all")["error"]
        yield Target(case, "error above `all`, points", excess, at_most=0.5)
        yield Target(case, "sites, % of readings", of(case)["sites"], at_most=2.5)
    for case in ("paper", "coast", *FIELDS, "seaflow"):
        excess = of(case)["node_error"] - of(case)["error"]
        yield Target(case, "a node's error above the coordinator's, points", excess, at_most=0.5)

    coast, dense, sparse = of("coast"), of("coast", "every:15"), of("coast", "every:40")
    both_ways = coast["uplink"] + coast["downlink"]
    yield Target("coast", "error, %", coast["error"], at_most=7)
    for name, rival, cost, least in (("15", dense, "sites", 3), ("40", sparse, "uplink", 1)):
        yield Target("coast", f"`every:{name}`: {cost} over ours", rival[cost] / coast[cost], least)
        excess = rival["error"] - coast["error"]
        yield Target("coast", f"`every:{name}`: error above ours, points", excess, 0)
    yield Target("coast", "stream over uplink", coast["stream"] / coast["uplink"], 100)
    yield Target("coast", "batch over uplink", coast["batch"] / coast["uplink"], 2.5)
    yield Target("coast", "stream over uplink and downlink", coast["stream"] / both_ways, 30)
    yield Target("coast", "surveyed area given ≥ 0.95 for a class, %", coast["sure"], 50)
    yield Target("coast", "of which right, %", coast["sure_and_right"], 95)

    guided = of("long-coast")
    price = guided["error"] - of("long-coast", "tally, no guidance")["error"]
    yield Target("long-coast", "sites withheld in the last tenth, %", guided["withheld_late"], 60)
    yield Target("long-coast", "error that guidance adds, points", price, at_most=0.2)
    ratio = of("plume", "tally, no half-life")["error"] / of("plume")["error"]
    yield Target("plume", "error without `half_life` over error with it", ratio, 2)
    yield Target("seaflow", "sites, % of readings", of("seaflow")["sites"], at_most=15)
    yield Target("seaflow", "balanced accuracy, %", 100 - of("seaflow")["error"], 90)
