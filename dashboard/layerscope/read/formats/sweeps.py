"""What a document says was tried: its layers and settings. That names bare numbers elsewhere."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from layerscope.read import layers, numerals, words

Sweep = tuple[str, frozenset[float]]
"""The name of a setting, or "layer", and its values."""
_MOST_KEYS = 60
_MOST_LAYERS = 400
_OTHER_LISTS = words.TIME | {"class", "classes", "history", "train", "per", "by", "top"}
_HIGH_START = 32
USUAL_DEPTH = 130
"""Few networks have more layers."""


def stated_in(document: Any, depth: int = 4) -> Iterator[Sweep]:
    """From "alphas": [0, 5, 10], "n_layers": 12, and whatever is by layer near the top."""
    if not isinstance(document, dict) or not depth:
        return
    for key, value in islice(document.items(), _MOST_KEYS):
        yield from stated_in(value, depth - 1)
        yield from (("layer", frozenset(own)) for own in _layers_in(key, value) if len(own) > 1)
        name = words.without_sweep(key)
        is_swept = words.is_setting(name) or words.is_repeat(name) or words.may_be_layer(name)
        if is_swept and isinstance(value, list) and value[1:] and _are_numbers(value):
            yield "layer" if words.may_be_layer(name) else words.bare(name), frozenset(value)


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _layers_in(key: str, value: Any) -> list[Collection[float]]:
    if isinstance(value, list) and all(isinstance(record, dict) for record in value):
        name = next((k for r in value[:1] for k in r if words.usual_name(k) == "layer"), "")
        listed = [record.get(name) for record in value]
        return [set(listed)] if _are_numbers(listed) else []
    if not words.mentions_layer(key) or words.is_of_one_layer(key):
        return []
    if type(value) is int and words.is_count(key) and value <= _MOST_LAYERS:
        # With or without the embeddings.
        return [range(value), range(value + 1), range(1, value + 1)]
    labels = [layers.parse(own) for own in value] if isinstance(value, dict) else []
    return [{label.number for label in labels if label.place == "numbered"}]


def name_of_keys(keys: Collection[Any], sweeps: Collection[Sweep]) -> str:
    """The one sweep that holds these numbers. A setting's 0 may have been run apart."""
    are_few = len(keys) <= max((len(values) for _, values in sweeps), default=0)
    own = set(numerals.parse(list(map(str, keys))).values.tolist()) if are_few else set()
    fitting = {name for name, values in sweeps if own and own in (values, values - {0})}
    return fitting.pop() if len(fitting) == 1 else ""


def depths(sweeps: Collection[Sweep], path: Sequence[str]) -> set[int]:
    """How long a list by layer may be. Beside a sweep of every other layer, it may have all."""
    own = [values for name, values in sweeps if name == "layer" and values]
    lasts = {int(max(values)) for values in own if len(values) < max(values) < _MOST_LAYERS}
    said = {word for name in path for word in words.words(name)}
    if words.second_axis(*path) not in ("", "pair") or said & _OTHER_LISTS:
        lasts = set()
    return {*map(len, own), *lasts, *(last + 1 for last in lasts)}


def name_at(place: str) -> str:
    """`by_window_by_layer` names the keys under it and those under them; `alpha_sweep` its own."""
    keys = [words.plain(key) for key in reversed(place.split("."))]
    keys = [key for key in keys if key not in ("value", "values")]
    if (swept := re.search(r"([a-z]+)_sweep$", keys[0])) and words.is_setting(swept[1]):
        return swept[1]
    counted, _, last = keys[0].partition("_")
    if last in ("distribution", "counts") and words.usual_name(counted):
        return words.usual_name(counted)
    for depth, key in enumerate(keys):
        if named := re.split(r"(?:^|_)(?:by|per)_", re.sub("_at_.*", "", key))[1:]:
            name = named[depth] if depth < len(named) and "_" not in named[depth] else ""
            return words.usual_name(name) or name
    return ""


def are_beyond_layers(keys: Collection[str]) -> bool:
    """A few whole numbers that start high, and run higher than networks are deep."""
    if not 0 < len(keys) < _MOST_KEYS or not all(re.fullmatch(r"\d{1,18}", key) for key in keys):
        return False
    return min(map(int, keys)) >= _HIGH_START and max(map(int, keys)) > USUAL_DEPTH


def are_sizes(keys: Sequence[str]) -> bool:
    """1, 3, 5, 10, 20, 50: sizes are tried in ever longer steps, and never from 0."""
    values = np.unique(numerals.parse(list(keys[:_MOST_KEYS])).values)
    steps = np.diff(values)
    is_widening = len(steps) > 2 and (np.diff(steps) >= 0).all() and steps[-1] >= 4 * steps[0]
    return bool(is_widening and values[0] > 0)
