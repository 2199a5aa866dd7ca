"""A join on the data page keeps the numbers of both studies, and downloads as it is shown."""

import pytest

import layerscope
from layerscope.errors import LayerscopeError
from read.support import LAYERS, at, catalog_of, curve, expect, only, points, table, write

BOTH = expect(["gpt2", "acc"], ["bert", "acc"])


def drawn(study):
    return {key: value for key, value in points(study).items() if value == value}


def by_metric(study):
    return {(key[-2], key[-1]): value for key, value in drawn(study).items()}


def headed(header, series=1):
    return table(series).rename(columns={"layer": header})


@pytest.mark.parametrize("order", [("gpt2", "bert"), ("bert", "gpt2")])
@pytest.mark.parametrize("header", ["block_start", "source_layer", "layer_name"])
def test_each_side_has_its_own_header_for_the_layer(tmp_path, header, order):
    files = {"gpt2.csv": table(), "bert.csv": headed(header).assign(kind="probe")}
    files["bert.csv"] = files["bert.csv"].rename(columns={"acc": "kl"})
    study = catalog_of(tmp_path, files).join(*order).built.study
    assert by_metric(study) == expect(["acc"], ["kl"])


@pytest.mark.parametrize(
    "others",
    [
        {"lens.json": {"kl": curve(1)}},
        {"lens.json": {"kl": dict(zip(LAYERS, curve(1), strict=True))}},
        {"lens.json": {"layer": 3, "by_layer": {n: {"kl": at(n, 1)} for n in LAYERS}}},
        {f"lens_layer_{layer}.json": {"kl": at(layer, 1)} for layer in LAYERS},
    ],
    ids=["list", "keys", "beside one stated layer", "paths"],
)
def test_layers_that_have_no_header_are_joined_with_a_column(tmp_path, others):
    catalog = catalog_of(tmp_path, {"probe.csv": table(), **others})
    study = catalog.join("probe", "lens").built.study
    assert by_metric(study) == expect(["acc"], ["kl"])


def test_layers_that_were_picked_by_hand_stay_the_layers(tmp_path):
    catalog = catalog_of(tmp_path, {"gpt2.csv": headed("spot", 0), "bert.csv": headed("site")})
    for key, unread in catalog.snapshot().unread.items():
        catalog.take_step(key, {"roles": {"spot" if "gpt2" in unread.title else "site": "axis"}})
    joined = catalog.join("gpt2", "bert")
    study = catalog.snapshot().studies[joined.id]
    assert points(study) == BOTH and not study.flags


def test_a_label_of_one_sides_layers_still_applies(tmp_path):
    files = {"gpt2.csv": table(), "bert.csv": headed("block_start")}
    files["bert.csv"].loc[5, "block_start"] = 40
    catalog = catalog_of(tmp_path, files)
    catalog.correct("bert", labels={"block_start": {"40": "5"}})
    assert points(catalog.join("gpt2", "bert").built.study) == BOTH


def test_a_join_that_would_leave_out_a_whole_side_is_refused(tmp_path):
    catalog = catalog_of(tmp_path, {"gpt2.csv": table(), "bert.csv": headed("depth_pct")})
    with pytest.raises(LayerscopeError, match="no row of “bert” would be left"):
        catalog.join("gpt2", "bert")
    assert len(catalog.refresh().studies) == 2


def test_what_is_declared_of_the_first_side_holds_in_the_join(tmp_path):
    toml = 'version = 1\n[[study]]\nfiles = ["lens.csv"]\nnames = { d = "kl" }'
    files = {"probe.csv": table(), "lens.csv": table(1, metric="d"), "layerscope.toml": toml}
    catalog = catalog_of(tmp_path, files)
    assert by_metric(catalog.join("lens", "probe").built.study) == expect(["acc"], ["kl"])
    again = only(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert by_metric(again) == expect(["acc"], ["kl"])


@pytest.mark.parametrize("order", [("a_cka", "b_kl"), ("b_kl", "a_cka")])
def test_the_download_has_the_sides_in_the_order_that_they_were_joined_in(tmp_path, order):
    files = {"a_cka.csv": table(metric="cka"), "b_kl.csv": table(1, metric="kl")}
    catalog = catalog_of(tmp_path, files)
    shown = catalog.join(*order).built.study
    again = only(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert again.files == tuple(f"{name}.csv" for name in order)
    assert (list(again.metrics), drawn(again)) == (list(shown.metrics), drawn(shown))


def test_a_guessed_axis_is_still_flagged_in_a_join_until_it_is_confirmed(tmp_path):
    files = {"probe.csv": table(), "train.json": {"loss": curve(1, range(9))}}
    catalog = catalog_of(tmp_path, files)
    joined = catalog.join("probe", "train")
    assert joined.built.study.flags[0].startswith("“train.json”: Nothing numbers the layers")
    assert not catalog.take_step(joined.id, {"roles": {"layer": "axis"}}).built.study.flags


def test_a_section_by_depth_joins_one_by_layer_of_its_file(tmp_path):
    by_depth = [{"depth": n, "kl": at(n, 1)} for n in LAYERS]
    document = {"probe": [{"layer": n, "acc": at(n)} for n in LAYERS], "lens": by_depth}
    study = catalog_of(tmp_path, {"r.json": document}).join("r-probe", "r-lens").built.study
    assert by_metric(study) == expect(["acc"], ["kl"])


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    "others",
    [
        {f"lens/{layer}.json": {"kl": at(layer, 1)} for layer in LAYERS},
        {f"v2/lens/step_9_{layer:02}.json": {"kl": at(layer, 1)} for layer in LAYERS},
        {"lens_by_layer.csv": table(1, metric="kl")[["kl"]]},
        {f"lens/{n}/{own}.json": {"kl": at(n, 1)} for n in LAYERS for own in ("gpt2", "bert")},
    ],
    ids=["bare numbers", "among other numbers", "the order of rows", "above a model"],
)
def test_layers_that_nothing_names_are_joined_with_a_column(tmp_path, others, is_first):
    catalog = catalog_of(tmp_path, {"probe.csv": table(), **others})
    sides = sorted(catalog.snapshot().studies, key="probe".__eq__, reverse=not is_first)
    study = catalog.join(*sides).built.study
    assert by_metric(study) == expect(["acc"], ["kl"])
    assert all(len(study.values(name)) < len(LAYERS) for name in study.dimensions)


def test_a_sweep_that_spells_its_layers_in_two_ways_is_flagged_and_can_be_joined(tmp_path):
    files = {f"plm/cdg_{n}/perf.json": {"f1": at(n)} for n in LAYERS}
    files |= {f"random/cdg_layer_{n}/perf.json": {"f1": at(n, 1)} for n in LAYERS}
    catalog = catalog_of(tmp_path, files)
    related = {name: [*r.related.values()] for name, r in catalog.snapshot().recipes.items()}
    assert related == {"plm-perf": ["random-perf"], "random-perf": ["plm-perf"]}
    study = catalog.join(*related).built.study
    assert points(study) == expect(["plm", "f1"], ["random", "f1"]) and not study.flags
    again = only(tmp_path / "copy", files | {"layerscope.toml": catalog.corrections_toml()})
    assert points(again) == points(study)


@pytest.mark.parametrize("is_before", [True, False])
def test_seeds_below_a_bare_layer_stay_the_seeds_of_a_join(tmp_path, is_before):
    files = {
        f"{side}{n}/{probe}/{run}/perf.json": {"f1": at(n, first + second + third)}
        for side, first in (("plm/cdg_", 0), ("random/cdg_layer_", 4))
        for probe, second in (("lin", 0), ("deep", 2))
        for run, third in (("one", 0), ("two", 1))
        for n in LAYERS
    }
    catalog = catalog_of(tmp_path, files)

    def average(name):
        study = catalog.snapshot().studies[name]
        column = next(own for own in study.dimensions if "two" in study.values(own))
        return catalog.take_step(name, {"roles": {column: "seed"}})

    if is_before:
        average("plm-perf")
    joined = catalog.join("plm-perf", "random-perf")
    joined = joined if is_before else average(joined.id)
    study = catalog.snapshot().studies[joined.id]
    means = [value for series in (0.5, 2.5, 4.5, 6.5) for value in curve(series)]
    assert sorted(layerscope.table(study, "")["value"]) == pytest.approx(means)
    assert not study.flags


def test_a_bare_number_that_was_confirmed_as_the_layer_stays_it_in_a_join(tmp_path):
    files = {f"plm/cdg_{n:02}/perf.json": {"f1": at(n)} for n in LAYERS}
    files |= {f"random/cdg_layer_{n}/perf.json": {"f1": at(n, 1)} for n in LAYERS}
    catalog = catalog_of(tmp_path, files)
    catalog.correct("plm-perf", roles={"folder": "axis"})
    study = catalog.join("plm-perf", "random-perf").built.study
    assert points(study) == expect(["plm", "f1"], ["random", "f1"]) and not study.flags


def test_a_later_folder_with_no_number_takes_no_others_out_of_a_join(tmp_path):
    files = {f"plm/cdg_{n}/perf.json": {"f1": at(n)} for n in LAYERS}
    files |= {f"random/cdg_layer_{n}/perf.json": {"f1": at(n, 1)} for n in LAYERS}
    catalog = catalog_of(tmp_path, files)
    catalog.join("plm-perf", "random-perf")
    write(tmp_path / "r", {"plm/cdg_final/perf.json": {"f1": 0.9}})
    (study,) = catalog.refresh().studies.values()
    assert sorted(study.table["value"]) == curve() + curve(1)
    assert "at no layer: 1 left out" in " ".join(study.flags)


def test_two_bare_numbers_are_not_chosen_between_for_a_join(tmp_path):
    files = {f"lens/{seed}/{n}.json": {"kl": at(n, seed)} for seed in range(3) for n in LAYERS}
    catalog = catalog_of(tmp_path, files | {"probe.csv": table()})
    with pytest.raises(LayerscopeError, match="no row of"):
        catalog.join("probe", "lens")
