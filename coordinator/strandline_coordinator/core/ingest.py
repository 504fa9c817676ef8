"""The coordinator's half of the delivery rules: which summaries count, exactly once."""

import logging
import math
from collections import Counter

from strandline.errors import WireError
from strandline.mission import FINGERPRINTED
from strandline.protocol.v1 import wire
from strandline.protocol.v1.site_codec import Contents, inspect_body
from strandline_coordinator.core.fleet import Fleet, Member
from strandline_coordinator.storage.store import Incarnation, Store, Summary

log = logging.getLogger(__name__)

_MISMATCHES_SHOWN = 1000
_MISMATCH_REPLIES_AT_ONCE = 1000


class Ingest:
    """Gathers a batch in memory. Nothing in it may be acknowledged before `write` has committed."""

    def __init__(self, store: Store, fleet: Fleet) -> None:
        self._store = store
        self._fleet = fleet
        self._fingerprint = store.mission.fingerprint
        self.dropped: Counter[str] = Counter(store.get("dropped", {}))
        self._mismatched: dict[str, float] = store.get("mismatched", {})
        self.start_batch()

    def start_batch(self) -> None:
        self.heard: dict[int, Incarnation] = {}
        self.joined: list[Incarnation] = []
        self.settling: list[Incarnation] = []
        self.refusals: dict[str, wire.Mismatch] = {}
        self.summaries: list[Summary] = []
        self.new_sites = 0
        self._has_news = False
        self._unwritten: dict[tuple[int, int], tuple[int, bool]] = {}

    @property
    def is_empty(self) -> bool:
        return not (self.heard or self.refusals or self._has_news)

    def receive(self, name: str, payload: bytes, now: float) -> None:
        try:
            member = self._fleet.check_rate(name, now)
            message = wire.unpack_uplink(payload)
            if message.fingerprint != self._fingerprint or message.incarnation == wire.ENQUIRY:
                self._refuse(name, message, now)
                return
            contents = None if message.body is None else inspect_body(message.body)
            if contents and contents.on_uptime and message.uptime is None:
                raise WireError("a summary's times are ages, but it does not say when now is")
            self._accept(member or self._fleet.admit(name, now), message, contents, now)
        except WireError as error:
            self._count_drop(error.reason)
            if math.log10(self.dropped[error.reason]).is_integer():
                log.warning(
                    "dropped a message on %r (%d so far as %s): %s",
                    *(name[:100], self.dropped[error.reason], error.reason, error),
                )

    def write(self) -> None:
        self._store.add_summaries(self.summaries)
        self._store.save_streams(self.heard.values())
        if self._fleet.forgotten:
            self._store.forget_streams(self._fleet.forgotten)
            self._fleet.forgotten.clear()
        if self._has_news:
            self._store.set("dropped", self.dropped)
            self._store.set("mismatched", self._mismatched)

    def _accept(
        self, member: Member, message: wire.Uplink, contents: Contents | None, now: float
    ) -> None:
        stream = self._fleet.stream_for(member, message)
        if stream is not member.latest:
            self._note_change_of_incarnation(member, stream)
        if self._mismatched and self._mismatched.pop(member.name, None) is not None:
            self._has_news = True
        if stream.has_left or not stream.last_heard:
            self.joined.append(stream)
        self.heard[stream.id] = stream
        stream.last_heard, stream.has_left, stream.held_tag = now, message.leaving, message.held_tag
        status = message.status
        if status and (stream.status is None or status.summarised >= stream.status.summarised):
            stream.status = status
        if message.lowest - 1 > stream.acknowledged:
            self._skip_to(member, stream, message)
        if contents and message.sequence == stream.acknowledged + 1:
            self._append(member, stream, message, contents, now)
        if message.settle:
            self.settling.append(stream)

    def _append(
        self,
        member: Member,
        stream: Incarnation,
        message: wire.Uplink,
        contents: Contents,
        now: float,
    ) -> None:
        body = message.body or b""
        stream.acknowledged, stream.digest = message.sequence, wire.digest(body)
        if len(member.streams) > 1 and self._is_counted_already(member, stream, message):
            body = b""
        else:
            stream.readings += contents.readings
            stream.sites += contents.sites
            self.new_sites += contents.sites
        offset = now - (message.uptime or 0) if contents.on_uptime else 0.0
        self._unwritten[stream.id, message.sequence] = stream.digest, message.inherited
        self.summaries.append(
            Summary(
                stream.id, message.sequence, stream.digest, message.inherited, now, offset, body
            )
        )

    def _is_counted_already(
        self, member: Member, stream: Incarnation, message: wire.Uplink
    ) -> bool:
        """Whether this is a restored node's copy of a summary that another incarnation sent."""
        for other in member.streams.values():
            if other is not stream and other.acknowledged >= message.sequence:
                key = other.id, message.sequence
                digest, inherited = (
                    self._unwritten.get(key) or self._store.identity_of(*key) or (0, False)
                )
                if digest == stream.digest and (inherited or message.inherited):
                    return True
        return False

    def _skip_to(self, member: Member, stream: Incarnation, message: wire.Uplink) -> None:
        """The node's disk cap has removed summaries that this store lacks."""
        if not (message.inherited and len(member.streams) > 1):
            gap = message.lowest - 1 - stream.acknowledged
            stream.missing += gap
            log.warning("node %r no longer holds %d summaries that we lack", member.name, gap)
        stream.acknowledged, stream.digest = message.lowest - 1, 0

    def _note_change_of_incarnation(self, member: Member, stream: Incarnation) -> None:
        if stream is member.before_latest and not member.is_known_shared:
            member.is_known_shared = True
            log.error("two live nodes are named %r; give each a name of its own", member.name)
        member.before_latest, member.latest = member.latest, stream

    def _refuse(self, name: str, message: wire.Uplink, now: float) -> None:
        if len(self.refusals) < _MISMATCH_REPLIES_AT_ONCE and not message.leaving:
            self.refusals[name] = wire.Mismatch(message.incarnation, self._fingerprint)
        if message.incarnation == wire.ENQUIRY:
            return
        self._count_drop("other_mission")
        if name not in self._mismatched and len(self._mismatched) < _MISMATCHES_SHOWN:
            log.error(
                "the missions differ: node %r has fingerprint %08x and this one is %08x. Nothing "
                "is accepted from it until %s are the same on both",
                *(name, message.fingerprint, self._fingerprint, FINGERPRINTED),
            )
        self._mismatched.pop(name, None)
        self._mismatched[name] = now
        if len(self._mismatched) > _MISMATCHES_SHOWN:
            del self._mismatched[next(iter(self._mismatched))]

    def _count_drop(self, reason: str) -> None:
        self.dropped[reason] += 1
        self._has_news = True
