"""A real Mosquitto on loopback."""

from support.programs import Process, free_port, is_listening, require, wait_until


class Mosquitto:
    """Has the default limits and no persistence; can be killed and started again on its port."""

    def __init__(self, folder, *settings):
        self.folder, self.settings = folder, settings
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def start(self):
        config = self.folder / "mosquitto.conf"
        lines = f"listener {self.port} 127.0.0.1", "allow_anonymous true", *self.settings
        config.write_text("\n".join(lines) + "\n")
        self.process = Process([require("mosquitto"), "-c", config], self.folder / "mosquitto.log")
        wait_until(lambda: is_listening(self.port), "Mosquitto to listen")

    def kill(self):
        self.process.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
