"""Runs a branch's measurements under one limit, and finds what each of them shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import analysis, launch
from benchmaker.analysis import Result, falls, sentences, steps
from benchmaker.analysis.versions import moved_tasks
from benchmaker.branch.changes import Measurement
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput, OverLimit
from benchmaker.loading import load
from benchmaker.options import Options
from benchmaker.outcome import BAD_INPUT, FAILED, INCOMPLETE, OK, notify
from benchmaker.report import privacy
from benchmaker.runner.plan import Plan
from benchmaker.runner.progress import left_to_do, spent_in
from benchmaker.spec.identity import identity
from benchmaker.table.records import tuples
from benchmaker.triggering import tables
from benchmaker.triggering.findings import Findings
from benchmaker.words import counted

_FAILING = ("worse", "mixed")
# The caveats that bear on whether a branch is worse, and that name no task.
_TOLD = ("truncated", "copies", "tampering", "no-sandbox", "breakdowns", "second-tries")


@dataclass
class Finding:
    """What one measurement shows on one model, by one metric."""

    name: str
    kind: str  # as a `Measurement` has it
    word: str  # better, mixed, worse, level, inconclusive or withheld; new; or unfinished
    status: int
    said: str
    model: str | None = None
    metric: str = "score"
    change: float | None = None
    low: float | None = None
    high: float | None = None
    fixed: Sequence[str] = ()
    broken: Sequence[str] = ()
    detectable: float | None = None  # the smallest fall that could have been seen
    cost_usd: float = 0  # what this command paid; all of it is on a measurement's first finding
    notes: list[str] = field(default_factory=list)


def folder_of(one: Measurement, answers: Path) -> Path:
    readable = re.sub(r"[^\w.]+", "-", f"{one.name[-60:]} {one.key}").strip("-.")
    return answers / f"{readable}-{identity(one.name)[:6]}"


@dataclass
class Measuring:
    measurements: Sequence[Measurement]
    answers: Path
    options: Options
    paid: dict[Path, float] = field(default_factory=dict)
    stopped: dict[Path, tuple[int, str]] = field(default_factory=dict)  # the status, and why

    @property
    def among(self) -> int:
        """How many comparisons could raise the alarm."""
        return sum(_comparisons_in(one.plan) for one in self.measurements if one.can_fail) or 1

    def findings(self) -> Iterator[Finding]:
        """Those that can fail go first, so that the money does not run out on the others."""
        for one in sorted(self.measurements, key=lambda one: not one.can_fail):
            folder = folder_of(one, self.answers)
            notify(f"{one.name}: {one.kind}")
            result = self._run(one, one.plan, self.options)
            pairings = result.pairings if one.can_fail and isinstance(result, Result) else ()
            if any(falls.needs_second_look(pairing, self.among) for pairing in pairings):
                notify("It may be worse, so its trials are doubled.")
                repeats = 2 * one.plan.repeats
                benchmark = one.plan.benchmark.with_limits(repeats, None)
                twice = replace(one.plan, benchmark=benchmark, repeats=repeats)
                result = self._run(one, twice, replace(self.options, fresh=False), resumes=True)
            found = list(self._findings(one, folder, result))
            found[0].cost_usd = self.paid.get(folder, 0)
            found[0].notes[:0] = one.notes
            if any(each.status == FAILED for each in found):
                found[0].notes.append(f"`benchmaker show {folder} --failures` has the answers.")
            yield from found

    def _run(
        self, one: Measurement, plan: Plan, options: Options, *, resumes: bool = False
    ) -> Result | pd.DataFrame | None:
        """Its analysis, or the trials of an only arm; None where it did not finish."""
        folder = folder_of(one, self.answers)
        spent, left = spent_in(folder), (options.budget or options.allowance) - self.total
        if left <= 0:
            self.stopped[folder] = INCOMPLETE, "The budget was spent before this was measured."
            return None
        # A ledger's budget covers all that it has ever paid for, and a command's only its own.
        own = plan.benchmark.given.budget.usd
        if options.budget or own:
            room = min(left, own - self.paid.get(folder, 0)) if own else left
            plan = replace(plan, benchmark=plan.benchmark.with_limits(None, spent + room))
        plan = replace(plan, is_finished=False if resumes else None)
        try:
            launch.run_quietly(plan, folder, replace(options, allowance=left))
        except BadInput as error:
            status = INCOMPLETE if isinstance(error, OverLimit) else BAD_INPUT
            self.stopped[folder] = status, str(error)
            return None
        finally:
            self.paid[folder] = self.paid.get(folder, 0) + max(spent_in(folder) - spent, 0)
        # An undecided query stays so, and the verdict allows for it.
        unfinished = left_to_do(folder)
        if unfinished and not (unfinished.will_recur and one.kind == "triggers"):
            why = unfinished.what
            for task in (task for task in plan.tasks if task.split == "held-out"):
                why = why.partition(f" {task.id}: ")[0]  # its error may quote its prompt
            self.stopped[folder] = INCOMPLETE, why
            return None
        if one.kind == "triggers":
            return Findings(tables.read(folder)).comparison
        return load(folder) if one.kind == "new tasks" else analysis.uplift(load(folder))

    def reportable(self) -> list[Path]:
        """The runs that have finished, and that compare two arms."""
        runs = (
            folder_of(one, self.answers) for one in self.measurements if one.kind != "new tasks"
        )
        return [run for run in runs if run in self.paid and run not in self.stopped]

    @property
    def total(self) -> float:
        return sum(self.paid.values())

    def _findings(
        self, one: Measurement, folder: Path, result: Result | pd.DataFrame | None
    ) -> Iterator[Finding]:
        if result is None:
            status, why = self.stopped[folder]
            yield Finding(one.name, one.kind, "unfinished", status, why)
        elif isinstance(result, pd.DataFrame):
            yield from _first_scores(one, result)
        else:
            found = list(self._steps(one, result) if one.can_fail else _uplifts(one, result))
            found[0].notes += [c for c in result.caveats if c.kind in _TOLD]
            yield from found

    def _steps(self, one: Measurement, result: Result) -> Iterator[Finding]:
        trials = result.trials
        private, names = set(trials.task[privacy.is_private(trials)]), _names_of(one)
        for pairing in result.pairings:
            step = falls.step_of(pairing, self.among)
            word, moved = steps.word_for(step), moved_tasks(pairing, steps.COLLAPSE_LEVEL)
            moved = moved[~moved.task.isin(private) & (word != "withheld")]
            fixed, broken = (
                [names.get(task, task) for task in moved.task[moved.state == state]]
                for state in ("fixed", "broke")
            )
            status = FAILED if word in _FAILING else INCOMPLETE if word == "withheld" else OK
            said = steps.in_words(step, "the branch", "the base")
            yield replace(
                Finding(one.name, one.kind, word, status, said, pairing.model, pairing.metric),
                **_figures(step),
                fixed=fixed[::-1],
                broken=broken,
                detectable=_known(falls.detectable(pairing, self.among)),
            )


def _comparisons_in(plan: Plan) -> int:
    metrics = sum(
        map(any, zip(*((t.scored, t.compared, t.rules) for t in plan.tasks), strict=True))
    )
    return len(plan.benchmark.models) * max(metrics, 1)


def _names_of(one: Measurement) -> dict[str, str]:
    """A query is known by its text, where a task is by its id."""
    return {task.id: task.prompt for task in one.plan.tasks} if one.kind == "triggers" else {}


def _uplifts(one: Measurement, result: Result) -> Iterator[Finding]:
    for row in tuples(result.comparisons):
        said = sentences.verdict(row, SMALLEST_EFFECT).partition("\n")[0]
        found = Finding(one.name, one.kind, "new", OK, said, row.model, row.metric)
        yield replace(found, **_figures(row))


def _first_scores(one: Measurement, trials: pd.DataFrame) -> Iterator[Finding]:
    for model, own in trials.groupby("model"):
        tasks, score = counted(own.task.nunique(), "task"), own.groupby("task").score.mean().mean()
        said = f"It scores {score:.0%} on {tasks} that the base did not measure in this way."
        yield Finding(one.name, one.kind, "new", OK, said, str(model))


def _figures(row: Any) -> dict[str, Any]:
    if row.fixed_verdict == "withheld":
        return {}
    figures = {"change": row.uplift, "low": row.fixed_low, "high": row.fixed_high}
    return {name: _known(value) for name, value in figures.items()}


def _known(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
