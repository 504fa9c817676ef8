"""The files that `strandline provision` writes, and what it refuses."""

import os
import shutil
import stat
import subprocess

import pytest

from strandline.errors import StrandlineError
from strandline.transport.mqtt.credentials import broker_with_credentials
from support.programs import require
from support.secured import SecuredFleet, edit, init, invoke


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("umask", [0o000, 0o077])
def test_every_file_is_private_whatever_the_umask(open_folder, umask):
    before = os.umask(umask)
    try:
        fleet = SecuredFleet(open_folder)
    finally:
        os.umask(before)
    modes = {
        stat.filemode(path.stat().st_mode) for path in fleet.out.rglob("*") if path.name != "lock"
    }
    assert modes == {"drwx------", "-rw-------"}
    assert "Warning" not in fleet.printed


def test_a_bundle_holds_no_secret_but_its_own(secured):
    files = contents(secured.bundle("skiff"))
    names = {"mission.toml", "credentials.toml", "ca.crt", "agent.env"}
    assert {path.name for path in files} == names
    assert b"PRIVATE KEY" not in b"".join(files.values())
    password = secured.login("skiff").password.encode()
    holders = [path for path, content in contents(secured.out).items() if password in content]
    assert holders == [secured.bundle("skiff") / "credentials.toml"]


@pytest.mark.parametrize("time", [1, 1_600_000_000, 4_000_000_000])
@pytest.mark.parametrize(
    "host, check",
    [
        ("base.example.org", ["-verify_hostname", "base.example.org"]),
        ("båt.example", ["-verify_hostname", "xn--bt-yia.example"]),
        ("[2001:db8::1]", ["-verify_ip", "2001:db8::1"]),
    ],
)
def test_the_certificate_passes_strict_checks_on_any_clock(tmp_path, host, check, time):
    fleet = SecuredFleet(tmp_path, host)
    command = [require("openssl"), "verify", "-x509_strict", "-purpose", "sslserver", *check]
    command += ["-attime", str(time), "-CAfile", fleet.login("skiff").ca_file]
    subprocess.run([*command, fleet.out / "broker" / "server.crt"], check=True)


def test_running_again_changes_only_the_mission(secured):
    edit(secured.bundle("skiff") / "agent.env", "ttyUSB0", "ttyAMA0")
    before = contents(secured.out)
    edit(secured.mission, "threshold = 5.0", "threshold = 7.0")
    secured.provision("skiff")
    after = contents(secured.out)
    changed = {path for path in after if after[path] != before.get(path)}
    assert changed == {secured.bundle(n) / "mission.toml" for n in ("skiff", "dory", "coordinator")}
    assert {after[path] for path in changed} == {secured.mission.read_bytes()}


def test_deleting_a_bundle_does_not_revoke_it(secured):
    passwords = (secured.out / "broker" / "passwords").read_text()
    shutil.rmtree(secured.bundle("skiff"))
    shutil.rmtree(secured.bundle("coordinator"))
    assert "dory, skiff" in secured.provision()
    assert "--revoke skiff" in secured.provision("skiff", succeeds=False)
    assert (secured.out / "broker" / "passwords").read_text() == passwords


def test_revoking_spares_files_that_are_not_the_bundles(secured):
    (secured.bundle("dory") / "node.db").write_text("readings")
    secured.provision("--revoke", "dory")
    assert [path.name for path in secured.bundle("dory").iterdir()] == ["node.db"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        *(
            (["punt", name], "a node's name is")
            for name in ("a\ntopic #", "a\n", "a:b", "+", "../a", "_coordinator", "", "a" * 33)
        ),
        (["Skiff"], "only in case"),
        (["punt", "--revoke", "dory", "--revoke", "../broker"], "is named '../broker'"),
    ],
)
def test_a_bad_name_changes_nothing(secured, arguments, cause):
    before = contents(secured.out)
    assert cause in secured.provision(*arguments, succeeds=False)
    assert contents(secured.out) == before


@pytest.mark.parametrize(
    "broker, out, cause",
    [
        ("mqtt://base:1883", "out", "mqtts://HOST:8883"),
        ("mqtts://base allow_anonymous true", "out", "a DNS name or an IP address"),
        ("mqtts://*.example.org", "out", "a DNS name or an IP address"),
        ("mqtts://base", "out\nallow_anonymous true", "cannot name the folder"),
    ],
)
def test_a_bad_host_or_folder_writes_nothing(tmp_path, broker, out, cause):
    result = invoke("provision", init(tmp_path, broker), "skiff", "--out", tmp_path / out)
    assert result.exit_code == 1 and cause in result.output
    assert not (tmp_path / out).exists()


def test_a_lost_authority_is_not_silently_replaced(secured):
    shutil.rmtree(secured.out / "authority")
    assert "the nodes trust no other" in secured.provision("punt", succeeds=False)


def test_root_is_told_when_mosquitto_could_not_reach_its_files(tmp_path):
    tmp_path.chmod(0o700)
    assert ("is closed to it" in SecuredFleet(tmp_path).printed) == (os.geteuid() == 0)


def test_the_environment_overrides_the_credentials_file(secured, monkeypatch):
    monkeypatch.setenv("STRANDLINE_PASSWORD", 'p"ß word')
    login = secured.login("skiff")
    assert (login.username, login.password) == ("skiff", 'p"ß word')
    assert login.ca_file == secured.bundle("skiff") / "ca.crt"


@pytest.mark.parametrize(
    "text, cause",
    [
        ('password = "hunter2"', "no username"),
        ('username = "a"\npassword = hunter2', "not valid TOML"),
        ('username = "a"\npasword = "hunter2"', "did you mean 'password'"),
        ('username = "a"\npassword = "hunter2\\n"', "one line"),
        ('username = "a"\npassword = "hunter2"\nca_file = "ca.crt"', "not encrypted"),
    ],
)
def test_bad_credentials_are_explained_without_the_password(tmp_path, text, cause):
    (tmp_path / "credentials.toml").write_text(text)
    with pytest.raises(StrandlineError, match=cause) as caught:
        broker_with_credentials("mqtt://127.0.0.1", tmp_path)
    assert "hunter2" not in str(caught.value)
