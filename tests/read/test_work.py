"""No rule turns a column of measurements into text, which would take longer than reading it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from layerscope.read import numerals
from read.support import only

SIZE = 4800


def measured(keys, *names):
    rows = pd.DataFrame(product(*keys.values()), columns=list(keys))
    rng = np.random.default_rng(0)
    return rows.assign(**{name: rng.random(len(rows)) for name in names})


SEEDS = {"model": ["gpt2", "bert"], "seed": range(200), "layer": range(12)}
EXAMPLES = {"example": range(400), "layer": range(12)}


@pytest.mark.parametrize(
    "files",
    [
        {"r.csv": measured(SEEDS, "acc", "acc_std", "loss")},
        {"r.csv": measured(SEEDS | {"metric": ["f1"]}, "value")},
        {"r.csv": measured(SEEDS, "warmth", "gloom", "zest")},
        {"r.csv": measured(EXAMPLES, "gpt2", "bert")},
        {"r.csv": measured(EXAMPLES, "score").eval("label = example % 2")},
        {"r.parquet": measured({"layer": range(48), "head": range(100)}, "effect", "entropy")},
        {f"{name}.csv": measured(EXAMPLES, "kl", "drift") for name in ("one", "two")},
        {"effect.npy": np.random.default_rng(0).random((48, 100))},
    ],
    ids=["wide", "long", "unknown names", "series", "scores", "heads", "files", "matrix"],
)
def test_measurements_stay_numbers(tmp_path, monkeypatch, files):
    spelled, spell = [], numerals.spell
    monkeypatch.setattr(numerals, "spell", lambda number: spelled.append(number) or spell(number))
    only(tmp_path, files)
    assert len(spelled) < SIZE / 2
