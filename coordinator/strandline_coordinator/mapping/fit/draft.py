"""One tile's first draft: the regression on its window, drawn on pixels that overlap its edges."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from strandline.arrays import Floats
from strandline.mission import Mission
from strandline.model.field_tile import STEEPNESS
from strandline_coordinator.mapping.fit.bins import Bins
from strandline_coordinator.mapping.fit.kernels import Kernels
from strandline_coordinator.mapping.fit.observations import Both, Tallies, Values
from strandline_coordinator.mapping.fit.pixels import resample, steps_over
from strandline_coordinator.mapping.fit.quadtree import Leaf
from strandline_coordinator.mapping.fit.regression import Posterior, regress
from strandline_coordinator.mapping.fit.svm import svm_log_odds
from strandline_coordinator.mapping.fit.warp import Warp
from strandline_coordinator.mapping.points import Points, are_tallies, shares_above

_MOST_BINS, _MOST_BINS_IF_EMPTY = 260, 110
_WIDEST, _WIDTH_RATIO = 2.0, 2.2  # in tiles
#: A profile's error, as a share of its tolerance; and the part of that which no averaging removes.
_ERROR, _SHARED_ERROR = 0.35, 0.15
#: More labels than this in one bin say no more about the ground around it.
_MOST_LABELS = 24.0
_LOG_ODDS_VARIANCE = 40.0
_SOFTNESS = 0.04  # of the values' spread, for each unit of a tally's log-odds
_DRIFT = 0.05  # of the values' variance, in one half-life
_CAUTION = 1.2
_VALUE_ROUNDS, _LABEL_ROUNDS, _SETTLING_ROUNDS = 2, 5, 2
_NEAR = 0.4
_THRESHOLD_KINDS, _THRESHOLDS_APART = 3, 12.0


@dataclass(frozen=True)
class Draft:
    labelled_at: float | None  # as in a tile
    planes: Floats  # the estimate and the deviation
    noise: float  # of values, the deviation that the fit leaves; of labels, the share flipped


def draft(points: Points, leaf: Leaf, mission: Mission) -> Draft:
    xy = leaf.square.shares(points["xy"])
    beyond = np.abs(xy - 0.5).max(axis=1) - 0.5
    most = _MOST_BINS if beyond.min() <= 0 else _MOST_BINS_IF_EMPTY
    width = mission.kernel_width and mission.kernel_width / mission.resolution / leaf.square.size
    is_near = beyond <= max(beyond.min(), 0) + _NEAR
    if are_tallies(points)[is_near].all():
        return _from_labels(points, xy, leaf.pixels, most, width, mission)
    return _from_values(points, xy, leaf.pixels, most, width)


def _from_values(points: Points, xy: Floats, pixels: int, most: int, width: float | None) -> Draft:
    is_tally = are_tallies(points)
    kinds = np.zeros(len(points), np.int64)
    kinds[is_tally] = 1 + np.rint(_rungs(points["threshold"][is_tally]) * _THRESHOLD_KINDS)
    bins = Bins.of(xy, kinds, _weights(points), most)
    centres, values = bins.centres(xy), bins.mean(points["value"])
    first = np.count_nonzero(~np.isnan(values))
    tolerance = bins.mean(points["tolerance"])[:first]
    scatter = bins.mean((points["value"] - values[bins.owner]) ** 2)[:first]
    values, members = values[:first], bins.sum(points["freshness"])[:first].clip(1)
    noise = (_ERROR * tolerance) ** 2 / np.sqrt(members) + 0.1 * scatter / np.sqrt(members)

    warp = Warp.for_values(centres[:first], values, noise)
    warped, slope = warp.apply(values), warp.slope(values)
    thresholds = warp.apply(
        bins.mean(points["threshold"])[first:].clip(
            values.min() if warp.floor is not None else -np.inf
        )
    )
    middle = float(warped.mean())
    spread = np.sqrt(np.var([*warped, *np.unique(thresholds)]) + np.mean(noise * slope**2)) + 1e-30
    age = 1 / bins.mean(points["freshness"])[:first] - 1
    seen = Values((warped - middle) / spread, noise * (slope / spread) ** 2 + _DRIFT * age)
    guess = _guess(centres, width, 1.0, 1.6)
    if is_tally.any():
        counts = _counts(points, bins, 0.0)[:, first:]
        labels = Tallies(counts, (thresholds - middle) / spread, _SOFTNESS, 1.0)
        fit = regress(centres, Both(seen, labels), guess, 0.003, _LABEL_ROUNDS, _SETTLING_ROUNDS)
    else:
        fit = regress(centres, seen, guess, 0.003, _VALUE_ROUNDS, 0)

    mean, variance = _drawn(fit, pixels)
    estimate, deviation = warp.undo(
        middle + spread * mean, _CAUTION * spread * np.sqrt(variance + fit.nugget), values.max()
    )
    shared = _SHARED_ERROR * float(np.median(tolerance))
    left_over = float(np.median(spread / slope)) * fit.nugget**0.5
    return Draft(None, np.array([estimate, np.hypot(deviation, shared)]), left_over)


def _from_labels(
    points: Points, xy: Floats, pixels: int, most: int, width: float | None, mission: Mission
) -> Draft:
    is_tally = are_tallies(points)
    # Labels cannot speak of a level beyond those that they were counted by.
    known = points["threshold"][is_tally]
    level = float(np.clip(mission.threshold or 0, known.min(), known.max()))
    rungs = _rungs(np.append(np.where(is_tally, points["threshold"], level), level))
    kinds = np.rint(rungs[:-1] * _THRESHOLD_KINDS).astype(np.int64)
    bins = Bins.of(xy, kinds, _weights(points), most)
    centres, counts = bins.centres(xy), _counts(points, bins, level)
    steepness = np.full((len(steps_over(pixels)),) * 2, STEEPNESS)
    is_svm = mission.fusion == "svm" or (mission.fusion is None and mission.policy == "paper")
    if is_svm and not rungs.any():
        return Draft(level, np.array([svm_log_odds(centres, counts, width, pixels), steepness]), 0)

    thresholds = _THRESHOLDS_APART * (bins.mean(rungs[:-1]) - rungs[-1])
    seen = Tallies(counts, thresholds, 1.0, _LOG_ODDS_VARIANCE)
    guess = _guess(centres, width, _LOG_ODDS_VARIANCE, 1.2)
    fit = regress(centres, seen, guess, 0.1, _LABEL_ROUNDS, _SETTLING_ROUNDS)
    mean, variance = _drawn(fit, pixels)
    log_odds = STEEPNESS * mean / np.sqrt(variance + 0.3)
    return Draft(level, np.array([log_odds, steepness]), 0 if width else seen.flips)


def _rungs(thresholds: Floats) -> Floats:
    """From 0 for the lowest to 1 for the highest."""
    if not len(thresholds) or not np.ptp(thresholds):
        return np.zeros(len(thresholds))
    rungs: Floats = (thresholds - thresholds.min()) / np.ptp(thresholds)
    return rungs


def _weights(points: Points) -> Floats:
    weights: Floats = (
        np.minimum(points["readings"], _MOST_LABELS, dtype=float) * points["freshness"]
    )
    return weights


def _counts(points: Points, bins: Bins, level: float) -> Floats:
    """Each bin's faded numbers of readings above and below. Values are labelled by `level`."""
    above = bins.mean(shares_above(points, level))
    counts: Floats = np.array([above, 1 - above]) * np.minimum(bins.totals, _MOST_LABELS)
    return counts


def _guess(centres: Floats, width: float | None, variance: float, fall: float) -> Kernels:
    """Kernels from as narrow as the bins can show to wider than the tile, the narrow ones weak."""
    if width is None:
        gaps = np.asarray(KDTree(centres).query(centres, 2)[0])[:, 1]
        width = float(np.clip(0.8 * np.quantile(gaps.clip(max=1), 0.3), 1 / 128, 1 / 8))
    count = int(np.clip(np.ceil(np.log(_WIDEST / width) / np.log(_WIDTH_RATIO)), 1, 7))
    widths = np.geomspace(width, max(_WIDEST, 2 * width), count + 1)
    shares = np.minimum(widths / widths[-2], 1) ** fall
    return Kernels(widths, variance * shares)


def _drawn(fit: Posterior, pixels: int) -> tuple[Floats, Floats]:
    """The mean and the variance. The variance is dear, so it is found at every fourth pixel."""
    steps = steps_over(pixels)
    variance = resample(fit.variance(steps[::4]), steps[::4], steps, steps)
    return fit.mean(steps), variance
