"""What a monitor is given to show."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from strandline.arrays import Floats, Ints
from strandline.model.boundary import Boundary
from strandline.protocol.status import Status


class Simulation(Protocol):
    """What only a testbed knows. It is displayed, and never reaches the store or a fit.

    Another thread reads the attributes, so they are replaced and never changed in place.
    """

    progress: float  # from 0 to 1
    statuses: Mapping[str, Status]  # fresher than those that the nodes have sent
    samples: Sequence[Mapping[str, float]]  # the timeline of those

    @property
    def truth(self) -> Callable[[Floats, float], Ints]:
        """The labels of world coordinates at a time."""

    @property
    def error(self) -> Callable[[Boundary, float], float]:
        """The share of the area that a boundary labels wrongly at a time."""


@dataclass(frozen=True)
class Source:
    folder: Path  # the coordinator's state
    clock: Callable[[], float]
    is_connected: Callable[[], bool] | None  # to the broker; None if no coordinator is ours
    simulation: Simulation | None = None
