"""What heads the page and `status`: all that needs an operator, with why and what to do."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from strandline_coordinator.reporting.concerns import ADVICE
from strandline_coordinator.reporting.figures import describe_note
from strandline_coordinator.reporting.overview import NodeView
from strandline_coordinator.storage.health import Fault
from strandline_coordinator.storage.store import Store

_MOST_NAMED = 3
_NOTE_ADVICE = {"outside_water_level": "Extend the `water_level` table. Nothing is sent again."}


@dataclass(frozen=True, kw_only=True)
class Item:
    """One kind of trouble, however many it afflicts."""

    code: str
    level: Literal["fault", "warning"] = "warning"
    cases: Sequence[tuple[str, str]]  # who, and why
    more: int = 0  # cases that are not named
    advice: str = ""


def of_coordinator(faults: Iterable[Fault]) -> list[Item]:
    return [
        Item(code=fault.code, cases=[("coordinator", fault.message)])
        if fault.is_warning
        else Item(code=fault.code, level="fault", cases=[("coordinator unhealthy", fault.message)])
        for fault in sorted(faults, key=lambda fault: fault.is_warning)
    ]


def of_fleet(
    store: Store, report: Mapping[str, Any], nodes: Iterable[NodeView], *, is_listening: bool
) -> list[Item]:
    """Silence is no node's fault while no coordinator is listening."""
    cases = defaultdict(list)
    for node in nodes:
        for code, why in node.concerns:
            if is_listening or code != "silent":
                cases[code].append((node.name, why))
    items = [_item(code, cases[code], advice) for code, advice in ADVICE.items() if cases[code]]
    if devices := store.get("unknown_devices"):
        unknown = [(device, f"an unknown device; {n:,} ignored") for device, n in devices.items()]
        advice = "If it is yours, give it to a node with `strandline provision`."
        items.append(_item("unknown_devices", unknown, advice))
    for note, advice in _NOTE_ADVICE.items():
        if number := report["notes"].get(note):
            items.append(_item(note, [("map", describe_note(note, number))], advice))
    return items


def _item(code: str, cases: Sequence[tuple[str, str]], advice: str) -> Item:
    named = cases[:_MOST_NAMED]
    return Item(code=code, cases=named, more=len(cases) - len(named), advice=advice)
