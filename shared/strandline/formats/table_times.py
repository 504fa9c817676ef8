"""The time of each row of a table, from whichever columns tell it."""

import re
from collections.abc import Callable

import numpy as np

from strandline.formats import columns, timestamps
from strandline.formats.files import setting_named
from strandline.formats.numerals import is_missing, parse_number
from strandline.formats.tables import Row, Table
from strandline.formats.timestamps import DAY, UnclearTime, from_epoch

_SECONDS_IN = {
    **dict.fromkeys(["ms", "milliseconds"], 1e-3),
    **dict.fromkeys(["min", "minutes"], 60),
    **dict.fromkeys(["h", "hours"], 3600),
    **dict.fromkeys(["day", "days"], DAY),
    **dict.fromkeys(["s", "sec", "seconds"], 1),
}
_SPREADSHEET_1970 = 25_569  # Spreadsheets count days from the end of 1899.
_COMPACT = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_UNIX = re.compile(r"1\d{9}(\d{3}){0,3}([.,]\d+)?|1[.,]\d+[eE]\+?(0?9|1[258])")
_CLOCK = re.compile(r"\d\d?:\d\d")
_HHMMSS = re.compile(r"^(\d\d?)(\d\d)(\d\d(?:\.\d+)?)$")
_DATE_ORDER = re.compile(r"\b(?:(dd? ?mm?)|mm? ?dd?) ?yy|\b(yy mm dd)")

#: From a row to seconds. The node matters only to a time of day, which has to pass midnight.
TimeParser = Callable[[Row, str | None], float | None]


def time_parser(
    table: Table, pattern: str | None = None, *, prefer_unix: bool = True
) -> TimeParser | None:
    """None if the table has no times. `pattern` is for strptime."""
    unix = _unix_column(table) if prefer_unix else None
    if unix is not None and pattern is None:
        return _moments(table, unix)
    date, time = _column(table, columns.DATE), _column(table, columns.TIME)
    column = date if time is None else time
    if column is None:
        return None if unix is None else _moments(table, unix)
    if time is not None and _holds_times_of_day(table, time, beside_date=date is not None):
        parse = _from_time_of_day(table, time, date, pattern)
    else:
        parse = _moments(table, column, pattern)
    fraction = next((c for c in table.find_all("time") if _is_fraction(table, c)), None)
    part = (lambda _row: None) if fraction is None else table.numbers(fraction)

    def parse_or_refuse(row: Row, node: str | None) -> float | None:
        try:
            seconds = parse(row, node)
        except UnclearTime as error:
            raise table.error(str(error), row) from None
        return None if seconds is None else seconds + (part(row) or 0)

    return parse_or_refuse


def _unix_column(table: Table) -> int | None:
    """Unix time has no zone and no order of day and month to get wrong."""
    found = (column for name in columns.UNIX_TIME for column in table.find_all(name))
    return next((column for column in found if _mostly(table, column, _is_unix)), None)


def _column(table: Table, names: tuple[str, ...]) -> int | None:
    # A column called T is as likely to be a temperature.
    found = table.find_all(*(name for name in names if name != "t" or "t" in table.header))
    found = [column for column in found if _filled(table, column)]
    found = [column for column in found if not _is_fraction(table, column)]
    in_utc = [column for column in found if {"utc", "gmt"} & set(table.described(column))]
    return table.only(in_utc or found, names[0])


def _is_fraction(table: Table, column: int) -> bool:
    """Sondes give the parts of a second a column of their own."""
    return any(word.startswith("frac") for word in table.described(column))


def _filled(table: Table, column: int) -> list[str]:
    return [cell.strip() for row in table.sample if not is_missing(cell := row.cells[column])]


def _mostly(table: Table, column: int, holds: Callable[[str], object]) -> bool:
    cells = _filled(table, column)
    return sum(bool(holds(cell)) for cell in cells) * 2 > len(cells)


def _is_count(cell: str) -> bool:
    return parse_number(cell) is not None and not _COMPACT.fullmatch(cell)


def _is_unix(cell: str) -> bool:
    return _UNIX.fullmatch(cell) is not None


def _holds_times_of_day(table: Table, column: int, *, beside_date: bool) -> bool:
    """Beside a date, 175319 is a time of day too, unless the column has a unit."""
    is_packed = beside_date and not _SECONDS_IN.keys() & table.described(column)
    return _mostly(table, column, _CLOCK.match) or (
        is_packed and _mostly(table, column, _HHMMSS.match)
    )


def _from_time_of_day(table: Table, time: int, date: int | None, pattern: str | None) -> TimeParser:
    if date is not None and pattern and re.search("%[HI]", pattern):
        return lambda row, _: timestamps.parse_as(f"{row.cells[date]} {row.cells[time]}", pattern)
    parse_date = None if date is None else _moments(table, date, pattern)
    latest: dict[str | None, float] = {}

    def parse(row: Row, node: str | None) -> float | None:
        cell = row.cells[time].strip()
        if cell and ":" not in cell:
            cell = _HHMMSS.sub(r"\1:\2:\3", cell.zfill(6))
        seconds = timestamps.parse_time_of_day(cell)
        if seconds is None:
            return None
        if parse_date is None:
            latest[node] = timestamps.following(latest.get(node, seconds), seconds)
            return latest[node]
        day = parse_date(row, node)
        return None if day is None else day // DAY * DAY + seconds

    return parse


def _moments(table: Table, column: int, pattern: str | None = None) -> TimeParser:
    if pattern and _mostly(table, column, lambda cell: timestamps.parse_as(cell, pattern)):
        return lambda row, _: timestamps.parse_as(row.cells[column], pattern)
    if _mostly(table, column, _is_count):
        return _counted(table, column)
    stated = _DATE_ORDER.search(" ".join(table.described(column)))
    century, day_first = "", None
    if any(map(timestamps.NUMERIC_DATE.match, _filled(table, column))):
        # The date that settles the order may be far down the file. It outranks the header, which
        # stays as it was when a spreadsheet saves the dates another way.
        with table.reopen() as again:
            orders = (timestamps.settles_day_first(row.cells[column]) for row in again)
            in_header = stated and bool(stated[1])
            day_first = next((order for order in orders if order is not None), in_header)
        century = "20" if stated and stated[2] else ""
    return lambda row, _: timestamps.parse_time(century + row.cells[column], day_first)


def _counted(table: Table, column: int) -> TimeParser:
    number, words = table.numbers(column), table.described(column)
    unit = next((_SECONDS_IN[word] for word in words if word in _SECONDS_IN), None)
    in_days = unit is None and _holds_spreadsheet_days(table, column)

    def parse(row: Row, _node: str | None) -> float | None:
        count = number(row)
        if count is None:
            return None
        return from_epoch(
            round((count - _SPREADSHEET_1970) * DAY, 3) if in_days else count * (unit or 1)
        )

    return parse


def _holds_spreadsheet_days(table: Table, column: int) -> bool:
    """Days from 1982 to 2064, which could also be the seconds since midnight or since a boot."""
    counts = np.array(list(map(table.numbers(column), table.sample)), dtype=np.float64)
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
            f"{table.header[column]!r} may hold seconds or a spreadsheet's days: call the column "
            f"'time (s)' or 'date', in the file or with {setting_named('header', 'NAME,NAME,...')}"
        )
    return on_whole_seconds
