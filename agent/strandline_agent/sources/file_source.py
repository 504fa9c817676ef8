"""Until the agent's command calls `Source.run`."""

from typing import Any


async def feed_file(runtime: Any, source: Any) -> None:
    await runtime.alongside(source.run(runtime.node.name, runtime))
