"""What has arrived since the last commit. Nothing in it may be acknowledged before the next."""

from dataclasses import dataclass, field

from strandline.protocol.v2.records import LostReadings, PullData, PullEnd, PullPlan
from strandline_coordinator.storage.incarnations import Incarnation
from strandline_coordinator.storage.store import StoredSummary


@dataclass
class Batch:
    # To be stored.
    changed: dict[int, Incarnation] = field(default_factory=dict)
    summaries: dict[tuple[int, int], StoredSummary] = field(default_factory=dict)
    pulled: list[tuple[str, PullPlan | PullData | PullEnd]] = field(default_factory=list)
    losses: list[tuple[str, LostReadings]] = field(default_factory=list)
    notes: dict[str, object] = field(default_factory=dict)
    new_sites: int = 0
    new_readings: int = 0
    has_other_threshold: bool = False

    # To be answered.
    heard: dict[int, Incarnation] = field(default_factory=dict)
    polls: dict[int, int] = field(default_factory=dict)  # by incarnation; 0 for an ack unasked
    tags: dict[str, int] = field(default_factory=dict)  # of the boundaries that nodes say they have
    joined: list[Incarnation] = field(default_factory=list)
    settling: list[Incarnation] = field(default_factory=list)
    refusals: dict[str, list[bytes]] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.changed or self.refusals or self.notes)

    def hear(self, incarnation: Incarnation, now: float) -> None:
        self.changed[incarnation.id] = self.heard[incarnation.id] = incarnation
        incarnation.last_heard = now
