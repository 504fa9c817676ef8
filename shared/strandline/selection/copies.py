"""Finding rows that are the same point."""

import numpy as np

from strandline.arrays import Floats, Ints


def distinct_rows(points: Floats) -> tuple[Ints, Ints]:
    """The first row of each distinct point, and for each row, which of those it equals.

    np.unique(axis=0) does the same, several times more slowly.
    """
    if np.diff(np.sort(points[:, 0])).all():
        return np.arange(len(points)), np.arange(len(points))
    order = np.lexsort(points.T)
    is_first = np.append(True, np.diff(points[order], axis=0).any(axis=1))
    place = np.empty(len(points), np.int64)
    place[order] = is_first.cumsum() - 1
    return order[is_first], place
