"""An arm beside its baseline, task by task."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from benchmaker.analysis import intervals, looks
from benchmaker.analysis.intervals import Floats
from benchmaker.analysis.permutation import Integers, Strata
from benchmaker.analysis.rows import Rows, stacked

_COUNTS = ("planned", "scored", "n")


@dataclass(frozen=True)
class Side:
    """One arm of one model, on one metric."""

    name: str
    trials: Rows  # all of them, whatever the metric, with the marks that `Study` adds
    # Of each trial or judgment that is due: task_number, score, success, ending and broke_down, and
    # where any trial has them, its `draw`, and whether it was `critical` or `truncated`.
    scores: Rows
    pairs: Rows  # the judgments in which it is the arm

    @cached_property
    def draws(self) -> Rows:
        """The scores that are known and independent: copies of one reply count once, by their mean.

        They are in order of task and score, so that no sum depends on the order of the table.
        """
        scores = self.scores.only(["task_number", "score", "success", "draw"])
        scores = scores.where(~np.isnan(scores.score))
        if "draw" in scores:
            alone = np.where(np.isnan(scores.draw), np.arange(1, len(scores) + 1), 0)
            keys = np.column_stack([scores.task_number, np.nan_to_num(scores.draw), alone])
            _, first, draw = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            means = {
                name: np.bincount(draw, np.nan_to_num(scores[name])) / np.bincount(draw)
                for name in ("score", "success")
            }
            scores = scores.take(first).without("draw").assign(**means)
        return scores.take(np.lexsort((scores.score, scores.task_number)))

    @cached_property
    def tasks(self) -> Rows:
        """`planned` and `scored` count trials. `n` and the other figures are of their draws."""
        numbers, of_trial = np.unique(self.scores.task_number, return_inverse=True)
        scores, of_draw = self.draws.score, np.searchsorted(numbers, self.draws.task_number)

        def total(task: Integers, values: Floats | None = None) -> Floats:
            return np.bincount(task, values, len(numbers)).astype(float)

        n = total(of_draw)
        mean = total(of_draw, scores) / np.where(n, n, np.nan)
        squares = total(of_draw, (scores - mean[of_draw]) ** 2)
        middles = np.where(n, n.cumsum() - n + [(n - 1) // 2, n // 2], -1).astype(int)
        figures = {
            "n": n,
            "mean": mean,
            "median": np.append(scores, np.nan)[middles].sum(axis=0) / 2,
            "variance": squares / np.where(n > 1, n - 1, np.nan),
            "planned": total(of_trial),
            "scored": total(of_trial[~np.isnan(self.scores.score)]),
            "successes": total(of_draw, np.nan_to_num(self.draws.success)),
        }
        return Rows(numbers, figures)

    @cached_property
    def launched(self) -> Rows:
        return self.trials.where(self.trials.launched)

    @cached_property
    def answered(self) -> Rows:
        return self.trials.where(self.trials.answered)

    @property
    def scored(self) -> int:
        return int(self.tasks.scored.sum())

    @property
    def coverage(self) -> float:
        return self.scored / (len(self.scores) or np.nan)

    def on(self, tasks: Integers) -> "Side":
        """With only the tasks that have these numbers."""
        trials, scores = (on_tasks(each, tasks) for each in (self.trials, self.scores))
        return replace(self, trials=trials, scores=scores)

    def with_scores(self, score: Floats) -> "Side":
        return replace(self, scores=self.scores.assign(score=score))

    def by_adherence(self) -> "Side":
        """With the share of rules kept in the place of the score, on the tasks that have rules."""
        scores, kept = self.scores.without("critical"), self.scores.get("adherence")
        tasks = scores.task_number
        has_rules, has_outcome = (np.isin(tasks, tasks[~np.isnan(x)]) for x in (kept, scores.score))
        scores = scores.assign(score=kept, success=(kept >= 1 - 1e-9).astype(float))
        return replace(self, scores=scores.where(has_rules | ~has_outcome))  # those may have rules

    def scored_by(self, mark: str) -> "Side":
        """With one of the marks of its `scores`, such as `critical`, in the place of the score."""
        return self.with_scores(self.scores.score * 0 + (self.scores.get(mark) == 1))


@dataclass(frozen=True)
class Pairing:
    model: str
    metric: str
    arm: Side
    baseline: Side
    facts: Rows  # about each task, by its number
    across_models: bool = False  # the arms are known to have run on different ones
    among: int = 1  # the comparisons that share one chance of a false alarm with it, itself too
    whole: "Pairing | None" = None  # where this one has only some of its tasks

    @cached_property
    def tasks(self) -> Rows:
        """Every task of either arm; the baseline's columns start with `baseline_`."""
        numbers = np.union1d(self.arm.tasks.index, self.baseline.tasks.index)
        numbers = np.setdiff1d(numbers, self.undrawn, assume_unique=True)
        figures = {
            prefix + name: np.fmax(values, 0) if name in _COUNTS else values
            for prefix, side in (("", self.arm), ("baseline_", self.baseline))
            for name, values in side.tasks.at(numbers).columns.items()
        }
        difference = figures["mean"] - figures["baseline_mean"]
        return self.facts.at(numbers).assign(**figures, difference=difference)

    @cached_property
    def undrawn(self) -> Integers:
        """The tasks that the stopping rule never gave to the arm. Nothing is claimed of them."""
        numbers, spared = self.arm.trials.task_number, self.arm.trials.spared
        return np.setdiff1d(numbers[spared], numbers[~spared])

    @cached_property
    def paired(self) -> Rows:
        return with_scaled_weights(self.tasks.where(~np.isnan(self.tasks.difference)))

    @property
    def scores(self) -> pd.DataFrame:
        """Both arms' scored trials, or judged pairs: model, metric, task, arm and score.

        Those of concealed tasks are left out.
        """
        sides = self.arm, self.baseline
        both = stacked([side.scores.only(["task_number", "score"]) for side in sides])
        arm = np.array([side.name for side in sides], object).repeat([len(s.scores) for s in sides])
        facts = self.facts.only(["task", "concealed"]).at(both.task_number)
        names = {"model": self.model, "metric": self.metric, "task": facts.task, "arm": arm}
        found = pd.DataFrame(names | {"score": both.score})
        return found[~facts.concealed & ~np.isnan(both.score)].reset_index(drop=True)

    @property
    def rounds(self) -> int:
        return int(self.arm.trials["repeat"].max())

    @cached_property
    def rule(self) -> str | None:
        """The stopping rule that the arm's trials followed, if any."""
        if named := set(self.arm.trials.known("stop_rule")):
            return str(min(named))
        if self.arm.trials.spared.any():
            return looks.RULE if len(self.undrawn) else looks.ROUNDS_RULE
        return None

    @cached_property
    def looks(self) -> int:
        """How often its verdict has been seen: once, and again whenever trials were added."""
        # Older tables have only the second.
        look, extension = (np.fmax(self.arm.trials.get(n), -1) for n in ("look", "extension"))
        return max(len(np.unique(look + 1j * extension)), 1)

    @cached_property
    def level(self) -> float:
        """What the test and the intervals must meet: stricter than 5% after several looks."""
        level, run = intervals.ALPHA, self.whole or self
        if run.rule:
            early, all_drawn = bool(run.arm.trials.spared.any()), not len(run.undrawn)
            groups = len(np.union1d(run.paired.unit, run.facts.at(run.undrawn).unit))
            level = looks.level(run.rule, run.rounds, groups, early=early, all_drawn=all_drawn)
        return level / looks.strictness(self.looks) / self.among

    @cached_property
    def strata(self) -> Strata:
        """The draws on the paired tasks, numbered as the rows of `paired`."""
        arm, baseline = (on_tasks(s.draws, self.paired.index) for s in (self.arm, self.baseline))
        both = stacked([arm, baseline])
        stratum = np.searchsorted(self.paired.index, both.task_number)
        return Strata(both.score, stratum, np.arange(len(both)) < len(arm))

    @cached_property
    def basis(self) -> str:
        """The tasks that may speak for others: `held-out`, `fresh` (not burned) or `all`."""
        if self.facts.has_held_out.any():
            return "held-out"
        return "fresh" if self.tasks.burned.any() else "all"

    @cached_property
    def on_its_basis(self) -> "Pairing":
        if self.tasks.speaks.all():
            return self
        return replace(self.on(self.facts.index[self.facts.speaks]), whole=self)

    def on(self, tasks: Integers) -> "Pairing":
        return replace(self, arm=self.arm.on(tasks), baseline=self.baseline.on(tasks))

    def scored_by(self, mark: str) -> "Pairing":
        """With one of the marks of its sides' `scores` in the place of the score."""
        arm, baseline = (side.scored_by(mark) for side in (self.arm, self.baseline))
        return replace(self, metric="score", arm=arm, baseline=baseline)

    def by_adherence(self) -> "Pairing | None":
        """None where no task has rules."""
        sides = self.arm, self.baseline
        if not any(len(side.trials.known("adherence")) for side in sides):
            return None
        arm, baseline = (side.by_adherence() for side in sides)
        return replace(self, metric="adherence", arm=arm, baseline=baseline)

    def has(self, mark: str) -> bool:
        return any(len(side.scores.known(mark)) for side in (self.arm, self.baseline))


def on_tasks(rows: Rows, tasks: Integers) -> Rows:
    return rows.where(np.isin(rows.task_number, tasks))


def scaled_weights(weights: Floats, tiers: ArrayLike) -> Floats:
    """Each weight as a multiple of the mean weight in its tier."""
    tier = pd.factorize(np.asarray(tiers), use_na_sentinel=False)[0]
    return np.asarray(weights / (np.bincount(tier, weights) / np.bincount(tier))[tier])


def with_scaled_weights(tasks: Rows) -> Rows:
    return tasks.assign(weight=scaled_weights(tasks.weight, tasks.tier))


def weighted_mean(tasks: Rows, name: str) -> float:
    """NaN where there is no task."""
    return float(tasks.weight @ tasks[name] / (tasks.weight.sum() or np.nan))


def estimate(paired: Rows, level: float = intervals.ALPHA) -> dict[str, float]:
    """The two means over these tasks, and their difference with its interval."""
    uplift, low, high = intervals.weighted(
        paired.difference, paired.weight, paired.unit, level=level
    )
    return {
        "tasks": len(paired),
        "baseline_mean": weighted_mean(paired, "baseline_mean"),
        "arm_mean": weighted_mean(paired, "mean"),
        "uplift": round(uplift, 12) + 0.0,  # so that the noise of addition has no sign
        "low": low,
        "high": high,
    }
