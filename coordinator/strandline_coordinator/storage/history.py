"""Bounded histories of the boundary and of the byte totals, thinned evenly as they grow."""

from dataclasses import dataclass

import numpy as np

from strandline.model.boundary import Boundary
from strandline.protocol.v1 import wire
from strandline_coordinator.storage.store import Store

MAX_BOUNDARIES = 64
MAX_SAMPLES = 512
SAMPLED = (
    *("readings", "sites", "uplink_bytes", "downlink_bytes"),
    *("baseline_stream_bytes", "baseline_batch_bytes"),
)


@dataclass(frozen=True)
class Fit:
    """One version of the boundary."""

    version: int
    time: float
    upto: int  # the id of the last summary in it
    readings: int
    pushed_version: int  # the version at which the nodes' copy last changed
    pushed: bytes | None  # that copy
    boundary: Boundary


NO_FIT = Fit(0, 0.0, 0, 0, 0, None, Boundary.empty())


def save_fit(store: Store, fit: Fit) -> None:
    store.db.execute(
        "INSERT INTO boundaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(fit.version, store.mission.fingerprint, fit.time, fit.upto, fit.readings),
            *(wire.boundary_tag(fit.pushed), fit.pushed_version, fit.pushed, fit.boundary.encode()),
        ),
    )
    _thin(store, "boundaries", MAX_BOUNDARIES)


def load_fit(store: Store, version: int | None = None) -> Fit:
    """That version or the nearest before it that is still kept; by default the newest."""
    row = store.db.execute(
        """SELECT version, time, upto, readings, pushed_version, pushed, full FROM boundaries
           WHERE fingerprint = ? AND version <= coalesce(?, version) ORDER BY version DESC""",
        (store.mission.fingerprint, version),
    ).fetchone()
    if row is None:
        return NO_FIT
    version, time, upto, readings, pushed_version, pushed, full = row
    return Fit(version or 0, time, upto, readings, pushed_version, pushed, Boundary.decode(full))


def list_fits(store: Store) -> list[dict[str, float]]:
    return _rows(
        store, "boundaries", ("version", "time", "readings", "pushed_tag", "pushed_version")
    )


def save_sample(store: Store, time: float, totals: dict[str, int]) -> None:
    store.db.execute(
        "INSERT INTO timeline VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        # A faulty node's counters must not overflow SQLite's integers.
        (store.mission.fingerprint, time, *(min(totals[name], 2**62) for name in SAMPLED)),
    )
    _thin(store, "timeline", MAX_SAMPLES)


def list_samples(store: Store) -> list[dict[str, float]]:
    return _rows(store, "timeline", ("time", *SAMPLED))


def _rows(store: Store, table: str, columns: tuple[str, ...]) -> list[dict[str, float]]:
    query = f"SELECT {', '.join(columns)} FROM {table} WHERE fingerprint = ? ORDER BY rowid"
    rows = store.db.execute(query, (store.mission.fingerprint,))
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _thin(store: Store, table: str, most: int) -> None:
    """Drop the row whose neighbours are closest in time. The first and the latest few stay."""
    query = f"SELECT rowid, time FROM {table} WHERE fingerprint = ? ORDER BY rowid"
    rows = store.db.execute(query, (store.mission.fingerprint,)).fetchall()
    if len(rows) > most:
        times = np.array([time for _, time in rows[: -most // 8]])
        crowded = int(np.abs(times[2:] - times[:-2]).argmin()) + 1
        store.db.execute(f"DELETE FROM {table} WHERE rowid = ?", (rows[crowded][0],))
