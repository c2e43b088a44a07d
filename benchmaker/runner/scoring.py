"""Takes one trial to its outcome, and one pair of trials to its judgment, in the ledger."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

from benchmaker.grading.checks import labels_of
from benchmaker.grading.grader import (
    VALID,
    Context,
    Grade,
    Grader,
    GraderFault,
    Judgment,
    LastingGraderFault,
    combined,
    each_of,
)
from benchmaker.grading.graders import graders_for
from benchmaker.grading.judges import demands_nothing, judge_pair
from benchmaker.runner.calls import Calls
from benchmaker.runner.conversation import Conversation, converse, recall
from benchmaker.runner.executor import Executor
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.ledger.schema import SORTED
from benchmaker.runner.ledger.trials import Ending
from benchmaker.runner.plan import Trial
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Answer


def sorting_by(judge: Model | None) -> str:
    """What starts the key of each of its findings on whether a statement demands anything."""
    return f"{SORTED}{identity(judge and judge.behaviour)}/"


@dataclass
class Scoring:
    benchmark: Benchmark
    ledger: Ledger
    calls: Calls
    executor: Executor
    _proofs: dict[str, asyncio.Task[None]] = field(default_factory=dict, init=False)
    _graders: dict[str, list[Grader]] = field(default_factory=dict, init=False)
    _contexts: dict[tuple[str, str], Context] = field(default_factory=dict, init=False)
    _sorting: dict[str, tuple[Trial, asyncio.Lock]] = field(default_factory=dict, init=False)
    _unsorted: dict[str, GraderFault] = field(default_factory=dict, init=False)

    @cached_property
    def _labels(self) -> frozenset[str]:
        return labels_of(check for task in self.benchmark.tasks for check in task.checks)

    async def complete(self, trial: Trial) -> None:
        """The answer is saved before it is graded, so that a faulty grader loses nothing."""
        await self._prove_graders(trial)
        held = await converse(trial, self.calls, self.ledger)
        said = held.replies + held.revisions
        kept = [*held.replies[:-1], held.final]
        activated = [reply.activated for reply in said if reply.activated is not None]
        turns = [reply.turns for reply in said if reply.turns is not None]
        ending = Ending(
            held.last_step,
            stop_reason=next((r.stop_reason for r in kept if r.stop_reason != "stop"), "stop"),
            turns=sum(turns) if len(turns) == len(said) else None,
            rounds=1 + len(held.revisions) if trial.arm.panel else None,
            activated=any(activated) if activated else None,
            transcript=held.transcript,
        )
        try:
            grades = await self.grades(trial, held)
        except Exception:
            self.ledger.trials.end(trial.id, ending)  # so that a rescore finds it
            raise
        await self.ledger.commit_soon(self._save, trial, held, grades, ending)

    def _graders_of(self, trial: Trial) -> list[Grader]:
        if trial.task.id not in self._graders:
            self._graders[trial.task.id] = graders_for(trial.task)
        return self._graders[trial.task.id]

    def _context_of(self, trial: Trial) -> Context:
        model, arm = trial.model.label, trial.arm.name
        if (model, arm) not in self._contexts:
            sandbox = trial.model.sandbox or self.benchmark.sandbox
            self._contexts[model, arm] = Context(sandbox, self._labels, model=model, arm=arm)
        return self._contexts[model, arm]

    async def _prove_graders(self, trial: Trial) -> None:
        """A task that cannot be graded is found out before an agent is paid for it."""
        if not (graders := [one for one in self._graders_of(trial) if one.runs_code]):
            return
        if trial.task.id not in self._proofs:
            self._proofs[trial.task.id] = asyncio.create_task(self._rehearse(trial, graders))
        await self._proofs[trial.task.id]

    async def _rehearse(self, trial: Trial, graders: list[Grader]) -> None:
        for grader in graders:
            if not (sample := await asyncio.to_thread(grader.rehearsal)):
                continue
            grade = await self._grade_with(grader, trial, "rehearsal", sample.answer)
            wrong = grade.score < 1 or grade.critical_failure
            failed = [result for result in grade.results if result.score < 1]  # none in a dry run
            if sample.kind in VALID and wrong and failed:
                raise LastingGraderFault(
                    f"Its own solution fails {failed[0].name}; run `benchmaker check` to see why."
                )

    async def score(self, trial: Trial, held: Conversation) -> None:
        await self.ledger.commit_soon(self._save, trial, held, await self.grades(trial, held))

    async def grades(self, trial: Trial, held: Conversation) -> list[Grade]:
        """Of the final answer, and then of the first, if a panel sent that back."""
        if not trial.task.scored:
            return []
        answers = {"final": held.answer} | ({"first": held.first_answer} if held.revisions else {})
        return await each_of(self._grade(trial, which, one) for which, one in answers.items())

    def _save(
        self, trial: Trial, held: Conversation, grades: list[Grade], ending: Ending | None = None
    ) -> None:
        status = "budget_exhausted" if held.exhausted else "completed"
        if ending:
            self.ledger.trials.end(trial.id, ending, status)
        else:
            self.ledger.trials.set_status(trial.id, status)
        if grades:
            self.record(trial, grades[0], grades[-1].score if trial.arm.panel else None)

    def record(self, trial: Trial, grade: Grade, first_score: float | None) -> None:
        revision = self.benchmark.scorer_revision(trial.task)
        self.ledger.scores.add(trial.id, revision, grade, first_score)

    async def _grade(self, trial: Trial, which: str, answer: Answer) -> Grade:
        graders = (grader for grader in self._graders_of(trial) if grader.scores)
        return combined([await self._grade_with(one, trial, which, answer) for one in graders])

    async def _grade_with(self, grader: Grader, trial: Trial, which: str, answer: Answer) -> Grade:
        context = self._context_of(trial)
        if grader.runs_code:
            return await self.executor.grade(grader, answer, context)
        if grader.asks_judge and (judge := self.benchmark.judge):
            step = f"statement/{self.benchmark.grader_identity(trial.task)}/{which}"
            ask, aside = self.calls.asker(trial, "judge", judge), await self._aside(trial, judge)
            context = replace(context, ask=ask, judge=judge, step=step, set_aside=aside)
        return await grader.grade(answer, context)

    async def _aside(self, trial: Trial, judge: Model) -> frozenset[str]:
        """The statements of a skill's own eval that count in no arm."""
        is_an_eval = trial.task.origin == "evals"
        texts = [one.text for one in trial.task.full_statements if is_an_eval]
        found = await each_of(self._demands_nothing(trial, judge, text) for text in texts)
        return frozenset(compress(texts, found))

    async def _demands_nothing(self, trial: Trial, judge: Model, statement: str) -> bool:
        """Asked once, at the first trial's cost, so that it holds for every arm and version."""
        key = sorting_by(judge) + identity(statement)
        first, turn = self._sorting.setdefault(key, (trial, asyncio.Lock()))
        async with turn:
            if key in self._unsorted:  # or each trial would pay for the same failure
                raise self._unsorted[key].with_traceback(None)
            if self.ledger.get(key) is None:
                ask = self.calls.asker(first, "judge", judge)
                try:
                    self.ledger.set(**{key: await demands_nothing(ask, key, statement)})
                except GraderFault as fault:
                    self._unsorted[key] = fault
                    raise
        return bool(self.ledger.get(key))

    async def judge(self, trial: Trial, baseline: Trial) -> None:
        assert self.benchmark.judge
        task, ask = trial.task, self.calls.asker(trial, "judge", self.benchmark.judge)
        ours, theirs = (recall(one, self.calls).answer for one in (trial, baseline))
        step = f"compare/{self.benchmark.grader_identity(task)}"
        found = await judge_pair(ask, step, task, self.benchmark.judge, ours, theirs)
        self.record_judgment(trial, baseline, found)

    def record_judgment(self, trial: Trial, baseline: Trial, found: Judgment) -> None:
        assert self.benchmark.judge
        pair = trial.id, self.benchmark.scorer_revision(trial.task), baseline.arm.name
        self.ledger.judgments.save(*pair, self.benchmark.judge.label, found)
