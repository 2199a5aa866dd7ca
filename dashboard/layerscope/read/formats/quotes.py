"""A script that joins its cells quotes none, and a token " would then take in the rows below."""

import io
import re
from collections.abc import Iterator

import numpy as np

from layerscope.config.limits import MEGABYTE

_NUMBER = re.compile(rb"\s*-?[\d.]+(e[-+]?\d+)?\s*")


def with_strays_as_text(data: bytes, separator: str) -> bytes:
    """The same rows, in which every quote that does not close on its own line is escaped."""
    if b'"' not in data or _close_in_their_lines(data):
        return data
    mark = re.escape(separator.encode())
    cells = re.compile(
        rb'(?<![^\n%b]) *(?:(?P<whole>"(?:[^"\n]|"")*") *(?![^\r\n%b])|"[^\r\n%b]*)' % ((mark,) * 3)
    )

    def escaped(cell: re.Match[bytes]) -> bytes:
        return cell[0] if cell["whole"] else b'"%b"' % cell[0].replace(b'"', b'""')

    lines = (cells.sub(b"_", line) for line in io.BytesIO(data) if line.strip(b" \t\r\n|:-"))
    return cells.sub(escaped, data) if _are_rows(lines, separator.encode()) else data


def _close_in_their_lines(data: bytes) -> bool:
    """Several times faster than a regular expression."""
    codes, before = np.frombuffer(data, np.uint8), 0
    for start in range(0, len(codes), MEGABYTE):
        block = codes[start : start + MEGABYTE]
        quotes, breaks = (np.flatnonzero(block == ord(mark)) for mark in '"\n')
        if ((before + quotes.searchsorted(breaks)) % 2).any():
            return False
        before += len(quotes)
    return True


def _are_rows(lines: Iterator[bytes], separator: bytes) -> bool:
    """The lines of a quoted text may hold as many commas by chance, but no column of numbers."""
    header, at_gaps = next(lines), separator.strip(b" ") or None
    width = len(header.split(at_gaps))
    numeric = list(range(width))
    for row in (line.split(at_gaps) for line in lines if line != header):
        if len(row) < width or any(map(bytes.strip, row[width:])):
            return False
        numeric = [at for at in numeric if _NUMBER.fullmatch(row[at])]
    return width > 1 and (bool(numeric) or separator == b"\t")
