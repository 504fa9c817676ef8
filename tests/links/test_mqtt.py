"""Agents and the coordinator in this process, on Mosquitto, when the link misbehaves."""

import asyncio
import logging
from contextlib import AsyncExitStack

import pytest

from strandline.transport.mqtt import connection
from strandline.transport.mqtt.broker import Broker
from strandline_agent import Agent
from strandline_agent.core import delivery
from strandline_agent.runtime import NodeRuntime
from strandline_coordinator.reporting.overview import report
from strandline_coordinator.runtime import CoordinatorRuntime
from support.programs import wait_until
from support.proxy import Proxy
from support.world import square_mission, walk

MISSION = square_mission(policy="all", topic="long" * 16)


async def test_a_half_open_connection_is_given_up_and_nothing_is_lost(
    tmp_path, mosquitto, monkeypatch, caplog
):
    monkeypatch.setattr(connection, "ANSWER_TIMEOUT", 0.5)
    with Proxy(mosquitto.port) as proxy:
        async with (
            CoordinatorRuntime(MISSION, tmp_path / "base", Broker.parse(mosquitto.url)) as service,
            NodeRuntime(MISSION, "a", tmp_path / "a", Broker.parse(proxy.url)) as node,
        ):
            await node.until(lambda progress: progress.in_touch)
            proxy.go_silent()
            await node.add(walk(1000))
            await node.deliver()
            assert report(service.coordinator.store)["readings"] == 1000
    assert "has stopped answering" in caplog.text


async def test_a_whole_fleet_drains_at_once_through_the_default_queue_limit(
    tmp_path, mosquitto, monkeypatch
):
    # However slow the machine, nobody may give up before the queue has filled.
    monkeypatch.setattr(delivery, "ACK_TIMEOUT", 100.0)
    monkeypatch.setattr(connection, "ANSWER_TIMEOUT", 100.0)
    monkeypatch.setattr("strandline.transport.mqtt.link.BASE_KEEPALIVE", 100)
    # Many small summaries in flight, to overflow Mosquitto's queue of 1,000 with few nodes.
    monkeypatch.setattr(delivery, "WINDOW", 300)
    monkeypatch.setattr("strandline_agent.summarise.site_queue.MAX_SITES", 2)
    broker = Broker.parse(mosquitto.url)
    with Proxy(mosquitto.port) as proxy:
        async with AsyncExitStack() as stack:
            service = CoordinatorRuntime(
                MISSION, tmp_path / "base", Broker.parse(proxy.url), durable=False
            )
            await stack.enter_async_context(service)
            nodes = []
            for index in range(30):
                node = NodeRuntime(
                    MISSION, f"n{index}", tmp_path / str(index), broker, durable=False
                )
                nodes.append(await stack.enter_async_context(node))
            await asyncio.gather(*(node.until(lambda p: p.in_touch) for node in nodes))
            proxy.is_stalled = True
            for seed, node in enumerate(nodes):
                await node.add(walk(600, seed))
            draining = asyncio.gather(*(node.deliver() for node in nodes))
            await asyncio.to_thread(
                wait_until, lambda: "being dropped" in mosquitto.process.output, "an overflow"
            )
            proxy.is_stalled = False
            monkeypatch.setattr(delivery, "ACK_TIMEOUT", 2.0)
            await draining
            assert report(service.coordinator.store)["readings"] == 30 * 600


async def test_an_unreachable_broker_is_logged_once(tmp_path, mosquitto, monkeypatch, caplog):
    monkeypatch.setattr(connection, "FIRST_BACKOFF", 0.01)
    mosquitto.kill()
    async with NodeRuntime(MISSION, "a", tmp_path, Broker.parse(mosquitto.url)):
        await asyncio.sleep(0.5)
    warnings = [record for record in caplog.records if record.levelno == logging.WARNING]
    assert len(warnings) == 1
    assert f"cannot reach {mosquitto.url}" in warnings[0].message


async def test_the_api_answers_offline_and_names_a_wrong_position(fleet, mosquitto):
    mosquitto.kill()
    async with Agent(fleet.mission, node="a", state=fleet.folder / "a") as agent:
        await agent.record(3, x=1, y=2)
        answer = agent.classify(x=1, y=2)
        assert (answer.probability, answer.surveyed) == (0.5, False)
        with pytest.raises(TypeError, match="x= and y="):
            await agent.record(3, lat=1, lon=2)
    assert fleet.journalled("a") == 1
