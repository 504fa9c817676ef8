"""A CSV or TSV log."""

import re
from collections.abc import Callable, Iterator

from strandline.formats import columns
from strandline.formats.numerals import is_missing, parse_label
from strandline.formats.table_times import time_parser
from strandline.formats.tables import Parser, Row, Table, open_table
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.sources.log_base import Entry, Request, counted_seconds, node_named

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|mean", re.IGNORECASE)
_Locator = Callable[[Row], tuple[float, float] | Skip]


class TableLog:
    def __init__(self, request: Request) -> None:
        self._request = request
        with open_table(request.path) as table:
            self.planar = self._is_planar(table)
        next(iter(self), None)  # A missing column is reported now, not on first use.

    def __iter__(self) -> Iterator[Entry]:
        with open_table(self._request.path) as table:
            locate, parse_time = self._locator(table), time_parser(table)
            value_column, parse_value = self._values(table)
            node_column = table.find(*columns.NODE)
            unreadable = Skip("bad_label" if self._request.labelled else "bad_value")
            counts: dict[str | None, int] = {}
            names: dict[str, str] = {}

            def read(row: Row, node: str | None) -> Item:
                time = parse_time(row, node) if parse_time else counted_seconds(counts, node)
                position = locate(row)
                if isinstance(position, Skip):
                    return position
                value = parse_value(row)
                if value is None:
                    is_blank = is_missing(row.cells[value_column])
                    return Skip("missing_value") if is_blank else unreadable
                return Skip("bad_time") if time is None else Reading(time, *position, value)

            for row in table:
                if _SUMMARY.fullmatch(row.cells[0]):
                    yield None, Skip("summary_row")
                    continue
                node = None if node_column is None else node_named(names, row.cells[node_column])
                yield node, read(row, node) if table.is_aligned(row) else Skip("misaligned_row")

    def _is_planar(self, table: Table) -> bool:
        if self._request.position:
            return self._request.position.planar
        for planar in (self._request.prefer_planar, not self._request.prefer_planar):
            if table.has_position(planar=planar):
                return planar
        raise table.lacks("a log needs columns called lat and lon, or x and y")

    def _values(self, table: Table) -> tuple[int, Parser]:
        column = table.find(self._request.value_name)
        if column is None:
            raise table.lacks(self._request.lacks_value("column"))
        if self._request.labelled:
            return column, lambda row: parse_label(row.cells[column])
        return column, table.numbers(column)

    def _locator(self, table: Table) -> _Locator:
        if fixed := self._request.position:
            return lambda _row: (fixed.x, fixed.y)
        parse = table.positions(planar=self.planar)
        # Loggers write 0, 0 until they have a fix, but a survey may really be there.
        elsewhere = [place for place in map(parse, table.sample) if place and any(place)]
        zero_is_void = not self.planar and not any(max(map(abs, place)) < 5 for place in elsewhere)

        def locate(row: Row) -> tuple[float, float] | Skip:
            position = parse(row)
            if position is None:
                return Skip("bad_position")
            return Skip("void_fix") if zero_is_void and position == (0, 0) else position

        return locate
