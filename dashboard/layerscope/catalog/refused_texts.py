"""Text that gave no table waits, with the files like it, for a user to say how to read it."""

import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from pathlib import Path

from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.scan import Source
from layerscope.read import decode
from layerscope.read.trackers import finding

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".psv")
_SAMPLE_BYTES = 16_000
_NUMBER = re.compile(rb"(?<!\w)[-+]?\d[\d.]*(?:e[-+]?\d+)?")
_WORD = re.compile(rb"[A-Za-z]{2}")
_RECURRING = 3


def is_text(name: str) -> bool:
    """Whether a separator, a header or a pattern of lines can say how the file is read."""
    is_tracked = finding.is_events(own := posixpath.basename(name)) or finding.is_database(own)
    is_unknown = decode.suffix(name) not in {*decode.DATA_SUFFIXES, *decode.REFUSED_SUFFIXES}
    return decode.suffix(name) in _TEXT_SUFFIXES or (is_unknown and not is_tracked)


def groups(loaded: Sequence[Loaded], planned: set[str]) -> list[list[Loaded]]:
    """Namesakes, and the files of one folder that the same script has printed."""
    namesakes: dict[str, list[Loaded]] = {}
    for file in loaded:
        own = file.source
        is_refused = not file.members and own.stamp[0] and own.path not in planned
        if is_refused and is_text(own.name) and not own.is_upload:
            namesakes.setdefault(re.sub(r"\d+", "", posixpath.basename(own.name)), []).append(file)
    alike: dict[Hashable, list[Loaded]] = {}
    for name, files in namesakes.items():
        first = files[0].source
        kinds = _kinds_of_line(first)
        key = (posixpath.dirname(first.name), decode.suffix(first.name), kinds) if kinds else name
        alike.setdefault(key, []).extend(files)
    return list(alike.values())


@lru_cache(maxsize=20_000)
def _kinds_of_line(source: Source) -> frozenset[bytes]:
    """Those that recur and hold a word and a fraction, without their numbers."""
    try:
        with Path(source.path).open("rb") as stream:
            lines = stream.read(_SAMPLE_BYTES).splitlines()
    except OSError:
        return frozenset()
    measured = (line for line in lines if re.search(rb"\d\.\d", line) and _WORD.search(line))
    kinds = Counter(b" ".join(_NUMBER.sub(b"0", line).split()) for line in measured)
    most = max(kinds.values(), default=0)
    return frozenset(kind for kind, size in kinds.items() if size >= max(_RECURRING, most / 2))
