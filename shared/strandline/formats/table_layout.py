"""Working out, from a table's first lines, how it is separated and where its header is."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from strandline.formats.columns import LATITUDE, X, find_columns, is_unit, names_known_columns
from strandline.formats.numerals import is_number
from strandline.formats.table_rows import Layout, Row, split_rows, trimmed

_HEADER_WITHIN = 200
_SEPARATORS = ",\t;| "
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def find_layout(lines: Sequence[str]) -> Layout | None:
    """The reading of these lines that looks most like a table; None if none has a header."""
    guesses = [guess for mark in _separators(lines) if (guess := _guess(lines, mark))]
    return max(guesses, key=lambda guess: guess[0])[1] if guesses else None


def named_layout(lines: Sequence[str], names: Sequence[str]) -> Layout | None:
    """With these names for the columns, unless the table's own header shows them to be another's.

    None if no row has that many cells.
    """
    own = find_layout(lines)
    if own and names_known_columns(own.header):
        here, there = (find_columns(header, *LATITUDE, *X) for header in (own.header, names))
        fits = here == there and len(own.header) == len(names)
        return own._replace(header=list(names)) if fits else own
    for separator in _separators(lines):
        for row in filter(_is_data, _first_rows(lines, separator)):
            if len(trimmed(row.cells)) <= len(names) <= len(row.cells):
                return Layout(separator, list(names), [], row.line - 1)
    return None


def _separators(lines: Sequence[str]) -> list[str]:
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    separators = hint[1] if hint and hint[1] not in '"\r' else _SEPARATORS
    text = "".join(lines)
    return [mark for mark in separators if mark in text] or [","]


def _first_rows(lines: Sequence[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(csv.Error):  # The wrong separator can leave a quote open.
        rows.extend(islice(split_rows(lines, separator), _HEADER_WITHIN))
    return rows


def _guess(lines: Sequence[str], separator: str) -> tuple[tuple[bool, ...], Layout] | None:
    rows = _first_rows(lines, separator)
    if campbell := _toa5_layout(rows, separator):
        return (True,) * 4, campbell
    named = [row for row in rows if names_known_columns(row.cells)]
    found = max(named, key=_header_merit) if named else _row_above_data(rows)
    if found is None:
        return None
    header = trimmed([cell.strip() for cell in found.cells])
    if re.match(r"#\s*[^\W\d]", header[0]):
        header[0] = header[0][1:].strip()
    elif header[0] == "#" and separator == " ":
        del header[0]
    below = [row for row in rows if row.line > found.line]
    units = below.pop(0) if below and _is_units(below[0]) else Row(found.line, [])
    if len(found.cells) == len(header) and _has_row_numbers(header, below):
        header.insert(0, "")
    widths = Counter(len(row.cells) for row in below)
    usual = widths.most_common(1)[0][0] if widths else len(header)
    # A spreadsheet leaves some columns unnamed; their cells are still the user's.
    filled = max((len(trimmed(row.cells)) for row in below), default=0)
    header += [""] * (min(len(found.cells), filled) - len(header)) * (separator != " ")
    fits = len(header) > 1 and usual in (len(header), len(found.cells))
    merit = bool(named) and (fits or separator != " "), fits, len(header) > 1 and separator != " "
    return merit, Layout(separator, header, units.cells, units.line)


def _toa5_layout(rows: list[Row], separator: str) -> Layout | None:
    """A Campbell logger writes its name, then each column's name, unit, and way of sampling."""
    for start, row in enumerate(rows[:-3]):
        if row.cells[0].strip().upper() == "TOA5" and len(rows[start + 1].cells) > 1:
            names, units, sampling = rows[start + 1 : start + 4]
            last = units if _is_data(sampling) else sampling
            return Layout(separator, trimmed(names.cells), units.cells, last.line)
    return None


def _header_merit(row: Row) -> tuple[bool, int]:
    """A comment or a line of metadata may mention latitude and longitude too."""
    names = sum(bool(cell.strip()) and not is_number(cell) for cell in row.cells)
    return not row.cells[0].startswith("#"), names


def _row_above_data(rows: list[Row]) -> Row | None:
    """For a table with no known names: the fullest row above the first full row of numbers."""
    widths = Counter(len(trimmed(row.cells)) for row in rows if _is_data(row))
    usual = widths.most_common(1)[0][0] if widths else 0
    above = []
    for row in rows:
        if _is_data(row) and len(trimmed(row.cells)) >= usual:
            break
        if not _is_data(row):
            above.append(row)
    if len(above) > 1 and _is_units(above[-1]):
        above.pop()
    candidates = above[::-1] if widths else above
    return max(candidates, key=lambda row: sum(map(bool, row.cells)), default=None)


def _has_row_numbers(header: list[str], below: list[Row]) -> bool:
    """R numbers the rows in a first column, and leaves that out of the header."""
    return len(below) > 1 and all(
        row.cells[0] == str(number) and len(trimmed(row.cells)) == len(header) + 1
        for number, row in enumerate(below[:5], start=1)
    )


def _is_data(row: Row) -> bool:
    return any(map(is_number, row.cells)) and not row.cells[0].startswith("#")


def _is_units(row: Row) -> bool:
    if {cell.strip() for cell in row.cells} <= {"", "-"}:
        return True
    units = sum(map(is_unit, row.cells))
    return units > 0 and sum(map(is_number, row.cells)) < min(units, 2)
