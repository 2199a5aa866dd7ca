"""Reports that a script printed for people to read."""

import pytest

from layerscope.catalog import scan
from layerscope.config.limits import Limits
from read.support import LAYERS, at, expect, only, opened, points, table, write


@pytest.mark.parametrize("heading", ["Layer {}:", "=== layer_{} ===", "Layer {}\n-------"])
def test_a_block_of_values_under_each_layer(tmp_path, heading):
    blocks = [f"{heading.format(n)}\n  acc: {at(n)}\n  loss = {at(n, 1)}\n" for n in LAYERS]
    study = only(tmp_path, {"r.txt": "\n".join([*blocks, "Overall\n  acc: 0.9\n"])})
    assert points(study) == expect(["acc"], ["loss"])


def test_a_value_that_a_block_gives_twice_is_flagged(tmp_path):
    blocks = [f"Layer {n}:\n  acc: {at(n)}\n  acc: {at(n, 1)}\n" for n in LAYERS]
    study = only(tmp_path, {"r.txt": "".join(blocks)})
    assert points(study) == expect(["1", "acc"], ["2", "acc"])
    assert any("Some points have several rows" in flag for flag in study.flags)


def test_a_report_that_only_declared_lines_can_read_is_not_called_half_written(tmp_path):
    rows = "".join(f"depth {n} gave {at(n)}, we think\n" for n in LAYERS)
    lines = 'lines = ["depth {layer} gave {acc}, *"]'
    toml = f'version = 1\n[[study]]\nfiles = ["r.txt"]\n{lines}\n'
    study = only(tmp_path, {"r.txt": f'{rows}"and so\non\n', "layerscope.toml": toml})
    assert points(study) == expect(["acc"])
    assert not study.flags


def printed(form, *series):
    return "".join(form.format(n, *(at(n, s) for s in series)) + "\n" for n in LAYERS)


@pytest.mark.parametrize(
    "start",
    [
        "2025-03-01 12:00:01,123 - probes.train - INFO - ",
        "[12:00:01] ",
        "INFO:root:",
        "[probe] ",
        "trained on ",
    ],
)
def test_a_log_is_read_whatever_comes_before_the_layer(tmp_path, start):
    lines = printed(start + "layer {}: acc={} (loss={})", 0, 1)
    log = f"Loading shards: 100%|##| 2/2\n{lines}Best layer 3: acc=0.99\n"
    assert points(only(tmp_path, {"run.log": log})) == expect(["acc"], ["loss"])


def test_what_comes_before_the_layer_names_series_that_take_turns(tmp_path):
    log = printed("[gpt2] L{0}: acc={1}\n[bert] L{0}: acc={2}", 0, 1)
    study = only(tmp_path, {"slurm-1.out": log})
    assert points(study) == expect(["gpt2", "acc"], ["bert", "acc"])


def test_lines_that_take_turns_for_one_layer_make_one_row(tmp_path):
    log = printed("Layer {0}: acc={1}\nLayer {0}: loss={2}", 0, 1)
    assert points(only(tmp_path, {"run.log": log})) == expect(["acc"], ["loss"])


def test_unlike_blocks_are_metrics_and_a_bare_value_is_named_by_its_heading(tmp_path):
    def log(best):
        return (
            printed("Layer {}: auc {}", 0)
            + f"Detection by layer, steered at {best}:\n"
            + printed("layer {}: {}%", 1)
            + "Transfer accuracy (10 seeds)\n"
            + printed("layer {}: {} [0.01, 0.99]", 2)
        )

    study = only(tmp_path, {"gpt2.log": log(3), "bert.log": log(5)})
    wanted = expect(["auc"], ["detection_steered"], ["transfer_accuracy"])
    assert points(study) == {(m, *key): v for m in ("gpt2", "bert") for key, v in wanted.items()}
    assert points(study, "low")["gpt2", 0, "transfer_accuracy"] == 0.01


def test_an_arrow_gives_a_value_before_and_after(tmp_path):
    study = only(tmp_path, {"run.log": printed("ablate L {}: acc {} -> {}", 0, 1)})
    assert points(study) == expect(["acc_before"], ["acc_after"])


def test_a_log_beside_results_waits_to_be_asked_for(tmp_path):
    files = {"logs/probe.log": printed("Layer {}: acc={}", 1), "results/probe.csv": table()}
    snapshot = opened(tmp_path, files)
    assert points(snapshot.studies["probe"]) == expect(["acc"])
    assert [(s.path, s.is_dismissed) for s in snapshot.skipped] == [("logs/probe.log", True)]
    toml = 'version = 1\n[[study]]\nid = "log"\nfiles = ["logs/*.log"]\n'
    studies = opened(tmp_path, {"layerscope.toml": toml}).studies
    assert points(studies["log"]) == {(n, "acc"): at(n, 1) for n in LAYERS}


def test_a_log_without_lines_by_layer_is_listed_as_skipped(tmp_path):
    snapshot = opened(tmp_path, {"train.log": printed("epoch {}: loss={}", 0)})
    assert not snapshot.studies and snapshot.skipped[0].is_dismissed


def test_a_growing_log_beside_results_is_followed_without_a_scan(tmp_path):
    log = write(tmp_path, {"run.log": "started\n", "r.csv": table()}) / "run.log"
    before = scan.scan([tmp_path], None, Limits())
    log.write_text(printed("Layer {}: acc={}", 0))
    assert scan.restamped(before, [str(log)]) == scan.scan([tmp_path], None, Limits()) != before


def test_a_lone_log_is_read_once_it_has_lines_by_layer(tmp_path):
    log = write(tmp_path, {"run.log": "started\n"}) / "run.log"
    before = scan.scan([tmp_path], None, Limits())
    log.write_text(printed("Layer {}: acc={}", 0))
    assert not before.files and scan.restamped(before, [str(log)]) is None
    assert points(only(tmp_path)) == expect(["acc"])


def test_lines_with_words_before_the_layer_are_flagged_when_they_are_lost(tmp_path):
    text = printed("L{}: auc={}", 0) + printed("read L{}: {} vs {} (n=3/4)", 1, 2)
    study = only(tmp_path, {"r.txt": f"{text}We kept layer 3: it gave 0.5 or so\n"})
    assert points(study) == expect(["auc"])
    assert any("6 are not understood" in flag and "read L0" in flag for flag in study.flags)
