"""Real agents and a real coordinator, as processes, over every link at once."""

import subprocess
from contextlib import ExitStack

from strandline.transport.limits import LinkKind
from strandline_coordinator.storage.nodes import node_records
from strandline_coordinator.storage.store import Store
from support.brokers import Mosquitto
from support.fleet import type_in
from support.link_ends import HASTY_STRANDLINE, KITS
from support.networks import PASSWORD
from support.programs import Process, wait_until
from support.proxy import Proxy
from support.secured import invoke
from support.world import walk as wander


def walk(count, seed=0):
    """With no depth of 0, which is a sounder's word for no bottom."""
    return [reading._replace(value=reading.value + 0.5) for reading in wander(count, seed)]


class NarrowFleet(ExitStack):
    """Each node is named after its modem."""

    def __init__(self, fleet, servers, names):
        super().__init__()
        self.fleet, self.modems, folder = fleet, {}, fleet.folder
        fleet.set(airtime_per_day=300, credits_per_day=400, downlinks_per_day=100)
        for name in names:
            network = self.enter_context(KITS[name][1](folder, servers))
            self.modems[name] = self.enter_context(KITS[name][0](folder, network))

    def provision(self, *names):
        devices = (f"--device={name}={self.modems[name].device}" for name in names)
        result = invoke("provision", self.fleet.mission, "--out", self.fleet.folder, *devices)
        assert result.exit_code == 0, result.output

    def coordinator(self):
        bundle = self.fleet.folder / "coordinator"
        networks = [modem.network for modem in self.modems.values()]
        (bundle / "credentials.toml").write_text("".join(each.credentials for each in networks))
        links = ["mqtt", *(network.spec for network in networks)]
        base = self._run("base", "coordinator", bundle, *(f"--link={link}" for link in links))
        wait_until(
            lambda: base.output.count("connected to") + base.output.count("web hook") == len(links)
        )
        return base

    def agent(self, name, source, *links, mission=None):
        options = "--node", name, "--source", source, *(f"--link={link}" for link in links)
        return self._run(name, "agent", mission or self.fleet.mission, *options)

    def stored(self, read):
        with Store.open(self.fleet.base) as store:
            return read(store)

    def _run(self, name, *arguments):
        command = [*HASTY_STRANDLINE, *arguments, "--state", self.fleet.folder / name]
        log = self.fleet.folder / f"{name}.log"
        return self.enter_context(Process(command, log, stdin=subprocess.PIPE, bufsize=0))


def test_a_mixed_fleet_delivers_each_reading_once_through_every_fault(fleet, tmp_path_factory):
    with (
        Mosquitto(tmp_path_factory.mktemp("servers")) as servers,
        NarrowFleet(fleet, servers, list(KITS)) as narrow,
    ):
        rak, wio, rockblock = narrow.modems.values()
        rak.faults += [None, "restart", "lost", "busy"]
        wio.failing_joins, wio.data_rate = 1, 2
        wio.faults += [None, "slower"]
        rockblock.faults += ["busy", "slow"]
        narrow.provision("wio-e5", "rockblock")
        base = narrow.coordinator()

        logs = {name: fleet.write_log(name, walk(600, seed)) for seed, name in enumerate(KITS)}
        agents = {name: narrow.agent(name, logs[name], narrow.modems[name].spec) for name in KITS}
        agents["wifi"] = narrow.agent("wifi", fleet.write_log("wifi", walk(600, 9)))

        assert rockblock.in_session.wait(60)
        agents["rockblock"].kill()
        rockblock.resume.set()
        agents["rockblock"] = narrow.agent("rockblock", logs["rockblock"], rockblock.spec)

        wait_until(lambda: rak.device in narrow.stored(lambda s: s.get("unknown_devices", {})))
        assert "rak3172" not in [record.name for record in narrow.stored(node_records)]
        narrow.provision("rak3172")

        for agent in agents.values():
            assert agent.wait() == 0, agent.output
        records = {record.name: record for record in narrow.stored(node_records)}
        assert {name: record.readings for name, record in records.items()} == dict.fromkeys(
            agents, 600
        )
        assert records["rockblock"].status.link == LinkKind.IRIDIUM
        assert records["wio-e5"].status.link == LinkKind.LORAWAN
        paid_for = [payload for payload in rockblock.sent if len(payload) > 20]
        assert len(paid_for) == len(set(paid_for))
        assert narrow.stored(lambda store: store.get("unknown_devices")) == {}
        assert PASSWORD not in base.output and "Traceback" not in base.output


def test_a_node_with_two_links_pays_only_while_the_cheap_one_is_gone(fleet, mosquitto):
    with NarrowFleet(fleet, None, ["rockblock"]) as narrow, Proxy(mosquitto.port) as harbour:
        modem = narrow.modems["rockblock"]
        fleet.set(
            policy="all", flush_interval=0.2, sync_interval=0.2, max_delay=0.2, quiet_interval=2
        )
        narrow.provision("rockblock")
        narrow.coordinator()
        aboard = fleet.folder / "aboard.toml"
        aboard.write_text(fleet.mission.read_text().replace(mosquitto.url, harbour.url))
        agent = narrow.agent("rockblock", "-", modem.spec, "mqtt", mission=aboard)
        readings = walk(90)

        type_in(agent, readings[:30])
        fleet.wait_for_readings(30)
        assert modem.sessions == 0

        harbour.close_the_way()
        wait_until(lambda: "lost the connection" in agent.output)
        type_in(agent, readings[30:60])
        fleet.wait_for_readings(60)
        assert modem.sessions > 0

        harbour.is_closed = False
        wait_until(lambda: agent.output.count("connected to") == 2)
        sessions = modem.sessions
        type_in(agent, readings[60:])
        agent.popen.stdin.close()
        assert agent.wait() == 0, agent.output
        assert fleet.report["readings"] == 90 and modem.sessions <= sessions + 1
