"""What the readers of log files share."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from strandline.errors import StrandlineError
from strandline.formats.columns import folded
from strandline.formats.json_lines import LineSplitter
from strandline_agent.reading import Item
from strandline_agent.sources.pairing import FixedPosition

CHUNK = 65_536
NEEDS_THRESHOLD = "give --value NAME and --threshold X, or set them in the mission"

Entry = tuple[str | None, Item]


class Log(Protocol):
    """Each iteration streams the file from its start. The node is None if the log names none."""

    planar: bool

    def __iter__(self) -> Iterator[Entry]: ...


@dataclass(frozen=True)
class Request:
    """What the caller wants from a log."""

    path: Path
    value: str | None
    labelled: bool
    position: FixedPosition | None
    prefer_planar: bool

    @property
    def value_name(self) -> str:
        return "label" if self.labelled else self.value or "value"

    def lacks_value(self, place: str) -> str:
        advice = "" if self.value_name == self.value else f", so {NEEDS_THRESHOLD}"
        return f"no {place} is called {self.value_name!r}{advice}"

    def error(self, problem: str) -> StrandlineError:
        return StrandlineError(f"{self.path}: {problem}")


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            yield chunk


def read_lines(path: Path) -> Iterator[str | None]:
    splitter = LineSplitter()
    for chunk in read_chunks(path):
        yield from splitter.feed(chunk)
    yield from splitter.finish()


def node_named(spellings: dict[str, str], text: str) -> str | None:
    """Dory and dory are one node, which keeps its first spelling."""
    name = text.strip()
    return spellings.setdefault(folded(name), name) or None


def counted_seconds(counts: dict[str | None, int], node: str | None) -> float:
    """Without times, each node reads once a second from 0."""
    counts[node] = count = counts.get(node, -1) + 1
    return float(count)
