"""From plans to studies, building again only those that changed."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from layerscope.catalog import ids
from layerscope.catalog.grouping import Plan
from layerscope.catalog.records import Step, folded
from layerscope.catalog.refused_texts import is_text
from layerscope.catalog.stored import LostError
from layerscope.config.limits import Limits
from layerscope.errors import ReadError
from layerscope.lazy import cached_property
from layerscope.model.study import EarlierReading
from layerscope.read import words
from layerscope.read.build import Built, build
from layerscope.read.declarations import Settings
from layerscope.read.formats.nesting import SETTINGS
from layerscope.read.joining import Member

Make = Callable[[Sequence[Member], Settings, Limits], Built]
_FEW_ROWS = 1000
_NOTHING_STATED = Settings()
_has_numbers: WeakKeyDictionary[Member, bool] = WeakKeyDictionary()
_orders: WeakKeyDictionary[Built, tuple[float, ...]] = WeakKeyDictionary()
_UNEXPLAINED = re.compile(r"(index|occurrence|record|rank)(_\d+)?")


@dataclass(frozen=True, eq=False)
class Failure:
    """Files that gave no study."""

    plan: Plan
    cause: str

    @cached_property
    def key(self) -> str:
        """Names it in a link, the same in every process. Empty where nothing could mend it."""
        first = self.plan.members[0]
        if is_text(first.name) and not self.plan.is_upload:
            return self.plan.key
        if first not in _has_numbers:
            _has_numbers[first] = any(column.is_numeric for column in first.sheet.columns)
        return self.plan.key if _has_numbers[first] else ""

    @property
    def part(self) -> str:
        return self.plan.part


@dataclass(frozen=True, eq=False)
class Entry:
    """One study of a snapshot, with all that it was made from."""

    id: str
    plan: Plan
    built: Built
    correction: Settings | None = None
    steps: tuple[Step, ...] = ()
    earlier: tuple[EarlierReading, ...] = ()
    aside: str = ""
    """Why it adds nothing to the other studies of its files, if it does not."""
    former_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Those that the first release may have given to its tables, each with its files."""
    longer_ids: tuple[str, ...] = ()
    """Those that it had before a layerscope.toml named its rivals."""
    related: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_hidden(self) -> bool:
        return bool(folded(self.steps).get("hidden", self.plan.settings.hidden))

    @property
    def is_guessed(self) -> bool:
        """Whether neither a correction nor a layerscope.toml says anything of it."""
        return not (self.steps or self.plan.declared_in)

    def flagged(self, flag: str, about: str = "") -> Entry:
        """`about` is the id of another study that the flag names."""
        plan = replace(self.plan, flags=(*self.plan.flags, flag))
        return replace(self, plan=plan, related={**self.related, flag: about})


class Builder:
    """Remembers the studies of the last snapshot."""

    def __init__(self, limits: Limits, make: Make = build) -> None:
        self.limits, self.make = limits, make
        self._kept: dict[Hashable, Built | str] = {}
        self._used: dict[Hashable, Built | str] = {}

    def build(self, plan: Plan, correction: Settings | None = None) -> Built:
        stated = plan.settings_with(correction)
        key = (plan.members, stated != _NOTHING_STATED and repr(stated))
        built = self._used.get(key) or self._kept.get(key) or self._attempt(plan, stated)
        self._used[key] = built
        if isinstance(built, str):
            raise ReadError(built)
        return built

    def _attempt(self, plan: Plan, stated: Settings) -> Built | str:
        try:
            return self.make(plan.members, stated, self.limits)
        except ReadError as error:
            return str(error)
        except LostError:
            raise
        except Exception as error:
            # One odd file must not take the other studies with it.
            return (
                f"Its shape was not understood ({type(error).__name__}: {error}). "
                "Save it as a table with a column “layer”."
            )

    def adopt(self, other: Builder) -> None:
        self._kept |= other._used

    def forget_unused(self) -> None:
        self._kept, self._used = self._used, {}

    def entries(
        self,
        plans: Sequence[Plan],
        folder_name: str,
        earlier: Mapping[str, Sequence[str]],
        mend: Callable[[Plan], Built | None] = lambda _: None,
        retired: Collection[str] = (),
        succeeds: ids.Succeeds | None = None,
    ) -> tuple[list[Entry], list[Failure]]:
        """`mend` gets a second try at a plan that gives no study as it stands."""
        made, failures = [], []
        for plan in plans:
            try:
                made.append((plan, self.build(plan)))
            except ReadError as error:
                if built := mend(plan):
                    made.append((plan, built))
                else:
                    start = f"As declared in “{plan.declared_in}”: " if plan.declared_in else ""
                    failures.append(Failure(plan, f"{start}{error}"))
        made.sort(key=lambda pair: _display_order(*pair))
        named = ids.assign(made, folder_name, earlier, retired, succeeds)
        longer = ids.before_declarations(made, named, folder_name)
        entries = zip(named, made, strict=True)
        return [Entry(id, *pair, longer_ids=longer.get(id, ())) for id, pair in entries], failures


def _is_aside(section: str) -> bool:
    """The settings of a run, or an excerpt such as `top_10_heads`."""
    is_excerpt = section.startswith(("top_", "best_")) and not words.is_metric(section)
    return is_excerpt or section.split(".")[0] in SETTINGS


def _display_order(plan: Plan, built: Built) -> tuple[float, ...]:
    """Declared studies, then plain curves of a known metric before matrices, then uploads."""
    if plan.declared_in or plan.is_upload:
        return (2 if plan.is_upload else 0,)
    if built not in _orders:
        _orders[built] = _usefulness(built)
    return _orders[built]


def _usefulness(built: Built) -> tuple[float, ...]:
    study = built.study
    rows = study.rows_for(next(iter(study.metrics)))
    series = math.prod(len(study.values(name)) for name in study.dimensions)
    has_no_curve = not rows[study.axis].min() < rows[study.axis].max()
    if study.dimensions and len(rows) <= series * len(study.metrics) <= _FEW_ROWS:
        has_no_curve = rows.groupby(list(study.dimensions))[study.axis].nunique().max() < 2
    unexplained = sum(bool(_UNEXPLAINED.fullmatch(name)) for name in study.dimensions)
    lacks_headline = not any(metric.leaning for metric in study.metrics.values())
    drawbacks = (
        any(map(_is_aside, built.recipe.sections)),
        has_no_curve,
        unexplained,
        study.grid is not None,
        lacks_headline,
    )
    return (1, *drawbacks, study.examples is None, -len(study.files), -len(study.repeats), -series)
