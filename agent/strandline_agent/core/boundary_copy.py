"""The node's copy of the boundary, and whether it is fresh enough to guide selection."""

import logging
import math
from contextlib import suppress
from pathlib import Path

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline.model.boundary import Boundary
from strandline.protocol.v1 import wire
from strandline.storage.saved_map import load_map, save_map
from strandline_agent.summarise.guidance import stale_after

log = logging.getLogger(__name__)


class BoundaryCopy:
    def __init__(self, folder: Path, mission: Mission, *, durable: bool) -> None:
        self._folder = folder
        self._mission = mission
        self._durable = durable
        self._current_at = -math.inf
        self.boundary, self.tag = Boundary.empty(), 0
        encoded = None
        with suppress(StrandlineError):
            saved = load_map(folder)
            if saved.fingerprint == mission.fingerprint:
                encoded, self.boundary = saved.encoded, saved.boundary
        self._hold(encoded)

    def adopt(self, encoded: bytes, uptime: float) -> None:
        self.boundary = Boundary.decode(encoded)
        self._current_at = uptime
        self._hold(encoded)

    def note_current(self, tag: int, uptime: float) -> None:
        if tag == self.tag != 0:
            self._current_at = uptime

    def guide(self, uptime: float) -> Boundary | None:
        is_fresh = uptime - self._current_at <= stale_after(self._mission)
        return self.boundary if is_fresh and self._mission.guidance else None

    def _hold(self, encoded: bytes | None) -> None:
        self.tag = wire.boundary_tag(encoded)
        try:
            save_map(self._folder, self._mission, encoded, durable=self._durable)
        except OSError as error:
            log.warning("cannot save the boundary in %s: %s", self._folder, error.strerror)
