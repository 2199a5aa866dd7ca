"""What to say of the lines of a log that give no row."""

import re
from collections.abc import Collection

from layerscope.errors import quoted
from layerscope.read import words
from layerscope.read.formats import layer_lines, log_conditions
from layerscope.read.formats.statements import LONGEST

ONLY_SOME = "Only the lines that give a layer and its numbers are read."
_NAMED = re.compile(r"([^:=]{1,40})[:=]\D{0,20}\d")
_FRACTION_OF = re.compile(r"\b(\w{1,40}) ?[:=] ?-?\d+\.\d")


def flags(lines: list[str], names: Collection[str]) -> tuple[str, ...]:
    """`names` are those that the other lines state."""
    found = [unfitting(lost)] if (lost := layer_lines.lost(lines)) else []
    known = set(lost)
    left = [line for line in lines if line not in known and len(line) < LONGEST]
    metrics = set(filter(words.is_metric, names))
    alike = [line for line in left if (own := _NAMED.match(line)) and own[1].strip() in metrics]
    if results := alike or _recurring(left, names):
        found.append(
            f"Of the lines that look like results, {len(results):,} are at no layer and are left "
            f"out, the first being {quoted(results[:1])}. Give patterns for the “lines”."
        )
    worded = (line for line in lines if any(map(str.isalnum, line)))
    return tuple(found or [ONLY_SOME] * (not all(map(log_conditions.alone_in_line, worded))))


def unfitting(lost: list[str]) -> str:
    return (
        f"Of the lines that name a layer, {len(lost):,} are not understood and are left "
        f"out, the first being {quoted(lost[:1])}. Write them as the others are."
    )


def _recurring(lines: list[str], names: Collection[str]) -> list[str]:
    """The commonest kind of line that names a result and has other numbers each time."""
    kinds: dict[str, list[str]] = {}
    for line in lines:
        if re.search(r"\d\.\d", line) and "%|" not in line:
            kinds.setdefault(re.sub(r"[-\d.\s]+", " ", line), []).append(line)
    known = {words.split_unit(name)[0] for name in names}

    def is_result(kind: str, line: str) -> bool:
        is_known = not known.isdisjoint(_FRACTION_OF.findall(line))
        return is_known or words.is_metric(kind) or _is_stated(line)

    named = (own for kind, own in kinds.items() if is_result(kind, own[0]))
    varying = (own for own in named if len(set(own)) > 2)
    return max(varying, key=len, default=[])


def _is_stated(line: str) -> bool:
    """`Gender projection: 27.25`, but not how long it took."""
    found = re.match(
        r"([^\d:=]{1,40})[:=] *[-+]?\d+\.\d+(?![\d.]| ?(?:m?s|sec\w*|min\w*|[KMG]i?B)\b)", line
    )
    return bool(found and not re.search(r"(?i)time|elapsed|progress|eta\b|lr\b|learning", found[1]))
