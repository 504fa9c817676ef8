"""Backups, and disks that fail, with real processes."""

import json
import os
import resource
import shutil
import sqlite3
import urllib.error
import urllib.request
from contextlib import closing

import pytest

from strandline_coordinator.storage.health import read_health
from support.fleet import type_in
from support.programs import free_port, strandline, wait_until
from support.world import walk

QUICK = {"flush_interval": 0.1, "max_delay": 0.3, "sync_interval": 0.2}


def limit_files(process, size):
    """As `ulimit -f` does, so that every write past that offset fails."""
    resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def fetch(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_a_backup_of_a_running_coordinator_is_whole_and_nodes_resend_what_it_lacks(fleet):
    coordinator, copy = fleet.coordinator(), fleet.folder / "copy"
    assert fleet.agent("a", fleet.write_log("a", walk(2000))).wait() == 0
    assert "2,000 readings" in strandline("backup", fleet.base, "--out", copy).stdout
    assert "not empty" in strandline("backup", fleet.base, "--out", copy, check=False).stderr
    assert fleet.agent("a", log := fleet.write_log("a", walk(3000))).wait() == 0
    of_node = strandline("backup", fleet.folder / "a", "--out", fleet.folder / "card")
    assert "3,000 readings" in of_node.stdout
    coordinator.kill()

    fleet.base = copy
    assert fleet.report["readings"] == 2000
    fleet.coordinator()
    assert fleet.agent("a", log).wait() == 0
    assert (fleet.report["readings"], fleet.report["lost_summaries"]) == (3000, 0)


def test_a_log_counts_once_after_its_nodes_database_is_truncated(fleet):
    fleet.coordinator()
    log, database = fleet.write_log("a", walk(5000)), fleet.folder / "a" / "node.db"
    assert fleet.agent("a", log).wait() == 0
    for kept in (0.5, 0):
        os.truncate(database, int(database.stat().st_size * kept))
        agent = fleet.agent("a", log)
        assert agent.wait() == 0
        assert fleet.report["readings"] == 5000
    assert agent.output.count("is damaged") == 2


def test_a_coordinator_that_cannot_write_is_unhealthy_everywhere_until_it_can(fleet):
    port = free_port()
    coordinator = fleet.coordinator(options=["--monitor", port])
    wait_until(lambda: str(port) in coordinator.output)
    limit_files(coordinator, 8192)
    agent = fleet.agent("a", fleet.write_log("a", walk(2000)))
    wait_until(lambda: fetch(port, "/healthz")[0] == 503)
    assert "cannot write" in fetch(port, "/healthz")[1]
    assert "cannot_write" in fetch(port, "/metrics")[1]
    status = strandline("status", fleet.base, check=False)
    assert status.returncode and "cannot write" in status.stdout

    limit_files(coordinator, resource.RLIM_INFINITY)
    assert agent.wait() == 0
    assert (fetch(port, "/healthz")[0], fleet.report["readings"]) == (200, 2000)


def test_a_damaged_or_empty_store_is_named_and_kept(fleet):
    fleet.set(policy="all")
    coordinator = fleet.coordinator()
    assert fleet.agent("a", fleet.write_log("a", walk(5000))).wait() == 0
    assert coordinator.terminate() == 0
    path = fleet.base / "coordinator.db"
    whole = path.read_bytes()
    with closing(sqlite3.connect(path)) as db:
        (body,) = db.execute("SELECT body FROM summaries ORDER BY length(body) DESC").fetchone()
    inside = whole.index(body[:32]) + 32
    for damaged in (whole[:inside] + b"\x55" * 64 + whole[inside + 64 :], b""):
        path.write_bytes(damaged)
        for command in (
            ("coordinator", fleet.mission, "--state", fleet.base),
            ("export", fleet.base, fleet.folder / "sites.csv"),
            ("backup", fleet.base, "--out", fleet.folder / "copy"),
        ):
            result = strandline(*command, check=False)
            assert result.returncode == 1
            assert "is damaged" in result.stderr and "strandline backup" in result.stderr
        assert path.read_bytes() == damaged
    assert not (fleet.folder / "copy").exists()


def test_an_agent_that_loses_readings_fails_and_the_base_shows_the_loss(fleet):
    fleet.set(**QUICK)
    fleet.coordinator()
    agent = fleet.agent("a")
    type_in(agent, walk(100))
    fleet.wait_for_readings(100)
    limit_files(agent, 8192)
    type_in(agent, [reading._replace(value=7) for reading in walk(800)[100:]])
    wait_until(
        lambda: json.loads((fleet.folder / "a" / "lost").read_text()).get("readings", 0) > 690
    )
    assert agent.terminate() == 1
    assert "700 readings could not be written" in agent.output
    wait_until(lambda: fleet.report["lost_readings"] == 700)

    again = fleet.agent("a")
    again.popen.stdin.close()
    assert again.wait() == 0
    assert (fleet.report["readings"], fleet.report["lost_readings"]) == (100, 700)


def test_an_agent_that_cannot_write_a_logs_readings_does_not_call_them_lost(fleet):
    fleet.coordinator()
    log = fleet.write_log("a", walk(8000))
    limited = ["prlimit", "--fsize=150000:unlimited"]
    agent = fleet.agent("a", log, [*limited, *fleet.program])
    wait_until(lambda: "cannot write" in agent.output)
    assert agent.terminate() == 0
    assert "lost" not in agent.output
    assert fleet.agent("a", log).wait() == 0
    assert (fleet.report["readings"], fleet.report["lost_readings"]) == (8000, 0)


def test_two_coordinators_name_the_cause_and_the_node_does_not_pay(fleet):
    first, folder = fleet.coordinator(), fleet.base
    assert fleet.agent("alone", fleet.write_log("a", walk(3000))).wait() == 0
    usual = fleet.report["uplink_bytes"]
    fleet.base = fleet.folder / "second"
    second = fleet.coordinator()
    wait_until(lambda: all("two coordinators" in each.output for each in (first, second)))
    assert [fault.code for fault in read_health(folder)] == ["two_coordinators"]

    agent = fleet.agent("twice", fleet.write_log("a", walk(3000)))
    assert agent.wait() == 0
    assert "lost its state" not in agent.output
    fleet.base = folder
    assert fleet.report["readings"] == 6000
    assert fleet.report["uplink_bytes"] - usual < 1.2 * usual
    doctor = strandline("doctor", fleet.mission, "--node", "twice", check=False)
    assert "coordinators" in doctor.stdout and doctor.returncode


@pytest.mark.parametrize("change", [{"origin": [9, 9]}, {"value": "salinity"}])
def test_another_mission_is_refused_a_replays_folder_and_leaves_it_untouched(fleet, change):
    out = fleet.folder / "out"
    strandline("replay", fleet.write_log("a", walk(300)), "--mission", fleet.mission, "--out", out)
    shutil.rmtree(out / "nodes")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    fleet.set(**change)
    result = strandline("coordinator", fleet.mission, "--state", out, check=False)
    assert result.returncode == 1
    assert "another survey" in result.stderr and f"{next(iter(change))} = " in result.stderr
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
