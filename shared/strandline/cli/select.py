"""`strandline select`: the rows of a table that matter to a classifier."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
import numpy as np
from click.core import ParameterSource

from strandline import selection
from strandline.arrays import Floats, Ints
from strandline.errors import StrandlineError
from strandline.formats import numerals
from strandline.formats.columns import folded
from strandline.formats.spreadsheet import row_printer
from strandline.formats.tables import Row, Table, open_table
from strandline.selection.by_class import one_against_one, within_each_class
from strandline.selection.one_step import one_step_candidates
from strandline.selection.threads import Progress

#: Each method, and the options that it takes.
_METHODS = {
    "skeleton": ("beta",),
    "psv": (),
    "soft-margin": ("C", "degree"),
    "one-step": ("C", "radius"),
    "fill": ("k",),
}
# "None" and "nil" mean a missing number, but may well name a class.
_NO_CLASS = {"", "?", "na", "n/a", "#n/a", "nan", "null"}
_SECONDS_BETWEEN_REPORTS = 2.0


@click.command()
@click.argument("path", metavar="TABLE", type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--method",
    type=click.Choice(list(_METHODS), case_sensitive=False),
    default="skeleton",
    show_default=True,
)
@click.option("--label", metavar="NAME", help="The class column.  [default: label, or the last]")
@click.option("--features", metavar="A,B,...", help="The columns to use.  [default: all numeric]")
@click.option("--scale", is_flag=True, help="Scale each feature to [-1, 1] first.")
@click.option("--beta", default=1.0, show_default=True, help="skeleton: 1 is Gabriel, 2 is RNG.")
@click.option("-C", "--C", "C", default=1.0, show_default=True, help="The SVM's penalty.")
@click.option("--degree", default=1, show_default=True, help="soft-margin: 1 or 2.")
@click.option("--radius", type=float, help="one-step: the greatest norm of a new point.")
@click.option("-k", "--k", default=5, show_default=True, help="fill: rows to keep of each class.")
def select(
    path: str, method: str, label: str | None, features: str | None, scale: bool, **options: Any
) -> None:
    """Print, as CSV, the rows of a table that matter to a classifier.

    \b
    skeleton     rows that neighbour another class in the β-skeleton
    psv          potential support vectors, for linearly separable classes
    soft-margin  margin violators, and the potential support vectors of the rest
    one-step     rows that one new point might make support vectors
    fill         k rows of each class that cover its region
    """
    options = _options_of(method, options)
    with _reporting("Reading"), open_table(path) as table:
        rows = list(table)
        if not rows:
            raise table.error("there are no rows below the header")
        label_column = table.require(label) if label else _default_label(table)
        X = _features(table, rows, _feature_columns(table, label_column, features))
        y = _classes(table, rows, label_column)
    if scale:
        X = 2 * (X - X.min(axis=0)) / np.where(np.ptp(X, axis=0), np.ptp(X, axis=0), 1) - 1
    try:
        with _reporting(f"Selecting among {len(rows):,} rows") as progress:
            kept = _kept_rows(method, X, y, options, progress)
    except ValueError as error:
        problem = str(error).replace("soft_margin_summary", "--method soft-margin")
        raise StrandlineError(problem) from None
    print_row = row_printer(lambda line: sys.stdout.buffer.write(line.encode()))
    for cells in [table.header, *(rows[row].cells for row in kept)]:
        print_row(cells)
    sys.stdout.buffer.flush()
    click.echo(f"Kept {len(kept):,} of {len(rows):,} rows; classes: {len(set(y)):,}.", err=True)


def _options_of(method: str, options: dict[str, Any]) -> dict[str, Any]:
    source = click.get_current_context().get_parameter_source
    for name in options:
        if name not in _METHODS[method] and source(name) is not ParameterSource.DEFAULT:
            owners = " or ".join(owner for owner, names in _METHODS.items() if name in names)
            raise click.UsageError(f"--{name} is for --method {owners}, not {method}.")
    return {name: options[name] for name in _METHODS[method]}


def _kept_rows(
    method: str, X: Floats, y: list[str], options: dict[str, Any], progress: Progress
) -> Ints:
    match method:
        case "skeleton":
            return selection.skeleton_edit(X, y, progress=progress, **options)
        case "psv":
            return one_against_one(selection.potential_support_vectors, X, y)
        case "soft-margin":
            return one_against_one(partial(selection.soft_margin_summary, **options), X, y)
        case "one-step":
            return one_against_one(partial(one_step_candidates, **options), X, y)
        case _:
            return within_each_class(partial(selection.fill, **options), X, y)


def _default_label(table: Table) -> int:
    named = table.find("label")
    if named is None:
        click.echo(f"The class is the last column, {table.header[-1]!r}.", err=True)
    return len(table.header) - 1 if named is None else named


def _feature_columns(table: Table, label: int, names: str | None) -> list[int]:
    if names:
        return [table.require(name.strip()) for name in names.split(",")]
    others = [column for column in range(len(table.header)) if column != label]
    # A column with no name is the row number, as R and pandas write it.
    named = [column for column in others if table.header[column].strip()]
    numeric = [column for column in named if _is_mostly_numbers(table, column)]
    if not numeric:
        raise table.lacks("it needs a column of numbers beside the class")
    if unused := [repr(table.header[column]) for column in others if column not in numeric]:
        click.echo(f"Not used as features: {', '.join(unused)}.", err=True)
    return numeric


def _is_mostly_numbers(table: Table, column: int) -> bool:
    cells = [row.cells[column] for row in table.sample]
    given = [cell for cell in cells if not numerals.is_missing(cell)]
    return bool(given) and 2 * sum(map(numerals.is_number, given)) >= len(given)


def _features(table: Table, rows: list[Row], columns: list[int]) -> Floats:
    for row in rows:
        if not table.is_aligned(row):
            raise table.error(f"its cells do not fit the {len(table.header)} columns", row)
    X = np.array([list(map(table.numbers(column), rows)) for column in columns], np.float64).T
    if np.isnan(X).any():
        number, feature = np.argwhere(np.isnan(X))[0]
        row, column = rows[number], columns[feature]
        raise table.error(
            f"{table.header[column]!r} must be a number, not {row.cells[column]!r}", row
        )
    return np.ascontiguousarray(X)


def _classes(table: Table, rows: list[Row], column: int) -> list[str]:
    """One name for each class, however its rows spell it: 1 and 1.0, or Salt and salt."""
    number_of, names = table.numbers(column), dict[float | str, str]()
    classes = []
    for row in rows:
        cell = row.cells[column].strip()
        if cell.casefold() in _NO_CLASS:
            raise table.error(f"the class, {table.header[column]!r}, is missing", row)
        number = None if numerals.unit_of(cell) else number_of(row)
        classes.append(names.setdefault(folded(cell) if number is None else number, cell))
    return classes


@contextmanager
def _reporting(work: str) -> Iterator[Progress]:
    """Says on standard error, every few seconds, that long work is going on and how far it is."""
    start, finished, share = time.monotonic(), threading.Event(), ""

    def note(done: float) -> None:
        nonlocal share
        share = f", {done:.0%}"

    def report() -> None:
        wait = _SECONDS_BETWEEN_REPORTS
        while not finished.wait(wait):
            click.echo(f"{work}: {time.monotonic() - start:.0f} s{share}", err=True)
            wait *= 1.2

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield note
    finally:
        finished.set()
        reporter.join()
