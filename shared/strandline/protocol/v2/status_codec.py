"""A status as its change from the incarnation's one before, which at first is all zeros."""

from dataclasses import replace
from typing import Any

from strandline.errors import WireError
from strandline.protocol.status import Status
from strandline.protocol.v2.records import StatusChange
from strandline.protocol.v2.varints import pack_varint, read_varint, unzigzag, zigzag

#: A mask says which of these have changed. The commonest come first, and new ones go last.
_NUMBERS = (
    *("uptime", "summarised", "uplink_bytes", "downlink_bytes", "tls_bytes", "tcp_bytes", "x", "y"),
    *("baseline_batch_bytes", "baseline_values_bytes", "backlog", "spikes", "withheld_readings"),
    *("withheld_sites", "trouble", "budget_left", "link_budget_left", "quiet_interval"),
    *("lost_readings", "has_position"),
)
_OPTIONAL = ("budget_left", "link_budget_left", "quiet_interval")  # 0 for none, else one more


def status_change(before: Status, after: Status) -> StatusChange:
    steps = [new - old for old, new in zip(_numbers(before), _numbers(after), strict=True)]
    mask = sum(1 << index for index, step in enumerate(steps) if step)
    reasons = list(before.skipped | after.skipped)
    skips = [zigzag(after.skipped.get(r, 0) - before.skipped.get(r, 0)) for r in reasons]
    return StatusChange(
        pack_varint(mask) + b"".join(pack_varint(zigzag(step)) for step in steps if step),
        tuple(skips) if any(skips) else (),
        tuple(reasons[len(before.skipped) :]),
    )


def apply_change(before: Status, change: StatusChange) -> Status:
    mask, at = read_varint(change.numbers, 0)
    numbers: dict[str, Any] = dict(zip(_NUMBERS, _numbers(before), strict=True))
    for index, name in enumerate(_NUMBERS):
        if mask >> index & 1:
            step, at = read_varint(change.numbers, at)
            numbers[name] += unzigzag(step)
    for name in _OPTIONAL:
        numbers[name] = numbers[name] - 1 if numbers[name] else None
    position = numbers.pop("x"), numbers.pop("y")
    numbers["position"] = position if numbers.pop("has_position") else None
    skipped = before.skipped | {r: before.skipped.get(r, 0) for r in change.new_reasons}
    if len(change.skipped) > len(skipped):
        raise WireError("a status counts skips under a reason that it has not named")
    for reason, step in zip(skipped, change.skipped, strict=False):
        skipped[reason] += unzigzag(step)
    return replace(before, **numbers, skipped=skipped).checked()


def _numbers(status: Status) -> list[int]:
    x, y = status.position or (0, 0)
    known = vars(status) | {"x": x, "y": y, "has_position": status.position is not None}
    known |= {name: 0 if known[name] is None else known[name] + 1 for name in _OPTIONAL}
    return [known[name] for name in _NUMBERS]
