"""Stored evidence as points."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from strandline_coordinator.mapping.mapper import decoded_summaries
from strandline_coordinator.storage.exclusions import excluded_nodes
from strandline_coordinator.storage.store import Store

_POINT = [("xy", "f8", 2), ("time", "f8"), ("value", "f8"), ("positive", "i8"), ("negative", "i8")]


def stored_points(store: Store, after: int, upto: int) -> Iterator[tuple[str, NDArray[np.void]]]:
    for sites, nodes, owners in decoded_summaries(store, after, upto, excluded_nodes(store)):
        points = np.zeros(len(sites), _POINT)
        points["value"] = np.nan
        for name in ("xy", "time", "positive", "negative"):
            points[name] = sites[name]
        for owner, node in enumerate(nodes):
            yield node, points[owners == owner]
