"""How a source's records are read."""

from dataclasses import dataclass

from strandline.mission.rules import Settings


@dataclass(frozen=True, kw_only=True)
class ReadingSettings(Settings):
    pass
