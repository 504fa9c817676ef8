"""How far scores can be believed, judged from the readings that they are meant to predict."""

import numpy as np
from scipy.special import expit

from strandline.arrays import Floats
from strandline_coordinator.mapping.fusion.descent import Singles

_SLOPES = 2 ** np.linspace(-1.5, 1, 11)


def calibrate(scores: Singles | Floats, counts: Floats, noise: float) -> tuple[float, float]:
    """The log-odds per unit of score that make the counts likeliest, and the log-loss then."""
    seen = counts.any(axis=0)
    chance = noise + (1 - 2 * noise) * expit(np.outer(_SLOPES, scores[seen]))
    losses = -(np.log(chance) @ counts[0, seen] + np.log1p(-chance) @ counts[1, seen])
    # Where the counts cannot tell, scores are taken at their word.
    best = (losses + np.log2(_SLOPES) ** 2).argmin()
    return float(_SLOPES[best]), float(losses[best])
