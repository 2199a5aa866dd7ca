"""The rules for repeats: which columns number them, and which of their values are none."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import count

import numpy as np
import pandas as pd

from layerscope.errors import ReadError, first_few, quoted
from layerscope.model.repeats import dependent_kind
from layerscope.read import paths, patterns, value_names, words
from layerscope.read.declarations import look_up
from layerscope.read.detect.draft import Draft, Reshape
from layerscope.read.sheet import Array, Column

_MANY_SEEDS = 100
_FEW_STEPS = 4
_DURATION = frozenset({"ms", "us", "ns", "time", "latency", "elapsed", "duration"})
_DRAWS = frozenset({"completion", "generation", "rollout", "attempt", "response", "draw"})
_NUMBERED = re.compile(r"(seed|fold)[ _-]?\d+", re.I)
_ENDS_NUMBERED = re.compile(r"(.+?)([ _/-]+(seed|fold)[ _=-]?)(\d+)([^*{}\d]*)", re.I)
_SHORT_SEED = re.compile(r"(?:^|[_-])s(\d+)(?![^_-])", re.I)
_TIME_OR_HASH = r"20\d\d-?\d\d-?\d\d[-_T]\d{6}|(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,}"
_RUN_MARK = re.compile(rf"(?<![^_-])(s\d+|{_TIME_OR_HASH})(?![^_-])", re.I)
_ROUNDING = 0.1
"""How far a saved mean may be from the true one, in standard deviations of the repeats."""


def differ_only_in_numbers(column: Column) -> bool:
    named = (text for text in column.distinct if text.lower() not in ("", "nan"))
    return len(set(map(words.without_numbers, named))) <= 1


def named(draft: Draft) -> None:
    for column in draft.free():
        if not words.is_repeat(column.name) or column.is_boolean or has_fractions(column):
            continue
        # cv = 5 says how many folds there are.
        if words.plain(column.name) == "cv" and not {"0", "1"} & set(column.distinct):
            continue
        # Runs called "baseline" and "ours" are no repeats of one another, nor is a seed "mean".
        if differ_only_in_numbers(column) and value_names.kind_of(column.distinct) != "model":
            draft.give(column, "repeat", "its name says so")
            continue
        draft.give(column, "dimension", "its values are names, not numbers of repeats")
        names = _odd_ones(column.distinct)
        sample = first_few(names) if names else column.sample
        fact = f"“{column.name}” holds names ({sample}), so its values are read as series."
        sums = [t for t in column.distinct if words.is_statistic(t) or words.is_spread(t)]
        if sums and column.distinct[len(sums) + 1 :]:
            text = f"Leave out {quoted(sums)}, which sum up the others"
            draft.offer_change(text, {"without": {column.name: sums}}, fact)
        elif column.varies:
            if names:
                text = f"Leave out {quoted(names, 2)}, and average the others"
                draft.offer_change(text, {"without": {column.name: names}}, fact)
            draft.doubt(fact, "they are to be averaged", column, "repeat")


def _odd_ones(texts: Collection[str]) -> list[str]:
    """`pca-12` among 1, 2 and 3. None, unless most of them are numbered alike."""
    forms = Counter(words.without_numbers(text) for text in texts if re.search(r"\d", text))
    for form, size in forms.most_common(1):
        if 2 * size > len(texts) and not value_names.looks_like_model(form):
            return [text for text in texts if text and words.without_numbers(text) != form]
    return []


def named_in_values(draft: Draft) -> None:
    """`seed42_main`, `seed43` and `seed44`, under a header such as `tag`."""
    for column in draft.having("dimension"):
        kinds = {own and own[1].lower() for own in map(_NUMBERED.match, column.distinct)}
        is_open = not (draft.is_declared(column) or words.is_repeat(column.name))
        if is_open and len(kinds) == 1 and (kind := kinds.pop()) and column.varies:
            numbers = {re.findall(r"\d+", text)[0] for text in column.distinct}
            if len(numbers) == len(column.distinct):
                fact = f"The values of “{column.name}” ({column.sample}) are read as series."
                draft.doubt(fact, "they are to be averaged", column, kind)


def within_names(draft: Draft) -> None:
    """`gpt2_seed1` and `gpt2_seed2` are runs of one model, and make no band while they are two."""
    for column in draft.having("dimension"):
        if draft.is_declared(column) or column.origin == "label" or column in draft.made_from:
            continue
        parts = [own.groups() for own in map(_ENDS_NUMBERED.fullmatch, column.distinct) if own]
        if len(parts) < len(column.distinct) or len(parts) < 2:
            continue
        stems, befores, kinds, numbers, afters = map(set, zip(*parts, strict=True))
        name, kind = draft.usual_or_own(column), min(kinds).lower()
        is_one_form = len(befores) == len(afters) == 1
        if is_one_form and len(stems) < len(parts) and name.isidentifier() and name != kind:
            alike = (own for own in draft.having("repeat") if len(own.distinct) == len(numbers))
            number = "*" if any(draft.determines([column], own) for own in alike) else f"{{{kind}}}"
            pattern = f"{{{name}}}{min(befores)}{number}{min(afters)}"
            fact = f"Each {kind} is a series of its own, since “{column.name}” spells it out."
            cure = f"To average them, “split” it as “{pattern}”."
            table = {"split": {column.name: pattern}}
            # A file for each run would divide them next.
            files = (own for own in draft.having("attribute") if own.origin == "path")
            if twins := [own.name for own in files if draft.determines([own], column)]:
                table["roles"] = dict.fromkeys(twins, "attribute")
            draft.offer_change(f"Average over the {kind}s", table, fact, cure)


def marked_in_paths(draft: Draft) -> None:
    """A run's name holds its time, its hash or a seed as `s0`, which keeps it from the others."""
    seed = next((column for column in draft.having("repeat") if column.varies), None)
    numbers = "|".join(map(re.escape, seed.distinct)) if seed else r"\d+"
    marks = re.compile(rf"(?:^|[_-])(?:s(?:{numbers})|{_TIME_OR_HASH})(?![^_-])", re.I)
    for column in draft.having("dimension"):
        if column.origin != "path" or draft.is_declared(column):
            continue
        rests = [marks.sub("", text).strip("_-") or "runs" for text in column.distinct]
        if len(set(rests)) == len(rests):
            continue
        labels = {
            t: rest for t, rest in zip(column.distinct, rests, strict=True) if t and t != rest
        }
        # Two runs of one seed are no repeats.
        merged = Column.of_codes("", column.coded[0], rests)
        if seed and draft.count([*draft.key_columns(without=column), merged]) == draft.rows:
            fact = f"Each “{seed.name}” with a name of its own is a series: {quoted(labels, 2)}."
            cure = "To average the runs, put * for what differs in a “pattern” of the paths."
            table = {"labels": {column.name: labels}}
            draft.offer_change("Average over the runs", table, fact, cure)
        elif _look_like_seeds({n for t in labels for n in _SHORT_SEED.findall(t)}, fewest=2):
            fact = f"The s in {quoted(labels, 2)} may be a seed, but each is drawn as a series."
            cure = "To average them, name the parts of the paths with a “pattern” that has s{seed}."
            if _alone_gives_seed(draft, column) and (pattern := _pattern_with_seed(column)):
                split = {"split": {column.name: pattern}}
                draft.offer_change("Average over the seeds", split, fact, cure)
            else:
                draft.flag(f"{fact} {cure}")


def _alone_gives_seed(draft: Draft, column: Column) -> bool:
    others = [own for own in draft.columns if own is not column]
    texts = (text for own in others if own.origin == "path" for text in own.distinct)
    is_named = any(words.is_repeat(own.name) for own in others)
    return not (is_named or any(map(_SHORT_SEED.search, texts)))


def _pattern_with_seed(column: Column) -> str:
    """`{file}_s{seed}_*` for `adam_s0_3fa9c2d1` and its like. Empty if none keeps them apart."""
    divided = [_RUN_MARK.split(text) for text in column.distinct]
    pattern, names = "", (f"{{{column.name}{f'_part_{n}' * (n > 1)}}}" for n in count(1))
    for place, pieces in enumerate(zip(*divided, strict=False)):
        if place % 2 and _SHORT_SEED.match(pieces[0]):
            pattern += f"{pieces[0][0]}{{seed}}"
        elif place % 2 and len(set(pieces)) == len(pieces):  # One that recurs is a setting's hash.
            pattern += "*"
        elif len(set(pieces)) > 1:
            pattern += re.sub(r"[^_-](.*[^_-])?", next(names), pieces[0])
        else:
            pattern += pieces[0]
    with suppress(ReadError):
        found = filter(None, map(patterns.compiled(pattern).fullmatch, column.distinct))
        runs = {own.groups() for own in found if own.groupdict().get("seed", "").isdecimal()}
        if len(runs) == len(column.distinct):
            return pattern
    return ""


def only_names_runs(draft: Draft, column: Column) -> bool:
    """`out/gpt2_seed1.json`, where all but the seed is the same throughout a series."""
    if column.is_numeric or not all(map(_NUMBERED.search, column.distinct)):
        return False
    rest = [_NUMBERED.sub("", text) for text in column.distinct]
    return draft.determines(draft.series_keys(), Column.of_codes("", column.coded[0], rest))


def numbered_samples(draft: Draft) -> None:
    """`completion_idx` counts what was drawn for one prompt, so the third of each is no series."""
    for column in draft.having("dimension"):
        is_named = words.bare(column.name) in _DRAWS and bool(words.words(column.name)[1:])
        is_named = is_named or (words.bare(column.name) == "iteration" and _is_rerun(draft, column))
        is_count = is_named and column.is_whole and column.varies
        if is_count and not (draft.is_declared(column) or draft.renamed(column)):
            draft.doubt_series(column, "repeat")


def _is_rerun(draft: Draft, count: Column) -> bool:
    """Each iteration of a pruning or a projection goes on from the last, so the results drift."""
    if not (_look_like_seeds(count.distinct, fewest=3) and draft.values()):
        return False
    means = pd.Series(draft.values()[0].numbers).groupby(count.numbers).mean()
    return not (means.is_monotonic_increasing or means.is_monotonic_decreasing)


def numbered_folders(draft: Draft) -> None:
    """Folders `1`, `2` and `3`, or `42`, `123` and `456`."""
    for column in draft.having("dimension"):
        is_bare = column.origin == "path" and paths.UNNAMED_PART.fullmatch(column.name)
        is_open = is_bare and not (draft.is_declared(column) or draft.renamed(column))
        if is_open and _look_like_seeds(column.distinct, fewest=3):
            draft.doubt_series(column, "repeat")


def _look_like_seeds(texts: Collection[str], fewest: int) -> bool:
    if len(texts) < fewest or not all(map(str.isdecimal, texts)):
        return False
    numbers = sorted(map(int, texts))
    return (numbers[0] <= 1 and numbers[-1] - numbers[0] + 1 == len(numbers)) or 42 in numbers


def has_fractions(column: Column) -> bool:
    return column.is_numeric and not column.is_whole and not column.parsed.unreadable


def replicates(draft: Draft) -> None:
    """Taken for seeds, 500 bootstrap replicates give a band that is 20 times too narrow."""
    kinds = {
        c: draft.choices[c].kind or dependent_kind(draft.choices[c].name or c.name)
        for c in draft.having("repeat")
    }
    if "bootstrap" in kinds.values():
        return
    is_said = words.second_axis(*draft.context[:2]) == "bootstrap"
    for column in kinds:
        fewest = _MANY_SEEDS / 5 if is_said else _MANY_SEEDS
        is_many = len(column.distinct) >= fewest and (
            draft.rows >= fewest * draft.count(draft.key_columns(without=column))
        )
        if is_many and not (kinds[column] or draft.is_declared(column)):
            fact = f"The {len(column.distinct):,} values of “{column.name}” count as separate runs."
            draft.doubt(fact, "they resample one run", column, "bootstrap")


def timed_steps(draft: Draft) -> None:
    """A profiler times each layer again at every step."""
    if not words.most(not _DURATION.isdisjoint(words.words(c.name)) for c in draft.values()):
        return
    for column in draft.having("dimension"):
        is_step = words.words(column.name)[-1:] in (("step",), ("iter",), ("iteration",))
        if is_step and column.distinct[_FEW_STEPS:] and not draft.is_declared(column):
            fact = f"The {len(column.distinct):,} values of “{column.name}” are read as series."
            draft.doubt(fact, "they time the same work again", column, "repeat")


def saved_means(draft: Draft) -> None:
    """A last row with no fold, or the fold −1, often holds the mean of the others."""
    for column in draft.having("repeat"):
        # A made column, such as `component`, still has the rows that are to be left out.
        gone = draft.settings.without.get(look_up(draft.settings.without, column.name) or "", ())
        odd = [t for t in column.distinct if t.lower() in ("", "nan", "-1") and t not in gone]
        if not odd or len(column.distinct) < 3 or not draft.values():
            continue
        is_odd = np.isin(column.distinct, odd)[column.coded[0]]
        points = draft.groups(draft.key_columns(without=column))[0]
        if not (np.bincount(points, ~is_odd)[points[is_odd]] > 1).any():
            continue
        rows = f"The rows whose “{column.name}” is {quoted(text or '(blank)' for text in odd)}"
        table = {column.name: [*gone, *odd]}
        if all(_holds_means(own, is_odd, points) for own in draft.values()):
            raise Reshape(f"{rows} hold the mean of the others, and are left out.", without=table)
        flag = f"{rows} count as one more. If they sum up the others, leave them out."
        text = f"Leave out {rows[0].lower()}{rows[1:]}"
        draft.offer_change(text, {"without": table}, "" if draft.is_declared(column) else flag)


def _holds_means(values: Column, is_odd: Array, points: Array) -> bool:
    others = pd.Series(np.where(is_odd, np.nan, values.numbers)).groupby(points)
    gaps = np.abs(values.numbers - others.transform("mean"))
    is_close = gaps <= _ROUNDING * others.transform("std") + 1e-9
    return bool(is_close[is_odd & ~np.isnan(values.numbers)].all())
