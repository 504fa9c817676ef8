"""From journalled readings to sites: cuts patches, and gives each to the policy once."""

import logging

import numpy as np

from strandline.arrays import Floats
from strandline.mission import Mission
from strandline.model.boundary import Boundary
from strandline.model.sites import Sites, tallies
from strandline.transport.baselines import BatchMeter, pack_labels
from strandline_agent.storage.journal import UPTIME, UTC, VALUE, Journal, X, Y, count_skips, usable
from strandline_agent.storage.store import NodeStore
from strandline_agent.summarise.backlog import Backlog
from strandline_agent.summarise.patches import closed_length, patch_delay
from strandline_agent.summarise.policies import make_policy
from strandline_agent.summarise.policies.base import Patch

log = logging.getLogger(__name__)

CHUNK = 2048
# A new node's first patch closes early, so that whoever set it up soon sees it on the map.
FIRST_PATCH_DELAY = 10.0


class Summariser:
    def __init__(
        self, store: NodeStore, mission: Mission, journal: Journal, backlog: Backlog, topic: str
    ) -> None:
        self._store = store
        self._mission = mission
        self._journal = journal
        self._backlog = backlog
        self._policy = make_policy(mission)
        self._meter = BatchMeter(topic, mission.flush_interval, pack_labels)

    @property
    def waiting(self) -> int:
        """Readings in the journal that the policy has not seen."""
        return self._store.totals.journalled - self._store.ledger.cursor

    def run(self, uptime: float, guide: Boundary | None, *, close_all: bool) -> bool:
        """Summarise the closed patches in one chunk of the journal. True if more chunks wait."""
        ledger = self._store.ledger
        self._lose(max(0, self._store.totals.pruned - ledger.cursor), "the disk cap removed them")
        ledger.cursor = max(ledger.cursor, self._store.totals.pruned)
        if not self.waiting:
            return False
        rows, comparable = self._journal.read_after(ledger.cursor, CHUNK)
        more = self.waiting > len(rows) > 0
        # Readings were checked as they came, but perhaps under another mission.
        accepted, reasons = usable(self._mission, rows)
        kept = np.flatnonzero(accepted & comparable)
        done = self._summarise(rows[kept], uptime, guide, close_all, more)
        passed = int(kept[done]) if done < len(kept) else len(rows)

        skips = {
            reason: int((mask & comparable)[:passed].sum()) for reason, mask in reasons.items()
        }
        count_skips(self._store.totals.skipped, skips)
        self._lose(int((~comparable[:passed]).sum()), "they measured another value")
        ledger.cursor += passed
        return more

    def _summarise(
        self, rows: Floats, uptime: float, guide: Boundary | None, close_all: bool, more: bool
    ) -> int:
        """Returns how many of the rows went into closed patches."""
        ledger, mission = self._store.ledger, self._mission
        on_uptime = np.isnan(rows[:, UTC])
        time = np.where(on_uptime, rows[:, UPTIME], rows[:, UTC])
        xy = np.rint(mission.frame.to_cells(rows[:, X : Y + 1]))
        labels = mission.labels(rows[:, VALUE])
        selected: dict[bool, list[Sites]] = {False: [], True: []}
        start = 0
        # A patch has one clock, so it also ends where the node learns or loses UTC.
        for end in [*(np.flatnonzero(np.diff(on_uptime)) + 1).tolist(), len(rows)]:
            while start < end:
                length = closed_length(
                    xy[start:end], time[start:end], self._policy, patch_delay(mission)
                )
                if length is None and end == len(rows):
                    # Behind a full chunk the patch is left for the next, unless nothing would move.
                    overdue = uptime - rows[start, UPTIME] >= self._delay()
                    if not (start == 0 if more else close_all or overdue):
                        break
                part = slice(start, start + (length or end - start))
                patch = Patch(xy[part], time[part], labels[part], ledger.summarised)
                selected[bool(on_uptime[start])].append(self._select(patch, guide))
                start = part.stop
        for clock, sites in selected.items():
            if sites:
                self._backlog.add(np.concatenate(sites), uptime, on_uptime=clock)
        return start

    def _delay(self) -> float:
        is_first = not self._store.ledger.summarised
        return min(patch_delay(self._mission), FIRST_PATCH_DELAY if is_first else np.inf)

    def _select(self, patch: Patch, guide: Boundary | None) -> Sites:
        ledger = self._store.ledger
        sites = self._policy.select(patch, guide)
        ledger.summarised += len(patch)
        ledger.discarded += len(patch) - int(tallies(sites).sum())
        ledger.withheld_sites += int(sites["withheld"].sum())
        ledger.baseline_batch += self._meter.add(patch.time, patch.xy, 1.0 * patch.labels)
        return sites

    def _lose(self, readings: int, why: str) -> None:
        if readings:
            if not self._store.ledger.lost:
                log.warning("earlier readings cannot be summarised for this mission: %s", why)
            self._store.ledger.lost += readings
