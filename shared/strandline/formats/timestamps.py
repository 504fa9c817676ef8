"""Dates and times as loggers and spreadsheets write them, in seconds since 1970 UTC."""

import math
import re
from datetime import UTC, date, datetime
from functools import lru_cache

from strandline.errors import StrandlineError
from strandline.formats.files import setting_named

DAY = 86_400
ROLLOVER = 1024 * 7 * DAY  # GPS counts weeks in ten bits
_LAST_YEAR = 2200
_LATEST = (_LAST_YEAR - 1970) * 365.25 * DAY
_EPOCH = date(1970, 1, 1)
_LONGEST = 64
_DAY_FIRST = "'%d/%m/%Y %H:%M:%S'"

_CLOCK = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)? ?(?P<zone>z\b|[a-z]{3,4}\b)? ?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?",
    re.IGNORECASE,
)
NUMERIC_DATE = re.compile(r"\s*(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d{6})[ _]?(\d{4}|\d{6})")


class UnclearTime(StrandlineError):
    """A time that could be read in more than one way."""


def from_epoch(number: float) -> float | None:
    """Seconds, from seconds or from milli-, micro- or nanoseconds since 1970."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if abs(number) < per_second * 1e11:
            return _plausible(number / per_second)
    return None


def parse_time(text: str, day_first: bool | None = None) -> float | None:
    """A date, with or without a time of day. It is UTC unless it gives an offset."""
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if text[:1] in "12" and (compact := _COMPACT.fullmatch(text)):
        text = "T".join(compact.groups())
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return _parse_spelt_time(text, day_first)
    return _unix_time(moment)


def parse_as(text: str, pattern: str) -> float | None:
    """By a pattern for strptime."""
    try:
        return _unix_time(datetime.strptime(text.strip(), pattern))
    except (ValueError, re.error):
        return None


def parse_time_of_day(text: str) -> float | None:
    match = _CLOCK.fullmatch(text.strip())
    return _seconds(match) if match else None


def settles_day_first(text: str) -> bool | None:
    """What a date such as 21/05/2010 shows about the order of day and month, if anything."""
    match = NUMERIC_DATE.match(text)
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return int(match[1]) > 12


def following(previous: float, time_of_day: float) -> float:
    """When a clock that has no date next shows `time_of_day`. It may step back by an hour."""
    days = -((time_of_day - previous + 3600) // DAY)
    return days * DAY + time_of_day


def within_rollover(difference: float) -> float:
    """What is left of a difference in time without any whole GPS week rollovers."""
    return math.remainder(difference, ROLLOVER)


def _unix_time(moment: datetime) -> float | None:
    return _plausible((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())


def _plausible(seconds: float) -> float | None:
    return seconds if abs(seconds) < _LATEST else None


def _parse_spelt_time(text: str, day_first: bool | None) -> float | None:
    clock = _CLOCK.search(text)
    if clock:
        text = f"{text[: clock.start()].rstrip('T_ ,')} {text[clock.end() :]}"
    day = _parse_date(text.strip(), day_first)
    if day is None:
        return None
    seconds = _seconds(clock) if clock else 0
    return None if seconds is None else _plausible((day - _EPOCH).days * DAY + seconds)


def _seconds(clock: re.Match[str]) -> float | None:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = float((clock["second"] or "0").replace(",", "."))
    if hour > 24 or minute > 59 or second >= 61:
        return None
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    if clock["zone"] and clock["zone"].upper() not in ("Z", "UTC", "GMT") and not clock["sign"]:
        raise UnclearTime(
            f"the time zone {clock['zone']!r} means different things in different places; "
            "write UTC or an offset such as -07:00, or read it as UTC with "
            + setting_named("time_format", f"'%Y-%m-%d %H:%M {clock['zone']}'")
        )
    ahead = int(clock["hours"] or 0) * 60 + int(clock["minutes"] or 0)
    return (hour * 60 + minute + (ahead if clock["sign"] == "-" else -ahead)) * 60 + second


@lru_cache(maxsize=256)
def _parse_date(text: str, day_first: bool | None) -> date | None:
    from dateutil import parser  # Most logs are ISO 8601, and their nodes need not load it.

    numeric = NUMERIC_DATE.match(text)
    if numeric and day_first is None:
        day_first = numeric[2] == "." or settles_day_first(text)
        if day_first is None and 0 < int(numeric[1]) != int(numeric[3]) <= 12:
            raise UnclearTime(
                f"the date {text!r} could be day/month or month/day, and no other date settles "
                f"it; write year-month-day, or give {setting_named('time_format', _DAY_FIRST)}"
            )
    try:
        # What the text leaves out is taken from the default, so two defaults expose it.
        first, second = (
            parser.parse(text, default=day, ignoretz=True, dayfirst=bool(numeric and day_first))
            for day in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, ArithmeticError):
        return None
    return first.date() if first == second else None
