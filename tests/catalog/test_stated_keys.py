"""Which tables of a document the `keys` of a layerscope.toml are about."""

import pytest

from read.support import LAYERS, at, curve, declared, expect, only, opened, points

MODELS = {
    name: {str(n): {"acc": at(n, series)} for n in LAYERS}
    for series, name in enumerate(["gpt2", "bert"])
}


@pytest.mark.parametrize("places", [["$.*"], ["$.gpt2", "$.bert"]])
def test_the_keys_of_a_level_may_be_spelled_out(tmp_path, places):
    keys = "\n".join(f'keys."{place}" = "layer"' for place in places)
    study = only(tmp_path, declared({"r.json": MODELS}, keys))
    assert points(study) == expect(("gpt2", "acc"), ("bert", "acc")) and not study.flags


@pytest.mark.parametrize("keys", ['"$.gpt2" = "head", "$.bert" = "layer"', '"$.gpt2" = "layer"'])
def test_what_is_said_of_one_key_of_a_level_does_not_pass_to_the_others(tmp_path, keys):
    flags = " ".join(only(tmp_path, declared({"r.json": MODELS}, f"keys = {{ {keys} }}")).flags)
    assert "“$.gpt2”" in flags and "The numbers in the keys are read as layers" in flags


def test_a_larger_table_with_the_same_key_further_in_is_not_the_one_meant(tmp_path):
    heads = {str(n): [{"head": h, "drop": at(n, h + 1)} for h in range(3)] for n in LAYERS}
    document = {"layers": MODELS["gpt2"], "knocked": {"layers": heads}}
    files = declared({"r.json": document}, 'id = "mine"\nkeys."$.layers" = "layer"')
    assert points(opened(tmp_path, files).studies["mine"]) == expect(["acc"])


def test_the_table_under_a_key_that_became_a_series_is_the_one_corrected(tmp_path):
    document = {
        "baseline_run": {"a": {str(n): {"f1": at(n)} for n in LAYERS}},
        "big": [{"layer": n, "run": k, "loss": at(n, k)} for n in LAYERS for k in range(4)],
    }
    files = declared({"r.json": document}, 'id = "mine"\nkeys."$.baseline_run.a" = "layer"')
    study = opened(tmp_path, files).studies["mine"]
    assert list(points(study).values()) == curve() and not study.flags


def test_other_tables_under_the_keys_stay_studies(tmp_path):
    records = {
        str(n): {"acc": at(n), "heads": [{"head": h, "effect": at(n, h)} for h in range(3)]}
        for n in LAYERS
    }
    files = declared({"r.json": {"kept": records}}, 'keys."$.kept" = "layer"')
    sizes = {next(iter(s.metrics)): len(s.table) for s in opened(tmp_path, files).studies.values()}
    assert sizes == {"effect": 18, "acc": 6}


def test_the_section_that_is_printed_under_stated_keys_can_be_stated_too(tmp_path):
    files = {"r.json": {"probe": {f"at{n}": {"f1": at(n)} for n in LAYERS}, "rates": [0.1, 0.2]}}
    keys = 'id = "mine"\nkeys."$.probe" = "depth"'
    first = opened(tmp_path / "a", declared(files, keys))
    (section,) = first.recipes["mine"].sections
    second = opened(tmp_path / "b", declared(files, f'{keys}\nsections = ["{section}"]'))
    assert points(second.studies["mine"]) == points(first.studies["mine"])
