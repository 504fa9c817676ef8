"""A log of JSON lines."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from strandline.errors import StrandlineError
from strandline.formats import columns
from strandline.formats.json_lines import field, parse_json, position_fields
from strandline_agent.reading import Item, Skip
from strandline_agent.sources.json_records import JsonDecoder, value_names
from strandline_agent.sources.log_base import (
    Entry,
    Request,
    counted_seconds,
    node_named,
    read_lines,
)
from strandline_agent.sources.pairing import Pairing

_SAMPLE = 200


class JsonLog:
    def __init__(self, request: Request) -> None:
        self._request = request
        sample = [record for record in islice(self._records(), _SAMPLE) if isinstance(record, dict)]
        if not sample:
            raise request.error("JSON must have one whole object on each line")
        names = value_names(request.value, labelled=request.labelled)
        if all(field(record, *names) is None for record in self._records()):
            fields = columns.listing(list(sample[0]))
            raise request.error(f"{request.lacks_value('field')}; its first line has {fields}")
        frames = [
            planar
            for planar in (request.prefer_planar, not request.prefer_planar)
            if any(None not in position_fields(record, planar=planar) for record in sample)
        ]
        frames = [request.position.planar] if request.position else frames
        self.planar = frames[0] if frames else request.prefer_planar
        self._decoder = JsonDecoder(
            self.planar, request.labelled, names, wants_position=request.position is None
        )
        self._has_times = any(self._decoder.raw_time(record) is not None for record in sample)

    def __iter__(self) -> Iterator[Entry]:
        pairing = Pairing(self._request.position)
        counts: dict[str | None, int] = {}
        names: dict[str, str] = {}
        for record in self._records():
            if isinstance(record, Skip):
                yield None, record
                continue
            name = field(record, *columns.NODE)
            node = None if name is None else node_named(names, str(name))
            time = self._decoder.time(record) if self._has_times else counted_seconds(counts, node)
            item: Item | None = Skip("bad_time")
            if time is not None:
                item = pairing.take(self._decoder.event(record, time), 0)
            if item is not None:
                yield node, item

    def _records(self) -> Iterator[dict[str, Any] | Skip]:
        for line in read_lines(self._request.path):
            if line is None:
                yield Skip("line_too_long")
            elif not line.startswith(("#", "//")) and line.strip() not in ("[", "]"):
                record = None
                with suppress(StrandlineError):
                    record = parse_json(line.rstrip(", \t"))
                yield record if isinstance(record, dict) else Skip("bad_json")
