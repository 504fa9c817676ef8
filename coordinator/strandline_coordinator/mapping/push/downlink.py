"""What nodes are sent, and when. See docs/method.md."""

import math
from bisect import bisect_left
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
from scipy.ndimage import label

from strandline.arrays import Bools, Floats
from strandline.errors import WireError
from strandline.model.boundary import LOG_ODDS_STEP, Boundary
from strandline.protocol.v1.grid_coder import encode_grid
from strandline_coordinator.mapping.push.mimic import Mimic, resample

#: Kernels along the longer side, and levels of weight, from the smallest copy to the largest.
_LADDER = [
    *((kernels, 5) for kernels in (1, 4, 6, 8, 11, 15, 20, 26, 33, 40, 48, 56, 64, 72, 82, 94)),
    *((108, 6), (124, 7), (144, 10), (168, 12), (192, 15)),
]
_MOST_COVERAGE_SIDE = 48
_SAMPLES = 60_000
#: Log-odds at which a spot of one class amid the other is something that nodes must know of.
_ISLAND = 2.0


@dataclass(frozen=True)
class _Flaws:
    """How a copy differs from the full map, where that is surveyed."""

    labels: float  # the share that differ
    probability: float  # the mean difference
    surveyed: float  # the area that only one of them has surveyed, as a share
    islands: int  # how many the copy lacks
    visited: float  # the error to expect of it where readings were, beyond the full map's

    def beyond(self, limits: "_Flaws") -> Bools:
        return np.array(astuple(self)) > np.array(astuple(limits))


_FRESH = _Flaws(labels=0.006, probability=0.03, surveyed=math.inf, islands=0, visited=0.003)
#: The limit on labels is 1 %, less what sampling may hide.
_WORN = _Flaws(labels=0.0088, probability=0.06, surveyed=0.04, islands=0, visited=0.005)
_SLIGHT = _Flaws(labels=0, probability=0.01, surveyed=0.01, islands=0, visited=0.001)


def next_push(full: Boundary, visited: Floats, pushed: bytes | None, budget: int) -> bytes:
    """What nodes should hold: `pushed` again, unless it is worn and a new copy mends that.

    `visited` is a sample of the places where readings were taken.
    """
    judge = _Judge(full, visited)
    try:
        held = Boundary.decode(pushed) if pushed and len(pushed) <= budget else None
    except WireError:
        held = None
    if pushed is None or held is None:
        return _compact(full, judge, budget)
    flaws = judge.flaws(held)
    if not (worn := flaws.beyond(_WORN)).any():
        return pushed
    fresh = _compact(full, judge, budget)
    new = judge.flaws(Boundary.decode(fresh))
    # Under a tight budget every copy is worn, and a slight gain is not worth the fleet's bytes.
    to_beat = _Flaws(*np.add(astuple(new), astuple(_SLIGHT)))
    return fresh if (worn & flaws.beyond(to_beat)).any() else pushed


def _compact(full: Boundary, judge: "_Judge", budget: int) -> bytes:
    """The smallest faithful copy of `full`, or failing that the best in `budget` bytes."""
    mimic, coverage = Mimic(full), _affordable(full.coverage, budget // 4)

    @cache
    def attempt(rung: int) -> tuple[bytes, _Flaws]:
        copy = mimic.at(*_LADDER[rung], coverage)
        return copy.encode(tight=True), judge.flaws(copy)

    def is_far_enough(rung: int) -> bool:
        encoded, flaws = attempt(rung)
        return len(encoded) > budget or not flaws.beyond(_FRESH).any()

    rung = bisect_left(range(len(_LADDER) - 1), True, key=is_far_enough)
    while rung and len(attempt(rung)[0]) > budget:
        rung -= 1
    return attempt(rung)[0]


def _affordable(coverage: Bools, budget: int) -> Bools:
    """The surveyed area, coarsened only if it must be to fit."""
    coarse, side = coverage, min(max(coverage.shape), _MOST_COVERAGE_SIDE)
    while True:
        if side < max(coverage.shape):
            rows, columns = (math.ceil(n * side / max(coverage.shape)) for n in coverage.shape)
            coarse = resample(coverage, (rows, columns)) > 0.4
        if len(encode_grid(coarse.astype(int).tolist(), 0, 1)) <= budget:
            return coarse
        side = side * 4 // 5


class _Judge:
    """Compares copies with the full map, at places that line up with no grid."""

    def __init__(self, full: Boundary, visited: Floats) -> None:
        self._full = full
        # Roberts's sequence covers a square more evenly than random points do.
        self._shares = np.outer(np.arange(_SAMPLES), (0.7548776662466927, 0.5698402909980532)) % 1
        places = _within(full, self._shares)
        self._places = places[full.surveyed(places)]
        self._probability = full.probability(self._places)
        self._summits = _summits(full)
        # Fleets linger at what they look for, however small its area, so each class counts half.
        lean = 2 * full.probability(visited) - 1
        self._visited, self._above = visited, lean > 0
        self._stakes = np.abs(lean) / (2 * np.bincount(self._above)[self._above.astype(int)])

    def flaws(self, copy: Boundary) -> _Flaws:
        probability, count = copy.probability(self._places), max(len(self._places), 1)
        return _Flaws(
            labels=np.count_nonzero((probability > 0.5) != (self._probability > 0.5)) / count,
            probability=float(np.abs(probability - self._probability).sum()) / count,
            surveyed=self._unshared(self._full, copy) + self._unshared(copy, self._full),
            islands=int(np.sum(copy.labels(self._summits) != self._full.labels(self._summits))),
            visited=float(self._stakes @ ((copy.labels(self._visited) > 0) != self._above)),
        )

    def _unshared(self, one: Boundary, other: Boundary) -> float:
        """The share of what `one` has surveyed that `other` has not."""
        places = _within(one, self._shares[: _SAMPLES // 16])
        places = places[one.surveyed(places)]
        return np.count_nonzero(~other.surveyed(places)) / max(len(places), 1)


def _summits(full: Boundary) -> Floats:
    """The surest place in each stretch of one class. A shoal is too small to show in a share."""
    rows, columns = full.weights.shape
    log_odds = resample(full.weights, (rows, columns)) * (full.gain * LOG_ODDS_STEP)
    log_odds *= resample(full.coverage, (rows, columns)) > 0.5
    (above, count), (below, _) = label(log_odds > 0), label(log_odds < 0)
    stretch, sureness = np.where(below, below + count, above).ravel(), np.abs(log_odds).ravel()
    sure = np.flatnonzero(sureness >= _ISLAND)
    sure = sure[np.argsort(-sureness[sure], kind="stable")]
    row, column = np.divmod(sure[np.unique(stretch[sure], return_index=True)[1]], columns)
    return _within(full, (np.column_stack([column, row]) + 0.5) / (columns, rows))


def _within(boundary: Boundary, shares: Floats) -> Floats:
    left, bottom, right, top = boundary.extent
    return shares * (right - left, top - bottom) + (left, bottom)
