"""Map error against bytes, for every policy."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click

from strandline.errors import StrandlineError
from strandline_testbed.bench.map_plot import plot
from strandline_testbed.bench.map_runs import PLAN, QUICK_CASES, Figures, Run, measure
from strandline_testbed.bench.map_tables import tables
from strandline_testbed.bench.options import data_option


@click.command()
@click.option(
    "--case",
    "cases",
    type=click.Choice(list(PLAN)),
    multiple=True,
    help="[default: all but plume and the long ones]",
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    default=1,
    show_default=True,
    help="Use at most this many seeds for a figure.",
)
@click.option("--first-seed", type=click.IntRange(0), default=1000, show_default=True)
@click.option("--jobs", type=click.IntRange(1, 64), default=2, show_default=True)
@click.option("--plot", "picture", type=click.Path(dir_okay=False, path_type=Path), help="A PNG.")
@data_option
def maps(
    cases: tuple[str, ...],
    seeds: int,
    first_seed: int,
    jobs: int,
    picture: Path | None,
    data: Path,
) -> None:
    """Measure map error against bytes for every policy and its rivals."""
    planned = [
        Run(case, variant, first_seed + offset, data)
        for case in dict.fromkeys(cases or QUICK_CASES)
        for variant, count in PLAN[case].items()
        for offset in range(min(count, seeds))
    ]
    runs = [run for run in planned if run.has_its_data]
    if not runs:
        raise StrandlineError(f"the data for {', '.join(cases)} is not in {data}; give --data")
    results: dict[tuple[str, str], list[Figures]] = defaultdict(list)
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for done, (run, figures) in enumerate(zip(runs, pool.map(measure, runs), strict=True), 1):
            results[run.case, run.variant].append(figures)
            progress = f"{done}/{len(runs)} {run.case}, {run.variant}, seed {run.seed}"
            click.echo(f"{progress}: {figures['error']:.2f} % wrong", err=True)

    click.echo("\n".join(tables(results)), nl=False)
    if picture is not None:
        plot(results, picture)
