"""What researchers call things. Every guess that rests on one name rests on this file."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from layerscope.model.metrics import QUANTITIES, describe, words_of
from layerscope.model.repeats import dependent_kind


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MODEL = _set(
    "model models model_name model_id model_version model_path model_name_or_path modelname "
    "model_key llm lm network net architecture arch backbone weights base_model hf_model"
)
_DATASET = _set(
    "dataset datasets dataset_name dataset_id data_set data task tasks task_name benchmark corpus "
    "eval_set test_set"
)
SELECTORS = ("model", "dataset")
_LAYER_WORDS = _set("layer layers lyr block blocks blk schicht couche capa 层")
_LAYER_NAMES = _set("layeridx layerid layername hidden_layer hidden_state_index hidden_state_idx")
_NUMBERING = _set("idx index indices indexes ix id ids num number numbers no nr name names label")
_NOT_A_SWEEP = _set(
    "best top peak max min optimal opt selected chosen total n num count argmax argmin worst last "
    "first type kind size sizes width widths dim dims norm per counts distribution avg mean"
)
_LETTERS = _set("l x li hs state hidden hidden_state")
_CHOICES = _set("best chosen selected peak optimal argmax argmin")
OTHER_AXES = _set("round depth loop recurrence level stage exit")
FRACTIONS = _set("frac fraction rel relative pct percent percentage")
TIME = _set("step steps global_step epoch epochs iteration iterations iter checkpoint ckpt")
_REPEAT = _set("seed fold run trial rep repeat replicate replication random_state bootstrap")
_HEAD = _set("head attention_head attn_head")
_POSITION = _set("position pos token_position token_pos token_idx token_index seq_pos key_pos")
_EXAMPLE = _set(
    "example sample item instance prompt question sentence doc document image img scan subject "
    "patient case utterance query problem stimulus fact text input"
)
TEXT = _set("text prompt sentence question input statement claim passage query context")
GROUP = _set("group group_id pair pair_id cluster cluster_id")
LABEL = _set("label y y_true true_label gold gold_label target truth ground_truth true_class class")
SCORE = _set(
    "score y_score y_prob y_proba prob proba probability logit probe_score probe_prob pred_prob "
    "pred_score pred_proba predicted_prob predicted_probability p_true decision_function"
)
PREDICTION = _set(
    "prediction pred y_pred y_hat yhat predicted predicted_label pred_label predicted_class"
)
METRIC_NAME = _set("metric metrics metric_name measure measurement quantity variable tag")
VALUE = _set("value values mean avg average metric_value result data_loader_0")
REMARKS = _set("note notes remark remarks comment comments timestamp date")
CHANCE = _set("chance chance_level")
TOKEN = _set("token tokens tok word")
INDEX = _set("index level_0 unnamed unnamed_0 unnamed_0_1 index_level_0")
SPLITS = _set("train training val valid validation dev test eval ood")
DIMENSIONS = _set(
    "model dataset method variant condition split probe component module language lang setting "
    "config experiment pooling intervention concept control classifier series name group label"
)
POOLINGS = _set("last cls eos")
CONDITIONS = (
    SPLITS
    | POOLINGS
    | _set(
        "baseline ours random control shuffled base tuned finetuned pretrained trained untrained "
        "clean corrupted patched ablated original before after mlp attn attention resid linear"
    )
)
_SETTINGS = _set(
    "alpha beta gamma lambda strength coeff coef coefficient multiplier scale sparsity k lr "
    "temperature temp threshold bits shots shot c eps epsilon dropout budget dim width length len "
    "neuron feature unit expert channel α λ"
)
REMOVALS = _set("ablate ablated ablation skip skipped drop dropped remove removed prune pruned")
UNITS = _set("neuron feature unit channel latent filter")
_SWEPT = _set("coeff coef coefficient strength multiplier lr learning_rate threshold")
_SECOND_AXES = {
    "head": _set("head heads"),
    "position": _set("token tokens pos position positions trace tracing"),
    "expert": _set("expert experts"),
    "bootstrap": _set("boot boots bootstrap bootstraps"),
    "seed": _set("seed seeds"),
    "fold": _set("fold folds cv"),
    "run": _set("runs trials repeats"),
    "example": _set("example examples sample samples prompts"),
    "pair": _set("cka cca svcca rsa similarity alignment transfer pairwise convergence agreement"),
}
_VECTORS = _set(
    "act acts activation activations hidden hiddens states resid reps embedding embeddings embeds "
    "features representations weight weights vector vectors direction directions logits cache"
)
_STATISTICS = _set("median min max var variance p p_value effect_size")
_SAMPLES = SPLITS | _set("samples examples prompts pairs")
_COUNTS = _set("n num numel count counts size support total samples examples params")
_BOOKKEEPING = _set("id ids idx index timestamp ts date uuid hash edges bins seeds version shape")
_SPREADS = {
    **dict.fromkeys(_set("std sd stdev stddev std_dev stds standard_deviation"), "std"),
    **dict.fromkeys(_set("sem se stderr std_err sterr std_error standard_error"), "sem"),
    **dict.fromkeys(_set("ci ci95 ci_95 95_ci pm spread yerr moe"), "spread"),
    **{
        name: side
        for side, ends in (("low", "low lower lo lb"), ("high", "high upper hi ub"))
        for end in ends.split()
        for form in ("#", "#_bound", "#_ci", "ci_#", "ci95_#", "ci_95_#", "#_95", "#95", "ci_#_95")
        for name in [form.replace("#", end)]
    },
    "ci_min": "low",
    "ci_max": "high",
}
CENTRES = _set("mean avg average means value estimate point")
_AXIS_WORDS = re.compile(
    r"_(?:per_|by_)?(?:layer|head)s?$|^(?:per_)?layer_(?!norm)"
    r"|(?:_(?:per|by)_layer)?_(?:per|by)_(?:fold|seed|run|dataset|model|task)$"
)
_STUTTER = re.compile(r"^([a-z]{3,}_)(?=\1)")

_UNIT = re.compile(r"\s*[(\[]\s*(%|[µμa-zA-Z]{1,4})\s*[)\]]$|(?<!\d)\s*(%)$")


@lru_cache(maxsize=50_000)
def words(name: str) -> tuple[str, ...]:
    """`ScanID` and `scan id` both give ("scan", "id")."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return tuple(words_of(spaced))


def plain(name: str) -> str:
    """The form in which names are compared."""
    return "_".join(words(name))


def slug(name: str) -> str:
    """The form in which a header appears in tables and links, whatever its case and spacing."""
    lowered = re.sub("[A-Z]+", lambda found: found[0].lower(), name.strip())
    return re.sub(r"\s+", "_", lowered)


def split_unit(name: str) -> tuple[str, str]:
    """`Accuracy (%)` gives ("Accuracy", "%")."""
    found = _UNIT.search(name)
    if not found or not found.start():
        return name, ""
    unit = found[1] or found[2]
    if unit.lower() in CONDITIONS | CENTRES | _SPREADS.keys() or is_metric(unit):
        return name, ""
    return name[: found.start()], unit


def bare(name: str) -> str:
    """`seed_id` and `seeds` both give "seed"."""
    parts = words(name)
    kept = parts[:-1] if len(parts) > 1 and parts[-1] in _NUMBERING else parts
    joined = "_".join(kept)
    return joined if joined.endswith("pos") else joined.removesuffix("s")


@lru_cache(maxsize=50_000)
def usual_name(name: str) -> str:
    """`model`, `dataset`, `layer`, `head` or `position` for a synonym of one; else ""."""
    spelled = plain(name)
    if spelled in _MODEL:
        return "model"
    if spelled in _DATASET:
        return "dataset"
    if bare(name) in _LAYER_WORDS or spelled in _LAYER_NAMES:
        return "layer"
    if bare(name) in _HEAD:
        return "head"
    return "position" if spelled in _POSITION or bare(name) in _POSITION else ""


def usual_or_slug(name: str) -> str:
    return usual_name(name) or slug(name)


def mentions_layer(name: str) -> bool:
    return any(word.rstrip("0123456789") in _LAYER_WORDS for word in words(name))


def is_by_layer(name: str) -> bool:
    """For the name of a list, a section or a file."""
    return mentions_layer(name) or not {"layerwise", "exit"}.isdisjoint(words(name))


def is_of_one_layer(name: str) -> bool:
    """`curve_layer20` is about one layer, so its entries are not the layers."""
    return bool(re.search(r"(?i)(layer|block)[ _-]?\d+$", name))


def may_be_layer(name: str) -> bool:
    """True for `layer` and `source_layer`, false for `best_layer` and `n_layers`."""
    if usual_name(name) == "layer":
        return True
    is_qualified = bool((_NOT_A_SWEEP | FRACTIONS) & set(words(name)))
    # In `layer_distribution_early` the layer only qualifies something else.
    is_head = any(map(mentions_layer, words(name)[-2:])) or bare(name) != plain(name)
    return mentions_layer(name) and is_head and not is_qualified and not is_metric(name)


def is_best(name: str) -> bool:
    """`best_layer` and `n_layers` say something about the layers, and are none."""
    return mentions_layer(name) and bool(_NOT_A_SWEEP & set(words(name)))


def is_choice(name: str) -> bool:
    """`chosen` and `best_layers` hold the layers that won, and no measurements."""
    own = set(words(name)) - _LAYER_WORDS - {"per", "by", "fold", "seed"}
    return bool(own) and own <= _CHOICES


def is_winner(name: str) -> bool:
    """`max_value_channel` is an outcome, where `channel` is a setting."""
    own = words(name)
    return len(own) > 1 and own[0] in _CHOICES | {"max", "min"} and own[-1] in UNITS


def lists_picks(name: str) -> bool:
    """`kept_layers`, `feature_indices` and `top_neurons` point at things, and measure none."""
    own = words(name)
    is_chosen = bool(_CHOICES.union({"top"}).intersection(own[:1])) and not is_metric(name)
    is_chosen = (
        is_chosen or plain(name) in REMOVALS or (own[-1:] == ("range",) and mentions_layer(name))
    )
    return not is_count(name) and (is_chosen or not {"layers", "indices", "ids"}.isdisjoint(own))


def names_units(name: str) -> bool:
    """`shared_features` and `num_channels`."""
    last = "".join(words(name)[-1:])
    return last.endswith("s") and last[:-1] in UNITS


def is_order(name: str) -> bool:
    """`rank` and `pruning_order`."""
    return plain(name) == "rank" or bool({"order", "ranking", "sorted"} & set(words(name)))


def is_ranking(name: str) -> bool:
    """`top5`, `topk` and `top_tokens`."""
    return any(re.fullmatch(r"top(\d*|k)", word) for word in words(name))


def without_per(name: str) -> str:
    """`per_layer` and `by_seed` give "layer" and "seed"."""
    return re.sub(r"^(per|by)_", "", plain(name))


def is_hash(text: str) -> bool:
    return bool(re.search(r"[\da-f]{16}|[\da-f]{8}-[\da-f]{4}-", text))


def is_numbering(name: str) -> bool:
    return plain(name) in _NUMBERING | {"i"}


def is_ordered(name: str) -> bool:
    """An axis other than the layer's number, such as `round`, `nesting_depth` or `layer_frac`."""
    own = set(words(name))
    if mentions_layer(name):
        return bool(own & FRACTIONS) and not own & {"by", "per", "layers"} and not is_metric(name)
    return bool(own & OTHER_AXES) and not own & (_NOT_A_SWEEP - CENTRES) and not is_metric(name)


def end_of(name: str) -> str | None:
    """`prune_end` for `prune_start`."""
    return "_".join((*words(name)[:-1], "end")) if words(name)[-1:] == ("start",) else None


def is_letter(name: str) -> bool:
    """A short name that may stand for the layer: `l`, `hs`, `L-input`."""
    return plain(name) in _LETTERS or (
        len(words(name)) == 2 and words(name)[0] == "l" and not is_metric(name)
    )


def is_token(name: str) -> bool:
    return bool(TOKEN & set(words(name)))


def is_swept(name: str) -> bool:
    """A setting that is always chosen, where `sparsity` or `alpha` may be measured."""
    return bare(name) in _SWEPT or bool(_SWEPT & set(words(name)[-1:]))


def is_run_setting(name: str) -> bool:
    """One that belongs to a run, where `length` or `k` may describe an example."""
    return is_swept(name) or plain(name) in TIME | _set("alpha α lambda λ temperature shots")


def is_timing(name: str) -> bool:
    return bool(
        re.search(r"elapsed|runtime|wall_?time|(evaluation|processing|total)_time", plain(name))
    )


def name_vectors(names: Iterable[str]) -> bool:
    return any(_VECTORS.intersection(words(name)) and not is_metric(name) for name in names)


def is_statistic(name: str) -> bool:
    """`mean` or `median`, which do not say of what."""
    return plain(name) in VALUE | _STATISTICS


def is_histogram(name: str) -> bool:
    return bool(re.search(r"(^|_)(edges|bins|hist|histogram)(_counts)?$|^counts$", plain(name)))


def is_spectrum(name: str) -> bool:
    """`cumulative_variance`, `explained_variance_ratio` and `singular_values`."""
    kinds = r"(cum[a-z]*|explained)_(var|energy)|(singular_values|eig(en)?_?val(ue)?s|spectrum)$"
    return bool(re.search(kinds, plain(name)))


def second_axis(*names: str) -> str:
    """What the first name that says so says a matrix has beside the layer."""
    for name in names:
        for kind, signs in _SECOND_AXES.items():
            if signs & set(words(name)):
                return kind
    return ""


@lru_cache(maxsize=50_000)
def is_repeat(name: str) -> bool:
    is_qualified = (
        bare(name).rpartition("_")[2] in {"seed", "fold"} or dependent_kind(name) is not None
    )
    is_result = is_headline(name) or bool(_NOT_A_SWEEP & set(words(name)[:-1]))
    return bare(name).removeprefix("i_") in _REPEAT or (is_qualified and not is_result)


def is_example(name: str) -> bool:
    parts = words(name)
    if plain(name) in {"id", "idx", "uid", "qid", "guid", "example", "sample", "item", "instance"}:
        return True
    if len(parts) == 1:
        return parts[0].endswith("id") and parts[0][:-2] in _EXAMPLE
    return len(parts) == 2 and parts[0] in _EXAMPLE and parts[1] in _NUMBERING - {"label"}


def is_text(name: str) -> bool:
    """`prompt`, and one of a pair such as `sentence_1` or `text_b`."""
    return re.sub(r"_?[12]$|_[ab]$", "", plain(name)) in TEXT | {"premise", "hypothesis"}


def is_item(name: str) -> bool:
    """A kind of thing that is measured, such as `image`. Whole numbers under it are ids."""
    return plain(name) in _EXAMPLE - {"subject", "case", "text", "input"}


def names_inputs(name: str) -> bool:
    """What a network is run on, where `neuron` or an unnamed list is a part of one layer."""
    return is_example(name) or is_text(name) or bare(name) in _EXAMPLE


def without_axis(name: str) -> str:
    """In `effect_layer` and `effect_per_head` the last words name an axis, not the metric."""
    return _STUTTER.sub("", _AXIS_WORDS.sub("", name))


def without_numbers(name: str) -> str:
    """What the names of repeats have in common."""
    return re.sub(r"[\d._ -]+", "", name)


def without_sweep(name: str) -> str:
    """`alphas_tested` and `scale_sweep` give "alphas" and "scale"."""
    return re.sub(r"_(tested|values|sweep|grid|list)$", "", plain(name))


def is_setting(name: str) -> bool:
    parts = words(name)
    if plain(name) in TIME | OTHER_AXES | {"learning_rate", "weight_decay", "top_k", "top_p"}:
        return True
    return bool(parts) and (bare(name) in _SETTINGS or parts[-1] in _SETTINGS - {"dim", "k"})


def is_count(name: str) -> bool:
    parts = words(name)
    return bool(parts) and (parts[0] in {"n", "num"} or parts[-1] in _COUNTS)


def counts_examples(name: str) -> bool:
    first, _, rest = plain(name).partition("_")
    is_sample = first in ("n", "num") and rest in _SAMPLES
    return is_sample or (not rest and first != "params")


def counts_classes(name: str) -> bool:
    """`label_distribution` and `class_counts`."""
    return bool(re.search(r"(label|class)_(dist|count|freq|balance)", plain(name)))


def counts_layers(name: str) -> bool:
    return is_count(name) and len(words(name)) == 2 and mentions_layer(name)


def counts_removals(name: str) -> bool:
    """`num_layers_pruned`."""
    return is_count(name) and mentions_layer(name) and not REMOVALS.isdisjoint(words(name))


def is_bookkeeping(name: str) -> bool:
    parts = words(name)
    return bool(parts) and parts[-1] in _BOOKKEEPING


@lru_cache(maxsize=50_000)
def is_headline(name: str) -> bool:
    """A metric with a known direction, such as accuracy or loss."""
    return describe(plain(name)).leaning is not None


@lru_cache(maxsize=50_000)
def is_metric(name: str) -> bool:
    parts = {word.removesuffix("s") for word in words(name)} | {*words(name), plain(name)}
    return is_headline(name) or bool(parts & QUANTITIES)


def split_statistic(name: str) -> tuple[str, str]:
    """`acc_std` gives ("acc", "std"), `mean acc` gives ("acc", "mean"), and `acc` ("acc", "")."""
    parts = words(name)
    for size in (3, 2, 1):
        for affix, rest in ((parts[-size:], parts[:-size]), (parts[:size], parts[size:])):
            spelled = "_".join(affix)
            if spelled in _SPREADS or spelled in CENTRES:
                return "_".join(rest), _SPREADS.get(spelled, "mean")
    # lm-evaluation-harness writes `acc_stderr,none` beside `acc,none`.
    if inner := next((word for word in parts if word in ("std", "sd", "sem", "stderr")), ""):
        return "_".join(word for word in parts if word != inner), _SPREADS[inner]
    return "_".join(parts), ""


def is_spread(name: str) -> bool:
    return split_statistic(name)[1] not in ("", "mean")


def shared_start(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    agreeing = takewhile(lambda own: len(set(own)) == 1, zip(*lists, strict=False))
    return tuple(own[0] for own in agreeing)


def most(answers: Iterable[bool]) -> bool:
    listed = list(answers)
    return bool(listed) and 2 * sum(listed) >= len(listed)


@lru_cache(maxsize=50_000)
def natural(text: str) -> tuple[tuple[int, str], ...]:
    """A sort key that puts `run2` before `run10`."""
    parts = re.split(r"(\d{1,18})", text)
    return tuple((int(part), "") if part.isdecimal() else (-1, part.lower()) for part in parts)
