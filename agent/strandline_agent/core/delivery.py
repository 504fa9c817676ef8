"""The node's half of the delivery rules: what to send when, and what an ack means."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from strandline.mission import Mission
from strandline.protocol.status import Status
from strandline.protocol.v1 import wire
from strandline.protocol.v1.site_codec import inspect_body
from strandline.transport.mqtt.broker import publish_size
from strandline_agent.core.budget import Budget
from strandline_agent.storage.outbox import Outbox
from strandline_agent.storage.store import NodeStore, new_incarnation
from strandline_agent.summarise.backlog import Backlog

log = logging.getLogger(__name__)

WINDOW = 8  # summaries in flight
ACK_TIMEOUT = 10.0
FIRST_PROBE_GAP, LONGEST_PROBE_GAP = 2.0, 300.0

# Generous sizes, for planning a summary that the budget can pay for.
_ENVELOPE_BYTES = 120
_WORTH_WAITING_FOR = 600


class Delivery:
    """A node is *in touch* from an ack that matches its outbox until an ack is overdue.

    Out of touch it sends only small probes and numbers nothing, so its sites can still be merged,
    and a restored SD card is found out before it reuses a number.
    """

    def __init__(
        self,
        store: NodeStore,
        mission: Mission,
        outbox: Outbox,
        backlog: Backlog,
        budget: Budget,
        topic: str,
        status: Callable[[], Status],
    ) -> None:
        self._store = store
        self._mission = mission
        self._outbox = outbox
        self._backlog = backlog
        self._budget = budget
        self._topic = topic
        self._status = status

        self.connected = False
        self.held_tag = 0
        self.hurry = False  # send what there is without waiting for the flush interval
        self.wants_settling = False
        self.is_settled = False
        self.former_incarnation: int | None = None
        self._flushed_at = self._sent_at = self._status_at = -math.inf
        self._flushing = False
        self._sent = 0
        self.lose_touch()

    @property
    def is_delivered(self) -> bool:
        ledger = self._store.ledger
        all_acknowledged = ledger.acknowledged == ledger.numbered
        return self.in_touch and all_acknowledged and not self._backlog.has_waiting

    @property
    def budget_binds(self) -> bool:
        return self._budget.is_limited and self._store.ledger.budget_binds

    def lose_touch(self) -> None:
        self.in_touch = False
        self.awaiting_since: float | None = None
        self._probe_at, self._probe_gap = -math.inf, FIRST_PROBE_GAP

    def report_soon(self) -> None:
        self._sent_at = self._status_at = -math.inf

    def handle_ack(self, ack: wire.Ack, now: float) -> None:
        ledger = self._store.ledger
        own = self._outbox.body(ack.sequence)
        if ack.sequence > ledger.numbered or (own and ack.digest not in (0, wire.digest(own))):
            self._reincarnate()
            return
        is_new_store = ledger.store not in (None, ack.store)
        if is_new_store:
            log.warning("the coordinator has lost its state; resending the summaries held here")
        if is_new_store or ack.sequence < ledger.acknowledged or not self.in_touch:
            self._sent = ack.sequence
        made_progress = ack.sequence != ledger.acknowledged or not self.in_touch
        ledger.store, ledger.acknowledged = ack.store, ack.sequence
        self._sent = max(self._sent, ack.sequence)
        self.in_touch = True
        self.is_settled |= ack.settled and ack.current_tag in (0, self.held_tag)
        if self._sent == ack.sequence and (self.is_settled or not self._asked_to_settle):
            self.awaiting_since = None
        elif made_progress:
            self.awaiting_since = now if self._sent > ack.sequence else None

    def poll(self, now: float) -> list[bytes]:
        """The messages that are due. They may be sent once the transaction has committed."""
        if not self.connected:
            return []
        if self.awaiting_since is not None and now - self.awaiting_since > ACK_TIMEOUT:
            self.lose_touch()
        if not self.in_touch:
            return self._probe(now)
        return self._summaries(now) or self._heartbeat(now)

    def goodbye(self, now: float) -> list[bytes]:
        """A last status, whose count includes itself."""
        message = replace(self.heartbeat_with(self._status()), leaving=True, settle=False)
        assert message.status is not None
        size = publish_size(self._topic, len(wire.pack_uplink(message)))
        message.status = replace(message.status, uplink_bytes=message.status.uplink_bytes + size)
        return self._emit(message, now) if self.connected else []

    def heartbeat_with(self, status: Status | None) -> wire.Uplink:
        ledger = self._store.ledger
        return wire.Uplink(
            *(self._mission.fingerprint, ledger.incarnation),
            *(ledger.numbered, self._outbox.lowest, self.held_tag),
            status=status,
            inherited=ledger.inherited > 0,
            settle=self._asked_to_settle and not self.is_settled,
        )

    @property
    def _asked_to_settle(self) -> bool:
        return self.wants_settling and self.is_delivered

    def _probe(self, now: float) -> list[bytes]:
        if now < self._probe_at:
            return []
        sent = self._emit(self.heartbeat_with(self._status_if_due(now)), now)
        if sent:
            self._probe_at = now + self._probe_gap
            self._probe_gap = min(self._probe_gap * 1.5, LONGEST_PROBE_GAP)
        return sent

    def _summaries(self, now: float) -> list[bytes]:
        ledger, outgoing = self._store.ledger, []
        self._sent = max(self._sent, self._outbox.lowest - 1)
        skipped = max(0, self._outbox.lowest - 1 - ledger.acknowledged)
        while self._sent < ledger.acknowledged + skipped + WINDOW:
            if self._sent == ledger.numbered and not self._number_next(now):
                break
            sent = self._emit(self._summary(self._sent + 1, now), now)
            if not sent:
                break
            self._sent += 1
            outgoing += sent
        return outgoing

    def _summary(self, sequence: int, now: float) -> wire.Uplink:
        body = self._outbox.body(sequence)
        assert body is not None
        return replace(
            self.heartbeat_with(self._status_if_due(now)),
            sequence=sequence,
            body=body,
            uptime=round(now) if inspect_body(body).on_uptime else None,
            inherited=sequence <= self._store.ledger.inherited,
        )

    def _number_next(self, now: float) -> bool:
        is_due = self.hurry or now - self._flushed_at >= self._mission.flush_interval
        if not (is_due or self._flushing) or not self._backlog.has_waiting:
            return False
        room = None
        if self._budget.is_limited:
            available = self._budget.available(now)
            room = int(available - _ENVELOPE_BYTES * (1 + self.hurry))
            enough = min(self._budget.burst / 2, _WORTH_WAITING_FOR)
            if self.budget_binds and available < enough and not self.hurry:
                return False
        body = self._backlog.take(room, version=1)
        self._store.ledger.budget_binds = body is None or body.is_coarse
        if body is None:
            return False
        self._outbox.append(body.content, body.readings)
        self._flushed_at, self._flushing = now, self._backlog.has_waiting
        return True

    def _heartbeat(self, now: float) -> list[bytes]:
        if self.awaiting_since is not None:
            return []
        is_due = now - self._sent_at >= self._mission.heartbeat_interval
        # Evidence has first call on a budget.
        has_spare = self._budget.available(now) >= self._budget.burst * 0.75
        if (is_due and has_spare) or (self._asked_to_settle and not self.is_settled):
            return self._emit(self.heartbeat_with(self._status_if_due(now)), now)
        return []

    def _status_if_due(self, now: float) -> Status | None:
        is_due = now - self._status_at >= 2 * self._mission.heartbeat_interval
        return self._status() if is_due or self.budget_binds else None

    def _emit(self, message: wire.Uplink, now: float) -> list[bytes]:
        payload = wire.pack_uplink(message)
        if not self._budget.pay(publish_size(self._topic, len(payload)), now):
            return []
        self._sent_at = now
        if message.status is not None:
            self._status_at = now
        if self.awaiting_since is None and self.in_touch:
            self.awaiting_since = now
        return [payload]

    def _reincarnate(self) -> None:
        """Another copy of this state has used our numbers. Offer all we hold under new ones."""
        log.warning("this state was restored from a copy, or cloned; taking a new incarnation")
        ledger, totals = self._store.ledger, self._store.totals
        self.former_incarnation = ledger.incarnation
        ledger.incarnation, ledger.inherited = new_incarnation(), ledger.numbered
        ledger.acknowledged = 0
        # The coordinator adds up all incarnations' counters, and has these already.
        ledger.summarised_before = ledger.summarised
        ledger.baseline_batch = ledger.withheld_sites = ledger.lost = 0
        totals.traffic, totals.skipped = {}, {}
        self.lose_touch()
