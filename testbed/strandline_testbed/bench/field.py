"""`strandline bench field`."""

from pathlib import Path

import click

from strandline_testbed.bench.field_logs import held_out_table
from strandline_testbed.bench.field_trust import estuary_table, peer_table, shoal_table
from strandline_testbed.bench.options import data_option


@click.command()
@click.option("--first-seed", default=1000, show_default=True)
@data_option
def field(first_seed: int, data: Path) -> None:
    """How far the field can be trusted: in an estuary, beside other fits, and on real logs.

    Summaries go straight from the policy to the base's mapping; `maps` counts the bytes.
    """
    for table in (estuary_table, shoal_table, peer_table):
        click.echo(table(first_seed))
    click.echo(held_out_table(data))
