"""A node's logic, with no socket, thread or clock: time and events go in, messages come out."""

import logging
import math
import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from strandline.errors import StrandlineError, WireError
from strandline.mission import FINGERPRINTED, Mission
from strandline.model.boundary import Boundary
from strandline.protocol.status import Status, Trouble
from strandline.protocol.v1 import wire
from strandline.storage.database import is_damage
from strandline.storage.state_folder import lock_folder
from strandline.transport.limits import Limits
from strandline.transport.mqtt.broker import check_node_name, up_topic
from strandline.transport.traffic import Traffic
from strandline_agent.core.boundary_copy import BoundaryCopy
from strandline_agent.core.budget import Budget
from strandline_agent.core.delivery import Delivery
from strandline_agent.reading import Item
from strandline_agent.storage.disk import Disk
from strandline_agent.storage.journal import Bookmark, Journal, count_skips
from strandline_agent.storage.outbox import Outbox
from strandline_agent.storage.store import NodeStore
from strandline_agent.summarise.backlog import Backlog
from strandline_agent.summarise.summariser import CHUNK, Summariser

log = logging.getLogger(__name__)

# The journal is written this far into the sync interval; the rest allows for the wait for a step.
SYNC_SHARE = 0.8
_MAX_UNREAD = 64


@dataclass(frozen=True)
class Progress:
    """How things stood after a step."""

    busy: bool  # another step is wanted at once
    unwritten: bool
    in_touch: bool
    awaiting: bool  # an ack is expected
    delivered: bool  # after `finish`: every reading is acknowledged
    settled: bool
    mismatched: bool
    may_connect: bool
    wants_link: bool  # a frame is due, or an answer is awaited
    overdue: bool  # the answer is so late that the connection may be dead
    held_tag: int


class Node:
    """`now` is any clock that never jumps. Inputs are only noted; `step` does the work."""

    def __init__(
        self, mission: Mission, name: str, folder: Path, now: float, *, durable: bool = True
    ) -> None:
        self.mission = mission
        self.name = check_node_name(name)
        self.topic = up_topic(mission.topic, name)
        self.dropped: Counter[str] = Counter()  # messages, by reason
        self._troubles = Trouble(0)
        self._unread: deque[wire.Downlink] = deque(maxlen=_MAX_UNREAD)
        self._traffic = Traffic()
        self._synced_at = now
        self._busy = self._finishing = self._mismatched = False
        with ExitStack() as resources:
            resources.enter_context(lock_folder(folder))
            try:
                self._store = NodeStore(folder, mission.fingerprint, durable=durable)
                resources.callback(self._store.close)
                self._claim_store()
            except sqlite3.Error as error:
                raise StrandlineError(f"cannot use {folder}: {error}") from error
            self._resources = resources.pop_all()
        self._uptime = self._store.totals.uptime
        self._epoch = now - self._uptime
        self._budget = Budget(mission.uplink_bytes_per_day, self._store.totals.budget, self._uptime)
        self._held = BoundaryCopy(folder, mission, durable=durable)
        self._journal = Journal(self._store, mission)
        self._outbox = Outbox(self._store)
        self._backlog = Backlog(self._store, mission)
        self._summariser = Summariser(
            self._store, mission, self._journal, self._backlog, self.topic
        )
        self._disk = Disk(
            self._store,
            self._journal,
            self._outbox,
            self._backlog,
            mission.disk_mb,
            reserve=durable,
        )
        self._delivery = Delivery(
            self._store, mission, self._outbox, self._backlog, self._budget, self.topic, self.status
        )
        self._delivery.held_tag = self._held.tag
        self._busy = self._summariser.waiting > 0

    @property
    def boundary(self) -> Boundary:
        return self._held.boundary

    def bookmarks(self) -> dict[str, Bookmark]:
        return {key: Bookmark(key, *place) for key, place in self._store.totals.files.items()}

    def add(
        self,
        items: Iterable[Item],
        now: float,
        utc: float | None = None,
        bookmark: Bookmark | None = None,
    ) -> None:
        """Take readings. `utc` is the time of day, if the node's clock can be trusted."""
        self._journal.add(items, now - self._epoch, utc)
        self._journal.bookmark = bookmark or self._journal.bookmark

    def receive(self, payload: bytes) -> None:
        try:
            self._unread.append(wire.unpack_downlink(payload))
        except WireError as error:
            self._drop(error)

    def set_link(self, limits: Limits | None) -> None:
        """The link's limits as they are now, or None while it is down."""
        if self._delivery.connected != (limits is not None):
            self._delivery.connected = limits is not None
            self._delivery.lose_touch()

    def count_traffic(self, traffic: Traffic) -> None:
        self._traffic.add(traffic)
        self._budget.charge(traffic.sent, self._uptime)

    def finish(self) -> None:
        """No more readings will come: close the last patch and send everything."""
        self._finishing = self._busy = self._delivery.hurry = True

    def settle(self) -> None:
        """Once all is delivered, ask for the boundary that includes it."""
        self._delivery.wants_settling = True

    def resume(self) -> None:
        """Undo `finish` and `settle`."""
        delivery = self._delivery
        self._finishing = delivery.hurry = delivery.wants_settling = delivery.is_settled = False

    def step(self, now: float) -> list[bytes]:
        """Do what is due, and return the messages to publish."""
        self._uptime = now - self._epoch
        is_due = now - self._synced_at >= self.mission.sync_interval * SYNC_SHARE
        journal = self._journal
        is_urgent = self._busy or journal.bookmark or journal.buffered >= CHUNK // 2
        is_urgent = is_urgent or (self._finishing and journal.has_unwritten)
        if is_due or (is_urgent and Trouble.DISK_FULL not in self._troubles):
            self._synced_at = now
            self._guarded(self._sync)
        return self._guarded(self._exchange)

    def progress(self) -> Progress:
        delivery, journal = self._delivery, self._journal
        is_drained = not (journal.buffered or self._summariser.waiting or self._busy)
        return Progress(
            busy=self._busy and Trouble.DISK_FULL not in self._troubles,
            unwritten=journal.has_unwritten,
            in_touch=delivery.in_touch,
            awaiting=delivery.awaiting_since is not None,
            delivered=self._finishing and is_drained and delivery.is_delivered,
            settled=delivery.is_settled,
            mismatched=self._mismatched,
            may_connect=self._budget.allows_connecting(self._uptime),
            wants_link=True,
            overdue=not delivery.in_touch,
            held_tag=self._held.tag,
        )

    def status(self) -> Status:
        totals, ledger, journal = self._store.totals, self._store.ledger, self._journal
        traffic = self._total_traffic()
        skipped = dict(totals.skipped)
        count_skips(skipped, journal.unwritten_skips)
        left = self._budget.left(self._uptime)
        position = None
        if journal.position is not None:
            x, y = self.mission.frame.to_cells(journal.position)[0]
            position = round(x), round(y)
        return Status(
            uplink_bytes=traffic.sent,
            downlink_bytes=traffic.received,
            summarised=ledger.summarised - ledger.summarised_before,
            baseline_batch_bytes=ledger.baseline_batch,
            backlog=journal.buffered
            + self._summariser.waiting
            + self._backlog.readings
            + self._outbox.unacknowledged_readings,
            tls_bytes=traffic.tls,
            tcp_bytes=traffic.tcp,
            withheld_sites=ledger.withheld_sites,
            lost_readings=ledger.lost,
            trouble=int(
                self._troubles
                | Trouble.BUDGET_BINDS * self._delivery.budget_binds
                | Trouble.DISK_CAP_BINDS * self._disk.has_merged
                | Trouble.DATABASE_REPLACED * self._store.was_replaced
            ),
            budget_left=None if left is None else max(0, int(left)),
            position=position,
            skipped=skipped,
            baseline_values_bytes=ledger.baseline_values,
            spikes=ledger.spikes,
        )

    def leave(self, now: float) -> list[bytes]:
        """Write what is buffered, and return the goodbye to publish before disconnecting."""
        self._uptime = now - self._epoch
        self._guarded(self._write_journal)
        return self._guarded(self._goodbye)

    def close(self) -> Status:
        """Save the last counts, release the folder, and return the final status."""
        with self._resources:
            self._guarded(self._write_journal)
            if self._journal.buffered:
                log.error("%d readings could not be written, and are lost", self._journal.buffered)
            return self.status()

    def abandon(self) -> None:
        """Release the folder and save nothing, as a crash would."""
        self._resources.close()

    def _claim_store(self) -> None:
        owner = self._store.totals.name or self.name
        if owner != self.name:
            raise StrandlineError(
                f"{self._store.path.parent} belongs to node {owner!r}; under another name its "
                "history would be counted twice. Give this node a folder of its own"
            )
        with self._store.transaction():
            self._store.totals.name = self.name

    def _sync(self) -> None:
        if self._journal.has_unwritten or self._traffic.sent or self._traffic.received:
            self._write_journal()
        with self._store.transaction():
            guide = self._held.guide(self._uptime)
            self._busy = self._summariser.run(self._uptime, guide, close_all=self._finishing)
            self._backlog.release_held(self._uptime, at_once=self._finishing and not self._busy)
        self._disk.enforce_cap()
        if Trouble.DISK_FULL in self._troubles:
            log.warning("the journal can be written again")
            self._troubles &= ~Trouble.DISK_FULL
            self._delivery.report_soon()

    def _write_journal(self) -> None:
        with self._store.transaction():
            self._journal.write()
            self._store.totals.traffic = vars(self._total_traffic())
            self._stamp()
        self._journal.clear_buffer()
        self._traffic = Traffic()

    def _exchange(self) -> list[bytes]:
        with self._store.transaction():
            while self._unread:
                self._handle(self._unread.popleft())
            outgoing = [] if self._busy else self._delivery.poll(self._uptime)
            if outgoing and self._budget.is_limited:
                self._stamp()
        return outgoing

    def _goodbye(self) -> list[bytes]:
        with self._store.transaction():
            outgoing = self._delivery.goodbye(self._uptime)
            self._stamp()
        return outgoing

    def _stamp(self) -> None:
        self._store.totals.uptime = self._uptime
        self._store.totals.budget = self._budget.left(self._uptime)

    def _handle(self, message: wire.Downlink) -> None:
        if isinstance(message, wire.Push):
            self._adopt(message)
        elif message.incarnation != self._store.ledger.incarnation:
            self._note_stranger(message.incarnation)
        elif isinstance(message, wire.Ack):
            self._mismatched = False
            self._held.note_current(message.current_tag, self._uptime)
            self._delivery.handle_ack(message, self._uptime)
        elif not self._mismatched:
            self._mismatched = True
            log.error(
                "the missions differ: this node's fingerprint is %08x and the coordinator's %08x. "
                "Nothing is accepted until %s are the same on both; readings are kept here",
                *(self.mission.fingerprint, message.fingerprint, FINGERPRINTED),
            )

    def _adopt(self, push: wire.Push) -> None:
        try:
            if push.fingerprint != self.mission.fingerprint:
                raise WireError("a boundary belongs to another mission", "other_mission")
            self._held.adopt(push.boundary, self._uptime)
        except WireError as error:
            self._drop(error)
        self._delivery.held_tag = self._held.tag

    def _note_stranger(self, incarnation: int) -> None:
        """Once our own ack has come, one for another incarnation answers another live node."""
        ours = (self._delivery.former_incarnation, wire.ENQUIRY)
        is_twin = self._delivery.in_touch and incarnation not in ours
        if is_twin and self._report(Trouble.NAME_SHARED):
            log.error(
                "another live node is also named %r. Both nodes' readings are kept, but give "
                "each a name of its own",
                self.name,
            )

    def _report(self, trouble: Trouble) -> bool:
        """Tell the coordinator at once. False if the trouble is not new."""
        if trouble in self._troubles:
            return False
        self._troubles |= trouble
        self._delivery.report_soon()
        return True

    def _drop(self, error: WireError) -> None:
        self.dropped[error.reason] += 1
        if math.log10(self.dropped[error.reason]).is_integer():
            log.warning("dropped a message (%d so far): %s", self.dropped[error.reason], error)

    def _total_traffic(self) -> Traffic:
        total = Traffic(**self._store.totals.traffic)
        total.add(self._traffic)
        return total

    def _guarded(self, work: Callable[[], list[bytes] | None]) -> list[bytes]:
        """Do database work. If the disk fails it, the buffer is kept and the node goes on."""
        try:
            return work() or []
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self._store.close()
                self._store.replace_damaged(error)
                self._claim_store()
                self._delivery.report_soon()
            elif isinstance(error, sqlite3.OperationalError):
                if self._report(Trouble.DISK_FULL):
                    log.error("cannot write the journal (%s); buffering in memory", error)
                self._disk.make_room(error)
            else:
                raise
            if work != self._sync or is_damage(error):
                self._delivery.lose_touch()
            return []
