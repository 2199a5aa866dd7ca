"""Object storage, followed through a copy of its result files in the state folder.

The copy is read like any served folder, so it outlasts both a restart and an outage of the store.
"""

import contextlib
import importlib.util
import json
import logging
import posixpath
import shutil
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from layerscope.catalog import jobs, scan
from layerscope.catalog.grouping import Plan
from layerscope.catalog.snapshot import Skipped
from layerscope.config.limits import MEGABYTE, Limits
from layerscope.errors import LayerscopeError, ReadError, quoted
from layerscope.read.build import digest
from layerscope.store.atomic import private_folder, write_atomically

THREAD_NAME = "layerscope-mirror"
_POLL_S = 5.0
_STALE = "The object store cannot be read, so this is the last data that came from it."
_ODD_KEY = "Its key is no plain path, or is another's but for a doubled slash. Rename it."
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Object:
    key: str
    size: int
    version: str
    is_fetched: bool
    """Otherwise an empty file stands for it, which is enough to say why it is skipped."""

    @property
    def is_large(self) -> bool:
        return self.is_fetched and self.size > jobs.LARGE_BYTES


class Mirror:
    def __init__(self, url: str, state_dir: Path | None, limits: Limits) -> None:
        if importlib.util.find_spec("s3fs") is None:
            raise LayerscopeError('S3 needs an extra. In the clone, run: pip install ".[s3]"')
        if state_dir is None:
            raise LayerscopeError("Object storage needs a state folder. Set one with --state-dir.")
        self._url, self._limits = url, limits
        self._home = state_dir.resolve() / "mirrors" / digest(url)
        self.folder = private_folder(self._home / "files" / posixpath.basename(url))
        self._problems = {False: "", True: ""}
        self._left_out: dict[bool, dict[str, str]] = {False: {}, True: {}}
        """Why, by key, for the small objects and the large."""
        self._copied: dict[str, str] = {}
        self._large_lane: threading.Thread | None = None

    @property
    def skipped(self) -> list[Skipped]:
        whole = [Skipped(self._url, cause) for cause in set(self._problems.values()) if cause]
        return whole + [Skipped(f"s3://{key}", cause) for key, cause in self._missing.items()]

    @property
    def _missing(self) -> dict[str, str]:
        return self._left_out[False] | self._left_out[True]

    def flagged(self, plan: Plan) -> Plan:
        if not self.skipped or not any(Path(p).is_relative_to(self.folder) for p in plan.paths):
            return plan
        lacking = f"Rows may be missing or old, as {quoted(self._missing, 2)} cannot be copied."
        return replace(
            plan, flags=(*plan.flags, _STALE if any(self._problems.values()) else lacking)
        )

    def sync(self) -> None:
        self._copy(large=False)
        if not self._problems[False]:
            self._copy(large=True)

    def follow(self, closed: threading.Event, changed: Callable[[], None]) -> None:
        """In the background, until `closed`."""
        _started(self._follow, closed, changed)

    def _follow(self, closed: threading.Event, changed: Callable[[], None]) -> None:
        """Large objects have a thread of their own, so that small ones never wait."""

        def copy(large: bool) -> bool:
            before = (self._copied, self.skipped)
            is_more = self._copy(large)
            if (self._copied, self.skipped) != before:
                changed()
            return is_more

        took = 0.0
        # Each listing is paid for, so a long one is made less often.
        while not closed.wait(max(_POLL_S, 5 * took)):
            started = time.monotonic()
            is_busy = self._large_lane is not None and self._large_lane.is_alive()
            if (copy(large=False) or self._problems[True]) and not is_busy:
                self._large_lane = _started(copy, True)
            took = time.monotonic() - started

    def _copy(self, large: bool) -> bool:
        """Brings the small objects, or the large, up to date. True if others are out of date."""
        try:
            # Replicas share the copy, and take turns.
            with FileLock(private_folder(self._home) / f"{large}.lock"):
                listed, odd = self._list(store := _connect())
                known = self._versions()
                stale = {n: o for n, o in listed.items() if known.get(n) != o.version}
                own = {name: found for name, found in stale.items() if found.is_large == large}
                staging = self._home / f"arriving-{large}"
                arrived, refused = self._fetch(store, own, staging)
                self._commit(arrived, set() if large else known.keys() - listed.keys())
                self._left_out[large] = refused | ({} if large else odd)
        except Exception as error:  # The S3 libraries share no base class of error.
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            problem = cause if isinstance(error, ReadError) else f"It cannot be read ({cause})."
            if not self._problems[large]:
                _log.warning("%s: %s", self._url, problem)
            self._problems[large] = problem
            return False
        self._problems[large] = ""
        return len(own) < len(stale)

    def _list(self, store: Any) -> tuple[dict[str, _Object], dict[str, str]]:
        """The objects by name, and why other keys have none."""
        top, found, odd = self._url.partition("://")[2], {}, {}
        keys = {k: own for k, own in store.find(top, detail=True).items() if not k.endswith("/")}
        # A script that joins "runs/" and "/a.csv" doubles the slash.
        for key in sorted(keys, key=lambda key: "//" in key):
            parts = list(filter(None, key.removeprefix(top).split("/")))
            name = "/".join(parts) or posixpath.basename(key)
            # A key is any text, and must not choose a place outside the copy.
            if "\\" not in name and {".", ".."}.isdisjoint(name.split("/")) and name not in found:
                found[name] = keys[key] | {"key": key}
            elif any(scan.needs([posixpath.basename(key)]).values()):
                odd[key] = _ODD_KEY
        listed = {}
        for name, is_read in scan.needs(found).items():
            about = found[name]
            is_fetched = is_read and about["size"] <= self._limits.file_mb * MEGABYTE
            version = f"{about.get('ETag')} {about['size']} {is_fetched}"
            size = about["size"] if is_read else 0
            listed[name] = _Object(about["key"], size, version, is_fetched)
        count = sum(found.is_fetched for found in listed.values())
        self._limits.check("files", count, "It has too many files")
        return listed, odd

    def _versions(self) -> dict[str, str]:
        """The version of each object that has its copy."""
        known: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, TypeError):
            known = dict(json.loads((self._home / "versions-1.json").read_bytes()))
        here = (path for path in self.folder.rglob("*") if path.is_file())
        names = (path.relative_to(self.folder).as_posix() for path in here)
        return {name: known.get(name, "") for name in names}

    def _fetch(
        self, store: Any, objects: Mapping[str, _Object], staging: Path
    ) -> tuple[dict[str, tuple[Path, str]], dict[str, str]]:
        """The file and the version of each that arrived, and why other keys were refused."""
        shutil.rmtree(staging, ignore_errors=True)
        private_folder(staging)
        arrived, refused = {}, {}
        for place, (name, found) in enumerate(objects.items()):
            file = staging / str(place)
            try:
                if found.is_fetched:
                    store.get_file(found.key, str(file))
                else:
                    with file.open("wb") as stand_in:
                        stand_in.truncate(found.size)
                arrived[name] = file, found.version
            except PermissionError as error:
                refused[found.key] = (
                    f"The store refuses it ({error}). If it is archived, restore it."
                )
        return arrived, refused

    def _commit(self, arrived: Mapping[str, tuple[Path, str]], gone: set[str]) -> None:
        """All at once, so that a sweep is never seen half copied."""
        with FileLock(self._home / "versions.lock"):
            versions = self._versions()
            for name in gone:
                (self.folder / name).unlink(missing_ok=True)
                versions.pop(name, None)
            for name, (file, version) in arrived.items():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(self.folder / name)
                versions[name] = version
            if arrived or gone:
                write_atomically(self._home / "versions-1.json", json.dumps(versions).encode())
        self._copied = versions


def _started(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name=THREAD_NAME, daemon=True)
    thread.start()
    return thread


def _connect() -> Any:
    """Credentials and the endpoint come from the usual AWS variables and files."""
    import fsspec

    once = {"retries": {"total_max_attempts": 1}}  # s3fs tries again itself, and so do we.
    return fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=once)
