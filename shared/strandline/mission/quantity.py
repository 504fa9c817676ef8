"""What is measured, and what divides the two classes."""

import math
from dataclasses import dataclass

import numpy as np

from strandline.arrays import Bools, Floats, Ints
from strandline.errors import StrandlineError
from strandline.mission.rules import NAME, NUMBER, Rule, Settings, are_numbers, setting, text

MAX_LEVELS = 32


@dataclass(frozen=True, kw_only=True)
class QuantitySettings(Settings):
    value: str | None = setting(NAME, None)
    unit: str | None = setting(NAME, None)
    threshold: float | None = setting(NUMBER, None)
    levels: tuple[float, ...] = setting(
        Rule(
            f"a list of at most {MAX_LEVELS} numbers, such as [2, 10]",
            lambda v: are_numbers(v) and len(v) <= MAX_LEVELS,
        ),
        (),
    )
    offset: float = setting(NUMBER, 0.0)
    valid_range: tuple[float, float] | None = setting(
        Rule("[lowest, highest]", lambda v: are_numbers(v, 2) and v[0] < v[1]), None
    )
    above: str = setting(NAME, "above")
    below: str = setting(NAME, "below")
    hazard: str | None = setting(text('"above" or "below"', "above|below"), None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.value is not None and self.threshold is None:
            raise StrandlineError(f"value {self.value!r} needs a threshold to be labelled by")
        if self.levels and self.threshold is None:
            raise StrandlineError("levels go beside a threshold, and there is none")
        if self.above == self.below:
            raise StrandlineError(f"above and below must differ, but both are {self.above!r}")

    @property
    def all_levels(self) -> tuple[float, ...]:
        """The threshold and the other levels, in rising order. None, if readings are labels."""
        return () if self.threshold is None else tuple(sorted({self.threshold, *self.levels}))

    @property
    def is_depth(self) -> bool:
        return "depth" in (self.value or "").lower()

    @property
    def hazard_label(self) -> int | None:
        """The dangerous class, +1 or -1, if one is known. For a depth it is the shallow one."""
        return {"above": 1, "below": -1}.get(self.hazard or ("below" if self.is_depth else ""))

    def is_valid(self, values: Floats) -> Bools:
        """Which raw values lie in the valid range, before the offset."""
        low, high = self.valid_range or (-math.inf, math.inf)
        return np.isfinite(values) & (values >= low) & (values <= high)

    def labels(self, values: Floats) -> Ints:
        """+1 above the threshold, else -1. Without a threshold, the values are the labels."""
        above = values > 0 if self.threshold is None else values + self.offset > self.threshold
        return np.where(above, 1, -1).astype(np.int64)

    def class_name(self, label: int) -> str:
        return self.above if label > 0 else self.below
