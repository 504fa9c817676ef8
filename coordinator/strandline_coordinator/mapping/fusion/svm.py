"""The first paper's fusion: a Gaussian-kernel support vector machine."""

import numpy as np

from strandline.arrays import Floats, Ints
from strandline_coordinator.mapping.fusion.calibration import calibrate

_C = 50.0
_NOISE = 0.05
_MOST_POINTS = 3000
_MOST_TRIAL_POINTS = 1200
_WIDTHS = (90.0, 45.0, 22.0, 11.0)  # in pixels, as are all lengths here
_FOLDS, _BLOCK = 3, 16


def svm_log_odds(counts: Floats, width: float | None) -> Floats:
    """Each pixel's decision value, scaled to log-odds."""
    if width is None:
        width = _cross_validate(counts)
    scores = _scores(counts, width, _MOST_POINTS)
    return scores * 3 * calibrate(3 * scores, counts, _NOISE)[0]


def _cross_validate(counts: Floats) -> float:
    """The widest kernel that labels held-out blocks within a standard error of the best."""
    rows, columns = np.indices(counts.shape[1:]) // _BLOCK
    held_out = [(rows - columns) % _FOLDS == fold for fold in range(_FOLDS)]
    mistakes: list[float] = []
    for width in _WIDTHS:
        scores = sum(_scores(counts * ~out, width, _MOST_TRIAL_POINTS) * out for out in held_out)
        mistakes.append(float(np.where(scores > 0, counts[1], counts[0]).sum()))
    good_enough = min(mistakes) + np.sqrt(min(mistakes))
    return next(w for w, wrong in zip(_WIDTHS, mistakes, strict=True) if wrong <= good_enough)


def _scores(counts: Floats, width: float, most: int) -> Floats:
    from sklearn.svm import SVC  # A second's start-up, which logistic fusion should not pay.

    points, labels, weights = _training_set(counts, most)
    if len(set(labels.tolist())) < 2:
        return np.full(counts.shape[1:], float(np.sign(labels.sum())))
    gamma = 0.5 / max(width, 1) ** 2
    svm = SVC(C=_C, gamma=gamma).fit(points, labels, sample_weight=weights)
    up, across = (
        np.exp(-np.minimum(gamma * np.subtract.outer(np.arange(pixels), centres) ** 2, 50))
        for pixels, centres in zip(counts.shape[1:], svm.support_vectors_.T, strict=True)
    )
    scores: Floats = (up * svm.dual_coef_[0]) @ across.T + svm.intercept_[0]
    return scores


def _training_set(counts: Floats, most: int) -> tuple[Floats, Ints, Floats]:
    """At most `most` weighted points: each class's mean in the smallest squares that allow it."""
    layer, row, column = np.nonzero(counts > 1e-3)
    readings, size = counts[layer, row, column], 1
    while True:
        keys = np.ravel_multi_index((layer, row // size, column // size), counts.shape)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) <= most:
            break
        size += 1
    weights = np.bincount(group, readings).astype(np.float64)
    points = np.column_stack([np.bincount(group, readings * at) / weights for at in (row, column)])
    # The solver's time grows with C times the weights, so their mean is held to one.
    return points, 1 - 2 * layer[first], weights / max(weights.sum() / max(len(weights), 1), 1)
