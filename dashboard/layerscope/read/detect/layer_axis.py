"""Candidates for the axis, scored: by name, by their labels, and last by position."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from layerscope.errors import ReadError, quoted
from layerscope.read import layers, modules, placing, value_names, words
from layerscope.read.declarations import BY_COLUMN, look_up
from layerscope.read.detect import numberings, positions
from layerscope.read.detect.draft import AxisCandidate as Candidate
from layerscope.read.detect.draft import Draft, Reshape
from layerscope.read.sheet import Column

_CLOSE = 3
_FEWEST_SWEPT = 6
_NAME_AND_LAYER = re.compile(r".+?([-_ /](?:l|layer|block)[-_ ]?)\d+(?:([-_ /]).+)?", re.I)
_LAYER_AND_HEAD = re.compile(r"([(\[]?)\d{1,3}(, ?|[-_:.])\d{1,3}([)\]]?)")
_WINDOW = re.compile(r"([1-9]?\d)(_|-|_to_)([1-9]?\d)")
_STAGES = words.REMOVALS | {"exit"}
_OPERATIONS = "its values number operations"
_REASONS = {
    "path": "the path names it",
    "key": "the keys are layers",
    "header": "the headers are layers",
}


def find_axis(draft: Draft, files: Sequence[str]) -> None:
    if not draft.having("axis") and draft.stated("roles", "row") == "axis":
        draft.add("row", "row order")
    if not draft.having("axis"):
        numberings.set_rankings_aside(draft)
        found = [*_by_name(draft), *_by_other_name(draft), *_by_labels(draft)]
        found += [*_by_pairs(draft), *_by_windows(draft)]
        # A document's "layer": 12 does not hold for what it has under each of its layers.
        if any(words.usual_name(c.under) == "layer" and c.origin != "list" for c in draft.free()):
            found = [own for own in found if not own.column or _varies_in_file(draft, own.column)]
        if all(candidate.score < 40 for candidate in found):
            found += positions.candidates(draft)
        if not found:
            raise _no_axis(draft, files)
        _take(draft, *sorted(found, key=lambda candidate: -candidate.score))
    (column,) = draft.having("axis")
    draft.axis = placing.split(column, draft.settings.order)
    if not draft.settings.order and _corrects_stages(draft, column):
        raise Reshape("", order="number")
    is_open = not (draft.settings.order or look_up(draft.settings.split, column.name))
    if is_open and draft.axis.by_order and (pattern := _name_and_layer(draft, column, "{series}")):
        raise Reshape("", split={column.name: pattern})
    if draft.axis.unplaced:
        raise _without_unplaced(draft, column)
    is_labelled = any(label.certain for label in draft.axis.labels)
    if is_labelled or words.may_be_layer(column.name) or positions.UNNAMED.fullmatch(column.name):
        draft.choices[column].name = "layer"


def _corrects_stages(draft: Draft, column: Column) -> bool:
    """Whether a correction names a `component`, such as `blocks.0`, that only stages would have."""
    tables = [getattr(draft.settings, name) for name in BY_COLUMN]
    stated = [table[key] for table in tables if (key := look_up(table, "component"))]
    if not (stated and draft.axis.is_staged) or any(c.name == "component" for c in draft.columns):
        return False
    by_block, by_stage = (
        {text for extra in axis.extras if extra.name == "component" for text in extra.distinct}
        for axis in (draft.axis, placing.split(column, "number"))
    )
    values = {value for own in stated if not isinstance(own, str | int) for value in own}
    return bool(by_stage & values - by_block if values or by_block else by_stage)


def _varies_in_file(draft: Draft, column: Column) -> bool:
    return column.varies and column.origin != "constant"


def _take(draft: Draft, best: Candidate, *others: Candidate) -> None:
    if best.first:
        raise best.first
    draft.give(best.column or draft.add("row", "row order"), "axis", best.reason, best.name)
    for other in reversed(others):
        if other.column and other.column is not best.column:
            draft.rivals[other.column] = best.score - other.score < _CLOSE
    draft.last_resort, draft.unsure = best.doubt, best.unsure
    is_counted = best.column is None or best.column.origin in ("array axis", "list")
    if (best.column and best.column.is_labelled) or (is_counted and draft.settings.shift):
        return
    draft.axis_guess, draft.is_guess_deferred = best.flag, best.is_deferred
    flag = "" if best.is_deferred else best.flag
    draft.flag(flag)
    if is_counted:
        draft.offer_change("Count the layers from 1", {"shift": 1}, flag)
    elif flag and best.column and positions.is_numbered(best.column):
        for other_axis in positions.unnamed_rivals(draft):
            draft.offer(other_axis, "axis", flag)


def _no_axis(draft: Draft, files: Sequence[str]) -> ReadError:
    own = [c.name for c in draft.columns if c.origin in ("column", "key", "header")]
    place = "on the data page or in layerscope.toml"
    cure = f"Name their column “layer”, or give it the role “axis” {place}."
    for column in draft.columns:
        if words.usual_name(column.name) == "layer" and len(column.distinct) == 1:
            only = quoted(column.distinct)
            return ReadError(
                f"It has no layer axis. “{column.name}” holds only {only}. Number the layers."
            )
    if not any(column.origin == "array axis" for column in draft.columns):
        if all(column.is_numeric for column in draft.columns if column.origin == "column"):
            cure += " If its rows run through the layers and heads, give it a “shape”."
        return ReadError(
            f"It has no layer axis. Layers were looked for in {quoted(own, 8)}. {cure}"
        )
    sizes = [
        f"{size:,} in “{file}”"
        for file, size in zip(files[:4], np.bincount(draft.source.data), strict=False)
    ]
    return ReadError(
        f"It has no layer axis. Its values ({', '.join(sizes)}) are not plainly by layer. "
        f"Give one of their axes the role “axis”, or give them a “shape”, {place}."
    )


def _without_unplaced(draft: Draft, column: Column) -> Exception:
    """Some rows, such as a total, are at no layer."""
    rows = np.isin(draft.axis.stems.data, draft.axis.unplaced)
    texts = [column.distinct[code] for code in np.unique(column.coded[0][rows])]
    if rows.all():
        labels = quoted(text or "(blank)" for text in texts)
        return ReadError(f"“{column.name}” holds no layers, only {labels}. Number them.")
    return _leaving_out(draft, column, texts)


def _leaving_out(draft: Draft, column: Column, texts: Sequence[str]) -> Reshape:
    labels = quoted(text or "(blank)" for text in texts)
    rows = np.isin(column.distinct, texts)[column.coded[0]].sum()
    key = look_up(draft.settings.without, column.name) or column.name
    flag = f"Rows whose “{column.name}” is {labels} are at no layer: {rows:,} left out."
    return Reshape(flag, without={key: tuple(texts)})


def axis_name(draft: Draft) -> str:
    column = draft.having("axis")[0]
    own = draft.choices[column].name or words.slug(column.name)
    # A name for `layer` is about the column of that name, where there is one.
    is_anothers = any(c.name == own and draft.is_declared(c) for c in draft.columns)
    return draft.renamed(column) or (not is_anothers and draft.stated("names", own)) or own


def holds_layers(column: Column) -> bool:
    """Whether the values suit a column whose name mentions the layer."""
    if "by" in words.words(column.name)[1:] and column.is_own:  # experts_by_layer
        return False
    if column.is_whole or (words.usual_name(column.name) == "layer" and column.origin != "path"):
        return True
    labels = [layers.parse(text) for text in (column.texts or ())[:200]]
    is_numbered = any(x.place == "numbered" and float(x.number).is_integer() for x in labels)
    return is_numbered and bool(column.parsed.unreadable)


def is_matrix_header(column: Column) -> bool:
    """The headers of a labelled matrix, whose rows are the axis."""
    is_second = column.name.endswith("_2") and not positions.is_numbered(column)
    return column.origin == "header" and is_second


def _is_output_of_layer(column: Column) -> bool:
    """`layer0_answer`, in which a number may happen to stand."""
    first, *rest = words.words(column.name)
    is_of_one = words.is_of_one_layer(first) and bool(rest) and not words.is_numbering(rest[-1])
    is_of_one = is_of_one and not words.mentions_layer(rest[-1])
    return is_of_one and not (column.is_numeric or layers.are_labels(column.distinct))


def _by_name(draft: Draft) -> Iterator[Candidate]:
    named = [c for c in draft.free() if words.may_be_layer(c.name) and holds_layers(c)]
    named = [c for c in named if not (is_matrix_header(c) or _is_output_of_layer(c))]
    for column in named:
        is_exact, is_constant = words.usual_name(column.name) == "layer", not column.varies
        is_unnumbered = not column.is_numeric and placing.split(column).by_order
        if (is_constant and is_unnumbered) or (not is_exact and _is_outcome(draft, column)):
            continue
        finer = [other for other in named if len(other.distinct) > len(column.distinct)]
        is_coarse = column.outer and any(draft.determines([other], column) for other in finer)
        # "per_layer" names each level of keys under it, and one of plain words is something else.
        are_words = column.origin == "key" and not any(map(str.isdigit, "".join(column.distinct)))
        is_outside = column.origin in ("path", "constant") or are_words
        # `skipped_layers` beside `source_layer` counts them.
        is_coarse = is_coarse or (not is_exact and words.words(column.name)[-1] == "layers")
        doubts = {16: is_constant, 8: is_outside, 4: not is_exact, 2: is_unnumbered, 1: is_coarse}
        doubts[5] = bool(named[1:]) and column.is_filled.mean() < 0.5
        doubts[3] = numberings.only_counts(draft, column, named)
        score = 100 - sum(weight for weight, holds in doubts.items() if holds)
        yield Candidate(score, column, _REASONS.get(column.origin, "its name says so"))


def _by_other_name(draft: Draft) -> Iterator[Candidate]:
    is_square = any(c.name == "layer_2" and is_matrix_header(c) for c in draft.columns)
    for column in draft.free():
        name = column.name
        if is_square and words.plain(name) in words.INDEX:
            if not any(map(value_names.looks_like_model, column.distinct)):
                yield Candidate(
                    55, column, "its labels are the headers too", _of_matrix(column), "layer"
                )
        elif words.is_ordered(name) and column.varies and not placing.split(column).by_order:
            if column.outer and any(words.is_by_layer(c.name) for c in draft.measured()):
                continue  # A record's "clue_depth" is no axis of its "layer_entropies".
            if numberings.sizes_matrices(draft, column):
                continue
            is_all_measured = draft.measured() == [column] and not column.is_whole
            if numberings.is_share(draft, column) or (is_all_measured and not draft.values()):
                continue
            own = set(words.words(name))
            is_mean = not words.CENTRES.isdisjoint(own) or (
                "exit" in own and bool(own & {"pct", "percent", "percentage", "rate"})
            )
            doubt = f"“{name}” is a mean, not a place that was measured." * is_mean
            reason = "there is no layer, and this is ordered like one"
            yield Candidate(55, column, reason, doubt=doubt)
        elif words.counts_removals(name) and column.is_whole and column.distinct[2:]:
            yield Candidate(13, column, "there is no layer, and this counts those removed")
        elif _is_swept_depth(draft, column):
            yield Candidate(13, column, "there is no layer, and this is each network's depth")
        elif draft.stated("names", name) == "layer":
            yield Candidate(41, column, "you called it so")
        elif words.is_letter(name) or _hints_at_layer(draft, column) or _starts_span(draft, column):
            flag = f"No column is called “layer”, so “{name}” is read as the layer."
            score = 50 if words.is_letter(name) else 12
            if (
                column in draft.measured()
                and column.is_whole
                and positions.has_small_numbers(column)
            ):
                # The run with nothing changed has the span from −1 to −1.
                has_base = "-1" in column.distinct and _starts_span(draft, column)
                first = _leaving_out(draft, column, ["-1"]) if has_base else None
                reason = "nothing else is a layer"
                doubt = f"“{name}” stands among counts, and may be one." * _is_tally(draft, column)
                yield Candidate(score, column, reason, flag, "layer", doubt, first=first)
        elif _is_number_of_layers(draft, column):
            doubt = f"“{name}” may count layers, and nothing else is one."
            yield Candidate(1, column, "nothing else is a layer", doubt, "layer", doubt)


def _of_matrix(labels: Column) -> str:
    """Seeds or topics are numbered too. Labels with no numbers get the flag on their order."""
    own = [layers.parse(text) for text in labels.distinct]
    are_other = all(x.place == "numbered" and not x.certain and len(x.stack) > 2 for x in own)
    fact = f"The rows of the matrix, such as “{labels.distinct[0]}”, are drawn as layers."
    return fact if are_other and not words.mentions_layer(labels.distinct[0]) else ""


def _is_number_of_layers(draft: Draft, column: Column) -> bool:
    """`layers_to_remove`. The first release took it for the axis, so links may name its study."""
    is_named = words.words(column.name)[:1] == ("layers",) and not words.is_best(column.name)
    is_swept = column in draft.measured() and column.is_whole and bool(column.distinct[2:])
    return is_named and is_swept and not _is_outcome(draft, column)


def _is_swept_depth(draft: Draft, column: Column) -> bool:
    """A table of models states the depth of each. A sweep tries the same depths for several."""
    if not (words.counts_layers(column.name) and column.is_own and column.is_whole):
        return False
    others = [c for c in draft.free() if not c.is_numeric and not words.is_bookkeeping(c.name)]
    series, points = (draft.count([draft.source, *others, *own]) for own in ([], [column]))
    return points >= max(3 * series, 2 * len(column.distinct))


def _is_tally(draft: Draft, column: Column) -> bool:
    """A document's `"used": 236, "skipped": 14`."""
    others = [own for own in draft.measured() if own is not column]
    are_counts = all(own.is_whole and not words.is_metric(own.name) for own in others)
    return draft.is_nested and words.plain(column.name) in words.REMOVALS and are_counts


def _hints_at_layer(draft: Draft, column: Column) -> bool:
    """`layer_to_probe`, where the layer is not the name's last word."""
    name = column.name
    is_other = words.is_best(name) or words.is_metric(name) or words.lists_picks(name)
    is_removed = words.plain(name) in words.REMOVALS and all(
        c.origin != "array axis" for c in draft.columns
    )
    is_mentioned = is_removed or (words.mentions_layer(name) and not is_other)
    return is_mentioned and bool(column.distinct[2:]) and not _is_outcome(draft, column)


def _starts_span(draft: Draft, column: Column) -> bool:
    """`prune_start` beside `prune_end`, where something else mentions layers."""
    if not (end := words.end_of(column.name)):
        return False
    names = [words.plain(c.name) for c in draft.columns]
    return end in names and any(map(words.mentions_layer, [*names, *draft.context]))


def _is_outcome(draft: Draft, column: Column) -> bool:
    """Whether a name such as `exit_layer` holds a result: one for each value of something else."""
    source = draft.source
    if draft.determines([source], column):
        return len(column.distinct) == 1
    # What a run finds does not come out at each of several layers equally often.
    times = np.unique(column.coded[0], return_counts=True)[1]
    if len(times) >= _FEWEST_SWEPT and times.min() == times.max() > 1:
        return False
    others = [c for c in draft.columns if c is not column and c.origin == "column"]
    named = [c for c in others if words.is_example(c.name) or draft.usual(c) in words.SELECTORS]
    settings = [c for c in others if words.is_setting(c.name)]
    if draft.count([source, column]) == draft.rows:
        # A setting that was tuned for each layer is no sign of an outcome.
        settings = []
    return bool(named or settings) and draft.determines([source, *named, *settings], column)


def _by_labels(draft: Draft) -> Iterator[Candidate]:
    for column in draft.free():
        said = words.words(column.name)  # `Conv Layer Num` counts no layers.
        is_best = "best" in said or (words.is_best(column.name) and said[-2:] != ("layer", "num"))
        is_barred = is_best or is_matrix_header(column)
        if column.is_numeric or column.origin == "constant" or is_barred:
            continue
        if positions.numbers_texts(draft, column):
            continue
        texts, name = column.distinct, column.name
        if draft.usual(column) not in words.SELECTORS and layers.are_labels(texts):
            is_picked = words.lists_picks(name) and _is_outcome(draft, column)
            doubt = f"“{name}” is what each row picked, not where it was measured." * is_picked
            reason = "its values are layer labels"
            yield Candidate(65 - is_picked, column, reason, doubt, "layer", doubt)
            if gappy := numberings.completed_by(draft, column):
                first = None if draft.settings.order else Reshape("", order="number")
                reason = f"it has the layers of “{gappy.name}”, and those that are blank there"
                yield Candidate(101, column, reason, name="layer", first=first)
        elif column.origin == "path" or not 2 < len(texts) < 20_000:
            continue
        elif (pattern := _name_and_layer(draft, column)) and name not in draft.settings.split:
            yield Candidate(45, column, "", first=Reshape("", split={name: pattern}))
        elif draft.usual(column) not in words.SELECTORS and modules.network_in(texts):
            yield Candidate(25, column, "its values name modules", name="layer")
        elif layers.are_operations(texts) and _names_each_operation(draft, column):
            flag = f"Each “{name}” is read as a layer, in the order of the file."
            first = None if draft.settings.order else Reshape(flag, order="file")
            doubt = f"“{name}” lists files." * value_names.are_tables(texts)
            reason = "its values name operations"
            yield Candidate(25, column, reason, name="layer", doubt=doubt, first=first)
        elif baselines := _beside_layers(draft, column):
            yield Candidate(14, column, "", first=_leaving_out(draft, column, baselines))
        elif reason := _why_stages(draft, column):
            # A profile's `stage` only groups its operations.
            is_profile = reason == _OPERATIONS and draft.count([draft.source, column]) == draft.rows
            score = 56 if is_profile else 28
            yield Candidate(score, column, reason, f"Each “{name}” is read as a layer.", "layer")


def _names_each_operation(draft: Draft, column: Column) -> bool:
    """Kinds of operation recur. A path such as `conv1/BiasAdd` does so only in further runs."""
    are_paths = len(column.distinct) > _FEWEST_SWEPT and all("/" in t for t in column.distinct[:5])
    return are_paths or draft.count([draft.source, column]) > draft.rows / 2


def _beside_layers(draft: Draft, column: Column) -> list[str]:
    """A table of methods, of which some are layers and too many are baselines to be passed over."""
    labels = {text: layers.parse(text) for text in column.distinct[:200]}
    # `mlp2` beside `linear` and `svm` is a kind of probe.
    placed = {text for text, x in labels.items() if x.certain and words.mentions_layer(text)}
    placed |= {text for text, x in labels.items() if words.plain(x.stack) in _STAGES}
    numbers = {labels[text].number for text in placed}
    is_sweep = len(numbers) > 2 and 3 * len(placed) >= len(column.distinct)
    if not is_sweep or draft.usual(column) in words.SELECTORS or not placing.split(column).by_order:
        return []
    return [text for text in labels if text not in placed]


def _by_pairs(draft: Draft) -> Iterator[Candidate]:
    """A column `head` that holds `(9, 6)` or `9.6`. Saved as a number, `9.1` may be `9.10`."""
    for column in draft.free():
        is_heads = words.words(column.name)[-1:] == ("head",) and column.texts
        if not is_heads or column.name in draft.settings.split:
            continue
        found = {text: _LAYER_AND_HEAD.fullmatch(text) for text in column.distinct}
        forms = {own.groups() for own in found.values() if own}
        if len(forms) == 1 and words.most(map(bool, found.values())):
            split = {column.name: "{}{{layer}}{}{{head}}{}".format(*forms.pop())}
            others = [text for text, own in found.items() if not own]
            first = _leaving_out(draft, column, others) if others else Reshape("", split=split)
            yield Candidate(66, column, "", first=first)


def _by_windows(draft: Draft) -> Iterator[Candidate]:
    """Files `2_6`, `4_8` and `6_10`, of one row each: a span of layers that slides along."""
    for column in (c for c in draft.free() if c.origin == "path" and c.distinct[2:]):
        spans = [own for own in map(_WINDOW.fullmatch, column.distinct) if own]
        forms = {(own[2], int(own[3]) - int(own[1])) for own in spans}
        is_open = len(spans) == len(column.distinct) and column.name not in draft.settings.split
        if not is_open or len(forms) != 1 or (form := forms.pop())[1] <= 0:
            continue
        if draft.count([draft.source, *filter(draft.usual, draft.columns)]) == draft.rows:
            flag = f"“{spans[0][0]}” in a path is read as a span of layers, and drawn at its first."
            split = {column.name: f"{{layer}}{form[0]}*"}
            yield Candidate(11, column, "", first=Reshape(flag, split=split))


def _name_and_layer(draft: Draft, column: Column, name: str = "{model}") -> str:
    """The pattern for labels such as `voice-base-L03` or `bert_layer3_cls`."""
    joints = {own and own.groups() for own in map(_NAME_AND_LAYER.fullmatch, column.distinct)}
    if len(joints) != 1 or not (found := joints.pop()):
        return ""
    if found[1] and not words.mentions_layer(found[0]):
        return ""  # vit-l-14-336
    if all(map(layers.STAGE.match, column.distinct)):
        return ""
    has_model = any(draft.usual(c) == "model" for c in draft.columns if c is not column)
    start, end = "{series}" if has_model else name, found[1] and f"{found[1]}{{variant}}"
    return f"{start}{found[0]}{{layer}}{end or ''}"


def _why_stages(draft: Draft, column: Column) -> str:
    """Labels of one form, such as `10-24` or `node7`, need something beside them that says so."""
    forms = {re.sub(r"\d+", "#", text) for text in column.distinct}
    if words.plain(column.name) == "metric":  # Top1Accuracy, Top5Accuracy
        return ""
    if forms == {"#-#"} and any(map(words.is_by_layer, draft.nearby_names)):
        return "its values are ranges of layers"
    numbered = [words.words(form) for form in forms if "#" in form]
    if len(numbered) == 1 and len(numbered[0]) == 1 and numbered[0][0] in _STAGES:
        return "its values number exits, or what was removed"
    texts = (c for c in draft.free() if c.texts and c.texts[2:])
    kinds = (c for c in texts if draft.determines([draft.source, column], c))
    is_counted = len(forms) == 1 and layers.parse(column.distinct[0]).place == "numbered"
    has_operations = is_counted and any(
        layers.name_operations([c.distinct[code] for code in c.data[:200]]) for c in kinds
    )
    return _OPERATIONS if has_operations else ""
