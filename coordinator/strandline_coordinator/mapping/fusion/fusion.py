"""The fleet's evidence in, a boundary out."""

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission
from strandline.model.boundary import LOG_ODDS_STEP, Boundary
from strandline.model.sites import Sites
from strandline_coordinator.mapping.fusion.evidence import Evidence
from strandline_coordinator.mapping.fusion.lattice import MOST_READINGS, Lattice
from strandline_coordinator.mapping.fusion.logistic import logistic_log_odds
from strandline_coordinator.mapping.fusion.svm import svm_log_odds

_METHODS = {"logistic": logistic_log_odds, "svm": svm_log_odds}
_VISITS = 8000


class Fusion:
    """Takes sites in any order. Its memory, and the time that a fit takes, are bounded."""

    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._evidence = Evidence(mission.extent, mission.half_life)

    @property
    def weight(self) -> float:
        """How many readings now count, after fading."""
        return self._evidence.weight

    def add(self, sites: Sites) -> None:
        self._evidence.add(sites)

    def visited(self) -> Floats:
        """A bounded sample of the places where the readings that still count were taken."""
        squares = self._evidence.squares()
        totals = np.minimum(squares.exact.sum(axis=0), MOST_READINGS).cumsum()
        if not len(totals):
            return squares.xy
        marks = (np.arange(_VISITS) + 0.5) / _VISITS * totals[-1]
        places: Floats = squares.xy[np.searchsorted(totals, marks)]
        return places

    def fit(self, previous: Boundary) -> Boundary:
        """The map of all the evidence. `previous` says where withheld readings can have been."""
        if not self.weight:
            return Boundary.empty()
        mission = self._mission
        lattice = Lattice.over(self._evidence.squares(), previous)
        width = mission.kernel_width and mission.kernel_width / mission.resolution / lattice.pixel
        log_odds = _METHODS[mission.fusion or ("svm" if mission.policy == "paper" else "logistic")](
            lattice.counts, width
        )
        weights = np.rint(log_odds / LOG_ODDS_STEP).clip(-127, 127).astype(np.int8)
        return Boundary(lattice.extent, weights, 1, lattice.surveyed())
