"""Cuts paths, labels or headers into parts, so that a user names them and writes no pattern."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product

from layerscope.read import paths

_SEPARATORS = (r"[-_\s:,|=]+|(?<!\d)\.|\.(?!\d)", r"[_\s]+")
_MOST_PARTS = 12


@dataclass(frozen=True)
class Part:
    texts: tuple[str, ...]
    """What it is in each of the texts."""
    is_separator: bool = False

    @property
    def is_fixed(self) -> bool:
        return len(set(self.texts)) == 1

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(self.texts))[:3]


def parts_of(texts: Sequence[str]) -> list[Part]:
    """Folders first, counted from the end; then the words within each."""
    depth = min(text.count("/") for text in texts) + 1
    levels = list(zip(*(text.split("/")[-depth:] for text in texts), strict=True))
    parts = [part for level in levels for part in (*_words(level), _slash(len(texts)))][:-1]
    if sum(not part.is_separator for part in parts) <= _MOST_PARTS:
        return parts
    return [p for level in levels[-_MOST_PARTS:] for p in (Part(level), _slash(len(texts)))][:-1]


def _slash(count: int) -> Part:
    return Part(("/",) * count, True)


def _words(texts: Sequence[str]) -> list[Part]:
    """By the finest separators that all texts share; else those that they begin or end with."""
    for separators in _SEPARATORS:
        cut = [re.split(f"({separators})", text) for text in texts]
        if len({tuple(pieces[1::2]) for pieces in cut}) == 1 and len(cut[0]) > 1:
            columns = enumerate(zip(*cut, strict=True))
            return [part for place, own in columns for part in _part(own, place % 2 == 1)]
    for expression in (r"(.+)(\s*[-_]\s*)([^-_]+)", r"([^-_]+)([-_])(.+)"):
        found = [own.groups() for text in texts if (own := re.fullmatch(expression, text))]
        if len(found) == len(texts):
            before, between, after = zip(*found, strict=True)
            is_regular = len({re.sub(r"\d+", "", text) for text in after}) == 1
            if len(set(between)) == 1 and (is_regular or len(set(before)) == 1):
                return [*_words(before), Part(between, True), *_words(after)]
    # Module paths of unlike lengths still end in the name of a part.
    ends = [own.groups() for text in texts if (own := re.fullmatch(r"(.+)(\.)(\D[^.]*)", text))]
    if len(ends) == len(texts):
        before, between, after = zip(*ends, strict=True)
        return [*_words(before), Part(between, True), Part(after)]
    return list(_part(tuple(texts), False))


def _part(texts: tuple[str, ...], is_separator: bool) -> Iterator[Part]:
    """In `L3` and `L12`, only the number is a part."""
    numbered = [re.fullmatch(r"([^\W\d]+)(\d+(?:\.\d+)?)", text) for text in texts]
    if len(set(texts)) > 1 and all(numbered) and len({own[1] for own in numbered if own}) == 1:
        letters, numbers = zip(*(own.groups() for own in numbered if own), strict=True)
        yield from (Part(letters, True), Part(numbers))
    elif any(texts):
        yield Part(texts, is_separator)


def most_alike(texts: Sequence[str]) -> list[str]:
    """The largest group of headers that are built in the same way."""
    builds = [(tuple(re.findall(_SEPARATORS[0], t)), bool(re.search(r"\d", t))) for t in texts]
    commonest = Counter(builds).most_common(1)
    return [text for text, build in zip(texts, builds, strict=True) if build == commonest[0][0]]


def names_of(parts: Sequence[Part], columns: Mapping[str, Sequence[str]]) -> list[str]:
    """For each part, the column that it is: alone, with its neighbours, or with the L of `L3`."""
    names = [""] * len(parts)
    own = [place for place, part in enumerate(parts) if not part.is_separator]
    letters = [place for place, part in enumerate(parts) if part.texts[0].isalpha()]
    spans = [(start, end + 1) for start in sorted({*own, *letters}) for end in own if start <= end]
    # A part that is left without its name would no longer tell its files apart.
    unnamed = filter(paths.UNNAMED_PART.fullmatch, columns)
    for fits, name in (*product((_spell, _stand_for), columns), *product([_decide], unnamed)):
        for start, end in spans if name not in names else ():
            joined = map("".join, zip(*(part.texts for part in parts[start:end]), strict=True))
            if not any(names[start:end]) and fits(list(joined), columns[name]):
                names[start:end] = [name] * (end - start)
                break
    return names


def _spell(texts: Sequence[str], values: Sequence[str]) -> bool:
    return all(map(_same, texts, values))


def _stand_for(texts: Sequence[str], values: Sequence[str]) -> bool:
    """As the folders `results` and `backup` do for a blank and `backup`."""
    return len(set(texts)) == len(set(values)) and _decide(texts, values)


def _decide(texts: Sequence[str], values: Sequence[str]) -> bool:
    """As `cdg` and `cdg_layer` do for `cdg`."""
    return 1 < len(set(values)) <= len(set(texts)) == len(set(zip(texts, values, strict=True)))


def _same(text: str, value: str) -> bool:
    return text == value or (text.isdecimal() and text.lstrip("0") == value.lstrip("0"))


def with_metric(parts: Sequence[Part], names: list[str]) -> list[str]:
    """Of headers, the one part that varies and has no name must say what they measure."""
    unnamed = [at for at, part in enumerate(parts) if not (names[at].strip() or part.is_fixed)]
    if len(unnamed) != 1 or "metric" in names or not any(names):
        return names
    return ["metric" if place in unnamed else name for place, name in enumerate(names)]


def pattern_of(parts: Sequence[Part], names: Sequence[str]) -> str:
    """Neighbours of one name are one part. Nothing, if no part is named."""
    names = [re.sub(r"\W+", "_", name.strip()) for name in names]
    for place in range(1, len(parts) - 1):
        if parts[place].is_separator and parts[place].texts[0] != "/":
            names[place] = names[place - 1] if names[place - 1] == names[place + 1] else ""
    pieces = []
    for name, run in groupby(zip(names, parts, strict=True), key=lambda pair: pair[0]):
        texts = (re.sub(r"[{}*]+", "*", p.texts[0]) if p.is_fixed else "*" for _, p in run)
        pieces.append(f"{{{name}}}" if name else "".join(texts))
    return "".join(pieces) if any(names) else ""
