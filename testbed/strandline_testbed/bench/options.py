"""Options that several benchmarks take."""

from pathlib import Path

import click

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="STRANDLINE_DATA",
    default="../shared/data",
    show_default=True,
    show_envvar=True,
    help="The folder of public data sets. Cases that need a missing one are left out.",
)
