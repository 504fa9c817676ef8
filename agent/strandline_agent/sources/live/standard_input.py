"""Standard input, read no faster than the node takes it, so that nothing is dropped."""

from urllib.parse import SplitResult

from strandline.formats.json_lines import LineSplitter
from strandline_agent.sources.live.address import Address
from strandline_agent.sources.live.channel import READ_SIZE, Channel, reads


class StandardInput(Channel):
    form = "- (standard input)"

    @classmethod
    def locate(cls, address: Address, url: SplitResult) -> Address:
        return address

    async def run(self) -> None:
        splitter, self.connected = LineSplitter(), True
        try:
            async for data in reads(0, READ_SIZE):
                if not data:
                    break
                self._emit([*splitter.feed(data)])
                await self._drained()
            self._emit([*splitter.finish()])
        finally:
            self.connected = False
