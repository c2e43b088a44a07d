"""The one interface of all that grades an answer, and what a grader makes of one."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, ClassVar, NamedTuple, TypeVar

from benchmaker.defaults import NOT_ATTEMPTED
from benchmaker.errors import Failure
from benchmaker.grading.reply_text import unfenced, visible
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.checks import Metric
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Control, Task
from benchmaker.subjects.base import Answer, Files, Request, ToolCall, final_answer

# What a grader makes of one answer.


class Result(NamedTuple):
    """Of one check, statement or test."""

    name: str
    score: float
    critical: bool = False
    detail: str = ""  # may hold the answer key
    lenient: float | None = None  # with the form of the answer overlooked; None for a test
    weight: float = 1
    metric: Metric = "score"
    set_aside: bool = False  # the judge found that this statement demands nothing


@dataclass(frozen=True)
class Grade:
    score: float
    results: Sequence[Result] = ()
    critical_failure: bool = False
    # Repo tasks
    regressions: int | None = None
    security_findings: int | None = None
    tampered: bool | None = None
    weight: float = 1  # of its score, in a mean with other graders
    attempted: bool | None = None  # it saw work on the job; left out, any credit shows that
    voids: bool = False  # the whole score is 0, whatever other graders give


def mean_of(results: Sequence[Result], attempted: bool | None = None) -> Grade:
    """Rules are among its results, and no part of its score."""
    job = [result for result in results if result.metric == "score"]
    weights = [result.weight for result in job]
    score = fmean([result.score for result in job], weights) if any(weights) else 0
    failed = any(result.critical and result.score < 1 for result in results)
    return Grade(score, results, failed, weight=sum(weights), attempted=attempted)


def combined(grades: Sequence[Grade]) -> Grade:
    """Each check and each statement counts by its weight, and a whole suite of tests once.

    Giving up breaks no rule, so rules earn nothing where the job was not attempted.
    """
    attempted = any(one.score > 0 if one.attempted is None else one.attempted for one in grades)
    results = [
        result
        if attempted or result.metric == "score"
        else result._replace(score=0, lenient=0, detail=NOT_ATTEMPTED)
        for grade in grades
        for result in grade.results
    ]
    if len(grades) == 1:
        return replace(grades[0], results=results)
    weights = [grade.weight for grade in grades]
    is_void = any(grade.voids for grade in grades) or not any(weights)
    return Grade(
        0 if is_void else round(fmean([grade.score for grade in grades], weights), 14),
        results,
        any(grade.critical_failure for grade in grades),
        next((one.regressions for one in grades if one.regressions is not None), None),
        next((one.security_findings for one in grades if one.security_findings is not None), None),
        next((one.tampered for one in grades if one.tampered is not None), None),
        sum(weights),
        attempted,
    )


def why_no_credit(answer: str, stop_reason: str) -> str | None:
    """Saying nothing breaks no rule, and would otherwise pass whatever only forbids."""
    if stop_reason == "refusal":
        return "refusal"
    return None if unfenced(visible(answer)).strip() else "empty reply"


def did_nothing(answer: Answer) -> str | None:
    """Why there is no work to grade. An agent that makes a file need not say anything."""
    if answer.stop_reason != "refusal" and answer.files.diff:
        return None
    return why_no_credit(answer.text, answer.stop_reason)


class Judgment(NamedTuple):
    status: str
    reason: str
    verdict: str | None = None
    verdict_swapped: str | None = None
    arm_characters: int | None = None
    baseline_characters: int | None = None


class GraderFault(Failure):
    """The grader could not tell, through no fault of the answer. The trial stays unscored."""

    lasts = False


class LastingGraderFault(GraderFault):
    """Trying again would not help. The message says what would."""

    lasts = True


# A call may be put off until a batch has answered it. Its trial is then played again.

Value = TypeVar("Value")


class Deferred(Exception):
    """The call is noted for the next batch."""


async def each_of(independent: Iterable[Awaitable[Value]]) -> list[Value]:
    """One after another. One that is put off does not hold up the rest, so all share a batch."""
    found, deferred = [], False
    for step in independent:
        try:
            found.append(await step)
        except Deferred:
            deferred = True
    if deferred:
        raise Deferred
    return found


VALID = ("reference", "differently_valid")  # the kinds of control that must get full credit

# Takes a step's name, its request, and what reads the reply's text or raises ValueError.
Ask = Callable[[str, Request, Callable[[str], Any]], Awaitable[Any]]


@dataclass(frozen=True)
class Context:
    """What a grader may use besides its task and the answer."""

    sandbox: Sandboxing
    labels: frozenset[str] = frozenset()  # all tasks' exact answers, each a rival to the others
    ask: Ask | None = None  # the benchmark's judge, for a grader that `asks_judge`
    judge: Model | None = None
    step: str = ""  # starts the name under which the ledger keeps each of the judge's replies
    set_aside: frozenset[str] = frozenset()  # the statements that it found to demand nothing
    model: str = ""  # whose answer it is, for another tool's graders; a judge is never told
    arm: str = ""
    task: Task | None = None  # for a check, which does not know its own
    lenient: bool = True  # whether a lenient score is wanted, which takes longer than the score


class Sample(NamedTuple):
    """A control: an answer whose worth is known, which tests the grader."""

    name: str
    kind: str  # a control's, or `garbage`
    answer: Answer
    score: float | None = None
    critical_failure: bool | None = None


class Secrets(NamedTuple):
    """What would give the answer away if a prompt or a skill held it."""

    values: Sequence[str] = ()  # what an answer must be or hold
    passages: Sequence[tuple[str, str]] = ()  # a name, and a text long enough to be recognised
    files: Sequence[tuple[str, str, str]] = ()  # a name, the path in the workspace, and the text

    @classmethod
    def together(cls, several: Iterable["Secrets"]) -> "Secrets":
        by_field: Iterable[Any] = zip(*several, strict=True)
        return cls(*([one for part in parts for one in part] for parts in by_field))


@dataclass(frozen=True)
class Grader(ABC):
    """One way in which a task is graded. It holds no state, so that it can go to a worker."""

    task: Task

    asks_judge: ClassVar[bool] = False  # that costs money, so `check` leaves it to `pilot`
    tries: ClassVar[int] = 1  # how often `check` grades the reference, to see if it is flaky

    @property
    def runs_code(self) -> bool:
        """Such a grader works in the sandbox, on a worker if there is one, and in no dry run."""
        return False

    @property
    def scores(self) -> bool:
        """Whether `grade` applies, as it does to all but a judge that only compares answers."""
        return True

    @abstractmethod
    async def grade(self, answer: Answer, context: Context) -> Grade:
        """Raises GraderFault. Every trial shares the event loop, so slow work goes in a thread."""

    async def controls(self, context: Context) -> list[Sample]:
        return [
            Sample(
                f"control {number} ({one.kind.replace('_', ' ')})",
                one.kind,
                self._answer_of(one),
                one.score,
            )
            for number, one in enumerate(self.task.controls, 1)
        ]

    def _answer_of(self, control: Control) -> Answer:
        from benchmaker.grading.trial_files import files_of

        return Answer(
            final_answer(control.answer),
            files_of(self.task, control) if control.files else Files(),
            tuple(ToolCall(call.name, call.input) for call in control.tool_calls),
            earlier=("(This reply is left out.)",) * len(self.task.turns),
        )

    def control_kinds(self) -> set[str]:
        """Known without making the controls, which may take a container."""
        return {control.kind for control in self.task.controls}

    def controls_identity(self) -> str:
        """Controls are in no other identity, since they never affect a score."""
        controls = self.task.controls
        work = [
            repr((one.files, one.tool_calls)) for one in controls if one.files or one.tool_calls
        ]
        return identity([(one.kind, one.answer, one.score) for one in controls], *work)

    def rehearsal(self) -> Sample | None:
        """A control that a run grades first, so that a broken grader costs no paid call."""
        return None

    def unsteady(self, sample: Sample, grade: Grade) -> set[str]:
        """The results of this control that differ from what the grader has seen before."""
        return set()

    async def remarks(self, context: Context) -> list[str]:
        """Advice that `check` gives about this grader."""
        return []

    def secrets(self) -> Secrets:
        valid = {
            f"control {number}, a valid answer": control.answer
            for number, control in enumerate(self.task.controls, 1)
            if control.kind in VALID and control.answer
        }
        expected = "the expected output", self.task.expected_output or ""
        return Secrets(list(valid.values()), [*valid.items(), expected])
