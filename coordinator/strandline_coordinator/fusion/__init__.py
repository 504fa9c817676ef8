"""From sites to a boundary, and from that to the few bytes that nodes are sent."""

from strandline_coordinator.fusion.downlink import next_push
from strandline_coordinator.fusion.fusion import Fusion

__all__ = ["Fusion", "next_push"]
