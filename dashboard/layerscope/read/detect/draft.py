"""A recipe in the making: the table, what the user declared, and the doubts so far."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from layerscope.read import words
from layerscope.read.declarations import Settings, look_up
from layerscope.read.detect import phrases
from layerscope.read.labelling import labelled
from layerscope.read.long_table import DIMENSION_ROLES, Table
from layerscope.read.recipe import Alternative
from layerscope.read.sheet import Column, free_name

DECLARED = "you declared it"
_MOST_SERIES = 20


class Reshape(Exception):
    """The table must first be reshaped by these keys of a [[study]] table."""

    def __init__(self, flag: str, **table: Any) -> None:
        self.flag, self.settings = flag, Settings(**table)


class AxisCandidate(NamedTuple):
    score: float
    column: Column | None
    """None stands for the order of the rows."""
    reason: str
    flag: str = ""
    name: str = ""
    doubt: str = ""
    """Why it is only a last resort."""
    unsure: str = ""
    """Why it gives way to plainer results."""
    first: Reshape | None = None
    is_deferred: bool = False
    """Whether its flag waits, because the one on a second axis would say the same."""


class Draft(Table):
    def __init__(
        self, table: Table, settings: Settings, context: Sequence[str], is_nested: bool
    ) -> None:
        super().__init__(table.columns, table.source)
        self.settings = settings
        self.context = tuple(filter(None, context))
        """Names around the table that may say what it holds, nearest first."""
        self.is_nested = is_nested
        """Whether the table is one part of a document."""
        self.flags: list[str] = []
        self.cures: dict[str, str] = {}
        """What to do about a flag, for where no button can offer it."""
        self.alternatives: list[Alternative] = []
        self.rivals: dict[Column, bool] = {}
        """The other columns that could be the axis, and whether each came close."""
        self.last_resort = self.minor = self.unsure = ""
        self.axis_guess = ""
        """What is to be said of the axis, if nothing names it."""
        self.is_guess_deferred = False
        """Whether that is flagged only should no second axis be left."""
        self.made_from: dict[Column, Sequence[Column]] = {}
        self.first_guesses: dict[Column, str] = {}
        """What the first release called each axis that nothing names: `head` or `index`."""
        self.used_keys: set[tuple[str, str]] = set()
        """The entries of the settings that matched something, as (table, key)."""

    def declare(self, column: Column) -> None:
        """Give the column the role that the settings state, if they state one."""
        if role := self.stated("roles", column.name, self.renamed(column), self.usual(column)):
            self.give(column, role, DECLARED)

    def add(self, name: str, origin: str, *of: Column) -> Column:
        """Add a column that is made from others."""
        name = free_name(name, {words.slug(c.name) for c in self.columns})
        added = labelled(self.derived(name, origin, of), self.settings)
        self.columns.append(added)
        self.made_from[added] = of
        self.declare(added)
        return added

    def stated(self, table: str, *names: str) -> str:
        entries = getattr(self.settings, table)
        key = look_up(entries, *filter(None, names))
        if key is None:
            return ""
        self.used_keys.add((table, key))
        return str(entries[key])

    def renamed(self, column: Column) -> str:
        return self.stated("names", column.name, self.usual(column))

    def usual(self, column: Column) -> str:
        """`model` for `model_name`, unless another column has the better claim."""
        usual = words.usual_name(column.name)
        is_of_rows = usual == "model" and column.is_own and 2 < len(column.distinct) == self.rows
        if is_of_rows and all(map(words.is_hash, column.distinct)):
            return ""  # Each run's own id.
        rivals = [c for c in self.columns if words.usual_name(c.name) == usual] if usual else []
        best = min(rivals, key=lambda c: (words.plain(c.name) != usual, c.outer), default=None)
        return usual if best is column else ""

    def usual_or_own(self, column: Column) -> str:
        return self.usual(column) or words.slug(column.name)

    def free(self) -> list[Column]:
        return [column for column in self.columns if column not in self.choices]

    def measured(self) -> list[Column]:
        """The columns of numbers that have no role yet, and could be metrics."""
        return [c for c in self.free() if c.is_own and c.is_numeric]

    @property
    def own_names(self) -> list[str]:
        """Of its numbers, its section and its file."""
        names = [*(c.name for c in self.columns if c.is_own and c.is_numeric), *self.context[:2]]
        # `effect_per_token` says what it is by, but in `prev_token_attn` the word is the metric's.
        return sorted(names, key=lambda name: any(map(words.is_token, words.words(name)[:-1])))

    @property
    def nearby_names(self) -> list[str]:
        """The names that may say what an unnamed axis counts, nearest first."""
        return [*self.own_names, *self.context[2:]]

    def is_declared(self, column: Column) -> bool:
        return column in self.choices and self.choices[column].reason == DECLARED

    def named_keys(self) -> list[Column]:
        """The key so far, with the axis as the file has it."""
        return [*self.having("axis"), *self.key_columns()[1:]]

    def series_keys(self) -> list[Column]:
        return self.having(*DIMENSION_ROLES, "metric_name")

    def has_curves(self) -> bool:
        """Whether some series has more than one row."""
        return self.count(self.key_columns()[1:]) < self.rows

    def is_flat(self, column: Column) -> bool:
        """Whether there are curves, and it is the same all along each."""
        return self.has_curves() and self.determines(self.key_columns()[1:], column)

    def completes(self, *columns: Column) -> bool:
        """Whether every row is told apart, with these columns added to the key."""
        return self.count([*self.key_columns(), *columns]) == self.rows

    def is_needed(self, column: Column) -> bool:
        """Whether it tells apart rows that nothing else does."""
        keys = self.key_columns(without=column)
        return self.count(keys) < self.rows and not self.determines(keys, column)

    def is_crossed(self, column: Column) -> bool:
        """Whether each of its values is found at several layers, as a series is."""
        places = len(self.axis.stems.distinct)
        each = self.count([self.axis.stems, column]) / len(column.distinct)
        return each >= min(0.75 * places, max(2, places / 8))

    def is_local(self, column: Column) -> bool:
        """Whether it names things of which each layer has its own, so that none makes a curve."""
        places, size = len(self.axis.stems.distinct), len(column.distinct)
        if size <= max(_MOST_SERIES, places) or places < 3:
            return False
        pairs = np.unique(column.coded[0].astype(np.int64) * places + self.axis.stems.coded[0])
        return bool(np.bincount(pairs // places).max() < max(2, places / 3))

    def flag(self, doubt: str) -> None:
        if doubt and doubt not in self.flags:
            self.flags.append(doubt)

    def doubt(
        self, fact: str, otherwise: str, column: Column, role: str, subject: str = ""
    ) -> None:
        """Flag a guess, and offer the role that came second."""
        self.cures.setdefault(fact, f"If {otherwise}, give “{column.name}” the role “{role}”.")
        self.offer(column, role, fact, subject)

    def entries(self, column: Column) -> str:
        """To open a flag about its values. `as_shown` puts the chart's name in place of ours."""
        if not (place := phrases.unnamed(column, self.columns)):
            return f"The {len(column.distinct):,} values of “{column.name}”"
        is_series = self.choices[column].role == "dimension"
        return phrases.sentence(place) + f", shown as “{column.name}”," * is_series

    def doubt_series(self, column: Column, role: str) -> None:
        fact = f"{self.entries(column)} are read as series."
        self.doubt(fact, "they are to be averaged", column, role, "them")

    def doubt_mean(self, column: Column, how: str) -> str:
        fact = f"{self.entries(column)} are averaged {how}."
        self.doubt(fact, "they are series", column, "dimension", "them")
        return fact

    def offer(self, column: Column, role: str, flag: str = "", subject: str = "") -> None:
        text = phrases.offer(role, subject or phrases.name(column, self.columns))
        self.offer_change(text, {"roles": {column.name: role}}, flag)

    def offer_change(
        self, text: str, table: Mapping[str, Any], flag: str = "", cure: str = ""
    ) -> None:
        self.flag(flag)
        if cure:
            self.cures.setdefault(flag, cure)
        if all((own.table, own.flag) != (table, flag) for own in self.alternatives):
            self.alternatives.append(Alternative(text, table, flag))

    def withdraw(self, column: Column) -> None:
        """Take back the other roles that were offered for it, and their flags."""
        gone = [own for own in self.alternatives if column.name in own.table.get("roles", ())]
        self.alternatives = [own for own in self.alternatives if own not in gone]
        self.flags = [flag for flag in self.flags if all(flag != own.flag for own in gone)]
