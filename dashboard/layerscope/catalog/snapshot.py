"""What the catalogue hands out: the studies at one moment. Nobody changes a snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from layerscope.model.study import Study
from layerscope.read.recipe import Recipe


@dataclass(frozen=True)
class Skipped:
    path: str
    cause: str
    unread: tuple[str, ...] = ()
    """The keys of its tables that a correction could make into a study."""
    is_dismissed: bool = False
    """It only looks like no results, and is read if a user asks."""


@dataclass(frozen=True)
class Unread:
    """A table of numbers that gave no study."""

    title: str
    part: str
    fact: str
    """The cause, without its cure."""


@dataclass(frozen=True)
class Upload:
    key: str
    name: str
    studies: tuple[str, ...]
    unread: tuple[str, ...]
    namesake: str = ""
    """The key of the earlier upload of the same name that this one may replace."""
    by: str = field(default="", compare=False)
    at: float = field(default=0, compare=False)
    """Who sent its present content and when, where that is known."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    studies: Mapping[str, Study] = field(default_factory=dict)
    """In display order: those that a layerscope.toml declares, then the most useful first."""
    skipped: tuple[Skipped, ...] = ()
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    version: str = ""
    """Equal in every process that sees the same files."""
    unread: Mapping[str, Unread] = field(default_factory=dict)
    uploads: Mapping[str, Upload] = field(default_factory=dict)
    changed: Mapping[str, float] = field(default_factory=dict)
    """When each study's files were last written, in seconds since the epoch."""
