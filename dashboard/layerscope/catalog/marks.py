"""A short mark of a file's content, by which it is known again at another path."""

import hashlib
import os
from pathlib import Path

Mark = str
"""A length, and a digest of the bytes at both ends of that length. Empty where none is known."""
_END_BYTES = 32 * 1024


def _mark(path: str, length: int) -> Mark:
    try:
        with Path(path).open("rb") as file:
            start = file.read(min(length, _END_BYTES))
            file.seek(max(length - _END_BYTES, 0))
            end = file.read(min(length, _END_BYTES))
    except OSError:
        return ""
    return f"{length}:{hashlib.sha256(start + end).hexdigest()[:20]}"


def _length(mark: Mark) -> int:
    return int(mark.partition(":")[0] or 0)


def fits(path: str, mark: Mark) -> bool:
    """Whether this is the marked file, which may have grown since."""
    # Opening a pipe would never return.
    is_file = os.path.isfile(path)  # noqa: PTH113 (never raises)
    return bool(mark) and is_file and _mark(path, _length(mark)) == mark


def renewed(path: str, size: int, mark: Mark) -> Mark:
    """A file that only grows keeps its mark until it has doubled, which spares most writes."""
    if not size or (size < 2 * _length(mark) and fits(path, mark)):
        return mark
    return _mark(path, size) or mark
