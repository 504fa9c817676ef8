"""The totals and the nodes as lines of text, for a terminal."""

from collections import Counter

from rich.text import Text

from strandline.storage.database import transaction
from strandline_coordinator.reporting.figures import describe_age, describe_counts, describe_totals
from strandline_coordinator.reporting.overview import NodeView, count_states, node_views, report
from strandline_coordinator.storage.history import list_fits
from strandline_coordinator.storage.store import Store

_COLOURS = {"silent": "red", "late": "yellow", "live": "cyan"}  # the most urgent first
_HEADINGS = "node", "state", "heard", "readings", "sites", "up", "down", "backlog", "budget", "map"


def status_screen(store: Store, now: float, height: int | None = None) -> Text:
    """With a `height`, the nodes that do not fit are only counted."""
    with transaction(store.db):
        streams, fits = store.incarnations(), list_fits(store)
        totals, nodes = report(store, streams), node_views(store, now, streams)
    summary = dict(describe_totals(totals, store.mission.price_per_mb))
    summary["nodes"] = f"{len(nodes):,}: {describe_counts(count_states(nodes))}"
    summary["boundary"] = "none yet"
    if fits:
        age = describe_age(now - fits[-1]["time"])
        summary["boundary"] = f"version {fits[-1]['version']}, fitted {age} ago"
    if troubles := Counter(name.replace("_", " ") for node in nodes for name in node.troubles):
        summary["troubles"] = describe_counts(troubles)
    if dropped := describe_counts(totals["dropped_messages"]):
        summary["dropped messages"] = dropped

    lines = [Text.assemble((f"{name:<17}", "bold"), value) for name, value in summary.items()]
    lines.append(Text())
    if nodes:
        urgency = list(_COLOURS).index
        nodes.sort(key=lambda node: (not node.troubles, node.has_left, urgency(node.state)))
        room = len(nodes) if height is None else max(height - len(lines) - 2, 1)
        lines += _table(nodes[:room], now)
        if len(nodes) > room:
            lines.append(Text(f"and {len(nodes) - room:,} more"))
    else:
        lines.append(Text("No node has been heard yet. `strandline doctor` tests a node's link."))
    return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)


def _table(nodes: list[NodeView], now: float) -> list[Text]:
    rows = [_HEADINGS, *(_cells(node, now) for node in nodes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for node, (name, state, *numbers) in zip([None, *nodes], rows, strict=True):
        line = Text.assemble(
            f"{name:<{widths[0]}}  ",
            (f"{state:<{widths[1]}}", _COLOURS.get(state, "")),
            *(f"  {cell:>{width}}" for cell, width in zip(numbers, widths[2:], strict=True)),
            f"  {_notes(node) if node else 'notes'}",
            style="" if node else "bold",
        )
        line.rstrip()
        lines.append(line)
    return lines


def _cells(node: NodeView, now: float) -> tuple[str, ...]:
    counts = [node.counters[key] for key in ("readings", "sites", "uplink_bytes", "downlink_bytes")]
    numbers = *counts, node.backlog, node.budget_left, node.boundary_version
    shown = ("-" if number is None else f"{number:,}" for number in numbers)
    return node.name, node.state, describe_age(now - node.last_heard), *shown


def _notes(node: NodeView) -> str:
    notes = [trouble.replace("_", " ") for trouble in node.troubles]
    notes += ["signed off"] * node.has_left
    notes += [f"skipped {describe_counts(node.skipped)}"] * bool(node.skipped)
    return "; ".join(notes)
