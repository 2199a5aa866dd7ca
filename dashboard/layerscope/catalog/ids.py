"""Study ids, and the earlier ids that keep old links working."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from layerscope.catalog.grouping import Plan
from layerscope.read import paths, words
from layerscope.read.build import Built

Files = Mapping[str, Collection[str]]
"""By the id that has named them."""
Filters = dict[str, tuple[str, ...]]
Succeeds = Callable[[Plan, Collection[str]], bool]
"""Whether a study stands for these files, which are gone."""
_FIXED, _SERVED, _SPLIT_OFF, _UPLOADED = range(4)
"""The order in which studies choose their ids."""
_NUMBERED = re.compile(r"(.+)-\d+$")
_SHARD = re.compile(r"-\d{5}-of-\d{5}")
_known_candidates: WeakKeyDictionary[Built, tuple[str, str, str]] = WeakKeyDictionary()
_known_filters: WeakKeyDictionary[Built, dict[frozenset[str], Filters]] = WeakKeyDictionary()


def assign(
    studies: Sequence[tuple[Plan, Built]],
    folder_name: str,
    earlier: Files,
    retired: Collection[str] = (),
    succeeds: Succeeds | None = None,
) -> list[str]:
    """An id for each study: the shortest of its candidates that no other study wants as much.

    `earlier` gives the files that each id has named. It passes only to files that are new, only
    once those are gone, and only to a study that `succeeds` them, so that no old link shows
    another study. For the same reason none gets a `retired` id.
    """
    candidates = [candidates_of(plan, built, folder_name) for plan, built in studies]
    ids = [""] * len(studies)
    taken: set[str] = set()
    # With a split-off part as its holder, such a name would pass to one of the rivals next time.
    disputed: set[str] = set()
    present = {path for plan, _ in studies for path in plan.paths}
    known = {path for places in earlier.values() for path in places}
    numbered: dict[str, list[set[str]]] = {}
    for name, places in earlier.items():
        if found := _NUMBERED.fullmatch(name):
            numbered.setdefault(found[1], []).append(set(places))
    contested = Counter(name for own in candidates for name in set(own[1:]))

    def is_free(name: str, index: int) -> bool:
        plan, holders = studies[index][0], set(earlier.get(name, ()))
        is_own = not holders or not holders.isdisjoint(plan.paths) or name == plan.settings.id
        is_heir = holders.isdisjoint(present) and known.isdisjoint(plan.paths)
        is_heir = is_heir and not is_own and (not succeeds or succeeds(plan, holders))
        is_retired = name in retired and name != plan.settings.id
        return (is_own or is_heir) and name not in taken and not is_retired

    def keeps_number(name: str, index: int) -> bool:
        """A name that its rival wanted too is free at the next start, which must change nothing."""
        plan, own = studies[index][0], numbered.get(short := candidates[index][0], [])
        # The first of those that were numbered has no number.
        first = [set(earlier.get(short, ()))] if own and contested[name] > 1 else []
        return name not in earlier and set(plan.paths) in (*own, *first)

    def tier(index: int) -> int:
        plan = studies[index][0]
        if plan.settings.id or plan.former_id:
            return _FIXED
        # An id stays with the files that were not split off.
        return _UPLOADED if plan.is_upload else _SPLIT_OFF if plan.is_apart else _SERVED

    for own in sorted({tier(index) for index in range(len(studies))}):
        waiting = [index for index in range(len(studies)) if tier(index) == own]
        for choice in range(3):
            wanted: dict[str, list[int]] = {}
            for index in waiting:
                name = candidates[index][choice]
                is_barred = own == _SPLIT_OFF and name in disputed
                is_barred = is_barred or bool(choice and keeps_number(name, index))
                if is_free(name, index) and not is_barred:
                    wanted.setdefault(name, []).append(index)
            for name, rivals in wanted.items():
                # A declared id, and an upload's, go to the first to ask, and so never move.
                if len(rivals) == 1 or own in (_FIXED, _UPLOADED):
                    ids[rivals[0]] = name
                    taken.add(name)
                else:
                    disputed.add(name)
            waiting = [index for index in waiting if not ids[index]]
        for index in waiting:
            name, number = candidates[index][0], 1
            while not is_free(name, index):
                number += 1
                name = f"{candidates[index][0]}-{number}"
            ids[index] = name
            taken.add(name)
    return ids


def before_declarations(
    studies: Sequence[tuple[Plan, Built]], ids: Sequence[str], folder_name: str
) -> dict[str, tuple[str, ...]]:
    """A study's id gets shorter once its rivals are declared, as a downloaded file has them."""
    declared = {_readable(plan.settings.id) for plan, _ in studies if plan.settings.id}
    found = {}
    for (plan, built), name in zip(studies, ids, strict=True):
        short, *longer = candidates_of(plan, built, folder_name)
        if declared and name == short and not plan.settings.id:
            spelled = _readable(short)
            if any(spelled in other for other in declared):
                found[name] = tuple(longer)
    return found


def candidates_of(plan: Plan, built: Built, folder_name: str) -> tuple[str, str, str]:
    if built not in _known_candidates:
        _known_candidates[built] = _candidates(plan, built, folder_name)
    short, longer, longest = _known_candidates[built]
    return plan.former_id or short, longer, longest


def _candidates(plan: Plan, built: Built, folder_name: str) -> tuple[str, str, str]:
    names = list(dict.fromkeys(member.name for member in plan.members))
    folder = posixpath.commonpath(list({posixpath.dirname(name) for name in names}))
    stems = {paths.stem(member.sheet.place or member.name) for member in plan.members}
    own = stems.pop() if len(stems) == 1 else built.shared_name
    are_shards = re.match(r"part-\d", own) or all(map(_SHARD.search, names))
    if own == "events" or (len(names) > 1 and are_shards):
        own = ""
    own = plan.settings.id or own or posixpath.basename(folder) or folder_name or "results"
    first = plan.members[0].sheet
    part = first.part.rpartition(".")[2] or (first.tab if len(plan.members) == 1 else "")
    detail = _readable(f"{own}-{part or next(iter(built.study.metrics))}")
    if part:
        return own, detail, _readable(f"{folder}-{own}-{first.part or part}")
    if plan.is_upload:
        return own, own, own
    return own, _readable(f"{folder}-{own}") if folder else detail, _readable(f"{folder}-{detail}")


def title_for(name: str, plan: Plan, built: Built) -> str:
    """A table with no section is called after its first numbers, which may be a mere setting.

    Links and layerscope.toml hold that name, so only what is shown can say what the study draws.
    """
    part = plan.members[0].sheet.part.rpartition(".")[2]
    undrawn = (f.source for f in built.recipe.fields if f.role in ("attribute", "ignore"))
    if not name.endswith(ending := f"-{_readable(part)}") or part not in undrawn:
        return ""
    return f"{name.removesuffix(ending)}: {next(iter(built.study.metrics))}"


def may_name(study: str, file: str, folder_name: str) -> bool:
    """Whether a study of this file and its like could have had that id."""
    *folders, name = f"{folder_name}/{file}".split("/")
    stem = paths.stem(name)
    shared = "_".join(paths.take_apart(stem).rest)
    return any(study == own or study.startswith(f"{own}-") for own in (stem, shared, folders[-1]))


def _readable(text: str) -> str:
    return re.sub(r"[^\w.+]+", "-", text).strip("-")


def aliases(plan: Plan, built: Built, earlier: Files, inherited: Files) -> dict[str, Filters]:
    """The ids that some of the study's files would have on their own, or did have.

    The `inherited` ones are known to be its own; the `earlier` ones are those of all studies.
    """
    files: dict[str, set[str]] = {}
    for member in plan.members:
        stem = paths.stem(member.name)
        rest = paths.take_apart(stem).rest
        for alias in (stem, *("_".join(rest[:end]) for end in range(1, len(rest) + 1))):
            if alias not in earlier and (alias == stem or len(alias) > len(built.shared_name)):
                files.setdefault(alias, set()).add(member.name)
    name_of = dict(zip(plan.paths, (member.name for member in plan.members), strict=True))
    named = {alias: {name_of[p] for p in own if p in name_of} for alias, own in earlier.items()}
    files |= _of_this_part({alias: own for alias, own in named.items() if own}, plan, built)
    files |= {alias: {name_of[place] for place in places} for alias, places in inherited.items()}
    known = _known_filters.setdefault(built, {})
    wanted = {alias: frozenset(files[alias]) for alias in sorted(files, key=words.natural)}
    if new := set(wanted.values()) - known.keys():
        order = {name: built.study.values(name) for name in built.study.dimensions}
        known |= {names: _filters(built, names, order) for names in new}
    return {alias: known[names] | _section(alias, built) for alias, names in wanted.items()}


def _of_this_part(named: dict[str, set[str]], plan: Plan, built: Built) -> dict[str, set[str]]:
    """The record knows an id's files alone. Which of their tables it meant is in its last words."""
    parts = {member.sheet.part for member in plan.members} if named else set()
    keys = {_readable(part.rpartition(".")[2]) for part in parts}
    if not named or not all(keys):
        return named
    own_endings = tuple(f"{mark}{key}" for key in keys for mark in "-.")
    folders = {posixpath.basename(posixpath.dirname(path)) for path in plan.paths}
    shared = tuple(map(_readable, filter(None, {built.shared_name, *folders})))

    def names_no_part(alias: str, names: set[str]) -> bool:
        stems = set(map(paths.stem, names))
        stems |= {"_".join(paths.take_apart(stem).rest) for stem in stems}
        endings = (*shared, *map(_readable, filter(None, stems)))
        return alias.endswith(endings) or _NUMBERED.sub(r"\1", alias).endswith(endings)

    return {a: own for a, own in named.items() if a.endswith(own_endings) or names_no_part(a, own)}


def _section(alias: str, built: Built) -> Filters:
    """Where a user has joined sections of one file, the one that this id ends in."""
    is_joined = built.recipe.sections[1:] and "section" in built.study.dimensions
    parts = built.study.values("section") if is_joined else []
    own = [part for part in parts if alias.endswith(f"-{_readable(part.rpartition('.')[2])}")]
    return {"section": tuple(own)} if own else {}


def _filters(built: Built, names: Iterable[str], order: Mapping[str, list[str]]) -> Filters:
    selections = [built.selections[name] for name in names]
    filters = {}
    for dimension, values in order.items():
        own = {value for selection in selections for value in selection.get(dimension, ())}
        if 0 < len(own) < len(values):
            filters[dimension] = (
                tuple(own) if len(own) == 1 else tuple(v for v in values if v in own)
            )
    return filters
