"""`strandline coordinator`."""

import asyncio
import logging
import time
from pathlib import Path

import click

from strandline.commands.options import mission_argument, state_option
from strandline.credentials import broker_with_credentials
from strandline.mission_file import load_mission
from strandline.supervision import feed_watchdog, run_until_stopped
from strandline_coordinator.fleet import MAX_NODES
from strandline_coordinator.service import Service


@click.command()
@mission_argument
@state_option
@click.option(
    "--max-nodes",
    type=click.IntRange(min=1),
    default=MAX_NODES,
    show_default=True,
    help="Names beyond this many are refused.",
)
def coordinator(mission_path: Path, state: Path, max_nodes: int) -> None:
    """Collect the fleet's summaries, fuse them, and push the boundary back."""
    logging.getLogger("strandline").setLevel(logging.INFO)
    logging.getLogger("strandline_coordinator").setLevel(logging.INFO)
    mission = load_mission(mission_path)
    broker = broker_with_credentials(mission.broker, mission_path)

    async def serve() -> None:
        async with Service(mission, state, broker, max_nodes=max_nodes) as service:
            await asyncio.gather(service.keep_fitting(), feed_watchdog(time.monotonic))

    run_until_stopped(serve())
