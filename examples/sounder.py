"""A node inside your own program: feed it depths, then ask which side some places are on.

strandline init survey --area=5.2,52.8,5.4,52.9 --threshold 5
strandline coordinator survey/mission.toml --state base &
python examples/sounder.py survey/mission.toml node
"""

import asyncio
import math
import sys

from strandline_agent import Agent


def read_instruments(step: int) -> tuple[float, float, float]:
    """Put your GPS and sounder here. This boat zigzags north over a bed that slopes east."""
    lat, lon = 52.81 + step * 2e-5, 5.3 + 0.08 * math.sin(step / 60)
    return lat, lon, 5 + 50 * (lon - 5.3)


async def main(mission: str, state: str) -> None:
    async with Agent(mission, node="example", state=state) as agent:
        for step in range(2000):
            lat, lon, depth = read_instruments(step)
            await agent.record(depth, lat=lat, lon=lon)
        await agent.flush()

        for lat, lon in [(52.83, 5.25), (52.83, 5.35), (52.9, 5.3)]:
            answer = agent.classify(lat=lat, lon=lon)
            side = answer.name if answer.surveyed else "unsurveyed"
            print(f"{lat},{lon}: {side} (probability of +1: {answer.probability:.2f})")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
