"""amqtt in a subprocess, so that `demo` and `replay` need no broker installed."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from strandline.errors import StrandlineError
from strandline.transport.mqtt.broker import Broker

_HOST = "127.0.0.1"


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-P", "-m", __name__, str(port)]
    # In a session of its own, Ctrl-C reaches only us, and the nodes can still say goodbye.
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as process:
        try:
            assert process.stdout is not None
            if not process.stdout.readline():
                raise StrandlineError("the embedded broker did not start; try --broker URL")
            yield Broker(_HOST, port)
        finally:
            process.kill()  # amqtt can hang on shutdown, and holds nothing worth keeping.


async def _serve(port: int) -> None:
    from amqtt.broker import Broker as Amqtt

    await Amqtt(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{_HOST}:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    ).start()
    print("ready", flush=True)
    # Our input closes however the parent ends, so no broker is left behind.
    await asyncio.to_thread(sys.stdin.read)
    os._exit(0)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    asyncio.run(_serve(int(sys.argv[1])))
