"""Maps that are known exactly, put straight into a store, for what shows them."""

from dataclasses import replace
from itertools import product

import numpy as np

from strandline.model.field import Field
from strandline.model.field_tile import Tile
from strandline.storage.database import transaction
from strandline_coordinator.storage.history import NO_FIT, list_fits, publish_fit, save_fit


def plant(base, estimate, inside, *, deviation=0.2, size=512, **parts):
    """Add a version. The rules take cells; `inside` is the distance within surveyed ground."""
    mission, steps, tiles = base.mission, np.linspace(0, size, 65), []
    for left, bottom in product(range(-2560, 2560, size), repeat=2):
        x, y = np.meshgrid(left + steps, bottom + steps)
        if (coverage := inside(x, y) / (size / 64)).max() > 0:
            planes = np.stack(np.broadcast_arrays(estimate(x, y), deviation, coverage, 1.0))
            tiles.append(Tile.of(left, bottom, size, None, planes))
    field = Field(tuple(tiles), mission.threshold, mission.levels)
    version = len(list_fits(base.store)) + 1
    fit = replace(NO_FIT, version=version, time=base.now, readings=1000 * version, field=field)
    with transaction(base.store.db):
        save_fit(base.store, replace(fit, **parts))
    publish_fit(base.store, fit, durable=False)


def shoal(x, y):
    """1 m deep at the origin, 5 m at 800 cells from it, and deeper beyond."""
    return 1 + np.hypot(x, y) / 200
