"""`strandline status`."""

import time
from contextlib import suppress
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live
from rich.text import Text

from strandline.cli.options import EXISTING_FOLDER
from strandline_coordinator.reporting.status_screen import status_screen
from strandline_coordinator.storage.store import Store

_REFRESH_INTERVAL = 2.0


@click.command()
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@click.option("--watch", is_flag=True, help="Refresh every two seconds, until Ctrl-C.")
def status(folder: Path, watch: bool) -> None:
    """Show the totals and the nodes, those in need of attention first.

    DIR is the coordinator's --state folder, or an --out folder.
    """
    console = Console()
    fills_screen = watch and console.is_terminal

    def screen() -> Text:
        # Opened afresh, since a coordinator may have restarted under another mission.
        with Store.open(folder) as store:
            return status_screen(store, time.time(), console.height if fills_screen else None)

    with suppress(KeyboardInterrupt):
        if fills_screen:
            with Live(console=console, screen=True, auto_refresh=False) as live:
                while True:
                    live.update(screen(), refresh=True)
                    time.sleep(_REFRESH_INTERVAL)
        console.print(screen(), soft_wrap=True)
        while watch:
            time.sleep(_REFRESH_INTERVAL)
            console.print("\n", screen(), sep="", soft_wrap=True)
