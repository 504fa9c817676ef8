"""A store's sites in bounded memory, for drawing."""

import numpy as np

from strandline.model.sites import Sites, merge_by_square, no_sites
from strandline_coordinator.mapping.mapper import stored_sites
from strandline_coordinator.storage.exclusions import excluded_nodes
from strandline_coordinator.storage.store import Store


class SiteSketch:
    """Every site while there are at most `most`; after that, neighbours of a class are merged."""

    _sites: Sites
    _upto: int  # the id of the last summary read
    _square: float  # the size of the squares that sites are merged in, in cells

    def __init__(self, most: int) -> None:
        self._most = most
        self._start_afresh(frozenset())

    @property
    def is_merged(self) -> bool:
        return self._square > 0

    def update(self, store: Store) -> Sites:
        """Reads only the summaries that have arrived since the last call."""
        if (excluded := excluded_nodes(store)) != self._excluded:
            self._start_afresh(excluded)
        upto, sites = store.last_id("summaries"), self._sites
        for chunk in stored_sites(store, self._upto, upto, excluded):
            sites = np.concatenate([sites, chunk])
            if len(sites) > 2 * self._most:
                sites = self._thinned(sites)
        self._upto, self._sites = upto, self._thinned(sites)
        return self._sites

    def _thinned(self, sites: Sites) -> Sites:
        while len(sites) > self._most:
            self._square = self._square or max(float(np.ptp(sites["xy"], axis=0).max()) / 512, 1)
            sites = merge_by_square(sites, self._square)
            if len(sites) > self._most:
                self._square *= 1.4
        return sites

    def _start_afresh(self, excluded: frozenset[str]) -> None:
        self._excluded = excluded
        self._sites = no_sites()
        self._upto = 0
        self._square = 0.0
