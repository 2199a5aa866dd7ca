"""Candidates for the axis where nothing names the layer: keys, array axes, the order of rows."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from layerscope.read import layers, value_names, words
from layerscope.read.detect.draft import AxisCandidate as Candidate
from layerscope.read.detect.draft import Draft
from layerscope.read.formats import sweeps
from layerscope.read.sheet import Column

MOST_LAYERS = 400
_DEEPEST_PROBE = 5
_LARGEST_VOCABULARY = 1_000_000
UNNAMED = re.compile(r"(axis|key|columns|record|index|row|file|folder|sheet|column)(_\d+)?")
_HISTORY = re.compile(r"(^|\.|(train|training|loss)_)history$", re.I)
_BY_POSITION = "nothing names the layer, so the position is taken"
_FROM_ZERO = "Nothing numbers the layers, so the first value is read as layer 0, and so on."


def candidates(draft: Draft) -> list[Candidate]:
    return [*_list_of_layers(draft), *_melted(draft), *_by_position(draft), *_row_order(draft)]


def _list_of_layers(draft: Draft) -> Iterator[Candidate]:
    """The records of a list called `layers` are layers, whatever lists they hold themselves."""
    for place in draft.free():
        if place.origin != "list" or words.usual_name(words.without_per(place.under)) != "layer":
            continue
        for column in draft.columns[draft.columns.index(place) + 1 :]:
            if column not in draft.choices and words.is_numbering(column.name) and column.is_whole:
                yield Candidate(39, column, f"it numbers the list “{place.under}”", name="layer")
        if place.varies:
            yield Candidate(35, place, f"it is the place in the list “{place.under}”", _FROM_ZERO)


def _melted(draft: Draft) -> Iterator[Candidate]:
    """A matrix with a row for each cell: its two axes tell apart what the row labels only count."""
    whole = [c for c in draft.free() if c.is_own and c.is_whole]
    if len(whole) != 3 or not is_index(whole[0]):
        return
    counter, *others = whole
    if any(words.is_setting(c.name) or words.is_repeat(c.name) for c in others):
        return
    sizes = [len(column.distinct) for column in others]
    is_full = min(sizes) > 2 and draft.count(others) == sizes[0] * sizes[1] == len(counter.distinct)
    if is_full and all(np.nanmin(c.numbers) in (0, 1) and has_small_numbers(c) for c in others):
        flag = f"“{others[0].name}” is read as the layer."
        reason = "with another it makes a matrix, and nothing else is a layer"
        yield from (Candidate(32 - n, c, reason, flag, "layer") for n, c in enumerate(others))


def unnamed_rivals(draft: Draft) -> list[Column]:
    """The other keys, lists and array axes that could be the layers, the likeliest first."""
    (axis,) = draft.having("axis")
    found = (c for c in draft.columns if is_numbered(c) or c.origin == "list")
    found = (c for c in found if c.varies and has_small_numbers(c))
    rivals = [c for c in found if not (draft.is_declared(c) or draft.determines([c], axis))]
    return sorted(rivals, key=lambda column: column.origin == "list")


def is_listed_layer(column: Column) -> bool:
    return column.origin == "key" and words.usual_name(column.under) == "layer"


def listed_setting(column: Column) -> str:
    """`alpha`, for keys that the document also lists under "alphas"."""
    return column.under if column.origin == "key" and not is_listed_layer(column) else ""


def is_index(column: Column) -> bool:
    return words.plain(column.name) in words.INDEX and column.is_whole


def is_numbered(column: Column) -> bool:
    """An axis that has numbers but no name: an array's, or numeric keys or headers."""
    is_keyed = column.origin != "path" and re.fullmatch(r"(key|columns)(_\d+)?", column.name)
    if is_keyed and (layers.are_numbers(column.distinct) or column.name == "columns"):
        return True
    return column.origin == "array axis"


def has_small_numbers(column: Column) -> bool:
    numbers = [float(layers.parse(text).number) for text in column.distinct[: MOST_LAYERS + 1]]
    is_small = all(abs(number) <= 2 * MOST_LAYERS and number.is_integer() for number in numbers)
    return is_small and len(numbers) <= MOST_LAYERS


def _counts_something_else(draft: Draft, column: Column) -> bool:
    """Whether each position has a name or an epoch of its own, as rows of another table have."""
    source = draft.source
    own = [c for c in draft.columns if c.origin == "column" and c.varies]
    own = [other for other in own if draft.determines([source, column], other)]
    # A setting or a best epoch that was chosen for each layer repeats now and then.
    distinctive = [other for other in own if draft.determines([source, other], column)]
    if any(words.plain(c.name) in words.TIME or words.is_swept(c.name) for c in distinctive):
        return column.origin != "key" or any(words.plain(c.name) in words.TIME for c in distinctive)
    is_row = is_index(column) or column.origin == "list"
    return is_row and any(
        words.plain(c.name) in words.TIME or not (c.is_numeric or words.is_token(c.name))
        for c in own
    )


def _by_position(draft: Draft) -> Iterator[Candidate]:
    found = [c for c in draft.free() if is_numbered(c) or is_index(c)]
    if not found and any(map(words.is_by_layer, draft.context[:1])):
        found = [c for c in draft.free() if c.origin == "list"][-1:]
    found = [column for column in found if not _counts_something_else(draft, column)]
    if not found:
        in_paths = [c for c in draft.free() if c.origin == "path" and c.is_whole]
        found = [column for column in in_paths if UNNAMED.fullmatch(column.name)]
    fitting = [c for c in found if c.varies and has_small_numbers(c)]
    if not fitting or any("confusion" in words.words(name) for name in draft.nearby_names[:2]):
        return
    listed = [c for c in fitting if is_listed_layer(c)]
    # Keys as many as the layers may be heads, if the lists under them are that long too.
    lists = {len(c.distinct) for c in found if c.origin != "key"}
    if len(listed) == 1 and len(listed[0].distinct) not in lists:
        yield Candidate(38, listed[0], "the document lists them as its layers")
    column, is_lone = _likeliest_layer(draft, fitting), len(found) == 1
    # The flag on a second axis names the first too. One with a single entry gets no flag.
    has_second = any(c.varies and c.origin != "path" for c in found if c is not column)
    is_near = _say_by_layer(draft.nearby_names)
    # A folder's name says nothing about one section among a document's several.
    is_said = _say_by_layer(draft.own_names) if draft.is_nested else is_near
    names = [*draft.own_names, *(t for c in draft.columns if c.origin == "key" for t in c.distinct)]
    is_said = is_said or {"attn", "mlp"} <= {word for name in names for word in words.words(name)}
    if is_index(column):
        reason = "nothing else is a layer, so the row labels are taken"
        flag = "No column is called “layer”, so the row labels are read as layers."
    elif column.origin in ("array axis", "list"):
        reason, flag = _BY_POSITION, _FROM_ZERO
    else:
        kind = {"key": "keys", "header": "headers"}.get(column.origin, "paths")
        reason = "they are whole numbers, and nothing else is a layer"
        flag = (
            ""
            if is_said and (is_lone or kind != "paths")
            else f"The numbers in the {kind} are read as layers."
        )
    is_bare = is_index(column) or column.origin in ("array axis", "list")
    if not (is_lone and is_bare) or is_near or _is_measured(draft, column):
        doubt = _why_no_layers(draft, column, is_said)
        is_unsaid = draft.is_nested and is_lone and not is_said and column.under != "layer"
        is_weak = is_unsaid and (is_bare or sweeps.are_sizes(column.distinct))
        unsure = "Nothing says that it is by layer." if is_weak else ""
        yield Candidate(
            30, column, reason, flag, doubt=doubt, unsure=unsure, is_deferred=has_second
        )
        yield from (Candidate(20, other, reason) for other in fitting if other is not column)


def _say_by_layer(names: list[str]) -> bool:
    """Fields such as `layer(0)` and `layer(1)` show that something else counts the rows."""
    single = {name for name in names if re.search(r"(?i)(layer|block)s?\W{1,2}\d", name)}
    return any(words.is_by_layer(name) for name in names if len(single) < 3 or name not in single)


def _why_no_layers(draft: Draft, position: Column, is_said: bool) -> str:
    """What speaks against numbers that are taken for layers only because nothing else is."""
    values = [column for column in draft.measured() if column is not position]
    is_unnamed = [column.name for column in values] == ["value"]
    is_small = is_unnamed and values[0].is_whole and has_small_numbers(values[0])
    if is_small and draft.count([draft.source, *values]) == draft.rows:
        return "It holds small whole numbers, each once, so it is a ranking and no measurement."
    if setting := listed_setting(position):
        return f"Its keys are the document's values of “{setting}”."
    if twin := _named_twin(draft, position):
        return f"The numbers in its paths are those of “{twin}”."
    if not is_said and (setting := _setting_of_folders(draft, position)):
        return f"The numbers in its folders' names are values of “{setting}”."
    if not is_said and (history := by_epoch(draft, position, values)) and history == values:
        return "Its lists are a training history, with an entry for each epoch."
    if is_said or not values:
        return ""
    places = (c for c in draft.free() if words.plain(c.name) == "positions" and c.is_whole)
    if position.origin == "array axis" and any(draft.determines([c], position) for c in places):
        return "Its lists go with “positions”, not with layers."
    if position.origin == "array axis" and _is_roc_curve(values, position):
        return "Its lists are ROC curves."
    size = len(position.distinct)
    if position.origin == "key":
        twins = [c.name for c in values if np.array_equal(c.numbers, position.numbers)]
        is_sparse = np.nanmax(position.numbers) > max(sweeps.USUAL_DEPTH, 2 * size)
        # No program writes layer 5 as "5.0", or counts layers from both ends.
        is_real = any("." in text for text in position.distinct)
        is_signed = np.nanmin(position.numbers) < -1 and np.nanmax(position.numbers) > 0
        is_pair = size == 2 and draft.is_nested
        is_setting = twins or is_sparse or is_real or is_signed or is_pair
        if other := _counted_by_keys(draft, position, values):
            return other
        return "Its keys look like values of a setting." if is_setting else ""
    if position.origin == "array axis" and all(_is_spectrum(c, position) for c in values):
        return f"“{values[0].name}” is sorted, as a list by principal component is."
    if position.origin != "array axis" or not draft.is_nested:
        return ""
    if labels := [c.name for c in values if _lists_settings(c.name)]:
        return f"Its lists go with “{labels[0]}”, not with layers."
    if all(is_grid(column) for column in values):
        return "Its lists climb in round steps, as the values of a setting do."
    place = [draft.source, *draft.columns[: draft.columns.index(position)]]
    lengths = set(pd.Series(position.data).groupby(draft.groups(place)[0]).max())
    keys = [column.distinct for column in draft.columns if column.origin == "key"]
    depths = max([2, *(len(own) for own in keys if value_names.kind_of(own) == "model")])
    is_metric = any(words.is_metric(column.name) for column in values)
    has_tokens = any(c.is_own and words.is_token(c.name) and c.texts for c in draft.free())
    if len(lengths) > depths and (has_tokens or not is_metric):
        return "Its lists differ in length, as those of layers would not."
    # Lists of runs, examples and top tokens have a few entries, or a round number of them.
    is_round = size in (10, 20, 50) or size % 100 == 0
    if size < 6 or is_round or all(column.is_whole or _are_quoted(column) for column in values):
        return f"Nothing says that the {size} entries of its lists are layers."
    return ""


def by_epoch(draft: Draft, position: Column, values: list[Column]) -> list[Column]:
    """Losses and their companions, under "history" or as many as the epochs that are stated."""
    if [column for column in draft.columns if column.origin == "array axis"][-1:] != [position]:
        return []
    names = {c: set(words.words(c.name)) for c in values if not words.is_by_layer(c.name)}
    has_loss = any(not own.isdisjoint({"loss", "losses"}) for own in names.values())
    counts = counts_of(draft, position)
    if not has_loss or any(map(words.mentions_layer, counts)):
        return []
    if any(map(_HISTORY.search, draft.context[:2])):
        return list(names)
    is_counted = any("epochs" in words.words(name) for name in counts)
    signs = {"history", *(("loss", "losses", *words.SPLITS) if is_counted else ())}
    return [column for column, own in names.items() if own & signs]


def _are_quoted(column: Column) -> bool:
    """Saved as text, and not merely beside an "OOM"."""
    return bool(column.texts) and not column.parsed.unreadable


def _is_roc_curve(values: list[Column], position: Column) -> bool:
    rates = {own: c for c in values for own in words.words(c.name)[-1:] if own in ("fpr", "tpr")}
    if len(rates) < 2 or any(np.nanmax(c.numbers) != 1 for c in rates.values()):
        return False
    within = np.diff(position.data) == 1
    return not any((np.diff(c.numbers)[within] < 0).any() for c in rates.values())


def _is_spectrum(values: Column, position: Column) -> bool:
    if not words.is_spectrum(values.name) or position.under == "layer":
        return False
    steps = np.diff(values.numbers)[np.diff(position.data) == 1]
    # An autoencoder's explained variance may fall with the layer too, but not as steeply.
    falls = (steps <= 0).all() and values.numbers.min() < values.numbers.max() / 3
    return bool(2 * len(steps) > len(values) and (falls or (steps >= 0).all()))


def _counted_by_keys(draft: Draft, position: Column, values: list[Column]) -> str:
    stated = (c for c in draft.columns if c.origin == "constant" and words.counts_layers(c.name))
    # A smaller count may be of the layers that were tried, or of a probe's own.
    depths = [np.nanmax(c.numbers) for c in stated if c.is_whole]
    size, last = len(position.distinct), np.nanmax(position.numbers)
    steps = np.diff(np.unique(position.numbers))
    if depths and len(set(steps)) > 1 and max(size, _DEEPEST_PROBE) < max(depths) < last - 1:
        return "Its keys go beyond the number of layers that the document states."
    above = [
        t for c in draft.columns if c.origin == "key" and c is not position for t in c.distinct
    ]
    are_classes = any(map(words.counts_classes, [*(c.name for c in values), *above[:20]]))
    is_counted = are_classes and all(column.is_whole for column in values)
    return "It counts the examples of each class." if is_counted else ""


def _named_twin(draft: Draft, position: Column) -> str:
    """`pos_9.json` holds "position": 9."""
    stated = (c for c in draft.columns if c.origin != "path" and c.is_whole)
    named = (c for c in stated if words.usual_name(c.name) in ("position", "head"))
    twins = (c.name for c in named if np.array_equal(c.numbers, position.numbers))
    return next(twins, "") if position.origin == "path" else ""


def _setting_of_folders(draft: Draft, position: Column) -> str:
    """`sparsity_010`, `sparsity_050` and `sparsity_095`. Layers would be evenly spaced."""
    if position.origin != "path" or not position.name.startswith("folder"):
        return ""
    is_even = len(set(np.diff(np.unique(position.numbers))[:-1])) < 2  # The last may be the top.
    settings = (name for name in draft.context[1:] if words.is_setting(name) and name.isalpha())
    return "" if is_even else next(settings, "")


def _lists_settings(name: str) -> bool:
    swept = words.without_sweep(name)
    return (name.endswith("s") or swept != words.plain(name)) and words.is_setting(swept)


def is_grid(column: Column) -> bool:
    numbers = column.numbers
    is_round = np.array_equal(numbers, numbers.round(2)) and not words.is_metric(column.name)
    return bool(is_round and (numbers[1:] > numbers[:-1]).all())


def counts_training(column: Column) -> bool:
    """`tokens` of 0, 2,000,000 and so on, far beyond any vocabulary's ids."""
    is_named = words.is_token(column.name) and column.is_whole and not column.is_empty
    return is_named and bool(np.nanmax(column.numbers) >= _LARGEST_VOCABULARY)


def is_labelled_with_tokens(draft: Draft, column: Column) -> bool:
    tokens = [c for c in draft.free() if words.is_token(c.name) and c.origin == "column"]
    tokens = [own for own in tokens if not counts_training(own)]
    source = draft.source
    return any(c.varies and draft.determines([source, column], c) for c in tokens)


def numbers_texts(draft: Draft, column: Column) -> bool:
    """ROME's `knowledge_7_mlp.npz` is case 7: each has a matrix for a text of its own length."""
    axes = [c for c in draft.free() if c.origin == "array axis"]
    if column.origin != "path" or len(axes) < 2 or words.mentions_layer(column.distinct[0]):
        return False
    if not (tokens := [c for c in axes if is_labelled_with_tokens(draft, c)]):
        return False
    numbers = np.array([layers.parse(text).number for text in column.distinct])[column.coded[0]]
    folders = draft.groups([c for c in draft.columns if c.origin == "path" and c is not column])[0]
    lengths = pd.Series(tokens[0].data).groupby([folders, numbers]).max()
    # Where tokens are pruned, the text only gets shorter from layer to layer.
    return bool((lengths.groupby(level=0).diff() > 0).any())


def _likeliest_layer(draft: Draft, numbered: list[Column]) -> Column:
    """The layer comes first, unless that axis is as short as seeds are or as long as examples."""
    numbered = [c for c in numbered if not is_labelled_with_tokens(draft, c)] or numbered
    numbered = [c for c in numbered if not listed_setting(c)] or numbered
    sized = [c for c in numbered if _is_counted_as_layers(draft, c)]
    if len(sized) == 1 and words.second_axis(*draft.own_names) != "head":
        return sized[0]
    if len(numbered) != 2:
        # Arrays tend to end in layer and head; keys from 0 tend to start with them.
        keyed = [c for c in numbered if c.origin == "key" and "0" in c.distinct]
        are_short = all(len(c.distinct) <= 5 for c in numbered if c not in keyed)
        is_longest = bool(keyed) and are_short and len(keyed[0].distinct) > 5
        return keyed[0] if len(keyed) > 1 or is_longest else numbered[-2:][0]
    first, second = numbered
    said = words.second_axis(*draft.nearby_names)
    rows, columns = len(first.distinct), len(second.distinct)
    # Keys such as 0, 8, 16 are layers even when they are few; 42, 43, 44 are not.
    are_layer_keys = first.origin == "key" and np.nanmin(first.numbers) < 13
    is_short = rows <= 5 and columns >= 2 * rows and not are_layer_keys
    is_long = rows >= 100 and rows > 3 * columns
    is_row = is_index(first) and second.origin == "key"
    return second if (is_short or is_long or is_row) and said not in ("head", "pair") else first


def _is_counted_as_layers(draft: Draft, column: Column) -> bool:
    """Whether the document has "n_layers": 24 for an axis of 24, and no other count of 24."""
    counts = counts_of(draft, column)
    return bool(counts) and all(words.mentions_layer(n) and words.is_count(n) for n in counts)


def counts_of(draft: Draft, column: Column) -> list[str]:
    """The names under which the document states the size of this axis."""
    size = (str(len(column.distinct)),)
    return [c.name for c in draft.columns if c.origin == "constant" and c.distinct == size]


def _is_measured(draft: Draft, position: Column) -> bool:
    """Whether a bare list is results, and not a setting such as "betas": [0.9, 0.999]."""
    values = [c for c in draft.measured() if c is not position and not words.is_setting(c.name)]
    is_named = any(words.is_metric(c.name) or c.name == "value" for c in values)
    is_named = is_named or bool(draft.having("metric", "series"))
    has_fractions = any(not column.is_whole for column in values)
    return len(position.distinct) > 2 if is_named else len(position.distinct) > 4 and has_fractions


def _row_order(draft: Draft) -> Iterator[Candidate]:
    """A table of nothing but measurements, with about as many rows as a model has layers."""
    own = [c for c in draft.columns if c.origin != "path" and not c.is_empty]
    if not own or not all(c.origin == "column" and c.is_numeric and not c.is_whole for c in own):
        return
    is_said = any(map(words.is_by_layer, draft.context))
    is_named = any(words.is_metric(column.name) for column in own)
    rows = np.bincount(draft.source.data).max()
    most = MOST_LAYERS if is_said or len(own) == 1 else sweeps.USUAL_DEPTH
    if 2 < rows <= most and (is_said or is_named):
        has_splits = own[1:] and any(words.SPLITS & set(words.words(c.name)) for c in own)
        doubt = "Its rows are more likely epochs than layers." if has_splits and not is_said else ""
        yield Candidate(15, None, _BY_POSITION, _FROM_ZERO, doubt=doubt)
