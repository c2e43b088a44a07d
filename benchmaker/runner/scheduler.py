"""The one loop that keeps trials and judgments in flight, all at once or in rounds."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from benchmaker.grading.grader import Deferred, GraderFault, Judgment
from benchmaker.runner.budget import Stop
from benchmaker.runner.calls import Unanswered
from benchmaker.runner.plan import StopRule, Trial
from benchmaker.runner.scoring import Scoring
from benchmaker.subjects.base import Fault

FAILURES_IN_A_ROW = 20  # of rejected requests or unreadable grades: the set-up is wrong, so stop
REJECTED_FROM_THE_START = 5  # tasks of an arm that has no answer: the server will take none
LONGEST_TURN = 0.02  # seconds for which one slot may keep the event loop from the others


class Job(NamedTuple):
    trial: Trial
    against: Trial | None = None  # set for a judgment
    first_began: float | None = None  # set once it has failed


class Scheduler:
    def __init__(
        self, scoring: Scoring, trials: Sequence[Trial], baseline: str, *, afresh: bool = False
    ) -> None:
        """`afresh` goes over finished trials and judgments too."""
        self._scoring, self._ledger, self._calls = scoring, scoring.ledger, scoring.calls
        self._baseline = baseline
        self._slots = 1
        self._queue: deque[Job] = deque()
        self._deferred: list[Job] = []
        self._working, self._rest_at = 0, 0.0
        self._broken = False  # so that nothing more is started, which would hide the cause
        self._failures: Counter[tuple[str, bool]] = Counter()
        # For each model and arm, whether each of its first tasks has been rejected.
        self._first_tasks: dict[tuple[str, str], dict[str, bool]] = {}
        self._working_arms: set[tuple[str, str]] = set()
        self._group = asyncio.TaskGroup()
        self._compared: dict[tuple[str, str, int], list[Trial]] = {}
        for trial in (trial for trial in trials if trial.task.compared):
            self._compared.setdefault(_round(trial), []).append(trial)
        self.answered = set() if afresh else self._ledger.trials.answered()
        self._judged = set() if afresh else self._ledger.judgments.judged()
        self._working_arms.update(_condition(t) for t in trials if t.id in self.answered)
        self._lasting: dict[int, bool] = {}  # for each trial that failed, whether it would again

    async def run(self, trials: Iterable[Trial]) -> None:
        """Finish these trials, and judge every pair that is then ready."""
        for together in self._compared.values():
            self._queue.extend(self._ready_pairs(together))
        # Trials that failed before go last, so that they cannot keep a resume from the others.
        last = self._ledger.trials.failed()
        due = (trial for trial in trials if trial.id not in self.answered)
        self._queue.extend(map(Job, sorted(due, key=lambda trial: trial.id in last)))
        while True:
            try:
                async with asyncio.TaskGroup() as self._group:
                    self._fill_slots()
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
            deferred, self._deferred = self._deferred, []
            if not (await self._calls.answer_deferred() and deferred):
                return
            self._queue.extend(deferred)

    def resize(self, slots: int) -> None:
        self._slots = slots
        if self._working:
            self._fill_slots()

    def _fill_slots(self) -> None:
        for _ in range(0 if self._broken else min(self._slots - self._working, len(self._queue))):
            self._working += 1
            self._group.create_task(self._work())

    async def _work(self) -> None:
        try:
            while self._queue and self._working <= self._slots:
                await self._do(self._queue.popleft())
                self._fill_slots()
                if time.monotonic() > self._rest_at:  # a replayed trial may never wait
                    await asyncio.sleep(0)
                    self._rest_at = time.monotonic() + LONGEST_TURN
        except BaseException:
            self._broken = True
            raise
        finally:
            self._working -= 1

    async def _do(self, job: Job) -> None:
        trial, began = job.trial, time.monotonic()
        kind = trial.model.label, bool(job.against)
        first = self._first_tasks.setdefault(_condition(trial), {})
        if len(first) < REJECTED_FROM_THE_START:
            first.setdefault(trial.task.id, False)
        try:
            if job.against:
                await self._scoring.judge(trial, job.against)
            else:
                await self._scoring.complete(trial)
                self.answered.add(trial.id)
                self._working_arms.add(_condition(trial))
                self._queue.extendleft(self._ready_pairs(self._compared.get(_round(trial), [])))
            self._failures[kind] = 0
            self._lasting.pop(trial.id, None)
        except Deferred:
            self._deferred.append(job)
        except Unanswered as failure:
            self._unscored(job, "infrastructure_error", failure)
            # It goes to the back, and is given up only if others were answered in the meantime.
            if job.first_began is None or failure.health.answered_at < job.first_began:
                self._queue.append(job._replace(first_began=job.first_began or began))
        except (Fault, GraderFault) as fault:
            status = "grader_error" if isinstance(fault, GraderFault) else "infrastructure_error"
            self._unscored(job, status, fault)
            self._failures[kind] += 1
            if self._failures[kind] >= FAILURES_IN_A_ROW:
                self._stop(f"{FAILURES_IN_A_ROW} in a row came to nothing; the last: {fault}")
            elif isinstance(fault, Fault) and fault.lasts and not job.against:
                self._note_rejection(trial, fault)
        except Stop as stop:
            if self._ledger.attempts.any_failed(trial.id):
                self._unscored(job, "infrastructure_error", stop)
            if self._calls.stopped or any(one.unusable for one in self._calls.health.values()):
                self._stop(str(stop))

    def _note_rejection(self, trial: Trial, fault: Fault) -> None:
        """Stop where one arm is refused, as the others would be paid for with no comparison."""
        first = self._first_tasks[_condition(trial)]
        if trial.task.id in first:
            first[trial.task.id] = True
        is_refused = sum(first.values()) == REJECTED_FROM_THE_START
        if is_refused and _condition(trial) not in self._working_arms:
            self._stop(f"{trial.model.label} refuses every call of `{trial.arm.name}`: {fault}")

    @property
    def will_recur(self) -> bool:
        """Whether what is left undone would fail again, unless the user changes something."""
        is_unusable = any(health.unusable for health in self._calls.health.values())
        is_paused = any(health.stopped for health in self._calls.health.values())
        only_lasting = all(self._lasting.values()) and bool(self._lasting)
        return is_unusable or (only_lasting and not is_paused and not self._calls.is_out_of_budget)

    def _stop(self, why: str) -> None:
        self._calls.stopped = self._calls.stopped or why
        self._queue.clear()

    def _unscored(self, job: Job, status: str, why: Exception) -> None:
        self._lasting[job.trial.id] = isinstance(why, Fault | GraderFault | Stop) and why.lasts
        if job.against:
            self._scoring.record_judgment(job.trial, job.against, Judgment(status, str(why)))
        else:
            self._ledger.trials.set_status(job.trial.id, status, str(why))

    def _ready_pairs(self, together: Sequence[Trial]) -> list[Job]:
        answered = [trial for trial in together if trial.id in self.answered]
        baseline = next((trial for trial in answered if trial.arm.name == self._baseline), None)
        due = [t for t in answered if baseline and t is not baseline and t.id not in self._judged]
        self._judged.update(trial.id for trial in due)
        return [Job(trial, baseline) for trial in due]


def _condition(trial: Trial) -> tuple[str, str]:
    return trial.model.label, trial.arm.name


def _round(trial: Trial) -> tuple[str, str, int]:
    return trial.model.label, trial.task.id, trial.repeat


async def run_rounds(
    scheduler: Scheduler, scoring: Scoring, trials: list[Trial], rule: StopRule | None
) -> None:
    """Run the trials all at once, or in the rounds that a stopping rule asks for."""
    ledger, calls, judge = scoring.ledger, scoring.calls, scoring.benchmark.judge
    planned = {trial.id for trial in trials}
    # What the rule saved of other models or tasks than this command's stays saved.
    ledger.trials.mark(planned & ledger.trials.not_needed(), "not_launched")
    if not rule:
        if ledger.get("stop_rule"):
            ledger.disclose("This run used early stopping, and was then carried on without it.")
        await scheduler.run(trials)
        if not ledger.trials.not_needed():
            ledger.set(stop_rule=None)
        return
    ledger.set(stop_rule=rule.name)
    due, tried = ledger.trials.begun(), set[int]()
    while True:
        await scheduler.run(trial for trial in trials if trial.id in due)
        tried |= due
        wanted = set(rule.next_round(ledger))
        ledger.trials.spare_models_without(wanted)
        # With no judge, more answers would be paid for that the rule might have saved.
        unjudged = judge and judge.key in calls.health and calls.health[judge.key].stopped
        if calls.stopped or unjudged or not (due := wanted & planned - tried):
            return
