"""How a node turns readings into summaries."""

from dataclasses import dataclass
from typing import Any

from strandline.mission.rules import FLAG, YEAR, Settings, between, setting, text


@dataclass(frozen=True, kw_only=True)
class SummarisingSettings(Settings):
    policy: str = setting(
        text(
            "tally, paper, skeleton, all or every:K (such as every:10)",
            r"tally|paper|skeleton|all|every:[1-9][0-9]{0,5}",
        ),
        "tally",
    )
    guidance: bool = setting(FLAG, True)
    max_delay: float = setting(between(0.1, YEAR, "seconds"), 3600.0)

    @property
    def sends_values(self) -> bool:
        """Whether summaries hold values, and so serve any threshold."""
        return self.policy == "profile"


def policy_for_new_mission(settings: dict[str, Any]) -> dict[str, Any]:
    """A file that names no policy means `tally`, so a new mission names its own."""
    return {"policy": "tally"}
