"""What the page shows besides the survey."""

from dataclasses import dataclass

from strandline.mission.rules import Settings


@dataclass(frozen=True, kw_only=True)
class PageSettings(Settings):
    pass
