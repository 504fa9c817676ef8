"""Writing cells that a spreadsheet will show, not run."""

import re

_STARTS_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]|[\t\r]")
_HARMLESS = re.compile(r"\s*[-+][\d.,:°'\" ]*+([eE][-+]?\d+)?\s*")


def as_text(cell: str) -> str:
    """Put an apostrophe before what could be a formula. Signed numbers stay as they are."""
    return f"'{cell}" if _STARTS_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
