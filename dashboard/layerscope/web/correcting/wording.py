"""Roles and corrections in plain words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from layerscope.errors import first_few, quoted

ROLE_GROUPS = {
    "Where": {"axis": "the layer", "grid": "head, position or 2nd layer"},
    "Which series": {
        "dimension": "tells series apart",
        "metric_name": "names the metric",
    },
    "Measured": {"metric": "a metric", "series": "a curve of its own"},
    "Averaged, giving the band": {
        "seed": "seeds (independent runs)",
        "fold": "cross-validation folds",
        "bootstrap": "bootstrap replicates",
        "repeat": "repeats (kind by name)",
    },
    "A metric's spread": {
        "std": "standard deviation",
        "sem": "standard error",
        "spread": "± of unstated kind",
        "low": "interval, lower end",
        "high": "interval, upper end",
        "n": "count behind a spread",
    },
    "Examples": {
        "example": "names the example",
        "example_dimension": "divides the examples",
        "group": "cluster of examples",
        "label": "true class",
        "target": "true value",
        "score": "classifier's score",
        "prediction": "prediction",
        "text": "example's text",
    },
    "Neither": {"attribute": "shown on hover", "ignore": "not used"},
}
ROLE_WORDS = {role: text for group in ROLE_GROUPS.values() for role, text in group.items()}
ORIGINS = {
    "header": "from the headers",
    "key": "from the keys",
    "constant": "stated once",
    "path": "from the paths",
    "label": "part of a label",
    "layer label": "part of the layer's label",
    "row order": "counted from the rows",
}
_KEY_WORDS = {
    "": "names of columns",
    "layer": "layers",
    "head": "heads",
    "model": "models",
    "dataset": "datasets",
    "series": "series",
    "step": "training steps",
    "seed": "seeds",
    "example": "examples",
}
UNDO_QUESTIONS = {
    "split": "Put these files back? The later corrections here will then apply to the others too.",
    "join": "Part these studies again? The later corrections will stay with only one of them.",
}
_VERBS = {"names": "is called", "split": "is made of", "missing": "has no value where it holds"}
_TAKEN_BACK = {
    "labels": "has no labels",
    "spreads": "marks no spreads",
    "shifts": "moves no layers",
    "thousands": "has no mark of thousands",
}
_CONTROLS = {
    "“lines”": "lines, under “The text as it was saved”",
    "“shape”": "shape, under “Reshape”",
}
_SENTENCES = {
    "title": "The title is “{}”",
    "pattern": "Paths are {}",
    "unfold": "Headers are {}",
    "shape": "The shape is {}",
    "widen": "Each value of “{}” is a column",
    "separator": "Cells are separated by “{}”",
    "lines": "Printed lines are {}",
    "header": "Header lines: {}",
    "order": "Layers are ordered by {}",
    "shift": "{} is added to each layer's number",
}


def statements(change: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each thing that the change says, in words and as the part that takes it back."""
    for key, value in change.items():
        if key == "roles":
            yield from ((text, {key: roles}) for text, roles in _roles(value))
        elif isinstance(value, Mapping):
            for name, own in value.items():
                yield _of_column(key, name, own), {key: {name: None}}
        else:
            yield _of_study(key, value), {key: None}


def _of_column(key: str, name: str, own: Any) -> str:
    if key == "metrics":
        return f"“{name}”: " + ", ".join(f"{k} {v or 'none'}" for k, v in own.items())
    if key == "keys":
        return f"{keys_at(name)} are {key_choices(own)[own]}"
    if key == "without":
        rows = f"Rows whose “{name}” is {quoted(text or '(blank)' for text in own)}"
        return f"{rows} are left out" if own else f"No row is left out for its “{name}”"
    if key == "labels" and own:
        pairs = [f"“{old or '(blank)'}” is “{new or old}”" for old, new in own.items()]
        return f"In “{name}”, {first_few(pairs)}"
    if key == "shifts" and own != "":
        moves = own.items() if isinstance(own, Mapping) else [(name, own)]
        start = f"In “{name}”, " * (isinstance(own, Mapping) and name != "files")
        return start + first_few([f"“{value or '(blank)'}” {_move(n)}" for value, n in moves])
    if key == "thousands" and own:
        return f"In “{name}”, {'nothing' if own == 'none' else quoted([own])} marks thousands"
    if own == "" and key in _TAKEN_BACK:
        return f"“{name}” {_TAKEN_BACK[key]} any more"
    if key == "spreads" and own:
        return f"In “{name}”, " + "; ".join(text for text, _ in _roles(own))
    return f"“{name}” {_VERBS.get(key, f'has {key}')} {_spelled(own)}"


def keys_at(place: str) -> str:
    """`$.runs.*` is each value under "runs"."""
    inner = re.sub(r"^\$\.?", "", place)
    if inner.endswith("*"):
        outer = inner[:-1].removesuffix(".")
        return "The keys in each entry" + f" of “{outer}”" * bool(outer)
    return f"The keys under “{inner}”" if inner else "The outermost keys"


def key_choices(name: str) -> dict[str, str]:
    """With the one that is in use."""
    return _KEY_WORDS | {name: _KEY_WORDS.get(name, f"values of “{name}”")}


def _move(added: int) -> str:
    return f"is moved by {added:+}".replace("-", "−") if added else "is not moved"


def _of_study(key: str, value: Any) -> str:
    if key == "hidden":
        return "Hidden from the lists" if value else "Listed"
    if (key, value) == ("header", "left"):
        return "Rows and columns are swapped"
    if not value:
        return f"No {key} is stated"
    return _SENTENCES.get(key, f"{key}: {{}}").format(_joined(value))


def in_page_words(message: str) -> str:
    """A message gives roles and keys as layerscope.toml does, and may be shown anywhere."""
    message = re.sub(r",? on the data page( or in layerscope\.toml)?", "", message)
    if "layerscope.toml" in message:
        return message
    for key, words in _CONTROLS.items():
        message = message.replace(f" {key}.", f" {words}.")
    return re.sub(
        r"(?<=the role “)\w+(?=”)", lambda role: ROLE_WORDS.get(role[0], role[0]), message
    )


def side_effect(names: Sequence[str], before: str, after: str) -> str:
    return (
        f"This also changes {quoted(names)}, from “{ROLE_WORDS[before]}” to “{ROLE_WORDS[after]}”."
    )


def metrics_in_join(study: str, changed: Mapping[str, str]) -> Iterator[str]:
    if renamed := [f"“{old}” becomes “{new}”" for old, new in changed.items() if new]:
        yield f"Of the metrics of “{study}”, {first_few(renamed)}."
    if undrawn := quoted(old for old, new in changed.items() if not new):
        yield f"Of “{study}”, these are no longer metrics, until you make them so again: {undrawn}."


def _joined(value: Any) -> str:
    return "; ".join(value) if isinstance(value, list | tuple) else str(value)


def _spelled(value: Any) -> str:
    return f"“{_joined(value)}”" if value else "what is guessed"


def _roles(roles: Mapping[str, str]) -> Iterator[tuple[str, dict[str, None]]]:
    for role in dict.fromkeys(roles.values()):
        names = {name: None for name, own in roles.items() if own == role}
        yield f"{quoted(names)}: {ROLE_WORDS.get(role, 'as guessed')}", names
