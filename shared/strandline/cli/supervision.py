"""Living under a service manager: stopping cleanly on a signal, and feeding systemd's watchdog."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """Run `work`. SIGTERM or Ctrl-C cancels it, once, so that it can clean up undisturbed."""

    async def supervise() -> None:
        task = asyncio.create_task(work)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(supervise())


async def feed_watchdog(pulse: Callable[[], object]) -> None:
    """Tell systemd that we are ready, and then that we are alive for as long as `pulse` changes."""
    _notify("READY=1")
    interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6
    last = None
    while interval:
        if (now := pulse()) != last:
            _notify("WATCHDOG=1")
        last = now
        await asyncio.sleep(interval)


def _notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.setblocking(False)
            sock.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
