"""What nodes are sent, and when."""

import numpy as np

from strandline.boundary import Boundary


def compact(full: Boundary, budget: int) -> bytes:
    for step in (3, 4, 6, 8, 12, 16, 32, 64):
        weights = np.rint(full.weights[step // 2 :: step, step // 2 :: step] / 32).clip(-2, 2)
        if not weights.size:
            break
        small = Boundary(full.extent, weights.astype(np.int8), 32, full.coverage[::8, ::8].copy())
        if len(encoded := small.encode()) <= budget:
            return encoded
    return Boundary.empty().encode()


def next_push(full: Boundary, pushed: bytes | None, budget: int) -> bytes:
    return compact(full, budget)
