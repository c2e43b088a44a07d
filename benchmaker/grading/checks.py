"""What a check is, and the grader of a task's `checks`. The checks themselves plug in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, cast

from benchmaker.grading.grader import (
    Context,
    Grade,
    Grader,
    GraderFault,
    Result,
    Sample,
    Secrets,
    did_nothing,
    mean_of,
    why_no_credit,
)
from benchmaker.spec.checks import Arguments, Check
from benchmaker.subjects.base import Answer

CUT_OFF = {"truncated", "max_turns", "max_cost", "timeout", "failed"}


class Outcome(NamedTuple):
    score: float
    seen: str = ""
    lenient: float | None = None  # with the answer's form overlooked; left out, the score
    absent: bool = False  # there was nothing to check, so `negate` leaves it at 0


class BaseCheck(Arguments):
    """Its fields are the check's `args`. They are all of it that is in the scorer revision."""

    runs_code: ClassVar[bool] = False  # see `Grader.runs_code`

    @property
    def only_forbids(self) -> bool:
        """Then, as when it is negated, it gives no credit to a subject that did nothing."""
        return False

    def default_label(self) -> str | None:
        return None

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        """Raises GraderFault. Every trial shares the event loop, so slow work goes in a thread."""
        raise NotImplementedError

    def secrets(self) -> Secrets:
        return Secrets()

    def labels(self) -> list[str]:
        """The short answers that it accepts, which are rivals to other tasks' answers."""
        return []


class Checks(Grader):
    @property
    def runs_code(self) -> bool:
        return any(_rule_of(check).runs_code for check in self.task.checks)

    async def grade(self, answer: Answer, context: Context) -> Grade:
        if context.task is not self.task:
            context = replace(context, task=self.task)
        return await grade_checks(self.task.checks, answer, context)

    async def controls(self, context: Context) -> list[Sample]:
        garbage = {"an empty reply": "", "the prompt echoed": self.task.messages[-1]}
        made = (
            Sample(name, "garbage", Answer(text, tool_calls=())) for name, text in garbage.items()
        )
        return [*await super().controls(context), *(() if self.task.key else made)]

    def rehearsal(self) -> Sample:
        """Given no work, a check still loads its code or starts its sandbox."""
        return Sample("an empty reply", "garbage", Answer(tool_calls=()))

    def secrets(self) -> Secrets:
        checks = self.task.job_only.checks
        own = (_rule_of(check).secrets() for check in checks if not check.negate)
        return Secrets.together([super().secrets(), *own])


async def grade_checks(checks: Sequence[Check], answer: Answer, context: Context) -> Grade:
    results, attempted = [], False
    for check in checks:
        usual = _rule_of(check).default_label() or check.name
        name = check.label or (f"not {usual}" if check.negate else usual)
        try:
            score, seen, lenient, _ = await _outcome(check, answer, context)
        except GraderFault as fault:
            raise GraderFault(f"check {name}: {fault}") from None
        lenient = score if lenient is None else lenient
        found = float(score), check.critical, seen[:300], float(lenient)
        results.append(Result(name, *found, check.weight, check.metric))
        attempted |= score > 0 and check.metric == "score" and not _only_forbids(check)
    return mean_of(results, attempted)


def _only_forbids(check: Check) -> bool:
    return check.negate or _rule_of(check).only_forbids


async def _outcome(check: Check, answer: Answer, context: Context) -> Outcome:
    """Nothing earns credit by being absent: what only forbids needs work that was finished."""
    rule, forbids = _rule_of(check), _only_forbids(check)
    if (forbids or check.file) and (why := did_nothing(answer)):
        return Outcome(0, why)
    if forbids and answer.stop_reason in CUT_OFF:
        return Outcome(0, "cut off")
    if check.file:
        from benchmaker.grading.trial_files import file_text

        text, missing = await file_text(context.task, answer, check.file)
        if missing:
            return Outcome(0, missing)
        answer = replace(answer, text=text, stop_reason="stop")
    reads_text = not (rule.needs or rule.runs_code)
    if check.negate and reads_text and (why := why_no_credit(answer.text, answer.stop_reason)):
        return Outcome(0, why)
    found = await rule.grade(answer, context)
    return Outcome(1 - found.score, found.seen) if check.negate and not found.absent else found


def labels_of(checks: Iterable[Check]) -> frozenset[str]:
    keys = (check for check in checks if not check.negate and check.metric == "score")
    return frozenset(label for check in keys for label in _rule_of(check).labels())


def _rule_of(check: Check) -> BaseCheck:
    return cast(BaseCheck, check.args)
