"""Error against uplink bytes, with a panel for each case."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from strandline_testbed.bench.map_targets import Means

TITLES = {
    "coast": "Salish Sea coast",
    "rain": "Hurricane Florence's rain",
    "bay": "Pensacola Bay's channel",
    "ocean": "North Atlantic 18 °C front",
}
_MARKS = {
    "tally": ("#D55E00", "*", 16),
    "all": ("#000000", "o", 7),
    "paper": ("#0072B2", "s", 7),
    "skeleton": ("#009E73", "^", 8),
}


def plot(means: Means, path: Path) -> None:
    measured = list(dict.fromkeys(case for case, _ in means))
    cases = [case for case in TITLES if case in measured] or measured
    figure = Figure(figsize=(max(3 * len(cases), 9), 3.8), layout="constrained")
    panels = figure.subplots(1, len(cases), squeeze=False)[0]
    for axes, case in zip(panels, cases, strict=True):
        _panel(axes, case, means)
    panels[0].set_ylabel("Map error, %")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def _panel(axes: Axes, case: str, means: Means) -> None:
    own = {variant: figures for (name, variant), figures in means.items() if name == case}
    for policy, (colour, marker, size) in _MARKS.items():
        if figures := own.get(policy):
            at = figures["uplink"], figures["error"]
            axes.plot(*at, marker, color=colour, markersize=size, label=policy, zorder=3)
    sampled = sorted(
        (figures["uplink"], figures["error"])
        for variant, figures in own.items()
        if variant == "all" or variant.startswith("every:")
    )
    axes.plot(*zip(*sampled, strict=True), ".-", color="#888888", label="every:K")
    for baseline, style in (("batch", ":"), ("stream", "--")):
        bytes_sent = own["tally"][baseline]
        axes.axvline(bytes_sent, color="#888888", linestyle=style, label=f"{baseline} baseline")
    axes.set(title=TITLES.get(case, case), xscale="log", xlabel="Uplink, whole fleet")
    axes.xaxis.set(major_formatter=EngFormatter("B"), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.margins(0.1)
    axes.set_ylim(bottom=0)
