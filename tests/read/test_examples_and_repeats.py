"""Rows that would be scored or averaged wrongly as they stand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import layerscope
from layerscope.config.limits import Limits
from layerscope.read.build import build, detect
from layerscope.read.declarations import Settings
from read.support import at, curve, declared, members_of, only, points

pytestmark = pytest.mark.filterwarnings("ignore::layerscope.LayerscopeWarning")


def scores(first=0, gain=1.0, **constants):
    rows = pd.MultiIndex.from_product(
        [range(3), range(first, first + 60)], names=["layer", "example"]
    )
    rows = rows.to_frame(False).assign(label=lambda own: own["example"] % 2, **constants)
    noise = np.random.default_rng(first).normal(size=len(rows))
    return rows.assign(score=1 / (1 + np.exp(noise - gain * (2 * rows["label"] - 1))))


def predictions():
    rows = scores()
    return rows.assign(prediction=(rows["score"] > 0.5).astype(int))


def accuracy(rows):
    return (rows["label"] == rows["prediction"]).groupby(rows["layer"]).mean().tolist()


def auroc(rows):
    return [roc_auc_score(own["label"], own["score"]) for _, own in rows.groupby("layer")]


def folds(name="fold", count=5):
    rows = pd.MultiIndex.from_product([range(count), range(4)], names=[name, "layer"]).to_frame(
        False
    )
    return rows.assign(accuracy=np.random.default_rng(0).uniform(0.6, 0.8, len(rows)).round(3))


def values(study, view="", column="value"):
    return pytest.approx(layerscope.table(study, view)[column].tolist())


def offered(tmp_path, rows):
    """The study under the one correction that a flag offers."""
    members = members_of(tmp_path, {"r.csv": rows})
    (offer,) = (own for own in detect(members, Settings(), Limits()).alternatives if own.flag)
    study = build(members, Settings(**offer.table), Limits()).study
    assert not study.flags
    return replace(study, id="r")


@pytest.mark.parametrize("name", ["r.csv", "r.json"])
def test_a_predicted_line_break_is_a_wrong_answer(tmp_path, name):
    rows = predictions().drop(columns="score")
    rows = rows.assign(label=" Paris", prediction=np.where(rows["example"] < 45, "\n", " Paris"))
    study = only(tmp_path, {name: rows if name == "r.csv" else rows.to_dict("records")})
    assert values(study, "metric=accuracy") == [0.25] * 3


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("set", "train", "test"),
        ("is_train", "true", "false"),
        ("is_test", 0, 1),
        ("subset", "Training", "Testing"),
        ("source", "train", "heldout"),
        ("probe", "mlp", "linear"),
    ],
)
def test_rows_of_two_runs_are_not_scored_together_for_having_their_own_ids(name, train, test):
    held_out = scores(60, 0.2, **{name: test})
    study = layerscope.load(pd.concat([scores(0, 3, **{name: train}), held_out]))
    assert name in study.dimensions and not study.example_dimensions
    assert values(study, f"metric=auroc&where.{name}={test}") == auroc(held_out)


def test_a_setting_with_its_own_ids_is_flagged_and_can_be_filtered(tmp_path):
    rows = pd.concat([scores(0, 3, alpha=0), steered := scores(60, 0.2, alpha=8)])
    for study in (layerscope.load(rows), offered(tmp_path, rows)):
        assert values(study, "metric=auroc&where.alpha=8") == auroc(steered)


def test_an_attribute_reaches_a_metric_that_is_scored():
    rows = pd.concat([scores(model="gpt2", family="gpt"), scores(gain=2, model="t5", family="t")])
    study = layerscope.load(rows, roles={"family": "attribute"})
    found = layerscope.table(study, "metric=auroc&color=family")
    assert dict(zip(found["model"], found["family"], strict=True)) == {"gpt2": "gpt", "t5": "t"}


@pytest.mark.parametrize("coding", [{0: -1, 1: 1}, {0: 1, 1: 2}])
def test_labels_in_another_coding_are_mended_in_one_step(tmp_path, coding):
    rows = predictions().drop(columns="score")
    study = offered(tmp_path, rows.assign(label=rows["label"].map(coding)))
    assert values(study, "metric=accuracy") == accuracy(rows)


def test_a_label_to_be_ignored_is_mended_in_one_step(tmp_path):
    rows = predictions().drop(columns="score")
    study = offered(tmp_path, rows.assign(label=rows["label"].mask(rows["example"] < 9, -100)))
    assert values(study, "metric=accuracy") == accuracy(rows[rows["example"] >= 9])


def test_the_confidence_of_a_prediction_gives_no_auroc():
    rows = predictions()
    sure = rows.assign(score=np.maximum(rows["score"], 1 - rows["score"]))
    assert "auroc" not in layerscope.load(sure).metrics
    high = layerscope.load(rows.assign(score=0.5 + rows["score"] / 2))
    assert values(high, "metric=auroc") == auroc(rows)


@pytest.mark.parametrize("fold", [None, -1])
def test_a_saved_mean_is_no_further_fold(tmp_path, fold):
    means = folds().groupby("layer", as_index=False)["accuracy"].mean().round(3).assign(fold=fold)
    study = only(tmp_path / "a", {"r.csv": pd.concat([folds(), means])})
    assert values(study, column="n") == [5] * 4 and "mean of the others" in study.flags[0]
    other = only(tmp_path / "b", {"r.csv": pd.concat([folds(), means.assign(accuracy=0.9)])})
    assert values(other, column="n") == [6] * 4 and "one more" in other.flags[0]
    more = only(
        tmp_path / "c", {"r.csv": pd.concat([folds(), means.assign(auroc=means["accuracy"] + 0.1)])}
    )
    assert values(more, "metric=auroc") == (means["accuracy"] + 0.1).tolist() and more.flags


def test_renamed_folds_keep_their_band(tmp_path):
    renamed = only(tmp_path, declared({"r.csv": folds()}, 'names = { fold = "part" }'))
    plain = layerscope.table(layerscope.load(folds()))
    assert renamed.repeats == ("part",) and values(renamed, column="high") == plain["high"].tolist()


def test_replicates_under_another_name_get_their_percentiles(tmp_path):
    upper = folds(count=200).groupby("layer")["accuracy"].quantile(0.975).tolist()
    assert values(layerscope.load(folds("bootstrap_seed", 200)), column="high") == upper
    assert values(offered(tmp_path, folds("replicate", 200)), column="high") == upper


def test_runs_of_very_different_sizes_are_flagged():
    rows = folds("run", 3)
    assert "n_train" in layerscope.load(rows.assign(n_train=10 ** (rows["run"] + 2))).flags[0]
    assert not layerscope.load(rows.assign(n_train=800 + rows["run"])).flags


def test_a_rerun_can_be_left_out(tmp_path):
    files = {"r.csv": pd.concat([folds(), folds(count=1).assign(accuracy=0.99)])}
    study = only(tmp_path, declared(files, 'without = { occurrence = ["2"] }'))
    assert values(study) == folds().groupby("layer")["accuracy"].mean().tolist()
    assert not study.flags


def test_a_part_of_the_layers_labels_can_be_left_out(tmp_path):
    parts = [scores(gain=gain, part=part) for gain, part in ((1, "attn"), (2, "mlp"))]
    rows = pd.concat(parts)
    rows["layer"] = "blocks." + rows["layer"].astype(str) + "." + rows.pop("part")
    study = only(tmp_path, declared({"r.csv": rows}, 'without = { component = ["attn"] }'))
    assert study.values("component") == ["mlp"] and values(study, "metric=auroc") == auroc(parts[1])


@pytest.mark.parametrize(
    ("role", "name"), [("seed", "seed"), ("fold", "fold"), ("repeat", "axis_0")]
)
def test_an_unnamed_axis_is_called_after_its_kind_of_repeat(tmp_path, role, name):
    files = {"acc.npy": np.array([curve(n) for n in range(3)])}
    study = only(tmp_path, declared(files, f'roles.axis_0 = "{role}"'))
    assert study.repeats == (name,) and points(study)["2", 4, "acc"] == at(4, 2)
