"""Small surveys of a unit square, taken from readings to a map with no node or coordinator."""

import numpy as np

from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline.protocol.v1.site_codec import decode_sites, encode_sites
from strandline_agent.summarise.policies import make_policy
from strandline_testbed.bench.field_base import DirectBase

SQUARE = Area(True, 0.0, 0.0, 1.0, 1.0)
MISSION = Mission.covering(SQUARE)


def disc(centre, radius):
    return lambda world, time: np.where(np.hypot(*(world - centre).T) < radius, 1, -1)


def sites_of(scenario):
    """The scenario's sites, as they come off the wire."""
    policy = make_policy(scenario.mission)
    return decode_sites([encode_sites(policy.select(patch)) for patch in scenario.patches()])[0]


def site_bodies(sites):
    return [encode_sites(sites[start : start + 500]) for start in range(0, len(sites), 500)]


def fuse(mission, *batches):
    """The field of these sites."""
    bodies = [body for sites in batches for body in site_bodies(sites)]
    return DirectBase(mission, {"a": bodies}).fit().field


def cells(*world):
    return MISSION.projection.to_cells(world)
