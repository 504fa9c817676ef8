"""Where one patch ends and the next begins."""

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission
from strandline_agent.summarise.policies.base import Policy


def patch_delay(mission: Mission) -> float:
    """How long a patch may stay open. A site has one time, so it must not span much fading."""
    return min(mission.max_delay, (mission.half_life or np.inf) / 2)


def closed_length(xy: Floats, time: Floats, policy: Policy, max_delay: float) -> int | None:
    """How many of these readings make the next patch, or None while it is still open."""
    xy, time = xy[: policy.patch_readings], time[: policy.patch_readings]
    span = (np.maximum.accumulate(xy) - np.minimum.accumulate(xy)).max(axis=1)
    beyond = (span > policy.patch_extent * policy.side) | (np.abs(time - time[0]) >= max_delay)
    if beyond.any():
        return int(beyond.argmax())
    return len(xy) if len(xy) == policy.patch_readings else None
