"""docker-compose.yml: what it declares, and its services run as local processes."""

import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import Request, urlopen

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from strandline.mission.file import load_mission
from strandline.storage.state_folder import lock_folder
from strandline_testbed.voyage import Voyage
from support.compose import ROOT, LocalCompose, compose_config
from support.programs import Process, require, wait_until
from support.secured import init, invoke

FILES = ROOT / "deploy" / "compose"
DASHBOARD = json.loads((FILES / "grafana" / "dashboards" / "fleet.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]


def fetch(compose, path):
    """As Prometheus would: from its target, with the token in the file that its settings name."""
    settings = compose.mount("prometheus")["/etc/prometheus/prometheus.yml"]
    (job,) = yaml.safe_load(settings.read_text())["scrape_configs"]
    token = (settings.parent / job["authorization"]["credentials_file"]).read_text()
    url = f"http://{job['static_configs'][0]['targets'][0]}{path}"
    with urlopen(Request(url, headers={"Authorization": f"Bearer {token}"})) as response:
        return response.read().decode()


def test_images_are_pinned_ports_are_local_and_nodes_can_be_scaled():
    services = compose_config()["services"]
    stages = re.findall(r" AS (\S+)", (ROOT / "deploy" / "Dockerfile").read_text())
    for name, service in services.items():
        if "build" in service:
            assert service["build"]["target"] in stages
        else:
            assert re.search(r":v?\d+\.\d+\.\d+", service["image"]), name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert "healthcheck" in service or name in ("plan", "weather")
        for volume in service.get("volumes", []):
            is_named = volume["type"] == "volume" and "source" in volume
            assert is_named or (volume["read_only"] and (ROOT / volume["source"]).exists())
    for node in (services["node"], services["remote-node"]):
        assert not node.keys() & {"ports", "container_name", "hostname"}
        assert int(node["deploy"]["resources"]["limits"]["memory"]) == 128 * 2**20
    default = {name for name, service in services.items() if "profiles" not in service}
    assert default == {"broker", "plan", "coordinator", "node"}


def test_the_services_make_a_map_and_export_every_metric_on_the_dashboard(open_folder):
    settings = {"SCENARIO": "plume", "POLICY": "every:10", "SPEED": "3000", "TRACKS": "2"}
    with LocalCompose(open_folder, **settings, MONITOR_TOKEN="a-token-of-our-own") as compose:
        for service in ("broker", "plan", "coordinator"):
            compose.up(service)
        mission = load_mission(open_folder / "voyage")
        assert (mission.above, mission.policy) == ("plume", "every:10")
        compose.up("node").kill()
        nodes = [compose.up("node"), compose.up("remote-node")]
        wait_until(lambda: all("track has ended" in node.output for node in nodes), "both tracks")
        assert [re.search(r"this node is (\w+)", node.output)[1] for node in nodes] == ["n0", "n1"]
        assert "all 2 tracks are taken" in invoke("simulate", "node", open_folder / "voyage").output
        assert [node.terminate() for node in nodes] == [0, 0]

        wait_until(lambda: json.loads(fetch(compose, "/api/report"))["boundary_version"], "a map")
        report = json.loads(fetch(compose, "/api/report"))
        assert (report["nodes"], report["readings"]) == (2, 2 * 12_000)
        families = list(text_string_to_metric_families(fetch(compose, "/metrics")))
    exported = {family.name + "_total" * (family.type == "counter") for family in families}
    queried = set(re.findall(r"strandline_\w+", " ".join(QUERIES)))
    assert queried and queried <= exported


def test_mounted_logs_are_replayed_whole(open_folder):
    logs = open_folder / "our logs"
    logs.mkdir()
    rows = (
        f"{step + 10**7 * (step > 100)},52.5,{5 + step / 200},{step + 1}\n" for step in range(200)
    )
    (logs / "skiff.csv").write_text("time,lat,lon,depth\n" + "".join(rows) + "0,52.6,5.5,1\n")
    settings = {"LOGS": str(logs), "VALUE": "depth", "THRESHOLD": "90", "SPEED": "3000"}
    with LocalCompose(open_folder, **settings) as compose:
        for service in ("broker", "plan", "coordinator"):
            compose.up(service)
        node = compose.up("node")
        wait_until(lambda: "track has ended" in node.output, "the log's end")
        assert "this node is skiff" in node.output
        assert json.loads(fetch(compose, "/api/report"))["readings"] == 201


def test_only_a_different_plan_clears_the_state_and_only_its_own(tmp_path):
    def plan(folder, *options):
        return invoke("simulate", "plan", folder, "--scenario=plume", "--tracks=1", *options)

    folder = tmp_path / "voyage"
    plan(folder)
    first = Voyage.open(folder)
    with lock_folder(folder / "base"):
        assert plan(folder).exit_code == 0
        assert "already in use" in plan(folder, "--policy=all").output
    assert Voyage.open(folder) == first and (folder / "base").exists()
    plan(folder, "--policy=all")
    assert load_mission(folder).policy == "all" and not (folder / "base").exists()

    real = init(tmp_path / "real", "mqtt://127.0.0.1")
    before = real.read_text()
    assert "was not made by" in plan(real.parent).output and real.read_text() == before


def test_prometheus_accepts_its_settings_and_the_dashboards_queries(tmp_path):
    places = LocalCompose(tmp_path).mount("prometheus")
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    for check in (["config", places["/etc/prometheus/prometheus.yml"]], ["rules", "rules.yml"]):
        subprocess.run([require("promtool"), "check", *check], cwd=tmp_path, check=True)
    provisioned = yaml.safe_load((FILES / "grafana" / "datasources" / "prometheus.yml").read_text())
    used = {panel["datasource"]["uid"] for panel in DASHBOARD["panels"]}
    assert used == {source["uid"] for source in provisioned["datasources"]}


@pytest.fixture
def toxiproxy():
    """A stand-in for its API, which notes each request."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def note(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.command, self.path, body))
            self.send_response(204)
            self.end_headers()

        do_POST = do_PATCH = note

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_the_weather_delays_cuts_and_restores_the_remote_nodes_link(toxiproxy, tmp_path):
    services = compose_config(DELAY_MS="900", UP_SECONDS="1", DOWN_SECONDS="1")["services"]
    (proxy,) = json.loads((FILES / "toxiproxy.json").read_text())
    assert f"mqtt://{proxy['upstream']}" in services["plan"]["command"]
    assert (
        proxy["listen"].replace("0.0.0.0", "mqtt://toxiproxy") in services["remote-node"]["command"]
    )

    url, requests = toxiproxy
    command = [sys.executable, FILES / "weather.py", url]
    with Process(command, tmp_path / "log", env=services["weather"]["environment"]):
        wait_until(lambda: len(requests) >= 5, "a whole cycle")
    path = f"/proxies/{proxy['name']}"
    delay = {"type": "latency", "attributes": {"latency": 900, "jitter": 300}}
    assert requests[:5] == [
        ("POST", "/reset", {}),
        ("POST", f"{path}/toxics", {**delay, "stream": "upstream"}),
        ("POST", f"{path}/toxics", {**delay, "stream": "downstream"}),
        ("PATCH", path, {"enabled": False}),
        ("POST", "/reset", {}),
    ]
