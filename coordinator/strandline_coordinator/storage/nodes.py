"""What the store knows of each node, over all of its incarnations."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from strandline.mission import Mission
from strandline.protocol.status import COUNTERS, Status
from strandline.transport.baselines import stream_bytes
from strandline.transport.mqtt.broker import up_topic
from strandline_coordinator.storage.store import Incarnation, Store

# In a node's quiet intervals since it was last heard.
LATE_AFTER, SILENT_AFTER = 1.5, 3.0


@dataclass(frozen=True, kw_only=True)
class NodeRecord:
    name: str
    last_heard: float
    first_heard: float = 0.0
    has_left: bool = False  # it signed off
    readings: int = 0
    sites: int = 0  # and knots
    lost_summaries: int = 0  # that this store lacks, and the node no longer has
    status: Status = field(default_factory=Status)  # counters summed; the rest as last reported
    status_at: float | None = None
    wire_version: int = 1
    boundary_version: int | None = None  # of the fit that its boundary was last brought up to
    revision: int | None = None  # of the fleet's orders that it runs; None if it cannot say
    order_refusal: str | None = None
    #: Why nothing is taken from it: mission_differs or unknown_version, and the cause in words.
    refusal: tuple[str, str] | None = None

    def quiet_interval(self, mission: Mission) -> float:
        """The longest that this node means to stay quiet."""
        return self.status.quiet_interval or mission.heartbeat_interval


def node_records(store: Store) -> list[NodeRecord]:
    """Every node, by name, with those that are refused."""
    records = {record.name: record for record in merge_incarnations(store.incarnations())}
    for name, heard in store.get("mismatched", {}).items():
        known = records.get(name) or NodeRecord(name=name, last_heard=heard)
        refusal = "mission_differs", "its mission differs from the coordinator's"
        records[name] = replace(known, last_heard=heard, has_left=False, refusal=refusal)
    return [records[name] for name in sorted(records)]


def merge_incarnations(incarnations: Iterable[Incarnation]) -> list[NodeRecord]:
    by_node = defaultdict(list)
    for incarnation in incarnations:
        by_node[incarnation.node].append(incarnation)
    return [_merged(name, each) for name, each in by_node.items()]


def count(mission: Mission, records: Iterable[NodeRecord]) -> dict[str, int]:
    """Readings and sites as committed, and bytes as last reported, named as in the report."""
    reported = [name for name in COUNTERS if name != "summarised"]
    committed = ["readings", "sites", "lost_summaries"]
    totals = dict.fromkeys([*committed, "baseline_stream_bytes", *reported], 0)
    for record in records:
        topic = up_topic(mission.topic, record.name)
        totals["baseline_stream_bytes"] += stream_bytes(topic, record.status.summarised)
        for source, names in ((record, committed), (record.status, reported)):
            for name in names:
                totals[name] += getattr(source, name)
    return totals


def _merged(name: str, incarnations: list[Incarnation]) -> NodeRecord:
    latest = max(reversed(incarnations), key=lambda incarnation: incarnation.last_heard)
    statuses = [incarnation.status for incarnation in incarnations if incarnation.status]
    sums: dict[str, Any] = {
        key: sum(getattr(status, key) for status in statuses) for key in COUNTERS
    }
    skipped = sum((Counter(status.skipped) for status in statuses), Counter[str]())
    return NodeRecord(
        name=name,
        last_heard=latest.last_heard,
        has_left=bool(latest.has_left),
        readings=sum(incarnation.readings for incarnation in incarnations),
        sites=sum(incarnation.sites for incarnation in incarnations),
        lost_summaries=sum(incarnation.missing for incarnation in incarnations),
        status=replace(latest.status or Status(), skipped=dict(sorted(skipped.items())), **sums),
        status_at=latest.last_heard if latest.status else None,
    )
