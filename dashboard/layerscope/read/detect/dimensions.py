"""The rules for dimensions and repeats with a usual name, and for those that add nothing."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from layerscope.errors import quoted
from layerscope.read import labelling, numerals, paths, value_names, words
from layerscope.read.declarations import BY_COLUMN, look_up
from layerscope.read.detect import examples, measures, positions
from layerscope.read.detect.draft import Draft, Reshape
from layerscope.read.detect.repeats import differ_only_in_numbers, has_fractions
from layerscope.read.long_table import DIMENSION_ROLES
from layerscope.read.sheet import Array, Column
from layerscope.read.typed import is_sentence

DECIDED = "the other columns decide it"
_LONGEST_NAME = 24
_MOST_MODELS = 40
_MOST_COMPARED = 1_000_000
_UNNAMED = re.compile(r"(file|folder|sheet)(_\d+)?")
_NEGATIONS = ("no", "non", "not", "without", "wo")
_VAGUE_NAMES = frozenset({"name", "key", "type", "stat", "statistic", "index", "tag", "variable"})


def metric_names(draft: Draft) -> None:
    for column in draft.free():
        name = words.plain(column.name)
        is_named, is_vague = name in words.METRIC_NAME, name in _VAGUE_NAMES
        if not (is_named or is_vague) or column.is_numeric or column.origin == "constant":
            continue
        sample = column.distinct[:50]
        if is_vague:
            # Without a column `value`, the headers already name the metrics.
            has_value = any(map(measures.is_unnamed, draft.measured()))
            is_metrics = has_value and words.most(map(words.is_metric, sample))
            is_named = is_metrics or (is_named and not value_names.kind_of(sample))
        if is_named and not draft.having("metric_name"):
            draft.give(column, "metric_name", "it says which metric each row holds")
            are_headed = any(words.is_headline(own.name) for own in draft.measured())
            if are_headed and not words.most(map(words.is_metric, sample)):
                fact = f"The headers name metrics, and “{column.name}” is read as naming more."
                draft.doubt(fact, "it holds methods to compare", column, "dimension")


def model_and_dataset(draft: Draft) -> None:
    for column in draft.free():
        usual = draft.usual(column)
        is_measured = column.is_numeric and words.plain(column.name) in ("data", "weights", "net")
        if usual in words.SELECTORS and not is_measured:
            draft.give(column, "dimension", f"a usual name for the {usual}", usual)


def named_dimensions(draft: Draft) -> None:
    for column in draft.free():
        if column.origin == "path":
            role = "attribute" if len(column.distinct) == 1 else "dimension"
            draft.give(column, role, "it is in the path")
        elif column.origin == "header" and column.name == "token" and not draft.having("grid"):
            draft.give(column, "grid", "the headers are tokens", "position")
        elif column.origin in ("key", "header", "label") and not positions.is_numbered(column):
            draft.give(column, "dimension", f"the {column.origin}s name its values")
        elif words.plain(column.name) in words.DIMENSIONS and column.origin == "column":
            is_named = not has_fractions(column)
            if words.plain(column.name) in ("name", "label", "group") and column.varies:
                is_named = is_named and not draft.determines([draft.axis.stems], column)
            if is_named and draft.is_crossed(column):
                draft.give(column, "dimension", "a usual name for what tells series apart")
                _doubt_pieces(draft, column)


def _doubt_pieces(draft: Draft, column: Column) -> None:
    """Each file may give each layer a label, as "syntax", which is then no series."""
    is_own = draft.determines([draft.source, draft.axis.stems], column)
    if is_own and not draft.determines([draft.source], column):
        fact = f"“{column.name}” changes along the layers, so it cuts each file's curve in pieces."
        draft.doubt(fact, "it only describes the layers", column, "attribute")


def redundant(draft: Draft) -> None:
    """A dimension that the others decide splits nothing."""

    latest_first = draft.having("dimension")[::-1]

    def trust(column: Column) -> tuple[bool, ...]:
        return not _is_sparsity(column), column.origin != "path", words.is_setting(column.name)

    for column in sorted(latest_first, key=trust):
        is_named = words.plain(column.name) in words.DIMENSIONS and column.origin != "path"
        spells_layer = _spells_layer(draft, column)
        is_named = is_named or bool(draft.having("example") and examples.is_split(column))
        is_named = is_named and not spells_layer
        is_selector = draft.usual(column) not in ("", "layer") or (
            draft.usual(column) and column.origin != "path"
        )
        if draft.is_declared(column) or is_selector or is_named or not column.varies:
            continue
        others = [c for c in draft.having(*DIMENSION_ROLES) if c is not column]
        is_guessed = column.origin == "column" and not words.is_repeat(column.name)
        is_guessed = is_guessed or _is_sparsity(column) or spells_layer
        if is_guessed or (column.origin == "path" and numbers_pieces(draft, column)):
            others = draft.key_columns(without=column)
        is_decided = draft.determines(others, column)
        is_measurable = is_decided and is_guessed and column.is_own and column.is_numeric
        if is_measurable and not draft.determines(others[1:], column):
            draft.take_back(column)  # It changes with the layer, so it may have been measured.
        elif is_decided:
            is_echo = column.origin == "path" and column.name.startswith(("path_", "layer"))
            role = "ignore" if is_echo else "attribute"
            draft.give(column, role, DECIDED)
        elif _names_points(draft, column):
            draft.give(column, "attribute", "each has a layer of its own")
            fact = f"Each “{column.name}” holds one layer, so they are joined into curves."
            draft.doubt(fact, "they are different experiments", column, "dimension")


def _spells_layer(draft: Draft, column: Column) -> bool:
    """The keys `exit_3` and `final` of records that state their layer."""
    stems = draft.axis.stems
    is_alike = column.origin == "key" and len(column.distinct) == len(stems.distinct) > 2
    if not (is_alike and draft.determines([stems], column)):
        return False
    pairs = set(zip(column.coded[0].tolist(), stems.coded[0].tolist(), strict=True))
    return words.most(
        stems.distinct[at] in re.findall(r"\d+", column.distinct[k]) for k, at in pairs
    )


def _is_sparsity(column: Column) -> bool:
    """An autoencoder's L0 is an outcome of its training, and differs at each layer."""
    return (column.origin, column.name) == ("path", "l0")


def single_points(draft: Draft) -> None:
    """A part of the names that changes with the layer leaves nothing to join into a curve."""
    stems = draft.axis.stems
    parts = [c for c in draft.having("dimension") if c.origin == "path"]
    if not parts or draft.settings.pattern or len(stems.distinct) < 3 or draft.has_curves():
        return
    # `first/` and `last/` are at one layer for each model.
    models = [c for c in draft.having("dimension") if draft.usual(c) == "model"]
    models = [] if draft.determines(models, stems) else models
    for column in parts:
        if not draft.is_declared(column) and draft.determines([column, *models], stems):
            draft.flag(
                f"Each “{column.name}” is at one layer, so there are no curves. If part of a name "
                "changes with the layer, put * for it in a “pattern” of the paths."
            )


def too_many_models(draft: Draft) -> None:
    """A model's name was found in the paths, but not where it ends."""
    for column in (c for c in draft.having("dimension") if c.origin == "path"):
        is_open = not (draft.settings.pattern or draft.is_declared(column) or column.is_labelled)
        if is_open and column.name == "model" and column.distinct[_MOST_MODELS:]:
            draft.flag(
                f"The paths give {len(column.distinct):,} models ({column.sample}). If those names "
                "hold a task or a run too, name the parts of the paths with a “pattern”."
            )


def models_along_curves(draft: Draft) -> None:
    """A few models, each measured at a layer of its own, would pass for one curve."""
    for column in () if draft.axis.stems.distinct[4:] else draft.having("attribute"):
        is_model = "model" in words.words(column.name) and not column.is_numeric
        if not (is_model and column.varies) or draft.is_declared(column):
            continue
        stems = draft.axis.stems
        is_own = draft.determines([column], stems) and value_names.kind_of(column.distinct)
        if is_own and draft.has_curves() and not draft.is_flat(column):
            fact = f"Each curve joins the layers of several “{column.name}” ({column.sample})."
            draft.doubt(fact, "they are to be apart", column, "dimension")
            return


def plainer_names(draft: Draft) -> None:
    """A column on hover may say just what a file's name or a place in a list does, but better."""
    vague = [c for c in draft.having("dimension") if _is_made_up(c) and c.varies]
    for column in (c for c in vague if not (draft.is_declared(c) or draft.renamed(c))):
        alike = (c for c in draft.having("attribute") if _could_name(draft, c, column))
        if own := min(alike, key=_obscurity, default=None):
            roles = ((a.flag, a.table.get("roles", {})) for a in draft.alternatives)
            asked = (flag for flag, own in roles if own.get(column.name, "axis") != "axis")
            text = f"Call the series by their “{own.name}”"
            table = {"roles": {own.name: "dimension", column.name: "attribute"}}
            draft.offer_change(text, table, next(asked, ""))


def _obscurity(names: Column) -> tuple[bool, bool, int]:
    longest = max(map(len, names.distinct))
    return longest > _LONGEST_NAME, names.is_numeric, longest


def _is_made_up(column: Column) -> bool:
    is_unnamed = _UNNAMED.fullmatch(column.name) or column.name.startswith("path_")
    return column.origin in ("array axis", "list") or (column.origin == "path" and bool(is_unnamed))


def _could_name(draft: Draft, names: Column, column: Column) -> bool:
    if names.origin not in ("column", "constant") or draft.is_declared(names):
        return False
    records = (words.is_bookkeeping, words.is_best, words.is_choice, words.is_metric)
    if any(is_kind(names.name) for is_kind in records):
        return False
    if not (draft.determines([column], names) and draft.determines([names], column)):
        return False
    return all(names.distinct) and not is_sentence(names) and not _is_measured(names)


def _is_measured(column: Column) -> bool:
    return has_fractions(column) and not measures.is_round(column)


def negated_names(draft: Draft, files: Sequence[str]) -> None:
    """All that `instr` and `no_instr` differ in is "" and "no", which name nothing."""
    for column in (c for c in draft.having("dimension") if _UNNAMED.fullmatch(c.name)):
        negation = max(column.distinct)
        is_pair = sorted(column.distinct) == ["", negation] and negation.lower() in _NEGATIONS
        is_open = not any(look_up(getattr(draft.settings, own), column.name) for own in BY_COLUMN)
        # Which word it negates is unknown, as in `cot_no_gpt2`, so the labels are whole names.
        form = re.compile(rf"([^/.]*_|(?<![^/])){re.escape(negation)}_([^/.]+)")
        names = {own.groups() for own in map(form.search, files) if own}
        if is_pair and is_open and len(names) == 1:
            start, end = names.pop()
            labels = {"": start + end, negation: f"{start}{negation}_{end}"}
            raise Reshape("", labels={column.name: labels})


def half_named_paths(draft: Draft, files: Sequence[str]) -> None:
    """What only some names hold may be a mere part of them, as `mnli` in `roberta-large-mnli`."""
    for column in draft.having("dimension", "grid"):
        is_named = column.origin == "path" and not _UNNAMED.fullmatch(column.name)
        # `final` beside `step1000` plainly has no step.
        is_named = is_named and words.plain(column.name) not in words.TIME
        is_settled = draft.settings.pattern or draft.is_declared(column)
        if is_named and not is_settled and "" in column.distinct and column.varies:
            given = quoted(filter(None, column.distinct))
            fact = f"Only some paths give a “{column.name}”: {given}."
            cure = "If that is part of another name, name the parts of the paths with a “pattern”."
            others = {c.name for c in draft.columns if c.origin == "path"} - {"folder"}
            if others == {"model", column.name} and len({*map(paths.stem, files)}) == len({*files}):
                text = "Call each model by its file's whole name"
                draft.offer_change(text, {"pattern": "{model}"}, fact, cure)
            else:
                draft.flag(f"{fact} {cure}")


def files_without_grid(draft: Draft) -> None:
    """Keys such as `L3` and `L3H5` look alike, and nothing names the numbers of either."""
    grid = draft.one("grid")
    if not grid or "" not in grid.distinct or draft.settings.join or draft.is_declared(grid):
        return
    is_blank = Column("", (grid.coded[0] == grid.distinct.index("")).astype(int))
    is_nameless = [column.name for column in draft.values()] == ["value"]
    if is_nameless and grid.varies and draft.determines([draft.source], is_blank):
        draft.flag(
            f"Only some files have a “{grid.name}”, and nothing says that the others measure the "
            "same. If they do not, split them off on the data page."
        )


def unnamed_folders(draft: Draft, files: Sequence[str]) -> None:
    """A pattern is matched against the end of a path, and a later file may lie elsewhere."""
    pattern = draft.settings.pattern
    if not pattern or "**" in pattern:
        return
    above = [name.rsplit("/", pattern.count("/") + 1) for name in files]
    folders = [own[0] if len(own) > pattern.count("/") + 1 else "." for own in above]
    column = Column.of_codes("", draft.source.data, folders)
    if not draft.determines([*draft.series_keys(), draft.axis.stems], column):
        draft.flag(
            f"Files under {quoted(column.distinct)} count as one series, as the pattern "
            "names only the ends of their paths. Name that folder in it, or put * for it, or "
            "split those files off."
        )


def _names_points(draft: Draft, column: Column) -> bool:
    """Files with arbitrary names, each of which says inside which layer it is for."""
    if column.origin != "path" or len(column.distinct) < 3 or not _UNNAMED.fullmatch(column.name):
        return False
    return draft.determines([column], draft.axis.stems) and not draft.is_needed(column)


def numbers_pieces(draft: Draft, column: Column) -> bool:
    """part-0.csv and part-1.csv may be pieces of one table; baseline.csv and ours.csv are not."""
    if column.name.startswith(("path_", "layer")):
        return column.name.removeprefix("path_") not in words.SELECTORS
    is_unnamed = _UNNAMED.fullmatch(column.name)
    is_dated = all(re.search(r"\d{5}|\d{4}-\d\d-\d\d", text) for text in column.distinct)
    # A width of 131072 or a step of 20000 is no job's number.
    sizes = [int(n) for text in column.distinct for n in re.findall(r"\d{5,18}", text)]
    if sizes and all(n % 1000 == 0 or n % 1024 == 0 for n in sizes):
        return False
    is_piece = all(re.match(r"(part|shard|chunk|batch|rank|layers)", t) for t in column.distinct)
    is_serial = (is_dated or is_piece or column.is_whole) and differ_only_in_numbers(column)
    return bool(is_unnamed) and (is_serial or all(map(words.is_hash, column.distinct)))


def repeated_files(draft: Draft) -> None:
    """A script often saves each model's table, or prints its progress, and then all as one."""
    if draft.rows > _MOST_COMPARED or not (values := draft.values()):
        return
    for column in draft.having("dimension"):
        if column.origin != "path" and (column.name, column.origin) != ("series", "column"):
            continue
        keys = draft.key_columns(without=column)
        if draft.count(keys) == draft.rows:
            continue
        is_repeated = _are_repeated(column.coded[0], values, *draft.groups(keys))
        rows = np.flatnonzero(is_repeated[column.coded[0]])
        # Two conditions may both be at the ceiling throughout.
        if any(own.take(rows).varies for own in values):
            parts = [text for code, text in enumerate(column.distinct) if is_repeated[code]]
            flag = (
                f"The {'files' if column.origin == 'path' else 'lines'} whose “{column.name}” is "
                f"{quoted(parts)} only repeat rows of "
                "another, so those curves are there twice."
            )
            table = {"without": {column.name: parts}}
            draft.offer_change("Leave out the repeated rows", table, flag)


def _are_repeated(files: Array, values: Sequence[Column], points: Array, bound: int) -> Array:
    """For each file, whether fuller ones have all its rows. None do where some files compete."""
    sizes = np.bincount(files, sum(own.is_filled for own in values))
    order, fullest = np.lexsort((-files, sizes[files])), np.zeros(bound, int)
    fullest[points[order]] = order
    twins = fullest[points]
    is_shared = files[twins] != files
    # A number that was read and saved again differs in a last digit.
    are_same = (
        np.isnan(own.numbers) | np.isclose(own.numbers[twins], own.numbers, rtol=1e-9, atol=1e-9)
        for own in values
    )
    is_repeated = np.bincount(files, ~np.logical_and.reduce([is_shared, *are_same])) == 0
    return np.asarray(is_repeated & is_repeated[files[is_shared]].all())


def rounding_errors(draft: Draft) -> None:
    """0.3 and 0.30000000000000004 are one setting, reached by different sums."""
    for column in (c for c in draft.having("dimension") if c.is_numeric and not c.is_whole):
        stated = labelling.stated_for(column.name, draft.settings)
        texts = [text for text in column.unlabelled or column.distinct if text not in stated]
        pairs = zip(texts, numerals.parse(texts).values.tolist(), strict=True)
        numbers = {text: number for text, number in pairs if math.isfinite(number)}
        rounded = {text: f"{number:.12g}" for text, number in numbers.items()}
        if len(set(rounded.values())) < len(set(numbers.values())):
            raise Reshape("", labels={column.name: rounded})


def unclear_spellings(draft: Draft) -> None:
    for column in draft.having("dimension", "example_dimension", "repeat", "group"):
        seen, alike = dict[str, str](), dict[str, str]()
        for text in () if words.is_token(column.name) or column.is_numeric else column.distinct:
            first = seen.setdefault(unicodedata.normalize("NFKC", text).lower().rstrip("."), text)
            if first != text:
                alike[text] = first
        if alike:
            text, first = next(iter(alike.items()))
            fact = f"In “{column.name}”, “{first}” and “{text}” are two values."
            cure = "If they are one, spell them alike, or give them one label."
            offer = f"Read “{text}” as “{first}”" + ", and others likewise" * (len(alike) > 1)
            draft.offer_change(offer, {"labels": {column.name: alike}}, fact, cure)
