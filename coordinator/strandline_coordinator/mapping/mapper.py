"""Folds stored summaries into the fusion and fits it. It runs off the event loop."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from strandline.arrays import Ints
from strandline.model.field import Field
from strandline.model.sites import Sites, tallies
from strandline.protocol.v1.site_codec import decode_sites
from strandline_coordinator.mapping.fusion import Fusion
from strandline_coordinator.mapping.push.downlink import next_push
from strandline_coordinator.storage.exclusions import excluded_nodes
from strandline_coordinator.storage.history import Fit, FitNotes
from strandline_coordinator.storage.store import Store

_SUMMARIES_AT_ONCE = 200


@dataclass(frozen=True)
class FitRequest:
    previous: Fit
    version: int
    time: float
    upto: int
    readings: int


def corrections_stamp(store: Store) -> Hashable:
    """Changes when anything but new evidence calls for another fit. It is asked twice a second."""
    return excluded_nodes(store)


def decoded_summaries(
    store: Store, after: int, upto: int, excluded: frozenset[str]
) -> Iterator[tuple[Sites, Sequence[str], Ints]]:
    """Bounded chunks: sites with anchored times, the summaries' nodes, and each site's summary."""
    rows = (row for row in store.evidence(after, upto) if row.node not in excluded)
    while chunk := list(islice(rows, _SUMMARIES_AT_ONCE)):
        _, nodes, _, _, received_at, offsets, bodies = zip(*chunk, strict=True)
        sites, owner = decode_sites(bodies)
        anchored = sites["time"] + np.array(offsets)[owner]
        sites["time"] = np.minimum(anchored, np.array(received_at)[owner])
        yield sites, nodes, owner


def stored_sites(store: Store, after: int, upto: int, excluded: frozenset[str]) -> Iterator[Sites]:
    """The sites inside the area, with their times anchored, a bounded chunk at a time."""
    left, bottom, right, top = store.mission.extent
    middle, reach = ((left + right) / 2, (bottom + top) / 2), np.array([right - left, top - bottom])
    for sites, _, _ in decoded_summaries(store, after, upto, excluded):
        # The margin allows for quantisation. Sites beyond it wait for the area to grow.
        inside = (np.abs(sites["xy"] - middle) <= reach / 2 + 16).all(axis=1)
        yield sites[inside & (tallies(sites) > 0)]


class Mapper:
    _folded: int  # the id of the last summary in the fusion
    _is_sound: bool

    def __init__(self, store: Store) -> None:
        self._store = store
        self._start_afresh(frozenset())

    def fit(self, request: FitRequest) -> Fit:
        excluded = excluded_nodes(self._store)
        if excluded != self._excluded or not self._is_sound:
            self._start_afresh(excluded)
        self._is_sound = False  # until every chunk is in, and none can be counted twice
        for sites in stored_sites(self._store, self._folded, request.upto, excluded):
            if len(sites):
                self._fusion.add(sites)
                self._has_evidence = True
        self._folded, self._is_sound = request.upto, True

        previous = request.previous
        boundary = self._fusion.fit(previous.boundary)
        pushed = previous.pushed
        if self._has_evidence or pushed is not None:
            budget = self._store.mission.boundary_bytes
            pushed = next_push(boundary, self._fusion.visited(), pushed, budget)
        pushed_version = previous.pushed_version if pushed == previous.pushed else request.version
        return Fit(
            *(request.version, request.time, request.upto, request.readings),
            *(pushed_version, pushed, boundary),
            *(Field.from_boundary(boundary, self._store.mission.threshold), {}, FitNotes()),
        )

    def _start_afresh(self, excluded: frozenset[str]) -> None:
        self._fusion = Fusion(self._store.mission)
        self._excluded = excluded
        self._folded = 0
        self._has_evidence = False
        self._is_sound = True
