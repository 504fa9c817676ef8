import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from strandline.errors import StrandlineError
from strandline.mission.file import load_mission
from strandline.storage.database import format_of
from strandline_coordinator.reporting.overview import report
from strandline_coordinator.storage.store import Store
from support.world import World

KILLED_IN_MID_MIGRATION = """
import os, sys, pathlib, importlib
from strandline.storage.database import open_database
*earlier, last = importlib.import_module(sys.argv[1] + ".storage.migrations").MIGRATIONS
die = lambda db: (db.execute("PRAGMA cache_size = 1"), os.kill(os.getpid(), 9))
open_database(pathlib.Path(sys.argv[2]), [*earlier, [*last, die]], check=lambda db: None)
"""


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "stored")


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        return format_of(db), list(db.iterdump())


@pytest.mark.parametrize(
    ("package", "file"),
    [("strandline_agent", "skiff/node.db"), ("strandline_coordinator", "base/coordinator.db")],
)
def test_kill_9_in_mid_migration_leaves_the_old_format_whole(stored, package, file):
    before = contents(stored / file)
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_MIGRATION, package, stored / file])
    assert killed.returncode == -signal.SIGKILL
    assert contents(stored / file) == before


def test_looking_into_an_old_store_does_not_migrate_it(stored):
    before = {path.name: path.read_bytes() for path in (stored / "base").iterdir()}
    with Store.open(stored / "base", read_only=True) as store:
        assert report(store)["readings"] == 300
    assert {path.name: path.read_bytes() for path in (stored / "base").iterdir()} == before


def test_a_store_from_a_later_release_is_refused_and_left_alone(stored):
    path = stored / "base" / "coordinator.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    with pytest.raises(StrandlineError, match="newer release"):
        World(stored, load_mission(stored))
    assert path.read_bytes() == before


def test_summaries_acknowledged_under_version_1_are_resent_only_to_a_base_that_lacks_them(stored):
    world = World(stored, load_mission(stored))
    world.start("skiff")
    world.deliver()
    assert (
        world.coordinator.store.db.execute("SELECT 1 FROM summaries WHERE body = x''").fetchall()
        == []
    )
    world.restart_coordinator(lose_state=True)
    world.deliver()
    assert world.report["readings"] == 900
    world.close()
