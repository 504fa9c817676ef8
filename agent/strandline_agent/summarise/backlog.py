"""Evidence that waits to become a summary, and can still be made coarser."""

from dataclasses import dataclass

import numpy as np

from strandline.mission import Mission
from strandline.model.sites import SITE, Sites, coarsen, tallies
from strandline.protocol.v1.site_codec import MAX_INTEGER, MAX_SITES, encode_sites
from strandline_agent.storage.store import NodeStore
from strandline_agent.summarise.guidance import coarse_tallies, hold_time

_MERGE_CHUNK = 8192
_HEADER_BYTES, _SITE_BYTES, _FEWEST_SITES = 20, 12, 4
_WAITING = "FROM sites WHERE fingerprint = ? AND held = 0"


@dataclass(frozen=True, kw_only=True)
class Body:
    content: bytes
    readings: int  # that it accounts for; none, if it only refines an earlier one
    on_uptime: bool
    is_coarse: bool  # detail was left out to make it fit


class Backlog:
    def __init__(self, store: NodeStore, mission: Mission) -> None:
        self._store = store
        self._mission = mission
        self._fingerprint = store.fingerprint

    def add(self, sites: Sites, uptime: float, *, on_uptime: bool) -> None:
        """Queue sites. Withheld ones are held back, merged into coarse tallies."""
        withheld = sites["withheld"]
        self._put(sites[~withheld], on_uptime)
        if withheld.any():
            held = np.concatenate([self._take(on_uptime, held=True), sites[withheld]])
            self._put(coarse_tallies(held, self._mission.side), on_uptime, held=True)
            if self._store.ledger.held_since is None:
                self._store.ledger.held_since = uptime

    def release_held(self, uptime: float, *, at_once: bool) -> None:
        since = self._store.ledger.held_since
        if since is not None and (at_once or uptime - since >= hold_time(self._mission)):
            self._store.db.execute(
                "UPDATE sites SET held = 0 WHERE fingerprint = ? AND held", (self._fingerprint,)
            )
            self._store.ledger.held_since = None

    @property
    def has_waiting(self) -> bool:
        waiting = self._store.scalar(f"SELECT 1 {_WAITING}", self._fingerprint)
        return bool(waiting or self._store.ledger.discarded)

    @property
    def unnumbered_sites(self) -> int:
        return int(self._store.scalar(f"SELECT count(*) {_WAITING}", self._fingerprint))

    @property
    def readings(self) -> int:
        """How many have been through the policy, but are in no summary yet."""
        in_sites = "SELECT total(readings) FROM sites WHERE fingerprint = ?"
        return int(self._store.ledger.discarded + self._store.scalar(in_sites, self._fingerprint))

    @property
    def withheld_readings(self) -> int:
        """How many of those are kept back on purpose."""
        withheld = "SELECT total(readings) FROM sites WHERE fingerprint = ? AND held"
        return int(self._store.scalar(withheld, self._fingerprint))

    def take(self, most_bytes: int | None, *, version: int) -> Body | None:
        """The next summary's body, for that version of the wire. None if too little would fit.

        Under `most_bytes` it stands for as many of the waiting readings as it can, coarsely.
        """
        ledger, waiting = self._store.ledger, self.unnumbered_sites
        affordable = waiting if most_bytes is None else (most_bytes - _HEADER_BYTES) // _SITE_BYTES
        is_coarse = waiting > affordable
        if is_coarse and affordable < _FEWEST_SITES:
            return None
        while waiting > affordable and self.merge_oldest(waiting - affordable):
            waiting = self.unnumbered_sites
        on_uptime = self._oldest_clock()
        sites = self._take(on_uptime, most=MAX_SITES)
        discarded = min(ledger.discarded, MAX_INTEGER)
        ledger.discarded -= discarded
        return Body(
            content=encode_sites(sites, discarded=discarded, on_uptime=on_uptime),
            readings=int(tallies(sites).sum()) + discarded,
            on_uptime=on_uptime,
            is_coarse=is_coarse,
        )

    def shrink(self) -> bool:
        """Give up detail to free room on the disk. False if there is none to give up."""
        return self.merge_oldest(self.unnumbered_sites // 2)

    def merge_oldest(self, surplus: int) -> bool:
        """Merge the oldest sites, to be rid of up to `surplus`. False if none could be merged."""
        before = self.unnumbered_sites
        for on_uptime in (self._oldest_clock(), not self._oldest_clock()):
            sites = self._take(on_uptime, most=_MERGE_CHUNK)
            # They rejoin the queue at its end, so that a long backlog coarsens evenly.
            least = len(sites) // 2 if len(sites) == _MERGE_CHUNK else 1
            self._put(coarsen(sites, max(len(sites) - surplus, least)), on_uptime)
            if self.unnumbered_sites < before:
                return True
        return False

    def _oldest_clock(self) -> bool:
        return bool(
            self._store.scalar(f"SELECT on_uptime {_WAITING} ORDER BY id", self._fingerprint)
        )

    def _take(self, on_uptime: bool, *, held: bool = False, most: int = -1) -> Sites:
        where, keys = (
            "fingerprint = ? AND on_uptime = ? AND held = ?",
            (self._fingerprint, on_uptime, held),
        )
        db = self._store.db
        query = f"SELECT id, site FROM sites WHERE {where} ORDER BY id LIMIT ?"
        rows = db.execute(query, (*keys, most)).fetchall()
        if rows:
            db.execute(f"DELETE FROM sites WHERE {where} AND id <= ?", (*keys, rows[-1][0]))
        return np.frombuffer(b"".join(site for _, site in rows), SITE).copy()

    def _put(self, sites: Sites, on_uptime: bool, *, held: bool = False) -> None:
        sites = _within_wire_limit(sites)
        self._store.db.executemany(
            "INSERT INTO sites VALUES (NULL, ?, ?, ?, ?, ?)",
            [
                (self._fingerprint, on_uptime, held, readings, site.tobytes())
                for readings, site in zip(tallies(sites).tolist(), sites, strict=True)
            ],
        )


def _within_wire_limit(sites: Sites) -> Sites:
    """Halve any site that years of merging have made too heavy for a summary."""
    while (heavy := tallies(sites) > MAX_INTEGER).any():
        halves = sites[heavy]
        for label in ("positive", "negative"):
            halves[label] //= 2
            sites[label][heavy] -= halves[label]
        sites = np.concatenate([sites, halves])
    return sites
