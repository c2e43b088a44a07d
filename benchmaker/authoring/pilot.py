"""A fresh subject solves the tasks blind. Only once its answers are saved does it see the keys."""

import json
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel

from benchmaker.authoring.package import task_in_full
from benchmaker.authoring.questions import Questioner, for_prose, model_from, questioning, room_of
from benchmaker.errors import BadInput
from benchmaker.evidence.controls import can_be_proven, judge_faults
from benchmaker.evidence.findings import clipped
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.evidence.records import Issue, Pilot, Pilots, Tried, merged, refuse_unwritable
from benchmaker.options import Options, Subject
from benchmaker.runner.background import run_to_end
from benchmaker.runner.ledger import FILE, Ledger, reading
from benchmaker.runner.plan import Plan
from benchmaker.runner.progress import Shortfall, shortfall
from benchmaker.runner.run import run_plan
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.words import counted

SOLVABLE = 0.8  # the least that a strong model should score
APART = 0.1  # the least by which it should beat a small one
_KEPT = 2000  # characters of an answer, in the record


class Discrepancy(BaseModel):
    reason: str = ""
    cause: Literal["own_mistake", "ambiguous_task", "wrong_key"]


class Fit(BaseModel):
    """Where a judge compares, there is no score to explain, so the rubric is held to the task."""

    reason: str = ""
    cause: Literal["none", "own_mistake", "ambiguous_task", "wrong_key"]


class Answer(NamedTuple):
    score: float | None
    failed: list[str]
    text: str


class Outcome(NamedTuple):
    """Of a pilot or a review."""

    tasks: int  # done this time
    findings: list[Issue]  # on the benchmark as it is, earlier ones included
    spent: str
    unfinished: Shortfall | None


def pilot(
    recorded: RecordedBenchmark, given: Sequence[Subject], out: Path, repeats: int, patience: float
) -> Outcome:
    """Takes only the tasks that these models have not piloted as they are now.

    `given` are the strong model, and perhaps a small one.
    """
    benchmark, freeze = recorded.benchmark, recorded.require_frozen()
    refuse_unwritable(benchmark)
    models = [model_from(one, benchmark) for one in given]
    _refuse_unfit(recorded, models)
    small = models[1].label if len(models) > 1 else None
    record = Pilot(model=models[0].label, model_id=models[0].id, small=small)
    record = next((one for one in recorded.pilots.pilots if _is_same(one, record)), record)
    piloting = _Piloting(recorded, models, recorded.unpiloted(record), repeats, record, [])
    spent, unfinished = "Nothing was spent.", None
    if piloting.tasks:
        earlier = out / freeze.repair.of if freeze.repair else None
        try:
            spent, unfinished = run_to_end(piloting.run(out / freeze.identity, earlier, patience))
        finally:
            piloting.save()
    done = len(piloting.tasks) - len(recorded.unpiloted(record))
    return Outcome(done, recorded.current(recorded.pilots.findings), spent, unfinished)


def _is_same(one: Pilot, other: Pilot) -> bool:
    return (one.model, one.small) == (other.model, other.small)


def _refuse_unfit(recorded: RecordedBenchmark, models: list[Model]) -> None:
    if len({model.label for model in models}) < len(models):
        raise BadInput("--small: is the same model as the strong one; name another.")
    in_repo = next((task.id for task in recorded.benchmark.tasks if task.workspace), None)
    if in_repo and (plain := [model.id for model in models if not model.is_agent]):
        fix = "use claude-code/, codex/ or command/"
        raise BadInput(f"Repo task `{in_repo}` needs an agent, which `{plain[0]}` is not; {fix}.")


@dataclass
class _Piloting:
    recorded: RecordedBenchmark
    models: list[Model]  # the strong one first
    tasks: list[Task]
    repeats: int
    record: Pilot
    findings: list[Issue]

    async def run(
        self, folder: Path, earlier: Path | None, patience: float
    ) -> tuple[str, Shortfall | None]:
        benchmark = self.recorded.benchmark
        blind = replace(benchmark, models=tuple(self.models), arms={"bare": Arm("bare")})
        plan = Plan(blind, tuple(self.tasks), self.repeats, "bare", "full", "scores")
        await run_plan(plan, folder, Options(patience=patience, reuse=self._reusable(earlier)))
        asked = [for_prose(self.models[0])]
        asked += [benchmark.judge] if benchmark.judge and any(t.judged for t in self.tasks) else []
        async with questioning(folder, asked, benchmark.given.budget, patience) as questioner:
            answers = _answers(questioner.ledger, self.repeats)

            async def audit(task: Task) -> None:
                own = [answers.get((model.label, task.id), []) for model in self.models]
                if all(len(found) == self.repeats for found in own):
                    await self._audit(questioner, asked[0], task, own)

            await questioner.each(self.tasks, audit)
            left = len(self.recorded.unpiloted(self.record))
            why = questioner.shortfall() or shortfall(questioner.ledger) or Shortfall("")
            undone = why._replace(what=f"{counted(left, 'task')} not piloted. {why.what}".strip())
            return questioner.spent, undone if left else None

    def _reusable(self, earlier: Path | None) -> Path | None:
        """An answer given blind is as good under a mended key."""
        if not (earlier and (earlier / FILE).is_file()):
            return None
        with reading(earlier) as ledger:
            rows = ledger.results.first_answered()
        due, settings = {(t.id, t.identity) for t in self.tasks}, self.models[0].behaviour
        fits = any(
            (task, given) in due and json.loads(was) == settings for was, task, given in rows
        )
        return earlier if fits else None

    async def _audit(
        self, questioner: Questioner, model: Model, task: Task, own: list[list[Answer]]
    ) -> None:
        version = self.recorded.versions[task.id]
        scores = [[one.score for one in answers if one.score is not None] for answers in own]
        worst = min(own[0], key=lambda answer: (answer.score or 0, not answer.failed))
        tried = Tried(version=version, scores=scores[0], answer=clipped(worst.text, _KEPT))
        found = [note async for note in _discrepancies(questioner, model, task, own[0])]
        issues = [Issue.of(task.id, version, k, text, model.label, v) for k, text, v in found]
        if len(own) > 1 and task.scored:
            tried.small_scores = scores[1]
            flags = _difficulty(fmean(scores[0]), fmean(scores[1]))
            issues += [
                Issue.of(task.id, version, *flag, "the pilot's scores", False) for flag in flags
            ]
        if (judge := self.recorded.benchmark.judge) and can_be_proven(task):
            faults = await judge_faults(questioner.asker(judge), task)
            tried.judge_proven = not faults
            issues += [Issue.of(task.id, version, "weak rubric", f, judge.label) for f in faults]
        elif task.judged:
            text = "Give it a reference and a near miss, so that the judge can be tested on them."
            issues.append(Issue.of(task.id, version, "untested rubric", text, "the pilot", False))
        self.record.tasks[task.id] = tried
        self.findings += issues

    def save(self) -> None:
        if not self.record.tasks:
            return
        self.record.tasks = dict(sorted(self.record.tasks.items()))
        with Pilots.editing(self.recorded.benchmark.records) as saved:
            others = [one for one in saved.pilots if not _is_same(one, self.record)]
            saved.pilots = [*others, self.record]
            saved.findings = merged(saved.findings, self.findings)
        self.recorded.pilots = saved


_Note = tuple[str, str, bool]  # the kind, the reason, and whether it puts results in doubt


async def _discrepancies(
    questioner: Questioner, model: Model, task: Task, answers: list[Answer]
) -> AsyncIterator[_Note]:
    missed = {answer.text: answer for answer in answers if answer.failed}
    kind: type[Discrepancy | Fit] = Discrepancy if missed else Fit
    room, causes = room_of(model), {"none"}
    for answer in missed.values() or answers[: task.compared]:
        said: Discrepancy | Fit = await questioner.ask(
            model,
            "audit",
            kind,
            package=task_in_full(task, room * 2 // 3),
            answer=clipped(answer.text, room // 4),
            failed=clipped("\n".join(answer.failed), room // 12),
        )
        if said.cause not in causes:
            causes.add(said.cause)
            doubt = said.cause != "own_mistake"
            yield said.cause.replace("_", " "), clipped(said.reason, 600), doubt


def _difficulty(strong: float, small: float) -> Iterator[tuple[str, str]]:
    scores = f"The strong model scores {strong:.2f}, and the small one {small:.2f}."
    if strong < SOLVABLE - 1e-9:
        yield f"strong model under {SOLVABLE}", f"{scores} Can it be solved as written?"
    if strong - small < APART - 1e-9:
        yield "does not tell the models apart", scores


def _answers(ledger: Ledger, repeats: int) -> dict[tuple[str, str], list[Answer]]:
    found: dict[tuple[str, str], list[Answer]] = {}
    for model, task, score, checks, text, diff in ledger.results.answers(repeats):
        results = json.loads(checks or "[]")
        short = [r for r in results if r["score"] < 1 and (score < 1 or r["critical"])]
        failed = [f"{r['name']} scored {r['score']:.2f}. {r['detail']}".strip() for r in short]
        if score is not None and score < 1 and not failed:
            failed = [f"It scored {score:.2f}."]
        found.setdefault((model, task), []).append(Answer(score, failed, f"{text}\n{diff}".strip()))
    return found
