"""What a node has to say about itself, in its status and in its log."""

import logging
from typing import TYPE_CHECKING

from strandline.mission import FINGERPRINTED
from strandline.protocol.enquiry import SPOKEN
from strandline.protocol.status import Status, Trouble
from strandline.transport.traffic import Traffic
from strandline_agent.core.source_watch import SourceWatch
from strandline_agent.storage.journal import count_skips

if TYPE_CHECKING:
    from strandline_agent.core.parts import Parts

log = logging.getLogger(__name__)


class Reporter:
    """It outlasts the node's parts, which an order replaces."""

    parts: "Parts"

    def __init__(self, name: str, now: float) -> None:
        self._name = name
        self._said: set[str] = set()
        self.source = SourceWatch(now)
        self.traffic = Traffic()  # not yet written
        self.troubles = Trouble(0)
        self.has_rival = self.has_source_ended = False

    @property
    def heartbeat_interval(self) -> float:
        return self.parts.mission.heartbeat_interval

    @property
    def summarised(self) -> int:
        ledger = self.parts.store.ledger
        return ledger.summarised - ledger.summarised_before

    def trouble(self, now: float) -> int:
        parts = self.parts
        is_limited = parts.budget.is_limited or parts.limits.bytes_soon is not None
        passing = {
            self.source.trouble(now): not self.has_source_ended,
            Trouble.BUDGET_BINDS: is_limited and parts.store.ledger.budget_binds,
            Trouble.DISK_CAP_BINDS: parts.disk.has_merged,
            Trouble.DISK_LOW: parts.disk.is_low,
            Trouble.DATABASE_REPLACED: parts.store.was_replaced,
            Trouble.TWO_COORDINATORS: self.has_rival,
        }
        return int(self.troubles) + sum(trouble for trouble, is_so in passing.items() if is_so)

    def skipped(self) -> dict[str, int]:
        skipped = dict(self.parts.store.totals.skipped)
        count_skips(skipped, self.parts.journal.unwritten_skips)
        return skipped

    def total_traffic(self) -> Traffic:
        total = Traffic(**self.parts.store.totals.traffic)
        total.add(self.traffic)
        return total

    def status(self, now: float, *, with_outbox: bool = True) -> Status:
        parts, traffic = self.parts, self.total_traffic()
        ledger, journal, withheld = (
            parts.store.ledger,
            parts.journal,
            parts.backlog.withheld_readings,
        )
        backlog = journal.buffered + parts.summariser.waiting + parts.backlog.readings - withheld
        if with_outbox:
            backlog += parts.outbox.unacknowledged_readings
            backlog += parts.outbox_v1.unacknowledged_readings
        left, position = parts.budget.left(now), None
        if journal.position is not None:
            x, y = parts.mission.projection.to_cells(journal.position)[0]
            position = round(x), round(y)
        return Status(
            uplink_bytes=traffic.sent,
            downlink_bytes=traffic.received,
            summarised=self.summarised,
            baseline_batch_bytes=ledger.baseline_batch,
            backlog=backlog,
            tls_bytes=traffic.tls,
            tcp_bytes=traffic.tcp,
            withheld_sites=ledger.withheld_sites,
            lost_readings=ledger.lost,
            trouble=self.trouble(now),
            budget_left=None if left is None else max(0, int(left)),
            position=position,
            skipped=self.skipped(),
            baseline_values_bytes=ledger.baseline_values,
            spikes=ledger.spikes,
            withheld_readings=withheld,
            uptime=round(now),
        )

    def note_twin(self) -> bool:
        """False if it is no news."""
        self.troubles |= Trouble.NAME_SHARED
        return self._say_once(
            f"another live node is also named {self._name!r}. Both nodes' readings are kept, "
            "but give each a name of its own"
        )

    def note_mismatch(self, theirs: int) -> None:
        self._say_once(
            f"the missions differ: this node's fingerprint is {self.parts.mission.fingerprint:08x} "
            f"and the coordinator's {theirs:08x}. Nothing is accepted until {FINGERPRINTED} are "
            "the same on both; readings are kept here"
        )

    def note_no_common_version(self, theirs: tuple[int, ...]) -> None:
        self._say_once(
            f"the coordinator speaks the wire versions {list(theirs)}, and this node "
            f"{list(SPOKEN)}. Upgrade the older of the two; readings are kept here"
        )

    def note_refused_order(self, reason: str) -> None:
        self.troubles |= Trouble.IGNORES_ORDERS * (not self.parts.mission.follow_orders)
        self._say_once(f"an order from the base is refused: {reason}")

    def _say_once(self, message: str) -> bool:
        if message in self._said:
            return False
        self._said.add(message)
        log.error("%s", message)
        return True
