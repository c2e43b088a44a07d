"""Grades a run's saved answers again. It may call a judge, but never the subject."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmaker.defaults import PATIENCE
from benchmaker.errors import BadInput
from benchmaker.grading.grader import Grade
from benchmaker.runner.budget import Budget
from benchmaker.runner.calls import Calls
from benchmaker.runner.conversation import recall
from benchmaker.runner.executor import LocalExecutor
from benchmaker.runner.ledger import Ledger, owning, reading
from benchmaker.runner.plan import Trial
from benchmaker.runner.registration import describe, enter_tasks
from benchmaker.runner.scheduler import Scheduler
from benchmaker.runner.scoring import Scoring
from benchmaker.spec.arm import Arm, Panel
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.spec.validation import Problems

AT_ONCE = 4


class Change(NamedTuple):
    model: str
    arm: str
    task: str
    repeat: int
    before: float
    after: float
    same_scorer: bool  # so the saved score was edited, or the grader is flaky


@dataclass
class Rescoring(Scoring):
    changes: list[Change] = field(default_factory=list)
    graded: int = 0
    edited_judgments: int = 0

    async def complete(self, trial: Trial) -> None:
        await self.score(trial, recall(trial, self.calls))

    def record(self, trial: Trial, grade: Grade, first_score: float | None) -> None:
        self.graded += 1
        saved = self.ledger.scores.latest(trial.id)
        revision = self.benchmark.scorer_revision(trial.task)
        if saved == (revision, grade.score, grade.critical_failure, first_score):
            return
        super().record(trial, grade, first_score)
        if saved and (saved.revision == revision or saved.score != grade.score):
            names = trial.model.label, trial.arm.name, trial.task.id, trial.repeat
            self.changes.append(
                Change(*names, saved.score, grade.score, saved.revision == revision)
            )


async def rescore(folder: Path, benchmark: Benchmark, patience: float = PATIENCE) -> Rescoring:
    """Every saved answer is graded under the current scorer. The old scores stay in the ledger."""
    with reading(folder, checked=False) as ledger:
        if ledger.get("simulated"):
            raise BadInput(f"{folder}: is a dry run, with nothing to rescore; delete it instead.")
    executor = LocalExecutor()
    try:
        with owning(folder) as ledger:
            before = {saved.task: saved.revision for saved in ledger.tasks.all()}
            revised = [
                t for t in benchmark.tasks if before.get(t.id) != benchmark.scorer_revision(t)
            ]
            edited = [t for t in revised if not benchmark.has_grader(t, before.get(t.id, ""))]
            if benchmark.judge and any(task.judged for task in edited):
                await executor.prepare(benchmark.judge)
            calls = Calls(ledger, executor, Budget(benchmark.given.budget, ledger), patience)
            scoring = Rescoring(benchmark, ledger, calls, executor)
            verdicts = ledger.judgments.verdicts()
            _adopt_scorer(ledger, folder, benchmark, revised, edited)
            ledger.attempts.read_verdicts_again()
            trials = _answered(ledger, benchmark)
            scheduler = Scheduler(scoring, trials, ledger.get("baseline"), afresh=True)
            scheduler.resize(AT_ONCE)
            await scheduler.run(trials)
            scoring.edited_judgments = len(verdicts - ledger.judgments.verdicts())
            ledger.set(stopped=calls.why_stopped(), will_recur=scheduler.will_recur)
            if unfounded := scoring.edited_judgments + sum(c.same_scorer for c in scoring.changes):
                ledger.disclose(
                    f"{unfounded:,} saved result(s) did not follow from the saved answers, and "
                    "were recomputed: the ledger was edited, or a grader is flaky."
                )
            return scoring
    finally:
        await executor.close()


def _adopt_scorer(
    ledger: Ledger, folder: Path, benchmark: Benchmark, revised: list[Task], edited: list[Task]
) -> None:
    """Trials under an old revision become unscored, so a rescore cut short mixes nothing."""
    with ledger.together():
        problems = Problems()
        enter_tasks(ledger, benchmark, problems, rescoring=True)
        problems.raise_any()
        if ledger.trials.unscore(task.id for task in revised):
            ledger.disclose(
                "The scorer was revised after results were seen."
                if edited
                else "The saved answers were scored again after an upgrade of Benchmaker."
            )
        describe(ledger, folder, benchmark)


def _answered(ledger: Ledger, benchmark: Benchmark) -> list[Trial]:
    """Only the name and the sandbox of a model, and whether an arm had a panel, matter here."""
    tasks = {task.id: task for task in benchmark.tasks}
    models = {model.label: model for model in benchmark.models}
    arms = {}
    for model, arm, _, facts in ledger.conditions.all():
        rounds = facts.get("max_rounds")
        models.setdefault(model, Model(id="local/absent", name=model).within(benchmark.sandbox))
        arms[model, arm] = Arm(arm, panel=Panel(rounds=rounds) if rounds else None)
    rows = ledger.trials.ended()
    return [
        Trial(n, models[m], arms[m, arm], tasks[task], repeat) for n, m, arm, task, repeat in rows
    ]
