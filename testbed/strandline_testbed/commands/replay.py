"""`strandline replay`."""

from pathlib import Path

import click

from strandline.cli.options import (
    EXISTING_FILE,
    FOLDER,
    given,
    labelling_options,
    policy_option,
)
from strandline.mission.file import load_mission
from strandline_testbed.commands.options import broker_option
from strandline_testbed.logged_fleet import read_fleet
from strandline_testbed.show import show


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--mission",
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE",
    help="Without one, the area is taken from the logs.",
)
@labelling_options
@policy_option
@broker_option
@click.option("--out", type=FOLDER, required=True, help="Where the results go.")
def replay(
    logs: tuple[Path, ...], mission: Path | None, broker: str | None, out: Path, **settings: object
) -> None:
    """Run tables, NMEA or GPX logs through real agents, and draw the map."""
    fleet = read_fleet(
        logs, None if mission is None else load_mission(mission), **given(**settings)
    )
    show(fleet.mission, fleet.tracks, out, broker, skipped=fleet.skipped)
