"""Sets another metric beside each point, or another column in the place of its value."""

import numpy as np

from layerscope.model.metrics import Metric
from layerscope.model.result import BAND, BEST_LAYER, CHANCE, P_HOLM, UNITS, P, Result, column_for


def beside(result: Result, name: str, other: Result) -> Result:
    """`other` holds the metric `name`, which becomes a column."""
    metric, name = other.metrics[name], column_for(name)
    keys = [key for key in result.keys_but("metric") if key in other.keys]
    ours = result.frame[keys].astype(object)
    theirs = other.frame[keys].astype(object).assign(**{name: other.frame["value"]})
    frame = result.frame.assign(**{name: ours.merge(theirs, on=keys, how="left")[name]})
    result.notes.tallies.update(other.notes.tallies)
    metrics = {**result.metrics, name: metric}
    return result.having(frame, metrics=metrics, carried=(*result.carried, name))


def showing(result: Result, column: str) -> Result:
    """Where the best layer lies, as the value. A place has no interval."""
    frame = result.frame.drop(columns=[P, P_HOLM, UNITS], errors="ignore")
    blanks = dict.fromkeys(["low", "high", CHANCE], np.nan)
    where = (
        f"best {result.axis}"
        if column == BEST_LAYER
        else f"relative depth of the best {result.axis}"
    )
    is_one = frame["metric"].nunique() == 1
    metrics = {
        name: metric
        if name in result.carried
        else Metric(name, where + f" for {metric.words}" * (not is_one))
        for name, metric in result.metrics.items()
    }
    return result.having(frame.assign(value=frame[column], **blanks, **{BAND: ""}), metrics=metrics)
