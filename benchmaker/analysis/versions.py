"""Versions of a skill: which is best, and what each one fixed or broke.

`ranks` is as in a `Result`, with each version as an arm, and its `uplift` over its own baseline.

`steps`: one row per model and version but the first
    model, version, previous, tasks, previous_mean, mean, change
    fixed_low, fixed_high, fixed_verdict, low, high, verdict, reason
                    the verdicts are better, worse, level, inconclusive or withheld
    baseline_change, collapsed_tasks, riskier, uplift_fell, regressed    as in `analysis.change`

`adherence`: the same, by the rules that were kept. Empty where no task has rules

`tasks`: one row per step and task that it moved
    model, version, previous, task, previous_n, previous_mean, n, mean, change
    state           fixed or broke (whether most repeats succeed changed), else rose or fell
    beyond_chance   on that task alone, given how many tasks and steps there are
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from benchmaker.analysis import caveats, comparisons, ranks, steps
from benchmaker.analysis.caveat import Caveat
from benchmaker.analysis.joining import Joined
from benchmaker.analysis.pairing import Pairing, weighted_mean, with_scaled_weights
from benchmaker.analysis.result import Result
from benchmaker.analysis.study import Study
from benchmaker.analysis.verdicts import DIFFERS
from benchmaker.table.records import tuples
from benchmaker.words import counted, on_model, points, shortened, some

_MOST_NAMED = 8
_NO_BASIS = "there is no verdict, as no task is left that the skill was not shaped on"


@dataclass(frozen=True, eq=False, repr=False)
class Versions:
    joined: Joined
    smallest_effect: float

    @property
    def names(self) -> list[str]:
        return list(self.joined.origins)

    @cached_property
    def result(self) -> Result:
        """Each version against the first, as an ordinary analysis."""
        return self.between(*self.names)

    def between(self, earlier: str, *later: str) -> Result:
        trials = self.joined.trials
        trials = trials[trials.arm.isin([earlier, *later])].reset_index(drop=True)
        return Result(Study(trials, earlier), self.smallest_effect)

    @cached_property
    def previous(self) -> dict[str, str]:
        """For each version, the last one of the same arm, or else the one before it."""
        arms = [arm for _, arm in self.joined.origins.values()]
        found = {}
        for place, name in list(enumerate(self.names))[1:]:
            same = [before for before in range(place) if arms[before] == arms[place]]
            found[name] = self.names[max(same, default=place - 1)]
        return found

    @cached_property
    def ranks(self) -> pd.DataFrame:
        study = self.result.study
        found = ranks.ranks(study, dict.fromkeys(study.facts, self.names), self._decide)
        uplifts = [self._uplift(*row) for row in zip(found.model, found.arm, strict=True)]
        return found.assign(uplift=uplifts)

    @cached_property
    def steps(self) -> pd.DataFrame:
        return self._judged(self._steps)

    @cached_property
    def adherence(self) -> pd.DataFrame:
        return self._judged(filter(None, (step.by_adherence() for step in self._steps)))

    def _judged(self, pairings: Iterable[Pairing]) -> pd.DataFrame:
        rows = []
        for pairing in pairings:
            one = replace(pairing, among=comb(len(self.names), 2))
            found = comparisons.one_of_many(one, 1, self.smallest_effect)
            found = steps.judge(found, pairing, self._drift(pairing), len(self._steps))
            row = _names(pairing) | {"previous_mean": found["baseline_mean"]}
            row |= {"mean": found["arm_mean"], "change": found["uplift"]}
            row |= {name: found[name] for name in steps.FIGURES}
            rows.append(row | {"reason": found["fixed_reason"]})
        return pd.DataFrame(rows)

    @cached_property
    def tasks(self) -> pd.DataFrame:
        level = steps.COLLAPSE_LEVEL / len(self._steps)
        return pd.concat(
            [moved_tasks(pairing, level) for pairing in self._steps], ignore_index=True
        )

    @cached_property
    def sentences(self) -> list[str]:
        """The ranking, where there are more than two; then each step."""
        said = [ranks.in_words(rows, "version") for rows in ranks.of_each_model(self.ranks)]
        ranking = said if len(self.names) > 2 else []
        return [*ranking, *map(self.in_words, self.steps.itertuples()), *self.about_rules]

    @cached_property
    def about_rules(self) -> list[str]:
        """A sentence for each row of `adherence`."""
        return [
            steps.in_words(one, one.version, one.previous, on_model(one.model), "adherence")
            for one in tuples(self.adherence)
        ]

    @cached_property
    def caveats(self) -> list[Caveat]:
        return list(dict.fromkeys([*self.joined.notes, *self._caveats()]))

    @cached_property
    def _steps(self) -> list[Pairing]:
        study = self.result.study
        return [
            study.pairing(model, study.sides[model, later], study.sides[model, earlier])
            for model in study.facts
            for later, earlier in self.previous.items()
        ]

    @cached_property
    def _baselines(self) -> Study:
        return Study(self.joined.baselines, "")

    def _drift(self, pairing: Pairing) -> Pairing | None:
        """The baselines of the two runs, which differ by chance unless the model changed."""
        if self.joined.baselines.empty:
            return None
        runs = [self.joined.origins[side.name][0] for side in (pairing.arm, pairing.baseline)]
        later, earlier = (self._baselines.sides.get((pairing.model, run)) for run in runs)
        if later is None or earlier is None or later is earlier:
            return None
        found = self._baselines.pairing(pairing.model, later, earlier)
        return found.by_adherence() if pairing.metric == "adherence" else found

    def _decide(self, pairing: Pairing, tried: int) -> dict[str, Any]:
        found = comparisons.one_of_many(pairing, tried, self.smallest_effect)
        return steps.without_drift(found, self._drift(pairing))

    def _uplift(self, model: str, version: str) -> float:
        baseline = self._baselines.sides.get((model, self.joined.origins[version][0]))
        if baseline is None:
            return np.nan
        study = self.result.study
        own, bare = study.sides[model, version].tasks, baseline.tasks
        tasks = study.facts[model].at(own.index)
        bare_means = pd.Series(bare["mean"], self._baselines.facts[model].at(bare.index).task)
        tasks = tasks.assign(gain=own["mean"] - bare_means.reindex(tasks.task).to_numpy())
        return weighted_mean(with_scaled_weights(tasks.where(~np.isnan(tasks.gain))), "gain")

    def moved_in_words(self, step: Any) -> Iterator[str]:
        """The lines that name the tasks which a row of `steps` fixed, and broke."""
        own = self.tasks[(self.tasks.model == step.model) & (self.tasks.version == step.version)]
        own = own.assign(size=own.change.abs()).sort_values(
            ["beyond_chance", "size"], ascending=False
        )
        for state in ("fixed", "broke") if step.fixed_verdict != "withheld" else ():
            named = [
                shortened(str(row.task), 60) + (" (beyond chance)" if row.beyond_chance else "")
                for row in own[own.state == state].itertuples()
            ]
            is_sure = own.beyond_chance[own.state == state].any()
            doubt = "" if is_sure else " (any one of these could be chance)"
            if named:
                yield f"  {state}: {some(named, _MOST_NAMED)}{doubt}"

    def in_words(self, step: Any, where: str | None = None) -> str:
        """A row of `steps`. Unless `where` is given, the sentence names the model."""
        where = on_model(step.model) if where is None else where
        said = steps.in_words(step, step.version, step.previous, where)
        if step.fixed_verdict == "withheld":
            return said
        moved = self.tasks[(self.tasks.model == step.model) & (self.tasks.version == step.version)]
        fixed, broke = ((moved.state == state).sum() for state in ("fixed", "broke"))
        is_part = self.result.study.facts[step.model].concealed.any()
        said += f" It fixed {fixed:,} and broke {broke:,}"
        said += " of the tasks that are not held out." if is_part else "."
        if step.fixed_verdict in ("better", "worse"):
            beyond = "that holds too" if step.verdict == step.fixed_verdict else "it is not settled"
            if step.basis != "all":
                tasks = counted(step.basis_tasks, f"{step.basis} task")
                beyond = f"{beyond}, by the {tasks}" if step.basis_tasks else _NO_BASIS
            said += f" On other tasks like them, {beyond}."
        return said

    def _caveats(self) -> Iterator[Caveat]:
        trials = self.joined.trials
        for version, own in trials.groupby("arm", sort=False):
            own_caveats = caveats.of_trials(own.assign(benchmark_tasks=None, reused_from=None))
            yield from (Caveat(one.kind, f"{version}: {one}") for one in own_caveats)
            if burned := own.task[own.burned.fillna(False)].nunique():
                yield Caveat(
                    "burned",
                    f"{version} was written after results on {counted(burned, 'task')} were seen, "
                    "so only fresh tasks can show that it is better in general.",
                )
        failures = trials.groupby("arm", sort=False).critical_failure.agg(["sum", "count"])
        if (failures["sum"] / failures["count"]).nunique() > 1:
            counts = (f"{n:,} of {of:,} for {name}" for name, n, of in failures.itertuples())
            yield Caveat(
                "critical",
                f"Critical failures, which the score does not weigh: {', '.join(counts)}.",
            )
        for pairing in self._steps:
            drift, names = self._drift(pairing), (pairing.baseline.name, pairing.arm.name)
            found = comparisons.one_of_many(drift, 1, self.smallest_effect) if drift else {}
            if found.get("fixed_verdict") in DIFFERS:
                yield Caveat(
                    "drift",
                    f"The baseline moved by {points(found['uplift'])} points from {names[0]} to "
                    f"{names[1]}{on_model(pairing.model)}, so more than the skill changed.",
                )
            elif not drift and len({self.joined.origins[name][0] for name in names}) > 1:
                yield Caveat(
                    "no-baseline",
                    "With no baseline in each run, a change in the model itself would not show.",
                )


def _names(pairing: Pairing) -> dict[str, Any]:
    return {"model": pairing.model, "version": pairing.arm.name, "previous": pairing.baseline.name}


def moved_tasks(pairing: Pairing, level: float) -> pd.DataFrame:
    """Those that were fixed, broke, rose or fell, the worst first, unless they are concealed."""
    paired, strata = pairing.paired, pairing.strata
    now, before = paired.successes * 2 > paired.n, paired.baseline_successes * 2 > paired.baseline_n
    change = paired.difference.round(12)
    fits = [now & ~before, before & ~now, change > 0, change < 0]
    rose = steps.collapsed(replace(strata, in_arm=~strata.in_arm), level)
    found = pd.DataFrame(
        {
            **_names(pairing),
            "task": pd.array(paired.task, "str"),
            "previous_n": paired.baseline_n.astype(int),
            "previous_mean": paired.baseline_mean,
            "n": paired.n.astype(int),
            "mean": paired["mean"],
            "change": change,
            "state": np.select(fits, ["fixed", "broke", "rose", "fell"], ""),
            "beyond_chance": rose | steps.collapsed(strata, level),
        },
        paired.index,
    )
    return found[(found.state != "") & ~paired.concealed].sort_values(["change", "task"])
