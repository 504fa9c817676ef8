"""NMEA 0183: fixes from RMC, GGA and GLL, depths from DPT and DBT, the date from RMC and ZDA."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import pynmea2

from strandline.formats.columns import find_column
from strandline.formats.json_lines import as_number
from strandline.formats.timestamps import DAY, following
from strandline_agent.reading import Skip
from strandline_agent.sources.log_base import NEEDS_THRESHOLD
from strandline_agent.sources.pairing import Event, Fix, Value, VoidFix

# A sentence may follow a logger's own prefix, or another whose line ending was lost.
_SENTENCE = re.compile(r"\$(?P<body>[^$*]*)(?:\*(?P<checksum>[0-9A-Fa-f]{2}))?")
_HEADLESS = re.compile(r"[^$!]*\*[0-9A-F]{2}\s*")
_FIELDS_NEEDED = {"RMC": 9, "GGA": 7, "GLL": 4, "ZDA": 4, "DPT": 2, "DBT": 6}
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d)((?:[0-5]\d|60)(?:\.\d+)?)")
_ANGLE = re.compile(r"(\d{1,3})([0-5]\d(?:\.\d+)?)")
_FOOT, _FATHOM = 0.3048, 1.8288

# Estimated (dead reckoning), manual and invalid fixes were not measured.
_VOID_MODES = ("N", "E", "M")
_VOID_QUALITIES = ("", "0", "6", "7")


class NmeaDecoder:
    """Turns lines into events, and keeps the time that they tell."""

    def __init__(self, first_day: int = 0) -> None:
        self.clock: float | None = None  # counts from midnight of `first_day` until it is dated
        self.days_corrected: int | None = None  # how far the first date moved the clock
        self._first_day = first_day
        self._checksummed: set[str] = set()
        self._navigator: str | None = None  # the talker of the fix in force
        self._last_fix: tuple[Any, ...] = ()
        self._sounder: str | None = None
        self._sounder_has_bottom = False
        self._understudy: str | None = None

    def decode(self, line: str) -> Iterator[Event]:
        if line.startswith("#"):
            return
        if _HEADLESS.fullmatch(line):
            yield Skip("bad_checksum")
        for body, checksum in _SENTENCE.findall(line):
            if checksum and int(checksum, 16) != pynmea2.NMEASentence.checksum(body):
                yield Skip("bad_checksum")
            elif body[2:5] in _FIELDS_NEEDED and body[5:6] == "," and body[0] != "P":
                event = self._sentence(body.strip(), has_checksum=bool(checksum))
                if event is not None:
                    yield event

    def _sentence(self, body: str, *, has_checksum: bool) -> Event | None:
        address, *fields = body.split(",")
        talker, kind = address[:2], address[2:]
        if kind not in _FIELDS_NEEDED or not talker.isalnum() or not talker.isascii():
            return Skip("bad_sentence")
        # Old instruments send no checksums. From one that does, a sentence without is cut short.
        if has_checksum:
            self._checksummed.add(address)
        elif address in self._checksummed:
            return Skip("bad_sentence")
        if len(fields) < _FIELDS_NEEDED[kind] - (has_checksum and kind == "DPT"):
            return Skip("bad_sentence")
        fields += [""] * 12
        if kind == "DPT":
            return self._sounding(address, as_number(fields[0]))
        if kind == "DBT":
            return self._sounding(address, _dbt_metres(fields))
        if kind == "ZDA":
            # Before its first fix, a receiver's calendar can be anything.
            if self._navigator or not self._last_fix:
                self._set_clock(fields[0], "".join(fields[1:4]) if self._navigator else "")
            return None
        if kind == "RMC":
            is_valid = fields[1] == "A" and fields[11] not in _VOID_MODES
            return self._fix(talker, is_valid, fields[2:6], fields[0], fields[8])
        if kind == "GGA":
            return self._fix(talker, fields[5] not in _VOID_QUALITIES, fields[1:5], fields[0])
        is_valid = fields[5] != "V" and fields[6] not in _VOID_MODES
        return self._fix(talker, is_valid, fields[:4], fields[4])

    def _fix(
        self, talker: str, is_valid: bool, place: list[str], time: str, date: str = ""
    ) -> Event | None:
        lat, lon = _degrees(place[0], place[1], "NS", 90), _degrees(place[2], place[3], "EW", 180)
        if not is_valid or not any(place) or lat == lon == 0:
            if self._navigator not in (None, talker):
                return None  # A second receiver's trouble does not void the first one's fix.
            self._navigator = None
            return VoidFix()
        if lat is None or lon is None:
            return Skip("bad_position")
        self._set_clock(time, date)
        # A multiplexer may go on repeating the last sentence of a receiver that has died.
        fix = (time, lon, lat, self.days_corrected)
        if time and fix == self._last_fix and self._navigator:
            return None
        self._navigator, self._last_fix = talker, fix
        return Fix(None if self.days_corrected is None or not time else self.clock, lon, lat)

    def _set_clock(self, time: str, date: str) -> None:
        match = _TIME.fullmatch(time)
        if match is None:
            return
        seconds = int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3])
        if self.clock is None:
            self.clock = self._first_day * DAY + seconds
        self.clock = following(self.clock, seconds)
        if (midnight := _midnight(date)) is not None:
            if self.days_corrected is None:
                self.days_corrected = round((midnight + seconds - self.clock) / DAY)
            self.clock = midnight + seconds

    def _sounding(self, address: str, depth: float | None) -> Event | None:
        """Many sounders send each depth as both DPT and DBT, so follow one sentence at a time."""
        takes_over = address == self._understudy and depth is not None
        finds_bottom = depth is not None and not self._sounder_has_bottom
        if self._sounder not in (None, address) and not takes_over and not finds_bottom:
            self._understudy = address
            return None
        self._sounder, self._understudy = address, None
        self._sounder_has_bottom = depth is not None
        return Skip("missing_value") if depth is None else Value(None, depth)


def depth_problem(value: str | None, *, labelled: bool) -> str | None:
    """Why a mission cannot be fed from NMEA, if it cannot."""
    if labelled:
        return f"NMEA has depths, not labels; {NEEDS_THRESHOLD} (the value is 'depth')"
    if value is not None and find_column([value], "depth") is None:
        return f"NMEA's value is 'depth', not {value!r}"
    return None


def _dbt_metres(fields: list[str]) -> float | None:
    for text, metres in ((fields[2], 1), (fields[0], _FOOT), (fields[4], _FATHOM)):
        if (depth := as_number(text)) is not None:
            return depth * metres
    return None


def _degrees(text: str, side: str, sides: str, limit: int) -> float | None:
    match = _ANGLE.fullmatch(text)
    if match is None or side not in tuple(sides):
        return None
    degrees = int(match[1]) + float(match[2]) / 60
    return None if degrees > limit else degrees if side == sides[0] else -degrees


def _midnight(date: str) -> float | None:
    """From ddmmyy or ddmmyyyy. GPS began in 1980."""
    if len(date) not in (6, 8) or not date.isdecimal():
        return None
    year = int(date[4:])
    year += 0 if year >= 100 else 1900 if year >= 80 else 2000
    try:
        return datetime(year, int(date[2:4]), int(date[:2]), tzinfo=UTC).timestamp()
    except ValueError:
        return None
