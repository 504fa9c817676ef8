"""What instruments send, and the reading of it."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager
from functools import reduce

from strandline.mission import Mission
from strandline.mission.geography import Area
from strandline_agent.reading import Reading
from strandline_agent.sources.logs import open_log

DEPTHS = Mission.covering(Area(False, 5, 52, 6, 53), value="depth", threshold=5)
NOON = 1_716_292_800  # 2024-05-21T12:00:00Z


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode(), 0):02X}\r\n"


def rmc(time="120000", status="A", date="210524", talker="GP"):
    return sentence(f"{talker}RMC,{time},{status},5230.000,N,00515.000,E,5.0,90.0,{date},,")


def gll(time="120000"):
    return sentence(f"GPGLL,5230.000,N,00515.000,E,{time},A,A")


def dpt(depth):
    return sentence(f"SDDPT,{depth},0.4")


def dbt(depth):
    return sentence(f"SDDBT,,f,{depth},M,,F")


def read_log(path, value=None, labelled=False, **options):
    """The readings, and a count of the skips."""
    items = [item for _, item in open_log(path, value=value, labelled=labelled, **options)]
    readings = [item for item in items if isinstance(item, Reading)]
    return readings, Counter(item.reason for item in items if not isinstance(item, Reading))


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def collecting(feed):
    """Gather a feed's items in a list that grows in the background."""
    items = []

    async def collect():
        async for item in feed:
            items.append(item)

    task = asyncio.create_task(collect())
    try:
        yield items
    finally:
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled(), task.exception()
