"""One benchmark's runs in order: what each is called, how it changed, and which is the best."""

from dataclasses import dataclass, field
from typing import Any

from benchmaker.analysis.steps import PHRASES
from benchmaker.plurals import on_model
from benchmaker.report.site import claims, entries
from benchmaker.report.site.changes import Change, Changes, Key, key_of
from benchmaker.report.site.entries import Saved

_NOT_COMPARED = Change("not compared", "warn", "The runs' tables cannot be paired.", False)
_MEASURED = ("full run", "partial run")


@dataclass
class Step:
    """One arm in one run."""

    run: Saved
    row: dict[str, Any]  # its comparison with the baseline; in a triggers run, only its names
    label: str = ""
    before: "Step | None" = None
    change: Change | None = None
    best: bool = False

    @property
    def name(self) -> str:
        judged = " (by the judge's preference)" * (self.row["metric"] == "preference")
        return f"{self.row['arm']}{on_model(self.row['model'])}{judged}"

    @property
    def since(self) -> str:
        """What it is compared with, within a sentence."""
        if self.before and self.before.label != self.label:
            return self.before.label.lower()
        return "the last run of the same version"


@dataclass
class History:
    runs: list[Saved]  # the latest first
    lead: Saved
    series: dict[Key, list[Step]] = field(default_factory=dict)  # each the latest first

    @property
    def claim(self) -> claims.Outcome | None:
        return claims.outcome(self.lead)

    def steps_of(self, run: Saved) -> list[Step]:
        return [step for steps in self.series.values() for step in steps if step.run is run]

    def regressions(self, run: Saved) -> list[str]:
        return [
            f"{step.name} {PHRASES[step.change.label]} {step.since}. {step.change.detail}"
            for step in self.steps_of(run)
            if step.change and step.change.regressed
        ]

    def fall_of(self, run: Saved) -> str | None:
        """The word for its gravest fall, if it has one."""
        labels = {step.change.label for step in self.steps_of(run) if step.change}
        return next((word for word in ("worse", "mixed") if word in labels), None)

    def doubtful_falls(self, run: Saved) -> list[str]:
        """So that adding a task does not hide a regression from the index."""
        return [
            f"{step.name} did worse than {step.since}, but more than the skill changed. "
            + step.change.detail
            for step in self.steps_of(run)
            if step.change and step.change.fell and not step.change.regressed
        ]

    def newer_than(self, run: Saved) -> Saved | None:
        return self.lead if self.runs.index(self.lead) < self.runs.index(run) else None


def history_of(listed: list[Saved], changes: Changes) -> History:
    by_id = {each.entry["id"]: each for each in listed}
    ordered = entries.newest_first(each.entry for each in listed)
    found = History([by_id[e["id"]] for e in ordered], by_id[entries.leading(ordered)["id"]])
    for run in found.runs:
        for row in run.study.series(run.entry):
            found.series.setdefault(key_of(row), []).append(Step(run, row))
    _label([step for steps in found.series.values() for step in steps], found.runs)
    for steps in found.series.values():
        _compare(steps, changes)
        _mark_best(steps)
    return found


def _label(steps: list[Step], runs: list[Saved]) -> None:
    """An arm's versions are numbered as they first ran. Where none is known, its runs are."""
    versions: dict[str, dict[str, int]] = {}
    real = [run for run in reversed(runs) if run.entry["kind"] not in ("smoke run", "dry run")]
    real.sort(key=lambda run: entries.when({"date": run.entry["date"]}))
    numbers = {run.folder: number for number, run in enumerate(real, 1)}
    for step in sorted(steps, key=lambda step: numbers.get(step.run.folder, 0)):
        if step.run.folder not in numbers:
            step.label = step.run.entry["kind"].capitalize()
        elif skill := step.row.get("skill"):
            seen = versions.setdefault(step.row["arm"], {})
            step.label = f"Version {seen.setdefault(skill, len(seen) + 1)}"
        else:
            step.label = f"Run {numbers[step.run.folder]}"


def _compare(steps: list[Step], changes: Changes) -> None:
    """With the last full run, so that a small run in between cannot hide a fall."""
    measured = [step for step in steps if step.run.entry["kind"] in _MEASURED]
    for place, step in enumerate(measured[:-1], 1):
        full = (each for each in measured[place:] if each.run.entry["kind"] == "full run")
        step.before = next(full, measured[place])
        found = changes.between(step.before.run, step.run)
        step.change = found.get(key_of(step.row), _NOT_COMPARED)


def _mark_best(steps: list[Step]) -> None:
    """The highest score among the full runs since the tasks or graders last changed."""
    alike: list[Step] = []
    for step in (step for step in steps if step.run.entry["kind"] == "full run"):
        if alike and step.run.entry["task_set"] != alike[0].run.entry["task_set"]:
            break
        alike.append(step)
        if not (step.change and step.change.like_for_like):
            break
    scored = [each for each in alike if each.row.get("arm_mean") is not None]
    scores = [round(each.row["arm_mean"], 9) for each in scored]
    for step, score in zip(scored, scores, strict=True):
        step.best = score == max(scores) > min(scores)
