"""Arguments and options that several subcommands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from strandline.mission.summarising import POLICY_CHOICES

_Command = TypeVar("_Command", bound=Callable[..., Any])

FOLDER = click.Path(file_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

mission_argument = click.argument(
    "mission_path", metavar="MISSION", type=click.Path(exists=True, path_type=Path)
)
state_option = click.option(
    "--state", type=FOLDER, required=True, help="The folder where everything is kept."
)
policy_option = click.option(
    "--policy",
    metavar="P",
    help=f"{POLICY_CHOICES}.  [default: profile for values, tally for labels]",
)


def _levels(context: object, option: object, text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, re.findall(r"[^,;\s\[\]]+", text)))
    except ValueError:
        raise click.BadParameter(f"takes numbers, such as 2,10, not {text!r}") from None


levels_option = click.option(
    "--levels", metavar="A,B,...", callback=_levels, help="Contours wanted beside the threshold."
)


def labelling_options(command: _Command) -> _Command:
    value = click.option("--value", metavar="NAME", help="The column that holds the readings.")
    threshold = click.option(
        "--threshold", type=float, metavar="X", help="Readings above this are +1, the others -1."
    )
    return value(threshold(command))


def given(**options: object) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value is not None}
