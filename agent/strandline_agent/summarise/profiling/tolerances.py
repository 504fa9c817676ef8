"""How closely a profile must follow the values, the track and the clock."""

import numpy as np

from strandline.arrays import Bools, Floats
from strandline.mission import Mission
from strandline.model.profile import rung
from strandline_agent.summarise.profiling.fitting import Band
from strandline_agent.summarise.profiling.robust import (
    background,
    bends,
    by_block,
    departures,
    median,
    running_median,
    windows,
)

#: The least tolerance is so many deviations of the noise, or so many times the usual departure
#: from a straight line over `_HALF_WINDOW` readings either way, whichever is more.
_DEVIATIONS, _DEPARTURES, _HALF_WINDOW = 3.5, 5.0, 8
#: That window spans at most this share of the area's side, so sparse readings are each followed.
_WINDOW_SHARE = 1 / 50
#: The tolerance doubles where the nearest level is so many tolerances away, so many times at most.
_FAR, _MOST_DOUBLINGS = 3.0, 1
#: A track is followed to this share of the distance in which values change by their tolerance,
_TRACK_SHARE = 0.55
#: but within these many steps between readings, and these many cells or this share of the side.
_LEAST_STEPS, _MOST_STEPS, _LEAST_CELLS, _MOST_SHARE = 0.75, 6.0, 1 / 16, 1 / 128
#: Times are kept to so many intervals between readings, but within these many seconds.
_INTERVALS, _LEAST_SECONDS, _MOST_SECONDS = 4.0, 1.0, 32.0
_BLOCK = 32
#: Near a level, a burst of noise loosens the tolerance at most this many times.
_NOISIEST = 4
#: A shoal stands out by so many tolerances, and is drawn at most this share of one too shallow.
_PROMINENCE, _SHOAL_BAND = 1.5, 0.6


def least_noise(values: Floats, mission: Mission) -> float:
    """What rounding makes of a steady value, if the sensor's last digit is seen to flicker."""
    size = max(median(np.abs(values)), *map(abs, mission.all_levels)) or 1.0
    steps = np.abs(np.diff(values))
    moves = np.sort(steps[steps > 0])
    is_digit = len(moves) > 3 and moves[3] < 1.01 * moves[0] < size / 20
    return max(float(moves[0]) / 4 if is_digit else 0.0, size * 1e-5)


def pace(xy: Floats) -> float:
    """The usual step between readings, in cells. Several are spanned, as fixes may be slower."""
    lag = min(2 * _HALF_WINDOW, len(xy) - 1)
    return median(np.hypot(*(xy[lag:] - xy[:-lag]).T)) / lag if lag else 0.0


def value_tolerances(values: Floats, step: float, mission: Mission, is_known: Bools) -> Floats:
    """A rung near the levels, doubled away from them, in noisier water and on known ground."""
    if mission.tolerance is not None:
        return np.full(len(values), rung(max(mission.tolerance, np.abs(values).max() * 2.0**-36)))
    half = round(min(_HALF_WINDOW, _WINDOW_SHARE * mission.side / max(2 * step, 1e-9)))
    noise, scatter = _DEVIATIONS * bends(values), _DEPARTURES * np.abs(departures(values, half))
    smooth = running_median(values, 2)
    apart = np.abs(smooth[:, None] - np.array(mission.all_levels))
    distance = apart.min(axis=1)
    # A skewed quantity is noisier where it is higher, so it is measured where it matters.
    local_noise, local_scatter = by_block(noise, _BLOCK), by_block(scatter, _BLOCK)
    is_near = distance <= median(distance)
    least = max(median(noise[is_near]), median(scatter[is_near]))
    least = rung(max(least, _DEVIATIONS * least_noise(values, mission)) * 2 ** (1 / 8))

    away = np.minimum(distance / _FAR * 2, least * 2**_MOST_DOUBLINGS)
    # Doublings are rounded down, and must not leave a tolerance that plain noise would break.
    local_noise *= np.where(local_noise > 1.6 * least, 1.6, 1)
    local_noise = np.minimum(local_noise, np.maximum(distance, _NOISIEST * least))
    wanted = np.maximum.reduce([away, local_noise, np.minimum(local_scatter, distance / 2)])
    doublings = np.floor(np.log2(np.maximum(wanted / least, 1)))
    # The boundary says nothing of the other levels, so it does not loosen the line near them.
    doublings += is_known & (distance > _FAR * least)
    return np.asarray(least * 2**doublings)


def value_band(values: Floats, tolerance: Floats, mission: Mission) -> Band:
    """Narrowed on the safe side at each shoal, so that no hazard is smoothed away."""
    low, high, tolerance = values - tolerance, values + tolerance, tolerance.copy()
    close, noise = np.maximum(tolerance / 2, tolerance.min()), median(bends(values))
    for way in [mission.hazard_label] if mission.hazard_label else [1, -1]:
        danger, threshold = way * values, way * (mission.threshold or 0.0)
        backed = running_median(danger, 1)
        is_worst = danger == windows(danger, _HALF_WINDOW // 2).max(axis=1)
        is_worst[1:] &= danger[1:] > danger[:-1]
        # One that stands out keeps its full height. A slighter one must stay beyond the threshold,
        # unless noise alone put it there.
        is_shoal = backed - background(danger, _HALF_WINDOW) > _PROMINENCE * close
        slack = np.where(is_shoal, 0, (danger - threshold) / 2)
        matters = is_shoal | ((backed > threshold + 2 * noise) & (slack < tolerance))
        rows = np.flatnonzero(is_worst & matters)
        safe_edge, other_edge = (low, high) if way > 0 else (high, low)
        safe_edge[rows] = values[rows] - way * np.minimum(slack, close)[rows]
        other_edge[rows] = values[rows] + way * _SHOAL_BAND * close[rows]
        tolerance[rows] = close[rows]
    radius = (high - low) / 2
    return Band(values[:, None], tolerance, (low + radius)[:, None], radius)


def track_tolerance(xy: Floats, values: Floats, tolerance: float, side: float) -> float:
    """In cells: finer where values change quickly, but never following the jitter of the fixes."""
    step, lag = pace(xy), min(_HALF_WINDOW, len(values) - 1)
    change = float(np.abs(values[lag:] - values[:-lag]).mean()) / lag if lag else 0.0
    steps = min(max(_TRACK_SHARE * tolerance / max(change, 1e-300), _LEAST_STEPS), _MOST_STEPS)
    jitter = _DEVIATIONS * median(np.hypot(bends(xy[:, 0]), bends(xy[:, 1])))
    return rung(max(min(max(steps * step, jitter), _MOST_SHARE * side), _LEAST_CELLS))


def time_tolerance(time: Floats) -> float:
    interval = median(np.abs(np.diff(time)))
    return rung(min(max(_INTERVALS * interval, _LEAST_SECONDS), _MOST_SECONDS))
