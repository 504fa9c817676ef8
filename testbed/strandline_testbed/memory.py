"""A rehearsal with no broker and no folder, for tests and benchmarks."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

from strandline_testbed.carriers.simulated import SimulatedLink
from strandline_testbed.rehearsal import Outcome, Rehearsal
from strandline_testbed.scenarios import Scenario


def run_in_memory(
    scenario: Scenario,
    after_flush: Callable[[Rehearsal], Awaitable[None]] | None = None,
    *,
    link: SimulatedLink | None = None,
) -> Outcome:
    """With no `link`, nothing is lost or delayed, and bytes are counted as MQTT carries them."""
    carrier = (link or SimulatedLink()).carrier(scenario.mission)
    with tempfile.TemporaryDirectory() as folder:
        rehearsal = Rehearsal(
            scenario.mission, scenario.tracks, Path(folder), carrier, after_flush=after_flush
        )
        return asyncio.run(rehearsal.run())
