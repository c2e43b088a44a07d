"""What a benchmark of a given size can detect, and how much more would settle an open one."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from benchmaker.analysis import costs, intervals, looks
from benchmaker.analysis.fixed import has_repeats
from benchmaker.analysis.intervals import ALPHA, UNSEEN_TASK, Floats, Numbers
from benchmaker.analysis.pairing import Pairing
from benchmaker.analysis.permutation import smallest_p
from benchmaker.analysis.rows import mean_of

_POWER = float(special.ndtri(0.8))
_UPLIFTS = np.arange(1, 1001) / 1000
_MORE = np.geomspace(1, 1e4, 2000)
MOST_REPEATS = 50
_OUTLOOK = ["detectable", "tasks_needed", "tasks_cost", "repeats_needed", "repeats_cost"]
_OUTLOOK += ["fixed_detectable", "fixed_repeats_needed", "fixed_repeats_cost"]


class Variances(NamedTuple):
    units: float  # the equally weighted tasks that a comparison is worth
    spread: float  # the variance of one's difference
    within: float  # the part of it that repeats shrink; NaN with one repeat
    noise: float  # the same under shuffling


def margins(uplift: Numbers, spread: Numbers, units: Numbers) -> tuple[Numbers, Numbers]:
    """The interval's centre and half-width, in closed form, for differences of this variance."""
    mass = units + 2 * UNSEEN_TASK
    centre = uplift * units / mass
    variance = ((units - 1) * spread + units * uplift**2 + 2 * UNSEEN_TASK) / mass - centre**2
    return centre, intervals.critical(units) * np.sqrt(variance / (mass + 1))


def _critical_z(level: float) -> float:
    return float(-special.ndtri(level / 2))


def _found(uplift: Numbers, spread: Numbers, noise: Numbers, units: Numbers, arms: int) -> Any:
    """Whether both halves of a verdict would be met four times in five."""
    unlucky = uplift - _POWER * np.sqrt(spread / units)
    centre, half_width = margins(unlucky, spread, units)
    return (centre > half_width) & (unlucky > _critical_z(ALPHA / arms) * np.sqrt(noise / units))


def _first(candidates: Floats, suffices: Callable[[Floats], Any]) -> float:
    enough = candidates[suffices(candidates)]
    return float(enough[0]) if len(enough) else np.nan


@lru_cache
def enough_tasks(units: float) -> bool:
    """Whether even a perfect result could speak for other tasks."""
    return bool(intervals.bootstrap(np.ones(1), np.array([units], float))[0] > 0)


def fixed_margin(within: Numbers, tasks: Numbers, repeats: Numbers) -> Numbers:
    """The half-width of the interval on these tasks, where `within` is the variance that the
    repeats give the uplift. The rest is what the imagined trials add."""
    imagined = 2 / tasks**2 / (repeats + 2 / tasks) / (repeats + 2 / tasks - 1)
    freedom = 2 * tasks * (repeats + 1)
    return np.asarray(special.stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(within + imagined))


def _found_on_these(
    uplift: Numbers, within: Numbers, noise: Numbers, tasks: float, repeats: Numbers, arms: int
) -> Any:
    """As `_found`, for `fixed_verdict`. Both variances are those of the uplift itself."""
    unlucky = uplift - _POWER * np.sqrt(within)
    centre = unlucky * repeats / (repeats + 2 / tasks)
    half_step = 0.5 / tasks / repeats  # the exact test moves in whole trials
    return (centre > fixed_margin(within, tasks, repeats)) & (
        unlucky - half_step > _critical_z(ALPHA / arms) * np.sqrt(noise)
    )


def detectable(tasks: int, repeats: int, arms: int = 1, *, fixed: bool = False) -> float | None:
    """The smallest uplift that a plan finds four times in five; None if it can never find one.

    `arms` does not count the baseline. Before any data, this assumes pass-or-fail tasks whose pass
    rates are spread evenly, and a change that helps some tasks much more than others. `fixed` asks
    about the verdict on these very tasks, and not about other tasks like them.
    """
    sizes, arms = np.full(min(tasks, 100), float(repeats)), max(arms, 1)
    fixed = fixed and repeats > 1
    if min(tasks, repeats) < 1 or smallest_p(sizes, sizes) * arms > ALPHA:
        return None
    if not fixed and not enough_tasks(tasks):
        return None

    def suffices(uplift: Floats) -> Any:
        within = (1 - uplift**2) / 3 / repeats
        spread = within + uplift * (1 - uplift) / 3
        noise = within + (uplift**2 + spread - within) / (2 * repeats - 1)
        if fixed:
            return _found_on_these(uplift, within / tasks, noise / tasks, tasks, repeats, arms)
        return _found(uplift, spread, noise, tasks, arms)

    return float(np.fmin(_first(_UPLIFTS, suffices), 1))


def outlook(
    pairing: Pairing, row: dict[str, Any], arms: int, smallest_effect: float
) -> dict[str, float]:
    """The same from a run's own spread, and what it would take if its estimate is the truth."""
    found = dict.fromkeys(_OUTLOOK, np.nan)
    paired = pairing.paired
    if not len(paired):
        return found
    units, spread, within, noise = variances(pairing)
    repeats = float((paired.n.mean() + paired.baseline_n.mean()) / 2)
    # Adding trials is one more look, and so has a stricter level to meet.
    arms, later = (arms * pairing.among * looks.strictness(pairing.looks + n) for n in (0, 1))
    can_be_tested = row["smallest_p"] * arms <= ALPHA
    if can_be_tested and enough_tasks(units):
        least = _first(_UPLIFTS, lambda uplift: _found(uplift, spread, noise, units, arms))
        found["detectable"] = float(np.fmin(least, 1))
    uplift, tasks = abs(row["uplift"]), paired.weight.sum() ** 2 / (paired.weight**2).sum()
    pair_cost = row["trial_cost"] + row["baseline_trial_cost"] + costs.judging_per_repeat(pairing)

    def found_on_these(size: Numbers, runs: Numbers, arms: int) -> Any:
        # Tasks that always pass show no spread today, and would as soon as they changed.
        judged = 1 + (pairing.metric == "preference")
        trials = tasks * runs / judged
        seen = np.fmax(within / units, noise / units * np.isnan(within)) * repeats / runs
        moved = np.fmax(seen, size * (1 - size) / trials)
        shuffled = np.fmax(seen + size**2 / (2 * trials), size * (1 - size / 2) / trials)
        return _found_on_these(size, moved, shuffled, tasks, runs, arms)

    def found_in_one_try(size: Floats) -> Any:
        return _found(size, np.fmax(spread, size * (1 - size)), np.fmax(noise, size), units, arms)

    if not has_repeats(pairing):
        if not np.isnan(found["detectable"]):
            found["fixed_detectable"] = float(np.fmin(_first(_UPLIFTS, found_in_one_try), 1))
    elif can_be_tested:
        least = _first(_UPLIFTS, lambda size: found_on_these(size, repeats, arms))
        found["fixed_detectable"] = float(np.fmin(least, 1))
    further = np.arange(int(repeats) + 1.0, MOST_REPEATS + 1)
    further = further[:0] if row["copies"] else further
    if row["fixed_verdict"] == "inconclusive":
        needed = _first(further, lambda more: found_on_these(uplift, more, later))
        found["fixed_repeats_needed"] = needed
        found["fixed_repeats_cost"] = (needed - repeats) * len(paired) * pair_cost
    if row["verdict"] != "inconclusive":
        return found

    def settles(spread: Numbers, noise: Numbers, units: Numbers) -> Any:
        centre, half_width = margins(uplift + _POWER * np.sqrt(spread / units), spread, units)
        is_level = centre + half_width <= smallest_effect
        return _found(uplift, spread, noise, units, later) | is_level

    def with_repeats(more: Floats) -> Any:
        share = repeats / more
        return settles(max(spread - within, 0) + within * share, noise * share, units)

    growth = _first(_MORE, lambda more: settles(spread, noise, units * more))
    in_all = np.maximum(np.ceil(len(paired) * growth), len(paired) + 1)
    # Tasks that all moved alike show no spread, and the closed form then asks for too few.
    fewest = _fewest_tasks(max(int(repeats), 1), later)
    in_all = np.maximum(in_all, np.ceil(round(fewest * len(paired) / units, 6)))
    in_all = _until_the_interval_settles(pairing, in_all, smallest_effect)
    found |= {"tasks_needed": in_all, "tasks_cost": (in_all - len(paired)) * repeats * pair_cost}
    if np.isfinite(within):  # one repeat cannot tell a noisy trial from a task that differs
        needed = _first(further, with_repeats)
        found["repeats_needed"] = needed
        found["repeats_cost"] = (needed - repeats) * len(paired) * pair_cost
    return found


@lru_cache
def _fewest_tasks(repeats: int, arms: int) -> int:
    """With fewer, even a perfect result would get no verdict."""
    return next(tasks for tasks in count(1) if detectable(tasks, repeats, arms))


def _until_the_interval_settles(pairing: Pairing, tasks: float, smallest_effect: float) -> float:
    """`tasks`, or as many more as the verdict's own interval needs for the same differences."""
    paired = pairing.paired
    differences, weights = paired.difference, paired.weight
    means, mass = intervals.by_group(differences, weights, paired.unit)
    level = ALPHA / looks.strictness(pairing.looks + 1)
    while tasks <= len(paired) * _MORE[-1]:
        low, high = intervals.bootstrap(means, mass * tasks / len(paired), level=level)
        if low > 0 or high < 0 or max(-low, high) <= smallest_effect:
            return tasks
        tasks = np.ceil(1.05 * tasks)
    return np.nan


def variances(pairing: Pairing) -> Variances:
    paired = pairing.paired
    weights, differences = paired.weight, paired.difference
    n, baseline_n = paired.n, paired.baseline_n
    arm, baseline = (
        np.where(np.isnan(variance), mean_of(variance), variance)
        for variance in (paired.variance, paired.baseline_variance)
    )
    if pairing.metric == "preference":
        within = 4 * arm / n
        shuffled = differences**2 / n + np.nan_to_num(within) * (n - 1) / n
    else:
        within = arm / n + baseline / baseline_n
        shuffled = (
            pairing.strata.deviation(pairing.strata.scores)[1] * (1 / n + 1 / baseline_n) ** 2
        )
    means, mass = intervals.by_group(differences, weights, paired.unit)
    units = float(mass.sum())
    squares = mass @ (means - mass @ means / units) ** 2
    scale = units * (weights / weights.sum()) ** 2
    spread = float(squares / (units - 1)) if units > 1 + 1e-6 else 0.25
    return Variances(units, spread, float(scale @ within), float(scale @ shuffled))
