"""What summarising keeps in the node's database."""

from dataclasses import dataclass

#: Statements that bring summarising's tables from format 1 to format 2.
FORMAT_2: list[str] = []


@dataclass
class SummarisingState:
    """Saved with each transaction, as part of the ledger. Every field needs a default."""

    cursor: int = 0  # readings up to this id have been through the policy
    summarised: int = 0
    discarded: int = 0  # readings in no site, and not yet reported in a summary
    lost: int = 0
    spikes: int = 0
    withheld_sites: int = 0
    held_since: float | None = None
    baseline_batch: int = 0
    baseline_values: int = 0
