"""The result of each check, which the trials table keeps as JSON, and each rule's tally."""

import json
from typing import Any

import numpy as np
import pandas as pd

from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.permutation import Strata, benjamini_hochberg, p_value
from benchmaker.analysis.verdicts import at_ceiling
from benchmaker.defaults import NOT_ATTEMPTED

_MOSTLY_BROKEN = 0.5
_TRIAL = ["model", "task", "arm", "repeat"]
_TYPES: dict[str, Any] = {
    "number": int,
    "check": "str",
    "score": float,
    "critical": bool,
    "detail": "str",
    "metric": "str",
}


def checks(trials: pd.DataFrame) -> pd.DataFrame:
    texts = trials["checks"] if "checks" in trials else pd.Series([], dtype="str")
    codes, distinct = texts.factorize()  # many trials have the same results
    rows = [
        (code, number, *check.values())
        for code, text in enumerate(distinct)
        for number, check in enumerate(checks_in(text), 1)
    ]
    found = pd.DataFrame(rows, columns=["code", *_TYPES]).astype({"code": int, **_TYPES})
    graded = trials[_TRIAL].iloc[: len(codes)].assign(code=codes)
    return graded.merge(found, on="code").drop(columns="code")


def rules(trials: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """How often each rule was kept, by an arm and by its baseline."""
    is_shown = trials.adherence.notna() & ~trials.concealed.fillna(False)
    shown = trials.filter([*_TRIAL, "checks", "draw"])[is_shown]
    found = checks(shown)
    found = found[(found.metric == "adherence") & (found.detail != NOT_ATTEMPTED)]
    found = found.join(shown.set_index(_TRIAL).draw, on=_TRIAL)
    is_copy = found.draw.notna() & found.duplicated(["model", "task", "arm", "draw", "number"])
    rows = []
    for (model, rule), of_rule in found[~is_copy].groupby(["model", "check"]):
        bare = of_rule[of_rule.arm == baseline]
        for arm, own in of_rule[of_rule.arm != baseline].groupby("arm"):
            figures = len(own), own.score.mean(), len(bare), bare.score.mean()
            rows.append((model, arm, rule, *figures, _p_value(own, bare)))
    names = ["model", "arm", "rule", "n", "kept", "baseline_n", "baseline_kept", "p_value"]
    table = pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names[3:], float))
    differs = benjamini_hochberg(table.pop("p_value").to_numpy()) <= ALPHA
    labels = {
        "helps": differs & (table.kept > table.baseline_kept),
        "hurts": differs,
        "kept anyway": at_ceiling(table.kept, table.baseline_kept),
        "broken anyway": (table.kept <= _MOSTLY_BROKEN) & (table.baseline_kept <= _MOSTLY_BROKEN),
    }
    label = np.select(list(labels.values()), list(labels), "not settled")
    return table.astype({"n": int, "baseline_n": int}).assign(label=label)


def _p_value(own: pd.DataFrame, bare: pd.DataFrame) -> float:
    both = pd.concat([own[own.task.isin(bare.task)], bare[bare.task.isin(own.task)]])
    stratum, tasks = pd.factorize(both.task)
    strata = Strata(both.score.to_numpy(), stratum, both.index.isin(own.index))
    return p_value(strata, np.ones(len(tasks))) if len(tasks) else 1


def checks_in(text: str | None) -> list[dict[str, Any]]:
    """The results of a trial's checks. A user's table may hold anything under that name."""
    try:
        found = json.loads(text or "[]")
        return [
            {
                "name": str(check["name"]),
                "score": float(check["score"]) if _is_counted(check) else None,
                "critical": bool(check.get("critical")),
                "detail": _detail_of(check),
                "metric": "adherence" if check.get("metric") == "adherence" else "score",
            }
            for check in found
        ]
    except (ValueError, TypeError, KeyError):
        return []


def _detail_of(check: dict[str, Any]) -> str:
    detail = str(check.get("detail") or "")
    return f"Not counted: {detail}" if check.get("set_aside") else detail


def _is_counted(check: dict[str, Any]) -> bool:
    return check.get("score") is not None and not check.get("set_aside")
