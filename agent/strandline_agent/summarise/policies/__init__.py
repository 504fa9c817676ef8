"""Policies decide which sites stand for a patch of readings."""

from strandline.mission import Mission
from strandline_agent.summarise.policies.base import Policy
from strandline_agent.summarise.policies.baselines import EveryKth
from strandline_agent.summarise.policies.paper import PaperPolicy
from strandline_agent.summarise.policies.skeleton import SkeletonPolicy
from strandline_agent.summarise.policies.tally import TallyPolicy

_SELECTIVE: dict[str, type[Policy]] = {
    "tally": TallyPolicy,
    "paper": PaperPolicy,
    "skeleton": SkeletonPolicy,
}


def make_policy(mission: Mission) -> Policy:
    name, _, k = mission.policy.partition(":")
    if name in _SELECTIVE:
        return _SELECTIVE[name](mission.side)
    return EveryKth(mission.side, int(k or 1))
