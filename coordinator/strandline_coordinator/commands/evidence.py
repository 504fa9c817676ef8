"""`strandline evidence`."""

import time
from pathlib import Path

import click

from strandline.cli.options import EXISTING_FOLDER
from strandline.errors import StrandlineError
from strandline.storage.state_folder import FolderInUse
from strandline_coordinator.core.coordinator import Coordinator
from strandline_coordinator.storage.exclusions import excluded_nodes, set_excluded
from strandline_coordinator.storage.nodes import node_records
from strandline_coordinator.storage.store import Store


@click.command()
@click.argument("action", type=click.Choice(["exclude", "restore"]))
@click.argument("folder", metavar="DIR", type=EXISTING_FOLDER)
@click.argument("node")
def evidence(action: str, folder: Path, node: str) -> None:
    """Leave a faulty node's evidence out of the map, or put it back. Nothing is deleted."""
    with Store.open(folder) as store:
        if node not in {record.name for record in node_records(store)} | excluded_nodes(store):
            raise StrandlineError(f"no node is named {node!r}; `strandline status` lists them")
        set_excluded(store, node, action == "exclude")
    done = f"{node}'s evidence is {action}d"
    try:
        coordinator = Coordinator(store.mission, folder, time.time())
    except FolderInUse:
        click.echo(f"{done}; the running coordinator is refitting the map.")
        return
    try:
        if request := coordinator.request_fit(time.time()):
            coordinator.adopt(coordinator.mapper.fit(request), time.time())
    finally:
        coordinator.close()
    click.echo(f"{done}, and the map is refitted.")
