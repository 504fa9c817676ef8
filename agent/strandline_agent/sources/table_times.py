"""The time of each row of a table, from whichever columns tell it."""

import re
from collections.abc import Callable

import numpy as np

from strandline.formats import columns
from strandline.formats.numerals import is_missing, parse_number
from strandline.formats.tables import Parser, Row, Table, open_table
from strandline.formats.timestamps import (
    DAY,
    NUMERIC_DATE,
    UnclearTime,
    following,
    from_epoch,
    parse_time,
    parse_time_of_day,
    settles_day_first,
)

_SECONDS_IN = {
    **dict.fromkeys(["ms", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "minutes"], 60),
    **dict.fromkeys(["h", "hours"], 3600),
    **dict.fromkeys(["day", "days"], DAY),
    **dict.fromkeys(["s", "sec", "seconds"], 1),
}
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from the end of 1899.
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_CLOCK = re.compile(r"\d\d?:\d\d")
_HHMMSS = re.compile(r"^(\d\d?)(\d\d)(\d\d(?:\.\d+)?)$")

TimeParser = Callable[[Row, str | None], float | None]


def time_parser(table: Table) -> TimeParser | None:
    """A function from a row and its node to seconds; None if the table has no times."""
    date, time = (_filled_column(table, names) for names in (columns.DATE, columns.TIME))
    if time is not None and _holds_times_of_day(table, time, beside_date=date is not None):
        return _from_time_of_day(table, time, date)
    column = date if time is None else time
    if column is None:
        return None
    parse = _moments(table, column)
    return lambda row, _node: parse(row)


def _filled_column(table: Table, names: tuple[str, ...]) -> int | None:
    # A column called T is as likely to be a temperature.
    column = table.find(*(name for name in names if name != "t" or "t" in table.header))
    return column if column is not None and _filled(table, column) else None


def _filled(table: Table, column: int) -> list[str]:
    return [cell.strip() for row in table.sample if not is_missing(cell := row.cells[column])]


def _mostly(table: Table, column: int, holds: Callable[[str], object]) -> bool:
    cells = _filled(table, column)
    return sum(bool(holds(cell)) for cell in cells) * 2 > len(cells)


def _holds_times_of_day(table: Table, column: int, *, beside_date: bool) -> bool:
    """Beside a date, 175319 is a time of day too, unless the column has a unit."""
    is_packed = beside_date and not _SECONDS_IN.keys() & table.described(column)
    return _mostly(table, column, _CLOCK.match) or (
        is_packed and _mostly(table, column, _HHMMSS.match)
    )


def _from_time_of_day(table: Table, time: int, date: int | None) -> TimeParser:
    parse_date = None if date is None else _moments(table, date)
    latest: dict[str | None, float] = {}

    def parse(row: Row, node: str | None) -> float | None:
        cell = row.cells[time].strip()
        if cell and ":" not in cell:
            cell = _HHMMSS.sub(r"\1:\2:\3", cell.zfill(6))
        try:
            seconds = parse_time_of_day(cell)
        except UnclearTime as error:
            raise table.error(str(error), row) from None
        if seconds is None:
            return None
        if parse_date is None:
            latest[node] = following(latest.get(node, seconds), seconds)
            return latest[node]
        day = parse_date(row)
        return None if day is None else day // DAY * DAY + seconds

    return parse


def _moments(table: Table, column: int) -> Parser:
    if _mostly(table, column, _is_count):
        return _counted(table, column)
    return _dated(table, column)


def _is_count(cell: str) -> bool:
    return parse_number(cell) is not None and not _COMPACT.fullmatch(cell)


def _counted(table: Table, column: int) -> Parser:
    number, words = table.numbers(column), table.described(column)
    unit = next((_SECONDS_IN[word] for word in words if word in _SECONDS_IN), None)
    in_days = unit is None and _holds_spreadsheet_days(table, column, number)

    def parse(row: Row) -> float | None:
        count = number(row)
        if count is None:
            return None
        if in_days:
            return from_epoch(round((count - _SPREADSHEET_1970) * DAY, 3))
        return from_epoch(count * (unit or 1))

    return parse


def _holds_spreadsheet_days(table: Table, column: int, number: Parser) -> bool:
    """Days from 1982 to 2064, which could also be the seconds since midnight or since a boot."""
    counts = np.array([count for row in table.sample if (count := number(row)) is not None])
    counts = counts[(counts > 30_000) & (counts < 60_000)]
    if 2 * len(counts) <= len(_filled(table, column)):
        return False
    if "date" in "".join(table.described(column)):
        return True
    steps = sorted(abs(step) for step in np.diff(counts) if step)
    if not steps or np.allclose(counts, counts.round(3), rtol=0):
        return False
    step = steps[len(steps) // 2]
    if step < 0.05:  # As seconds, that would be over 20 readings a second.
        return True
    on_whole_seconds = np.allclose(counts * DAY, (counts * DAY).round(), rtol=0, atol=0.01)
    if on_whole_seconds and step < 0.5:  # Every two hours looks the same as 12 times a second.
        raise table.error(
            f"{table.header[column]!r} may hold seconds or a spreadsheet's days: "
            "call the column 'time (s)' or 'date'"
        )
    return on_whole_seconds


def _dated(table: Table, column: int) -> Parser:
    day_first = None
    if any(NUMERIC_DATE.match(cell) for cell in _filled(table, column)):
        # The date that settles the order of day and month may be far down the file.
        with open_table(table.name) as again:
            orders = (settles_day_first(row.cells[column]) for row in again)
            day_first = next((order for order in orders if order is not None), None)

    def parse(row: Row) -> float | None:
        try:
            return parse_time(row.cells[column], day_first)
        except UnclearTime as error:
            raise table.error(str(error), row) from None

    return parse
