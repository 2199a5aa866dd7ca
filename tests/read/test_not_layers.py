"""Numbered things that pass for layers, and results that pass for other things."""

import pytest

from read.support import LAYERS, at, catalog_of, curve, expect, only, opened, points, refusal, table


def listed(snapshot):
    return [name for name, study in snapshot.studies.items() if not study.unlisted]


def by_key(keys):
    return {key: {"accuracy": at(n)} for n, key in enumerate(keys)}


@pytest.mark.parametrize(
    ("name", "keys", "is_flagged"),
    [
        ("detection", ["L0_clean", "L1_blatant", "L2_roleplay"], True),
        ("by_layer", ["L0_clean", "L1_blatant", "L2_roleplay"], False),
        ("detection", ["L0_conv", "L1_pool", "L2_dense"], False),
        ("detection", ["L0_early", "L4_middle", "L8_late"], False),
        ("detection", ["L0_cls", "L1_cls", "L2_cls"], False),
    ],
)
def test_numbers_with_a_word_each_may_be_levels(tmp_path, name, keys, is_flagged):
    study = only(tmp_path, {f"{name}.json": by_key(keys)})
    assert any("may number levels" in flag for flag in study.flags) == is_flagged


def test_a_report_on_files_is_no_profile(tmp_path):
    names = [f"attn_knockout_16_{part}.jsonl" for part in ("en", "it", "de", "fr", "es", "pt")]
    report = table(metric="clipped").drop(columns="layer").assign(file=names)
    assert listed(opened(tmp_path, {"report.csv": report, "probe.csv": table()})) == ["probe"]


def test_scores_beside_the_tokens_of_each_text_are_not_by_layer(tmp_path):
    texts = [
        {"id": n, "scores": curve(n, range(size)), "tokens": [f"t{n}{k}" for k in range(size)]}
        for n, size in enumerate([14, 9, 23, 17])
    ]
    files = {"trace.json": {"texts": texts}, "probe.csv": table()}
    assert listed(opened(tmp_path, files)) == ["probe"]


def test_a_count_that_some_layers_lack_is_no_metric(tmp_path):
    tested = [200, None, 200, 200, None, 200]
    assert list(only(tmp_path / "a", {"r.csv": table().assign(n_permutations=tested)}).metrics) == [
        "acc"
    ]
    study = only(tmp_path / "b", {"r.csv": table().assign(n_dead=[3, None, 9, 20, None, 41])})
    assert list(study.metrics) == ["acc", "n_dead"]


def test_columns_of_one_unit_are_offered_as_series_with_their_flat_baseline(tmp_path):
    rows = "".join(f"{n},{40 + 7 * n}%,90%,{95 - n * n}%\n" for n in LAYERS)
    catalog = catalog_of(tmp_path, {"budgets.csv": f"Layer,STR,Uniform,ERK\n{rows}"})
    recipe = catalog.snapshot().recipes["budgets"]
    (offer,) = recipe.offered_in(*recipe.flags)
    found = points(catalog.correct("budgets", **offer.table).studies["budgets"])
    assert [found[name, 2, "value"] for name in ("STR", "Uniform", "ERK")] == [54, 90, 91]


def test_each_file_that_repeats_rows_of_another_is_offered_to_be_left_out(tmp_path):
    files = {}
    for series, split in enumerate(["dev", "test"]):
        files[f"{split}_all.csv"] = table(series, split=split)
        files[f"{split}_chosen_one.csv"] = table(series, layers=[4], split=split)
    catalog = catalog_of(tmp_path, files)
    ((name, recipe),) = catalog.snapshot().recipes.items()
    (offer,) = recipe.offered_in(*recipe.flags)
    study = catalog.correct(name, **offer.table).studies[name]
    assert sorted(study.table["value"]) == sorted(expect(["a"], ["b"]).values())


def test_a_crowd_of_models_from_the_paths_is_flagged(tmp_path):
    tasks = [f"task_{letter}{other}" for letter in "cdefghi" for other in "aeiouy"]
    files = {
        f"{task}-MiniLM-layer-{n}.json": {"ratio": at(n), "f1": at(n, 1)}
        for task in tasks
        for n in (0, 1)
    }
    assert any("The paths give 42 models" in flag for flag in only(tmp_path, files).flags)


def test_a_study_does_not_lack_the_settings_beside_it(tmp_path):
    files = {"rsa_a.txt": table().to_csv(index=False), "rsa_b.txt": ""}
    files["rsa_settings.txt"] = "[settings]\nbatch_size = 200\nmode=normal\n"
    (flag,) = only(tmp_path, files).flags
    assert "rsa_b.txt" in flag and "settings" not in flag


def test_results_that_are_named_after_their_settings_are_missed(tmp_path):
    files = {
        "probe_config_a.csv": table(),
        "probe_config_b.csv": table(1),
        "probe_config_c.csv": "",
    }
    (flag,) = only(tmp_path, files).flags
    assert "probe_config_c.csv" in flag


def test_numbered_experiments_do_not_lack_one_another(tmp_path):
    files = {"stage1.csv": table(), "stage2.csv": table(1, metric="kl"), "stage3.csv": "a,b\nx,1\n"}
    assert [study.flags for study in opened(tmp_path, files).studies.values()] == [(), ()]


def test_a_log_that_is_taken_for_a_bare_matrix_is_told_of_patterns(tmp_path):
    names = ["conv1", "layer1.0.conv1", "layer1.0.conv2"]
    text = "base\n0.16\n" + "".join(
        f"{own}\n{at(n)} 0.0\n{at(n, 1)} 0.4\n" for n, own in enumerate(names)
    )
    assert "give a pattern for its “lines”" in refusal(tmp_path, {"t.txt": text})
