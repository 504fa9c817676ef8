"""docker-compose.yml's services as local processes, since tests have no Docker engine."""

import json
import os
import re
import subprocess
import sysconfig
from contextlib import ExitStack
from pathlib import Path

from support.programs import Process, free_port, require, wait_until

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def substitute(text, replacements):
    """All in one pass and the longest first, so that no replacement is itself replaced."""
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern, lambda found: str(replacements[found[0]]), text)


def compose_config(**environment):
    """The file as Compose itself understands it, with every profile."""
    command = [require("docker-compose"), "--env-file", os.devnull, "--profile", "*", "config"]
    result = subprocess.run(
        [*command, "--format", "json"], cwd=ROOT, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0 and not result.stderr, result.stderr
    return json.loads(result.stdout)


class LocalCompose(ExitStack):
    """Changes only addresses, which move to loopback, and mounts, which move to a folder."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder = folder
        self.config = compose_config(**environment)
        self.services = self.config["services"]
        broker, self.monitor = free_port(), f"127.0.0.1:{free_port()}"
        self.addresses = {
            "listener 1883": f"listener {broker} 127.0.0.1",
            **dict.fromkeys(
                ["broker:1883", "127.0.0.1:1883", "toxiproxy:1884"], f"127.0.0.1:{broker}"
            ),
            **{f"{host}:8080": self.monitor for host in ("coordinator", "0.0.0.0", "127.0.0.1")},
        }
        self._started = 0

    def up(self, name):
        """Start a replica, and wait for its health check to pass or, without one, for its end."""
        service, places = self.services[name], self.mount(name)
        environment = {
            key: substitute(value, places) for key, value in service.get("environment", {}).items()
        }
        environment["PATH"] = os.pathsep.join([str(SCRIPTS), os.environ["PATH"], "/usr/sbin"])
        entry_point = ["strandline"] if "build" in service else [require(service["command"][0])]
        arguments = service["command"][0 if "build" in service else 1 :]
        command = [*entry_point, *(substitute(word, places) for word in arguments)]
        log = self.folder / f"{name}-{self._started}.log"
        process = self.enter_context(Process(command, log, env=environment))
        if "healthcheck" not in service:
            assert process.wait() == 0, process.output
            return process
        kind, *check = (substitute(word, places) for word in service["healthcheck"]["test"])

        def is_healthy():
            assert process.popen.poll() is None, process.output
            options = {"shell": kind == "CMD-SHELL", "env": environment, "capture_output": True}
            return subprocess.run(check, **options).returncode == 0

        wait_until(is_healthy, f"{name} to be healthy")
        return process

    def mount(self, name):
        """Make a new replica's files, and say where each path and address has moved to."""
        service, places = self.services[name], dict(self.addresses)
        self._started += 1
        own = self.folder / f"{name}-{self._started}"
        own.mkdir()
        own.chmod(0o755)
        places |= dict.fromkeys(service.get("tmpfs", []), own)
        files = {}
        for volume in service.get("volumes", []):
            source, target = Path(volume["source"]), volume["target"]
            if volume["type"] == "volume":
                places[target] = self.folder / source
                places[target].mkdir(exist_ok=True)
                places[target].chmod(0o777)
            elif source.is_file():
                files[target] = source.read_text()
            else:
                places[target] = source
        for config in service.get("configs", []):
            files[config["target"]] = self.config["configs"][config["source"]]["content"]
        for target, text in files.items():
            places[target] = own / Path(target).name
            places[target].write_text(substitute(text, places))
        return places
