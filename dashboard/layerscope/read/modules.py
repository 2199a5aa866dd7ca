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
_BODY, _DENSE = 1, 6
_SECTIONS = {
    0: r"inc?|\w+_in|cnn|conv_layers|feature_extractor|vision\w*|visual|shared|\w+_token",
    2: r"mid(?:dle)?(?:_blocks?)?|bottleneck|bridge",
    3: r"(?:dec|decoder|up|single)(?:_\w+)?|output_blocks|downsample(?:rs)?",
    4: r"(?:\w+_)?(?:norm|ln|layernorm)(?:_\w+)?|top_conv|conv_head",
    5: r"(?:global_)?(?:avg|average)_?pool(?:ing)?|flatten",
    _DENSE: r"(?:fc|dense|linear|lin)(?:_\w+)?|classifier",
    7: r"heads?|cls|predictions|final(?:_\w+)?|out(?:c|put)?|\w+_out",
}
"""Where in a network a module of this name usually lies. Any other is in its body."""
_OTHER_WORDS = r"enc(oder)?|down|features|input|hidden|stem|pre|project|lstm|gru|weight|bias|kernel"
_OF_A_BLOCK = re.compile(r"(self_?)?att|mlp|ffn|feed_?forward|ln_?\d|norm\d|\w_proj|experts?", re.I)
_PATH = re.compile(r"[\w:~]+(?:[./][\w:~]+)+")
_SIZE = re.compile(r"_?\d+x\d+|(?<=conv|pool|ling|norm)\dd", re.I)
"""The digits of `conv2d` and `3x3` count nothing."""
_FEW = 4
_SHUFFLED = 0.2
"""The share of steps that go back, above which a list shows no order."""


def _stem(segment: str) -> str:
    return re.sub(r"(?<=\d)[a-h]\b", "", _SIZE.sub("", segment).replace("_", " "))


@lru_cache(maxsize=1000)
def _is_word(word: str) -> bool:
    return any(re.fullmatch(own, word) for own in (*_STEPS, *_SECTIONS.values(), _OTHER_WORDS))


@lru_cache(maxsize=100_000)
def is_name(text: str) -> bool:
    """`conv2d_3`, `mid_block` or `model.norm`, but not `conv1_loss` or `train.loss`."""
    if len(text) > 200 or " " in text or not (own := re.findall("[a-z]+", _stem(text).lower())):
        return False
    if not _PATH.fullmatch(text):
        is_known = layers.is_end(text) or _is_word("_".join(own)) or all(map(_is_word, own))
        return is_known and not (own[1:] and words.is_metric(text))
    if layers.parse(text).certain:
        return not layers.names_metric(text)
    *outer, last = re.split(r"[./]", text)
    is_measure = words.is_headline(last) or bool(words.split_statistic(last)[1])
    is_tag = "/" in text and any("_" in part and words.is_metric(part) for part in (*outer, last))
    is_known = layers.parse(text).place not in ("named", "none") or any(map(_is_word, own))
    return is_known and not (is_measure or is_tag)


def network_in(texts: Collection[str]) -> list[str]:
    """Those that name modules, if they make up a network rather than one of its blocks."""
    found = list(filter(is_name, texts))
    modules = {re.sub(r"[./](weight|bias|kernel)(:0)?$", "", text) for text in found}
    numbered = [text for text in modules if re.search(r"\d", _SIZE.sub("", text))]
    parts = sum(bool(_OF_A_BLOCK.match(text)) for text in texts)
    is_whole = 2 * len(found) > len(texts) > 8 * parts
    return found if is_whole and len(modules) > 2 and len(numbered) > 1 else []


def side_of(text: str) -> layers.Place:
    """Where a module with no number lies beside a stack of blocks, as far as its name says."""
    if not is_name(text):
        return "named"
    sections = [own for own in map(_section, _segments(text)) if own != _BODY]
    return "named" if not sections or sections[0] in (2, 3) else "last" if sections[0] else "first"


def _segments(text: str) -> list[str]:
    """`layers.3` is one."""
    return re.findall(r"[^./]+(?:\.\d+)*", _SIZE.sub("", text))


@lru_cache(maxsize=100_000)
def _section(segment: str) -> int:
    is_numbered = bool(re.search(r"\d", segment))
    if not is_numbered and (place := layers.parse(segment).place) in ("first", "last"):
        return 0 if place == "first" else max(_SECTIONS)
    stem = words.plain(re.split(r"\d", segment)[0])
    found = next((rank for rank, own in _SECTIONS.items() if re.fullmatch(own, stem)), _BODY)
    # `norm2` and `Flatten_10` lie where their numbers say.
    return _BODY if is_numbered and found in (4, 5) else found


def _name_key(text: str, label: Label, has_convolutions: bool) -> list[tuple[Any, ...]]:
    # ResNet's `relu` follows `conv1`, but Keras' `conv2d` comes before `conv2d_1`.
    is_first = label.place == "numbered" and not (label.number or label.certain)
    usual = int(not (is_first or _SIZE.search(text)))
    key = []
    for segment in _segments(text):
        stem, section = words.plain(re.split(r"\d", segment)[0]), _section(segment)
        if section == _DENSE and stem != "classifier" and not has_convolutions:
            section = _BODY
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
    if are_modules and is_falling and sum(map(len, rises.values())) > _FEW:
        return _with_ends_placed(order[::-1], labels, texts)
    is_shuffled = is_falling or steps.count(False) > _SHUFFLED * len(steps)
    if are_modules and (is_shuffled or is_sorted(texts)):
        has_convolutions = any("conv" in text.lower() for text in texts)
        return sorted(order, key=lambda i: _name_key(texts[i], labels[i], has_convolutions))
    for stack, own in stacks.items():
        if any(rises[stack]) or not (are_modules and steps):
            for slot, index in zip(own, sorted(own, key=counters.__getitem__), strict=True):
                order[slot] = index
    return _with_ends_placed(order, labels, texts)


def is_sorted(texts: Sequence[str]) -> bool:
    return list(texts) in (sorted(texts), sorted(texts, key=words.natural))


def _with_ends_placed(order: list[int], labels: Sequence[Label], texts: Sequence[str]) -> list[int]:
    """With each end at the edge of its own stack: `decoder.embed_tokens` follows the encoder."""
    ends = {i: x.place for i, x in enumerate(labels) if x.place in ("first", "last")}
    body = [(place, texts[index]) for place, index in enumerate(order) if index not in ends]
    places = {index: float(place) for place, index in enumerate(order)}
    for index, side in ends.items() if body else ():
        cuts = [found.end() for found in re.finditer(r"^|[./_]", texts[index])]
        scopes = ([own for own in body if own[1].startswith(texts[index][:n])] for n in cuts[::-1])
        scope = next(filter(None, scopes))
        if side == "first":
            places[index] = min(places[index], scope[0][0] - 0.5)
        # `avgpool` stays before `classifier.0`.
        elif any(place > places[index] and side_of(text) != "last" for place, text in scope):
            places[index] = scope[-1][0] + 0.5
    return sorted(order, key=places.__getitem__)
