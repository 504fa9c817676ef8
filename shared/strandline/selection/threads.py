"""Sharing rows among the processor's cores. numpy and scipy release the GIL while they work."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from strandline.arrays import Ints

T = TypeVar("T")

#: Called now and then with the share of the work that is done.
Progress = Callable[[float], object]


def map_blocks(
    work: Callable[[Ints], T], count: int, size: int, progress: Progress | None = None
) -> list[T]:
    """`work`'s results for the numbers below `count`, taken `size` at a time, in order."""
    blocks = [np.arange(start, min(start + size, count)) for start in range(0, count, size)]
    if len(blocks) <= 1:
        return [work(block) for block in blocks]
    results = []
    with ThreadPoolExecutor(_cores()) as pool:
        # If this loop is interrupted, `map` cancels the blocks that have not begun.
        for result in pool.map(work, blocks):
            results.append(result)
            if progress:
                progress(len(results) / len(blocks))
    return results


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
