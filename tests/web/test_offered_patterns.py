"""The patterns that the data page makes for a user: from named parts, and from a log's lines."""

import pytest

from layerscope.read import patterns
from layerscope.web.correcting import text_parts
from layerscope.web.correcting.log_lines import Log
from read.support import LAYERS, at


@pytest.mark.parametrize(
    ("texts", "names", "pattern"),
    [
        (["x/gpt2/cut3of9", "y/z/t5/cut12of9"], {"gpt2": "model"}, "*/{model}/*"),
        (["a_1.5_L3", "b_0.25_L12"], {"1.5": "lr", "3": "layer"}, "*_{lr}_L{layer}"),
        (["opt-1b_en", "phi-2b_de"], {"opt": "model", "1b": "model"}, "{model}_*"),
        (["pythia-70m-dd-L3", "gpt2-L12"], {"pythia-70m-dd": "m", "3": "layer"}, "{m}-L{layer}"),
        (["{x}_1", "{x}_2"], {"1": "my layer"}, "*x*_{my_layer}"),
    ],
)
def test_named_parts_make_a_pattern_that_gives_them_back(texts, names, pattern):
    parts = text_parts.parts_of(texts)
    typed = [names.get(part.texts[0], "") for part in parts]
    assert text_parts.pattern_of(parts, typed) == pattern
    found = [patterns.compiled(pattern, True).fullmatch(text).groupdict() for text in texts]
    again = text_parts.names_of(parts, {name: [own[name] for own in found] for name in found[0]})
    assert text_parts.pattern_of(parts, again) == pattern


def test_a_numbered_part_keeps_its_name_when_another_is_renamed():
    parts = text_parts.parts_of(["mean_t7", "last_t8"])
    names = text_parts.names_of(parts, {"folder": ["mean", "last"], "folder_2": ["t7", "t8"]})
    typed = ["" if part.is_separator else name for part, name in zip(parts, names, strict=True)]
    assert text_parts.pattern_of(parts, ["pooling", *typed[1:]]) == "{pooling}_t{folder_2}"


def test_lines_that_take_turns_under_a_layer_are_offered_as_one_row():
    blocks = [[f"On layer: {n}", f"| acc | {at(n)} |", f"| loss | {at(n, 1)} |"] for n in LAYERS]
    heading, acc, loss = "On layer: {layer}", "| acc | {acc} |", "| loss | {loss} |"
    assert Log([line for own in blocks for line in own]).offers == [[heading, acc, loss]]
    # Out of turn, a row would take the accuracy of the layer before.
    blocks[3][1:] = blocks[3][:0:-1]
    assert Log([line for own in blocks for line in own]).offers == [[heading, acc], [heading, loss]]


def test_a_line_that_closes_each_block_is_not_offered_as_its_heading():
    lines = [line for n in LAYERS for line in (f"score was {at(n)}", f"Done with layer: {n}")]
    assert Log(lines).offers == []


def test_a_part_that_is_spelled_in_several_ways_keeps_its_name():
    parts = text_parts.parts_of(["plm/layer_1", "plm/cdg_2", "new/cdg_layer_3", "new/ddg_layer_4"])
    columns = {"arm": ["plm", "plm", "new", "new"], "folder": ["", "cdg", "cdg", "ddg"]}
    names = text_parts.names_of(parts, columns | {"layer": ["1", "2", "3", "4"]})
    assert text_parts.pattern_of(parts, names) == "{arm}/{folder}_{layer}"


def test_a_line_with_asterisks_gets_a_pattern_that_reads_it():
    lines = [own for n in LAYERS for own in (f"Layer: {n}", f"Fit (R**2): {at(n)} of all")]
    ((_, pattern),) = Log(lines).offers
    assert patterns.compiled(pattern).fullmatch(lines[3]).groups() == (str(at(1)),)
