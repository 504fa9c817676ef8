"""The coordinator's logic, with no socket, thread or clock. `now` is UTC, or log time."""

import logging
import math
import sqlite3
from contextlib import ExitStack
from pathlib import Path

from strandline.mission import Mission
from strandline.protocol.status import Status
from strandline.protocol.v1 import wire
from strandline.storage.database import transaction
from strandline.storage.state_folder import lock_folder
from strandline.transport.limits import Limits
from strandline.transport.mqtt.broker import down_topic, publish_size
from strandline_coordinator.core.fleet import MAX_NODES, Fleet, Member
from strandline_coordinator.core.ingest import Ingest
from strandline_coordinator.core.settling import Settling
from strandline_coordinator.mapping.mapper import FitRequest, Mapper, corrections_stamp
from strandline_coordinator.storage.history import Fit, load_fit, publish_fit, save_fit, save_sample
from strandline_coordinator.storage.nodes import count, merge_incarnations
from strandline_coordinator.storage.store import Incarnation, Store

log = logging.getLogger(__name__)

#: Evidence is material when it has grown by this share since the last fit, and by so many sites.
MATERIAL_GROWTH, MATERIAL_SITES = 0.25, 50
# A node's messages may cross a push, and still name its old boundary.
_PUSH_IN_FLIGHT = 8.0
_SAMPLE_INTERVAL = 5.0

Outgoing = list[tuple[str, bytes]]  # each a node's name and a frame


class Coordinator:
    """`receive` gathers, `commit` stores and then answers; a fit is requested, run and adopted."""

    _upto: int  # the id of the newest summary
    _sites: int
    _new_sites: int  # since the last fit was requested

    def __init__(
        self,
        mission: Mission,
        folder: Path,
        now: float,
        *,
        max_nodes: int = MAX_NODES,
        durable: bool = True,
    ) -> None:
        self.mission = mission
        self._max_nodes = max_nodes
        self._durable = durable
        with ExitStack() as resources:
            resources.enter_context(lock_folder(folder))
            self.store = resources.enter_context(
                Store.create_or_open(folder, mission, durable=durable)
            )
            #: The only part that another thread may use.
            self.mapper = Mapper(resources.enter_context(Store.open(folder)))
            self._store_id: int = self.store.get("store")
            self._take_fit(load_fit(self.store))
            self._load(now)
            self._resources = resources.pop_all()
        # None forces one fit after a restart, since the mission's other settings may have changed.
        self._fitted_exclusions = None if self._upto else corrections_stamp(self.store)
        self._requested_at = now
        self._sampled_at, self._sampled = (
            -math.inf,
            count(mission, merge_incarnations(self._fleet.streams())),
        )
        self._sample_is_stale = self._is_failing = False

    def close(self) -> None:
        self._resources.close()

    def receive(self, node: str, frame: bytes, now: float, limits: Limits) -> None:
        """`limits` are those of the way back to the node."""
        self._ingest.receive(node, frame, now)

    def record_final_status(self, node: str, status: Status, now: float) -> None:
        """For rehearsals, which can read a node's counters after its very last byte."""
        latest = self._fleet.members[node].latest
        assert latest is not None
        latest.status, latest.has_left, self._ingest.heard[latest.id] = status, True, latest

    def commit(self, now: float) -> Outgoing:
        """Commit what has been received and, only then, acknowledge it."""
        batch = self._ingest
        if batch.is_empty:
            return self._release_settled(now)
        try:
            with transaction(self.store.db):
                batch.write()
        except sqlite3.OperationalError as error:
            if not self._is_failing:
                log.error("cannot commit (%s); nodes keep their summaries until it works", error)
            self._is_failing = True
            self._load(now)
            return []
        self._is_failing, self._sample_is_stale = False, True
        self._upto = self.store.last_id("summaries")
        self._new_sites += batch.new_sites
        self._sites += batch.new_sites
        if batch.new_sites:
            self._evidence_upto = self._upto
        self._settling.note(batch.joined, batch.settling, self._evidence_upto, now)
        outgoing = [self._address(name, refusal) for name, refusal in batch.refusals.items()]
        settled = self._settling.take_ready(self.fit.upto, now)
        for stream in {**batch.heard, **settled}.values():
            outgoing += self._answer(stream, now, settled=stream.id in settled)
        batch.start_batch()
        return outgoing

    def greet(self, now: float) -> Outgoing:
        """After an outage, tell the nodes where they stand rather than wait for their probes."""
        outgoing = self.commit(now)
        for member in self._fleet.present(now):
            assert member.latest is not None
            outgoing.append(self._ack(member.latest, settled=False))
        return outgoing

    def request_fit(self, now: float, patience: float = math.inf) -> FitRequest | None:
        """A fit, if one is due. Evidence that is not material waits for `patience` seconds."""
        excluded, waited = corrections_stamp(self.store), abs(now - self._requested_at)
        fitted = self._sites - self._new_sites
        is_due = self._new_sites and (
            not fitted
            or self._new_sites >= max(MATERIAL_GROWTH * fitted, MATERIAL_SITES)
            or waited >= min(patience, (self.mission.half_life or math.inf) / 2)
            or self._settling
        )
        if not is_due and excluded == self._fitted_exclusions:
            return None
        self._new_sites, self._fitted_exclusions, self._requested_at = 0, excluded, now
        readings = sum(stream.readings for stream in self._fleet.streams())
        version = self.store.last_id("boundaries") + 1
        return FitRequest(self.fit, version, now, self._upto, readings)

    def adopt(self, fit: Fit, now: float) -> Outgoing:
        """Store a finished fit, and push it to every node that lacks it and can afford it."""
        outgoing = self.commit(now)
        try:
            with transaction(self.store.db):
                save_fit(self.store, fit)
        except sqlite3.OperationalError as error:
            log.error("cannot store the boundary: %s", error)
        self._take_fit(fit)
        outgoing += self._release_settled(now)
        for member in self._fleet.present(now):
            assert member.latest is not None
            outgoing += self._push(member, member.latest, now)
        return outgoing

    def sample(self, now: float, *, at_once: bool = False) -> None:
        """Add the totals to the timeline, if they have moved."""
        is_due = at_once or abs(now - self._sampled_at) >= _SAMPLE_INTERVAL
        if not (self._sample_is_stale and is_due and self._ingest.is_empty):
            return
        self._sampled_at, self._sample_is_stale = now, False
        totals = count(self.mission, merge_incarnations(self._fleet.streams()))
        if totals != self._sampled:
            self._sampled = totals
            try:
                with transaction(self.store.db):
                    save_sample(self.store, now, totals)
            except sqlite3.OperationalError as error:
                log.warning("cannot store the totals: %s", error)

    def _load(self, now: float) -> None:
        self._fleet = Fleet(self.store, now, self._max_nodes)
        self._ingest = Ingest(self.store, self._fleet)
        self._settling = Settling()
        self._upto = self.store.last_id("summaries")
        self._sites = sum(stream.sites for stream in self._fleet.streams())
        self._evidence_upto = self._upto if self._sites else 0
        self._new_sites = self._sites if self._evidence_upto > self.fit.upto else 0

    def _take_fit(self, fit: Fit) -> None:
        self.fit = fit
        can_push = fit.pushed is not None and self.mission.downlink_bytes_per_day > 0
        self._tag = wire.boundary_tag(fit.pushed) if can_push else 0
        self._push_payload = wire.pack_downlink(
            wire.Push(self.mission.fingerprint, fit.pushed or b"")
        )
        try:
            publish_fit(self.store, fit, durable=self._durable)
        except OSError as error:
            log.error("cannot save the boundary in %s: %s", self.store.folder, error.strerror)

    def _release_settled(self, now: float) -> Outgoing:
        ready = self._settling.take_ready(self.fit.upto, now).values()
        return [message for stream in ready for message in self._answer(stream, now, settled=True)]

    def _answer(self, stream: Incarnation, now: float, *, settled: bool) -> Outgoing:
        member = self._fleet.members.get(stream.node)
        if stream.has_left or member is None:
            return []
        # The push goes first, so that the ack finds the node holding the boundary that it names.
        return [
            *self._push(member, stream, now, settled=settled),
            self._ack(stream, settled=settled),
        ]

    def _ack(self, stream: Incarnation, *, settled: bool) -> tuple[str, bytes]:
        ack = wire.Ack(
            self._store_id,
            stream.incarnation,
            stream.acknowledged,
            stream.digest,
            self._tag,
            settled,
        )
        return self._address(stream.node, ack)

    def _push(
        self, member: Member, stream: Incarnation, now: float, *, settled: bool = False
    ) -> Outgoing:
        last_tag, last_at = member.pushed
        if self._tag in (0, stream.held_tag):
            return []
        # Only what the node has said since the last push can show that it was lost.
        if last_tag == self._tag and stream.last_heard - last_at < _PUSH_IN_FLIGHT:
            return []
        topic = down_topic(self.mission.topic, member.name)
        size = publish_size(topic, len(self._push_payload))
        # A node that is about to stop gets no later chance, so it may borrow a day's budget.
        overdraft = self.mission.downlink_bytes_per_day * settled
        if not member.downlink.take(size, now, overdraft=overdraft):
            return []
        member.pushed = self._tag, now
        return [(member.name, self._push_payload)]

    def _address(self, node: str, message: wire.Downlink) -> tuple[str, bytes]:
        return node, wire.pack_downlink(message)
