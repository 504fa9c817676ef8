"""Drafts overlap, and fade into each other so that no seam shows between tiles."""

from collections.abc import Container, Iterator, Mapping

import numpy as np

from strandline.arrays import Floats
from strandline_coordinator.mapping.fit.draft import Draft
from strandline_coordinator.mapping.fit.pixels import MARGIN, resample
from strandline_coordinator.mapping.fit.quadtree import Square


def neighbours(square: Square, squares: Container[Square]) -> Iterator[Square]:
    """Itself, and those that touch it and are at most twice or half its size."""
    for size in (square.size // 2, square.size, square.size * 2):
        xs, ys = (
            range((low - 1) // size * size, low + square.size + 1, size) for low in square[:2]
        )
        yield from (other for x in xs for y in ys if (other := Square(x, y, size)) in squares)


def blend(square: Square, steps: Floats, drafts: Mapping[Square, Draft]) -> Floats:
    """The planes of a draft. Finer drafts have more say."""
    totals = np.zeros((5, len(steps), len(steps)))
    for other in neighbours(square, drafts):
        draft = drafts[other]
        across = (square.left - other.left + steps * square.size) / other.size
        up = (square.bottom - other.bottom + steps * square.size) / other.size
        say_across, say_up = (_say(at) + 1e-9 * (other == square) for at in (across, up))
        columns, rows = np.flatnonzero(say_across), np.flatnonzero(say_up)
        if draft.labelled_at == drafts[square].labelled_at and len(columns) and len(rows):
            say = np.outer(say_up[rows], say_across[columns]) * (square.size / other.size) ** 2
            own_steps = np.linspace(-MARGIN, 1 + MARGIN, draft.planes.shape[1])
            part = totals[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            part[:-1] += say * resample(draft.planes, own_steps, across[columns], up[rows])
            part[-1] += say
    planes: Floats = totals[:-1] / totals[-1]
    return planes


def _say(at: Floats) -> Floats:
    return ((0.5 + MARGIN - np.abs(at - 0.5)) / (2 * MARGIN)).clip(0, 1)
