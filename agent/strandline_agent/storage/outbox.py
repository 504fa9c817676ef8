"""The numbered summaries, which never change."""

from strandline_agent.storage.store import NodeStore


class Outbox:
    def __init__(self, store: NodeStore) -> None:
        self._store = store
        self._fingerprint = store.fingerprint

    @property
    def unacknowledged_readings(self) -> int:
        query = "SELECT total(readings) FROM summaries WHERE fingerprint = ? AND sequence > ?"
        return int(self._store.scalar(query, self._fingerprint, self._store.ledger.acknowledged))

    @property
    def lowest(self) -> int:
        query = "SELECT min(sequence) FROM summaries WHERE fingerprint = ?"
        return self._store.scalar(query, self._fingerprint) or self._store.ledger.numbered + 1

    def body(self, sequence: int) -> bytes | None:
        query = "SELECT body FROM summaries WHERE fingerprint = ? AND sequence = ?"
        body: bytes | None = self._store.scalar(query, self._fingerprint, sequence)
        return body

    def append(self, body: bytes, readings: int) -> None:
        self._store.ledger.numbered += 1
        self._store.db.execute(
            "INSERT INTO summaries VALUES (?, ?, ?, ?)",
            (self._fingerprint, self._store.ledger.numbered, readings, body),
        )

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
