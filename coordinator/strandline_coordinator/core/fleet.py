"""The nodes that the coordinator knows, and the limits that keep one from crowding out the rest."""

from dataclasses import dataclass, field

from strandline.errors import WireError
from strandline.mission import Mission
from strandline.protocol.v1 import wire
from strandline.transport.allowance import DAY, Allowance
from strandline.transport.mqtt.broker import NODE_NAME
from strandline_coordinator.storage.nodes import SILENT_AFTER
from strandline_coordinator.storage.store import Incarnation, Store

MAX_NODES = 10_000
MAX_INCARNATIONS = 256
# Each is a burst, then a rate a second.
MESSAGES_OF_A_NODE = 2000, 200.0
NEW_NAMES = 2000, 10.0
_PUSH_OVERHEAD = 128  # the envelope, and MQTT's header with the longest topic


@dataclass(slots=True)
class Member:
    name: str
    messages: Allowance
    downlink: Allowance
    streams: dict[int, Incarnation] = field(default_factory=dict)
    latest: Incarnation | None = None
    before_latest: Incarnation | None = None
    pushed: tuple[int, float] = (0, 0.0)  # the last boundary's tag, and when it was sent
    is_known_shared: bool = False


class Fleet:
    def __init__(self, store: Store, now: float, max_nodes: int = MAX_NODES) -> None:
        self._mission: Mission = store.mission
        self._max_nodes = max_nodes
        self._new_names = Allowance.full(*NEW_NAMES, now)
        self._next_id = store.last_id("streams") + 1
        self.members: dict[str, Member] = {}
        self.forgotten: list[Incarnation] = []
        self._swept_at = now
        for stream in store.incarnations():
            member = self.members.get(stream.node) or self._enrol(stream.node, now)
            member.streams[stream.incarnation] = member.latest = stream

    def check_rate(self, name: str, now: float) -> Member | None:
        """Charge for a message before any work is spent on it. None for a name that is new."""
        member = self.members.get(name)
        if member is None:
            if not NODE_NAME.fullmatch(name):
                raise WireError("a topic does not end in a node's name", "bad_name")
        elif not member.messages.take(1, now):
            raise WireError(f"node {name!r} sends too many messages", "too_frequent")
        return member

    def admit(self, name: str, now: float) -> Member:
        if not self._new_names.take(1, now):
            raise WireError("new node names are arriving too fast", "too_many_nodes")
        if len(self.members) >= self._max_nodes:
            self._forget_idle(now)
        if len(self.members) >= self._max_nodes:
            raise WireError(f"there are {self._max_nodes:,} nodes already", "too_many_nodes")
        return self._enrol(name, now)

    def stream_for(self, member: Member, message: wire.Uplink) -> Incarnation:
        stream = member.streams.get(message.incarnation)
        if stream is None:
            if len(member.streams) >= MAX_INCARNATIONS:
                raise WireError(
                    f"node {member.name!r} has had {MAX_INCARNATIONS} incarnations; rename it",
                    "too_many_incarnations",
                )
            stream = Incarnation(self._next_id, member.name, message.incarnation)
            member.streams[message.incarnation] = stream
            self._next_id += 1
        return stream

    def streams(self) -> list[Incarnation]:
        return [stream for member in self.members.values() for stream in member.streams.values()]

    def present(self, now: float) -> list[Member]:
        """The nodes that may well be listening."""
        return [member for member in self.members.values() if self._is_present(member, now)]

    def _is_present(self, member: Member, now: float) -> bool:
        latest = member.latest
        if latest is None or latest.has_left:
            return False
        return now - latest.last_heard <= SILENT_AFTER * self._mission.heartbeat_interval

    def _enrol(self, name: str, now: float) -> Member:
        mission = self._mission
        one_push = (mission.boundary_bytes + _PUSH_OVERHEAD) * (mission.downlink_bytes_per_day > 0)
        downlink = Allowance.full(one_push, mission.downlink_bytes_per_day / DAY, now)
        self.members[name] = Member(name, Allowance.full(*MESSAGES_OF_A_NODE, now), downlink)
        return self.members[name]

    def _forget_idle(self, now: float) -> None:
        """Free the places of names that never sent a summary and have fallen silent."""
        if abs(now - self._swept_at) < self._mission.heartbeat_interval:
            return
        self._swept_at = now
        for member in list(self.members.values()):
            has_evidence = any(stream.acknowledged for stream in member.streams.values())
            if not has_evidence and not self._is_present(member, now):
                self.forgotten += self.members.pop(member.name).streams.values()
