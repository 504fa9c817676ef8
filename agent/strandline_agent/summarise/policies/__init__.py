"""Policies decide what stands for a patch of readings. `mission.summarising` lists them."""

import pkgutil
import re

from strandline.mission import Mission
from strandline.mission.summarising import POLICIES
from strandline_agent.summarise.policies.base import Policy
from strandline_agent.summarise.policies.own import OwnPolicy


def make_policy(mission: Mission) -> Policy:
    if mission.has_own_policy:
        return OwnPolicy(mission)
    listed = POLICIES[re.sub(r":\d+$", ":K", mission.policy)]
    policy: Policy = pkgutil.resolve_name(f"{__name__}.{listed}")(mission)
    return policy
