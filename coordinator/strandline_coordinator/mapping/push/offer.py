"""What each node is sent of one fit: the sheets that mend its answers most for their bytes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from strandline.arrays import Floats, Ints
from strandline.mission import Mission
from strandline.model.boundary_atlas import MOST_SHEETS, Atlas, Change
from strandline.model.boundary_sheet import SCALES, Sheet, Square
from strandline.model.field import Field
from strandline_coordinator.mapping.push.honesty import mislead
from strandline_coordinator.mapping.push.probes import (
    Tracks,
    along,
    far_probes,
    near_probes,
    probes_per_node,
)
from strandline_coordinator.mapping.push.pyramid import Pyramid, pictures_of
from strandline_coordinator.mapping.push.sheets import (
    draft_sheets,
    likely_bytes,
    regret,
    weights_of,
)
from strandline_coordinator.mapping.push.version_1 import next_push

#: The regret that a byte must save. While a node works, a sheet may soon be out of date again.
_PRICE, _FINAL_PRICE = 3e-4, 2e-5
#: A push costs this much before its first sheet.
_FRAMING_BYTES = 40
_VISITS = 8000


def make_offer(
    field: Field,
    tracks: Tracks,
    previous: "Offer | None",
    mission: Mission,
    *,
    version_1: bool = False,
    previous_push: bytes | None = None,
) -> "Offer":
    """This is the slow part, for the fit's thread."""
    if previous is not None and previous.mission != mission:
        previous = None
    pyramid = Pyramid(field, previous.pyramid if previous else None)
    pushed = previous.version_1() if previous else previous_push
    if not mission.pushes_boundary or not (field.tiles or pushed):
        return Offer(mission, tracks, pyramid, {}, None)
    if version_1:
        visited = along([run for runs in tracks.values() for run in runs], _VISITS)
        pushed = next_push(pyramid, visited, pushed, mission.boundary_bytes)
    sheets = draft_sheets(pyramid, mission)
    return Offer(mission, tracks, pyramid, sheets, pushed if version_1 else None)


@dataclass(frozen=True)
class _Probes:
    """Places, and the field's answers there."""

    places: Floats
    stakes: Floats
    log_odds: Floats
    surveyed: Floats

    def regrets(self, atlas: Atlas) -> tuple[Floats, Ints]:
        """At each place, with the number of the sheet that answers there."""
        lean, surveyed, numbers = atlas.look_up(self.places)
        return self.stakes * regret(self.log_odds, self.surveyed, lean, surveyed), numbers


class Offer:
    def __init__(
        self,
        mission: Mission,
        tracks: Tracks,
        pyramid: Pyramid,
        sheets: dict[Square, Sheet],
        pushed: bytes | None,
    ) -> None:
        self.mission, self.pyramid = mission, pyramid
        self._tracks, self._sheets, self._pushed = tracks, sheets, pushed
        self._layers = [
            (scale, Atlas(layer := dict(group)), likely_bytes([*layer.values()]))
            for scale, group in groupby(sheets.items(), lambda item: item[0].scale)
        ]
        self._content: dict[str, tuple[int, int, bool]] = {}  # the last question answered by None

    def version_1(self) -> bytes | None:
        """The whole boundary, for released nodes."""
        return self._pushed

    def difference(
        self, node: str, boundary: Atlas, most_bytes: int, *, final: bool = False
    ) -> bytes | None:
        """None if nothing that fits would change enough of the node's answers."""
        most_bytes = min(most_bytes, self.mission.boundary_bytes)
        question = boundary.tag, most_bytes, final
        if not self.mission.pushes_boundary or self._content.get(node) == question:
            return None
        if not boundary.is_for(self.mission.fingerprint):
            boundary = Atlas.empty()
        misleading = self._misleading(boundary)
        sound = {s: sheet for s, sheet in boundary.sheets.items() if s not in misleading}
        price = _FINAL_PRICE if final else _PRICE
        wanted, profit = self._worthwhile(node, Atlas(sound) if misleading else boundary, price)
        found = None
        if misleading or profit > price * _FRAMING_BYTES:
            found = self._fitted(boundary, misleading, wanted, most_bytes)
        if found is None:
            self._content[node] = question
        return found

    def _misleading(self, boundary: Atlas) -> list[Square]:
        old = {s: sheet for s, sheet in boundary.sheets.items() if sheet != self._sheets.get(s)}
        views = dict(zip(old, self.pyramid.views(old), strict=True))
        if new := [s for s, sheet in old.items() if sheet not in views[s].misleading]:
            found = mislead(weights_of([old[s] for s in new]), pictures_of([views[s] for s in new]))
            for square, verdict in zip(new, found.tolist(), strict=True):
                views[square].misleading[old[square]] = verdict
        return [square for square, sheet in old.items() if views[square].misleading[sheet]]

    def _worthwhile(
        self, node: str, boundary: Atlas, price: float
    ) -> tuple[dict[Square, float], float]:
        """The squares worth their bytes, best first, with those bytes; and their total profit."""
        probes = self._probes(node)
        regrets, numbers = probes.regrets(boundary)
        if regrets.sum() <= price * _FRAMING_BYTES:
            return {}, 0.0
        scales = np.array([*(square.scale for square in boundary.sheets), SCALES.stop])[numbers]
        chosen, profit = [], 0.0
        for scale, layer, costs in self._layers:
            offered, numbers = probes.regrets(layer)
            shown = (numbers >= 0) & (scales >= scale)  # a finer sheet would hide this one
            gains = np.bincount(numbers[shown], (regrets - offered)[shown], len(costs))
            is_taken = gains > price * costs
            regrets = np.where(shown & is_taken[numbers], offered, regrets)
            profit += float((gains - price * costs)[is_taken].sum())
            squares = [*layer.sheets]
            chosen += [
                (gains[at] / costs[at], squares[at], costs[at]) for at in np.flatnonzero(is_taken)
            ]
        return {square: cost for _, square, cost in sorted(chosen, reverse=True)}, profit

    def _fitted(
        self, boundary: Atlas, misleading: list[Square], wanted: dict[Square, float], most: int
    ) -> bytes | None:
        """As much as fits. Taking back what misleads comes before anything new."""
        ranked: list[tuple[Change, float]] = [((square, None), 1.5) for square in misleading]
        ranked += [((square, self._sheets[square]), cost) for square, cost in wanted.items()]
        ranked = ranked[: MOST_SHEETS // 2]
        sizes = np.cumsum([cost for _, cost in ranked])
        count = max(int(np.searchsorted(sizes, 1.1 * most)), 1)
        while ranked:
            # A later change of a square overrides its drop. Coarse sheets predict finer ones.
            changes = dict(change for change, _ in ranked[:count])
            ordered = sorted(changes.items(), key=lambda c: (-c[0].scale, c[0].row, c[0].column))
            difference = boundary.difference(ordered, self.mission.fingerprint)
            if len(difference) <= most:
                return difference
            if count == 1:
                ranked = ranked[1:8]
            count = max(min(count - 1, count * most // len(difference)), 1)
        return None

    def _probes(self, node: str) -> _Probes:
        count = probes_per_node(len(self._tracks))
        near, far = near_probes(self._tracks.get(node, ()), count, self.mission), self._far
        places, stakes = np.vstack([near[0], far[0]]), np.concatenate([near[1], far[1]])
        inside = self.mission.bounds.contains(self.mission.frame.to_world(places))
        places, stakes = places[inside], stakes[inside]
        found = self.pyramid.field.at(places)
        return _Probes(places, stakes, found.log_odds(), found.surveyed.astype(float))

    @cached_property
    def _far(self) -> tuple[Floats, Floats]:
        count = probes_per_node(len(self._tracks)) // 2
        return far_probes(self._tracks, count, self.mission)
