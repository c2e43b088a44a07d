"""Tests each task's graders, and its judge, on answers whose worth is known."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchmaker.evidence.findings import Finding
from benchmaker.grading.grader import (
    VALID,
    Ask,
    Context,
    Grade,
    Grader,
    GraderFault,
    Sample,
    combined,
)
from benchmaker.grading.graders import graders_for
from benchmaker.grading.judges import Judge, compare_work
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.identity import identity
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer
from benchmaker.words import some

ROUNDING = 0.0051  # a declared 0.67 is two thirds


class Tested(NamedTuple):
    scored: int
    findings: list[Finding]


def kinds_of(task: Task) -> set[str]:
    return {kind for grader in graders_for(task) for kind in grader.control_kinds()}


def controls_identity(task: Task) -> str:
    first, *others = dict.fromkeys(grader.controls_identity() for grader in graders_for(task))
    return identity(first, others) if others else first


def graders_of(benchmark: Benchmark) -> str:
    """Covers all that the self-test depends on."""
    tasks = benchmark.tasks
    return identity({t.id: (t.identity, t.key_identity, controls_identity(t)) for t in tasks})


async def try_graders(
    tasks: Sequence[Task], sandbox: Sandboxing, tries: int | None
) -> list[Tested]:
    slots = asyncio.Semaphore(min(8, os.cpu_count() or 1))
    context = Context(sandbox, lenient=False)
    quick, slow = [], []

    async def in_its_turn(task: Task, graders: list[Grader]) -> Tested:
        async with slots:
            try:
                return await _try(task, graders, context, tries or max(g.tries for g in graders))
            except GraderFault as fault:
                return Tested(0, [Finding(task.id, f"the grader does not run: {fault}")])

    for task in (task.job_only for task in tasks):
        graders = [grader for grader in graders_for(task) if not grader.asks_judge]
        if any(grader.runs_code for grader in graders):
            slow.append((task, graders))
        else:
            quick.append(await _try_quick(task, graders, replace(context, task=task)))
    return quick + await asyncio.gather(*(in_its_turn(*one) for one in slow))


async def _try_quick(task: Task, graders: list[Grader], context: Context) -> Tested:
    try:
        tested = await _try(task, graders, context, 1)
        if not (tested.findings or task.judged):
            gibberish = Answer("Zzv qxk", tool_calls=())
            nonsense = [await grader.grade(gibberish, context) for grader in graders]
            if _succeeds(combined(nonsense)):
                text = "two nonsense words get full credit; check the content too."
                tested.findings.append(Finding(task.id, text, False))
    except GraderFault as fault:
        return Tested(0, [Finding(task.id, f"the grader cannot be relied on: {fault}.")])
    return tested


async def _try(task: Task, graders: list[Grader], context: Context, tries: int) -> Tested:
    """Every grader's controls, each graded by all of them, as a trial is."""
    found: list[Finding] = []
    samples = [sample for grader in graders for sample in await grader.controls(context)]
    of_files = _without_a_reply(task, graders)
    for sample in map(_as_work, samples):
        used = of_files if sample.answer.tool_calls is None else graders
        # The two ends show a flaky test: one that fails now and then, and one that passes so.
        times = {"reference": tries, "garbage": max(1, tries - 1)}.get(sample.kind, 1)
        runs = [[await g.grade(sample.answer, context) for g in used] for _ in range(times)]
        grades = list(map(combined, runs))
        unsteady = _changed_between(grades) if times > 1 else set()
        for grader, grade in zip(used, runs[0], strict=True):
            unsteady |= grader.unsteady(sample, grade)
        if unsteady or len({one.score for one in grades}) > 1:
            what = some(sorted(unsteady), 3) or "the score"
            text = f"the grader is flaky: on {sample.name}, {what} changed between runs."
            found.append(Finding(task.id, text))
        else:
            # With statements, a declared score is the judge's too.
            expected = sample._replace(score=None) if task.statements else sample
            if task.key and len(graders) > 1 and sample.score is not None:  # its tests' alone
                found += held_to(task, sample, runs[0][0], in_part=True)
                expected = sample._replace(score=None, critical_failure=None)
            found += held_to(task, expected, grades[0], in_part=task.judged or used != graders)
    for grader in graders:
        found += [Finding(task.id, text, False) for text in await grader.remarks(context)]
    return Tested(len(samples), found)


def _changed_between(grades: list[Grade]) -> set[str]:
    outcomes = [{(result.name, result.score) for result in one.results} for one in grades]
    return {name for name, _ in set.union(*outcomes) - set.intersection(*outcomes)}


def _as_work(sample: Sample) -> Sample:
    """A repo's controls come with no diff, which is how a check tells work from none."""
    files = sample.answer.files
    if sample.answer.tool_calls is not None or not files.packed or files.diff:
        return sample
    return sample._replace(answer=replace(sample.answer, files=files._replace(diff=sample.name)))


def _without_a_reply(task: Task, graders: list[Grader]) -> list[Grader]:
    """A repo's solution is only files, so checks on a reply or on tool calls say nothing of it."""
    kept = tuple(c for c in task.checks if c.file or c.args.needs == "files" or c.name == "command")
    if not task.key or kept == task.checks:
        return graders
    return [
        one for one in graders_for(task.model_copy(update={"checks": kept})) if not one.asks_judge
    ]


def _succeeds(grade: Grade) -> bool:
    return grade.score >= 1 - 1e-9 and not grade.critical_failure


def held_to(task: Task, sample: Sample, grade: Grade, in_part: bool = False) -> Iterator[Finding]:
    """A grade that is only a part, with a judge to follow, need not tell good from bad."""
    scores = f"{sample.name} scores {grade.score:.3g}"
    scores += " with a critical failure" if grade.critical_failure else ""
    if sample.kind in VALID and not _succeeds(grade):
        failed = [f"{r.name} {r.detail[:100]}".strip() for r in grade.results if r.score < 1]
        fix = "mend the key or the control"
        yield Finding(task.id, f"a valid answer is rejected: {scores} ({some(failed, 3)}); {fix}.")
    elif sample.score is not None and abs(sample.score - grade.score) > ROUNDING:
        fix = "mend the grader or the control"
        yield Finding(task.id, f"{scores}, but is declared to score {sample.score:g}; {fix}.")
    elif sample.critical_failure not in (None, grade.critical_failure):
        should = "should" if sample.critical_failure else "should not"
        yield Finding(task.id, f"{scores}, but {should} be a critical failure; mend the tests.")
    elif sample.kind == "garbage" and _succeeds(grade):
        text = f"garbage gets full credit: {scores}; add a check that only a real answer passes."
        yield Finding(task.id, text, fails=not in_part)
    elif sample.kind not in VALID and _succeeds(grade) and not in_part:
        yield Finding(task.id, f"a wrong answer gets full credit: {scores}; tighten the grader.")


# Tests a judge on a task's controls.


def can_be_proven(task: Task) -> bool:
    sides = {control.kind in VALID for control in task.controls}
    return len(sides) == 2 and task.job_only.judged


async def judge_faults(ask: Ask, task: Task, sandbox: Sandboxing | None = None) -> list[str]:
    """The better control must win in both orders, as an arm's answer must."""
    context, task = Context(sandbox or Sandboxing(), ask=ask, step="proof"), task.job_only
    samples = await Judge(task).controls(context)
    best = min(samples, key=lambda one: (one.kind != VALID[0], one.kind not in VALID))
    good, faults = best.answer, []
    for sample in samples:
        if task.compared and sample.kind not in VALID:
            first = await compare_work(ask, "proof/better-first", task, None, good, sample.answer)
            second = await compare_work(ask, "proof/worse-first", task, None, sample.answer, good)
            if lost := [v for v, side in ((first, "A"), (second, "B")) if v.winner != side]:
                orders = "either order" if len(lost) == 2 else "one of the two orders"
                faults.append(
                    f"The judge does not prefer {best.name} to {sample.name} in {orders}. "
                    f"{lost[0].reason[:400]}"
                )
        if task.statements:
            grades = [await one.grade(sample.answer, context) for one in graders_for(task)]
            held = held_to(task, sample, combined(grades), in_part=task.compared)
            faults += [finding.text for finding in held]
    return faults
