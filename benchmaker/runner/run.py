"""Starts or resumes a run: take the folder, enter the plan, keep trials in flight, let go."""

import asyncio
import os
import time
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.options import Options, path_or_none
from benchmaker.runner.budget import Budget
from benchmaker.runner.calls import Calls
from benchmaker.runner.executor import Executor, LocalExecutor
from benchmaker.runner.ledger import Ledger, owning
from benchmaker.runner.plan import Plan, Trial
from benchmaker.runner.preview import DryExecutor
from benchmaker.runner.progress import Progress
from benchmaker.runner.registration import register_plan
from benchmaker.runner.reuse import reprice, reuse
from benchmaker.runner.scheduler import Scheduler, run_rounds
from benchmaker.runner.scoring import Scoring
from benchmaker.spec.benchmark import Limits
from benchmaker.spec.validation import Problems
from benchmaker.subjects.prices import can_be_batched, can_be_priced

TICK = 0.2  # seconds between writing the progress
AGENTS_AT_ONCE = max(2, min(8, (os.cpu_count() or 1) // 2))


async def run_plan(plan: Plan, folder: Path, options: Options) -> None:
    _refuse_what_cannot_run(plan, options)
    executor = _open_executor(plan, options)
    try:
        versions = {model.key: await executor.prepare(model) for model in plan.subjects()}
        with owning(folder) as ledger:
            trials = register_plan(ledger, folder, plan, versions, options.dry_run)
            if options.reuse or plan.similar:
                reuse(ledger, folder, path_or_none(options.reuse), plan.similar)
            if ledger.attempts.first_started():
                reprice(ledger, trials, plan.benchmark)
            await _run_trials(plan, trials, ledger, executor, options)
    finally:
        await executor.close()


def _open_executor(plan: Plan, options: Options) -> Executor:
    if options.dry_run:
        return DryExecutor(plan.tasks)
    if options.scheduler:
        from benchmaker.backends.cluster import ClusterExecutor

        return ClusterExecutor(options.scheduler)
    return LocalExecutor()


def _refuse_what_cannot_run(plan: Plan, options: Options) -> None:
    benchmark, problems = plan.benchmark, Problems()
    if options.batch and not any(can_be_batched(model) for model in plan.subjects()):
        problems.append("--batch: needs an openai/ or anthropic/ chat model, as subject or judge.")
    for model in plan.subjects():
        if benchmark.given.budget.usd and not can_be_priced(model):
            problems.append(
                f"{benchmark.path}: budget.usd: the price of {model.id} is unknown, so it cannot "
                "be held to a budget; give it `prices: {input: ..., output: ...}`."
            )
    if not all(model.is_agent for model in benchmark.models):
        for task in plan.tasks:
            with problems.gathering():
                task.attached_text()
    problems.raise_any()


async def _run_trials(
    plan: Plan, trials: list[Trial], ledger: Ledger, executor: Executor, options: Options
) -> None:
    budget = Budget(Limits() if options.dry_run else plan.benchmark.given.budget, ledger)
    calls = Calls(ledger, executor, budget, options.patience)
    if options.batch and not options.dry_run:
        from benchmaker.backends.batch import BatchCalls

        calls = BatchCalls(ledger, executor, budget, options.patience, plan.subjects())
    scoring = Scoring(plan.benchmark, ledger, calls, executor)
    scheduler = Scheduler(scoring, trials, plan.baseline)
    began, before, planned = time.monotonic(), len(scheduler.answered), ledger.trials.count()
    due = sum(trial.id not in scheduler.answered for trial in trials)
    usual_slots = min(model.traits.concurrency or AGENTS_AT_ONCE for model in plan.benchmark.models)

    async def tick() -> None:
        scheduler.resize(options.concurrency or await executor.slots() or usual_slots)
        done = len(scheduler.answered) - before
        left = (time.monotonic() - began) / done * (due - done) if done else None
        failing = next(filter(None, (one.failing for one in calls.health.values())), None)
        now = time.time(), ledger.batches.count_waiting(), failing
        ledger.set(progress=Progress(before + done, planned, budget.known_usd, left, *now))

    ledger.set(stopped=None, will_recur=False, command=options.command)
    await tick()
    work = asyncio.create_task(run_rounds(scheduler, scoring, trials, plan.stop_rule))
    try:
        while not work.done():
            await asyncio.wait([work], timeout=TICK)
            await tick()
        work.result()
    finally:
        work.cancel()
        await asyncio.wait([work])
        await calls.close()
    ledger.set(stopped=calls.why_stopped(), will_recur=scheduler.will_recur)
    if any(one.unusable for one in calls.health.values()) and not scheduler.answered:
        raise BadInput(calls.why_stopped())
