"""Policies `all` and `every:K`, which the others are measured against."""

from strandline.model.boundary import Boundary
from strandline.model.sites import Sites
from strandline_agent.summarise.policies.base import Patch, Policy


class EveryKth(Policy):
    """Keeps the node's first reading, and every Kth after it."""

    patch_readings = 50

    def __init__(self, side: float, k: int) -> None:
        super().__init__(side)
        self.k = k

    def select(self, patch: Patch, guide: Boundary | None = None) -> Sites:
        return patch.points()[-patch.ordinal % self.k :: self.k]
