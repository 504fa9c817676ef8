"""Where one patch ends and the next begins."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from strandline.mission import Mission
from strandline_agent.summarise.policies.base import Patch, Policy


def patch_delay(mission: Mission) -> float:
    """How long a patch may stay open. A site has one time, so it must not span much fading."""
    return min(mission.max_delay, (mission.half_life or np.inf) / 2)


def closed_patches(
    readings: Patch, policy: Policy, start: int = 0, *, is_over: bool = False
) -> Iterator[Patch]:
    """The patches from `start` on. The last is left open, unless the readings are over."""
    while start < len(readings):
        length = _closed_length(readings.part(start, start + policy.patch_readings), policy)
        if length is None and not is_over:
            return
        patch = readings.part(start, start + (length or len(readings)), policy.earlier_readings)
        if not is_over or start + len(patch) < len(readings):
            patch = decided(patch, policy)
        yield patch
        start += len(patch)


def decided(patch: Patch, policy: Policy) -> Patch:
    """Without the last readings, if the policy cannot judge them until it sees what follows."""
    length = len(patch) - policy.undecided(patch)
    if not 0 < length < len(patch):
        return patch
    return replace(patch.part(0, length), earlier=patch.earlier)


def _closed_length(readings: Patch, policy: Policy) -> int | None:
    """How many of these readings make the next patch, or None while it is still open."""
    xy, time, mission = readings.xy, readings.time, policy.mission
    span = (np.maximum.accumulate(xy) - np.minimum.accumulate(xy)).max(axis=1)
    beyond = span > policy.patch_extent * mission.side
    beyond |= np.abs(time - time[0]) >= patch_delay(mission)
    if beyond.any():
        return int(beyond.argmax())
    return len(xy) if len(xy) == policy.patch_readings else None
