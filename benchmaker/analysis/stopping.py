"""Which trials are still worth running: the rule behind `--stop-early` and `--precision`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from benchmaker import table
from benchmaker.analysis import comparisons, looks, power
from benchmaker.analysis.intervals import Numbers
from benchmaker.analysis.looks import RULE, rule_for
from benchmaker.analysis.pairing import Pairing
from benchmaker.analysis.study import Study, find_baseline
from benchmaker.analysis.verdicts import CEILING
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.table.records import tuples

__all__ = ["RULE", "Look", "next_round", "rule_for", "savings"]

_SETTLED = ("helps", "hurts", "no-effect")
_WAITING = ["not_launched", "interrupted", table.NOT_NEEDED]
_NOISE_SHARE = 0.7  # of the spread between tasks, until a second repeat can measure it
_DIFFERS, _NO_EFFECT = 0.11, 0.25  # the chances of each verdict that are worth waiting for
# With few tasks, the verdict on them is the only one to be had, and is cheap, so it is waited for.
_FAIR_CHANCE = [10, 20, 40], [0.1, 0.35, 0.85]


def stages(plan: pd.DataFrame, begun: pd.Series) -> pd.Series:
    """For each trial, the number of the look before which it is due.

    Tasks are drawn in an order that is random, seeded, and fair to every category.
    """
    unit = ("group " + plan.group).fillna("task " + plan.task)
    kind = plan.tier.fillna("") + "/" + plan.category.fillna("")
    rows = pd.DataFrame({"unit": unit, "kind": kind, "begun": begun})
    repeat = plan["repeat"].astype(int).to_numpy()
    found = np.zeros(len(plan), int)
    for members in plan.groupby("model").indices.values():
        of_model = rows.iloc[members]
        order = _order(of_model.groupby("unit").max())
        tries = (repeat[members] - 1) * len(order) + order.get_indexer(pd.Index(of_model.unit)) + 1
        found[members] = np.searchsorted(looks.points(len(order), repeat[members].max()), tries)
    return pd.Series(found, plan.index)


def _order(units: pd.DataFrame) -> pd.Index:
    """Any first part of it holds each category in proportion. It rests on the names alone."""
    units = units.assign(lot=_lots(units.index)).sort_values("lot")
    by_kind = units.groupby("kind").lot
    place = (by_kind.cumcount() + _lots(pd.Index(units.kind))) / by_kind.transform("size")
    # Those that have begun stay first, so that a smoke run's few tasks do not set the pace.
    return units.assign(place=place, waits=~units.begun).sort_values(["waits", "place"]).index


def _lots(names: pd.Index) -> np.ndarray:
    """A number from 0 to 1 for each name, the same on every machine."""
    return np.asarray(pd.util.hash_array(names.to_numpy(object)) / 2.0**64)


@dataclass(frozen=True)
class Look:
    """An undecided comparison after a round. Arrays stand for many benchmarks at once."""

    uplift: Numbers
    spread: Numbers  # the variance of a task's difference
    within: Numbers  # the part of it that repeats shrink; NaN before the second repeat
    lower_mean: Numbers  # of the two arms
    units: float  # the equally weighted tasks that it is worth
    done: float  # the share of the planned repeats
    smallest_effect: float = SMALLEST_EFFECT

    def worth_more(self) -> Any:
        """Whether the remaining repeats have a fair chance of a verdict on other tasks."""
        centre, half_width, drift = self._at_the_end(_NOISE_SHARE)
        differs = special.ndtr((centre - half_width) / drift)
        # If all the spread proves to be noise, the interval may yet fit inside the band.
        centre, half_width, drift = self._at_the_end(1)
        room = self.smallest_effect - half_width
        no_effect = special.ndtr((room - centre) / drift) - special.ndtr((-room - centre) / drift)
        at_ceiling = np.greater_equal(self.lower_mean, CEILING)
        likely = np.where(
            at_ceiling, differs > 0.5, (differs > _DIFFERS) | (no_effect > _NO_EFFECT)
        )
        return likely & power.enough_tasks(self.units)

    def worth_more_on_these(self, rounds: int) -> Any:
        """The same for the verdict on these very tasks, which the repeats alone decide."""
        within = np.where(np.isnan(self.within), _NOISE_SHARE * self.spread, self.within)
        margin = power.fixed_margin(within * self.done / self.units, self.units, rounds)
        # A few tasks that happen to tie do not show that the repeats will all agree.
        doubted = within + 1 / self.units / (rounds * self.done)
        drift = np.sqrt(doubted * (1 - self.done) / self.units) + 1e-9
        differs = special.ndtr((np.abs(self.uplift) - margin) / drift)
        return differs > np.interp(self.units, *_FAIR_CHANCE)

    def _at_the_end(self, noise_share: float) -> tuple[Numbers, Numbers, Numbers]:
        """The final interval's centre and half-width, and how far that centre may yet move."""
        within = np.where(np.isnan(self.within), noise_share * self.spread, self.within)
        spread = np.maximum(self.spread - within, 0) + within * self.done
        drift = np.sqrt(within * (1 - self.done) / self.units) + 1e-9
        return *power.margins(np.abs(self.uplift), spread, self.units), drift


def next_round(
    trials: pd.DataFrame,
    smallest_effect: float = SMALLEST_EFFECT,
    rule: str = RULE,
    stride: int = 1,
) -> pd.Index:
    """The labels of the rows to launch next; none once every comparison has stopped.

    `trials` is the whole plan, with the judgments so far. Nothing else is remembered between
    calls, so a resumed run goes on as if it had never stopped. A round spans `stride`
    looks; those that are skipped can give no false verdict.
    """
    plan = table.conform(trials)
    waiting = plan.status.isin(_WAITING)
    if not waiting.any() or plan.arm.nunique() == 1:
        return trials.index[waiting.to_numpy()]
    baseline = find_baseline(plan)
    stage = stages(plan, begun=~waiting & (plan.arm != baseline))
    begun = stage.where(~waiting, 0).groupby([plan.model, plan.arm]).transform("max")

    def due(reached: pd.Series) -> pd.Series:
        """The baseline keeps up with whichever arm has gone furthest."""
        furthest = reached.where(plan.arm != baseline).groupby(plan.model).transform("max")
        return waiting & (stage <= reached.where(plan.arm != baseline, furthest.fillna(np.inf)))

    # Never decide on half a round; but one model's does not hold up another.
    if (whole := ~due(begun).groupby(plan.model).transform("any")).any():
        as_if_stopped = plan.assign(status=plan.status.mask(waiting, table.NOT_NEEDED))[whole]
        study = Study(as_if_stopped.assign(stop_rule=rule), baseline)
        stopped = _stopped(study, smallest_effect, looks.precision_of(rule))
        goes_on = whole & ~pd.MultiIndex.from_frame(plan[["model", "arm"]]).isin(stopped)
        upcoming = stage.where(waiting).groupby([plan.model, plan.arm]).transform("min")
        begun = begun.mask(goes_on & upcoming.notna(), upcoming + stride - 1)
    return trials.index[due(begun).to_numpy()]


def _stopped(study: Study, smallest_effect: float, precision: float | None) -> set[tuple[str, str]]:
    """The (model, arm) pairs with no metric left open."""
    if not (pairings := study.pairings()):
        return set()
    rows = tuples(comparisons.compare(pairings, smallest_effect))
    still_open = {
        (row.model, row.arm)
        for row, pairing in zip(rows, pairings, strict=True)
        if _is_open(row, pairing, smallest_effect, precision)
    }
    return {(row.model, row.arm) for row in rows} - still_open


def _is_open(row: Any, pairing: Pairing, smallest_effect: float, precision: float | None) -> bool:
    if "withheld" in (row.verdict if row.basis_tasks else "", row.fixed_verdict):
        return not row.served_apart  # which no further trial can mend
    if not row.basis_tasks:  # so the verdict on these tasks is the only one to be had
        low, high, word = row.fixed_low, row.fixed_high, row.fixed_verdict
        if row.undrawn_tasks:
            return True
    else:
        low, high, word = row.low, row.high, row.verdict
    if precision:
        return bool(100 * (high - low) / 2 > precision)
    if word in _SETTLED:
        return False
    if row.undrawn_tasks:  # tasks that nobody has seen may hold anything, unless the interval says
        return bool(max(-low, high) > smallest_effect)
    look = _look(row.uplift, row, pairing, smallest_effect)
    if row.fixed_verdict not in _SETTLED and look.worth_more_on_these(pairing.rounds):
        return True
    basis = pairing.on_its_basis
    return bool(
        row.basis_tasks and _look(row.basis_uplift, row, basis, smallest_effect).worth_more()
    )


def _look(uplift: float, row: Any, pairing: Pairing, smallest_effect: float) -> Look:
    units, spread, within, _ = power.variances(pairing)
    paired = pairing.paired
    done = 2 / pairing.rounds / (1 / paired.scored + 1 / paired.baseline_scored).mean()
    lower_mean = min(row.arm_mean, row.baseline_mean)
    return Look(uplift, spread, within, lower_mean, units, min(done, 1), smallest_effect)


def savings(trials: pd.DataFrame) -> dict[str, Any] | None:
    """The rule that a run followed, if any, and the trials that it saved."""
    saved = int((trials.status == table.NOT_NEEDED).sum())
    rules = sorted(trials.stop_rule.dropna().unique())
    if not saved and not rules:
        return None
    rule, launched = ", ".join(rules), ~trials.status.isin(["not_launched", table.NOT_NEEDED])
    return {
        "rule": rule or "unknown",
        "description": looks.describe(rule if len(rules) == 1 else ""),
        "planned": len(trials),
        "run": int(launched.sum()),
        "saved": saved,
        "tasks": trials.task.nunique(),
        "tasks_drawn": trials.task[launched].nunique(),
    }
