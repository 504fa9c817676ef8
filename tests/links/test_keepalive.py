"""What an idle MQTT connection costs, and what carriers and brokers do to it."""

import asyncio

import pytest

from strandline.transport.mqtt import connection
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.keepalive import Keepalive
from strandline_agent.runtime import NodeRuntime
from strandline_coordinator.reporting.overview import report
from strandline_coordinator.runtime import CoordinatorRuntime
from support.brokers import Mosquitto
from support.link_ends import until
from support.proxy import Proxy
from support.secured import init, invoke
from support.world import square_mission, walk


def idle_for_a_day(keepalive, drops_after):
    """How many connections are lost, with a heartbeat every 900 s and a ping when one is due."""
    lost, now = 0, 0.0
    while now < 86_400:
        silence = min(keepalive.seconds, 900 - now % 900)
        now += silence
        keepalive.note_activity(now)
        if silence > drops_after(now):
            lost += 1
            keepalive.note_loss(now + 30)
            keepalive.note_connection(now := now + 30)
    return lost


def test_the_default_learns_a_carriers_timeout():
    keepalive = Keepalive.for_node(square_mission())
    assert keepalive.seconds > square_mission().slow_heartbeat_interval
    assert idle_for_a_day(keepalive, lambda now: 240) == 4
    assert 120 < keepalive.seconds < 240


def test_outages_do_not_shorten_the_default():
    keepalive = Keepalive.for_node(square_mission())
    assert idle_for_a_day(keepalive, lambda now: 0 if 30_000 < now < 40_000 else 1000) > 4
    assert keepalive.seconds == 2400


def test_a_keepalive_in_the_mission_is_kept_and_a_better_one_is_named(caplog):
    assert idle_for_a_day(Keepalive.for_node(square_mission(keepalive=200)), lambda now: 240) == 0
    keepalive = Keepalive.for_node(square_mission(keepalive=300))
    assert idle_for_a_day(keepalive, lambda now: 240) > 90 and keepalive.seconds == 300
    assert caplog.text.count("set the mission's keepalive to 150") == 1


async def test_a_ping_goes_only_when_nothing_else_has(mosquitto, monkeypatch):
    monkeypatch.setattr(connection, "TICK", 0.05)
    broker = Broker.parse(mosquitto.url)
    link = connection.Connection(broker, "down", on_message=print, keepalive=1)
    running = asyncio.create_task(link.run_once())
    await until(lambda: link.connected)
    link.take_traffic()
    for _ in range(15):
        link.publish("up", b"unanswered")
        await asyncio.sleep(0.1)
    assert link.take_traffic().received == 0
    await until(lambda: link.take_traffic().received == 2)
    running.cancel()
    await asyncio.wait([running])


@pytest.fixture
def strict_broker(tmp_path):
    """Mosquitto enforces max_keepalive on MQTT 3.1.1 from 2.0.12, and the proxy does for older."""
    with Mosquitto(tmp_path, "max_keepalive 120") as broker, Proxy(broker.port) as proxy:
        proxy.max_keepalive = 120
        yield proxy


async def test_a_refused_keepalive_is_named_and_the_brokers_is_used(
    strict_broker, tmp_path, caplog
):
    broker, mission = Broker.parse(strict_broker.url), square_mission()
    async with (
        CoordinatorRuntime(mission, tmp_path / "base", broker),
        NodeRuntime(mission, "a", tmp_path / "a", broker) as node,
    ):
        await node.until(lambda progress: progress.in_touch)
    assert "refuses a keepalive of 2400 s; using 120 s" in caplog.text


def test_doctor_names_a_refused_keepalive(strict_broker, tmp_path):
    printed = invoke("doctor", init(tmp_path, strict_broker.url), "--wait", 1).output
    assert "refuses a keepalive of 2400 s, and takes 120 s" in printed
    assert "password" not in printed


async def test_on_demand_a_node_is_connected_only_while_it_has_something_to_send(
    tmp_path, mosquitto, monkeypatch
):
    monkeypatch.setattr(connection, "TICK", 0.05)
    monkeypatch.setattr(connection, "LINGER", 0.2)
    mission = square_mission(stay_connected=False, push=False)
    with Proxy(mosquitto.port) as proxy:
        async with (
            CoordinatorRuntime(mission, tmp_path / "base", Broker.parse(mosquitto.url)) as base,
            NodeRuntime(mission, "a", tmp_path / "a", Broker.parse(proxy.url)) as node,
        ):
            await until(lambda: proxy.connections and proxy.connections[-1].has_ended)
            calls = len(proxy.connections)
            await asyncio.sleep(1.5)
            assert len(proxy.connections) == calls
            await node.add(walk(500))
            await node.deliver()
            await until(lambda: proxy.connections[-1].has_ended)
            assert len(proxy.connections) == calls + 1
            assert report(base.coordinator.store)["readings"] == 500
