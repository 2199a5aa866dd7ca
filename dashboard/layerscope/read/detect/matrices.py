"""The rules for a second numbered axis: another layer, a head, a token position."""

import re

import numpy as np

from layerscope.read import layers, placing, widening, words
from layerscope.read.detect import axis_doubts, layer_axis, positions, series, standing
from layerscope.read.detect.draft import Draft
from layerscope.read.long_table import DIMENSION_ROLES
from layerscope.read.sheet import Column

_MOST_HEADS = 128
_MOST_FIELDS = 6
_FEWEST_TRIALS = 64
_FEWEST = {"position": 3, "bootstrap": 50}
_TRIALS = frozenset({"batches", "trials", "runs", "repeats", "iterations", "seeds", "folds"})
_STRUCTURE = ("array axis", "list", "key")


def heads_and_positions(draft: Draft) -> None:
    for column in draft.free():
        is_heads = not column.is_numeric and all(map(layers.BARE_HEAD.fullmatch, column.distinct))
        usual = "head" if is_heads else draft.usual(column)
        if usual in ("head", "position") and column.varies:
            is_numbered = all(re.fullmatch(r"\D*\d+(\.0)?|", text) for text in column.distinct)
            grid = draft.one("grid")
            if grid and draft.determines([grid], column) and draft.determines([column], grid):
                draft.give(column, "attribute", f"it repeats “{grid.name}”")
            elif is_numbered and (usual == "head" or _is_swept_position(draft, column)):
                has_matrices = column.outer and any(c.name == "columns" for c in draft.free())
                role = "dimension" if draft.having("grid") or has_matrices else "grid"
                draft.give(column, role, "its name says so", usual)


def _is_swept_position(draft: Draft, column: Column) -> bool:
    """The place of each prompt's last token is no axis."""
    prompts = [c for c in draft.columns if words.TEXT.intersection(words.words(c.name)[:1])]
    # A column `text` of single words holds the tokens.
    prompts = [c for c in prompts if words.is_example(c.name) or " " in c.distinct[0]]
    return draft.is_crossed(column) and not any(draft.determines([c], column) for c in prompts)


def second_layer(draft: Draft) -> None:
    """`layer_b` beside `layer_a`, or the headers of a labelled square matrix."""
    (axis,) = draft.having("axis")
    own = set(words.words(axis.name)) & words.OTHER_AXES
    for column in draft.free():
        is_twin = (
            (words.may_be_layer(column.name) and _has_layers(column))
            or (words.is_ordered(column.name) and bool(own & set(words.words(column.name))))
            or layer_axis.is_matrix_header(column)
            or words.plain(column.name) == words.end_of(axis.name)
            or (words.is_letter(column.name) and column in draft.rivals)
            or (not positions.is_numbered(column) and _has_same_labels(draft, column))
        )
        if is_twin and not draft.having("grid") and _varies_within_layer(draft, column):
            if said := _other_keys(draft, column):
                draft.give(column, "grid", "a name nearby says so", said)
            else:
                draft.give(
                    column, "grid", "a second layer axis", f"{layer_axis.axis_name(draft)}_2"
                )
                if _has_other_numbers(draft, column) and not draft.renamed(column):
                    _doubt_grid(draft, column, "position")


def _has_other_numbers(draft: Draft, column: Column) -> bool:
    """Bare keys, called layers only by a key far above them, and mostly unlike the layers."""
    is_bare = column.origin == "key" and series.INNER_KEY.fullmatch(column.name) and column.is_whole
    if not is_bare:
        return False
    own, known = set(column.numbers.tolist()), {label.number for label in draft.axis.labels}
    return 2 * len(own & known) <= min(len(own), len(known)) and len(own) > 2


def _other_keys(draft: Draft, column: Column) -> str:
    """In `expert_usage_by_layer`, the keys under each layer are experts."""
    said = words.second_axis(*draft.own_names)
    is_other = column.origin == "key" and set(column.distinct) != set(draft.axis.stems.distinct)
    return said if is_other and column.name == "layer_2" and said in ("head", "expert") else ""


def _has_layers(column: Column) -> bool:
    forms = {re.sub(r"\d+", "#", text) for text in column.distinct if not layers.is_end(text)}
    if series.is_inner_key(column) and len(forms) > 1:  # `pc1_valence` beside `pc2_arousal`.
        return False
    is_numbered = column.is_numeric or any(
        layers.parse(t).place == "numbered" for t in column.distinct
    )
    return is_numbered and layer_axis.holds_layers(column)


def _has_same_labels(draft: Draft, column: Column) -> bool:
    own = draft.having("axis")[0]
    return not column.is_numeric and set(column.distinct) == set(own.distinct)


def _varies_within_layer(draft: Draft, column: Column) -> bool:
    others = [
        other
        for other in draft.free()
        if other is not column
        and (not other.is_numeric or words.is_setting(other.name) or other.origin == "path")
        and draft.is_crossed(other)
    ]
    return not draft.determines([*draft.key_columns(), *others], column)


def unnamed_axes(draft: Draft) -> None:
    """What is left of array axes and of numeric keys and headers."""
    for column in draft.free():
        if column.origin in _STRUCTURE and _counts_rows(draft, column):
            draft.give(column, "ignore", "it only counts the rows")
    left = [column for column in reversed(draft.free()) if positions.is_numbered(column)]
    # Labels come before the bare positions that they label, and inner axes before outer ones.
    for column in sorted(left, key=lambda column: column.origin == "array axis"):
        if draft.is_needed(column) and not _is_labelled(draft, column):
            _guess(draft, column)
        else:
            draft.give(column, "ignore", "other columns say the same")


def _counts_rows(draft: Draft, column: Column) -> bool:
    """Whether the layer is a field of this level's own entries, as in parallel lists."""
    before = draft.columns[: draft.columns.index(column)]
    around = [draft.source, *(c for c in before if c.origin in _STRUCTURE)]
    stems = draft.axis.stems
    is_new = len(column.distinct) == 1 or not draft.determines(around, stems)
    return is_new and draft.determines([*around, column], stems)


def _is_labelled(draft: Draft, column: Column) -> bool:
    """Whether a list such as "alphas" gives each position a value of its own."""
    source = draft.source
    return any(
        draft.determines([source, column], labels) and draft.determines([source, labels], column)
        for labels in draft.free()
        if labels.origin == "column"
        and (words.is_setting(labels.name) or positions.counts_training(labels))
    )


def _guess(draft: Draft, column: Column) -> None:
    source, axis = draft.source, draft.having("axis")[0]
    size, pair = len(column.distinct), f"{layer_axis.axis_name(draft)}_2"
    # "max_positions": 50 names an axis of 50. Such a coincidence is no ground for averaging.
    counts = positions.counts_of(draft, column)
    counts = [name for name in counts if words.second_axis(name) in ("head", "position")]
    counted = {words.bare(c.name) for c in draft.having("repeat") if c.varies}
    names = (name for name in draft.nearby_names if words.second_axis(name) not in counted)
    said = words.second_axis(*names, *counts)
    said = said or ("expert" if _is_under_experts(draft, column) else _said_elsewhere(draft))
    is_spelled = re.search("position|token|trac", " ".join([*draft.nearby_names, *counts]), re.I)
    if said == "position" and not is_spelled and _is_under_attention(draft, column):
        said = "head"  # `pos` may as well be a part of speech.
    # The records under "per_expert" are the experts, so a list in each is something else.
    is_taken = any(words.second_axis(c.under) == said for c in draft.columns if c.origin == "list")
    is_taken = is_taken and not (said == "run" and _is_counted_as_trials(draft, size))
    said = "" if is_taken or size < _FEWEST.get(said, 0) else said
    if draft.having("score", "prediction") and not draft.having("example"):
        draft.give(column, "example", "it counts the scores or predictions")
        return
    before = (c for c in draft.free() if c.origin == column.origin and c is not column)
    if any(len(c.distinct) == size and positions.is_labelled_with_tokens(draft, c) for c in before):
        draft.give(column, "dimension", "it is as long as the tokens", "position_2")
        return
    is_square = draft.count([source, column]) == draft.count([source, draft.axis.stems])
    is_inner = axis.origin == "path" or draft.columns.index(column) > draft.columns.index(axis)
    can_be_grid = not draft.having("grid") and positions.has_small_numbers(column)
    if can_be_grid and positions.is_labelled_with_tokens(draft, column):
        draft.give(column, "grid", "it is labelled with tokens", "position")
        return
    if can_be_grid and is_square and said != "head" and _is_symmetric(draft, column):
        draft.give(column, "grid", "the matrix is symmetric", pair)
        is_said = said == "pair" or any(map(words.mentions_layer, [axis.name, *draft.own_names]))
        if draft.is_nested and not is_said and not draft.is_declared(axis):
            draft.flag("The matrix is symmetric, so both its axes are read as layers.")
        return
    role, name, reason = "dimension", "index", "nothing says what it counts"
    repeats = [c for c in draft.having("repeat") if c.varies]
    is_within_seed = said == "fold" and all(words.bare(c.name).endswith("seed") for c in repeats)
    is_averaged = draft.having("example") or (repeats and not is_within_seed)
    if said in ("seed", "fold", "run", "bootstrap", "example") and not is_averaged:
        role, name, reason = said if said == "example" else "repeat", said, "a name nearby says so"
    elif can_be_grid and said in ("head", "position", "expert"):
        role, name, reason = "grid", said, "a name nearby says so"
    elif can_be_grid and said == "pair" and (is_square or 5 < size <= _MOST_HEADS):
        role, name, reason = "grid", pair, "a name nearby says so"
    elif is_inner and not said and _is_training(draft, column):
        role, name, reason = "dimension", "epoch", "its lists hold a training loss"
    elif is_inner and _is_descending(draft, column):
        reason = "its lists descend, as a ranking does"
    elif can_be_grid and _has_layer_numbers(draft, column):
        role, name, reason = "grid", pair, "it is numbered as the layers are"
    elif can_be_grid and is_inner and _could_be_heads(draft, column):
        role, name, reason = "grid", "head", "a guess from its size"
    if name == "index" and size > _FEWEST_TRIALS and not draft.having("example"):
        role, name, reason = "example", "example", "they are too many to be series"
    if name not in (said, pair) or said in ("expert", "bootstrap"):
        is_head = is_inner and _was_head(draft, column)
        draft.first_guesses[column] = "head" if is_head else "index"
    draft.give(column, role, reason, name)
    is_attention = any({"attn", "attention"} & set(words.words(n)) for n in draft.nearby_names)
    if column.origin == "array axis" and is_inner and not draft.renamed(column):
        standing.of_lists(draft, column, name in (said, pair) or (name == "head" and is_attention))
    is_layer_known = not positions.is_numbered(axis) or positions.is_listed_layer(axis)
    is_known = name == "index" and positions.listed_setting(column) and is_layer_known
    if is_known or draft.renamed(column) or draft.stated("names", name):
        return
    if not (words.usual_name(axis.name) or draft.is_declared(axis)):
        axis_doubts.doubt_axis(draft, *positions.unnamed_rivals(draft))
    if role in ("dimension", "grid") and is_inner:
        _offer_as_columns(draft, column)
    if role in ("dimension", "grid") and _are_fields(draft, column):
        flag = f"{draft.entries(column)} differ greatly in size, and may be unlike quantities."
        draft.doubt(flag, "they are", column, "metric_name", "them")
    elif role == "dimension":
        draft.doubt_series(column, "repeat" if size < 20 else "example")
    elif role != "grid":
        flag = draft.doubt_mean(column, f"as {name}s")
        if can_be_grid:
            table = {"roles": {column.name: "grid"}, "names": {column.name: "position"}}
            draft.offer_change("Draw them as positions, in a heatmap", table, flag)
    else:
        _doubt_grid(draft, column, "head" if name != "head" else pair if is_square else "position")


def _is_counted_as_trials(draft: Draft, size: int) -> bool:
    """`"n_seeds": 5` beside lists of five."""
    counts = (c for c in draft.columns if c.outer and words.is_count(c.name))
    return any(c.distinct == (str(size),) and _TRIALS & {*words.words(c.name)} for c in counts)


def _in_short_rows(draft: Draft, column: Column) -> Column | None:
    """The one column of numbers, if this axis of it is short enough to be a record's fields."""
    values = [own for own in draft.measured() if own is not column]
    is_short = column.origin == "array axis" and not column.distinct[_MOST_FIELDS:]
    return values[0] if is_short and len(values) == 1 else None


def _offer_as_columns(draft: Draft, column: Column) -> None:
    """Rows such as `[4, 0.8, 1.2]`, whose first entry climbs, may state their layer."""
    values, (axis,) = _in_short_rows(draft, column), draft.having("axis")
    if not values or axis.origin != "array axis" or draft.is_declared(axis) or draft.settings.widen:
        return
    numbers, places = values.numbers, (column.data == 0, column.data == 1)
    steps, second = (np.diff(numbers[own])[np.diff(axis.data[own]) == 1] for own in places)
    if len(steps) < 2 or not (steps > 0).all():
        return
    is_whole = not (numbers[places[0]] % 1).any()
    # Scores climb too, but seldom evenly, and then not alone.
    if is_whole or (steps.max() < 1.6 * steps.min() and not (second > 0).all()):
        name, header = "layer" if is_whole else "depth", widening.header("0")
        table = {"widen": column.name, "roles": {header: "axis"}, "names": {header: name}}
        fact = f"The first number of each row climbs as a {name} does, but is drawn as a result."
        cure = f"If it is one, “widen” the column “{column.name}” and make “{header}” the axis."
        draft.offer_change(f"Take it for the {name}", table, fact, cure)


def _are_fields(draft: Draft, column: Column) -> bool:
    """A tuple such as ["slash", 1000, 0.98], whose entries nobody would average."""
    if not (values := _in_short_rows(draft, column)):
        return False
    numbers = np.abs(np.nan_to_num(values.numbers, posinf=0, neginf=0))
    entries = [numbers[column.data == place] for place in np.unique(column.data)]
    counts = [np.median(own) for own in entries if not (own % 1).any()]
    scores = [own.max() for own in entries if (own % 1).any()]
    return bool(counts and scores and max(counts) > max(100 * min(scores), 10))


def _doubt_grid(draft: Draft, column: Column, other: str) -> None:
    name = draft.choices[column].name
    kinds = {own: own[:-2] + "s too" if own.endswith("_2") else own + "s" for own in (other, name)}
    flag = f"{draft.entries(column)} are read as {kinds[name]}, but could be {kinds[other]}."
    cure = f"To settle it, give “{column.name}” the name “{name}” or another."
    for own, kind in kinds.items():
        draft.offer_change(f"They are {kind}", {"names": {column.name: own}}, flag, cure)
    for role in ("dimension", "repeat"):
        draft.offer(column, role, flag, "them")


def _said_elsewhere(draft: Draft) -> str:
    """A document with a `peak_position`, and no word of heads, has positions."""
    names = " ".join(map(words.plain, (*(c.name for c in draft.columns), *draft.nearby_names)))
    has_peak = re.search(r"\b(peak|best)_pos(ition)?\b", names)
    return "position" if has_peak and not re.search("head|attn|attention", names) else ""


def _is_under_attention(draft: Draft, column: Column) -> bool:
    return column.origin == "key" and all("attn" in own.component for own in draft.axis.labels)


def _is_under_experts(draft: Draft, column: Column) -> bool:
    """All the keys of a level above say so, as `think_expert_load` and `answer_expert_load` do."""
    above = (c for c in draft.columns[: draft.columns.index(column)] if c.origin == "key")
    return any(all(words.second_axis(key) == "expert" for key in c.distinct) for c in above)


def _is_training(draft: Draft, column: Column) -> bool:
    own = [set(words.words(c.name)) for c in draft.measured()]
    has_loss = any(name & {"loss", "losses"} and name & {*words.SPLITS, "history"} for name in own)
    return column.origin == "array axis" and has_loss


def _is_descending(draft: Draft, column: Column) -> bool:
    values = [own for own in draft.measured() if not own.is_whole]
    if column.origin != "array axis" or not values:
        return False
    within = np.diff(column.data) == 1
    before, after = values[0].numbers[:-1][within], values[0].numbers[1:][within]
    return bool((after <= before).all() and 2 * (after < before).sum() > len(after) > 20)


def _could_be_heads(draft: Draft, column: Column) -> bool:
    said = {words.bare(word) for name in draft.own_names for word in words.words(name)}
    if said & {*words.UNITS, "bin"}:
        return False
    size = len(column.distinct)
    if _is_under_attention(draft, column):
        return True
    counted = [words.words(name) for name in positions.counts_of(draft, column)]
    if counted and all(_TRIALS.intersection(own) for own in counted):
        return False
    return _counts_evenly(column) and size <= _MOST_HEADS and size % 50 > 0


def _counts_evenly(column: Column) -> bool:
    size = len(column.distinct)
    is_counted = np.nanmax(column.numbers) - np.nanmin(column.numbers) == size - 1
    return bool(is_counted) and size >= 4 and (size == 25 or size % 2 == 0)


def _was_head(draft: Draft, column: Column) -> bool:
    """The first release went by the size alone."""
    named_grids = set(draft.having("grid")) - draft.first_guesses.keys()
    is_free = not named_grids and "head" not in draft.first_guesses.values()
    is_small = positions.has_small_numbers(column) and len(column.distinct) <= 2 * _MOST_HEADS
    return is_free and is_small and _counts_evenly(column)


def _has_layer_numbers(draft: Draft, column: Column) -> bool:
    """Heads count 0, 1, 2; labels that are the layers' own, gaps and all, are layers."""
    labels = set(column.distinct)
    known = {*draft.axis.stems.distinct, *draft.having("axis")[0].distinct}
    is_most = 4 * len(labels) >= 3 * len(draft.axis.stems.distinct)
    if column.origin == "array axis" or not labels <= known or not is_most:
        return False
    return column.origin == "column" or labels != set(map(str, range(len(labels))))


def _is_symmetric(draft: Draft, column: Column) -> bool:
    values = next((c for c in draft.measured() if c is not column), None)
    if values is None:
        return False
    rows = placing.positions(draft.axis, None)[0]
    columns = placing.positions(placing.split(column), None)[0]
    curves, _ = draft.groups([draft.source, *draft.having(*DIMENSION_ROLES, "repeat")])
    one, other = np.lexsort((columns, rows, curves)), np.lexsort((rows, columns, curves))
    numbers = values.numbers
    is_flat = len(np.unique(numbers[rows != columns])) < 2 < len(column.distinct)
    return not is_flat and bool(
        np.allclose(numbers[one], numbers[other], atol=1e-6, equal_nan=True)
    )
