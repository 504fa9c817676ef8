"""Reading a file a piece at a time, through gzip if it is compressed."""

import codecs
import io
import logging
import zlib
from collections.abc import Generator, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from strandline.errors import StrandlineError

log = logging.getLogger(__name__)

CHUNK = 65_536
_GZIP = b"\x1f\x8b"
_NOT_READ = {
    b"PK\x03\x04": "a zip file or a workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save it as CSV",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
}


def setting_named(key: str, example: str) -> str:
    """How a message names one of the keys that say how logs are read."""
    return f"--{key.replace('_', '-')} {example} (the mission key {key})"


def read_chunks(path: Path, encoding: str | None = None) -> Generator[bytes, None, None]:
    """The file's bytes. With an `encoding`, its text as UTF-8."""
    with path.open("rb") as file:
        start = file.peek(8)
        for signature, what in _NOT_READ.items():
            if start.startswith(signature):
                raise StrandlineError(f"{path}: this is {what}")
        chunks = _unpacked(file, path) if start.startswith(_GZIP) else _pieces(file)
        if encoding is None:
            yield from chunks
            return
        try:
            for text in codecs.iterdecode(chunks, encoding, "backslashreplace"):
                yield text.encode(errors="replace")
        except UnicodeError as error:
            raise StrandlineError(f"{path}: this is not {encoding} text ({error})") from None


def open_text(path: Path, encoding: str | None = None) -> TextIO:
    """A byte that is not of the encoding becomes an escape. Line endings are left as they are."""
    stream = io.BufferedReader(_ChunkReader(read_chunks(path, encoding)))
    return io.TextIOWrapper(stream, "utf-8-sig", errors="backslashreplace", newline="")


def _pieces(file: io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def _unpacked(file: BinaryIO, path: Path) -> Iterator[bytes]:
    import gzip

    unpacker, pending = gzip.GzipFile(fileobj=file), b""
    try:
        while piece := unpacker.read1(CHUNK):
            pending += piece
            if len(pending) >= CHUNK:
                whole_lines = pending.rfind(b"\n") + 1 or len(pending)
                yield pending[:whole_lines]
                pending = pending[whole_lines:]
    except EOFError:  # The logger lost power. The start of 12.5 would pass for 1.
        _warn_cut_short(path)
        pending = pending[: pending.rfind(b"\n") + 1 or None]
    except (gzip.BadGzipFile, zlib.error) as error:
        raise StrandlineError(f"{path}: this gzip file is damaged ({error})") from None
    if pending:
        yield pending


@cache
def _warn_cut_short(path: Path) -> None:
    log.warning("%s is cut short, so only its start is read", path)


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Generator[bytes, None, None]) -> None:
        self._chunks, self._rest = chunks, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        size = min(len(buffer), len(data))
        buffer[:size], self._rest = data[:size], data[size:]
        return size

    def close(self) -> None:
        self._chunks.close()
        super().close()
