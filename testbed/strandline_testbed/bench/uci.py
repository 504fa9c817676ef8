"""The data sets of Zhang and King, and the scaling that they use."""

from pathlib import Path

import click
import numpy as np

from strandline.arrays import Floats, Ints

Labelled = tuple[Floats, Ints]


def read_uci(data: Path, name: str) -> Labelled | None:
    path = data / "uci" / f"{name}.csv"
    if not path.is_file():
        click.echo(f"Left out: there is no {path}.", err=True)
        return None
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(np.int64)


def scaled(X: Floats, like: Floats) -> Floats:
    """X under the map that takes each feature of `like` to [-1, 1]."""
    result: Floats = 2 * (X - like.min(axis=0)) / np.ptp(like, axis=0) - 1
    return result
