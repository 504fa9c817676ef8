"""The selection library's speed, beside its peers' in the same run."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.spatial import ConvexHull
from sklearn.svm import SVC

from strandline.selection import beta_skeleton, potential_support_vectors, skeleton_edit
from strandline_testbed.bench.options import data_option
from strandline_testbed.bench.tables import markdown_table
from strandline_testbed.bench.uci import read_uci, scaled

_LONG = 5.0  # Seconds. Work that takes longer is not repeated.

Timer = Callable[[Callable[[], Any]], tuple[float, Any]]


@click.command()
@data_option
@click.option("--runs", type=click.IntRange(min=1), default=5, show_default=True, help="Best of.")
@click.option(
    "--share",
    type=click.FloatRange(0.001, 1),
    default=1.0,
    show_default=True,
    help="Use only this share of each case's points.",
)
def speed(data: Path, runs: int, share: float) -> None:
    """Time the selection library beside libpysal, scikit-learn and scipy."""
    timed = partial(_best_time, runs=runs)
    rows = [*_satimage(timed, share, data), _psv(timed, share), *_graphs(timed, share)]
    click.echo(markdown_table(["Case", "Seconds", "Peer", "Peer's seconds", "Result"], rows))


def _best_time(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < runs and max(times, default=0) < _LONG:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def _row(case: str, ours: float, peer: str, theirs: float, note: str) -> list[str]:
    ratio = f"{theirs / ours:,.1f}× as fast" if ours < theirs else f"{ours / theirs:.1f}× the time"
    click.echo(f"{case}: {ratio}", err=True)
    return [case, f"{ours:.3g}", peer, f"{theirs:.3g}", f"{ratio}; {note}"]


def _graphs(timed: Timer, share: float) -> Iterator[list[str]]:
    if not (find_spec("libpysal") and find_spec("numba")):
        # Without numba, libpysal is no fair peer: the second graph would take it an hour.
        click.echo("Left out: the graphs need libpysal and numba (the extra `bench`).", err=True)
        return
    from libpysal import graph, weights

    for name, beta, count, method, older in [
        ("Gabriel graph", 1, 100_000, "gabriel", weights.Gabriel),
        ("RNG", 2, 10_000, "relative_neighborhood", weights.Relative_Neighborhood),
    ]:
        X = np.random.default_rng(0).random((round(count * share), 2))
        ours, edges = timed(partial(beta_skeleton, X, beta))
        peers = {
            "Graph.build_triangulation": partial(graph.Graph.build_triangulation, method=method),
            f"weights.{older.__name__}": older,
        }
        results = []
        for peer, build in peers.items():
            with warnings.catch_warnings(action="ignore"):
                build(X[:10])  # numba compiles on the first call.
                results.append((*timed(partial(build, X)), peer))
            click.echo(f"{name}: libpysal's {peer} took {results[-1][0]:.3g} s", err=True)
        theirs, built, peer = min(results, key=lambda result: result[0])
        found = {(min(p, q), max(p, q)) for p, ends in built.neighbors.items() for q in ends}
        differing = len(found ^ set(map(tuple, edges.tolist())))
        note = f"{differing:,} edges differ" if differing else f"the same {len(edges):,} edges"
        yield _row(f"{name}, {len(X):,} points", ours, f"libpysal `{peer}`", theirs, note)


def _satimage(timed: Timer, share: float, data: Path) -> Iterator[list[str]]:
    if whole := read_uci(data, "satimage_train"):
        step = min(round(1 / share), 20)
        X, y = whole[0][::step], whole[1][::step]
        for beta in (1, 1.5, 2):
            theirs, _ = timed(partial(SVC(C=2, gamma=1).fit, scaled(X, X), y))
            ours, kept = timed(partial(skeleton_edit, X, y, beta))
            case = f"Editing {len(X):,} rows of Satimage, β = {beta}"
            yield _row(case, ours, "one `SVC` fit", theirs, f"{len(kept):,} kept")


def _psv(timed: Timer, share: float) -> list[str]:
    X = np.random.default_rng(0).random((round(1_000_000 * share), 2))
    y = X @ [1, 0.5] > 0.75
    classes = X[y], X[~y]
    theirs, _ = timed(lambda: [ConvexHull(points) for points in classes])
    ours, kept = timed(lambda: potential_support_vectors(X, y))
    case = f"PSVs of {len(X):,} points"
    return _row(case, ours, "`ConvexHull` of each class", theirs, f"{len(kept):,} kept")
