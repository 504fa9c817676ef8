"""Sites waiting for a number, and the numbered summaries that never change."""

import numpy as np

from strandline.guidance import coarse_tallies, hold_time
from strandline.mission import Mission
from strandline.site_codec import MAX_INTEGER, MAX_SITES, encode_sites
from strandline.sites import SITE, Sites, coarsen, tallies
from strandline_agent.store import NodeStore

_MERGE_CHUNK = 8192
_WAITING = "FROM sites WHERE fingerprint = ? AND held = 0"


class Outbox:
    def __init__(self, store: NodeStore, mission: Mission) -> None:
        self._store = store
        self._mission = mission
        self._fingerprint = mission.fingerprint

    def add(self, sites: Sites, uptime: float, *, on_uptime: bool) -> None:
        """Queue sites. Withheld ones are held back, merged into coarse tallies."""
        withheld = sites["withheld"]
        self._put(sites[~withheld], on_uptime)
        if withheld.any():
            held = np.concatenate([self._take(on_uptime, held=True), sites[withheld]])
            self._put(coarse_tallies(held, self._mission.side), on_uptime, held=True)
            if self._store.stream.held_since is None:
                self._store.stream.held_since = uptime

    def release_held(self, uptime: float, *, at_once: bool) -> None:
        since = self._store.stream.held_since
        if since is not None and (at_once or uptime - since >= hold_time(self._mission)):
            self._store.db.execute(
                "UPDATE sites SET held = 0 WHERE fingerprint = ? AND held", (self._fingerprint,)
            )
            self._store.stream.held_since = None

    @property
    def has_unnumbered(self) -> bool:
        waiting = self._store.scalar(f"SELECT 1 {_WAITING}", self._fingerprint)
        return bool(waiting or self._store.stream.discarded)

    @property
    def unnumbered_sites(self) -> int:
        return int(self._store.scalar(f"SELECT count(*) {_WAITING}", self._fingerprint))

    @property
    def backlog(self) -> int:
        """Readings that have been summarised but not acknowledged."""
        store, stream = self._store, self._store.stream
        in_sites = "SELECT total(readings) FROM sites WHERE fingerprint = ?"
        in_summaries = (
            "SELECT total(readings) FROM summaries WHERE fingerprint = ? AND sequence > ?"
        )
        return int(
            stream.discarded
            + store.scalar(in_sites, self._fingerprint)
            + store.scalar(in_summaries, self._fingerprint, stream.acknowledged)
        )

    @property
    def lowest(self) -> int:
        query = "SELECT min(sequence) FROM summaries WHERE fingerprint = ?"
        return self._store.scalar(query, self._fingerprint) or self._store.stream.numbered + 1

    def body(self, sequence: int) -> bytes | None:
        query = "SELECT body FROM summaries WHERE fingerprint = ? AND sequence = ?"
        body: bytes | None = self._store.scalar(query, self._fingerprint, sequence)
        return body

    def number_next(self) -> None:
        """Make the oldest waiting sites into the next summary."""
        stream, on_uptime = self._store.stream, self._oldest_clock()
        sites = self._take(on_uptime, most=MAX_SITES)
        discarded = min(stream.discarded, MAX_INTEGER)
        body = encode_sites(sites, discarded=discarded, on_uptime=on_uptime)
        stream.discarded -= discarded
        stream.numbered += 1
        self._store.db.execute(
            "INSERT INTO summaries VALUES (?, ?, ?, ?)",
            (self._fingerprint, stream.numbered, int(tallies(sites).sum()) + discarded, body),
        )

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

    def prune(self, most: int) -> bool:
        """Delete the oldest acknowledged summaries, of any mission. False if there are none."""
        deleted = self._store.db.execute(
            """DELETE FROM summaries WHERE rowid IN (
                SELECT summaries.rowid FROM summaries JOIN state ON key = CAST(fingerprint AS TEXT)
                WHERE sequence <= json_extract(value, '$.acknowledged')
                ORDER BY summaries.rowid LIMIT ?)""",
            (most,),
        )
        return deleted.rowcount > 0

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
