"""How far one coordinator goes, on Mosquitto over loopback."""

import asyncio
import sys
import tempfile
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import click
import numpy as np

from strandline.protocol.v1 import wire
from strandline.protocol.v1.site_codec import MAX_SITES
from strandline.storage.saved_map import FILE_NAME
from strandline.transport.mqtt.broker import Broker
from strandline.transport.mqtt.link import Link
from strandline_agent.reading import Reading
from strandline_agent.runtime import NodeRuntime
from strandline_coordinator.reporting.overview import report
from strandline_coordinator.storage.history import load_fit
from strandline_coordinator.storage.store import Store
from strandline_testbed.bench import load, processes
from strandline_testbed.bench.tables import markdown_table
from strandline_testbed.rehearsal import MAX_NODES, allow_many_files
from strandline_testbed.scenarios import Scenario, make_scenario
from strandline_testbed.tracks import Track

_TIME_LIMIT = 600
_NAMES = 1000
_SITES_IN_A_SUMMARY = 8
# Bursts here are not paced by acks, as nodes' are, so the broker must be able to hold them.
_UNLIMITED_QUEUE = "max_queued_messages 0"

_BARE_SUBSCRIBER = """
import sys, time
import paho.mqtt.client as mqtt
port, wanted, seen = int(sys.argv[1]), int(sys.argv[2]), 0
def count(client, *_):
    global seen
    seen += 1
    if seen == wanted:
        print("done", time.perf_counter(), flush=True)
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
client.on_message, client.on_subscribe = count, lambda *_: print("ready", flush=True)
client.connect("127.0.0.1", port)
client.subscribe("+/u/+")
client.loop_forever()
"""


@click.command()
@click.option("--nodes", type=click.IntRange(2, MAX_NODES), default=1000, show_default=True)
@click.option("--summaries", type=click.IntRange(1000, 10**6), default=200_000, show_default=True)
@click.option("--sites", type=click.IntRange(10_000, 10**7), default=1_000_000, show_default=True)
def scale(nodes: int, summaries: int, sites: int) -> None:
    """Many nodes at once, the rate of ingest, and refits as stored sites grow tenfold."""
    allow_many_files()
    _run(_many_nodes, nodes)
    _run(_ingest, summaries, _UNLIMITED_QUEUE)
    _run(_refits, sites, _UNLIMITED_QUEUE)


def _run(
    case: Callable[[Path, str, int], Coroutine[Any, Any, str]], size: int, *settings: str
) -> None:
    click.echo(f"{case.__name__.strip('_').replace('_', ' ')}: {size:,}", err=True)
    # Beside the working folder, since /tmp is often in memory, where a commit costs nothing.
    with (
        tempfile.TemporaryDirectory(dir=".") as name,
        processes.mosquitto(Path(name), *settings) as url,
    ):
        click.echo(asyncio.run(asyncio.wait_for(case(Path(name), url, size), _TIME_LIMIT)))


def _coast(url: str, **size: int) -> Scenario:
    return make_scenario("coast", 1000, **size).with_settings(broker=url)


async def _many_nodes(folder: Path, url: str, count: int) -> str:
    """Real agents in this process deliver; then one of them changes the map for all."""
    scenario = _coast(url, nodes=count, readings=60).with_settings(downlink_bytes_per_day=10**9)
    mission, arrivals = scenario.mission, dict[bytes, list[float]]()

    def timed_link(*link: Any, on_message: Callable[[str, bytes], None], **options: Any) -> Link:
        def note(topic: str, payload: bytes) -> None:
            if isinstance(message := wire.unpack_downlink(payload), wire.Push):
                arrivals.setdefault(message.boundary, []).append(time.time())
            on_message(topic, payload)

        return Link(*link, on_message=note, **options)

    async def survey(node: NodeRuntime, track: Track) -> None:
        rows = np.column_stack([track.time, track.world, track.values]).tolist()
        await node.add([Reading(*row) for row in rows])
        await node.deliver()

    with processes.coordinator(mission, folder / "base"), Store.open(folder / "base") as store:
        async with AsyncExitStack() as stack:
            fleet, worker = [], stack.enter_context(ThreadPoolExecutor(1))
            for name in scenario.tracks:
                options: dict[str, Any] = {"make_link": timed_link, "durable": False}
                node = NodeRuntime(
                    mission, name, folder / name, Broker.parse(url), worker=worker, **options
                )
                fleet.append(await stack.enter_async_context(node))
            await asyncio.gather(*map(survey, fleet, scenario.tracks.values()))
            await asyncio.gather(*(node.settle() for node in fleet))
            accounted = report(store)["readings"]

            async with load.Witness(mission, "surprise") as witness:
                sites = load.random_body(scenario, np.random.default_rng(0), MAX_SITES)
                await witness.send(sites, settle=True)
            fitted = (folder / "base" / FILE_NAME).stat().st_mtime
            pushed = load_fit(store).pushed or b""
            tag = wire.boundary_tag(pushed)
            await asyncio.gather(*(node.until(lambda p: p.held_tag == tag) for node in fleet))
            in_use = time.time() - fitted
    row = (
        f"{count:,}",
        f"{accounted:,} of {count * 60:,}",
        f"{max(arrivals[pushed]) - fitted:.1f} s",
        f"{in_use:.1f} s",
    )
    header = "Nodes", "Readings accounted for", "New boundary received by all", "and decoded by all"
    return markdown_table(header, [row])


async def _ingest(folder: Path, url: str, count: int) -> str:
    scenario, rng = _coast(url, nodes=1), np.random.default_rng(0)
    mission, rounds = scenario.mission, count // _NAMES
    bodies = [load.random_body(scenario, rng, _SITES_IN_A_SUMMARY) for _ in range(997)]
    packets = [
        load.summary_packet(mission, f"n{i % _NAMES}", i // _NAMES + 1, bodies[i % len(bodies)])
        for i in range(rounds * _NAMES)
    ]
    command = sys.executable, "-c", _BARE_SUBSCRIBER, Broker.parse(url).port, len(packets)
    with processes.child(folder / "bare.log", *command) as subscriber:
        subscriber.wait_for("ready")
        async with load.blast(mission, packets) as began:
            await asyncio.to_thread(subscriber.wait_for, "done")
        bare = len(packets) / (float(subscriber.log.read_text().split()[-1]) - began)
    with processes.coordinator(mission, folder / "base"), Store.open(folder / "base") as store:
        async with (
            load.Witness(mission, f"n{_NAMES - 1}") as last,
            load.blast(mission, packets) as began,
        ):
            await last.wait_for_ack(rounds)
            ours = store.last_id("summaries") / (time.perf_counter() - began)
    header = "Summaries", "Committed and acknowledged, a second", "Bare subscriber", "Ratio"
    row = f"{len(packets):,}", f"{ours:,.0f}", f"{bare:,.0f}", f"{ours / bare:.2f}"
    return markdown_table(header, [row])


async def _refits(folder: Path, url: str, most: int) -> str:
    scenario, rng = _coast(url, nodes=1), np.random.default_rng(0)
    mission, rows, stored, times = scenario.mission, [], 0, []

    def body(sites: int) -> bytes:
        return load.random_body(scenario, rng, sites)

    with processes.coordinator(mission, folder / "base") as base:
        async with load.Witness(mission, "a") as asker, load.Witness(mission, "b") as bystander:
            await bystander.send(body(1), settle=True)  # or the asker would wait for it to finish
            for target in (most // 10, most):
                await asker.flood(body(500) for _ in range((target - stored) // 500))
                stored = target
                await asker.send(body(1), settle=True)

                durations, delays = [], [0.0]
                for _ in range(3):
                    refit = asyncio.ensure_future(asker.send(body(100), settle=True))
                    while not refit.done():
                        delays.append(await bystander.send(body(1)))
                        await asyncio.sleep(0.02)
                    durations.append(
                        float(base.log.read_text().rpartition("fitted in ")[2].split()[0])
                    )
                times.append(float(np.median(durations)))
                figures = f"{times[-1]:.2f} s", f"{times[-1] / times[0]:.1f}×"
                rows.append(
                    (
                        f"{target:,}",
                        *figures,
                        f"{max(delays) * 1000:.0f} ms",
                        f"{base.peak_mib():.0f}",
                    )
                )
    header = "Stored sites", "Refit", "Growth", "Slowest ack during a fit", "Peak RSS, MiB"
    return markdown_table(header, rows)
