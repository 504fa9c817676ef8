"""What a provisioned Mosquitto lets each client do."""

import asyncio
import ssl
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from strandline.transport.mqtt.connection import Connection
from strandline.transport.mqtt.dialling import LinkError
from support.fleet import classify
from support.programs import strandline
from support.secured import SecuredFleet, edit, write_survey
from support.sensors import until


@pytest.fixture
def running(secured):
    secured.start_broker()
    return secured


@asynccontextmanager
async def client(broker, subscription="#"):
    """A connected link, with what it has received in `heard`."""
    link = Connection(broker, subscription, on_message=lambda *message: link.heard.append(message))
    link.heard = []
    link.task = asyncio.create_task(link.run_once())
    try:
        await until(lambda: link.connected or link.task.done())
        if link.task.done():
            link.task.result()
        yield link
    finally:
        link.task.cancel()
        await asyncio.gather(link.task, return_exceptions=True)


async def refusal(broker):
    with pytest.raises(LinkError) as caught:
        async with client(broker):
            pass
    return caught.value


async def test_a_node_reaches_only_its_own_topics(running):
    async with (
        client(running.login("coordinator")) as base,
        client(running.login("skiff")) as skiff,
        client(running.login("dory")) as dory,
    ):
        skiff.publish("sl/u/dory", b"a summary in another's name")
        skiff.publish("sl/u/stranger", b"a summary in a new name")
        skiff.publish("sl/d/dory", b"a boundary for another")
        skiff.publish("sl/d/skiff", b"a boundary for itself")
        # The broker keeps order, so whatever was let through arrives before these.
        skiff.publish("sl/u/skiff", b"skiff's summary")
        await until(lambda: base.heard)
        dory.publish("sl/u/dory", b"dory's summary")
        await until(lambda: len(base.heard) > 1)
        base.publish("sl/d/dory", b"dory's ack")
        base.publish("sl/d/skiff", b"skiff's ack")
        await until(lambda: skiff.heard and dory.heard)
    assert base.heard == [("sl/u/skiff", b"skiff's summary"), ("sl/u/dory", b"dory's summary")]
    assert skiff.heard == [("sl/d/skiff", b"skiff's ack")]
    assert dory.heard == [("sl/d/dory", b"dory's ack")]


async def test_a_client_without_its_own_password_is_refused(running):
    skiff = running.login("skiff")
    for login in (
        {"username": None, "password": None},
        {"password": None},
        {"password": running.login("dory").password},
    ):
        assert (await refusal(replace(skiff, **login))).kind == "refused"
    assert (await refusal(replace(skiff, tls=False))).kind == "lost"


async def test_a_reload_cuts_off_a_revoked_node_and_admits_a_new_one(running):
    revoked = replace(running.login("dory"), ca_file=running.login("skiff").ca_file)
    async with client(revoked) as dory, client(running.login("skiff")) as skiff:
        running.provision("punt", "--revoke", "dory")
        running.reload_broker()
        await until(dory.task.done)
        assert (await refusal(revoked)).kind == "refused"
        async with client(running.login("punt")), client(running.login("coordinator")) as base:
            skiff.publish("sl/u/skiff", b"still here")
            await until(lambda: base.heard)
    assert not running.bundle("dory").exists()


@pytest.mark.parametrize("name, arguments", [("skiff", ["skiff"]), ("_coordinator", [])])
async def test_a_password_can_be_replaced(running, name, arguments):
    old = running.login(name.lstrip("_"))
    running.provision(*arguments, "--revoke", name)
    running.reload_broker()
    assert (await refusal(old)).kind == "refused"
    async with client(running.login(name.lstrip("_"))) as renewed:
        assert renewed.connected


async def test_a_wrong_server_certificate_is_refused(running, tmp_path):
    skiff, other_fleet = running.login("skiff"), SecuredFleet(tmp_path)
    for wrong in ({"ca_file": other_fleet.login("skiff").ca_file}, {"ca_file": None}):
        error = await refusal(replace(skiff, **wrong))
        assert isinstance(error.__cause__, ssl.SSLCertVerificationError)
    assert "Hostname mismatch" in str(await refusal(replace(skiff, host="localhost")))


async def test_nodes_at_sea_can_still_use_the_brokers_old_name(running):
    old = running.login("skiff")
    edit(running.mission, "127.0.0.1", "localhost")
    running.provision()
    running.reload_broker()
    assert running.login("skiff").host == "localhost"
    async with client(old) as before, client(running.login("skiff")) as after:
        assert before.connected and after.connected


def test_bundles_make_a_map_and_no_secret_is_logged(running):
    coordinator = running.start_coordinator()
    log, state = write_survey(running.folder), running.folder / "skiff"
    agent = strandline(
        "agent", running.bundle("skiff"), "--node", "skiff", "--source", log, "--state", state
    )
    answers = classify(state, log)
    assert (answers[10]["label"], answers[-10]["label"]) == ("-1", "1")
    printed = running.printed + agent.stderr + coordinator.output + running.broker.output
    for name in ("skiff", "dory", "coordinator"):
        login = running.login(name)
        assert login.password not in printed + repr(login) + str(login)
