"""Two spreads of one kind: one makes the band, and the other is never lost without a word."""

import pandas as pd
import pytest

import layerscope
from read.support import LAYERS, curve, declared, only, opened, points, table

ONE, OTHER = [0.011, 0.012, 0.013, 0.014, 0.015, 0.016], [0.021, 0.022, 0.023, 0.024, 0.025, 0.026]


def drawn(study, metric):
    return layerscope.table(study, f"metric={metric}")["value"].tolist()


@pytest.mark.parametrize(
    ("columns", "kind"),
    [
        ({"acc_std": ONE, "std": OTHER}, "std"),
        ({"std": OTHER, "acc_std": ONE}, "std"),
        ({"acc_sem": ONE, "acc_stderr": OTHER}, "sem"),
    ],
)
def test_the_spread_that_names_its_metric_is_the_band_and_both_can_be_drawn(
    tmp_path, columns, kind
):
    study = only(tmp_path, {"r.csv": table().assign(**columns)})
    assert study.table[kind].tolist() == ONE
    assert {name: drawn(study, name) for name in columns} == columns


def test_a_declared_spread_comes_first(tmp_path):
    files = {"r.csv": table().assign(acc_std=OTHER, wobble=ONE)}
    study = only(tmp_path, declared(files, 'roles = {wobble = "std"}'))
    assert study.table["std"].tolist() == ONE and drawn(study, "acc_std") == OTHER


def test_the_ends_of_two_intervals_are_not_mixed(tmp_path):
    rows = table().assign(acc_low=0.01, low=0.02, high=0.8, acc_high=0.9)
    study = only(tmp_path, {"r.csv": rows})
    assert study.table[["low", "high"]].drop_duplicates().to_numpy().tolist() == [[0.01, 0.9]]


def test_a_metrics_own_count_comes_before_the_common_one(tmp_path):
    rows = table().assign(acc_std=ONE, acc_n=3, f1=curve(1), f1_std=OTHER, n=5)
    counts = only(tmp_path, {"r.csv": rows}).table.groupby("metric")["n"].max()
    assert counts.to_dict() == {"acc": 3, "f1": 5}


def test_spreads_that_fill_different_rows_make_one_band(tmp_path):
    rows = pd.concat([table(model="a").assign(acc_std=ONE), table(1, model="b").assign(std=OTHER)])
    assert only(tmp_path, {"r.csv": rows}).table["std"].tolist() == ONE + OTHER


def test_a_plus_minus_that_makes_no_band_is_said_to_be_unused(tmp_path):
    rows = table().assign(acc=[f"{a} ± {b}" for a, b in zip(curve(), OTHER, strict=True)])
    scores = "".join(f"{n // 2},{'ab'[n % 2]},{n % 2},0.{n + 1} ± 0.01\n" for n in range(6))
    files = {"both": rows.assign(acc_err=ONE), "scores": "layer,example,label,score\n" + scores}
    found = {n: opened(tmp_path / n, {"r.csv": own}) for n, own in (files | {"one": rows}).items()}
    said = {name: " ".join(own.recipes["r"].not_used) for name, own in found.items()}
    assert found["both"].studies["r"].table["spread"].tolist() == ONE
    assert "± or interval in the cells of “acc”" in said["both"]
    assert "± or interval in the cells of “score”" in said["scores"] and not said["one"]


def test_an_interval_may_have_its_metric_between_ci_and_the_end(tmp_path):
    rows = table(2, metric="accuracy").assign(f1=curve(2))
    rows = rows.assign(ci_accuracy_lower=curve(1), ci_accuracy_upper=curve(3))
    study = only(tmp_path, {"r.csv": rows.assign(ci_f1_lower=curve(0), ci_f1_upper=curve(4))})
    assert list(study.metrics) == ["accuracy", "f1"]
    lows = points(study, "low")
    assert [lows[n, "accuracy"] for n in LAYERS] == curve(1)
    assert [lows[n, "f1"] for n in LAYERS] == curve(0)


def test_a_metric_whose_name_starts_with_ci_keeps_its_interval(tmp_path):
    rows = table(2, metric="ci_score").assign(ci_score_low=curve(1), ci_score_high=curve(3))
    lows = points(only(tmp_path, {"r.csv": rows.assign(acc=curve(5))}), "low")
    assert [lows[n, "ci_score"] for n in LAYERS] == curve(1)
