"""`strandline replay`."""

import re
from pathlib import Path

import click

from strandline.cli.options import (
    EXISTING_FILE,
    FOLDER,
    given,
    labelling_options,
    levels_option,
    policy_option,
)
from strandline.mission.file import load_mission
from strandline.mission.reading import DEPTH_REFERENCES
from strandline_coordinator.mapping.corrections.water_level import read_water_level
from strandline_testbed.commands.options import broker_option, link_option
from strandline_testbed.logged_fleet import ANY_REFERENCE, read_fleet
from strandline_testbed.scoring import Truth
from strandline_testbed.show import show


def _two_numbers(context: object, option: object, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, re.findall(r"[^,;:\s\[\]]+", text)))
    except ValueError:
        raise click.BadParameter(f"takes two numbers, such as 0.1,200, not {text!r}") from None


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--mission",
    type=click.Path(exists=True, path_type=Path),
    metavar="FILE",
    help="Without one, the area is taken from the logs.",
)
@labelling_options
@levels_option
@click.option(
    "--unit", metavar="UNIT", help="Of the threshold; logs that declare another are converted."
)
@click.option(
    "--depth-reference",
    type=click.Choice([*DEPTH_REFERENCES, ANY_REFERENCE], case_sensitive=False),
    help="What depths are measured from.  [default: one that all the logs can give]",
)
@click.option(
    "--water-level",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    metavar="FILE",
    help="A table of time and level, subtracted from the values.",
)
@click.option(
    "--node-name",
    metavar="NAME",
    help="All the logs are this node's. Logs of values are joined to logs of positions by time.",
)
@click.option("--header", metavar="A,B,...", help="The columns' names, for a table without them.")
@click.option(
    "--keep", metavar="TEST", multiple=True, help="Such as 'confidence>=50'. May be repeated."
)
@click.option("--valid-range", metavar="LOW,HIGH", callback=_two_numbers, help="Skip other values.")
@click.option("--time-format", metavar="PATTERN", help="For strptime, such as '%d/%m/%Y %H:%M'.")
@click.option("--encoding", metavar="NAME", help="Such as utf-16 or cp1252.  [default: utf-8]")
@policy_option
@broker_option
@link_option
@click.option(
    "--truth", type=EXISTING_FILE, help="A table of positions and true values, to score the map by."
)
@click.option("--out", type=FOLDER, required=True, help="Where the results go.")
def replay(
    logs: tuple[Path, ...],
    mission: Path | None,
    keep: tuple[str, ...],
    broker: str | None,
    link: str | None,
    truth: Path | None,
    out: Path,
    **settings: object,
) -> None:
    """Run logs through real agents, and draw the map.

    A log is a table, NMEA, GPX, GeoJSON, Signal K or JSON lines, perhaps packed with gzip.
    """
    planned = None if mission is None else load_mission(mission)
    fleet = read_fleet(logs, planned, **given(keep=keep or None, **settings))
    # A bad table is refused now, and not after the replay.
    if fleet.mission.water_level is not None:
        read_water_level(Path(fleet.mission.water_level), fleet.mission.unit)
    known = None if truth is None else Truth.read(truth, fleet.mission)
    click.echo("\n".join(fleet.account))
    show(fleet.mission, fleet.tracks, out, broker, skipped=fleet.skipped, link=link)
    if known is not None:
        known.score_folder(out)
