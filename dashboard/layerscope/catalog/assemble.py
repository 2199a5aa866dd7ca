"""Put a snapshot together: each study with its id, aliases and flags, and what was skipped."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

from layerscope.catalog import ids, uploads
from layerscope.catalog.entries import Entry, Failure
from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.kept import Sender
from layerscope.catalog.snapshot import Skipped, Snapshot, Unread
from layerscope.config.limits import is_refusal
from layerscope.errors import quoted
from layerscope.read.build import digest
from layerscope.read.declarations import look_up
from layerscope.read.sheet import Dialect
from layerscope.read.trackers import finding

HIDDEN = "It was hidden."
_LAST_RESORT = "This may not be a result by layer. {} Correct or list it on the data page."
ByFile = Mapping[str, Sequence[Failure]]


def snapshot(
    entries: Sequence[Entry],
    loaded: Sequence[Loaded],
    failed: Sequence[Failure],
    skipped: Sequence[Skipped],
    earlier: Mapping[str, Sequence[str]],
    retired: Collection[str],
    notices: Sequence[str],
    dismissed: Mapping[str, str],
    senders: Mapping[str, Sender],
) -> Snapshot:
    """`earlier` gives the files of each id that was ever served. `notices` go on every study.

    `dismissed` says of some files that are read all the same why they seem to be no results.
    """
    by_path = {file.source.path: file for file in loaded}
    failures = by_file(failed)
    taken = {entry.id for entry in entries}
    gone = {name: paths for name, paths in earlier.items() if name not in taken}
    heirs = {name: e for e in reversed(entries) for name in e.former_ids if name not in taken}
    taken |= heirs.keys()
    studies, recipes, changed = {}, {}, {}
    by_table: dict[int, list[Entry]] = {}
    for entry in entries:
        by_table.setdefault(id(entry.plan.settings), []).append(entry)
    for entry in entries:
        own = [by_path[path] for path in dict.fromkeys(entry.plan.paths)]
        unused_keys = _unused(entry, by_table[id(entry.plan.settings)], failed)
        doubt = _why_no_results(entry, dismissed)
        # It is drawn where there is nothing else, and by its link, and must not pass for a result.
        warning = [_LAST_RESORT.format(doubt)] if doubt else []
        flags = [*notices, *_stale(own), *entry.plan.flags, *warning, *unused_keys]
        changed[entry.id] = max(file.source.stamp[1] for file in own) / 1e9
        unlisted = _unlisted(entry, doubt)
        inherited = {name: p for name, p in entry.former_ids.items() if heirs.get(name) is entry}
        found = ids.aliases(entry.plan, entry.built, gone, inherited)
        found |= {name: {} for name in entry.longer_ids if name not in earlier}
        aliases = {
            name: own for name, own in found.items() if name in inherited or name not in taken
        }
        taken |= aliases.keys()
        study = entry.built.study
        studies[entry.id] = replace(
            study,
            id=entry.id,
            title=study.title or ids.title_for(entry.id, entry.plan, entry.built),
            aliases=aliases,
            flags=(*flags, *study.flags),
            earlier=entry.earlier,
            retired_ids=tuple(name for name in aliases if name in retired),
            unlisted=unlisted,
            fingerprint=digest((study.fingerprint, entry.id, flags, unlisted)),
        )
        left_out = [
            f"{part or file.source.name}: {_fact(cause)}{_numbers_of(file, part)}"
            for file in own
            for part, cause in _failed_parts(file, failures)
        ]
        recipes[entry.id] = replace(
            entry.built.recipe,
            declared_in=entry.plan.declared_in,
            corrected=bool(entry.steps),
            left_out=tuple(dict.fromkeys(left_out)),
            unread=_keys(own, failures),
            related=entry.related,
            successors=_successors(entry, entries) if entry.plan.former_id else (),
        )
    used = {path for entry in entries for path in entry.plan.paths}
    unused = [file for path, file in by_path.items() if path not in used]
    every = (
        *skipped,
        *(Skipped(f.source.name, cause(f, failures), _keys([f], failures)) for f in unused),
    )
    sent = [file for file in loaded if file.source.is_upload]
    unread = {file.source.path: _keys([file], failures) for file in sent}
    return Snapshot(
        MappingProxyType(studies),
        every,
        MappingProxyType(recipes),
        digest(([study.fingerprint for study in studies.values()], every)),
        {failure.key: _unread(failure, by_path) for failure in failed if failure.key},
        uploads.listed(sent, entries, unread, senders),
        changed,
    )


def _unlisted(entry: Entry, doubt: str) -> str:
    if entry.is_hidden:
        return HIDDEN
    if entry.plan.former_id and not entry.steps:
        return "Its files are now read another way."
    return doubt or (entry.aside if entry.is_guessed and not entry.plan.is_upload else "")


def _why_no_results(entry: Entry, dismissed: Mapping[str, str]) -> str:
    if not entry.is_guessed or entry.plan.is_upload:
        return ""
    if all(path in dismissed for path in entry.plan.paths):
        return dismissed[entry.plan.paths[0]]
    names = (member.name.rpartition("/")[2] for member in entry.plan.members)
    is_measured = any(metric.leaning for metric in entry.built.study.metrics.values())
    is_state = entry.plan.members[0].sheet.section != "log_history"
    are_settings = (
        finding.is_settings(n) or (is_state and n == finding.TRAINER_STATE) for n in names
    )
    is_measured = is_measured or "best_metric" in entry.built.study.metrics
    if not is_measured and all(are_settings):
        return "It looks like settings."
    return entry.built.recipe.last_resort


def _successors(former: Entry, entries: Sequence[Entry]) -> tuple[str, ...]:
    files = set(former.plan.paths)
    present = (entry for entry in entries if not entry.plan.former_id)
    return tuple(entry.id for entry in present if not files.isdisjoint(entry.plan.paths))


def by_file(failed: Sequence[Failure]) -> ByFile:
    found: dict[str, list[Failure]] = {}
    for failure in failed:
        for path in dict.fromkeys(failure.plan.paths):
            found.setdefault(path, []).append(failure)
    return found


def _keys(files: Sequence[Loaded], failures: ByFile) -> tuple[str, ...]:
    keys = (failure.key for file in files for failure in failures.get(file.source.path, ()))
    return tuple(filter(None, dict.fromkeys(keys)))


def _fact(cause: str) -> str:
    """No correction lifts a limit, so that keeps its cure."""
    return cause if is_refusal(cause) else cause.partition(". ")[0].rstrip(".") + "."


def _unread(failure: Failure, by_path: Mapping[str, Loaded]) -> Unread:
    # Without their folders, which would fill a button.
    files = dict.fromkeys(member.name for member in failure.plan.members)
    names = quoted((name.rpartition("/")[2] for name in files), 1)
    title = f"“{failure.part}” in {names}" if failure.part else names
    error = _error(by_path[failure.plan.paths[0]], [failure])
    return Unread(title, failure.part, _fact(error or failure.cause))


def _error(file: Loaded, failures: Sequence[Failure]) -> str:
    """Once a user has said how to read it, why the guess failed is beside the point."""
    is_read_again = any(own.plan.settings.dialect != Dialect() for own in failures)
    return "" if is_read_again else file.error


def _stale(files: Sequence[Loaded]) -> list[str]:
    return [
        f"“{file.source.name}” may be half written, so its last good version is shown. "
        + file.error
        for file in files
        if file.error and file.members
    ]


def _failed_parts(file: Loaded, failures: ByFile) -> list[tuple[str, str]]:
    unread = [member.sheet for member in file.members if not member.sheet.columns]
    failed = [(failure.part, failure.cause) for failure in failures.get(file.source.path, ())]
    return [*failed, *((s.tab, " ".join(s.flags)) for s in unread)]


def _numbers_of(file: Loaded, part: str) -> str:
    held = [n for m in file.members if m.sheet.part == part for n in m.sheet.holds if n != part]
    return f" It holds {quoted(held, 30)}." if any(held) else ""


def cause(file: Loaded, failures: ByFile) -> str:
    """Why a file gave no study."""
    parts = _failed_parts(file, failures)
    if (error := _error(file, failures.get(file.source.path, ()))) or not parts:
        return error or "It holds no numbers."
    if len(parts) == 1:
        return parts[0][1]
    return " ".join(f"In “{part}”: " * bool(part) + cause for part, cause in parts[:3])


def _unused(entry: Entry, siblings: Sequence[Entry], failed: Sequence[Failure]) -> list[str]:
    """Declarations that match nothing in any table of the same [[study]]."""
    unused = [u for u in entry.built.unused if all(u in other.built.unused for other in siblings)]
    # That the other part of a split has left rows out does not take them out of this one.
    # Nor does it move these layers.
    left_in = [(t, key) for t in ("without", "shifts") for key in getattr(entry.correction, t, ())]
    unused += [own for own in left_in if own in entry.built.unused and own not in unused]
    if unused:
        plans = (f.plan for f in failed if f.plan.settings is entry.plan.settings)
        columns = {c.name: c for plan in plans for m in plan.members for c in m.unfolded.columns}
        unused = [(table, key) for table, key in unused if not look_up(columns, key)]
    corrected = [(t, key) for t, key in unused if key in getattr(entry.correction, t, ())]
    # One that was taken back asks for nothing.
    names = quoted(dict.fromkeys(k for t, k in corrected if getattr(entry.correction, t)[k]))
    stale = (
        f"Your correction of {names} matches nothing in the files now. Check it on the data page."
    )
    # What the catalogue stated by itself is no user's mistake.
    unused = [own for own in unused if own not in corrected and entry.plan.declared_in]
    # A table of depths may list models whose results have yet to arrive.
    some_depth_fits = len(entry.built.study.depths) > sum(table == "depths" for table, _ in unused)
    return [stale] * bool(names) + [
        f"“{key}” under [study.{table}] matches nothing in the files. Check its spelling."
        for table, key in unused
        if table != "depths" or not some_depth_fits
    ]
