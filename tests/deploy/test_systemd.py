"""The units: verified by systemd, and their commands run as it would run them."""

import re
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.compose import ROOT, SCRIPTS, substitute
from support.programs import Process, require, wait_until
from support.secured import edit


def unit(role):
    text = (ROOT / "deploy" / f"strandline-{role}.service").read_text()
    return text.replace("/opt/strandline/bin", str(SCRIPTS))


def settings(text):
    return dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))


@pytest.mark.parametrize("role", ["agent", "coordinator"])
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path, role):
    path = tmp_path / f"strandline-{role}.service"
    path.write_text(unit(role))
    # The threshold is an exposure of 2.5, on a scale to 10.
    for check in (
        ["verify", "--recursive-errors=no"],
        ["security", "--offline=1", "--threshold=25"],
    ):
        result = subprocess.run([require("systemd-analyze"), *check, path], capture_output=True)
        assert result.returncode == 0 and path.name.encode() not in result.stderr, result.stderr


@contextmanager
def started(role, bundle, folder, variables):
    """It must say that it is ready, feed the watchdog, and in the end stop cleanly."""
    service = settings(unit(role))
    assert service["Type"] == "notify" and service["WatchdogSec"]
    places = {
        service["EnvironmentFile"].lstrip("-").rpartition("/")[0]: bundle,
        f"/var/lib/{service['StateDirectory']}": folder / role,
        **{f"${{{name}}}": value for name, value in variables.items()},
    }
    words = service["ExecStart"].replace("$OPTIONS", variables.get("OPTIONS", "")).split()
    address = str(folder / f"{role}.socket")
    environment = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "400000"}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address)
        manager.settimeout(60)
        command = [substitute(word, places) for word in words]
        with Process(command, folder / f"{role}.log", env=environment) as process:
            assert [manager.recv(64) for _ in range(3)] == [b"READY=1", *[b"WATCHDOG=1"] * 2]
            yield process
            assert process.terminate() == 0, process.output
    assert (folder / role / "lock").exists()


def test_the_units_run_on_provisioned_bundles_with_no_broker_and_no_sensor(secured):
    bundle = secured.bundle("skiff")
    edit(bundle / "agent.env", "/dev/ttyUSB0", f"{secured.folder}/unplugged")
    edit(bundle / "agent.env", "# OPTIONS", "OPTIONS")
    edit(bundle / "agent.env", "gpsd://127.0.0.1", "fixed:lat=52.5,lon=5.5")
    variables = settings((bundle / "agent.env").read_text())
    with started("agent", bundle, secured.folder, variables) as agent:
        wait_until(lambda: "unplugged" in agent.output, "the agent to miss its sensor")
    with started(
        "coordinator", secured.bundle("coordinator"), secured.folder, {"MONITOR": "0"}
    ) as base:
        assert "http://127.0.0.1:" in base.output
