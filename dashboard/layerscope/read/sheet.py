"""Labelled columns: the one form that every format is flattened to before roles are given."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from layerscope.errors import first_few
from layerscope.lazy import cached_property
from layerscope.model.study import TRUTH
from layerscope.read import numerals, words

Array = NDArray[Any]
Origin = Literal[
    "column",
    "header",
    "key",
    "list",
    "array axis",
    "constant",
    "path",
    "label",
    "layer label",
    "row order",
    "joined texts",
]
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*m|\x00")


@dataclass(frozen=True, eq=False)
class Column:
    """Numbers, or codes into distinct `texts`. Work is done on the texts, not on the rows."""

    name: str
    data: Array
    texts: tuple[str, ...] | None = None
    origin: Origin = "column"
    outer: bool = False
    """Copied down from an enclosing record or a wide row, and so no measurement of this row."""
    under: str = ""
    """The key of the list of records that it numbers, or the sweep that its values fit."""
    trace: Array | None = None
    """Only while tracing: a number for the raw cell that each row came from."""
    unlabelled: tuple[str, ...] = ()
    """Its distinct texts before a user labelled them, if one did."""

    @property
    def is_labelled(self) -> bool:
        return bool(self.unlabelled) and self.unlabelled != self.texts

    @classmethod
    def of_codes(cls, name: str, codes: Array, texts: Sequence[str], **rest: Any) -> Column:
        """Tidy the texts, merging those that then agree. The code −1 is a missing cell."""
        # A leading space tells one token from another.
        keep_spaces = words.is_token(name)
        tidied = [cleaned(text, keep_spaces) for text in texts]
        if words.plain(name) in words.PREDICTION | words.LABEL:
            # A language model may answer with a line break, which is no missing answer.
            pairs = zip(tidied, texts, strict=True)
            tidied = [own or "\\n" * raw.count("\n") for own, raw in pairs]
        if len(codes) and codes.min() < 0:
            tidied.append("")
        index: dict[str, int] = {}
        merged = [index.setdefault(text, len(index)) for text in tidied]
        return cls(name, np.array(merged, code_type(len(index)))[codes], tuple(index), **rest)

    @classmethod
    def of_texts(cls, name: str, texts: Iterable[str], **rest: Any) -> Column:
        index: dict[str, int] = {}
        codes = np.array([index.setdefault(text, len(index)) for text in texts], dtype=np.int32)
        return cls.of_codes(name, codes, list(index), **rest)

    @classmethod
    def of_values(cls, name: str, values: Sequence[Any], **rest: Any) -> Column:
        """From Python scalars, None being missing."""
        types = set(map(type, values))
        if types <= {int, float, type(None)}:
            try:
                data = np.array(values, dtype=np.int64 if types == {int} else np.float64)
                return cls(name, data, **rest)
            except OverflowError:
                pass
        return cls.of_texts(name, values if types == {str} else map(as_text, values), **rest)

    def __len__(self) -> int:
        return len(self.data)

    def renamed(self, name: str) -> Column:
        return self if name == self.name else replace(self, name=name)

    def take(self, rows: Array) -> Column:
        taken, traced = self.data[rows], None if self.trace is None else self.trace[rows]
        if self.texts is None:
            return replace(self, data=taken, trace=traced)
        codes, used = pd.factorize(taken)
        texts = tuple(self.texts[code] for code in used)
        return replace(self, data=codes.astype(code_type(len(texts))), texts=texts, trace=traced)

    @cached_property
    def coded(self) -> tuple[Array, tuple[str, ...]]:
        """Codes and distinct texts, for a column of numbers too."""
        if self.texts is not None:
            return self.data, self.texts
        is_counted = self.data.dtype.kind in "iu" and len(self) > 0 and self.data.min() >= 0
        if is_counted and (largest := int(self.data.max())) < 10_000:
            # Layers and seeds are small, and a look-up table spares a hash and a 64-bit copy.
            used = np.zeros(largest + 1, dtype=bool)
            used[self.data] = True
            texts = tuple(map(str, np.flatnonzero(used).tolist()))
            return (used.cumsum() - 1).astype(code_type(len(texts)))[self.data], texts
        codes, distinct = pd.factorize(self.data, use_na_sentinel=False)
        return codes.astype(code_type(len(distinct))), tuple(map(numerals.spell, distinct.tolist()))

    @property
    def distinct(self) -> tuple[str, ...]:
        return self.coded[1]

    @cached_property
    def varies(self) -> bool:
        """Unlike `distinct`, this spells out no measurements. A blank counts as a value."""
        if self.texts is not None:
            return len(self.texts) > 1
        return any(len(pd.unique(rows)) > 1 for rows in (self.data[:100], self.data))

    @cached_property
    def parsed(self) -> numerals.Numbers:
        """The distinct texts as numbers. Empty for a column that already holds numbers."""
        if self.is_boolean:
            return numerals.Numbers(np.array([TRUTH[text.lower()] for text in self.distinct]))
        return numerals.parse(self.texts or ())

    @property
    def numbers(self) -> numerals.Floats:
        if self.texts is None:
            return self.data.astype(np.float64, copy=False)
        return self.parsed.values[self.data]

    @property
    def is_filled(self) -> Array:
        """For each row, whether its cell is neither blank nor a dash."""
        if self.texts is None:
            return ~np.isnan(self.numbers)
        return np.array([bool(text.strip("-–—")) for text in self.texts], dtype=bool)[self.data]

    @property
    def is_own(self) -> bool:
        """Whether the file has it for these very rows, so that it may hold their results."""
        return self.origin == "column" and not self.outer

    @cached_property
    def is_boolean(self) -> bool:
        texts = self.texts or ()
        return any(texts) and len(texts) < 8 and all(text.lower() in TRUTH for text in texts)

    @cached_property
    def is_empty(self) -> bool:
        if self.texts is None:
            return self.data.dtype.kind == "f" and bool(np.isnan(self.data).all())
        return not any(self.texts)

    @cached_property
    def is_numeric(self) -> bool:
        """Numbers, but for a stray cell or two such as "OOM"."""
        if self.texts is None:
            return True
        if len(self.texts) > 1000 and not any(map(numerals.is_number, self.texts[:200])):
            return False
        unreadable = len(self.parsed.unreadable)
        readable = len(self.texts) - self.parsed.missing - unreadable
        tolerated = readable if words.is_metric(self.name) else readable / 3
        return not self.is_boolean and unreadable <= tolerated

    @cached_property
    def is_whole(self) -> bool:
        if not self.is_numeric or self.parsed.unreadable:
            return False
        values = self.data if self.texts is None else self.parsed.values
        return values.dtype.kind in "iu" or bool(
            ((values == values.round()) | np.isnan(values)).all()
        )

    @property
    def sample(self) -> str:
        """A few values, to show what the column holds."""
        spaced = self.data[:: 1 + len(self) // 2000]
        first = pd.unique(np.concatenate([self.data[:2000], spaced]))[:4].tolist()
        texts = [self.texts[code] for code in first] if self.texts else map(numerals.spell, first)
        shown = [text[:24] or "(blank)" for text in texts]
        return ", ".join(shown[:3]) + (", …" if len(shown) > 3 else "")


@dataclass(frozen=True)
class Dialect:
    """How a file's text falls into rows and columns. What is left empty is detected."""

    separator: str = ""
    header: str = ""
    """Its lines, such as "3" or "3-4"; "none"; or "left", where the names open the rows."""
    lines: tuple[str, ...] = ()
    """The patterns of printed lines: any headings, and last the rows."""
    keys: Mapping[str, str] = field(default_factory=dict)
    """For places in a document, the column whose values its keys are; "" where they are fields."""
    is_former: bool = False
    """Whether a document is divided as in the first release, for what was stored then."""


@dataclass(frozen=True)
class Unfold:
    """Headers that hold data, and the columns that the data moves into."""

    into: tuple[str, ...]
    headers: Mapping[str, tuple[str, ...]]
    """For each header, its value of each new column, and last the name of what it measures."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    counter: str = ""
    """A new column that numbers the rows beforehand."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table of a file, as it was saved. A column `value` holds a metric with no name."""

    columns: tuple[Column, ...]
    section: str = ""
    """Where in a nested document it lies."""
    part: str = ""
    """A name that tells it from the document's other tables, where there are others."""
    holds: tuple[str, ...] = ()
    """The keys of its numbers in the document."""
    tab: str = ""
    """The name of a workbook's sheet, which counts as a part of the path."""
    caption: str = ""
    flags: tuple[str, ...] = ()
    guesses: tuple[str, ...] = ()
    """Flags about how its numbers were named, which end once a user states their roles."""
    ending: Literal["complete", "open", "cut"] = "complete"
    """"open" where the last line has no line break, and "cut" where it is plainly unfinished."""
    place: str = ""
    """Stands for the file's path, where a tool puts more into that than it means."""
    settings: tuple[tuple[str, str], ...] = ()
    """Those of the run that wrote it, from the files beside it."""
    conditions: tuple[tuple[str, str], ...] = ()
    """What a log states for all its results, such as the model."""
    stated_layers: tuple[str, ...] = ()
    """Those that the document, or the run's settings, say were tried."""
    objects: tuple[tuple[str, str], ...] = ()
    """The outer places of its document that `keys` can name, each with its first keys."""
    dialect: Dialect = field(default_factory=Dialect)
    lines: Sequence[int] | None = None
    """The line of the file that each row starts on, where that leads to its numbers."""
    passed_over: tuple[int, ...] = ()
    """The lines that hold numbers and are no part of it."""
    not_used: tuple[str, ...] = ()
    """What else the file holds beside the table, with why it is left out."""
    levels: Unfold | None = None
    """What a header of several rows says."""
    guess: Unfold | None = None
    """How the headers unfold if nothing is declared."""

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def weight(self) -> tuple[bool, int]:
        """To choose a file's main table. A list of tokens in each row is longer, and is not it."""
        return any(column.is_own and column.is_numeric for column in self.columns), len(self)

    @property
    def unused(self) -> tuple[str, ...]:
        lines = f"Line {first_few(list(map(str, self.passed_over)), 20)}: no row of the table."
        return (lines, *self.not_used) if self.passed_over else self.not_used

    def flagged(self, *flags: str) -> Sheet:
        return replace(self, flags=(*self.flags, *flags))

    def within(self, *names: str) -> Sheet:
        """With these before the name of its part."""
        return replace(self, part="_".join(filter(None, (*names, self.part))))

    def on_lines(self, numbers: Sequence[int]) -> Sheet:
        """`numbers` holds the file's line for each piece of text that was counted as one."""
        passed_over = tuple(dict.fromkeys(numbers[line - 1] for line in self.passed_over))
        lines = self.lines and [numbers[line - 1] for line in self.lines]
        return replace(self, lines=lines, passed_over=passed_over)

    def without(self, *not_used: str) -> Sheet:
        return replace(self, not_used=(*self.not_used, *not_used))


def line_numbers(pieces: Sequence[str]) -> list[int]:
    """The line that each starts on. A progress bar's carriage return starts none."""
    end = "\n" if any("\n" in piece for piece in pieces) else "\r"
    return list(accumulate((piece.count(end) for piece in pieces), initial=1))


def code_type(count: int) -> type[np.signedinteger[Any]]:
    return np.int8 if count < 127 else np.int16 if count < 32_767 else np.int32


def as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return numerals.spell(float(value)) or "NaN"
    return str(value)


def cleaned(text: str, keep_spaces: bool = False) -> str:
    if not text.isprintable():
        text = _TERMINAL_CODES.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode("utf-8", "replace").decode())
    return text if keep_spaces else text.strip()


def concatenate(parts: Sequence[Column | int]) -> Column:
    """Columns end to end. A number stands for that many missing cells."""
    present = [part for part in parts if isinstance(part, Column)]
    if len(parts) == 1:
        return present[0]
    if any(part.trace is not None for part in present):
        own = [getattr(p, "trace", None) for p in parts]
        sizes = [p if isinstance(p, int) else len(p) for p in parts]
        traced = [np.full(n, -1) if c is None else c for c, n in zip(own, sizes, strict=True)]
        present[0] = replace(present[0], trace=np.concatenate(traced))
    if all(part.texts is None for part in present):
        arrays = [p.data if isinstance(p, Column) else np.full(p, np.nan) for p in parts]
        return replace(present[0], data=np.concatenate(arrays))
    index: dict[str, int] = {}
    arrays = []
    for part in parts:
        codes, texts = part.coded if isinstance(part, Column) else (np.zeros(part, np.int8), ("",))
        merged = [index.setdefault(text, len(index)) for text in texts]
        arrays.append(np.array(merged, dtype=code_type(len(index)))[codes])
    return replace(present[0], data=np.concatenate(arrays), texts=tuple(index))


def end_to_end(tables: Sequence[Mapping[str, Column]], sizes: Sequence[int]) -> list[Column]:
    """A column for each name, with missing cells for the tables that lack it."""
    names = dict.fromkeys(name for own in tables for name in own)
    return [
        concatenate([own.get(name, size) for own, size in zip(tables, sizes, strict=True)])
        for name in names
    ]


def combine(columns: Sequence[Column], rows: int) -> tuple[Array, int]:
    """A code for each row's combination of values, and a bound on the codes."""
    is_small = math.prod(len(column.distinct) for column in columns) < 2**31
    combined: Array = np.zeros(rows, np.int32 if is_small else np.int64)
    bound = 1
    for column in columns:
        codes, texts = column.coded
        combined *= len(texts)
        combined += codes
        bound *= len(texts)
        if bound > 8 * rows + 1024:
            combined, distinct = pd.factorize(combined)
            bound = len(distinct)
    return combined, bound


def with_distinct_names(columns: Iterable[Column]) -> tuple[Column, ...]:
    taken: set[str] = set()
    named = []
    for column in columns:
        name = free_name(column.name, taken)
        taken.add(words.slug(name))
        named.append(column.renamed(name))
    return tuple(named)


def unrepeated(name: str, earlier: Collection[str]) -> str:
    """A second `std` must not take the place of the first."""
    return free_name(name, set(map(words.slug, earlier))) if name in earlier else name


def free_name(name: str, taken: set[str], joint: str = "_") -> str:
    """`name`, or `name_2` and so on where its slug is taken."""
    candidate, number = name, 1
    while words.slug(candidate) in taken:
        number += 1
        candidate = f"{name}{joint}{number}"
    return candidate
