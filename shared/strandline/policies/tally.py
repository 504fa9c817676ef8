"""Policy `tally`: a few sites, into which every reading is counted."""

import numpy as np

from strandline.boundary import Boundary
from strandline.policies.base import Patch, Policy
from strandline.sites import Sites, merge


class TallyPolicy(Policy):
    patch_readings = 512

    def select(self, patch: Patch, guide: Boundary | None = None) -> Sites:
        return merge(patch.points(), np.arange(len(patch)) // 48)
