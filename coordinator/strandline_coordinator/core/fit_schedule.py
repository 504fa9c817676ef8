"""When the map is fitted again."""

from collections.abc import Hashable

#: Evidence is material when it has grown by this share since the last fit, and by so many sites.
MATERIAL_GROWTH, MATERIAL_SITES = 0.25, 50


class FitSchedule:
    def __init__(self, sites: int, has_map: bool, now: float) -> None:
        self._fitted_sites, self._new_sites, self._requested_at = sites, 0, now
        # After a start the mission's settings may have changed, and nodes need a fresh offer.
        self.is_forced = bool(sites or has_map)
        self._corrections: Hashable = None

    def add(self, sites: int) -> None:
        self._new_sites += sites

    def is_due(
        self, now: float, patience: float, corrections: Hashable, *, is_awaited: bool
    ) -> bool:
        """If so, the fit is taken to start."""
        is_due = self._new_sites and (
            not self._fitted_sites
            or self._new_sites >= max(MATERIAL_GROWTH * self._fitted_sites, MATERIAL_SITES)
            or abs(now - self._requested_at) >= patience
            or is_awaited
        )
        is_corrected = corrections != self._corrections and self._fitted_sites
        if not (is_due or self.is_forced or is_corrected):
            return False
        self._fitted_sites, self._new_sites = self._fitted_sites + self._new_sites, 0
        self._requested_at, self._corrections, self.is_forced = now, corrections, False
        return True
