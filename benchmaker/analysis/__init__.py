"""Pure functions of the trials table. `result` describes every figure that they give."""

from collections.abc import Mapping

import pandas as pd

from benchmaker import table
from benchmaker.analysis.history import change, changes
from benchmaker.analysis.intervals import interval
from benchmaker.analysis.judging import Agreement, agreement
from benchmaker.analysis.power import detectable
from benchmaker.analysis.result import Result
from benchmaker.analysis.study import find_baseline, prepare
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.spec.validation import validated
from benchmaker.spec.worth import Worth

__all__ = [
    "Agreement",
    "Result",
    "agreement",
    "change",
    "changes",
    "detectable",
    "find_baseline",
    "interval",
    "stopping",
    "uplift",
]


def uplift(
    trials: pd.DataFrame,
    baseline: str | None = None,
    *,
    smallest_effect: float = SMALLEST_EFFECT,
    across_models: bool = False,
    worth: float | Mapping[str, float] | None = None,
) -> Result:
    """Compare every arm with the baseline, paired by task, for each model apart."""
    table.check_smallest_effect(smallest_effect)
    stated = None if worth is None else validated(Worth, worth, "worth")
    return Result(prepare(trials, baseline, across_models), smallest_effect, stated)
