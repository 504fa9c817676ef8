"""The totals and the nodes, for Prometheus. docs/monitor.md lists the names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from strandline.mission import Mission
from strandline_coordinator.reporting.overview import NodeView, count_states

#: In a larger fleet, only a node's troubles get series of their own.
MOST_NODES_LISTED = 2000

_TOTALS = {
    "readings": "Readings accounted for, whether sent or withheld.",
    "sites": "Sites stored.",
    "uplink_bytes": "MQTT bytes sent by nodes, as last reported.",
    "downlink_bytes": "MQTT bytes received by nodes, as last reported.",
    "baseline_stream_bytes": "Uplink that a message for each reading would have taken.",
    "baseline_batch_bytes": "Uplink that compressed batches of all readings would have taken.",
    "withheld_sites": "Sites that nodes held back because the boundary explained them.",
    "lost_readings": "Readings that nodes could not summarise again under a changed mission.",
    "lost_summaries": "Summaries that nodes no longer held when this store asked for them.",
}
_TOTALS_BY_NODE = "readings", "sites", "uplink_bytes", "downlink_bytes"
_GAUGES_BY_NODE: dict[str, tuple[str, Callable[[NodeView], float | None]]] = {
    "last_heard_timestamp_seconds": ("When the node was last heard.", lambda n: n.last_heard),
    "backlog_readings": ("Readings that the node has yet to deliver.", lambda n: n.backlog),
    "budget_left_bytes": ("What is left of the node's uplink budget.", lambda n: n.budget_left),
    "boundary_version": ("The boundary that the node holds.", lambda n: n.boundary_version),
}


@dataclass(frozen=True, eq=False)
class FleetMetrics(Collector):
    mission: Mission
    report: Mapping[str, Any]
    nodes: Sequence[NodeView]
    fitted_at: float | None
    is_connected: bool

    def exposition(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return generate_latest(registry)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_the_coordinator()
        yield from self._of_the_fleet()
        yield from self._of_each_node()

    def _of_the_coordinator(self) -> Iterator[Metric]:
        mission, version = self.mission, self.report["boundary_version"]
        about = mission.above, mission.below, mission.policy, f"{mission.fingerprint:08x}"
        labels = "above", "below", "policy", "fingerprint"
        yield _gauge("mission_info", "The mission in force.", {about: 1}, *labels)
        yield _gauge("broker_connected", "1 while the broker is reached.", {(): self.is_connected})
        yield _gauge("boundary_version", "The newest boundary; 0 before any.", {(): version})
        yield _gauge("boundary_timestamp_seconds", "When it was fitted.", {(): self.fitted_at})
        dropped = self.report["dropped_messages"]
        yield _counter("dropped_messages", "Messages refused.", dropped, "reason")

    def _of_the_fleet(self) -> Iterator[Metric]:
        backlog, skipped = sum(node.backlog for node in self.nodes), self.report["skipped"]
        yield _gauge("nodes", "Nodes in each state.", count_states(self.nodes), "state")
        yield _gauge("backlog_readings", "Readings that nodes have yet to deliver.", {(): backlog})
        yield _counter("skipped_readings", "Readings that nodes could not use.", skipped, "reason")
        for name, meaning in _TOTALS.items():
            yield _counter(name, meaning, {(): self.report[name]})

    def _of_each_node(self) -> Iterator[Metric]:
        nodes = self.nodes if len(self.nodes) <= MOST_NODES_LISTED else []
        for name in _TOTALS_BY_NODE:
            counts = {node.name: node.counters[name] for node in nodes}
            yield _counter(f"node_{name}", _TOTALS[name], counts, "node")
        for name, (meaning, read) in _GAUGES_BY_NODE.items():
            yield _gauge(f"node_{name}", meaning, {node.name: read(node) for node in nodes}, "node")
        troubles = {(node.name, trouble): 1 for node in self.nodes for trouble in node.troubles}
        yield _gauge("node_trouble", "1 for each trouble of a node.", troubles, "node", "trouble")


def _gauge(name: str, meaning: str, values: Mapping[Any, float | None], *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"strandline_{name}", meaning, labels=labels), values)


def _counter(name: str, meaning: str, values: Mapping[Any, float | None], *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"strandline_{name}", meaning, labels=labels), values)


def _filled(
    family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[Any, float | None]
) -> Metric:
    """A key is a label's value, or a tuple of them. What is unknown has no sample."""
    for key, value in values.items():
        if value is not None:
            family.add_metric([key] if isinstance(key, str) else key, value)
    return family
