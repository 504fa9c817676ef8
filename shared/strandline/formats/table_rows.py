"""A table's rows, cut from its text in bounded memory."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from strandline.errors import StrandlineError
from strandline.formats.numerals import is_number

MAX_LINE = 131_072
_MAX_QUOTED_ROW = 8 * MAX_LINE
_HEAD_LINES, _HEAD_CHARACTERS = 1000, 262_144


class Row(NamedTuple):
    line: int  # where the row ends in the file, from 1
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    header: list[str]
    units: list[str]  # from a row of them below the header, if there is one
    last_line: int  # of the header and its units


class RowReader:
    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self.name = file, name
        self._quoted_since_row = size = 0
        #: The first lines, from which the layout is learnt.
        self.head: list[str] = []
        while len(self.head) < _HEAD_LINES and size <= _HEAD_CHARACTERS:
            if not (line := file.readline(MAX_LINE + 1)):
                break
            self.head.append(self._checked(line, len(self.head) + 1))
            size += len(line)

    def error(self, problem: str, line: int | None = None) -> StrandlineError:
        return StrandlineError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def rows(self, layout: Layout) -> Iterator[Row]:
        """Those below the header, without comments. Short ones are padded to its width."""
        width, line = len(layout.header), layout.last_line
        try:
            for row in split_rows(self._lines_after(line), layout.separator, line):
                if row.line > line + 1:
                    self._check_quotes(row, layout)
                line, cells = row
                self._quoted_since_row = 0
                if cells[0].startswith("#") and _is_comment(cells, width):
                    continue
                if len(cells) != width:
                    cells[:] = trimmed(cells)
                    cells += [""] * (width - len(cells))
                if cells != layout.header:  # Joined files repeat their header.
                    yield row
        except csv.Error as error:
            problem = f"a quote is never closed, or a cell is too long ({error})"
            raise self.error(problem, line + 1) from None

    def _lines_after(self, count: int) -> Iterator[str]:
        yield from self.head[count:]
        rest = iter(lambda: self._file.readline(MAX_LINE + 1), "")
        for number, line in enumerate(rest, start=len(self.head) + 1):
            yield self._checked(line, number)

    def _checked(self, line: str, number: int) -> str:
        if len(line) > MAX_LINE:
            raise self.error(f"a line may hold {MAX_LINE:,} characters", number)
        if '"' in line:
            self._quoted_since_row += len(line)
            if self._quoted_since_row > _MAX_QUOTED_ROW:
                raise self.error("quotes join too many lines into one row", number)
        return line

    def _check_quotes(self, row: Row, layout: Layout) -> None:
        """A stray quote would swallow the rows below it without a word."""
        for cell in row.cells:
            swallowed = [text.split(layout.separator) for text in cell.splitlines()[1:]]
            full = (parts for parts in swallowed if len(parts) >= len(layout.header))
            if any(sum(map(is_number, parts)) > 1 for parts in full):
                problem = "a quote opens here and is not closed on this row"
                raise self.error(problem, row.line - len(swallowed))


def split_rows(lines: Iterable[str], separator: str, lines_before: int = 0) -> Iterator[Row]:
    """The rows that are not blank. A space as separator stands for any run of white space."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if cells and (cells[0].strip() or "".join(cells).strip()):
            yield Row(lines_before + reader.line_num, cells)


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells that a spreadsheet pads a row with."""
    width = len(cells)
    while width and not cells[width - 1].strip():
        width -= 1
    return cells[:width]


def _is_comment(cells: list[str], width: int) -> bool:
    """Not every row that starts with # is: #12 may be a name, and #N/A a missing value."""
    return cells[0].startswith("# ") or len(cells) < width or len(trimmed(cells)) == 1 < width
