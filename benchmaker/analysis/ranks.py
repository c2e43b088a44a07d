"""Several arms in order, each set against the one that scores highest."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import groupby
from math import comb
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from benchmaker.analysis import costs
from benchmaker.analysis.pairing import Pairing, with_scaled_weights
from benchmaker.analysis.study import Study
from benchmaker.analysis.verdicts import DIFFERS
from benchmaker.words import counted, on_model, with_interval

# Given a pairing, and how many pairs could have been chosen in its place.
Decide = Callable[[Pairing, int], dict[str, Any]]

_ENDS = ["fixed_low", "fixed_high", "low", "high"]
_COLUMNS = ["model", "arm", "rank", "tasks", "mean", "leader", "gap", *_ENDS]
_COLUMNS += ["fixed_verdict", "verdict", "reason", "trial_cost"]
_WORDS = {"hurts": "behind", "no-effect": "level", "withheld": "withheld"}
_SENTENCES = {
    "behind": "{} is ahead of {} beyond chance.",
    "level": "{} is level with {}.",
    "inconclusive": "{} cannot yet be told from {}.",
}
_MOST_NAMED = 6


def ranks(study: Study, arms: dict[str, list[str]], decide: Decide) -> pd.DataFrame:
    """`arms` names those to rank on each model."""
    rows = [row for model, names in arms.items() for row in _ranked(study, model, names, decide)]
    return pd.DataFrame(rows, columns=_COLUMNS)


def contenders(study: Study, comparisons: pd.DataFrame) -> dict[str, list[str]]:
    """The arms with a verdict against the baseline. A placebo is no candidate."""
    placebos = study.trials.arm[study.trials.placebo_of.notna()].unique()
    fits = (comparisons.metric == "score") & (comparisons.fixed_verdict != "withheld")
    kept = comparisons[fits & ~comparisons.arm.isin(placebos)]
    return {str(model): list(arms) for model, arms in kept.arm.groupby(kept.model)}


def _ranked(study: Study, model: str, names: list[str], decide: Decide) -> Iterator[dict[str, Any]]:
    if len(names) < 2:
        return
    sides = [study.sides[model, name] for name in names]
    given_to_all = reduce(np.intersect1d, (side.tasks.index for side in sides))
    sides = [side.on(given_to_all) for side in sides]
    means = np.array([side.tasks["mean"] for side in sides])
    if not (in_all := ~np.isnan(means).any(axis=0)).any():
        return
    weights = with_scaled_weights(study.facts[model].at(given_to_all[in_all])).weight
    overall = (means[:, in_all] @ weights / weights.sum()).round(12)
    scores = dict(zip(names, overall, strict=True))
    leader, *rest = sorted(sides, key=lambda side: -scores[side.name])
    for side in (leader, *rest):
        row = {"model": model, "arm": side.name, "leader": leader.name, "tasks": len(weights)}
        rank = 1 + int((overall > scores[side.name]).sum())
        row |= {"rank": rank, "mean": scores[side.name], "reason": ""}
        row["trial_cost"] = costs.ratio(costs.spend(side.answered).usd, len(side.answered))
        if side is leader:
            yield row | {"fixed_verdict": "leads", "verdict": "leads"}
            continue
        # The scores chose the leader, so any pair of arms could have been the one tested.
        found = decide(study.pairing(model, side, leader), comb(len(sides), 2))
        row |= {name: found[name] for name in _ENDS}
        row |= {n: _WORDS.get(found[n], "inconclusive") for n in ("fixed_verdict", "verdict")}
        yield row | {"gap": found["uplift"], "reason": found["fixed_reason"]}


def of_each_model(found: pd.DataFrame) -> list[list[Any]]:
    return [list(rows) for _, rows in groupby(found.itertuples(), attrgetter("model"))]


def in_words(rows: list[Any], noun: str = "arm") -> str:
    leader, *rest = rows
    tied = [row.arm for row in rows if row.rank == 1]
    said = [
        f"On {counted(leader.tasks, 'task')}, {_joined(tied)} score{'s' if len(tied) == 1 else ''} "
        f"highest of {counted(len(rows), noun)}{on_model(leader.model)}, at {leader.mean:.1%}."
    ]
    for word, pattern in _SENTENCES.items():
        if names := [row.arm for row in rest if row.fixed_verdict == word]:
            said.append(pattern.format("It" if len(tied) == 1 else leader.arm, _joined(names)))
    withheld = [row for row in rest if row.fixed_verdict == "withheld"]
    said += [f"There is no verdict against {row.arm}, as {row.reason}." for row in withheld[:2]]
    return " ".join(said)


def with_the_baseline(found: pd.DataFrame, comparisons: list[Any]) -> Iterator[str]:
    """The best of several arms may still be no better than none, so its own verdict follows."""
    for of_model in of_each_model(found):
        own = {c.arm: c for c in comparisons if (c.model, c.metric) == (of_model[0].model, "score")}
        row = own[of_model[0].leader]
        verdict = row.fixed_verdict if row.fixed_verdict in DIFFERS else "is not shown to help"
        figures = with_interval(row.uplift, row.fixed_low, row.fixed_high)
        against = f"Against {row.baseline}, {row.arm} {verdict}: {figures}."
        if row.fixed_verdict == "inconclusive" and row.fixed_low > 0:
            against += " The interval is above zero, but with several arms that could be chance."
        # Leading is no good news where the baseline is better still.
        parts = in_words(of_model), against
        said = " ".join(parts if row.uplift > 0 else reversed(parts))
        if unranked := [arm for arm in own if own[arm].fixed_verdict == "withheld"]:
            said += f" With no verdict, and so no rank: {_joined(unranked)}."
        yield said


def _joined(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
