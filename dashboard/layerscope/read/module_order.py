"""The order of layers that have no single numbering."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from layerscope.read import words
from layerscope.read.layers import Label
from layerscope.read.modules import (
    BODY,
    DECODER,
    DENSE,
    MIDDLE,
    SIZE,
    is_name,
    section_of,
    segments_of,
    side_of,
    stem_of,
)

_STEPS = (
    r"(?:patch_?)?embed|convs?|resnets",
    r"bns?|batch_?norm(?:alization)?",
    r"relu|gelu|act(?:ivation)?|attentions",
    r"(?:max_?)?pool(?:ing)?|dropout|add",
    r"layers?|(?:dense)?blocks?|stages?|mixed|inception|res|fc|dense|linear|gemm|flatten",
    r"transition|norm",
)
"""Modules of one number, in their usual order."""
_EXPORTED = re.compile(r"(/\D*[a-z]\.)(\d+)/")
_RANGE = re.compile(r"\d+-\d+")
_FEW = 4
_SHORT = 6
_MOST_ENDS = 100
_SHUFFLED = 0.2
"""The share of steps that go back, above which a list shows no order."""


def in_order(labels: Sequence[Label], texts: Sequence[str]) -> list[int]:
    """As listed, unless the list is sorted or shuffled: then as the names suggest."""
    order = list(range(len(texts)))
    if all(map(_RANGE.fullmatch, texts)) and is_sorted(texts):
        return sorted(order, key=lambda index: words.natural(texts[index]))
    if _are_shuffled_exports(texts):
        return _by_name(labels, texts, is_shuffled=True)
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


def _are_shuffled_exports(texts: Sequence[str]) -> bool:
    """ONNX paths such as `/model.4/conv/Conv`, sorted by their error. Only blocks show an order."""
    found = [own for own in map(_EXPORTED.match, texts) if own]
    if 2 * len(found) <= len(texts) or len({own[1] for own in found}) > _FEW:
        return False
    rises: dict[str, list[bool]] = {}
    for a, b in (pair for pair in pairwise(found) if pair[0][1] == pair[1][1]):
        rises.setdefault(a[1], []).extend([int(a[2]) < int(b[2])] * (a[2] != b[2]))
    # A decoder may count down, but does not go back and forth.
    fewer = ((min(own.count(True), own.count(False)), len(own)) for own in rises.values())
    return any(count > max(_SHUFFLED * steps, 1) for count, steps in fewer)


def _name_key(text: str, label: Label, dense: int) -> list[tuple[Any, ...]]:
    # ResNet's `relu` follows `conv1`, but Keras' `conv2d` comes before `conv2d_1`.
    is_first = label.place == "numbered" and not (label.number or label.certain)
    is_first = is_first and not re.search(r"\.0(\.|$)", text)
    usual = int(not (is_first or SIZE.search(text)))
    key = []
    for segment in segments_of(text):
        stem, section = stem_of(segment), section_of(segment)
        section = dense if section == DENSE and stem != "classifier" else section
        step = next((i for i, own in enumerate(_STEPS) if re.fullmatch(own, stem)), None)
        number = int(found[0]) if (found := re.search(r"\d{1,18}", segment)) else usual
        key.append((section, stem * (step is None), number, step or 0, words.natural(segment)))
    return key


def _counters(text: str, label: Label, are_modules: bool) -> tuple[str, tuple[float, ...]]:
    """A label's stack, whatever its stage, and where in that it lies."""
    if label.place == "numbered" and not (are_modules and SIZE.search(text)):
        stages = map(float, re.findall(r"\d+", label.stack))
        return re.sub(r"\d+", "#", label.stack), (*stages, label.number)
    found = re.match(r"(\D*)(\d+)(?:(\D+)(\d+))?", SIZE.sub("", text))
    if found and (are_modules or label.certain):
        return f"{found[1]}#{found[3]}", (float(found[2]), float(found[4] or 0))
    return "", ()


def _by_name(labels: Sequence[Label], texts: Sequence[str], is_shuffled: bool) -> list[int]:
    """A short list may be in the network's order and the alphabet's at once."""
    order = list(range(len(texts)))
    has_decoder = any(DECODER in map(section_of, segments_of(text)[:1]) for text in texts)
    has_convolutions = any("conv" in text.lower() for text in texts)
    # A lone `fc` is the head, also after blocks that do not say what they hold.
    is_head = [text.lower() for text in texts if section_of(text) == DENSE] == ["fc"]
    is_last = has_convolutions or (is_head and not has_decoder)
    dense = BODY if not is_last else MIDDLE if has_decoder else DENSE
    known = [i for i in order if is_shuffled or labels[i].certain or is_name(texts[i])]
    by_name = sorted(known, key=lambda i: _name_key(texts[i], labels[i], dense))
    has_its_ends = (by_name[0], by_name[-1]) == (known[0], known[-1])
    is_natural = list(texts) == sorted(texts, key=words.natural)
    if has_its_ends and is_natural and len(texts) <= _SHORT:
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
