"""Each arm against its placebo, which has its length and none of its content."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmaker.analysis import comparisons
from benchmaker.analysis.pairing import Pairing
from benchmaker.analysis.study import Study
from benchmaker.table.records import tuples
from benchmaker.words import on_model, with_interval

_COLUMNS = ["model", "arm", "baseline", "tasks", "baseline_mean", "arm_mean", "uplift"]
_COLUMNS += ["fixed_low", "fixed_high", "fixed_verdict", "low", "high", "verdict", "p_holm"]
_COLUMNS += ["basis", "basis_tasks", "basis_fixed_verdict"]


def placebos(study: Study, smallest_effect: float) -> pd.DataFrame:
    pairings = []
    for (model, _), placebo in study.sides.items() if "placebo_of" in study.known else ():
        for name in dict.fromkeys(placebo.trials.known("placebo_of")):
            if (real := study.sides.get((model, name))) and len(real.scores):
                pairings.append(Pairing(model, "score", real, placebo, study.facts[model]))
    found = comparisons.compare(pairings, smallest_effect) if pairings else pd.DataFrame()
    return found.reindex(columns=_COLUMNS).rename(columns={"baseline": "placebo"})


def beats_it(row: Any) -> bool:
    """Whether a row's arm does better than its placebo, and does so on any held-out tasks too."""
    is_tested = row.basis == "held-out" and row.basis_tasks
    return bool(
        row.fixed_verdict == "helps" and (not is_tested or row.basis_fixed_verdict == "helps")
    )


def in_words(found: pd.DataFrame, against_baseline: pd.DataFrame) -> Iterator[str]:
    scores = against_baseline[against_baseline.metric == "score"]
    helps = {(row.model, row.arm) for row in scores[scores.fixed_verdict == "helps"].itertuples()}
    for row in tuples(found[found.tasks > 0]):
        figures = with_interval(row.uplift, row.fixed_low, row.fixed_high)
        meaning = {
            "helps": "so what it says matters, and not only its length",
            "hurts": "so what it says does harm",
            "withheld": "but too much is in doubt for a verdict",
        }.get(row.fixed_verdict, "which does not show that its content matters")
        if row.fixed_verdict not in ("helps", "withheld") and (row.model, row.arm) in helps:
            meaning += ": any text as long might have helped as much"
        if row.fixed_verdict == "helps" and not beats_it(row):
            meaning = "but on the held-out tasks alone it is not shown to do better"
        yield (
            f"Against {row.placebo}, a useless text of the same length, {row.arm}"
            f"{on_model(row.model)} scores {figures} on these tasks, {meaning}."
        )
