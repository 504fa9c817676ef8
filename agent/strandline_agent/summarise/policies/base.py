"""What every policy is given, and what it must give back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from strandline.arrays import Floats, Ints
from strandline.model.boundary import Boundary
from strandline.model.sites import Sites, bare_points

# The side of the first paper's field, in the units that its C = 50 assumes.
PAPER_SIDE = 2.5


@dataclass(frozen=True)
class Patch:
    """A bounded run of one node's readings, in the order in which they were taken."""

    xy: Floats  # whole cells
    time: Floats
    labels: Ints  # +1 or -1
    ordinal: int = 0  # how many readings the node summarised before these

    def __len__(self) -> int:
        return len(self.labels)

    def points(self) -> Sites:
        return bare_points(self.xy, self.time, self.labels)


class Policy(ABC):
    """Turns each patch into sites, once. Policies keep no state between patches."""

    #: A patch closes when it holds this many readings,
    patch_readings: int
    #: or would span more than this share of the area's side.
    patch_extent: float = float("inf")

    def __init__(self, side: float) -> None:
        self.side = side

    @abstractmethod
    def select(self, patch: Patch, guide: Boundary | None = None) -> Sites:
        """The patch's sites. Those that `guide` already explains may be marked as withheld."""

    def in_paper_units(self, patch: Patch) -> Floats:
        """The patch's positions about their mean, as if the area were the paper's field."""
        scaled: Floats = (patch.xy - patch.xy.mean(axis=0)) * (PAPER_SIDE / self.side)
        return scaled
