"""The names of a network's modules, and the order in which those run."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from layerscope.read import layers, words
from layerscope.read.layers import Label

_STEPS = (
    r"(?:patch_?)?embed|convs?|resnets",
    r"bns?|batch_?norm(?:alization)?",
    r"relu|gelu|act(?:ivation)?|attentions",
    r"(?:max_?)?pool(?:ing)?|dropout|add",
    r"layers?|(?:dense)?blocks?|stages?|mixed|inception|res|fc|dense|linear|gemm|flatten",
    r"transition|norm",
)
"""Modules of one number, in their usual order."""
_FIRST, _BODY, _MIDDLE, _DECODER, _NORM, _POOL, _DENSE, _LAST = range(8)
_SECTIONS = {
    _FIRST: r"inc?|\w+_in|cnn|conv_layers|feature_extractor|vision\w*|visual|shared|\w+_token",
    _MIDDLE: r"mid(?:dle)?(?:_blocks?)?|bottleneck|bridge",
    _DECODER: r"(?:dec|decoder|up|single)(?:_\w+)?|output_blocks|downsample(?:rs)?",
    _NORM: r"(?:\w+_)?(?:norm|ln|layernorm)(?:_\w+)?|top_conv|conv_head",
    _POOL: r"(?:global_)?(?:avg_?|average_)?pool(?:ing)?|flatten",
    _DENSE: r"(?:fc|dense|linear|lin|lstm|gru)(?:_\w+)?|classifier",
    _LAST: r"heads?|cls|predictions|final(?:_\w+)?|out(?:c|put)?|\w+_out",
}
"""Where in a network a module of this name usually lies. Any other is in its body."""
_OPERATION = (
    r"conv|bn|fc|dense|linear|(?:max ?)?pool(?:ing)?|relu|lstm|mixed|inception"
    r"|(?:en|de)c(?:oder)?|down|up"
)
_WORDS = re.compile(
    rf"\b(?:{_OPERATION}|(?:dense)?(?:block|layer)|stage|transition|downsample|features|resnet"
    r"|attention|mid(?:dle)?|bottleneck|stem|top|(?:in|out)(?:c|put)?|final|head|cls|token|pre"
    r"|classifier|prediction|(?:layer)?norm|ln|batch|normalization|(?:avg|average) ?pool(?:ing)?"
    r"|global|flatten|dropout|activation|add|gemm|project|lin)s?\b"
)
_PARAMETER = re.compile(r"[./](weight|bias|kernel|scale)(:0)?$")
_OF_A_BLOCK = re.compile(r"(self_?)?att|mlp|ffn|feed_?forward|ln_?\d|norm\d|\w_proj|experts?", re.I)
_PATH = re.compile(r"[\w:~]+(?:[./][\w:~]+)+")
_SIZE = re.compile(r"_?\d+x\d+|(?<=conv|pool|ling|norm)\dd", re.I)
"""The digits of `conv2d` and `3x3` count nothing."""
_FEW = 4
_MOST_PARTS = 6
_NARROWEST = 16
_MOST_ENDS = 100
_SHUFFLED = 0.2
"""The share of steps that go back, above which a list shows no order."""


def _is_spelled_with_modules(text: str) -> bool:
    spaced = re.sub(r"(?<=\d)[a-h]\b|\d", " ", _SIZE.sub("", text).replace("_", " ").lower())
    return not _WORDS.sub("", spaced).strip() and bool(spaced.strip())


@lru_cache(maxsize=100_000)
def is_name(text: str) -> bool:
    """`conv2d_3`, `mid_block` or `model.norm`, but not `conv1_loss`, `head_3` or `runs/exp1`."""
    label = layers.parse(text)
    if len(text) > 200 or " " in text or layers.BARE_HEAD.fullmatch(text):
        return False
    if not _PATH.fullmatch(text):
        is_other = words.usual_name(text) == "layer" or words.is_metric(text)
        is_known = layers.is_end(text) or _is_spelled_with_modules(text)
        return is_known and (text in ("norm", "norm_pre") or not is_other)
    if label.certain or re.search(r"[a-z]\.\d+(\.|$)", text):
        return not layers.names_metric(text)
    if _PARAMETER.search(text) or "/" in text:
        return bool(_PARAMETER.search(text))
    is_end = label.place in layers.ENDS and not _is_measure(text)
    return is_end or _is_spelled_with_modules(text.rpartition(".")[2])


def _is_measure(path: str) -> bool:
    last = path.rpartition(".")[2]
    return words.is_headline(last) or bool(words.split_statistic(last)[1])


def is_counted(text: str) -> bool:
    """`blocks.3` and `conv2` number a network's own modules. `layer_3` may stand beside a
    baseline, and `dense_64` is a width."""
    if not (is_name(text) and (found := re.search(r"\d+", _SIZE.sub("", text)))):
        return False
    has_operation = re.search(rf"(?<![a-z])({_OPERATION})(?![a-z])", text.lower())
    return bool(_PATH.fullmatch(text) or (has_operation and int(found[0]) < _NARROWEST))


def network_in(texts: Collection[str]) -> list[str]:
    """Those that name modules, if they make up a network rather than one of its blocks."""
    roots = {text.partition(".")[0] + "." for text in texts if is_counted(text)}
    found = [
        t for t in texts if is_name(t) or (t[: t.find(".") + 1] in roots and not _is_measure(t))
    ]
    modules = {_PARAMETER.sub("", text) for text in found}
    numbered = [text for text in modules if re.search(r"\d", _SIZE.sub("", text))]
    parts = sum(bool(_OF_A_BLOCK.match(text)) for text in texts)
    are_most = roots and 2 * len(found) > len(texts) > 8 * parts
    return found if are_most and len(numbered) > 1 and _is_whole(modules) else []


def _is_whole(modules: Collection[str]) -> bool:
    """`conv1`, `bn1`, `conv2` and `bn2` are as often the parts of a block."""
    has_stack = any("." in text and layers.parse(text).certain for text in modules)
    sections = {_section(_segments(text)[0]) for text in modules}
    has_end = not sections.isdisjoint({_FIRST, _MIDDLE, _DENSE, _LAST})
    return len(modules) > 2 and (has_stack or has_end or len(modules) > _MOST_PARTS)


def side_of(text: str) -> layers.Place:
    """Where a module with no number lies beside a stack of blocks, as far as its name says."""
    if not is_name(text):
        return "named"
    section = next((own for own in map(_section, _segments(text)) if own != _BODY), _BODY)
    return "first" if section == _FIRST else "last" if section > _DECODER else "named"


def _segments(text: str) -> list[str]:
    """`layers.3` is one."""
    return re.findall(r"[^./]+(?:\.\d+)*", _SIZE.sub("", text))


@lru_cache(maxsize=100_000)
def _section(segment: str) -> int:
    is_numbered = bool(re.search(r"\d", segment))
    if not is_numbered and (place := layers.parse(segment).place) in ("first", "last"):
        return _FIRST if place == "first" else _LAST
    stem = words.plain(re.split(r"\d", segment)[0])
    found = next((rank for rank, own in _SECTIONS.items() if re.fullmatch(own, stem)), _BODY)
    # `norm2` and `Flatten_10` lie where their numbers say.
    return _BODY if is_numbered and found in (_NORM, _POOL) else found


def _name_key(text: str, label: Label, dense: int) -> list[tuple[Any, ...]]:
    # ResNet's `relu` follows `conv1`, but Keras' `conv2d` comes before `conv2d_1`.
    is_first = label.place == "numbered" and not (label.number or label.certain)
    usual = int(not (is_first or _SIZE.search(text)))
    key = []
    for segment in _segments(text):
        stem, section = words.plain(re.split(r"\d", segment)[0]), _section(segment)
        section = dense if section == _DENSE and stem != "classifier" else section
        step = next((i for i, own in enumerate(_STEPS) if re.fullmatch(own, stem)), None)
        number = int(found[0]) if (found := re.search(r"\d{1,18}", segment)) else usual
        key.append((section, stem * (step is None), number, step or 0, words.natural(segment)))
    return key


def _counters(text: str, label: Label, are_modules: bool) -> tuple[str, tuple[float, ...]]:
    """A label's stack, whatever its stage, and where in that it lies."""
    if label.place == "numbered" and not (are_modules and _SIZE.search(text)):
        stages = map(float, re.findall(r"\d+", label.stack))
        return re.sub(r"\d+", "#", label.stack), (*stages, label.number)
    found = re.match(r"(\D*)(\d+)(?:(\D+)(\d+))?", _SIZE.sub("", text))
    if found and (are_modules or label.certain):
        return f"{found[1]}#{found[3]}", (float(found[2]), float(found[4] or 0))
    return "", ()


def in_order(labels: Sequence[Label], texts: Sequence[str]) -> list[int]:
    """As listed, unless the list is sorted or shuffled: then as the names suggest."""
    order = list(range(len(texts)))
    are_modules = words.most(x.certain or is_name(t) for x, t in zip(labels, texts, strict=True))
    counters = [_counters(t, x, are_modules) for x, t in zip(labels, texts, strict=True)]
    stacks: dict[str, list[int]] = {}
    for index in (index for index in order if counters[index][1]):
        stacks.setdefault(counters[index][0], []).append(index)
    rises = {
        stack: [counters[a] < counters[b] for a, b in pairwise(own) if counters[a] != counters[b]]
        for stack, own in stacks.items()
    }
    # A U-Net counts down on its way up, and gradients are listed from the last layer.
    steps = [step for own in rises.values() if any(own) for step in own]
    is_falling = not steps and any(rises.values())
    is_backward = is_falling and side_of(texts[0]) != "first" and side_of(texts[-1]) != "last"
    if are_modules and is_backward and sum(map(len, rises.values())) > _FEW:
        return _with_ends_placed(order[::-1], labels, texts)
    is_shuffled = is_falling or steps.count(False) > _SHUFFLED * len(steps)
    if are_modules and (is_shuffled or is_sorted(texts)):
        return _by_name(labels, texts, is_shuffled)
    for stack, own in stacks.items():
        if any(rises[stack]) or not (are_modules and steps):
            for slot, index in zip(own, sorted(own, key=counters.__getitem__), strict=True):
                order[slot] = index
    return _with_ends_placed(order, labels, texts)


def _by_name(labels: Sequence[Label], texts: Sequence[str], is_shuffled: bool) -> list[int]:
    """A short list may be in the network's order and the alphabet's at once."""
    order = list(range(len(texts)))
    has_decoder = any(_DECODER in map(_section, _segments(text)[:1]) for text in texts)
    has_convolutions = any("conv" in text.lower() for text in texts)
    dense = _BODY if not has_convolutions else _MIDDLE if has_decoder else _DENSE
    known = [i for i in order if is_shuffled or labels[i].certain or is_name(texts[i])]
    by_name = sorted(known, key=lambda i: _name_key(texts[i], labels[i], dense))
    has_its_ends = (by_name[0], by_name[-1]) == (known[0], known[-1])
    is_natural = list(texts) == sorted(texts, key=words.natural)
    if has_its_ends and is_natural and len(texts) <= _MOST_PARTS:
        return order
    moved = dict(zip(known, by_name, strict=True))
    return [moved.get(index, index) for index in order]


def is_sorted(texts: Sequence[str]) -> bool:
    return list(texts) in (sorted(texts), sorted(texts, key=words.natural))


def _with_ends_placed(order: list[int], labels: Sequence[Label], texts: Sequence[str]) -> list[int]:
    """With each end at the edge of its own stack: `decoder.embed_tokens` follows the encoder."""
    ends = {i: x.place for i, x in enumerate(labels) if x.place in ("first", "last")}
    body = [(place, texts[index]) for place, index in enumerate(order) if index not in ends]
    places = {index: float(place) for place, index in enumerate(order)}
    for index, side in ends.items() if body and len(ends) <= _MOST_ENDS else ():
        cuts = [found.end() for found in re.finditer(r"^|[./_]", texts[index])]
        scopes = ([own for own in body if own[1].startswith(texts[index][:n])] for n in cuts[::-1])
        scope = next(filter(None, scopes))
        if side == "first":
            places[index] = min(places[index], scope[0][0] - 0.5)
        # `avgpool` stays before `classifier.0`.
        elif any(place > places[index] and side_of(text) != "last" for place, text in scope):
            places[index] = scope[-1][0] + 0.5
    return sorted(order, key=places.__getitem__)
