"""A column as a study holds it: categories in display order, or numbers."""

import re
from typing import Any

import numpy as np
import pandas as pd

from layerscope.errors import ReadError
from layerscope.read import layers, numerals, placing, words
from layerscope.read.long_table import Table
from layerscope.read.sheet import Array, Column, code_type

_RESPELLED = re.compile(r"[-−]?\d+([.,]0+|,\d+|\.\d{12,})|−[\d.]+")


def categorical(codes: Array, texts: list[str], order: list[str] | None = None) -> Any:
    categories = list(dict.fromkeys(texts)) if order is None else order
    if categories != texts:
        index = {text: code for code, text in enumerate(categories)}
        codes = np.array([index[text] for text in texts], code_type(len(categories)))[codes]
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype="str"), validate=False)


def key(column: Column, role: str, name: str) -> Any:
    if role == "grid":
        return _second_axis(column)
    codes, distinct = column.coded
    texts = list(distinct)
    numbers = numerals.parse(texts) if len(texts) < 200 or column.is_numeric else None
    if numbers is None or numbers.unreadable or numbers.spreads:
        return categorical(codes, texts)
    if name not in ("model", "dataset"):
        spelled = [
            _as_setting(text, n) for text, n in zip(texts, numbers.values.tolist(), strict=True)
        ]
        texts = spelled if len(set(spelled)) == len(texts) else texts
    order = np.argsort(np.where(np.isnan(numbers.values), -np.inf, numbers.values), kind="stable")
    return categorical(codes, texts, [texts[index] for index in order])


def _as_setting(text: str, number: float) -> str:
    """4.0 is "4" and 0.15000000000000002 is "0.15", but 007 and 1.10 stay as they are."""
    if text.lower() == "nan":
        return ""
    if _RESPELLED.fullmatch(text):
        return numerals.spell(float(f"{number:.12g}") if not number.is_integer() else number)
    return text


def _second_axis(column: Column) -> Any:
    codes, texts = column.coded
    labels = [layers.parse(text) for text in texts]
    if (
        any(label.place == "named" for label in labels)
        or len({x.stack for x in labels if x.place == "numbered"}) > 1
    ):
        axis = placing.split(Column.of_texts(column.name, texts))
        is_placed = len(axis.labels) == len(texts) and not axis.unplaced
        places = placing.positions(axis, None)[0] if is_placed else np.arange(len(texts))
        return categorical(codes, list(texts), [texts[i] for i in places.argsort(kind="stable")])
    spelled = [
        numerals.spell(x.number)
        if x.place == "numbered" and (x.certain or not x.stack) and not x.component and not x.head
        else text
        for text, x in zip(texts, labels, strict=True)
    ]
    spelled = spelled if len(set(spelled)) == len(texts) else list(texts)
    rank = {"none": -2, "first": -1, "numbered": 0, "norm": 1, "last": 2}
    order = sorted(range(len(texts)), key=lambda i: (rank[labels[i].place], labels[i].number))
    return categorical(codes, spelled, [spelled[index] for index in order])


def attribute(column: Column) -> Any:
    if column.texts is None:
        return column.data
    is_name = words.is_bookkeeping(column.name) or words.words(column.name)[-1:] == ("token",)
    if column.is_numeric and not column.parsed.unreadable and not is_name:
        numbers = column.numbers
        is_exact = column.is_whole and not column.parsed.missing and np.abs(numbers).max() < 2**53
        return numbers.astype(np.int64) if is_exact else numbers
    return categorical(column.data, list(column.texts))


def text(column: Column) -> Any:
    return categorical(column.coded[0], list(column.distinct))


def classes(label: Column, *predictions: Column) -> set[str]:
    names = class_names(label)
    return {*names, *(n for c in predictions for n in _spelled_like(class_names(c), names))} - {""}


def class_names(column: Column) -> list[str]:
    """Each distinct value as a class, so that 1 and 1.0 are one, and so are True and true."""
    if column.is_boolean:
        return [text.lower() for text in column.distinct]
    if column.texts and column.is_numeric and not column.parsed.unreadable:
        return [numerals.spell(number) for number in column.parsed.values.tolist()]
    return ["" if text.lower() in ("nan", "n/a", "<na>") else text for text in column.distinct]


def is_sentence(column: Column) -> bool:
    if column.texts is None or column.is_numeric:
        return False
    sample = column.texts[:200]
    is_long = len(sample) > 8 and sum(text.count(" ") for text in sample) >= 3 * len(sample)
    return is_long or words.is_text(column.name)


def outcomes(table: Table, keys: dict[str, Any]) -> dict[str, Any]:
    """The columns of `Study.examples`, or none."""
    label, score, prediction = (table.one(role) for role in ("label", "score", "prediction"))
    if not score and not prediction:
        return {}
    if "example" not in keys or table.having("metric_name", "series"):
        raise ReadError(
            "Scores and predictions need one row for each example and layer. "
            "Give the column of ids the role “example”."
        )
    scored, example = dict(keys), table.having("example")[0]
    if "text" not in keys and is_sentence(example):
        scored["text"] = text(example)
    if label and prediction and table.is_regression:
        numbers = {"label": label, "prediction": prediction}
        return scored | {role: c.numbers for role, c in numbers.items()}
    spelled = {
        role: class_names(c) for role, c in (("label", label), ("prediction", prediction)) if c
    }
    if label and prediction:
        spelled["prediction"] = _spelled_like(spelled["prediction"], spelled["label"])
    order = sorted({name for names in spelled.values() for name in names}, key=words.natural)
    for role, names in spelled.items():
        scored[role] = categorical(table.having(role)[0].coded[0], names, order)
    if score:
        if label and len(classes(label)) > 2:
            raise ReadError(
                f"“{label.name}” has more than two classes, so “{score.name}” cannot score them. "
                "Give it the role “metric”."
            )
        scored["score"] = score.numbers
    return scored


def _spelled_like(names: list[str], models: list[str]) -> list[str]:
    same = {"true": "1", "false": "0"}
    known = {same.get(name.lower(), name.lower()): name for name in models}
    # Tokens that differ in case are different predictions.
    if len(known) > 3:
        return names
    return [
        name if name in models else known.get(same.get(name.lower(), name.lower()), name)
        for name in names
    ]
