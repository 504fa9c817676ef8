"""The fleet's evidence in, a boundary out."""

import numpy as np
from scipy.ndimage import gaussian_filter

from strandline.boundary import LOG_ODDS_STEP, Boundary
from strandline.mission import Mission
from strandline.sites import Sites
from strandline_coordinator.fusion.evidence import Evidence
from strandline_coordinator.fusion.lattice import Lattice


class Fusion:
    def __init__(self, mission: Mission) -> None:
        self._mission = mission
        self._evidence = Evidence(mission.extent, mission.half_life)

    @property
    def weight(self) -> float:
        """How many readings now count, after fading."""
        return self._evidence.weight

    def add(self, sites: Sites) -> None:
        self._evidence.add(sites)

    def fit(self, previous: Boundary) -> Boundary:
        if not self.weight:
            return Boundary.empty()
        lattice = Lattice.over(self._evidence.squares(), previous)
        smooth = sum(gaussian_filter(lattice.counts, (0, s, s)) / s for s in (3, 8, 24)) + 1e-6
        weights = np.rint(2 * np.log(smooth[0] / smooth[1]) / LOG_ODDS_STEP).clip(-127, 127)
        return Boundary(lattice.extent, weights.astype(np.int8), 1, lattice.surveyed())
