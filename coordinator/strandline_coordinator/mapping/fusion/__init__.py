"""From sites to a boundary."""

from strandline_coordinator.mapping.fusion.fusion import Fusion

__all__ = ["Fusion"]
