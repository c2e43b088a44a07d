"""One row for each arm against its baseline: the estimate, the test and the verdicts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmaker.analysis import (
    costs,
    endings,
    faults,
    fixed,
    intervals,
    looks,
    permutation,
    power,
    verdicts,
)
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.pairing import Pairing, Side, estimate, weighted_mean, with_scaled_weights
from benchmaker.analysis.permutation import Strata
from benchmaker.analysis.rows import Rows
from benchmaker.analysis.sentences import value
from benchmaker.spec.worth import Worth

_COUNTS = ["tasks_needed", "repeats_needed", "fixed_repeats_needed", "defended", "regressed"]
_WORKINGS = ["dearness", "smallest_p", "breaks_things"]
# What is said of other tasks, and so may rest only on those that can speak for them.
_OF_OTHER_TASKS = ["low", "high", "cluster_low", "cluster_high", "verdict", "reason"]
_OF_OTHER_TASKS += ["detectable", "tasks_needed", "tasks_cost", "repeats_needed", "repeats_cost"]

Row = dict[str, Any]


def compare(
    pairings: list[Pairing], smallest_effect: float, worth: Worth | None = None
) -> pd.DataFrame:
    families: dict[tuple[str, str], list[Pairing]] = {}
    for pairing in pairings:
        families.setdefault((pairing.model, pairing.metric), []).append(pairing)

    def decided(family: list[Pairing]) -> list[Row]:
        rows = [_measure(pairing) for pairing in family]
        looked = [row["p_value"] * ALPHA / one.level for row, one in zip(rows, family, strict=True)]
        for row, pairing, p in zip(rows, family, permutation.holm(np.array(looked)), strict=True):
            row["p_holm"] = p
            row |= _verdicts(pairing, row, smallest_effect) | costs.figures(pairing)
            row["value"] = value(row, worth or Worth())
            row |= power.outlook(pairing, row, len(family), smallest_effect)
        return rows

    found = {key: iter(_on_their_bases(family, decided)) for key, family in families.items()}
    rows = [next(found[pairing.model, pairing.metric]) for pairing in pairings]
    return pd.DataFrame(rows).drop(columns=_WORKINGS).astype(dict.fromkeys(_COUNTS, "Int64"))


def one_of_many(pairing: Pairing, tried: int, smallest_effect: float) -> Row:
    """The estimate and the verdicts of one pairing among so many that could have been chosen."""

    def decided(family: list[Pairing]) -> list[Row]:
        row = _measure(family[0])
        row["p_holm"] = min(row["p_value"] * tried * ALPHA / pairing.level, 1)
        return [row | _verdicts(family[0], row, smallest_effect)]

    return _on_their_bases([pairing], decided)[0]


def _on_their_bases(
    family: list[Pairing], decided: Callable[[list[Pairing]], list[Row]]
) -> list[Row]:
    """Each one's row, in which the verdict on other tasks rests on held-out or fresh ones."""
    rows, bases = decided(family), [pairing.on_its_basis for pairing in family]
    narrower = [n for n, basis in enumerate(bases) if basis.whole and len(basis.paired)]
    tested = (
        dict(zip(narrower, decided([bases[n] for n in narrower]), strict=True)) if narrower else {}
    )
    for number, (row, pairing) in enumerate(zip(rows, family, strict=True)):
        basis = tested.get(number, {}) if bases[number].whole else row
        row["basis"] = pairing.basis
        row["basis_tasks"] = basis.get("tasks", 0)
        row["basis_uplift"] = basis.get("uplift", np.nan)
        row["basis_p"] = basis.get("p_value", np.nan)
        row["basis_fixed_verdict"] = basis.get("fixed_verdict", "withheld")
        if basis is row:
            continue
        row |= {name: basis.get(name, np.nan) for name in _OF_OTHER_TASKS}
        row["truncation"] = row["truncation"] or basis.get("truncation", "")
        if row["fixed_verdict"] == "withheld" or not basis:
            row |= {"verdict": "withheld", "reason": row["fixed_reason"] or _none_left(pairing)}
    return rows


def _none_left(pairing: Pairing) -> str:
    if pairing.basis == "held-out" and not pairing.paired.held_out.any():
        return "no held-out task was run"
    task = "held-out task" if pairing.basis == "held-out" else "task"
    return f"every {task} is burned (the skill was edited after its results were seen)"


def _verdicts(pairing: Pairing, row: dict[str, Any], smallest_effect: float) -> dict[str, Any]:
    """Both verdicts, with the reason for withholding each and the bounds that it rests on."""
    unscored = bounds = _bounds(pairing.tasks)
    if biased := faults.breakdowns_are_lopsided(pairing):
        bounds = _bounds(faults.with_breakdowns_scored(pairing, np.nan).tasks)
    other_model = faults.other_model(pairing)
    for_both = other_model or verdicts.too_much_missing(row) or _leak_behind(pairing, row)
    found: dict[str, Any] = {**bounds, "lopsided_faults": biased, "served_apart": bool(other_model)}
    for scope in verdicts.SCOPES:
        word, reason = verdicts.verdict(row, smallest_effect, scope), for_both
        if not reason and verdicts.overturned(word, unscored, smallest_effect):
            reason = f"the unscored {verdicts.unit(row)} could overturn the result"
        if not reason and biased:
            denied = verdicts.overturned(word, bounds, smallest_effect)
            if denied or not _outlasts_faults(pairing, row, word, scope):
                reason = "trials that broke down, more in one arm, could explain the result"
        found |= {f"{scope}verdict": "withheld" if reason else word, f"{scope}reason": reason}
    if found["verdict"] in verdicts.DIFFERS:  # so that the two never disagree
        found |= {"fixed_verdict": found["verdict"], "fixed_reason": ""}
    return found | {"truncation": endings.truncation_behind(pairing, row | found)}


def _leak_behind(pairing: Pairing, row: dict[str, Any]) -> str:
    """A clause, where a gain would not be found without the tasks whose keys have leaked."""
    paired = pairing.paired
    if not (paired.leaked & (paired.difference > 0)).any() or row["fixed_low"] <= 0:
        return ""
    sound = paired.index[~paired.leaked]
    if len(sound) and _inference(pairing.on(sound))["fixed_low"] > 0:
        return ""
    return "the gain rests on tasks whose answer keys have leaked, as `benchmaker check` shows"


def _outlasts_faults(pairing: Pairing, row: dict[str, Any], word: str, scope: str) -> bool:
    """Whether a gain or a loss would still be found, had every breakdown gone against it.

    The bound alone would not do: where the arms are equal, it lies above zero half the time.
    """
    if word not in verdicts.DIFFERS:
        return True
    worst = _inference(faults.with_breakdowns_scored(pairing, float(word == "hurts")))
    worst["p_holm"] = worst["p_value"] * row["p_holm"] / row["p_value"]
    return verdicts.verdict(worst, 0, scope) == word


def _inference(pairing: Pairing) -> dict[str, Any]:
    figures = estimate(pairing.paired, pairing.level)
    if pairing.rule:
        far = "high" if figures["uplift"] >= 0 else "low"
        figures[far] = estimate(pairing.paired, looks.far_level(pairing.rule, pairing.level))[far]
    return figures | fixed.ends(pairing, figures["low"], figures["high"]) | _tested(pairing)


def _measure(pairing: Pairing) -> dict[str, Any]:
    paired, arm, baseline = pairing.paired, pairing.arm, pairing.baseline
    resolved = paired.successes * 2 > paired.n
    baseline_resolved = paired.baseline_successes * 2 > paired.baseline_n
    figures = _inference(pairing)
    return {
        "model": pairing.model,
        "arm": arm.name,
        "baseline": baseline.name,
        "metric": pairing.metric,
        "has_rules": bool(len(arm.trials.known("adherence"))),
        **figures,
        "undrawn_tasks": len(pairing.undrawn),
        "groups": len(np.unique(paired.unit)),
        "unpaired_tasks": int((pairing.tasks.n + pairing.tasks.baseline_n > 0).sum()) - len(paired),
        "trials": (trials := _both(pairing, "scored")),
        "copies": trials - _both(pairing, "n"),
        "looks": pairing.looks,
        "leaked_tasks": int(paired.leaked.sum()),
        "n": arm.scored,
        "baseline_n": baseline.scored,
        "planned": len(arm.scores),
        "baseline_planned": len(baseline.scores),
        "coverage": arm.coverage,
        "baseline_coverage": baseline.coverage,
        "baseline_median": np.median(paired.baseline_median) if len(paired) else np.nan,
        "arm_median": np.median(paired["median"]) if len(paired) else np.nan,
        "lenient_uplift": _lenient_uplift(pairing),
        **_by_repository(paired, figures),
        "net_new": int((resolved & ~baseline_resolved).sum()),
        "net_lost": int((~resolved & baseline_resolved).sum()),
        **_regression_defence(pairing),
        **_critical_failures(pairing),
        "breaks_things": pairing.metric == "score" and any(map(_breaks_things, (arm, baseline))),
    }


def _both(pairing: Pairing, count: str) -> int:
    """Of the two arms together. A judged pair belongs to both, and counts once."""
    columns = [count] if pairing.metric == "preference" else [count, f"baseline_{count}"]
    return int(sum(pairing.paired[name].sum() for name in columns))


def _critical_failures(pairing: Pairing) -> dict[str, Any]:
    """The score gives them no weight, so they have a test of their own."""
    rate = baseline_rate = p_value = np.nan
    if pairing.has("critical"):
        failures = pairing.scored_by("critical")
        figures, p_value = estimate(failures.paired), _tested(failures)["p_value"]
        rate, baseline_rate = figures["arm_mean"], figures["baseline_mean"]
    return {
        "critical_rate": rate,
        "baseline_critical_rate": baseline_rate,
        "critical_p": p_value,
        "riskier": bool(rate > baseline_rate and p_value <= ALPHA),
    }


def _breaks_things(side: Side) -> bool:
    """Full scores leave room to improve where they come with critical failures."""
    return bool(side.answered.known("critical_failure").sum() > verdicts.FLOOR * len(side.answered))


def _lenient_uplift(pairing: Pairing) -> float:
    if pairing.metric != "score" or "lenient_score" not in pairing.arm.trials:
        return np.nan

    def lenient(side: Side) -> Side:
        strict, score = side.scores.score, side.scores.lenient_score
        return side.with_scores(np.where(np.isnan(strict + score), strict, score))

    paired = replace(pairing, arm=lenient(pairing.arm), baseline=lenient(pairing.baseline)).paired
    return round(weighted_mean(paired, "difference"), 12) + 0.0


def _tested(pairing: Pairing) -> dict[str, float]:
    """The permutation test's p-value, and the smallest that this design could have given."""
    if not len(pairing.paired):
        return {"p_value": np.nan, "smallest_p": 1}
    strata, weights = pairing.strata, pairing.paired.weight
    if pairing.metric == "preference":
        # A judgment belongs to its two trials, so labels can be swapped only within the pair.
        weights = (weights / strata.arm_size)[strata.stratum[strata.in_arm]]
        won = strata.scores[strata.in_arm]
        strata = Strata(np.r_[won, 1 - won], np.tile(np.arange(len(won)), 2), strata.in_arm)
    sizes = strata.arm_size.astype(float)
    return {
        "p_value": permutation.p_value(strata, weights),
        "smallest_p": permutation.smallest_p(sizes, strata.size - sizes),
    }


def _bounds(tasks: Rows) -> dict[str, float]:
    """The uplift if every unscored trial had gone against the arm, and if every one for it."""
    tasks = with_scaled_weights(tasks.where((tasks.planned > 0) & (tasks.baseline_planned > 0)))
    if not len(tasks):
        return {"worst": np.nan, "best": np.nan}
    share = tasks.scored / tasks.planned
    baseline_share = tasks.baseline_scored / tasks.baseline_planned
    seen = np.fmax(tasks["mean"], 0) * share - np.fmax(tasks.baseline_mean, 0) * baseline_share
    worst, best = np.average([seen - 1 + baseline_share, seen + 1 - share], 1, tasks.weight)
    return {"worst": round(worst, 12) + 0.0, "best": round(best, 12) + 0.0}


def _by_repository(paired: Rows, figures: dict[str, float]) -> dict[str, float]:
    low = high = np.nan
    if len(paired.known("repository")):
        codes = pd.factorize(paired.repository)[0]
        clusters = np.where(codes < 0, -1 - paired.unit, codes)
        low, high = intervals.clustered(paired.difference, paired.weight, clusters)
    # Repositories that happen to agree are no reason to be surer than the tasks allow.
    return {
        "cluster_low": np.minimum(low, figures["low"]),
        "cluster_high": np.maximum(high, figures["high"]),
    }


def _regression_defence(pairing: Pairing) -> dict[str, float]:
    if "regressions" in pairing.arm.trials and pairing.metric == "score":
        sides = pairing.arm.trials, pairing.baseline.trials
        ours, theirs = (one.task_number[one.regressions >= 0] for one in sides)
        tasks = np.intersect1d(ours, theirs)
        arm, baseline = (np.isin(tasks, one.task_number[one.regressions > 0]) for one in sides)
        if len(gained := baseline.astype(int) - arm):
            return {"defended": (gained > 0).sum(), "regressed": (gained < 0).sum()}
    return {"defended": np.nan, "regressed": np.nan}
