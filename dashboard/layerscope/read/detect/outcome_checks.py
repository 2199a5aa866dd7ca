"""Doubts about rows for each example that would be scored wrongly as they stand."""

import numpy as np

from layerscope.errors import ReadError, quoted
from layerscope.read import typed, words
from layerscope.read.declarations import look_up
from layerscope.read.detect.draft import Draft

_FEW_SETTINGS = 12
_UNSCORED = frozenset({"-1", "-100"})
"""What data sets give as a hidden label, and what PyTorch's losses pass over."""


def no_class_in_common(draft: Draft) -> None:
    """A model may really never give a right token, so declared roles are only doubted."""
    label, prediction = draft.one("label"), draft.one("prediction")
    if not (label and prediction) or draft.is_regression or not label.varies:
        return
    sizes = len(typed.classes(label)) + len(typed.classes(prediction))
    if len(typed.classes(label, prediction)) < sizes:
        return
    fact = (
        f"“{prediction.name}” ({prediction.sample}) and “{label.name}” ({label.sample}) "
        "have no class in common"
    )
    if not (draft.is_declared(label) and draft.is_declared(prediction)):
        raise ReadError(f"{fact}. Spell the classes alike, or give one the role “ignore”.")
    draft.flag(f"{fact}, so accuracy is 0 at every layer.")


def classes_never_predicted(draft: Draft) -> None:
    """Labels of −1 and 1 beside predictions of 0 and 1 make half of the right answers wrong."""
    label, prediction = draft.one("label"), draft.one("prediction")
    if not (label and prediction and label.is_whole and prediction.is_whole) or draft.is_regression:
        return
    true, said = (sorted(typed.classes(own), key=float) for own in (label, prediction))
    if not (never := [name for name in true if name not in said]):
        return
    is_settled = look_up(draft.settings.missing, label.name)
    shifts = {int(float(a) - float(b)) for a, b in zip(true, said, strict=False)}
    if len(true) == len(said) > 1 and (len(true) == 2 or len(shifts) == 1):
        flag = (
            f"“{label.name}” has the classes {quoted(true)}, but “{prediction.name}” has "
            f"{quoted(said)}. They are compared as they are written."
        )
        meant = dict(zip(said, true, strict=True))
        spelled = zip(prediction.distinct, typed.class_names(prediction), strict=True)
        labels = {text: meant[name] for text, name in spelled if name}
        text = f"Read the predictions {quoted(said)} as {quoted(true)}"
        draft.offer_change(text, {"labels": {prediction.name: labels}}, flag)
    elif (unscored := sorted(_UNSCORED.intersection(never))) and not is_settled:
        flag = f"The label {quoted(unscored)} is never predicted, and its rows count as wrong."
        text = f"Count the label {quoted(unscored)} as missing"
        draft.offer_change(text, {"missing": {label.name: unscored}}, flag)


def settings_of_examples(draft: Draft) -> None:
    """Where each setting has its own ids, nothing else shows that the rows are of several runs."""
    if not draft.having("example"):
        return
    for column in draft.free():
        is_set = words.is_run_setting(column.name) and 1 < len(column.distinct) <= _FEW_SETTINGS
        if not is_set or not np.isfinite(column.numbers).all():
            continue
        is_of_example = draft.determines([*draft.having("example"), *draft.series_keys()], column)
        if is_of_example and not draft.determines(draft.series_keys(), column):
            draft.give(column, "attribute", "each example has one")
            fact = f"The examples of every “{column.name}” count together."
            draft.doubt(fact, "it is a setting", column, "dimension")
