"""Each number of a file is drawn, used as a key or listed as not used, and can be traced."""

import itertools
import json
import random
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from layerscope.config.limits import Limits
from layerscope.read.build import build
from layerscope.read.declarations import Settings
from layerscope.read.trace import cells_behind
from read.support import at, curve, expect, members_of, only, opened, points, table
from read.test_properties import SHAPES, random_study

NAMES = ["acc", "loss", "acc_std", "foo", "alpha", "n_test", "best_layer", "run_id", "threshold"]


class Numbers:
    """Gives numbers that occur nowhere else, and remembers what would name each if unused."""

    def __init__(self, seed):
        self.rng, self.count, self.called = random.Random(seed), itertools.count(1), {}

    def new(self, *names):
        number = round(0.1 + next(self.count) * 0.00013, 5)
        self.called[number] = names
        return number

    def fields(self, names, *outer):
        return {name: self.new(name, *outer) for name in names}

    def some(self, least=1):
        return self.rng.sample(NAMES, self.rng.randint(least, 4))


def text_table(numbers):
    rng, lines = numbers.rng, []

    def aside(form):
        lines.append(form.format(numbers.new(f"line {len(lines) + 1}")))

    if rng.random() < 0.5:
        aside("Sweep at rate {}")
    is_wide = rng.random() < 0.4
    names = ["f1", *numbers.some()]
    names = [f"layer_{layer}" for layer in range(4)] + names[1:] if is_wide else names
    lines.append(",".join(["method" if is_wide else "layer", *names]))
    for key in [*"abc"] if is_wide else [*"01234", *rng.sample(["mean", "Total", "2"], 1)]:
        row = numbers.fields(names, f"line {len(lines) + 1}", f"“{key}”")
        for name in [n for n in names if is_wide and key == "c" and n.startswith("layer_")]:
            del numbers.called[row[name]]
            row[name] = ""
        lines.append(",".join([key, *map(str, row.values())]))
        if rng.random() < 0.1:
            aside("# checked at {}")
    return "\n".join(lines) + "\n"


def printed(numbers):
    lines = []
    for layer in range(5):
        lines.append(f"Layer {layer}: acc = {numbers.new()}, loss = {numbers.new()}")
        if numbers.rng.random() < 0.4:
            lines.append(f"took {numbers.new(f'line {len(lines) + 1}')} s")
    return "\n".join(lines) + "\n"


def document(numbers):
    def value(depth, *outer):
        kind = numbers.rng.choice(["fields", "list", "keys", "records", "series"][: 2 + 3 * depth])
        names = numbers.some()
        if kind == "list":
            return [numbers.new(*outer) for _ in range(numbers.rng.choice([2, 6]))]
        if kind == "keys":
            return {f"layer_{layer}": numbers.fields(names, *outer) for layer in range(3)}
        if kind == "records":
            return [{"layer": layer, **numbers.fields(names, *outer)} for layer in range(3)]
        if kind == "series":
            return {model: value(depth - 1, *outer) for model in ("gpt2", "bert")}
        return numbers.fields(names, *outer)

    parts = numbers.rng.sample(["results", "config", "curve", "extra", "seeds"], 3)
    records = [{"layer": layer, "f1": numbers.new()} for layer in range(3)]
    return json.dumps({"main": records, **{p: value(2, p) for p in parts}, **numbers.fields("xy")})


def held(study):
    frames = [frame for frame in (study.table, study.examples) if frame is not None]
    cells = {str(cell) for frame in frames for name in frame for cell in frame[name].unique()}
    return {float(number) for cell in cells for number in re.findall(r"0\.\d+", cell)}


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("write", [text_table, printed, document])
def test_every_number_is_held_or_said_to_be_unused(tmp_path, write, seed):
    numbers = Numbers(seed)
    snapshot = opened(tmp_path, {"r.txt": write(numbers)})
    used = set().union(*map(held, snapshot.studies.values()))
    assert used
    said = " ".join(s for r in snapshot.recipes.values() for s in (*r.not_used, *r.left_out))
    listed = " ".join(re.findall(r"Line ([\d, ]+):", said))
    said += "".join(f" line {line} " for line in re.findall(r"\d+", listed))
    for number in numbers.called.keys() - used:
        names = numbers.called[number]
        assert any(re.search(rf"(?<![a-z]){name}(?![a-z\d])", said) for name in names), names


@pytest.mark.parametrize("shape", SHAPES)
def test_a_point_leads_to_the_cells_that_it_averages(tmp_path, shape):
    members = members_of(tmp_path, SHAPES[shape](random_study(1)))
    built = build(members, Settings(), Limits())
    saved = points(built.study)
    model, dataset, _, layer, metric = random.Random(shape).choice(sorted(saved))
    where = {"model": [model], "dataset": [dataset], "layer": [str(layer)]}
    found = cells_behind(members, built.recipe, metric, where)
    point = (model, dataset, layer, metric)
    assert sorted(float(text.replace(",", ".")) for text in found["text"]) == sorted(
        value for key, value in saved.items() if (*key[:2], *key[3:]) == point
    )
    for cell in found.dropna(subset="line").itertuples():
        if cell.file.endswith(".csv"):
            assert cell.text in (tmp_path / cell.file).read_text().splitlines()[int(cell.line) - 1]


def test_a_scored_point_leads_to_its_examples(tmp_path):
    text = "layer,example,label,score\n0,a,1,0.1\n0,b,0,0.2\n\n1,a,1,0.3\n1,b,0,0.4\n"
    members = members_of(tmp_path, {"r.csv": text})
    recipe = build(members, Settings(), Limits()).recipe
    found = cells_behind(members, recipe, "auroc", {"layer": ["1"]})
    assert found[["line", "text"]].to_numpy().tolist() == [[5, "0.3"], [6, "0.4"]]


def test_an_empty_sheet_and_an_unsaved_formula_are_said(tmp_path):
    def save(path):
        with pd.ExcelWriter(path) as book:
            table().to_excel(book, sheet_name="probe", index=False)
        book = openpyxl.load_workbook(path)
        book["probe"]["B3"] = "=B2*2"
        book.create_sheet("later")
        book.save(path)

    snapshot = opened(tmp_path, {"r.xlsx": save})
    assert "“B3” have no saved value" in " ".join(snapshot.studies["r"].flags)
    assert snapshot.recipes["r"].left_out == ("later: It is empty.",)


def test_a_packed_table_is_listed_with_its_cure(tmp_path):
    packed = dict.fromkeys(["b.csv.zip", "c.csv.bz2", "code.zip"], "packed")
    snapshot = opened(tmp_path, {"a.csv": table()} | packed)
    assert [s.path for s in snapshot.skipped if "Unpack" in s.cause] == ["b.csv.zip", "c.csv.bz2"]


@pytest.mark.parametrize("saves", [1, 2])
def test_a_second_array_in_one_file_is_flagged(tmp_path, saves):
    def save(path):
        with path.open("wb") as stream:
            for series in range(saves):
                np.save(stream, curve(series))

    study = only(tmp_path, {"acc.npy": save})
    assert study.table["value"].tolist() == curve()
    assert any("first of its arrays" in flag for flag in study.flags) == (saves == 2)


def test_a_record_array_may_hold_lists(tmp_path):
    rows = [(n, at(n), (at(n, 1), at(n, 2))) for n in range(6)]
    array = np.array(rows, dtype=[("layer", "i4"), ("acc", "f8"), ("f1", "f8", (2,))])
    used = set().union(*map(held, opened(tmp_path, {"r.npy": array}).studies.values()))
    assert used == {*curve(), *curve(1), *curve(2)}


def test_a_column_that_only_rows_left_out_fill_is_not_called_empty(tmp_path):
    records = [*table().to_dict("records"), {"final_acc": 0.9}]
    snapshot = opened(tmp_path, {"r.jsonl": "\n".join(map(json.dumps, records))})
    assert "“final_acc”: it is empty in the rows that are kept." in snapshot.recipes["r"].not_used


def test_lists_that_are_not_read_leave_the_numbers_beside_them(tmp_path):
    rows = table().assign(folds=[str(curve(n, range(3))) for n in range(6)])
    snapshot = opened(tmp_path, {"r.csv": rows})
    assert points(snapshot.studies["r"]) == expect(("acc",))
    assert "“folds”" in " ".join(snapshot.recipes["r"].not_used)


def test_what_a_line_prints_after_each_metric_is_that_metrics(tmp_path):
    def study(name, form):
        lines = (f"Layer {n}: " + form.format(*(at(n, s) for s in range(4))) for n in range(6))
        return only(tmp_path / name, {"r.log": "\n".join(lines) + "\n"})

    spread = study("std", "acc = {2}, std = {0}, f1 = {3}, std = {1}")
    assert points(spread, "std") == expect(("acc",), ("f1",))
    chance = study("chance", "acc = {} (chance {}), f1 = {} (chance {})")
    assert points(chance) == expect(("acc",), ("acc_chance",), ("f1",), ("f1_chance",))


def test_of_two_equal_claims_to_a_band_the_later_wins(tmp_path):
    ends = {"ci90_low": 0.08, "ci90_high": 0.2, "ci95_low": 0.05, "ci95_high": 0.3}
    counts = table(acc_std=0.01).assign(n=1000, n_seeds=5)
    files = {"ends.csv": table().assign(**ends), "counts.csv": counts}
    for name, (column, expected) in {"ends": ("low", 0.05), "counts": ("n", 5)}.items():
        [study] = opened(tmp_path / name, {"r.csv": files[f"{name}.csv"]}).studies.values()
        assert set(study.table[column]) == {expected}


def test_an_infinite_value_leads_to_its_cell(tmp_path):
    members = members_of(tmp_path, {"r.csv": "layer,loss\n0,0.5\n1,inf\n2,0.3\n"})
    recipe = build(members, Settings(), Limits()).recipe
    assert cells_behind(members, recipe, "loss", {"layer": ["1"]})["line"].tolist() == [3]


QUOTED_BREAKS = 'layer,acc,note\n0,0.5,"a\nb\nc"\n1,0.6,x\n2,0.7,y\n'
PROGRESS = "10%\r50%\r100%\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (QUOTED_BREAKS + "3,0.8,z,more\n", "Line 7 has 4 cells"),
        (QUOTED_BREAKS + "3,0.8\n4,0.9,z\n", "From line 7, 1 row lacks"),
        (QUOTED_BREAKS + "Total,1.8,\n", "Line 7 is a total"),
        (QUOTED_BREAKS + "# took 12 s\n3,0.8,z\n", "Line 7: no row"),
        (QUOTED_BREAKS + "# seed=2\n3,0.8,z\n", "comment on line 7"),
        (QUOTED_BREAKS + "\nlayer,f1,n\n0,0.1,9\n", "Line 8 starts a second table"),
        (PROGRESS + "Layer 0: acc = 0.5\nLayer 1: acc = 0.6\ntook 12 s\n", "Line 1, 4: no row"),
        (PROGRESS + "Layer 0: ppl = 121.7\nLayer 1: ppl = 1", "Line 3 has no line break"),
        ("```\nlayer,acc\n0,0.5\n# took 12 s\n1,0.6\n```\n", "Line 4: no row"),
    ],
)
def test_a_message_gives_the_line_that_an_editor_shows(tmp_path, text, said):
    snapshot = opened(tmp_path, {"r.txt": text})
    messages = [item.cause for item in snapshot.skipped]
    messages += [flag for study in snapshot.studies.values() for flag in study.flags]
    messages += [note for recipe in snapshot.recipes.values() for note in recipe.not_used]
    assert said in " ".join(messages)


def test_a_number_that_was_saved_as_text_beside_the_tables_is_said(tmp_path):
    document = {"layers": ["0", "1", "2"], "acc": [0.5, 0.6, 0.7], "overall": {"f1": "0.77"}}
    recipe = opened(tmp_path, {"r.json": json.dumps(document)}).recipes["r"]
    assert recipe.not_used == ("“overall.f1”: saved as text, outside every table.",)
