"""The best point of each series along a column, the points tied with it, and its held-out score."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from layerscope.model.result import IS_TIED, VERDICT, Result, Verdict
from layerscope.model.view import Pair
from layerscope.query.estimate.curve import Basis, Curve
from layerscope.query.rows import arrays_of, with_columns
from layerscope.query.steps.contest import Contest, contests, say_how_chosen, set_aside
from layerscope.query.steps.pairing import CURVE, POINT, estimate_of
from layerscope.stats.best_layer import FEWEST_UNITS, held_out, tied_with_best
from layerscope.stats.estimate import Bools, Ints

_TEST = re.compile(r"(?!n(um)?_)(.*[^a-z])?test(ing)?([^a-z]|$)", re.IGNORECASE)


def ranked(
    result: Result, fair: Result, column: str, select: Pair | None, with_held_out: bool
) -> Result:
    frame, judge = result.frame, _Judge(result, fair, column, select)
    verdicts, tied = np.full(len(frame), None, dtype=object), np.zeros(len(frame), dtype=bool)
    for contest in contests(result, fair, column, select):
        is_alone = len(contest.rows) == 1 and not select
        if (contest.is_flat or is_alone) and not with_held_out:
            continue  # A star would single out the first of equals, or a point with no rival.
        kept = judge.ties(contest)
        tied[contest.rows] = False if kept is None else kept
        verdict = judge.verdict(contest, kept)
        if with_held_out:
            verdict = judge.with_held_out(contest, verdict)
        verdicts[contest.rows[contest.winner]] = verdict
        say_how_chosen(result, fair, column, contest, select)
        if contest.equals > 1 and kept is None and with_held_out:
            result.notes.count(f"Series whose best value recurs, and that give its first {column}")
    return replace(result, frame=with_columns(frame, {VERDICT: verdicts, IS_TIED: tied}))


def is_on_test(result: Result, row: int, column: str) -> bool:
    """Whether a row belongs to a test split, by a value of its keys or its metric's name."""
    keys = result.keys_but(column, "study", "model", "dataset")
    return any(_TEST.match(str(arrays_of(result.frame)[key][row])) for key in keys)


class _Judge:
    def __init__(self, result: Result, fair: Result, column: str, select: Pair | None) -> None:
        self.result, self.fair, self.column, self.select = result, fair, column, select
        self.curves, self.points = (arrays_of(fair.frame)[name] for name in (CURVE, POINT))
        self.values, self.counts = (arrays_of(result.frame)[name] for name in ("value", "n"))

    def has_left_out(self, contest: Contest) -> bool:
        """Whether a point that is drawn did not compete."""
        return bool(np.isfinite(self.values[contest.rows[contest.rivals < 0]]).any())

    def is_unopposed(self, contest: Contest) -> bool:
        return np.count_nonzero(contest.rivals >= 0) == 1 and self.has_left_out(contest)

    def ties(self, contest: Contest) -> Bools | None:
        if self.is_unopposed(contest):
            return None
        competing = contest.rivals >= 0
        kept = _tied(self.fair.frame, contest.rivals, contest)
        if kept is None and self.fair is not self.result and not self.select:
            # Too few repeats are shared. The points that have them all can still be compared.
            counts = self.counts[contest.rows]
            rows = np.where(competing & (counts == counts.max()), contest.rows, -1)
            kept = _tied(self.result.frame, rows, contest)
        if kept is not None:
            kept[contest.winner] = True
        return None if kept is None else (kept & competing) | contest.thin

    def verdict(self, contest: Contest, tied: Bools | None) -> Verdict:
        curve: Curve = self.curves[contest.rivals[contest.winner]]
        design, column = curve.design, self.column
        lack = "three or more samples that differ"
        lack = "repeats or examples" if design.basis is Basis.NOTHING else lack
        if tied is None and _are_medians(self.fair.frame, contest.rivals[contest.rivals >= 0]):
            lack = "means, which another band gives"
        if self.is_unopposed(contest):
            lack = f"a second {column} that can be compared"
        scope = ""
        if tied is not None and design.basis in (Basis.REPEATS, Basis.POOL):
            count = int(curve.estimate.counts[self.points[contest.rivals[contest.winner]]])
            scope = "" if design.is_cross_validated else f"{design.over} variation only"
            if count < 5 and tied.sum() > 1:
                scope += f"{'; ' * bool(scope)}with {count} values the test is weak"
        caveats = [
            f"the {column} is chosen {phrase}"
            for phrase in set_aside(self.result, self.fair, column, contest)
        ]
        if contest.lacks_best:
            caveats.append(f"another {column}, which this series lacks, is better there")
        is_few = (self.counts[contest.rows] < FEWEST_UNITS) | contest.thin
        is_few[contest.winner] = False
        if tied is not None and (tied & is_few).any():
            names = self.result.frame[column].to_numpy()[contest.rows[tied & is_few]]
            many, verb = ("s", "have") if names[1:].size else ("", "has")
            caveats.append(
                f"{column}{many} {', '.join(names)} {verb} too few values to be ruled out"
            )
        if is_on_test(self.fair, contest.rivals[contest.winner], column):
            caveats.append(
                f"the {column} is chosen on a test split, which flatters its score there"
            )
        return Verdict(
            is_lowest=contest.sign < 0,
            is_judged=tied is not None,
            lack=lack,
            scope=scope,
            caveats=tuple(caveats),
            has_left_out=self.has_left_out(contest),
            chosen_on=" ".join(self.select or ()),
            lacks_best=contest.lacks_best,
        )

    def with_held_out(self, contest: Contest, verdict: Verdict) -> Verdict:
        if self.select:
            return replace(verdict, held_out=float(self.values[contest.rows[contest.winner]]))
        rivals = contest.rivals[contest.rivals >= 0]
        curve: Curve = self.curves[rivals[0]]
        if curve.design.is_cross_validated:
            why = (
                "cross-validation gives no held-out score, as each fold trained the others' probes"
            )
            if curve.design.is_resplit:
                why = (
                    "no score is held out, as each repeat may have trained on the others' examples"
                )
            return replace(verdict, caveats=(*verdict.caveats, why))
        if not curve.halves or any(other is not curve for other in self.curves[rivals]):
            return verdict
        if _are_medians(self.fair.frame, rivals):
            return verdict
        score = contest.sign * held_out(contest.sign * curve.halves()[..., self.points[rivals]])
        return replace(verdict, held_out=None if np.isnan(score) else score)


def _are_medians(frame: pd.DataFrame, rows: Ints) -> bool:
    """Ties and held-out scores are those of means."""
    curves, points, values = (arrays_of(frame)[name][rows] for name in (CURVE, POINT, "value"))
    return any(c.estimate.values[p] != v for c, p, v in zip(curves, points, values, strict=True))


def _tied(frame: pd.DataFrame, rows: Ints, contest: Contest) -> Bools | None:
    """A point with too few units, or with no row, cannot be ruled out, so it stays in the set."""
    places = np.flatnonzero(rows >= 0)
    if not len(places):
        return None
    curves, points = (arrays_of(frame)[name][rows[places]] for name in (CURVE, POINT))
    if curves[0].design.basis in (Basis.NOTHING, Basis.COUNTED):
        return None
    estimate = estimate_of(curves, points)
    if _are_medians(frame, rows[places]):
        return None
    estimate = replace(estimate, values=contest.sign * estimate.values)
    judged = np.flatnonzero(
        estimate.freedom >= (FEWEST_UNITS - 1 if len(estimate.sources) == 1 else 1)
    )
    if estimate.values.argmax() not in judged:
        return None
    if (
        kept := tied_with_best(estimate if len(judged) == len(places) else estimate.at(judged))
    ) is None:
        return None
    tied = np.ones(len(rows), dtype=bool)
    tied[places[judged]] = kept
    return tied
