"""A CSV or TSV log."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from strandline.formats import columns
from strandline.formats.conditions import Condition
from strandline.formats.numerals import is_missing, parse_label
from strandline.formats.table_times import TimeParser, time_parser
from strandline.formats.tables import NAME_THEM, Parser, Row, Table, on_globe, open_table
from strandline.formats.units import Converter, symbol_of
from strandline_agent.reading import Item, Reading, Skip
from strandline_agent.sources.decoders.json_records import misplaced
from strandline_agent.sources.logs.log import Entry, Log, NodeNames, NoPositions, NoValues
from strandline_agent.sources.source import Request

_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|mean", re.IGNORECASE)


class TableLog(Log):
    @classmethod
    def recognises(cls, head: bytes, request: Request) -> bool:
        return True

    def __init__(self, path: Path, request: Request) -> None:
        super().__init__(path, request)
        self._units = Converter(None, request.note)
        with self._open() as table:
            self.planar = self.planar if self._fixed else self._is_planar(table)
            self.has_times = self._times(table) is not None
            if request.wants_values:
                self._units.unit = table.unit(self._value_column(table))
        next(iter(self), None)  # What is wrong with the columns is reported now, not on first use.
        self.unit = self._units.unit

    def __iter__(self) -> Iterator[Entry]:
        with self._open() as table:
            locate, parse_time, measure = (
                self._locator(table),
                self._times(table),
                self._meter(table),
            )
            conditions = self.request.settings.conditions if self.request.wants_values else ()
            tests = [_test(table, condition) for condition in conditions]
            node_column, nodes = table.find(*columns.NODE), NodeNames()

            def read(row: Row, node: str | None) -> Item:
                time = parse_time(row, node) if parse_time else nodes.next_second(node)
                if isinstance(position := locate(row), Skip):
                    return position
                if isinstance(value := measure(row), Skip):
                    return value
                if time is None:
                    return Skip("bad_time")
                reading = Reading(time, *position, value)
                is_kept = not tests or all(test(row) for test in tests)
                return reading if is_kept else Skip("not_kept", reading)

            for row in table:
                if _SUMMARY.fullmatch(row.cells[0]):
                    yield None, Skip("summary_row")
                    continue
                node = None if node_column is None else nodes.named(row.cells[node_column])
                yield node, read(row, node) if table.is_aligned(row) else Skip("misaligned_row")

    def _open(self) -> AbstractContextManager[Table]:
        settings = self.request.settings
        return open_table(self.path, settings.encoding, settings.column_names)

    def _is_planar(self, table: Table) -> bool:
        for planar in (self.request.prefer_planar, not self.request.prefer_planar):
            if table.has_position(planar=planar):
                return planar
        problem = table.lacks("a log needs columns called lat and lon, or x and y")
        raise NoPositions(f"{problem}. If they have other names, {NAME_THEM}")

    def _times(self, table: Table) -> TimeParser | None:
        pattern = self.request.settings.time_format
        return time_parser(table, pattern, prefer_unix=not self.request.as_released)

    def _value_column(self, table: Table) -> int:
        column = table.find(self.request.value_name)
        if column is None:
            raise NoValues(str(table.lacks(self.request.lacks_value("column"))))
        return column

    def _meter(self, table: Table) -> Callable[[Row], float | Skip]:
        if not self.request.wants_values:
            return lambda _row: 0.0
        column, is_label = self._value_column(table), self.request.labelled
        parse: Parser = (
            (lambda r: parse_label(r.cells[column])) if is_label else table.numbers(column)
        )
        unit_columns = [] if table.unit(column) else table.find_all("unit", "units")

        def measure(row: Row) -> float | Skip:
            value = parse(row)
            if value is None:
                is_blank = is_missing(row.cells[column])
                return Skip(
                    "missing_value" if is_blank else "bad_label" if is_label else "bad_value"
                )
            if unit_columns and not is_label:
                return self._units.convert(value, symbol_of(row.cells[unit_columns[0]]))
            return value

        return measure

    def _locator(self, table: Table) -> Callable[[Row], tuple[float, float] | Skip]:
        if fixed := self._fixed:
            return lambda _row: (fixed.x, fixed.y)
        parse_x, parse_y = table.coordinates(planar=self.planar)

        def locate(row: Row) -> tuple[float, float] | Skip:
            x, y = parse_x(row), parse_y(row)
            if x is None or y is None:
                return Skip("bad_position")
            return (x, y) if self.planar else on_globe(x, y) or misplaced(x, y)

        return locate


def _test(table: Table, condition: Condition) -> Callable[[Row], bool]:
    column = table.find(condition.field)
    if column is None:
        raise table.lacks(f"no column is called {condition.field!r}, which --keep (keep) names")
    number = (lambda _row: None) if isinstance(condition.limit, str) else table.numbers(column)
    return lambda row: condition.holds(row.cells[column], number(row))
