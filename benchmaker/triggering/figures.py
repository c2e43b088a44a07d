"""Recall, precision and confusion: pure functions of a run's `decisions`.

A query is the unit. Its repeats are averaged first, and intervals resample queries.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmaker import analysis
from benchmaker.analysis import Result, intervals
from benchmaker.analysis.verdicts import LEAST_COVERAGE
from benchmaker.table.records import tuples

NONE = "(none)"
VERSION = ["model", "arm"]
_FIGURES = ["recall", "precision", "false_alarm_rate"]


def by_query(decisions: pd.DataFrame) -> pd.DataFrame:
    """For each version, skill and labelled query: `fired` of `n` repeats, and that `rate`."""
    known = decisions.dropna(subset=["should", "fired"]).astype({"should": bool, "fired": int})
    grouped = known.groupby([*VERSION, "skill", "task", "query", "should"], as_index=False)
    found = grouped.agg(fired=("fired", "sum"), n=("fired", "size"))
    return found.assign(rate=found.fired / found.n)


def rates(decisions: pd.DataFrame) -> pd.DataFrame:
    """One row for each version and skill. Each figure has a `_low` and a `_high`.

    queries, other_queries      those that it should fire on, and should not
    recall, false_alarm_rate    how often it fires on each of the two; unknown where too few of
                                those trials have a decision
    precision                   the share of its firings that were wanted; unknown without both
    undecided                   its trials that have no decision
    """
    labelled = decisions.dropna(subset="should").astype({"should": bool, "fired": float})
    rows = []
    for names, trials in labelled.groupby([*VERSION, "skill"]):
        known = trials.fired.notna().groupby(trials.should).transform("mean") >= LEAST_COVERAGE
        own = trials[known].groupby(["should", "task"], as_index=False).fired.mean().dropna()
        should, rate = own.should.to_numpy(), own.fired.to_numpy()
        caught = (rate > 0) & should.any() & (~should).any()
        sizes = (trials.task[trials.should == kind].nunique() for kind in (True, False))
        row = [*names, *sizes, *_share(rate[should]), *_share(should[caught], rate[caught])]
        rows.append([*row, *_share(rate[~should]), trials.fired.isna().sum()])
    figures = [f"{name}{end}" for name in _FIGURES for end in ("", "_low", "_high")]
    columns = [*VERSION, "skill", "queries", "other_queries", *figures, "undecided"]
    return pd.DataFrame(rows, columns=columns)


def _share(values: Any, weights: Any = None) -> tuple[float, float, float]:
    weights = np.ones(len(values)) if weights is None else weights
    return intervals.weighted(values.astype(float), weights, np.arange(len(values)), (0, 1))


def mistakes(decisions: pd.DataFrame) -> pd.DataFrame:
    """The rows of `by_query` with a wrong repeat, the worst first.

    kind        missed, or wrongly caught
    wrong       the share of its repeats that were
    other       the skills that fired in its place, or that the query was meant for
    """
    found = by_query(decisions)
    found = found.assign(wrong=(found.should - found.rate).abs()).query("wrong > 0")
    trial = [*VERSION, "task", "repeat"]
    missed = decisions[(decisions.should & ~decisions.fired).fillna(False)]
    fired = decisions[(decisions.fired & ~decisions.should.fillna(False)).fillna(False)]
    instead = missed[[*trial, "skill"]].merge(
        fired[[*trial, "skill"]], on=trial, suffixes=("", "_")
    )
    thieves = instead.groupby([*VERSION, "task", "skill"]).skill_.agg(_joined).to_dict()
    owners = decisions[decisions.should.fillna(False)].groupby("task").skill.agg(_joined).to_dict()
    others = [
        thieves.get((row.model, row.arm, row.task, row.skill))
        if row.should
        else owners.get(row.task)
        for row in tuples(found)
    ]
    found["kind"] = np.where(found.should, "missed", "wrongly caught")
    found["other"] = pd.Series(others, found.index, "str")
    return found.sort_values("wrong", ascending=False, kind="stable", ignore_index=True)


def _joined(names: pd.Series) -> str:
    return ", ".join(sorted(set(names)))


def confusion(decisions: pd.DataFrame) -> pd.DataFrame:
    """For each version: of the `n` trials that were `meant_for` a skill, the `trials` in which
    `fired` did. Either may be `(none)`. A query that only one skill should leave alone counts
    as meant for none, so there a skill without a label is not counted."""
    trial = [*VERSION, "task", "repeat"]
    known = decisions.dropna(subset=["should", "fired"])
    meant, fired = (
        known[trial].drop_duplicates().merge(known.loc[known[by], [*trial, "skill"]], how="left")
        for by in ("should", "fired")
    )
    meant = meant.rename(columns={"skill": "meant_for"}).fillna({"meant_for": NONE})
    pairs = meant.merge(fired.rename(columns={"skill": "fired"}).fillna({"fired": NONE}))
    # Where a query is meant for two skills, neither steals it from the other.
    wanted = meant.rename(columns={"meant_for": "fired"})
    is_wanted = pairs.merge(wanted, how="left", indicator=True)["_merge"].eq("both").to_numpy()
    pairs = pairs[~is_wanted | (pairs.fired == pairs.meant_for)]
    counts = pairs.groupby([*VERSION, "meant_for", "fired"]).size().rename("trials").reset_index()
    found = counts.join(
        meant.groupby([*VERSION, "meant_for"]).size().rename("n"), on=[*VERSION, "meant_for"]
    )
    return found.assign(share=found.trials / found.n)


def balanced(wants: Mapping[Any, bool]) -> dict[str, float]:
    """Weights by which the queries that want a skill count as much as those that want none.

    Otherwise a description that always fires would win wherever most queries want it.
    """
    counts = Counter(wants.values())
    return {query: len(wants) / len(counts) / counts[kind] for query, kind in wants.items()}


def compare(trials: pd.DataFrame, decisions: pd.DataFrame) -> Result | None:
    """Each later version against the first, paired by query; None where there is only one."""
    if trials.arm.nunique() < 2:
        return None
    weights = balanced(decisions.groupby("task").should.any().to_dict())
    return analysis.uplift(as_decided(trials).assign(weight=trials.task.map(weights).astype(float)))


def as_decided(trials: pd.DataFrame) -> pd.DataFrame:
    """A reply is cut short on purpose, and has a score only if it had decided by then."""
    return trials.assign(stop_reason=None).astype({"stop_reason": "str"})
