"""What a series is called."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache

from layerscope.model.marks import Key
from layerscope.model.metrics import plain
from layerscope.model.view import BLANK, format_number
from layerscope.query.rows import is_number


def series_name(
    key: Key,
    columns: Collection[str],
    labels: Mapping[str, str] | None = None,
    headings: Mapping[str, str] | None = None,
) -> str:
    """The values of `columns`, or their `labels`. A bare number is preceded by its column."""
    parts = []
    for column, value in key:
        if column in columns and (value != BLANK or len(columns) == 1):
            text, heading = (labels or {}).get(value, value), (headings or {}).get(column)
            is_told = column == "model" or not is_bare(text)
            heading = heading or plain(column)
            # Not "folder 3 1".
            parts.append(text if is_told else f"{heading} {'= ' * heading[-1:].isdigit()}{text}")
    return " · ".join(parts)


def short_number(number: float) -> str:
    """A round count of millions, such as a model's size, as 70M."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(number) < 1e15 and float(f"{number:.4g}") == number:
            return f"{number / size:g}{letter}"
    return format_number(number)


@lru_cache(64)
def rounded(values: tuple[str, ...]) -> Mapping[str, str]:
    """Computed settings such as 0.0165803108808, to the fewest digits that tell all apart."""
    long = [value for value in values if re.fullmatch(r"-?\d+\.\d{8,}", value)]
    for digits in range(3, 8) if long else ():
        short = {value: format_number(float(f"{float(value):.{digits}g}")) for value in long}
        numbers = (float(short.get(v, v)) if v != BLANK and is_number(v) else v for v in values)
        if len(set(numbers)) == len(values):
            return short
    return {}


def is_bare(value: str) -> bool:
    return is_number(value) or value.lower() in ("true", "false")
