"""Rations on disk, so that a restart cannot refill them."""

import json
import logging
import time
from collections import defaultdict
from pathlib import Path

from strandline.storage.state_folder import write_atomically
from strandline.transport.narrow.ration import Ration

log = logging.getLogger(__name__)


class RationFile:
    """Rations by node, on the monotonic clock. The time of day only bridges a restart."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.rations = defaultdict[str, Ration](Ration)
        try:
            saved = json.loads(path.read_bytes())
            saved_at = time.monotonic() - max(0.0, time.time() - saved["time"])
            for node, spent in saved["spent"].items():
                self.rations[node] = Ration([(saved_at - age, float(cost)) for age, cost in spent])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("cannot read %s (%s); the day's budget starts afresh", path, error)

    def save(self) -> None:
        now = time.monotonic()
        spent = {
            node: [(round(now - at, 1), cost) for at, cost in ration.spent]
            for node, ration in self.rations.items()
        }
        try:
            write_atomically(self._path, json.dumps({"time": time.time(), "spent": spent}).encode())
        except OSError as error:
            log.warning("cannot write %s: %s", self._path, error.strerror)
