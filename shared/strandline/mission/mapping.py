"""How the coordinator makes the field."""

from dataclasses import dataclass

from strandline.mission.rules import POSITIVE, YEAR, Settings, between, setting, text


@dataclass(frozen=True, kw_only=True)
class MappingSettings(Settings):
    fusion: str | None = setting(text("logistic or svm", "logistic|svm"), None)
    kernel_width: float | None = setting(POSITIVE, None)
    half_life: float | None = setting(between(1, 100 * YEAR, "seconds"), None)
