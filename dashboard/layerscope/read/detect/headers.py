"""Headers that hold data: a column per layer, head, seed or module."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from layerscope.errors import quoted
from layerscope.model.repeats import REPEAT_KINDS
from layerscope.read import (
    layers,
    modules,
    numerals,
    paths,
    patterns,
    placing,
    reshape,
    spans,
    words,
)
from layerscope.read.declarations import Settings, look_up
from layerscope.read.detect import numbered_headers
from layerscope.read.detect.numbered_headers import PATTERNS, Headers
from layerscope.read.detect.positions import has_small_numbers
from layerscope.read.formats.failures import is_failure
from layerscope.read.recipe import Alternative
from layerscope.read.sheet import Column, Sheet, Unfold, with_distinct_names

_ASSIGNED = re.compile(r"([A-Za-z]\w*)=-?[\d.]+")
_TWO_COUNTS = re.compile(r"(\d{1,3})([-_.])(\d{1,3})\2[A-Za-z]\w*")
_AS_THEY_ARE = 50
"""The score of leaving the headers alone."""
_CLOSE = 5
_LONGEST_TEXT = 200


class Candidate(NamedTuple):
    score: int
    unfold: Unfold
    pattern: str = ""
    """The declaration that takes it."""


def with_guess(sheet: Sheet) -> Sheet:
    sheet = replace(sheet, columns=with_distinct_names(sheet.columns))
    return replace(sheet, guess=_best(reshape.unfolded(sheet, sheet.levels), Settings()))


def chosen(sheet: Sheet, declared: Settings) -> Unfold | None:
    """`row` is the place in the file, so is counted before its cells are stacked."""
    found = _runs(sheet, declared) or _chosen(sheet, declared)
    is_wanted = declared.roles.get(look_up(declared.roles, "row") or "") == "axis"
    if not (found and is_wanted) or any(c.name.lower() == "row" for c in sheet.columns):
        return found
    return replace(found, counter="row") if found.counter in ("", "index") else found


def _runs(sheet: Sheet, declared: Settings) -> Unfold | None:
    """Several columns of results that are said to be seeds hold one seed each."""
    for kind in REPEAT_KINDS if not declared.unfold else ():
        stated = {name: role for name, role in declared.roles.items() if role == kind}
        columns = reshape.unfolded(sheet, sheet.levels).columns if len(stated) > 1 else ()
        numeric = [column for column in columns if column.is_own and column.is_numeric]
        runs = [column for column in numeric if look_up(stated, column.name)]
        # Beside results, whole numbers are the seeds themselves.
        has_results = any(c not in runs and not words.may_be_layer(c.name) for c in numeric)
        if runs and not (has_results and all(column.is_whole for column in runs)):
            return Unfold((kind,), {column.name: (column.name, "value") for column in runs})
    return None


def _chosen(sheet: Sheet, declared: Settings) -> Unfold | None:
    """A header with a role or a name of its own stays a column."""
    if declared.unfold == "none" or not (declared.unfold or sheet.guess):
        return None
    if sheet.guess and not declared.unfold:
        made = {*sheet.guess.into, *(own[-1] for own in sheet.guess.headers.values())}
        if not any(_is_declared(name, declared) for name in sheet.guess.headers.keys() - made):
            return sheet.guess
    sheet = reshape.unfolded(sheet, sheet.levels)
    if not declared.unfold:
        return _best(sheet, declared)
    named = (own.unfold for own in _candidates(sheet, declared) if own.pattern == declared.unfold)
    free = [column for column in _measured(sheet, declared) if not labels_rows(column)]
    return next(named, None) or _by_pattern(declared.unfold, free)


def alternatives(sheet: Sheet, declared: Settings) -> list[Alternative]:
    if declared.unfold:
        return []
    found = sorted(
        _candidates(reshape.unfolded(sheet, sheet.levels), declared), key=lambda c: -c.score
    )
    if found and found[0].score > _AS_THEY_ARE:
        score, best, _ = found[0]
        flag = f"The headers {quoted(best.headers, 2)} are read as layers, not as metrics."
        text = "Keep each header as a column of its own"
        return [
            Alternative(text, {"unfold": "none"}, flag if score <= _AS_THEY_ARE + _CLOSE else "")
        ]
    return [_offered(candidate) for candidate in found]


def _offered(candidate: Candidate) -> Alternative:
    score, own, pattern = candidate
    text = f"Read headers such as {quoted(own.headers, 1)} as {pattern}"
    named = quoted(own.headers, 2)
    flag = f"The headers {named} are read as metrics, but may be values of {quoted(own.into)}."
    return Alternative(text, {"unfold": pattern}, flag if score > _AS_THEY_ARE - _CLOSE else "")


def _is_declared(name: str, declared: Settings) -> bool:
    return bool(look_up(declared.roles, name) or look_up(declared.names, name))


def _measured(sheet: Sheet, declared: Settings) -> list[Column]:
    own = [c for c in sheet.columns if c.is_own and not _is_declared(c.name, declared)]
    if all(column.is_numeric for column in own):
        return own
    forms = {column: re.sub(r"\d+", "#", column.name) for column in own}
    every, numeric = Counter(forms.values()), Counter(forms[c] for c in own if c.is_numeric)
    usual = {form for form, count in numeric.items() if 2 * count > every[form]} - {"column_#"}
    return [c for c in own if c.is_numeric or (forms[c] in usual and _has_failed(c))]


def _has_failed(column: Column) -> bool:
    """Among layers that hold numbers, one says "OOM" for some models, or for all."""
    texts = column.parsed.unreadable
    return not column.is_boolean and all(own.startswith("#") or is_failure(own) for own in texts)


def _best(sheet: Sheet, declared: Settings) -> Unfold | None:
    best = max(_candidates(sheet, declared), key=lambda own: own.score, default=None)
    return best.unfold if best and best.score > _AS_THEY_ARE else None


def _candidates(sheet: Sheet, declared: Settings) -> Iterator[Candidate]:
    measured = _measured(sheet, declared)
    if len(measured) < 2:
        return
    rows = _row_labels(sheet, measured)
    names = [column.name for column in measured if column is not rows]
    layer = "layer_2" if rows else "layer"
    tokens = (
        _token_rows(sheet) if not rows and sum(layers.parse(n).certain for n in names) > 1 else {}
    )

    def unfold(into: str, headers: Headers) -> Unfold:
        measures = {own[-1] for own in headers.values()}
        if into == "layer_2" and len(measures) == 1 and len(min(measures)) == 1:
            # The letter of `B_L3` says whose layer it is.
            headers = {name: (own[0], "value") for name, own in headers.items()}
        if into == "layer" and measures == {"value"} and _is_bare_square(sheet, headers):
            return Unfold(("layer_2",), headers, counter="index")
        return Unfold((into,), headers, tokens, "position" if tokens else "")

    if square := _same_as_rows(sheet, [column.name for column in measured]):
        yield Candidate(90, unfold(*square))
    if rows and _is_transposed(rows, measured):
        yield Candidate(85, Unfold(("layer",), _whole(names), {rows.name: "name"}))
    bare = [name for name in names if re.fullmatch(r"[-−]?\d+([.,]\d+)?", name)]
    labels = bare if len(bare) > 1 else list(filter(_is_path, names))
    if labels and (ranges := spans.among(names)).keys() >= set(labels):
        labels = list(ranges)  # `L0-L5` is too short to pass for a path, as `L6-L11` does.
    # Beside a column of layers, `L1 power` and `L2 power` are caches or norms.
    fewest = 3 if rows and labels is not bare else 2
    if len({layers.parse(name).number for name in labels}) >= fewest:
        headers = _whole([*labels, *(n for n in names if n not in labels and layers.is_end(n))])
        is_matrix = len(headers) == len(sheet.columns) and len(sheet) > 1
        if labels is bare:
            yield Candidate(80, Unfold(("columns",), headers, counter="index" if is_matrix else ""))
        elif not all(re.match(r"(?i)l[012]_", name) for name in labels):
            yield Candidate(80, unfold(layer, headers))
    has_depths = any(words.is_ordered(column.name) for column in sheet.columns)
    if not (rows or has_depths) and (network := _network(names)):
        yield Candidate(81, unfold(layer, _whole(network)))
    if headers := _metric_and_path(names):
        yield Candidate(
            82 if len({own[-1] for own in headers.values()}) > 1 else 75, unfold(layer, headers)
        )
    for rank, kind in enumerate(PATTERNS):
        if headers := numbered_headers.of_kind(kind, names):
            score = _layer_score(headers, measured, rows) if kind == "layer" else 70 - rank
            if kind == "layer":
                headers = numbered_headers.as_spans(headers) or headers
                headers |= numbered_headers.ends(names, headers)
            yield Candidate(
                score, unfold(layer if kind == "layer" else kind, headers), f"{{{kind}}}"
            )
    counts = "" if rows else _layer_and_head(names)
    if counts and (fused := _by_pattern(counts, measured)):
        yield Candidate(_AS_THEY_ARE + _CLOSE, fused, counts)
    if headers := _model_and_metric(names):
        yield Candidate(60, unfold("model", headers))
    if rows and _are_tokens(names):
        yield Candidate(58, unfold("token", _whole(names)))
    # `k=5` beside `k=10`. Released links name these as metrics, so it is only a close runner-up.
    swept = Counter(own[1] for name in names if (own := _ASSIGNED.fullmatch(name)))
    for pattern in (f"{key}={{{key}}}" for key, count in swept.items() if count > 1):
        if assigned := _by_pattern(pattern, measured):
            yield Candidate(_AS_THEY_ARE - 1, assigned, pattern)
    # `train_acc` and `val_acc` are as often meant as separate metrics, so this is only offered.
    found = _by_pattern("{series}_{metric}", [c for c in measured if not labels_rows(c)])
    parts = list(found.headers.values()) if found else []
    are_series = not any(words.is_metric(series) for series, _ in parts)
    are_series = are_series and not all(words.is_spread(metric) for _, metric in parts)
    if found and are_series and len(found.headers) > 3 and _is_crossed(found.headers):
        yield Candidate(30, found, "{series}_{metric}")


def _layer_and_head(names: Sequence[str]) -> str:
    """The pattern of `0-3-key` and `0-3-value`, if each layer has all its heads from 0."""
    found = [own for own in map(_TWO_COUNTS.fullmatch, names) if own]
    pairs = {(int(own[1]), int(own[3])) for own in found}
    first, second = (set(own) for own in zip(*pairs, strict=True)) if pairs else (set(), set())
    is_grid = len(first) > 2 and second == set(range(len(pairs) // len(first))) != {0}
    # In `42_3_acc` they are as likely a seed and a layer.
    if len(found) < len(names) or not is_grid or min(first) or any(map(words.is_metric, names)):
        return ""
    return found[0][2].join(("{layer}", "{head}", "{part}"))


def _network(names: Sequence[str]) -> list[str]:
    """Headers that name modules, unless all are as plain as `layer3_bias` and `embed`."""
    known = set(modules.network_in(names))
    # `gradients/lm_head` is of the network whose paths start as it does.
    tags = tuple({name.partition("/")[0] + "/" for name in known if "/" in name})
    found = [n for n in names if n in known or (n.startswith(tags) and layers.is_end(n))]
    are_plain = all("." not in n and (words.mentions_layer(n) or layers.is_end(n)) for n in found)
    return [] if are_plain and not placing.split(Column.of_values("", found)).by_order else found


def _is_bare_square(sheet: Sheet, headers: Headers) -> bool:
    """Layers by layers, saved without the index. Its diagonal shows that the rows are no runs."""
    if not len(headers) == len(sheet.columns) == len(sheet) > 2:
        return False
    return all(column.numbers.argmax() == row for row, column in enumerate(sheet.columns))


def _whole(names: Sequence[str]) -> Headers:
    return {name: (name, "value") for name in names}


def _by_pattern(pattern: str, columns: Sequence[Column]) -> Unfold | None:
    expression = patterns.compiled(pattern)
    into = tuple(name for name in expression.groupindex if name != "metric")
    headers = {
        column.name: (*(found[name] for name in into), found.groupdict().get("metric", "value"))
        for column in columns
        if (found := expression.fullmatch(column.name))
    }
    return Unfold(into, headers) if headers else None


def _is_crossed(headers: Mapping[str, tuple[str, ...]]) -> bool:
    """Whether several keys each come with nearly every measure."""
    keys, measures = (len({own[index] for own in headers.values()}) for index in (0, -1))
    return keys > 1 and len(headers) >= 0.75 * keys * measures


def _layer_score(headers: Headers, measured: list[Column], rows: Column | None) -> int:
    """`l2` is a norm as often as a layer, unless there are many, each with the same measures."""
    numbers, measures = ({own[index] for own in headers.values()} for index in (0, -1))
    if len(headers) == 2 < len(measured) and all(c.is_whole for c in measured if c.name in headers):
        return 30
    if all(map(words.mentions_layer, headers)) or len(numbers) > 4:
        return 70
    are_norms = numbers <= {"0", "1", "2"} or (bool(rows) and measures != {"value"})
    commonest = Counter(own[-1] for own in headers.values()).most_common(1)[0][1]
    has_curve = not are_norms and commonest == len(numbers) > 2
    if not (_is_crossed(headers) or has_curve) or (are_norms and (rows or len(numbers) < 3)):
        return 40
    return 55 if are_norms and any("norm" in name.lower() for name in measures) else 70


def _token_rows(sheet: Sheet) -> dict[str, str]:
    """Rows that are the tokens of one text are numbered, since a token may come twice."""
    keys = [c for c in sheet.columns if not c.is_numeric or words.usual_name(c.name)]
    are_tokens = len(keys) == 1 and (words.is_token(keys[0].name) or _are_tokens(keys[0].distinct))
    is_vocabulary = are_tokens and len(keys[0].distinct) == len(sheet) > _LONGEST_TEXT
    return {keys[0].name: "token"} if are_tokens and not is_vocabulary else {}


def _row_labels(sheet: Sheet, measured: list[Column]) -> Column | None:
    """The column, if any, that already holds the layer."""
    whole = modules.listed_containers([column.name for column in measured])
    # A matrix may number its rows under `layers`.
    totals = [c for c in measured if c.name in whole and not (c.is_whole and has_small_numbers(c))]
    for column in (c for c in sheet.columns if c not in totals):
        is_named = words.may_be_layer(column.name) and not PATTERNS["layer"].fullmatch(column.name)
        # `mean_over_layers` holds results, where `source_layer` holds layers.
        is_result = column in measured and not (column.is_whole or words.usual_name(column.name))
        if is_named and not is_result:
            return column
        if column not in measured and column.texts and layers.are_labels(column.texts):
            return column
    return None


def _is_transposed(corner: Column, measured: list[Column]) -> bool:
    """`layer,0,1,2` above rows of metrics or models: the corner names the header, not the rows."""
    if corner.is_numeric or layers.are_labels(corner.distinct):
        return False
    names = [column.name for column in measured]
    are_results = all(map(words.is_metric, corner.distinct)) and not any(
        map(words.is_metric, names)
    )
    if are_results and modules.network_in(names) and not modules.network_in(corner.distinct):
        return True
    return all(numerals.is_number(name) or layers.is_end(name) for name in names)


def _model_and_metric(names: Sequence[str]) -> Headers:
    """Headers such as `gpt2_acc` and `bert_acc`."""
    headers: Headers = {}
    for name in names:
        part = paths.take_apart(name)
        if not part.model or part.named or not words.is_metric("_".join(part.rest)):
            return {}
        headers[name] = (part.model, "_".join(part.rest))
    return headers if len({model for model, _ in headers.values()}) > 1 else {}


def _metric_and_path(names: Sequence[str]) -> Headers:
    """Headers such as `grad_norm/model.layers.0.mlp`."""
    found: Headers = {}
    for name in names:
        parts = name.split("/")
        own = [
            p for p in parts if "." in p and (_is_path(p) or layers.parse(p).place in layers.ENDS)
        ]
        if len(own) == 1 and len(parts) > 1:
            found[name] = (own[0], "/".join(part for part in parts if part != own[0]))
    if len({layers.parse(module).number for module, _ in found.values()}) < 2:
        return {}
    # Beside one stack, `grad_norm/cls_token` is a module as the others under `grad_norm` are.
    if not placing.split(Column.of_texts("", (own for own, _ in found.values()))).by_order:
        measures = {measure for _, measure in found.values()}
        for name in (name for name in names if name not in found):
            measure, _, module = name.rpartition("/")
            # `loss/cls` and `loss/final` are as likely terms of a loss.
            is_module = "." in module or module.endswith(("_token", "embed", "_head"))
            if measure in measures and is_module and modules.side_of(module) != "named":
                found[name] = (module, measure)
    return {name: found[name] for name in names if name in found}


def _same_as_rows(sheet: Sheet, names: Sequence[str]) -> tuple[str, Headers] | None:
    """A labelled square matrix: the headers are the values of one column."""
    for column in sheet.columns:
        if column.is_numeric or len(column.distinct) > 2 * len(names):
            continue
        labels = {words.slug(label): label for label in column.distinct}
        found = {name: labels[words.slug(name)] for name in names if words.slug(name) in labels}
        # Beside a layer, a column that names other columns says which of them ranked the row.
        others = (words.usual_name(c.name) for c in sheet.columns if c is not column)
        is_note = len(names) >= 2 * len(found) and any(map(words.is_metric, found))
        is_note = is_note and "layer" in others
        # A column `level` may say whether a row is of a layer or of a head.
        has_layer = any(words.usual_name(name) == "layer" for name in found)
        is_note = is_note or (has_layer and len(column.distinct) < len(sheet))
        if len(found) > 1 and 2 * len(found) > len(labels) and not is_note:
            # Two models of unequal depth make a matrix with more columns than rows.
            forms = {re.sub(r"\d+", "#", name) for name in labels}
            alike = [name for name in names if re.sub(r"\d+", "#", words.slug(name)) in forms]
            base = words.usual_or_slug(column.name)
            is_layer = base in words.INDEX or layers.are_labels(column.distinct)
            headers: Headers = {name: (found.get(name, name), "value") for name in alike}
            return "layer_2" if is_layer else f"{base}_2", headers
    return None


def _is_path(name: str) -> bool:
    label = layers.parse(name)
    is_module = "." in name or (not words.mentions_layer(name) and len(label.component) > 2)
    return label.certain and (is_module or bool(label.head)) and not layers.names_metric(name)


def _are_tokens(texts: Sequence[str]) -> bool:
    """Texts that a tokeniser wrote: a start-of-text token, or its marks for a space."""
    return any(re.match(r"<\|?\w+\|?>$|\[CLS\]|[Ġ▁]", text) for text in texts)


def labels_rows(column: Column) -> bool:
    """Whether a column is plainly no measurement."""
    return (
        not column.is_numeric or bool(words.usual_name(column.name)) or words.is_repeat(column.name)
    )
