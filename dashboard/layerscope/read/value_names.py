"""What a set of names are names of: models, datasets, splits or other series."""

import re
from collections.abc import Collection, Sequence

from layerscope.read.words import CENTRES, CONDITIONS, SPLITS, is_metric, most, words

_MODEL_NAME = re.compile(
    r"gpt|llama|bert(?!_?score)|qwen|mi[sx]tral|gemma|pythia|olmo|falcon|bloom|deepseek|smollm|"
    r"starcoder|vicuna|llava|molmo|mamba|rwkv|electra|xlnet|wav2vec|wavlm|whisper|resnet|alexnet|"
    r"densenet|mobilenet|efficientnet|convnext|siglip|dinov|internlm|minilm|baichuan|chatglm|stablelm|"
    r"(?<![a-z])(?:m?t5|xlm|bart|vit|vgg|deit|swin|ouro|elmo|esm)(?![a-z])|"
    r"(?<![a-z])(?:opt|phi|yi|clip)-?\d|(?<![a-z\d.@])\d+(?:\.\d+)?[bm](?![a-z\d])"
)
_DATASET_NAME = re.compile(
    r"(?<![a-z])(?:mmlu|gsm8k|trivia|triviaqa|squad|coqa|popqa|hotpotqa|truthfulqa|boolq|piqa|"
    r"hellaswag|winogrande|lambada|wikitext|openwebtext|pile|sst|mnli|qnli|snli|qqp|mrpc|cola|rte|"
    r"imdb|ag_?news|blimp|imagenet|cifar|mnist|coco|librispeech|humaneval|mbpp|math|ioi|conll|"
    r"counterfact|halueval|nq|arc)(?![a-z])"
)
_CLOCK = re.compile(r".{0,16}\d:\d\d:\d\d.{0,16}|20\d\d-?\d\d-?\d\d[T_-]\d\d[_-]?\d\d[_-]?\d\d")
_SAVED_FILE = re.compile(r"\S+\.(pt|pth|ckpt|pkl|npy|npz|safetensors|json|csv|log)")
_TABLE_FILE = re.compile(r"\S+\.(jsonl?|[ct]sv|parquet)")
_SUMMARIES = frozenset({"std", "var", "min", "max", "median", "pct"})
_LANGUAGES = frozenset(
    {"ar", "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "he", "hi"}
    | {"hu", "it", "ja", "ko", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk", "zh"}
)


def looks_like_model(text: str) -> bool:
    return bool(_MODEL_NAME.search(text.lower()))


def are_times(texts: Sequence[str]) -> bool:
    return _are_all(_CLOCK, texts)


def are_files(texts: Sequence[str]) -> bool:
    """Those that a script writes. An image is one that it reads."""
    return _are_all(_SAVED_FILE, texts)


def are_tables(texts: Sequence[str]) -> bool:
    """Files of results or examples, where a layer's own file would hold tensors."""
    return _are_all(_TABLE_FILE, texts)


def _are_all(form: re.Pattern[str], texts: Sequence[str]) -> bool:
    return all(form.fullmatch(text[-60:]) for text in texts[:20] if text)


def kind_of(values: Collection[str]) -> str:
    """What a set of names are names of: "model", "dataset", "split" or ""."""
    named = [value for value in values if value]
    if most(map(looks_like_model, named)):
        return "model"
    if most(bool(_DATASET_NAME.search(value.lower())) for value in named):
        return "dataset"
    if len(named) > 1 and _LANGUAGES.issuperset(re.sub(r"[_-][a-zA-Z]{2}$", "", v) for v in named):
        return "dataset"
    return "split" if named and all(SPLITS & set(words(value)) for value in named) else ""


def series_name(names: Collection[str], metric_is_known: bool) -> str:
    """The dimension that side-by-side `names` are values of, or "" if they name metrics."""
    are_averages = all(len(own := words(name)) > 2 and own[0] in CENTRES for name in names)
    are_durations = all(words(name)[-1:] == ("time",) for name in names)
    if are_durations or any(map(is_metric, names)) or (are_averages and kind_of(names) != "model"):
        return ""
    if kind := kind_of(names):
        # `n_qwen_sig` counts something of a model, and is no model.
        return "" if any(words(name)[:1] in (("n",), ("num",)) for name in names) else kind
    # `attn_std` and `attn_max` are two quantities, where `attn_std` and `mlp_std` may be one.
    summaries = {_SUMMARIES.intersection(words(name)[1:]) for name in names} - {frozenset()}
    if len(summaries) > 1 and not metric_is_known:
        return ""
    metric_is_known = metric_is_known or all(re.search("->|→", name) for name in names)
    # In a long name such as `l2_size_before`, the condition qualifies a quantity.
    said = [name for name in names if CONDITIONS & set(words(name))]
    has_pattern = bool(set.intersection(*(set(words(name)) - {"by", "layer"} for name in names)))
    is_most = 2 * len(said) >= len(names) + (not has_pattern)
    conditions = is_most or any(len(words(name)) < 3 for name in said)
    return "series" if len(names) > 1 and (metric_is_known or conditions) else ""
