"""A scale on which a window's values are about equally rough, whether they are high or low."""

import math
from dataclasses import dataclass

import numpy as np

from strandline.arrays import Floats
from strandline_coordinator.mapping.fit.kernels import squared_gaps

#: Logarithms are tried from these depths below the lowest value, in spans of the values.
_DEPTHS = (0.3, 0.03, 0.003, 0.0003)
_CLEAR_GAIN = 0.15  # in log-likelihood for each bin
_FEWEST = 8


@dataclass(frozen=True)
class Warp:
    """The logarithm of the height above `floor`; with no floor, the value itself."""

    floor: float | None = None

    @classmethod
    def for_values(cls, xy: Floats, values: Floats, noise: Floats) -> "Warp":
        """The one that makes the steps between neighbours likeliest, as in Box and Cox's method."""
        span = float(np.ptp(values))
        if len(values) < _FEWEST or not span or not -0.02 * span <= values.min() < span:
            return cls()
        neighbours = squared_gaps(xy).argpartition(3)[:, :3]

        def misfit(warp: Warp) -> float:
            warped, slope = warp.apply(values), warp.slope(values)
            steps = np.abs(warped[neighbours] - warped[:, None]).mean(axis=1)
            roughness = np.hypot(steps, np.sqrt(noise) * slope).mean()
            return math.log(roughness) - float(np.log(slope).mean())

        floors = {min(values.min() - depth * span, 0) for depth in _DEPTHS}
        best = min(map(cls, sorted(floors)), key=misfit)
        return best if misfit(best) < misfit(cls()) - _CLEAR_GAIN else cls()

    def apply(self, values: Floats) -> Floats:
        return values if self.floor is None else np.log(self._heights(values))

    def slope(self, values: Floats) -> Floats:
        return np.ones_like(values) if self.floor is None else 1 / self._heights(values)

    def undo(self, mean: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        """The median, and a deviation that covers the longer, upper tail."""
        if self.floor is None:
            return mean, deviation
        height = np.exp(mean)
        return self.floor + height, height * np.expm1(np.minimum(deviation, 3))

    def _heights(self, values: Floats) -> Floats:
        return np.maximum(values - (self.floor or 0), 1e-30)
