"""A report's totals in words, for a terminal."""

from collections.abc import Mapping
from typing import Any


def describe_totals(
    report: Mapping[str, Any], price_per_mb: float | None = None
) -> list[tuple[str, str]]:
    """Lines of a name and a value."""
    readings, up, down = report["readings"], report["uplink_bytes"], report["downlink_bytes"]
    share = f" ({report['sites'] / readings:.1%} of the readings)" if readings else ""
    lines = [
        ("nodes", f"{report['nodes']:,}"),
        ("readings", f"{readings:,}"),
        ("skipped", describe_counts(report["skipped"]) or "none"),
        ("sites", f"{report['sites']:,}{share}"),
        ("uplink", f"{up:,} bytes"),
        ("downlink", f"{down:,} bytes"),
    ]
    for name in ("stream", "batch"):
        baseline = report[f"baseline_{name}_bytes"]
        text = f"{baseline:,} bytes"
        if baseline and up:
            text += f": uplink {_against(up, baseline)}; both ways {_against(up + down, baseline)}"
        lines.append((f"{name} baseline", text))
    if price_per_mb is not None:
        ours, stream, batch = (
            f"{size / 1e6 * price_per_mb:,.2f}"
            for size in (up + down, report["baseline_stream_bytes"], report["baseline_batch_bytes"])
        )
        lines.append(("cost", f"{ours} both ways, against {stream} streamed or {batch} batched"))
    return lines


def describe_age(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def describe_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())


def _against(ours: int, baseline: int) -> str:
    ratio = max(ours, baseline) / min(ours, baseline)
    times = f"{ratio:.2f}×" if ratio < 1.1 else f"{ratio:.1f}×"
    return f"{times} less" if ours <= baseline else f"{times} more, a loss"
