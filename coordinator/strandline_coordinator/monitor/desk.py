"""A thread that answers from the store, so that the event loop only ever hands out bytes."""

import asyncio
import gzip
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

from strandline.storage.database import transaction
from strandline_coordinator.storage.store import Store

#: After work, a desk rests this many times as long: it shares one interpreter with ingest.
REST = 4
MOST_ANSWERS = 96
MOST_BYTES = 8 * 2**20


class _Answer(NamedTuple):
    as_of: float
    packed: bytes


class Desk:
    """One job at a time. Everyone who asks the same while it waits or runs shares its answer."""

    def __init__(self, folder: Path) -> None:
        self._store = Store.open(folder)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="monitor")
        self._answers: dict[Hashable, _Answer] = {}
        self._rested_at = 0.0
        self._is_closing = threading.Event()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_closing.set()
        await asyncio.to_thread(self._thread.shutdown, cancel_futures=True)
        self._store.db.close()

    async def ask(self, key: Hashable, make: Callable[[Store], bytes], max_age: float) -> bytes:
        """What `make` returns, gzipped, as of at most `max_age` seconds before this call."""
        since = time.monotonic() - max_age
        if packed := self._recall(key, since):
            return packed
        return await asyncio.wrap_future(self._thread.submit(self._work, key, make, since))

    def _recall(self, key: Hashable, since: float) -> bytes | None:
        answer = self._answers.get(key)
        return answer.packed if answer and answer.as_of >= since else None

    def _work(self, key: Hashable, make: Callable[[Store], bytes], since: float) -> bytes:
        if packed := self._recall(key, since):
            return packed
        self._is_closing.wait(self._rested_at - time.monotonic())
        as_of, began = time.monotonic(), time.thread_time()
        try:
            with transaction(self._store.db):  # one consistent view
                content = make(self._store)
            packed = gzip.compress(content, compresslevel=3)
        finally:
            self._rested_at = time.monotonic() + REST * (time.thread_time() - began)
        self._keep(key, _Answer(as_of, packed))
        return packed

    def _keep(self, key: Hashable, answer: _Answer) -> None:
        answers = self._answers
        answers.pop(key, None)
        answers[key] = answer
        while len(answers) > MOST_ANSWERS or (
            len(answers) > 1 and sum(len(kept.packed) for kept in answers.values()) > MOST_BYTES
        ):
            del answers[next(iter(answers))]
