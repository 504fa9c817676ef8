"""Reading tables as people save them, a row at a time.

with open_table(path) as table:
    depth = table.numbers(table.require("depth"))
    for row in table:
        print(row.line, depth(row))
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

from strandline.errors import StrandlineError
from strandline.formats import columns, numerals
from strandline.formats.files import open_text, setting_named
from strandline.formats.table_layout import find_layout, named_layout
from strandline.formats.table_rows import Row, RowReader
from strandline.formats.units import unit_in

__all__ = ["NAME_THEM", "Row", "Table", "on_globe", "open_table"]

NAME_THEM = f"name a log's columns with {setting_named('header', 'lat,lon,depth,...')}"
_HEMISPHERE_COLUMN = re.compile("(lat|lon)?(ns|ew|hem|hemisphere)|(lat|lon)dir")

Parser = Callable[[Row], float | None]


@contextmanager
def open_table(
    path: Path | str, encoding: str | None = None, names: Sequence[str] = ()
) -> Iterator["Table"]:
    """`names` are for a table that has no header, or one with the wrong words."""
    with open_text(Path(path), encoding) as file:
        yield Table(RowReader(file, str(path)), names, partial(open_table, path, encoding, names))


def on_globe(lon: float, lat: float) -> tuple[float, float] | None:
    """The position with its longitude within ±180°, or None if there is no such place."""
    if -90 <= lat <= 90 and -180 <= lon <= 360:
        return lon - 360 if lon > 180 else lon, lat
    return None


class Table:
    """A header, and rows that can be iterated once.

    Short rows are padded to the header's width. A row with more cells than that keeps them, and
    `is_aligned` says that its columns cannot be trusted.
    """

    def __init__(
        self,
        reader: RowReader,
        names: Sequence[str],
        reopen: Callable[[], AbstractContextManager["Table"]],
    ) -> None:
        self.name, self.reopen, self._reader, head = reader.name, reopen, reader, reader.head
        if not "".join(head).strip():
            raise self.error("the file is empty")
        if "\0" in head[0].strip("\0"):
            raise self.error(
                "this is not UTF-8 text; save it as CSV (UTF-8), or name a log's encoding, as in "
                + setting_named("encoding", "utf-16")
            )
        layout = named_layout(head, names) if names else find_layout(head)
        if layout is None:
            found = f"no row has {len(names)} cells" if names else "no header names the columns"
            raise self.error(f"{found} (the first line is {head[0].strip()[:80]!r}); {NAME_THEM}")
        self.header = layout.header
        self._layout = layout
        rows = reader.rows(layout)
        #: The first rows, from which each column's spelling is learnt.
        self.sample = list(islice(rows, max(len(head) - layout.last_line, 1)))
        self._rows = chain(self.sample, rows)

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    def is_aligned(self, row: Row) -> bool:
        # Between spaces, an empty cell leaves no trace of which column it was in.
        has_gap = self._layout.separator == " " and not row.cells[-1]
        return len(row.cells) == len(self.header) and not has_gap

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case, spacing or unit."""
        return self.only(self.find_all(*names), names[0])

    def find_all(self, *names: str) -> list[int]:
        return columns.find_columns(self.header, *names)

    def only(self, found: list[int], name: str) -> int | None:
        if len(found) > 1:
            raise self.error(f"{columns.ambiguity(self.header, found, name)}; or {NAME_THEM}")
        return found[0] if found else None

    def require(self, *names: str) -> int:
        column = self.find(*names)
        if column is None:
            raise self.lacks(f"no column is called {names[0]!r}")
        return column

    def has_position(self, *, planar: bool) -> bool:
        return all(self.find_all(*names) for names in columns.position_names(planar=planar))

    def described(self, column: int) -> list[str]:
        """The words of a column's name and unit, in lower case."""
        return columns.words_of(f"{self.header[column]} {self._unit_below(column)}")

    def unit(self, column: int) -> str | None:
        """What the column's cells, its name or a row of units declare."""
        return unit_in(self.header[column], self._unit_in_cells(column) or self._unit_below(column))

    def numbers(self, column: int) -> Parser:
        """A function from a row to this column's finite number, or None if it has none."""
        mark = numerals.decimal_mark(row.cells[column] for row in self.sample) or self._decimal_mark
        unit = self._unit_in_cells(column)

        def parse(row: Row) -> float | None:
            cell = row.cells[column]
            if mark != "," or "." not in cell:
                number = _plain_number(cell.replace(",", ".") if mark == "," else cell)
                if number is not None:
                    return number
            try:
                return numerals.parse_number(cell, mark, unit)
            except numerals.AmbiguousNumber:
                raise self.error(
                    f"the comma in {cell!r} could mark decimals or thousands; write it as "
                    f"{cell.replace(',', '.')} or {cell.replace(',', '')}",
                    row,
                ) from None

        return parse

    def coordinates(self, *, planar: bool) -> tuple[Parser, Parser]:
        """Functions from a row to x and y, or to longitude and latitude."""
        x, y = (self.find(*names) for names in columns.position_names(planar=planar))
        if x is None or y is None:
            raise self.lacks(f"it needs columns called {'x and y' if planar else 'lat and lon'}")
        if planar:
            return self.numbers(x), self.numbers(y)
        return self._degrees(x, "EW"), self._degrees(y, "NS")

    def positions(self, *, planar: bool) -> Callable[[Row], tuple[float, float] | None]:
        """A function from a row to its place, or None if it has none."""
        parse_x, parse_y = self.coordinates(planar=planar)

        def parse(row: Row) -> tuple[float, float] | None:
            x, y = parse_x(row), parse_y(row)
            if x is None or y is None:
                return None
            return (x, y) if planar else on_globe(x, y)

        return parse

    def error(self, problem: str, row: Row | None = None) -> StrandlineError:
        return self._reader.error(problem, row and row.line)

    def lacks(self, problem: str) -> StrandlineError:
        return self.error(f"{problem}; its columns are {columns.listing(self.header)}")

    def _unit_below(self, column: int) -> str:
        return "".join(self._layout.units[column : column + 1])

    def _unit_in_cells(self, column: int) -> str:
        numbers = filter(numerals.is_number, (row.cells[column] for row in self.sample))
        return numerals.unit_of(next(numbers, ""))

    def _degrees(self, column: int, hemispheres: str) -> Parser:
        """The hemisphere may be in the cell, in the next column, or in the column's unit."""
        far_side = {"EW": {"w", "west", "degw"}, "NS": {"s", "south", "degs"}}[hemispheres]
        near_side = {"e", "east", "n", "north", "negative"}
        words = set(self.described(column))
        is_reversed = bool(words & far_side) and not words & near_side
        next_name = "".join(columns.words_of("".join(self.header[column + 1 : column + 2])))
        has_side = _HEMISPHERE_COLUMN.fullmatch(next_name) is not None

        def parse(row: Row) -> float | None:
            cell = row.cells[column] + row.cells[column + 1] if has_side else row.cells[column]
            degrees = _plain_number(cell.replace(",", "."))
            if degrees is None:
                degrees = numerals.parse_degrees(cell, hemispheres)
            return -abs(degrees) if is_reversed and degrees else degrees

        return parse

    @cached_property
    def _decimal_mark(self) -> str | None:
        return numerals.decimal_mark(cell for row in self.sample[:100] for cell in row.cells)


def _plain_number(cell: str) -> float | None:
    """The usual case, quickly."""
    try:
        number = float(cell)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in cell else None
