"""Policy `profile`: the values themselves, as straight runs. See docs/policies.md."""

import numpy as np

from strandline.arrays import Bools, Floats, Ints
from strandline.model.profile import Line, Profile
from strandline.protocol.v1.site_codec import MAX_TIME
from strandline.selection import fill
from strandline_agent.summarise.guidance import Guide, is_known
from strandline_agent.summarise.policies.base import Patch, Policy, Selection
from strandline_agent.summarise.profiling import screening, tolerances
from strandline_agent.summarise.profiling.fitting import Band, fit_line, run_ends
from strandline_agent.summarise.profiling.robust import median

#: A value so many times the usual size is a logger's code for "none", however often it comes.
_ABSURD = 1e9
_SEED_STRIDE = 16
_SEED_MISS = 1.0


class ProfilePolicy(Policy):
    patch_readings = 1024
    earlier_readings = 48

    def undecided(self, patch: Patch) -> int:
        """What looks like a spike at the very end may be the start of a shoal."""
        values = patch.with_earlier().values[-self.earlier_readings :]
        is_spike = self._screen(values)[1][-2:]
        return len(is_spike) - int(is_spike.argmax()) if is_spike.any() else 0

    def summarise(self, patch: Patch, guide: Guide | None = None) -> Selection:
        whole, mission = patch.with_earlier(), self.mission
        first = len(whole) - len(patch)
        values, is_spike = self._screen(whole.values)
        if is_spike[first:].all():
            return Selection(spikes=len(patch))
        is_stray = screening.stray_fixes(whole.xy)
        xy, time = screening.mended(whole.xy, is_stray), whole.time.clip(0, MAX_TIME)

        known = is_known(guide, xy, mission.labels(values - mission.offset))
        tolerance = tolerances.value_tolerances(values, tolerances.pace(xy), mission, known)
        reach = tolerances.track_tolerance(xy, values, tolerance.min(), mission.side)
        seconds = tolerances.time_tolerance(time)

        breaks = np.flatnonzero((screening.gaps(time) | screening.jumps(xy))[first:]) + 1
        profiles = [
            Profile(
                time=_time_line(time[rows], seconds),
                track=_track_line(xy[rows], reach),
                values=_value_line(tolerances.value_band(values[rows], tolerance[rows], mission)),
            )
            for rows in np.split(np.arange(first, len(whole)), breaks)
        ]
        return Selection(profiles=profiles, spikes=int((is_spike | is_stray)[first:].sum()))

    def _screen(self, values: Floats) -> tuple[Floats, Bools]:
        """The values with their spikes mended, and which those were."""
        usual = max(median(np.abs(values)), *map(abs, self.mission.all_levels)) or 1.0
        is_spike = np.abs(values) > min(_ABSURD * usual, 1e30)
        if not is_spike.all():
            values = screening.mended(values, is_spike)
            is_spike |= screening.spikes(values, tolerances.least_noise(values, self.mission))
        return values if is_spike.all() else screening.mended(values, is_spike), is_spike


def _value_line(band: Band) -> Line:
    return fit_line(band, run_ends(band))


def _time_line(time: Floats, tolerance: float) -> Line:
    band = Band.around(time[:, None], np.full(len(time), tolerance))
    return fit_line(band, np.array([0, len(time) - 1]), fineness=0)


def _track_line(xy: Floats, tolerance: float) -> Line:
    return fit_line(Band.around(xy, np.full(len(xy), tolerance)), _first_vertices(xy, tolerance))


def _first_vertices(xy: Floats, tolerance: float) -> Ints:
    """Spread by filling, and as many as the track's usual bending calls for."""
    marks, lag = xy[::_SEED_STRIDE], 1
    while 2 * lag < len(marks):
        bend = np.hypot(*(marks[: -2 * lag] + marks[2 * lag :] - 2 * marks[lag:-lag]).T) / 2
        if median(bend) > _SEED_MISS * tolerance:
            return np.union1d(fill(marks, len(marks) // (2 * lag)) * _SEED_STRIDE, [0, len(xy) - 1])
        lag += 1 + lag // 4
    return np.array([0, len(xy) - 1])
