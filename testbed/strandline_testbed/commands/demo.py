"""`strandline demo`."""

import sys
from pathlib import Path

import click

from strandline.cli.options import FOLDER, labelling_options, policy_option
from strandline_testbed.commands.options import (
    broker_option,
    chosen_scenario,
    field_option,
    link_option,
    scenario_option,
    seed_option,
)
from strandline_testbed.live_view import LiveView
from strandline_testbed.show import show


@click.command()
@scenario_option
@field_option
@labelling_options
@policy_option
@seed_option
@broker_option
@link_option
@click.option("--out", type=FOLDER, help="Where the results go.  [default: out]")
def demo(
    scenario: str | None,
    field: Path | None,
    value: str | None,
    threshold: float | None,
    policy: str | None,
    seed: int,
    broker: str | None,
    link: str | None,
    out: Path | None,
) -> None:
    """Map a known field with a simulated fleet of real agents.

    At a terminal and without --out, the fleet is paced, and a page shows the map forming.
    """
    folder = out or Path("out")
    chosen = chosen_scenario(scenario, field, value, threshold, seed, policy).with_gauge_in(folder)
    view = LiveView(chosen) if out is None and sys.stdout.isatty() else None
    show(chosen.mission, chosen.tracks, folder, broker, scenario=chosen, view=view, link=link)
