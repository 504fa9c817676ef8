"""Writing cells that a spreadsheet will show, not run."""

import csv
import re
from collections.abc import Callable, Iterable
from types import SimpleNamespace

_STARTS_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"\s*[-+][\d.,:°'\" ]*+([eE][-+]?\d+)?\s*")


def as_text(cell: str) -> str:
    """Put an apostrophe before what could be a formula. Signed numbers stay as they are."""
    return f"'{cell}" if _STARTS_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def row_printer(write: Callable[[str], object]) -> Callable[[Iterable[str]], None]:
    """A function that hands `write` a row of such cells, as one CSV line with a Unix ending."""
    # The csv module quotes a lone carriage return only if it is part of the line ending.
    lines = SimpleNamespace(write=lambda line: write(line.removesuffix("\r\n") + "\n"))
    output = csv.writer(lines)
    return lambda cells: output.writerow(map(as_text, cells))
