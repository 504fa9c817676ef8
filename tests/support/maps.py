"""Small surveys of a unit square, taken from readings to a map with no node or coordinator."""

import numpy as np

from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline.model.boundary import Boundary
from strandline.protocol.v1.site_codec import decode_sites, encode_sites
from strandline_agent.summarise.policies import make_policy
from strandline_coordinator.mapping.fusion import Fusion
from strandline_coordinator.mapping.push.downlink import next_push

SQUARE = Area(True, 0.0, 0.0, 1.0, 1.0)
MISSION = Mission.covering(SQUARE)


def disc(centre, radius):
    return lambda world, time: np.where(np.hypot(*(world - centre).T) < radius, 1, -1)


def sites_of(scenario):
    """The scenario's sites, as they come off the wire."""
    policy = make_policy(scenario.mission)
    return decode_sites([encode_sites(policy.select(patch)) for patch in scenario.patches()])[0]


def fuse(mission, *batches, previous=None):
    fusion = Fusion(mission)
    for sites in batches:
        fusion.add(sites)
    return fusion.fit(previous or Boundary.empty())


def compact(full, budget, pushed=None, visited=()):
    return next_push(full, np.reshape(visited, (-1, 2)), pushed, budget)


def cells(*world):
    return MISSION.frame.to_cells(world)
