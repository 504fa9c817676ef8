"""Seeded schedules of loss, duplication, reordering, partitions, disk errors and crashes.

To run one again: pytest tests/delivery/test_fault_schedules.py -k "seed-123]"
"""

import random
import shutil
import sqlite3
from collections import Counter
from contextlib import contextmanager

import pytest

import strandline_agent.storage.store
import strandline_coordinator.core.coordinator
from strandline.model.sites import tallies
from strandline.protocol.v1 import wire
from strandline.storage import database
from strandline.storage.saved_map import load_map
from support.world import MQTT, World, count_instead_of_fitting, square_mission, stored_sites, walk

STEP = 6.0


class Crash(BaseException):
    pass


class Storm:
    def __init__(self, folder, seed, monkeypatch):
        self.rng = rng = random.Random(seed)
        self.policy = rng.choice(["all", "all", "tally", "every:3"])
        self.budget = rng.choice([None, None, None, 20_000])
        mission = square_mission(
            policy=self.policy,
            flush_interval=10,
            heartbeat_interval=60,
            max_delay=20,
            uplink_bytes_per_day=self.budget,
        )
        self.world = World(folder, mission)
        self.tracks = {name: walk(600, seed * 2 + i) for i, name in enumerate("ab")}
        for name in self.tracks:
            self.world.start(name)
        self.in_flight = []
        self.cut_off = set()
        self.hazard = {
            fault: rng.choice([0, 0.03, 0.2])
            for fault in ("loss", "duplication", "delay", "partition", "crash", "disk error")
        }
        self.hazard["lost store"] = rng.choice([0, 0, 0.03])
        self.is_armed = False
        for module in (strandline_agent.storage.store, strandline_coordinator.core.coordinator):
            monkeypatch.setattr(module, "transaction", self.treacherous_transaction)

    def strikes(self, fault):
        return self.rng.random() < self.hazard.get(fault, 0)

    def maybe_crash(self):
        if self.is_armed and self.strikes("crash") and self.rng.random() < 0.3:
            raise Crash

    @contextmanager
    def treacherous_transaction(self, db):
        with database.transaction(db):
            yield
            self.maybe_crash()
            if self.is_armed and self.strikes("disk error"):
                raise sqlite3.OperationalError("disk I/O error")
        self.maybe_crash()

    @contextmanager
    def armed(self, recover):
        self.is_armed = True
        try:
            yield
        except Crash:
            self.is_armed = False
            recover()
        self.is_armed = False

    def send(self, topic, payload):
        self.maybe_crash()
        if topic[-1] not in self.cut_off and not self.strikes("loss"):
            for _ in range(1 + self.strikes("duplication")):
                delay = self.rng.uniform(0, 60) * self.strikes("delay")
                self.in_flight.append((self.world.now + delay, topic, payload))

    def restart_node(self, name):
        self.world.nodes.pop(name).abandon()
        self.world.start(name)

    def tick(self, seconds=STEP):
        world = self.world
        world.now += seconds
        for name, track in self.tracks.items():
            node = world.nodes[name]
            if self.strikes("partition"):
                self.cut_off ^= {name}
                # Half of all partitions go unnoticed, as on a half-open connection.
                node.set_link(MQTT if name not in self.cut_off or self.rng.random() < 0.5 else None)
            count = self.rng.randrange(40)
            node.add(track[:count], world.now)
            del track[:count]
            with self.armed(lambda name=name: self.restart_node(name)):
                for payload in node.step(world.now):
                    self.send(node.topic, payload)
        if self.strikes("lost store"):
            world.restart_coordinator(lose_state=True)
        with self.armed(world.restart_coordinator):
            self.tick_coordinator()
        for topic, payload in self.arrivals("d"):
            world.nodes[topic[-1]].receive(payload)

    def tick_coordinator(self):
        coordinator, now = self.world.coordinator, self.world.now
        for topic, payload in self.arrivals("u"):
            coordinator.receive(topic[-1], payload, now, MQTT)
        for message in coordinator.commit(now):
            self.send(f"sl/d/{message[0]}", message[1])
        if request := coordinator.request_fit(now, patience=30):
            fit = coordinator.mapper.fit(request)
            self.maybe_crash()
            for message in coordinator.adopt(fit, now):
                self.send(f"sl/d/{message[0]}", message[1])

    def arrivals(self, direction):
        def is_due(flight):
            return flight[0] <= self.world.now and flight[1].split("/")[1] == direction

        due = sorted(filter(is_due, self.in_flight), key=lambda flight: flight[0])
        self.in_flight = [flight for flight in self.in_flight if not is_due(flight)]
        return [(topic, payload) for _, topic, payload in due]

    def heal(self):
        """No node is told to finish: the ordinary timers must put everything right."""
        self.hazard, self.cut_off = {}, set()
        for name, node in self.world.nodes.items():
            node.set_link(MQTT)
            self.tracks[name].clear()
        for pause in [STEP] * 12 + [400] * 2 + [30_000] * 2:
            self.tick(pause)
            self.tick(1)

    def journalled(self):
        rows = []
        for name in self.tracks:
            db = sqlite3.connect(self.world.folder / name / "node.db")
            rows += db.execute("SELECT x, y, value > 0 FROM readings").fetchall()
            db.close()
        return rows


def weather(storm):
    world = storm.world
    try:
        for _ in range(30):
            storm.tick()
        storm.heal()

        journalled, sites = storm.journalled(), world.sites
        assert world.report["readings"] == len(journalled) > 0
        if storm.policy != "every:3":
            assert tallies(sites).sum() == len(journalled)
            assert sites["positive"].sum() == sum(label for _, _, label in journalled)
        if storm.policy == "all" and storm.budget is None:
            stored = zip(*sites["xy"].T.tolist(), sites["positive"].tolist(), strict=True)
            assert Counter(stored) == Counter(journalled)
        current = world.coordinator.fit
        unfitted = stored_sites(world.coordinator.store, current.upto)
        assert sum(map(len, unfitted)) == 0
        for name, node in world.nodes.items():
            assert node.progress().held_tag == wire.boundary_tag(current.pushed)
            assert load_map(world.folder / name).encoded == current.pushed
        return current.boundary, sites
    finally:
        world.close()
        shutil.rmtree(world.folder)


@pytest.mark.parametrize("seed", range(200), ids="seed-{}".format)
def test_every_journalled_reading_is_counted_once_after_a_storm(seed, tmp_path, monkeypatch):
    count_instead_of_fitting(monkeypatch)
    boundary, sites = weather(Storm(tmp_path / "world", seed, monkeypatch))
    readings_fused = boundary.extent[2] - 1
    assert readings_fused == tallies(sites).sum()


@pytest.mark.parametrize("seed", [1000, 1001], ids="seed-{}".format)
def test_the_real_fit_reaches_every_node_after_a_storm(seed, tmp_path, monkeypatch):
    boundary, sites = weather(Storm(tmp_path / "world", seed, monkeypatch))
    assert boundary.surveyed(sites["xy"]).mean() > 0.9
