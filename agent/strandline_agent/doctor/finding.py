"""The outcome of one check."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    OK = "ok"
    WARN = "warn"  # the node will work, but not as well as it could
    FAIL = "FAIL"
    SKIP = "skip"


class Finding(NamedTuple):
    check: str
    verdict: Verdict
    fact: str
    advice: str = ""
