"""A node's small state, kept as JSON beside its tables. Every field needs a default."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from strandline_agent.summarise.state import SummarisingState


def new_lineage() -> int:
    return secrets.randbits(31) | 1 << 31


@dataclass
class Totals:
    """What belongs to the node whatever its mission."""

    name: str = ""
    uptime: float = 0.0  # seconds of running, over all restarts
    budget: float | None = None  # bytes of uplink left at that uptime
    journalled: int = 0  # the id of the newest reading
    pruned: int = 0  # readings up to this id are gone
    skipped: dict[str, int] = field(default_factory=dict)
    traffic: dict[str, int] = field(default_factory=dict)
    files: dict[str, list[int]] = field(default_factory=dict)  # how far each log has been read

    last_fingerprint: int | None = None  # of the ledger last used
    wire_version: int | None = None  # that the coordinator last spoke
    coordinator_run: int | None = None
    round_trips: dict[str, float] = field(default_factory=dict)  # by kind of link
    recent_incarnations: list[int] = field(default_factory=list)
    order: dict[str, Any] = field(default_factory=dict)  # its survey, tag and settings
    pulls: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Ledger(SummarisingState):
    """The node's progress through its journal under one fingerprint."""

    survey: int | None = None
    threshold: float | None = None
    accounted: int | None = None  # summaries count the readings up to about this id
    budget_binds: bool = False
    #: Under version 1, the incarnation outlasts restarts. Version 2 calls that the lineage.
    incarnation: int = field(default_factory=new_lineage)

    # The rest serve version 1 alone.
    numbered: int = 0
    acknowledged: int = 0
    inherited: int = 0  # summaries up to this one were numbered by an earlier incarnation
    store: int | None = None
    summarised_before: int = 0  # by earlier incarnations
