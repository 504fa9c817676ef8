"""Error against uplink bytes, with a panel for each case."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from strandline_testbed.bench.map_runs import EVERY_VALUE
from strandline_testbed.bench.map_tables import Results

_TITLES = {"hills": "Rough hills", "eddies": "Smooth eddies", "estuary": "A 40 m channel"}
_STYLES: dict[str, tuple[str | None, str]] = {
    "profile": ("#D55E00", "o"),
    "tally": ("#CC79A7", "D"),
    EVERY_VALUE: ("#000000", "o"),
    "every Kth value": ("#0072B2", "s"),
    "least of each K": ("#009E73", "v"),
    "swinging door": ("#777777", "^"),
}


def plot(results: Results, path: Path) -> None:
    """Of the first seed, which every variant has."""
    measured = list(dict.fromkeys(case for case, _ in results))
    cases = [case for case in _TITLES if case in measured] or measured
    figure = Figure(figsize=(max(3.8 * len(cases), 9), 4), layout="constrained")
    panels = figure.subplots(1, len(cases), squeeze=False)[0]
    for axes, case in zip(panels, cases, strict=True):
        own = {variant: seeds[0] for (name, variant), seeds in results.items() if name == case}
        _panel(axes, {variant: (each["uplink"], each["error"]) for variant, each in own.items()})
        axes.set_title(_TITLES.get(case, case))
    panels[0].set_ylabel("Area labelled wrongly, %")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def _panel(axes: Axes, points: dict[str, tuple[float, float]]) -> None:
    if "profile" in points:
        colour, label = _STYLES["profile"][0], "profile, by default"
        axes.plot(*points["profile"], "*", color=colour, markersize=17, label=label, zorder=3)
    for name in dict.fromkeys(variant.partition(":")[0] for variant in points):
        curve = sorted(at for variant, at in points.items() if variant.partition(":")[0] == name)
        colour, marker = _STYLES.get(name, (None, "x"))
        line = "-" if len(curve) > 1 else "none"
        axes.plot(*zip(*curve, strict=True), color=colour, marker=marker, ls=line, ms=5, label=name)
    axes.set(xscale="log", yscale="log", xlabel="Uplink of the whole fleet")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=EngFormatter("B"))
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 3, 5, 7)), major_formatter="{x:g}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_formatter(NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    axes.margins(0.08)
