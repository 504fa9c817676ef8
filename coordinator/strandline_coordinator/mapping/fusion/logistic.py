"""Gaussian-kernel logistic fusion, which chooses its own smoothness. See docs/method.md."""

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter, maximum_filter, uniform_filter
from scipy.special import expit

from strandline.arrays import Bools, Floats
from strandline_coordinator.mapping.fusion.calibration import calibrate
from strandline_coordinator.mapping.fusion.descent import Singles
from strandline_coordinator.mapping.fusion.kernels import Kernels, regress

_WIDTHS: Floats = np.array([1.0, 2, 4, 8, 16, 32, 64, 128])  # in pixels, as are all lengths here
#: Kernels narrower than the knee get less and less say. These are tried, smoothest first.
_KNEES = (64.0, 36.0, 20.0, 11.0, 6.0)
_AMPLITUDE, _FALL = 4.0, 1.25
_FOLDS, _BLOCK = 2, 6
#: Each step to a rougher map must predict held-out blocks better by this much log-likelihood.
_CLEAR_GAIN = 14.0
_PLAIN_STEPS, _TRIAL_STEPS, _FINAL_STEPS = 10, 10, 30
_SPOT_WINDOWS = (1, 2, 3, 5, 9)
_SPOT_AMPLITUDE, _SPOT_WIDEST = 16.0, 4.0
#: A spot must gain this much log-likelihood beyond the log of the number of places tested.
_SPOT_BAR = 2.0
_SUREST, _LEAST_BELIEF = 8.0, 0.2
_NOISE_BLUR = 3.0
_LEAST_NOISE, _MOST_NOISE = 0.002, 0.35


def logistic_log_odds(counts: Floats, width: float | None) -> Floats:
    """Each pixel's log-odds of truly being +1. `width` fixes that of the narrowest kernels."""
    noise = _label_noise(counts)
    if width is None:
        widths = _WIDTHS
        knee, slope = _cross_validate(counts, noise, widths[1:], _KNEES)
    else:
        knee = max(width, _WIDTHS[0])
        widths = np.array([knee, max(4 * knee, _WIDTHS[-1])])
        _, slope = _cross_validate(counts, noise, widths, (knee,))
    kernels = Kernels(counts.shape[1:], widths)
    prior = _prior(kernels, knee)
    weights = _fit(kernels, counts, prior, noise, _FINAL_STEPS)
    if width is None and (spots := _spots(kernels.draw(weights), counts, noise)).any():
        prior = np.maximum(prior, _spot_prior(kernels, spots))
        weights = regress(
            kernels, counts, prior, np.where(spots, 0.0, noise), weights, _FINAL_STEPS
        )
    return _tempered(slope * kernels.draw(weights).astype(np.float64), counts, knee)


def _tempered(log_odds: Floats, counts: Floats, knee: float) -> Floats:
    """The best fit is as sure between the tracks as on them, so doubt is added with distance."""
    distance = np.asarray(distance_transform_edt(counts.sum(axis=0) == 0))
    belief = np.maximum(1 / np.hypot(1, distance / knee), _LEAST_BELIEF)
    tempered: Floats = log_odds.clip(-_SUREST, _SUREST) * belief
    return tempered


def _label_noise(counts: Floats) -> float:
    """The share of labels that are flipped, judged from the readings farthest from a boundary."""
    margin = counts[0] - counts[1]
    positive = gaussian_filter(margin, _NOISE_BLUR, mode="constant") > 0
    readings = counts.sum(axis=0)
    to_positive, to_negative = (
        np.asarray(distance_transform_edt(~side)) if side.any() else np.full(side.shape, np.inf)
        for side in (positive & (readings > 0), ~positive & (readings > 0))
    )
    clearance = np.where(positive, to_negative, to_positive)
    far = clearance >= np.median(clearance[readings > 0]) if readings.any() else positive
    dissent = np.where(positive, counts[1], counts[0])[far].sum()
    return float(np.clip((dissent + 0.2) / (readings[far].sum() + 10), _LEAST_NOISE, _MOST_NOISE))


def _prior(kernels: Kernels, knee: float) -> Singles:
    amplitudes = _AMPLITUDE * np.minimum(kernels.widths / knee, 1) ** _FALL
    return kernels.for_each_kernel(amplitudes)


def _fit(kernels: Kernels, counts: Floats, prior: Singles, noise: float, steps: int) -> Singles:
    """Start from the convex fit that allows for no noise.

    Allowing for it from the start can write off a whole island as flipped labels, for good.
    """
    plain = regress(kernels, counts, prior, 0.0, np.zeros_like(prior), _PLAIN_STEPS)
    return regress(kernels, counts, prior, noise, plain, steps)


def _cross_validate(
    counts: Floats, noise: float, widths: Floats, knees: tuple[float, ...]
) -> tuple[float, float]:
    """The knee that best predicts held-out blocks, and the slope that calibrates its scores.

    Held-out pixels would be too easy, as their neighbours along the track give them away.
    Trials run at half size, which is six times as fast.
    """
    counts = counts.reshape(2, counts.shape[1] // 2, 2, -1, 2).sum(axis=(2, 4))
    kernels = Kernels(counts.shape[1:], widths / 2)
    rows, columns = np.indices(kernels.shape) // (_BLOCK // 2)
    held_out = [(rows - columns) % _FOLDS == fold for fold in range(_FOLDS)]
    trials = []
    for roughness, knee in enumerate(knees):
        prior, scores = _prior(kernels, knee / 2), np.zeros(kernels.shape, np.float32)
        for blocks in held_out:
            weights = _fit(kernels, counts * ~blocks, prior, noise, _TRIAL_STEPS)
            scores[blocks] = kernels.draw(weights)[blocks]
        slope, loss = calibrate(scores, counts, noise)
        trials.append((loss + _CLEAR_GAIN * roughness, knee, slope))
    return min(trials)[1:]


def _spots(scores: Singles, counts: Floats, noise: float) -> Bools:
    """Small places where readings contradict the map by more than noise would, such as shoals.

    Cross-validation cannot find these: nothing outside a shoal predicts it.
    """
    expected = noise + (1 - 2 * noise) * expit(scores.astype(np.float64))
    bar = np.log1p(np.count_nonzero(counts.sum(axis=0))) + _SPOT_BAR
    spots = np.zeros(scores.shape, np.bool_)
    for chance, doubted in ((1 - noise, scores < 1), (noise, scores > -1)):
        gain = counts[0] * np.log(chance / expected)
        gain += counts[1] * np.log((1 - chance) / (1 - expected))
        for window in _SPOT_WINDOWS:
            significant = uniform_filter(gain, window, mode="constant") * window**2 > bar
            if significant.any():
                spots |= maximum_filter(significant, window | 1) & (gain > 0) & doubted
    return spots


def _spot_prior(kernels: Kernels, spots: Bools) -> Singles:
    """Frees the narrow kernels that lie over a spot."""
    over = kernels.gather_squared(spots.astype(np.float32)) > 0.1
    return over * kernels.for_each_kernel(
        np.where(kernels.widths <= _SPOT_WIDEST, _SPOT_AMPLITUDE, 0)
    )
