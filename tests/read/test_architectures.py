"""The layer axis of networks that are more than one stack of blocks."""

import json
import random

import pandas as pd
import pytest

import layerscope
from read.support import at, declared, only, opened, table


def staged(form, lengths, start=0):
    stages = enumerate(lengths, start)
    return [form.format(s, b) for s, length in stages for b in range(start, start + length)]


def numbered(form, count):
    return [form.format(number) for number in range(count)]


NETWORKS = {
    "swin": ["patch_embed.proj", *staged("layers.{}.blocks.{}", [2, 2, 6, 2]), "head.fc"],
    "convnext": staged("features.{}.{}", [3, 3, 11, 3]),
    "keras vgg": [*staged("block{}_conv{}", [2, 2, 3], 1), "flatten", "fc1", "fc2", "predictions"],
    "keras resnet": staged("conv{}_block{}_out", [3, 4, 6, 3], 1),
    "resnet": ["conv1", "bn1", *staged("layer{}.{}", [3, 4], 1), "avgpool", "fc"],
    "inception": ["Conv2d_1a_3x3", "Conv2d_2a_3x3", "Mixed_5b", "Mixed_5c", "Mixed_6a", "fc"],
    "lenet": ["conv1", "bn1", "pool1", "conv2", "bn2", "pool2", "conv3", "fc1", "fc2", "fc3"],
    "keras": ["conv2d", "max_pooling2d", "conv2d_1", "max_pooling2d_1", "flatten", "dense"],
    "u-net": ["conv_in", *numbered("down_{}", 4), "mid_block", *numbered("up_{}", 4), "conv_out"],
    "t5": [
        *("encoder.embed_tokens", *numbered("encoder.block.{}", 12), "encoder.final_layer_norm"),
        *("decoder.embed_tokens", *numbered("decoder.block.{}", 12), "decoder.final_layer_norm"),
        "lm_head",
    ],
}


def rows(pairs):
    return {"r.csv": pd.DataFrame(pairs, columns=["module", "grad_norm"])}


SAVED = {
    "in order": rows,
    "by name": lambda pairs: rows(sorted(pairs)),
    "keys": lambda pairs: {"grad_norm.json": json.dumps(dict(pairs))},
    "sorted keys": lambda pairs: {"grad_norm.json": json.dumps(dict(pairs), sort_keys=True)},
    "columns": lambda pairs: {"grad_norm.csv": pd.DataFrame([{"model": "a", **dict(pairs)}])},
}


def measured(names):
    return [(name, at(place)) for place, name in enumerate(names)]


def drawn(study):
    ordered = study.table.sort_values("layer", kind="stable")
    assert ordered["layer"].is_unique
    return list(zip(ordered["layer_label"], ordered["value"], strict=True))


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("network", NETWORKS)
def test_modules_lie_in_the_order_in_which_they_run(tmp_path, network, saved):
    pairs = measured(NETWORKS[network])
    study = only(tmp_path, SAVED[saved](pairs))
    assert drawn(study) == pairs
    assert "no single numbering" in study.flags[0]


@pytest.mark.parametrize("network", ["swin", "convnext", "keras resnet", "t5"])
@pytest.mark.parametrize("shuffle", [random.Random(0).shuffle, list.reverse])
def test_an_order_that_is_not_the_files_is_said(tmp_path, network, shuffle):
    pairs = measured(NETWORKS[network])
    shuffle(listed := list(pairs))
    snapshot = opened(tmp_path, rows(listed))
    assert drawn(snapshot.studies["r"]) == pairs
    [flag] = snapshot.studies["r"].flags
    assert "guessed from their names" in flag
    assert {"order": "file"} in [a.table for a in snapshot.recipes["r"].alternatives if a.flag]


def test_a_decoder_that_counts_down_keeps_its_order(tmp_path):
    pairs = measured(["enc1", "enc2", "enc3", "bottleneck", "dec3", "dec2", "dec1"])
    assert drawn(only(tmp_path, rows(pairs))) == pairs


def test_the_parts_of_staged_blocks_make_curves_through_all_stages(tmp_path):
    blocks = staged("layers.{}.blocks.{}", [2, 3])
    parts = list(enumerate(["attn.qkv", "mlp.fc1"]))
    pairs = [(f"{b}.{part}", at(x, n)) for x, b in enumerate(blocks) for n, part in parts]
    table = only(tmp_path, rows([*pairs, ("head.fc", 0.9)])).table
    for n, part in parts:
        own = table[table["component"] == part]
        assert list(zip(own["layer"], own["value"], strict=True)) == [
            (x, at(x, n)) for x in range(5)
        ]


@pytest.mark.parametrize("form", ["block.{}.layer.{}", "layers.{}.{}", "layers.{}.experts.{}"])
def test_the_numbered_parts_of_a_block_are_no_stages(tmp_path, form):
    study = only(tmp_path, rows(measured(staged(form, [2, 2, 2]))))
    assert study.table["layer"].tolist() == [0, 0, 1, 1, 2, 2] and not study.flags


def test_stages_can_be_the_axis(tmp_path):
    write = rows(measured(staged("layers.{}.blocks.{}", [2, 1])))
    study = only(tmp_path, declared(write, 'order = "number"'))
    assert study.table["layer"].tolist() == [0, 0, 1]


@pytest.mark.parametrize("other", ["transformer.h.{}", "base_model.model.model.layers.{}"])
def test_models_keep_their_own_layer_numbers(tmp_path, other):
    records = [("a", "model.embed_tokens", -1), *(("a", f"model.layers.{n}", n) for n in range(9))]
    records += [("b", other.format(n), n) for n in (4, 8)]
    study = only(tmp_path, {"r.csv": pd.DataFrame(records, columns=["model", "module", "loss"])})
    assert study.table["layer"].tolist() == study.table["value"].tolist()
    assert study.dimensions == ("model",) and not study.flags


def test_an_encoder_is_not_offered_as_a_repeat_of_its_decoder(tmp_path):
    pairs = measured([*numbered("blocks.{}", 3), *numbered("decoder_blocks.{}", 2)])
    study = only(tmp_path, rows(pairs))
    assert study.table["stack"].tolist() == ["blocks"] * 3 + ["decoder_blocks"] * 2
    assert study.table["layer"].tolist() == [0, 1, 2, 0, 1] and "numberings" in study.flags[0]
    assert drawn(only(tmp_path, declared({}, 'order = "name"'))) == pairs


@pytest.mark.parametrize(
    ("names", "layers"),
    [
        ("token_embd.weight blk.0.attn_q.weight blk.1.attn_q.weight output.weight", [-1, 0, 1, 2]),
        ("cls_token norm_pre blocks.0 blocks.1 blocks.2 blocks.3 head.fc", [-2, -1, 0, 1, 2, 3, 4]),
        ("embed_tokens layers.0 layers.1 emb_layer_norm_after", [-1, 0, 1, 2]),
        ("dense dense_1 dense_2", [0, 1, 2]),
        ("0.weight 0.bias 2.weight 2.bias", [0, 0, 2, 2]),
    ],
)
def test_no_module_beside_one_stack_is_left_out(tmp_path, names, layers):
    study = only(tmp_path, rows(measured(names.split())))
    assert study.table["layer"].tolist() == layers and not study.flags


def test_the_parts_of_a_block_are_no_network(tmp_path):
    parts = ["attn.qkv", "mlp.fc1", "mlp.fc2", "mlp.fc3"]
    document = {f"layer_{n}": {part: at(n, i) for i, part in enumerate(parts)} for n in range(3)}
    study = only(tmp_path, {"grad_norm.json": json.dumps(document)})
    assert sorted(study.table["layer"]) == [n for n in range(3) for _ in parts]


def test_files_of_modules_that_are_not_drawn_are_said(tmp_path):
    names = ["conv1", "layer1", "layer2", "fc"]
    files = {f"{name}.json": json.dumps({"accuracy": value}) for name, value in measured(names)}
    [study] = opened(tmp_path, files).studies.values()
    assert "“conv1.json”, “fc.json” (a table like the others" in study.flags[0]


@pytest.mark.parametrize(
    "names", [NETWORKS["u-net"], ["cls_token", "pos_embed", *numbered("blocks.{}", 4)]]
)
def test_both_axes_of_a_matrix_have_one_order(tmp_path, names):
    records = sorted((a, b, float(a == b)) for a in names for b in names)
    frame = pd.DataFrame(records, columns=["layer_a", "layer_b", "cka"])
    assert list(only(tmp_path, {"r.csv": frame}).table["layer_2"].cat.categories) == names


def test_a_list_of_labels_names_both_axes_of_its_matrix(tmp_path):
    labels = ["Stem", "Block 0", "Block 1", "Block 2"]
    matrix = [[1 / (1 + abs(a - b)) for b in range(4)] for a in range(4)]
    study = only(tmp_path, {"r.json": json.dumps({"labels": labels, "cka_matrix": matrix})})
    table = layerscope.table(study, "where.layer=0&where.layer_2=0")
    assert table["value"].tolist() == [1]


def test_one_stage_alone_is_drawn_by_its_blocks(tmp_path):
    pairs = measured(numbered("layers.2.blocks.{}", 4))
    assert drawn(only(tmp_path, rows(pairs))) == pairs


@pytest.mark.parametrize(
    "names",
    [
        numbered("head_{}", 4),
        ["linear", "dense_64", "dense_128"],
        ["res_32", "res_64", "res_128"],
        ["conv1", "bn1", "conv2", "bn2"],
        ["w1.weight", "w2.weight", "w3.weight"],
    ],
)
def test_headers_that_sound_like_modules_leave_the_layer_to_the_files(tmp_path, names):
    files = {
        f"acc_layer{n}.csv": pd.DataFrame([{"seed": 1, **dict.fromkeys(names, at(n))}])
        for n in range(5)
    }
    table = only(tmp_path, files).table
    assert table["value"].tolist() == [at(layer) for layer in table["layer"]]


@pytest.mark.parametrize(
    "names",
    [["runs/exp1", "runs/exp2", "runs/exp3"], ["openai/gpt2", "meta/llama2", "google/t5"]],
)
def test_keys_that_look_like_paths_leave_the_layer_to_their_records(tmp_path, names):
    document = {name: [{"layer": n, "acc": at(n)} for n in range(5)] for name in names}
    table = only(tmp_path, {"r.json": document}).table
    assert table["layer"].tolist() == [*range(5)] * 3


def test_dotted_settings_are_no_modules(tmp_path):
    settings = {"model.fc1.dim": 64, "model.fc2.dim": 32, "config.encoder.dim": 8}
    study = only(tmp_path, {"r.json": [{"layer": n, "acc": at(n), **settings} for n in range(5)]})
    assert study.rows_for("acc")["value"].tolist() == [at(n) for n in range(5)]


@pytest.mark.parametrize("other", ["linear_baseline", "linear", "held_out", "final_avg", "shared"])
def test_a_baseline_beside_plain_layers_is_no_layer(tmp_path, other):
    study = only(tmp_path, rows(measured([*numbered("layer_{}", 6), other])))
    assert study.table["layer"].tolist() == [*range(6)] and other in study.flags[0]


@pytest.mark.parametrize(
    "names",
    [
        "conv1 conv2 fc1 fc2 softmax",
        "conv1 conv2 dropout1 dropout2 fc1 fc2",
        "conv1 conv2 fc1 fc2 up1 up2",
        "conv1 conv2 linear lstm value_head",
        "conv1 layer1 layer2 pool",
    ],
)
def test_an_order_that_is_alphabetical_by_chance_stays(tmp_path, names):
    pairs = measured(names.split())
    assert drawn(only(tmp_path, {"r.csv": pd.DataFrame(pairs, columns=["layer", "acc"])})) == pairs


@pytest.mark.parametrize(
    ("form", "lengths"),
    [("layers.{}.{}", [3, 2, 3]), ("blocks.{}.{}", [2, 2, 1]), ("blocks.{}.layers.{}", [2, 2, 2])],
)
def test_blocks_with_a_part_missing_are_no_stages(tmp_path, form, lengths):
    assert set(only(tmp_path, rows(measured(staged(form, lengths)))).table["layer"]) == {0, 1, 2}


def test_the_steps_beside_staged_blocks_are_no_layer(tmp_path):
    names = staged("layers.{}.blocks.{}", [2, 3])
    study = only(tmp_path, rows([("epoch", 10), *measured(names)]))
    assert drawn(study) == measured(names) and "“epoch” are at no layer" in study.flags[0]


def test_a_linear_that_is_listed_first_is_not_drawn_last(tmp_path):
    study = only(tmp_path, rows(measured(["linear", *numbered("blocks.{}", 4)])))
    assert study.table["layer"].tolist() == [0, 1, 2, 3] and "“linear”" in study.flags[0]


def test_the_metrics_of_staged_tags_stay_apart(tmp_path):
    names, metrics = staged("layers.{}.blocks.{}", [2, 2]), ["grad_norm", "weight_norm"]
    tags = measured([f"{metric}/{name}" for name in names for metric in metrics])
    study = only(tmp_path, {"r.csv": pd.DataFrame(tags, columns=["tag", "value"])})
    assert len(study.metrics) == 2


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_names_keeps_each_number_at_a_place_of_its_own(tmp_path, seed):
    rng = random.Random(seed)
    names = sorted({name for own in rng.sample(list(NETWORKS.values()), 2) for name in own})
    pairs = measured(rng.sample(names, rng.randint(4, 9)))
    snapshot = opened(tmp_path, {"r.csv": pd.DataFrame(pairs, columns=["layer", "acc"])})
    for study in snapshot.studies.values():
        said, kept = " ".join(snapshot.recipes["r"].not_used), set(study.table["value"])
        assert all(value in kept or f"“{name}”" in said for name, value in pairs)
    assert snapshot.studies or "give one number" in snapshot.skipped[0].cause


@pytest.mark.parametrize("part", ["", ".attn"])
def test_a_correction_of_a_block_within_its_stage_keeps_the_stages_as_the_axis(tmp_path, part):
    names = staged("layers.{}.blocks.{}" + part, [2, 3, 2])
    files = declared(rows(measured(names)), f'without = {{ component = ["blocks.0{part}"] }}')
    study = only(tmp_path, files)
    kept = [(int(name[7]), value) for name, value in measured(names) if "blocks.0" not in name]
    assert sorted(zip(study.table["layer"], study.table["value"], strict=True)) == sorted(kept)
    assert not study.flags


def test_a_correction_of_a_part_of_each_block_leaves_the_blocks_as_the_axis(tmp_path):
    blocks = staged("layers.{}.blocks.{}", [2, 3, 2])
    names = [f"{block}.{part}" for block in blocks for part in ("attn", "mlp")]
    study = only(tmp_path, declared(rows(measured(names)), 'without = { component = ["mlp"] }'))
    assert [value for _, value in drawn(study)] == [value for _, value in measured(names)[::2]]


def test_a_correction_of_a_component_that_it_lacks_leaves_its_blocks_as_the_axis(tmp_path):
    pairs = measured(staged("layers.{}.blocks.{}", [2, 3, 2]))
    files = declared(rows(pairs), 'labels = { component = { attn = "Attention" } }')
    assert drawn(only(tmp_path, files)) == pairs


def test_a_lone_fc_stays_last_beside_a_network_of_other_names(tmp_path):
    listed = {"resnet": ["fc", "block3", "block4", "block1", "block2"]}
    listed["vgg"] = ["fc6", "maxpool3", "maxpool2", "fc8", "maxpool1", "fc7"]
    rows = pd.concat(
        table(layers=range(len(own)), model=m).assign(layer=own) for m, own in listed.items()
    )
    found = only(tmp_path, {"r.csv": rows}).table.query("model == 'resnet'").sort_values("layer")
    assert found["layer_label"].tolist() == ["block1", "block2", "block3", "block4", "fc"]


def test_an_fc_between_an_encoder_and_a_decoder_stays_there(tmp_path):
    names = ["encoder.conv1", "encoder.conv2", "fc", "decoder.conv1", "decoder.conv2"]
    found = only(tmp_path, {"r.csv": table(layers=range(5)).assign(layer=sorted(names))}).table
    assert found.sort_values("layer")["layer_label"].tolist() == names
