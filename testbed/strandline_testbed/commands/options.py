"""Options that the testbed's subcommands share."""

from pathlib import Path

import click

from strandline.cli.options import EXISTING_FILE, given
from strandline.errors import StrandlineError
from strandline_testbed.carriers.simulated import NARROW_LINKS
from strandline_testbed.scenarios import (
    DEFAULT_SCENARIO,
    SCENARIOS,
    Scenario,
    field_scenario,
    make_scenario,
)

broker_option = click.option(
    "--broker", metavar="URL", help="Use this broker, not the embedded one."
)
link_option = click.option(
    "--link",
    type=click.Choice(list(NARROW_LINKS), case_sensitive=False),
    help="Rehearse within this link's frame size, budget, delay and loss.",
)
scenario_option = click.option(
    "--scenario",
    type=click.Choice(list(SCENARIOS)),
    help=f"What to map.  [default: {DEFAULT_SCENARIO}]",
)
field_option = click.option(
    "--field",
    type=EXISTING_FILE,
    help="Send the fleet across your own table of positions and values; needs --threshold.",
)
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)


def chosen_scenario(
    name: str | None,
    field: Path | None,
    value: str | None,
    threshold: float | None,
    seed: int,
    policy: str | None,
) -> Scenario:
    if field is None:
        if value is not None or threshold is not None:
            raise StrandlineError("--value and --threshold go with --field")
        scenario = make_scenario(name or DEFAULT_SCENARIO, seed)
    elif name is not None:
        raise StrandlineError("give --scenario or --field, not both")
    elif threshold is None:
        raise StrandlineError("--field needs a --threshold to draw the boundary at")
    else:
        scenario = field_scenario(field, threshold, seed, value=value)
    return scenario.with_settings(**given(policy=policy))
