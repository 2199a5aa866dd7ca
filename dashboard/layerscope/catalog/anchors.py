"""Keeps a correction of a path's parts with the folders and files that it was made for.

Paths are read by how they differ, so one more folder turns `x` into `run_x`, or `folder` into
`folder_2`. A step therefore notes where its values came from, and is respelled from there.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from layerscope.catalog import moved_files
from layerscope.catalog.grouping import Plan
from layerscope.catalog.records import Records, Step, folded, merged, steps_of
from layerscope.errors import ReadError, quoted
from layerscope.model.repeats import REPEAT_KINDS
from layerscope.read import declarations, paths, words
from layerscope.read.build import from_paths
from layerscope.read.shifting import FILES

_BY_VALUE = ("labels", "without", "shifts")
_TABLES = (*_BY_VALUE, "roles", "names")
_REPEATS = ("repeat", *REPEAT_KINDS)
_GONE = "left out, and gone"
_SAMPLED = 5
"""Values that a step does not name, by which its column is known again."""


@dataclass(frozen=True)
class Respelled(Step):
    """A step as it applies now. It is never stored."""

    unmet: Mapping[tuple[str, str], Any] = field(default_factory=dict)
    """By table and column: the labels, or the values to leave out, that no column can express."""
    strangers: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column that it gives a role: later repeats that are named unlike those it saw."""
    stored: Mapping[str, Any] = field(default_factory=dict)
    """Its change, as the paths were read when it was made."""

    @property
    def is_divisible(self) -> bool:
        return super().is_divisible and self.change == self.stored

    @property
    def remark(self) -> str:
        return unmet([self])


def anchored(step: Step, plan: Plan, earlier: Sequence[Step]) -> Step:
    """`earlier` are the steps that the plan has so far."""
    if files := moved_files.places(moved_files.stated_in(step.change), plan):
        step = replace(step, places={FILES: files})
    columns = (name for table in _TABLES for name in step.change.get(table, ()))
    named = {name for name in columns if paths.UNNAMED_PART.fullmatch(name.lower())}
    if not (tree := named and _tree(plan, [*earlier, step])):
        return step
    places = dict(step.places)
    for name in (name for name in named if name.lower() in tree.values):
        tables = (step.change.get(table, {}).get(name) for table in _BY_VALUE)
        stated = (str(value) for own in tables if isinstance(own, Iterable) for value in own)
        values = sorted(tree.having[name.lower()])
        wanted = {*stated, *values[:_SAMPLED]}
        if step.change.get("roles", {}).get(name) in _REPEATS:
            wanted.update({words.without_numbers(value): value for value in values}.values())
        places[name] = {v: own for v in sorted(wanted) if (own := tree.places(name.lower(), v))}
        # Whoever corrects the column again has seen the flag, which then ends.
        places[name] = {**{value: [] for value in gone(earlier)}, **places[name]}
    return replace(step, places=places)


def steps_for(plan: Plan, records: Records) -> tuple[Step, ...]:
    steps = steps_of(plan.records, records)
    has_moves = any(FILES in step.places for step in steps)
    return respelled(steps, plan, moved_files.elsewhere(plan, records) if has_moves else ())


def respelled(
    steps: Sequence[Step], plan: Plan, moved_elsewhere: Collection[str] = ()
) -> tuple[Step, ...]:
    """In the columns and values that the plan's paths give now."""
    tree = any(step.places.keys() - {FILES} for step in steps) and _tree(plan, steps)
    steps = [_respelled(step, tree) if tree else step for step in steps]
    return tuple(_with_files(step, plan, moved_elsewhere) for step in steps)


def _with_files(step: Step, plan: Plan, moved_elsewhere: Collection[str]) -> Step:
    if not moved_files.stated_in(step.change):
        return step
    kept, lost = moved_files.now(step, plan, moved_elsewhere)
    shifts = {
        name: own for name, own in {**step.change["shifts"], FILES: kept}.items() if own != {}
    }
    own = step if isinstance(step, Respelled) else Respelled(**vars(step), stored=step.change)
    unmet = {**own.unmet, ("shifts", FILES): lost}
    return replace(own, change={**step.change, "shifts": shifts}, unmet=unmet)


def unmet(steps: Iterable[Step]) -> str:
    """What to say of the values that the steps name but no longer reach."""
    names = quoted(_standing(steps))
    return names and f"The correction of {names} is not applied, as nothing singles it out now."


def gone(steps: Iterable[Step]) -> list[str]:
    """The values that were left out, and whose files are no longer there under those names."""
    return [value for value, said in _standing(steps).items() if said == _GONE]


def _standing(steps: Iterable[Step]) -> dict[str, Any]:
    standing: dict[Any, Any] = {}
    for step in steps:
        standing = merged(standing, step.unmet if isinstance(step, Respelled) else {})
    return {value: own[value] for own in standing.values() for value in own if own[value]}


def strangers(steps: Sequence[Step]) -> str:
    """What to say of files that came later, and that a correction of others has averaged."""
    latest = {n: own for s in steps if isinstance(s, Respelled) for n, own in s.strangers.items()}
    stated = folded(steps)
    labels, left_out = stated.get("labels", {}), stated.get("without", {})
    names = quoted(
        value
        for column, own in latest.items()
        for value in own
        if (labels.get(column, {}).get(value) or value) not in left_out.get(column, ())
    )
    return names and (
        f"Later files are averaged with the repeats, though they are named otherwise: {names}. "
        "Leave them out, split them off or confirm the reading, on the data page."
    )


class _Found(NamedTuple):
    files: set[str]
    """Those that came from a value's places."""
    values: dict[str, set[str]]
    """What selects just them, in each column that can."""
    is_gone: bool
    """Whether its places were removed, or renamed, and so may be among the others."""


class _Tree:
    """A study's files, by the folders that they lie in and by what their paths are read as."""

    def __init__(self, plan: Plan, columns: Mapping[str, Sequence[str]]) -> None:
        self.lineages = {m.path: _lineage(m.path, m.name.count("/")) for m in plan.members}
        pairs = [(place, file) for file, own in self.lineages.items() for place in own]
        self.under = _grouped((str(place), file) for place, file in pairs)
        self.named = _grouped((_bare(place.name), file) for place, file in pairs)
        # The sheets of one workbook differ in their column.
        self.values = {
            name: dict(zip(plan.paths, own, strict=True))
            for name, own in columns.items()
            if len(set(zip(plan.paths, own, strict=True))) == len(self.lineages)
        }
        self.having = {
            name: _grouped((value, file) for file, value in own.items())
            for name, own in self.values.items()
        }

    def places(self, column: str, value: str) -> list[str]:
        """The folders or files whose names give the value."""
        files = self.having[column].get(value, set())
        spelling = ([p for p in self.lineages[file] if _spells(p.name, value)] for file in files)
        found = (
            min(own, key=lambda place: len(self.named[_bare(place.name)] - files))
            for own in spelling
            if own
        )
        return sorted(set(map(str, found)))

    def find(self, column: str, value: str, places: Sequence[str]) -> _Found:
        names = {PurePath(place).name for place in places}
        namesakes = {file for own in set(map(_bare, names)) for file in self.named.get(own, ())}
        kin = {file for place in places for file in self.under.get(place, ())} or namesakes
        found = {}
        for name, values in self.values.items() if kin else ():
            now = {values[file] for file in kin}
            is_exact = all(self.having[name][own] <= namesakes for own in now)
            is_theirs = is_exact and all(any(_spells(n, own) for n in names) for own in now)
            # A join makes `layer` of a bare number.
            is_layer = name == "layer" and now == {value.lstrip("0") or "0"}
            if is_theirs or is_layer or (name, now) == (column, {value}):
                found[name] = now
        return _Found(kin, found, not kin and not any(Path(place).exists() for place in places))

    def unlike(self, column: str, known: Mapping[str, _Found]) -> list[str]:
        """Its values that differ from each known one in more than their numbers."""
        today = (self.values[column][file] for own in known.values() for file in own.files)
        forms = set(map(words.without_numbers, (*known, *today)))
        return [own for own in self.having[column] if words.without_numbers(own) not in forms]


def _tree(plan: Plan, steps: Sequence[Step]) -> _Tree | None:
    """None under a pattern, whose columns and values stay as they are."""
    with suppress(ReadError):
        stated = plan.settings_with(declarations.from_table(folded(steps), "the correction"))
        if not stated.pattern:
            sheets = [member.sheet for member in plan.members]
            return _Tree(plan, from_paths(plan.members, sheets, stated)[0])
    return None


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    groups = defaultdict(set)
    for key, file in pairs:
        groups[key].add(file)
    return dict(groups)


@lru_cache(maxsize=50_000)
def _lineage(file: str, depth: int) -> list[PurePath]:
    """The file and its folders, as far as they are served."""
    return [path := PurePath(file), *path.parents][: depth + 1]


@lru_cache(maxsize=50_000)
def _bare(name: str) -> str:
    """Without its seed."""
    return "_".join(paths.take_apart(paths.stem(name)).with_model) or name


def _spells(name: str, value: str) -> bool:
    return bool(value) and set(words.words(value)) <= set(words.words(name))


def _respelled(step: Step, tree: _Tree) -> Step:
    change = dict(step.change)
    lost: dict[tuple[str, str], Any] = {}
    unseen: dict[str, list[str]] = {}
    columns = {name: places for name, places in step.places.items() if name != FILES}
    for table in (table for table in _TABLES if change.get(table)):
        change[table] = {n: own for n, own in change[table].items() if n not in columns}
    for name, places in columns.items():
        then = name.lower()
        found = {value: tree.find(then, value, own) for value, own in places.items()}
        votes = [column for own in found.values() for column in own.values]
        now = max(dict.fromkeys(votes), key=lambda own: (votes.count(own), own == then), default="")
        for table in (table for table in _TABLES if name in step.change.get(table, ())):
            stated = step.change[table][name]
            lost[table, then] = ()
            if table == "roles" and now:
                unseen[now] = tree.unlike(now, found) if stated in _REPEATS else []
            if table in _BY_VALUE and stated and isinstance(stated, Iterable):
                # A label for all of a study's files tells none apart, so is not missed.
                count = len(tree.lineages) + (table != "labels")
                stated, lost[table, then] = _by_value(stated, found, now, count)
                if not stated:  # An empty one would take back what earlier steps said.
                    continue
            change[table][name if now in ("", then) else now] = stated
        # A file that is renamed is no longer among those that were split off.
        settled = [v for v in places if not places[v] or (step.action and found[v].is_gone)]
        if settled:
            lost["without", then] = dict(lost.get(("without", then), ())) | dict.fromkeys(
                settled, ""
            )
    own = Respelled(**vars(step), unmet=lost, strangers=unseen, stored=step.change)
    return replace(own, change=change)


def _by_value(stated: Any, found: Mapping[str, _Found], column: str, count: int) -> tuple[Any, Any]:
    """Labels or values to leave out, in the column's values, and those that it cannot express."""
    is_labels = isinstance(stated, Mapping)
    labels = stated if is_labels else dict.fromkeys(map(str, stated), "left out")
    # An empty label takes back what an earlier step could not express.
    kept, lost = {}, dict.fromkeys(labels if is_labels else (), "")
    for value, label in labels.items():
        if value not in found:
            kept[value] = label
        elif column in found[value].values:
            kept |= dict.fromkeys(sorted(found[value].values[column]), label)
        elif 0 < len(found[value].files) < count:
            lost[value] = label
        elif found[value].is_gone and not is_labels:
            lost[value] = _GONE
    return kept if is_labels else list(kept), lost
