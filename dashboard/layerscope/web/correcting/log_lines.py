"""The kinds of line that recur in a log: a few of each to show, and patterns that read them."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence

from layerscope.read import layers, words
from layerscope.read.sheet import free_name

_NUMBER = re.compile(r"((?:(?<!\w)-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?: ?± ?[\d.]+)?)")
_NO_RESULT = re.compile(r"\d%\||[{}]")
"""A progress bar, or what a pattern cannot spell."""
_HEADING = re.compile(r"([^\d*]*\b(?:layer|block)\w*[:=] ?)\S+", re.I)
_ENDS_IN_LAYER = re.compile(r"[^{]*\{layer\}\W*")
_NAME = re.compile(r"\{\w+\}")
_PATH = re.compile(r"/\S+/")
_FIRST_LINES = 16
_MOST_KINDS = 8
_MOST_OFFERS = 4
_MOST_NUMBERS = 12


class Log:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self._tidy = [" ".join(line.split()) for line in lines]
        kinds: dict[tuple[str, ...], list[int]] = {}
        for place, line in enumerate(self._tidy):
            if not _NO_RESULT.search(line):
                heading = _HEADING.fullmatch(line)
                texts = (heading[1],) if heading else tuple(_NUMBER.split(line)[::2])
                kinds.setdefault(texts, []).append(place)
        varying = (kind for kind in kinds.items() if len({self._tidy[n] for n in kind[1]}) > 2)
        self._kinds = sorted(varying, key=self._worth, reverse=True)[:_MOST_KINDS]
        """The texts between a kind's numbers, and where its lines are."""

    def _worth(self, kind: tuple[tuple[str, ...], list[int]]) -> tuple[bool, bool, int]:
        line = self._tidy[kind[1][0]]
        return words.mentions_layer(line), bool(re.search(r"\d\.\d", line)), len(kind[1])

    @property
    def shown(self) -> dict[int, str]:
        """By number: the first lines, and three of each kind."""
        samples = (own[n] for _, own in self._kinds for n in (0, len(own) // 2, -1))
        places = {*range(len(self.lines))[:_FIRST_LINES], *samples}
        return {place + 1: self.lines[place] for place in sorted(places)}

    @property
    def offers(self) -> list[list[str]]:
        """Values of `lines`. A kind with no layer of its own goes under a heading that has one."""
        found = [(self._pattern(texts, places), places) for texts, places in self._kinds]
        headings = [kind for kind in found if _ENDS_IN_LAYER.fullmatch(kind[0])]
        rows: dict[tuple[str, ...], list[tuple[str, list[int]]]] = {}
        for pattern, places in found:
            has_value = "{" in pattern.replace("{layer}", "")
            if not has_value or not re.search(r"\d\.\d|\d%", self._tidy[places[-1]]):
                continue
            above = tuple(own for own, starts in headings if _heads(starts, places))[:1]
            # The rows of a table recur too, but hold no words.
            if ("{layer}" in pattern or above) and words.words(_NAME.sub("", pattern)):
                rows.setdefault(() if "{layer}" in pattern else above, []).append((pattern, places))
        offers = []
        for above, kinds in rows.items():
            together = _in_turn(kinds) if above else []
            offers += [[*above, *together]] if together else [[*above, own] for own, _ in kinds]
        return offers[:_MOST_OFFERS]

    def _pattern(self, texts: Sequence[str], places: Sequence[int]) -> str:
        """With a name for each number that varies."""
        if not texts[1:]:
            return f"{texts[0]}{{layer}}"
        fixed = "".join(texts)
        is_spelled = all(texts[1:-1]) and len(texts) <= _MOST_NUMBERS + 1
        if not is_spelled or _PATH.search(fixed):
            return ""
        pattern, names = texts[0], list[str]()
        columns = zip(*(_NUMBER.split(self._tidy[n])[1::2] for n in places), strict=True)
        for before, numbers, after in zip(texts, columns, texts[1:], strict=False):
            if len(set(numbers)) == 1 or (after == "/" and before in ("", "[")):  # [3/20]
                pattern += "*" + after
                continue
            names.append(free_name(_name(before, numbers, is_first=not names), set(names)))
            pattern += f"{{{names[-1]}}}{after}"
        # The asterisks of `R**2` match themselves, but beside a part they would take its digits.
        return "" if re.search(r"\*\{|\}\*", pattern) else pattern


def _heads(starts: Sequence[int], rows: Sequence[int]) -> bool:
    """Whether each has as many rows under it. A line that closes a block would shift them all."""
    sizes = Counter(bisect(starts, row) for row in rows)
    return 0 not in sizes and len(sizes) >= len(starts) - 1 and len(set(sizes.values())) == 1


def _in_turn(kinds: Sequence[tuple[str, list[int]]]) -> list[str]:
    """Kinds that always follow one another, each with names of its own, make one row."""
    ordered = sorted(kinds, key=lambda kind: kind[1])
    names = [name for pattern, _ in ordered for name in _NAME.findall(pattern)]
    turns = [place for turn in zip(*(own for _, own in ordered), strict=False) for place in turn]
    is_whole = turns == sorted(place for _, own in ordered for place in own)
    return [own for own, _ in ordered] if is_whole and len(set(names)) == len(names) else []


def _name(before: str, numbers: Sequence[str], is_first: bool) -> str:
    """The word before the numbers, unless they count the layers."""
    word = "".join(filter(str.isidentifier, re.findall(r"[^\W\d]\w*", before)[-1:])).lower()
    is_other = words.plain(word) in words.TIME or words.is_repeat(word) or words.is_metric(word)
    is_counted = is_first and word and len(set(numbers)) == len(numbers) and not is_other
    is_named = words.mentions_layer(word) or layers.is_module(f"{word}0")
    is_layer = all(map(str.isdecimal, numbers)) and (is_counted or is_named)
    return "layer" if is_layer else word.strip("_") or "value"
