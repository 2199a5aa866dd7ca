"""The list of uploads, and which earlier one each may replace."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from layerscope.catalog.entries import Entry
from layerscope.catalog.file_sheets import Loaded
from layerscope.catalog.grouping import Plan
from layerscope.catalog.kept import UPLOAD_PATH, Sender
from layerscope.catalog.snapshot import Upload


def listed(
    files: Sequence[Loaded],
    entries: Sequence[Entry],
    unread: Mapping[str, tuple[str, ...]],
    senders: Mapping[str, Sender],
) -> dict[str, Upload]:
    """`files` are in the order of their arrival. `unread` goes by their paths."""
    uploads: dict[str, Upload] = {}
    columns: dict[str, set[str]] = {}
    for file in files:
        key, name, path = Path(file.source.path).name, file.source.name, file.source.path
        studies = tuple(entry.id for entry in entries if path in entry.plan.paths)
        sender = senders.get(key, Sender(name))
        columns[key] = {column for member in file.members for column in member.columns}
        upload = Upload(key, name, studies, unread[path], by=sender.by, at=sender.at)
        earlier = [own for own in uploads.values() if own.name == name]
        uploads[key] = replace(upload, namesake=_likeliest(upload, earlier, columns))
    return uploads


def _likeliest(upload: Upload, earlier: Sequence[Upload], columns: Mapping[str, set[str]]) -> str:
    """The same sender's, then the one with the most columns in common, then the latest."""

    def rank(other: Upload) -> tuple[bool, float, float]:
        now, then = columns[upload.key], columns[other.key]
        fit = len(now & then) / max(len(now | then), 1)
        return bool(upload.by) and other.by == upload.by, fit, other.at

    return max(reversed(earlier), key=rank).key if earlier else ""


def may_succeed(senders: Mapping[str, Sender], plan: Plan, gone: Collection[str]) -> bool:
    """Not where the `gone` files and the plan's are known to be other people's uploads."""

    def people(paths: Collection[str]) -> set[str]:
        keys = (found[1] for path in paths if (found := UPLOAD_PATH.search(path)))
        return {senders[key].by for key in keys if key in senders} - {""}

    then, now = people(gone), people(plan.paths)
    return not (then and now and then.isdisjoint(now))
