"""A rehearsal as a user sees it: over a broker, with progress, ending in an --out folder."""

import asyncio
import secrets
import string
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from strandline.broker import Broker
from strandline.credentials import broker_with_credentials
from strandline.mission import Mission
from strandline_testbed import out_folder
from strandline_testbed.embedded_broker import embedded_broker
from strandline_testbed.rehearsal import Rehearsal
from strandline_testbed.scenarios import Scenario
from strandline_testbed.tracks import Track


def show(
    mission: Mission,
    tracks: Mapping[str, Track],
    out: Path,
    broker_url: str | None,
    *,
    skipped: Mapping[str, Mapping[str, int]] | None = None,
    scenario: Scenario | None = None,
) -> None:
    async def run(broker: Broker) -> None:
        with _progress_bar() as bar:
            task = bar.add_task("readings", total=sum(len(t.time) for t in tracks.values()))

            async def advance(rehearsal: Rehearsal) -> None:
                bar.update(task, completed=rehearsal.taken)

            outcome = await Rehearsal(
                apart(mission), tracks, out, broker, skipped=skipped, after_flush=advance
            ).run()
        error = {} if scenario is None else {"error": scenario.error(outcome.boundary)}
        out_folder.write_results(out, outcome.report | error, tracks, scenario)

    with broker_at(broker_url) as broker:
        out_folder.prepare(out)
        asyncio.run(run(broker))


def apart(mission: Mission) -> Mission:
    """Move to random topics of the default's length, away from a real fleet on the same broker."""
    letters = string.ascii_uppercase + string.digits
    return replace(mission, topic=secrets.choice(letters) + secrets.choice(letters))


@contextmanager
def broker_at(url: str | None) -> Iterator[Broker]:
    if url is not None:
        yield broker_with_credentials(url)
    else:
        with embedded_broker() as broker:
            yield broker


def _progress_bar() -> Progress:
    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True))
