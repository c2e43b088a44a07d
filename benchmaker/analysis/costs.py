"""What an arm spent."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmaker.analysis.intervals import Floats
from benchmaker.analysis.pairing import Pairing, Side, on_tasks
from benchmaker.analysis.rows import Rows, mean_of
from benchmaker.defaults import BATCH_SHARE

_FEW_UNPRICED = 0.2
_EFFORT = ("total_tokens", "seconds")


class Spend(NamedTuple):
    usd: float  # NaN where too many attempts have no price
    attempts: int
    unpriced: int


def ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else np.nan


def batched_alike(trials: pd.DataFrame) -> bool:
    """Whether all that was paid for was in batches, or none of it."""
    saving, paid = trials.batch_saving_usd.fillna(0), trials.cost_usd > 0
    return not saving.any() or np.allclose(saving[paid], trials.cost_usd[paid], atol=0)


def at_one_price(trials: pd.DataFrame) -> pd.DataFrame:
    """Without what the hour added, and without the saving where only some were in batches.
    Either would pass for a difference between the arms."""
    if "peak_surcharge_usd" in trials:
        trials = trials.assign(cost_usd=trials.cost_usd - trials.peak_surcharge_usd.fillna(0))
    if "batch_saving_usd" not in trials or batched_alike(trials):
        return trials
    ordinary = trials.cost_usd + trials.batch_saving_usd.fillna(0)
    return trials.assign(cost_usd=ordinary, batch_saving_usd=np.nan)


def spend(trials: Rows) -> Spend:
    """All that these trials cost, a few unpriced attempts being filled with the others' mean."""
    attempts = np.where(np.isnan(trials.get("attempts")), trials.launched, trials.get("attempts"))
    # A request that was turned away costs nothing, and says nothing of what the others cost.
    charged = attempts - np.fmax(trials.get("free_attempts"), 0)
    is_priced = ~np.isnan(trials.cost_usd)
    unpriced = int(np.where(is_priced, np.fmax(trials.get("unpriced_attempts"), 0), charged).sum())
    usd = _filled(trials.cost_usd[is_priced].sum(), int(charged.sum()), unpriced)
    return Spend(usd, int(attempts.sum()), unpriced)


def judge_costs(pairs: Rows, *sides: Rows) -> Floats:
    """One for each pair that a judge compared, and each trial whose statements it scored."""
    parts = [(pairs.cost_usd, pairs.preference)]
    parts += [(trials.get("judge_cost_usd"), trials.get("scored_by")) for trials in sides]
    return np.concatenate([costs[pd.notna(costs) | pd.notna(done)] for costs, done in parts])


def judge_spend(costs: Floats) -> float:
    return _filled(float(np.nansum(costs)), len(costs), int(np.isnan(costs).sum()))


def judging_per_repeat(pairing: Pairing) -> float:
    """What the judge adds to one more repeat of one task in both arms."""
    usd = 0.0
    for side in (pairing.arm, pairing.baseline):
        pairs, trials = (on_tasks(each, pairing.paired.index) for each in (side.pairs, side.trials))
        if len(costs := judge_costs(pairs, trials)):
            usd += ratio(judge_spend(costs), trials.answered.sum())
    return usd


def _filled(known_usd: float, made: int, unpriced: int) -> float:
    few = unpriced <= _FEW_UNPRICED * made
    return known_usd * ratio(made, made - unpriced) if few else np.nan


def figures(pairing: Pairing) -> dict[str, Any]:
    """The cost columns of a comparison."""
    scores = pairing.strata.scores
    fractional = pairing.metric == "preference" or bool(((scores > 0) & (scores < 1)).any())
    arm, base = (_outlay(pairing, side, fractional) for side in (pairing.arm, pairing.baseline))
    dearer = arm.per_trial > base.per_trial * (1 + 1e-9)
    extra = ratio(arm.per_trial - base.per_trial, arm.gain - base.gain) if dearer else np.nan
    if pairing.arm.trials.known("batch_saving_usd").any():
        extra /= BATCH_SHARE  # what a gain is worth does not depend on how it was measured
    price, base_price = arm.usd * base.earned, base.usd * arm.earned
    cpri, base_cpri = ratio(arm.usd, arm.successes), ratio(base.usd, base.successes)
    return {
        "trial_cost": arm.per_trial,
        "baseline_trial_cost": base.per_trial,
        "cost_ratio": ratio(arm.per_trial, base.per_trial),
        "cpri": cpri,
        "baseline_cpri": base_cpri,
        "cpri_ratio": ratio(cpri, base_cpri),
        "value_unit": "unit of credit" if fractional else "success",
        "value_ratio": ratio(ratio(arm.usd, arm.earned), ratio(base.usd, base.earned)),
        "extra_cost": extra,
        "trial_tokens": arm.tokens,
        "baseline_trial_tokens": base.tokens,
        "trial_seconds": arm.seconds,
        "baseline_trial_seconds": base.seconds,
        # `value_ratio`, defined also where an arm has no success or costs nothing.
        "dearness": price / base_price if base_price else np.inf if price else 0,
    }


class _Outlay(NamedTuple):
    # In all, on the tasks that both arms were given
    usd: float
    successes: float
    earned: float  # successes, or credit where scores are fractional
    # For each paired, scored trial
    per_trial: float
    gain: float
    tokens: float
    seconds: float


def _outlay(pairing: Pairing, side: Side, fractional: bool) -> _Outlay:
    tasks, paired = pairing.tasks, pairing.paired.index
    shared = tasks.index[(tasks.planned > 0) & (tasks.baseline_planned > 0)]
    in_shared, in_paired = (on_tasks(side.scores, numbers) for numbers in (shared, paired))
    earned = "score" if fractional else "success"
    # A trial that was refused cost nothing and did nothing, so it must not thin the average.
    scored = on_tasks(side.answered, paired)
    return _Outlay(
        spend(on_tasks(side.trials, shared)).usd,
        in_shared.known("success").sum(),
        in_shared.known(earned).sum(),
        ratio(spend(scored).usd, len(scored)),
        ratio(in_paired.known(earned).sum(), len(in_paired.known("score"))),
        *(mean_of(scored.get(name)) for name in _EFFORT),
    )
