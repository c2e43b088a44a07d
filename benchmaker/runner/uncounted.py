"""Scores all of a task's trials on the same statements, where the judge set some aside.

It sees one answer at a time. If it set "The skill was loaded" aside for the baseline alone, a skill
would gain a point for being named.
"""

import json
from statistics import fmean
from typing import Any

import pandas as pd

Results = list[dict[str, Any]]  # of one trial, as the ledger keeps them


def without_uncounted(trials: pd.DataFrame) -> pd.DataFrame:
    """A task that has nothing left gets no score, and is marked as `demands_nothing`."""
    has_one = trials.checks.astype("str").str.contains('"set_aside": true', regex=False, na=False)
    graded = trials[trials.task.isin(trials.task[has_one]) & trials.score.notna()]
    for _, of_task in graded.groupby("task"):
        results = of_task.checks.map(_results_in)
        aside = _set_aside(results, of_task.arm)
        for trial, own in zip(of_task.index, results, strict=True):
            for place in aside & set(range(len(own))):
                own[place] |= {"weight": 0, "critical": False, "set_aside": True}
            figures = _figures(own, is_zero=of_task.score[trial] == 0)
            for name, value in (figures | {"checks": json.dumps(own)}).items():
                trials.at[trial, name] = value
        if aside and not any(one["weight"] for own in results for one in own):
            every = trials.task == of_task.task.iloc[0]
            trials.loc[every, ["score", "lenient_score", "first_score"]] = None
            trials.loc[every, ["judged_only", "demands_nothing"]] = True
    return trials


def _results_in(checks: str) -> Results:
    """Those of an earlier release, which may await a rescore, have fewer fields."""
    return [{"weight": 1, "metric": "score", "lenient": None} | one for one in json.loads(checks)]


def _set_aside(results: "pd.Series[Any]", arms: "pd.Series[str]") -> set[int]:
    """The places of those that demanded nothing in at least half the trials of some arm."""
    marks = [["set_aside" in one for one in own] for own in results]
    shares = pd.DataFrame(marks, results.index, dtype=float).groupby(arms).mean().max()
    return set(shares.index[shares >= 0.5])


def _figures(results: Results, *, is_zero: bool) -> dict[str, Any]:
    """A 0 stays, as it may come from a grader that voids the whole score."""
    failed = any(one["critical"] and one["score"] < 1 for one in results)
    job = [one for one in results if one["weight"] and one["metric"] == "score"]
    if is_zero or not job:
        return {"critical_failure": int(failed)}
    weights = [one["weight"] for one in job]
    return {
        "critical_failure": int(failed),
        "score": round(fmean([one["score"] for one in job], weights), 14),
        "lenient_score": fmean([one["lenient"] or one["score"] for one in job], weights),
    }
