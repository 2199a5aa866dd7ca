"""The errors that a user can cause. Each message names the cause and the cure."""

import difflib
from collections.abc import Iterable
from typing import Self


class LayerscopeError(Exception):
    """A mistake that the user can mend. It is shown as one message, never as a traceback."""


class ReadError(LayerscopeError):
    """A file that cannot be read as per-layer results."""


class ViewError(LayerscopeError):
    """A view that is malformed or cannot be drawn."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field
        """The parameter at fault, such as `ymin` or `where.model`, if it is one alone."""

    def about(self, field: str) -> Self:
        self.field = field
        return self


class NotFoundError(ViewError):
    """A link names a study, metric, dimension or value that does not exist."""

    def __init__(self, fact: str, cure: str = "") -> None:
        super().__init__(f"{fact} {cure}".strip())
        self.fact = fact


def not_found(what: str, name: str, known: Iterable[str], place: str = "") -> NotFoundError:
    """Say that `name` is no `what`, and list the nearest names that are."""
    names = list(known)
    listed = names if len(names) <= 8 else difflib.get_close_matches(name, names, 8, 0)
    more = f" and {len(names) - len(listed)} more" if len(names) > len(listed) else ""
    cure = f"Choose from: {', '.join(listed)}{more}." if names else "There are none."
    return NotFoundError(f"There is no {what} “{name}”{place and ' in ' + place}.", cure)


def counted(count: int, noun: str) -> str:
    """`1 row` or `1,200 rows`, for a message."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(texts: Iterable[str], limit: int = 4, separator: str = ", ") -> str:
    """A short list for a message: `a, b and 3 more`."""
    listed = list(texts)
    more = f" and {len(listed) - limit:,} more" if listed[limit:] else ""
    return separator.join(listed[:limit]) + more


def quoted(names: Iterable[str], limit: int = 4) -> str:
    return first_few((f"“{name[:60]}{'…' * (len(name) > 60)}”" for name in names), limit)


def discreet(error: LayerscopeError) -> str:
    """The message without its list of other names, for someone who may see one view only."""
    return error.fact if isinstance(error, NotFoundError) else str(error)
