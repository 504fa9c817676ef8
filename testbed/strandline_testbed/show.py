"""A rehearsal as a user sees it: over a broker, with progress, ending in an --out folder."""

import asyncio
import secrets
import string
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from strandline.cli.supervision import run_until_stopped
from strandline.mission import Mission
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.credentials import broker_with_credentials
from strandline_testbed import out_folder
from strandline_testbed.embedded_broker import embedded_broker
from strandline_testbed.live_view import LiveView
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
    view: LiveView | None = None,
) -> None:
    """With a `view`, the fleet is paced, and the monitor serves until Ctrl-C."""

    async def run(broker: Broker) -> None:
        bar = _progress_bar()
        task = bar.add_task("readings", total=sum(len(track.time) for track in tracks.values()))

        async def advance(rehearsal: Rehearsal) -> None:
            bar.update(task, completed=rehearsal.taken)
            if view is not None:
                await view.after_flush(rehearsal)

        rehearsal = Rehearsal(
            apart(mission), tracks, out, broker, skipped=skipped, after_flush=advance
        )
        async with AsyncExitStack() as running:
            if view is not None:
                url = await view.serve(rehearsal, running)
                click.secho(f"Watch the map form at {url}", bold=True)
            with bar:
                outcome = await rehearsal.run()
            error = {} if scenario is None else {"error": scenario.error(outcome.boundary)}
            if view is not None:
                view.finish(rehearsal.time, outcome.report)
            results = out, outcome.report | error, tracks, scenario
            await asyncio.to_thread(out_folder.write_results, *results)
            if view is not None:
                click.secho(f"The map stays at {url} until Ctrl-C.", bold=True)
                await asyncio.Event().wait()

    with broker_at(broker_url) as broker:
        out_folder.prepare(out)
        (asyncio.run if view is None else run_until_stopped)(run(broker))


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
