"""The node's half of the delivery rules: what to send when, and what an ack means."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

from strandline import wire
from strandline.broker import publish_size
from strandline.mission import Mission
from strandline.node_status import Status
from strandline.site_codec import MAX_SITES, inspect_body
from strandline_agent.budget import Budget
from strandline_agent.outbox import Outbox
from strandline_agent.store import NodeStore, new_incarnation

log = logging.getLogger(__name__)

WINDOW = 8  # summaries in flight
ACK_TIMEOUT = 10.0
FIRST_PROBE_GAP, LONGEST_PROBE_GAP = 2.0, 300.0

# Generous sizes, for planning a summary that the budget can pay for.
_ENVELOPE_BYTES, _SITE_BYTES = 140, 12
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
        budget: Budget,
        topic: str,
        status: Callable[[], Status],
    ) -> None:
        self._store = store
        self._mission = mission
        self._outbox = outbox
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
        stream = self._store.stream
        all_acknowledged = stream.acknowledged == stream.numbered
        return self.in_touch and all_acknowledged and not self._outbox.has_unnumbered

    @property
    def budget_binds(self) -> bool:
        return self._budget.is_limited and self._store.stream.budget_binds

    def lose_touch(self) -> None:
        self.in_touch = False
        self.awaiting_since: float | None = None
        self._probe_at, self._probe_gap = -math.inf, FIRST_PROBE_GAP

    def report_soon(self) -> None:
        self._sent_at = self._status_at = -math.inf

    def handle_ack(self, ack: wire.Ack, now: float) -> None:
        stream = self._store.stream
        own = self._outbox.body(ack.sequence)
        if ack.sequence > stream.numbered or (own and ack.digest not in (0, wire.digest(own))):
            self._reincarnate()
            return
        is_new_store = stream.store not in (None, ack.store)
        if is_new_store:
            log.warning("the coordinator has lost its state; resending the summaries held here")
        if is_new_store or ack.sequence < stream.acknowledged or not self.in_touch:
            self._sent = ack.sequence
        made_progress = ack.sequence != stream.acknowledged or not self.in_touch
        stream.store, stream.acknowledged = ack.store, ack.sequence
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
        stream = self._store.stream
        return wire.Uplink(
            *(self._mission.fingerprint, stream.incarnation),
            *(stream.numbered, self._outbox.lowest, self.held_tag),
            status=status,
            inherited=stream.inherited > 0,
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
        stream, outgoing = self._store.stream, []
        self._sent = max(self._sent, self._outbox.lowest - 1)
        skipped = max(0, self._outbox.lowest - 1 - stream.acknowledged)
        while self._sent < stream.acknowledged + skipped + WINDOW:
            if self._sent == stream.numbered and not self._number_next(now):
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
            inherited=sequence <= self._store.stream.inherited,
        )

    def _number_next(self, now: float) -> bool:
        is_due = self.hurry or now - self._flushed_at >= self._mission.flush_interval
        if not (is_due or self._flushing) or not self._outbox.has_unnumbered:
            return False
        if self._budget.is_limited and not self._fit_budget(now):
            return False
        self._outbox.number_next()
        self._flushed_at, self._flushing = now, self._outbox.has_unnumbered
        return True

    def _fit_budget(self, now: float) -> bool:
        """Merge the waiting sites into as many as can be paid for. False to wait for more bytes."""
        available, waiting = self._budget.available(now), self._outbox.unnumbered_sites
        envelopes = _ENVELOPE_BYTES * (1 + min(waiting, available / _SITE_BYTES) // MAX_SITES)
        # A node that is about to stop still has to ask for the boundary and say goodbye.
        affordable = int((available - envelopes - self.hurry * _ENVELOPE_BYTES) // _SITE_BYTES)
        self._store.stream.budget_binds = waiting > affordable
        if waiting > affordable:
            # Many tiny summaries would spend the budget on envelopes.
            enough = min(self._budget.burst / 2, _WORTH_WAITING_FOR)
            if affordable < 4 or (available < enough and not self.hurry):
                return False
            while waiting > affordable and self._outbox.merge_oldest(waiting - affordable):
                waiting = self._outbox.unnumbered_sites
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
        stream, totals = self._store.stream, self._store.totals
        self.former_incarnation = stream.incarnation
        stream.incarnation, stream.inherited = new_incarnation(), stream.numbered
        stream.acknowledged = 0
        # The coordinator adds up all incarnations' counters, and has these already.
        stream.summarised_before = stream.summarised
        stream.baseline_batch = stream.withheld_sites = stream.lost = 0
        totals.traffic, totals.skipped = {}, {}
        self.lose_touch()
