"""The Dockerfile's install steps, run in a clean folder: first a node's, then the rest."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

from support.compose import ROOT, SCRIPTS
from support.programs import Process, wait_until
from support.secured import invoke, write_survey

DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()
OLDEST = {"numpy": "1.24.2", "msgpack": "1.0.3"}  # Debian 12's, which a 32-bit Pi has to use


class Image:
    """Takes a stage's COPY and RUN lines as they are, with its folders moved into one of ours."""

    def __init__(self, folder):
        self._source, self.prefix, tools = folder / "src", folder / "opt", folder / "tools"
        self._source.mkdir()
        self.strandline = self.prefix / "bin" / "strandline"
        path = os.pathsep.join(map(str, [tools / "bin", SCRIPTS, os.environ["PATH"]]))
        self._environment = os.environ | {"PATH": path, "PIP_TARGET": str(tools)}

    def build(self, stage, **environment):
        steps = DOCKERFILE.split(f" AS {stage}\n")[1].split("\nFROM ")[0]
        for instruction, arguments in re.findall(r"^(COPY|RUN) (.*)", steps, re.MULTILINE):
            if instruction == "COPY":
                self._copy(*arguments.split())
            else:
                command = arguments.replace("/opt/strandline", str(self.prefix))
                self.run("sh", "-c", command, **environment)

    def run(self, *command, succeeds=True, **environment):
        options = {"cwd": self._source, "env": self._environment | environment, "text": True}
        result = subprocess.run(list(map(str, command)), capture_output=True, **options)
        assert (result.returncode == 0) == succeeds, result.stderr
        return result.stdout + result.stderr * (not succeeds)

    def _copy(self, *paths):
        *sources, target = paths
        for source in sources:
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
            if (ROOT / source).is_dir():
                ignored = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / source, self._source / target, ignore=ignored)
            else:
                (self._source / target).mkdir(exist_ok=True)
                shutil.copy(ROOT / source, self._source / target)


def test_a_node_needs_no_scipy_and_the_full_install_adds_the_rest(secured, mosquitto):
    """One test, because the second install builds on the first."""
    folder, image = secured.folder, Image(secured.folder)
    pins = folder / "oldest.txt"
    pins.write_text("".join(f"{name}=={version}\n" for name, version in OLDEST.items()))
    # numpy 1.24 does not run on later Pythons.
    is_debian_12s_python = sys.version_info[:2] == (3, 11)
    image.build("node-build", **({"UV_CONSTRAINT": str(pins)} if is_debian_12s_python else {}))
    listed = json.loads(image.run("uv", "pip", "list", "--python", image.prefix, "--format=json"))
    installed = {package["name"]: package["version"] for package in listed}
    assert not installed.keys() & {"scipy", "scikit-learn", "matplotlib", "cryptography"}
    assert OLDEST.items() <= installed.items() or not is_debian_12s_python

    secured.start_broker()
    secured.start_coordinator()
    log, state = write_survey(folder), folder / "skiff"
    node = secured.bundle("skiff"), "--node", "skiff", "--source", log, "--state", state
    assert "with the same mission" in image.run(image.strandline, "doctor", *node)
    image.run(image.strandline, "agent", *node)
    assert image.run(image.strandline, "classify", state, log).splitlines()[-1].split(",")[3] == "1"
    assert "Needs the full install" in image.run(image.strandline, "demo", succeeds=False)

    voyage, labelling = folder / "voyage", ["--value=depth", "--threshold=5", "--speed=3000"]
    invoke("simulate", "plan", voyage, "--logs", log, *labelling, "--broker", mosquitto.url)
    command = [image.strandline, "simulate", "node", voyage, "--pulse", folder / "pulse"]
    with Process(command, folder / "node.log"):
        wait_until((folder / "pulse").exists, "a simulated node to work")

    image.build("full-build")
    image.run("uv", "pip", "check", "--python", image.prefix)
    image.run(image.strandline, "export", folder / "base", folder / "map.geojson")
    assert json.loads((folder / "map.geojson").read_text())["features"]


def test_the_nodes_requirements_are_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "deploy" / "node-requirements.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} < set(project["dependencies"])


def test_the_images_do_not_run_as_root():
    runtime = DOCKERFILE.split(" AS runtime\n")[1]
    assert re.findall(r"^USER (.*)", runtime, re.MULTILINE) == ["10001:10001"]
    assert re.findall(r"^FROM (.*)", runtime, re.MULTILINE) == [
        "runtime AS node",
        "runtime AS full",
    ]
