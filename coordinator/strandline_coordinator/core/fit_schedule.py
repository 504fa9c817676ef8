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
        self._has_new_readings = False

    def add(self, sites: int, readings: int) -> None:
        self._new_sites += sites
        self._has_new_readings |= readings > 0

    def is_due(
        self, now: float, patience: float, corrections: Hashable, *, is_awaited: bool
    ) -> bool:
        """If so, the fit is taken to start."""
        has_waited = is_awaited or abs(now - self._requested_at) >= patience
        is_due = self._new_sites and (
            not self._fitted_sites
            or self._new_sites >= max(MATERIAL_GROWTH * self._fitted_sites, MATERIAL_SITES)
            or has_waited
        )
        # A summary of spikes alone has no site, but the map says how many readings it covers.
        is_outdated = corrections != self._corrections or (self._has_new_readings and has_waited)
        if not (is_due or self.is_forced or (is_outdated and self._fitted_sites)):
            return False
        self._has_new_readings = False
        self._fitted_sites, self._new_sites = self._fitted_sites + self._new_sites, 0
        self._requested_at, self._corrections, self.is_forced = now, corrections, False
        return True
