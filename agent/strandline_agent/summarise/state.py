"""What summarising keeps in the node's database."""

from dataclasses import dataclass

#: Statements that bring summarising's tables from format 1 to format 2.
FORMAT_2 = [
    "ALTER TABLE sites RENAME COLUMN held TO withheld",
    """UPDATE state SET value = replace(value, '"held_since":', '"withheld_since":')
    WHERE key != 'totals'""",
    """CREATE TABLE profiles (
        id INTEGER PRIMARY KEY, fingerprint INTEGER, is_refinement INTEGER, on_uptime INTEGER,
        readings INTEGER, body BLOB
    )""",
    "CREATE INDEX profiles_in_turn ON profiles (fingerprint, is_refinement)",
]


@dataclass
class SummarisingState:
    """Saved with each transaction, as part of the ledger. Every field needs a default."""

    cursor: int = 0  # readings up to this id have been through the policy
    summarised: int = 0
    discarded: int = 0  # readings in no site or profile, and not yet reported in a summary
    lost: int = 0
    spikes: int = 0
    withheld_sites: int = 0
    withheld_since: float | None = None
    baseline_batch: int = 0
    baseline_values: int = 0
    value_range: list[float] | None = None  # the least and most so far, for the value batch
