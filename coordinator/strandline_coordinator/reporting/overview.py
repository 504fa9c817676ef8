"""What an operator sees: totals and nodes, read from the store alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from strandline.mission import Mission
from strandline.protocol.status import Status, Trouble
from strandline.transport.baselines import stream_bytes
from strandline.transport.mqtt.broker import up_topic
from strandline_coordinator.storage.exclusions import excluded_nodes
from strandline_coordinator.storage.history import list_fits
from strandline_coordinator.storage.store import Incarnation, Store

State = Literal["live", "late", "silent"]
# In heartbeat intervals since a node was last heard.
LATE_AFTER, SILENT_AFTER = 1.5, 3.0

_REPORTED = (
    *("uplink_bytes", "downlink_bytes", "baseline_batch_bytes", "tls_bytes", "tcp_bytes"),
    *("withheld_sites", "lost_readings"),
)
_COUNTERS = ("readings", "sites", "baseline_stream_bytes", *_REPORTED, "lost_summaries")
_TROUBLES = {trouble.value: str(trouble.name).lower() for trouble in Trouble}


@dataclass(frozen=True)
class NodeView:
    name: str
    state: State
    last_heard: float
    counters: dict[str, int]  # named as in the report
    skipped: dict[str, int]
    backlog: int = 0
    budget_left: int | None = None
    position: tuple[float, float] | None = None  # world coordinates, as last reported
    boundary_version: int | None = None  # None if it holds none that this store knows
    troubles: tuple[str, ...] = ()  # Trouble's names in lower case, excluded, mission_differs
    has_left: bool = False  # it is silent because it signed off


def count(mission: Mission, streams: Iterable[Incarnation]) -> dict[str, int]:
    """Readings and sites as committed, and bytes as last reported."""
    totals = dict.fromkeys(_COUNTERS, 0)
    for stream in streams:
        totals["readings"] += stream.readings
        totals["sites"] += stream.sites
        totals["lost_summaries"] += stream.missing
        if stream.status is not None:
            topic = up_topic(mission.topic, stream.node)
            totals["baseline_stream_bytes"] += stream_bytes(topic, stream.status.summarised)
            for name in _REPORTED:
                totals[name] += getattr(stream.status, name)
    return totals


def report(store: Store, streams: Sequence[Incarnation] | None = None) -> dict[str, Any]:
    """The contents of report.json and /api/report. Give the `streams` if they are at hand."""
    streams, fits = streams or store.incarnations(), list_fits(store)
    return {
        "nodes": len({stream.node for stream in streams}),
        **count(store.mission, streams),
        "skipped": _skipped(streams),
        "dropped_messages": store.get("dropped", {}),
        "excluded": sorted(excluded_nodes(store)),
        "boundary_version": fits[-1]["version"] if fits else 0,
    }


def node_views(
    store: Store, now: float, streams: Sequence[Incarnation] | None = None
) -> list[NodeView]:
    """Every node, by name. One whose mission differs is listed with that as its trouble."""
    by_node = defaultdict(list)
    for stream in streams or store.incarnations():
        by_node[stream.node].append(stream)
    mismatched: dict[str, float] = store.get("mismatched", {})
    for name, heard in mismatched.items():
        by_node.setdefault(name, [Incarnation(0, name, 0, last_heard=heard)])
    versions = {fit["pushed_tag"]: int(fit["pushed_version"]) for fit in list_fits(store)}
    mission, excluded = store.mission, excluded_nodes(store)
    positions = _positions(mission, [incarnations[-1] for incarnations in by_node.values()])
    views = []
    for name, incarnations in sorted(by_node.items()):
        latest = incarnations[-1]
        status = latest.status or Status()
        heard = max(latest.last_heard, mismatched.get(name, 0))
        troubles = [word for bit, word in _TROUBLES.items() if status.trouble & bit]
        troubles += ["excluded"] * (name in excluded) + ["mission_differs"] * (name in mismatched)
        has_left = latest.has_left and name not in mismatched
        views.append(
            NodeView(
                name,
                "silent" if has_left else liveness(mission, now - heard),
                heard,
                count(mission, incarnations),
                _skipped(incarnations),
                status.backlog,
                status.budget_left,
                positions.get(latest.id),
                versions.get(latest.held_tag) if latest.held_tag else None,
                tuple(troubles),
                has_left,
            )
        )
    return views


def with_statuses(
    streams: Iterable[Incarnation], statuses: Mapping[str, Status]
) -> list[Incarnation]:
    """Copies, in which these statuses stand in for what their nodes last reported."""
    return [replace(stream, status=statuses.get(stream.node, stream.status)) for stream in streams]


def count_states(nodes: Sequence[NodeView]) -> dict[str, int]:
    states = Counter(node.state for node in nodes)
    return {state: states[state] for state in get_args(State)}


def liveness(mission: Mission, silence: float) -> State:
    intervals = silence / mission.heartbeat_interval
    return "live" if intervals <= LATE_AFTER else "late" if intervals <= SILENT_AFTER else "silent"


def _positions(mission: Mission, streams: Iterable[Incarnation]) -> dict[int, tuple[float, float]]:
    """By stream. Projecting them one at a time would be most of the work for a large fleet."""
    cells = {s.id: s.status.position for s in streams if s.status and s.status.position}
    world = mission.frame.to_world(list(cells.values())).tolist()
    return {stream: (x, y) for stream, (x, y) in zip(cells, world, strict=True)}


def _skipped(streams: Iterable[Incarnation]) -> dict[str, int]:
    skipped: Counter[str] = Counter()
    for stream in streams:
        skipped.update(stream.status.skipped if stream.status else {})
    return dict(sorted(skipped.items()))
