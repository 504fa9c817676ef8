"""A running coordinator, when its mission, its roster or its company changes."""

import re
import signal

from strandline_coordinator.storage.health import read_health
from strandline_coordinator.storage.store import Store
from support.programs import STRANDLINE, Process, strandline, wait_until
from support.secured import edit, invoke, write_survey


def stored(secured, read):
    with Store.open(secured.folder / "base") as store:
        return read(store)


def test_sighup_reloads_the_mission_and_a_bad_one_changes_nothing(secured):
    secured.start_broker()
    base, path = secured.start_coordinator(), secured.bundle("coordinator") / "mission.toml"
    for old, new, said, threshold in [
        ("threshold = 5.0", "treshold = 7.0", "did you mean 'threshold'", 5),
        ("treshold", "threshold", "reloaded the mission", 7),
        ('value = "depth"', 'value = "salinity"', "cannot change its survey", 7),
    ]:
        edit(path, old, new)
        base.popen.send_signal(signal.SIGHUP)
        wait_until(lambda said=said: said in base.output, said)
        assert stored(secured, lambda store: store.mission.threshold) == threshold
    assert "which the node will follow" in invoke("doctor", secured.bundle("skiff")).output

    secured.provision("--revoke", "dory")
    wait_until(lambda: stored(secured, lambda store: store.get("revoked")) == ["dory"])
    assert base.terminate() == 0 and "Traceback" not in base.output


def test_two_coordinators_notice_each_other_and_doctor_names_them(secured):
    secured.start_broker()
    secured.start_coordinator()
    folders = secured.folder / "base", secured.folder / "second"
    command = [*STRANDLINE, "coordinator", secured.bundle("coordinator"), "--state", folders[1]]
    with Process(command, secured.folder / "second.log"):
        for folder in folders:
            wait_until(lambda f=folder: "two_coordinators" in [x.code for x in read_health(f)])
        result = invoke("doctor", secured.bundle("skiff"))
    assert result.exit_code == 1 and "two coordinators answer" in result.output


def test_a_broker_provisioned_by_the_first_release_still_serves(secured):
    acl = secured.out / "broker" / "acl"
    edit(acl, "topic read sl/d/_coordinator\n", "")
    secured.start_broker()
    secured.start_coordinator()
    options = "--source", write_survey(secured.folder), "--state", secured.folder / "skiff"
    printed = strandline("agent", secured.bundle("skiff"), "--node", "skiff", *options).stderr
    assert re.search(r"199 readings summarised, 0 not yet", printed)
