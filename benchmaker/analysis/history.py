"""What changed between two runs of one benchmark."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchmaker import table
from benchmaker.analysis import comparisons, faults, steps
from benchmaker.analysis.pairing import Pairing, Side, on_tasks
from benchmaker.analysis.rows import Rows
from benchmaker.analysis.study import prepare
from benchmaker.analysis.verdicts import withheld
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput

_KEPT = [*steps.FIGURES, "p_value", "p_holm", "fixed_detectable", "reason", "drifted", "copies"]
_KEPT += ["uplift_change", "uplift_low", "uplift_high"]
_RENAMED = {"baseline_mean": "earlier_mean", "arm_mean": "later_mean", "uplift": "change"}
_KEYS = ["model", "arm", "metric"]

_Pairings = dict[tuple[str, str, str], Pairing]
_Tasks = dict[Any, list[str]]  # by model and arm


@dataclass(frozen=True)
class Changes:
    """`arms` is described at `change`. `tasks` has a row for each task of the earlier run,
    unless it is concealed:

    model, arm, metric, task
    earlier_n, earlier_successes, earlier_mean, later_n, later_successes, later_mean, change
    state       missing, changed (in wording, grader or weight), collapsed, fell, rose or same
    """

    arms: pd.DataFrame
    tasks: pd.DataFrame


def change(earlier: pd.DataFrame, later: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Each arm beside its earlier self, paired by task: one row per model, arm and metric.

    model, arm, metric
    tasks                   paired
    changed_tasks, missing_tasks    left out: they changed, or the later run lacks them
    undrawn_tasks           left out too: the earlier run stopped early, and never tried them
    collapsed_tasks         those that fell beyond chance, given all the tasks
    earlier_mean, later_mean, change, p_value, p_holm       the arm's own score
    fixed_low, fixed_high, fixed_verdict, fixed_reason      on these tasks
    low, high, verdict, reason      on other tasks like them. The verdicts are better,
                            worse, level, inconclusive or withheld
    baseline_change         how far the baseline moved between the two runs
    drifted                 it moved at least half as far as the arm, so there is no verdict
    fixed_detectable        the smallest fall that would be found four times in five
    earlier_uplift, later_uplift, uplift_change, uplift_low, uplift_high    over the baseline
    uplift_fell             beyond chance
    basis, basis_tasks, truncation, copies      as in `result.comparisons`
    critical_rate, baseline_critical_rate       of critical failures, later and earlier
    riskier                 those rose beyond chance
    held_out_fell           the score on the held-out tasks fell beyond chance
    regressed               the score fell on these tasks, a task collapsed, the uplift fell,
                            the arm is riskier, or `held_out_fell`
    """
    return changes(earlier, later, baseline).arms


def changes(earlier: pd.DataFrame, later: pd.DataFrame, baseline: str | None = None) -> Changes:
    first = prepare(earlier, baseline)
    studies = first, prepare(steps.grouped_like(table.conform(later), first.trials), baseline)
    before, after = (
        {(each.model, each.arm.name, each.metric): each for each in study.pairings()}
        for study in studies
    )
    changed = _changed(studies[0].trials, studies[1].trials)
    found = _between(before, after, changed)
    arms = found.arms
    if any(study.trials.simulated.any() for study in studies):
        arms = arms.assign(regressed=False, uplift_fell=False)
        arms = _withheld(arms, pd.Series(True, arms.index), "a dry run says nothing of any model")
    elif any(biased := [faults.breakdowns_are_lopsided(after[k]) for k in after if k in before]):
        # A version that breaks down where it once answered is tried again until it looks as good.
        strict = _between(_breakdowns_failed(before), _breakdowns_failed(after), changed).arms
        gain_is_lost = (arms.fixed_verdict == "better") & (strict.fixed_verdict != "better")
        doubted = (strict.regressed | gain_is_lost) & ~arms.regressed & np.array(biased)
        arms = _withheld(arms, doubted, steps.HIDDEN_BY_RETRIES)
    return replace(found, arms=arms)


def _changed(earlier: pd.DataFrame, later: pd.DataFrame) -> _Tasks:
    runs = {"earlier": earlier, "later": later}
    narrow = [one.filter(["model", *steps.COMPARED]).assign(run=run) for run, one in runs.items()]
    both = pd.concat(narrow, ignore_index=True)
    return {
        names: list(steps.changed_tasks(trials.assign(arm=trials.run)))
        for names, trials in both.groupby(["model", "arm"])
    }


def _breakdowns_failed(pairings: _Pairings) -> _Pairings:
    return {
        key: replace(each, arm=faults.with_breakdowns_scored(each, 0).arm)
        for key, each in pairings.items()
    }


def _withheld(arms: pd.DataFrame, rows: pd.Series, why: str) -> pd.DataFrame:
    marked = {name: arms[name].mask(rows, word) for name, word in withheld(why).items()}
    return arms.assign(**marked, drifted=arms.drifted & ~rows)


def _between(before: _Pairings, after: _Pairings, changed: _Tasks) -> Changes:
    if not (shared := [key for key in after if key in before]):
        raise BadInput("The two runs share no model and arm, so nothing can be compared.")
    pairs, rest, tasks = [], [], []
    for key in shared:
        old, new = before[key], after[key]
        matched = _matched(old, new, changed[key[:2]])
        numbers = matched.later_number[matched.state == "same"].astype(int)
        versions = _as_pairing(old.arm, new.arm, new.facts, numbers)
        versions = replace(versions, among=len(shared))
        pairs.append((versions, _as_pairing(old.baseline, new.baseline, new.facts, numbers)))
        moved = _moved(versions, old, matched, steps.COLLAPSE_LEVEL / len(shared))
        tasks.append(moved.assign(**dict(zip(_KEYS, key, strict=True)))[[*_KEYS, *moved]])
        counts = {f"{s}_tasks": (moved.state == s).sum() for s in ("changed", "missing")}
        rest.append(counts | {"undrawn_tasks": len(old.undrawn)} | _uplifts(old, new, numbers))
    judged = []
    for key, (versions, baselines) in zip(shared, pairs, strict=True):
        row: Any = comparisons.compare([versions], SMALLEST_EFFECT).to_dict("records")[0]
        step = steps.judge(row, versions, baselines, len(shared))
        if step["fixed_verdict"] == "better" and _was_served_apart(before[key], after[key]):
            step |= withheld("another model answered each run") | {"drifted": True}
        judged.append(step)
    found = pd.DataFrame(judged)[[*_RENAMED, *_KEPT]].rename(columns=_RENAMED)
    arms = pd.DataFrame(shared, columns=_KEYS).join([found, pd.DataFrame(rest)])
    return Changes(arms, pd.concat(tasks, ignore_index=True))


def _was_served_apart(old: Pairing, new: Pairing) -> bool:
    first, second = (set(one.arm.trials.known("served_model")) for one in (old, new))
    return bool(first and second and first != second)


def _matched(old: Pairing, new: Pairing, changed: list[str]) -> pd.DataFrame:
    """For each task of the earlier run, by its number there: its later number and its state."""
    first, second = (each.facts.at(each.arm.tasks.index).frame().task for each in (old, new))
    later_number = first.map(pd.Series(second.index, second.to_numpy()))
    state = np.select([later_number.isna(), first.isin(changed)], ["missing", "changed"], "same")
    return pd.DataFrame({"task": first, "later_number": later_number, "state": state})


def _as_pairing(old: Side, new: Side, facts: Rows, numbers: pd.Series) -> Pairing:
    kept = on_tasks(new.scores, numbers.to_numpy())
    shared = on_tasks(old.scores, np.array(numbers.index))
    renumbered = shared.assign(task_number=numbers[shared.task_number].to_numpy())
    # A run's costs and stopping rule do not bear on this test.
    bare = new.trials.take(slice(0)).without("lenient_score", "critical_failure", "regressions")
    later = Side("the later run", bare, kept, new.pairs.take(slice(0)))
    # Judgments of two runs are independent, so they are tested as scores are.
    return Pairing("", "score", later, replace(later, name="the earlier", scores=renumbered), facts)


def _moved(pairing: Pairing, old: Pairing, matched: pd.DataFrame, level: float) -> pd.DataFrame:
    figures = ["n", "successes", "mean"]
    earlier = old.arm.tasks.frame().loc[matched.index, figures].add_prefix("earlier_")
    numbers = pd.Index(matched.later_number.where(matched.state == "same"))
    later = pairing.arm.tasks.frame()[figures].add_prefix("later_").reindex(numbers)
    later = later.set_axis(matched.index)
    moved = (later.later_mean - earlier.earlier_mean).round(12)
    fallen = numbers.isin(pairing.paired.index[steps.collapsed(pairing.strata, level)])
    fits = [matched.state != "same", fallen, moved < 0, moved > 0]
    state = np.select(fits, [matched.state.to_numpy(), "collapsed", "fell", "rose"], "same")
    found = matched[["task"]].join([earlier, later]).assign(change=moved, state=state)
    is_hidden = numbers.isin(pairing.facts.index[pairing.facts.concealed])
    return pd.DataFrame(found[~is_hidden])


def _uplifts(old: Pairing, new: Pairing, numbers: pd.Series) -> dict[str, float]:
    earlier = old.paired.only(["difference"]).at(np.array(numbers.index)).difference
    both = new.paired.only(["difference", "weight"]).at(numbers.to_numpy()).assign(earlier=earlier)
    both = both.where(~np.isnan(both.difference + both.earlier))
    total = both.weight.sum() or np.nan
    return {
        "earlier_uplift": (both.weight * both.earlier).sum() / total,
        "later_uplift": (both.weight * both.difference).sum() / total,
    }
