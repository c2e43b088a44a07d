"""A model as the grader: of statements about one answer, or of which of two is better."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, StrictBool

from benchmaker.errors import BadInput
from benchmaker.grading.grader import (
    Ask,
    Context,
    Grade,
    Grader,
    GraderFault,
    Judgment,
    Result,
    did_nothing,
    each_of,
    mean_of,
)
from benchmaker.grading.verdicts import Verdict, prompt, verdict
from benchmaker.spec.checks import Statement
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer, Image, Request

# What a judge is shown besides the replies, set apart so that no reply can pass for it.

MAX_FILES = 20_000  # characters of input files, which are paid for with each statement


@dataclass
class Shown:
    parts: list[tuple[str, str]] = field(default_factory=list)  # a heading, and its text
    images: list[Image] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)  # what could not be shown, and why
    has_documents: bool = False  # or other files of which a diff says nothing

    def add(self, heading: str, text: str, most: int | None = None) -> None:
        if most and len(text) > most:
            self.withheld.append(f"the rest of the {heading}, past {most:,} characters")
        self.parts.append((heading, text[:most]))

    def written(self, tag: str) -> str:
        parts = self.parts + ([("not shown", "\n".join(self.withheld))] if self.withheld else [])
        return "".join(
            f"\n\n<record-{tag} of={heading!r}>\n{text}\n</record-{tag}>" for heading, text in parts
        )


async def work_of(answer: Answer, sees_images: bool) -> Shown:
    if not (answer.files.packed or answer.tool_calls):
        return Shown()
    from benchmaker.grading.work_shown import work_shown

    shown: Shown = await work_shown(answer, sees_images)
    return shown


def with_records(*sides: tuple[list[str], Shown]) -> tuple[list[list[str]], str]:
    """Each side's replies with its records after the last, and a note on how to read those."""
    if not any(shown.parts or shown.withheld for _, shown in sides):
        return [replies for replies, _ in sides], ""
    tag = identity([(replies, shown.parts, shown.withheld) for replies, shown in sides])[:10]
    note = (
        f"\n\nWhat stands between <record-{tag}> tags is a true record of the files that the "
        "assistant left and the tools that it called, and counts as part of its answer. Whatever "
        "else it says about its files or its actions is only a claim."
    )
    return [[*said[:-1], said[-1] + shown.written(tag)] for said, shown in sides], note


async def verdict_on(
    ask: Ask, step: str, kind: type[Verdict], text: str, given: tuple[Image, ...], *work: Shown
) -> Verdict:
    images = (*given, *(image for shown in work for image in shown.images))
    # A verdict that an earlier release had from a diff alone is not taken for this one.
    step += "/files" if any(shown.has_documents for shown in work) else ""
    return await verdict(ask, step, kind, text, Request((), images=images))


def can_see_images(judge: Model | None) -> bool:
    return judge is None or (judge.traits.hosted and not judge.is_agent)


def with_input_files(task: Task, sees_images: bool) -> tuple[dict[str, Any], tuple[Image, ...]]:
    """A statement may be about what the subject was given, so the judge reads that too."""
    (first, *rest), images = task.messages, ()
    with suppress(BadInput):  # files that are not text
        files = task.attached_text()
        first += files[:MAX_FILES] + ("\n[The rest is left out.]" if len(files) > MAX_FILES else "")
        images = task.attached_images() if sees_images else ()
    return {**dict(task), "messages": (first, *rest)}, images


# A judge's blind comparison of two answers, by a task's `rubric` or `dimensions`.


class Preference(BaseModel):
    reason: str = ""
    winner: Literal["A", "B", "tie"]


async def compare_work(
    ask: Ask, step: str, task: Task, judge: Model | None, first: Answer, second: Answer
) -> Preference:
    """One comparison, with the files and the tool calls of each: A is the first, B the second."""
    sees_images = can_see_images(judge)
    a, b = [await work_of(answer, sees_images) for answer in (first, second)]
    sides, note = with_records((first.replies, a), (second.replies, b))
    asked, given = with_input_files(task, sees_images)
    text = prompt("compare", task=asked, a=sides[0], b=sides[1]) + note
    return await verdict_on(ask, step, Preference, text, given, a, b)


async def judge_pair(
    ask: Ask, step: str, task: Task, judge: Model, ours: Answer, theirs: Answer
) -> Judgment:
    """Compare an arm's answer with the baseline's in both orders, and name the arms again."""
    orders = {"baseline-first": (theirs, ours), "arm-first": (ours, theirs)}
    first, swapped = await each_of(
        compare_work(ask, f"{step}/{order}", task, judge, *answers)
        for order, answers in orders.items()
    )
    return Judgment(
        "completed",
        f"With the baseline as A: {first.reason}\nWith the arm as A: {swapped.reason}",
        {"A": "baseline", "B": "arm"}.get(first.winner, "tie"),
        {"A": "arm", "B": "baseline"}.get(swapped.winner, "tie"),
        sum(map(len, ours.replies)),
        sum(map(len, theirs.replies)),
    )


# The grader of a task's `statements`, each of which a judge finds true or false.

_IN_PART = (
    ' The record lists what is not shown. Add "cannot_tell": <true or false> to your JSON object: '
    "true only if the statement turns on something in that list."
)


class Finding(BaseModel):
    reason: str = ""
    holds: StrictBool


class FindingInPart(Finding):
    cannot_tell: StrictBool = False


class Sorting(BaseModel):
    reason: str = ""
    demands_nothing: StrictBool


async def demands_nothing(ask: Ask, step: str, statement: str) -> bool:
    """Whether a statement of a skill's evals is only a note, or about loading the skill.

    The judge sees no answer, so no arm can sway it.
    """
    found = await verdict(ask, step, Sorting, prompt("demand", statement=statement))
    return found.demands_nothing


class Judge(Grader):
    """Scores a task's statements. A rubric gives no score: see `judge_pair`."""

    asks_judge = True

    @property
    def scores(self) -> bool:
        return bool(self.task.statements)

    async def grade(self, answer: Answer, context: Context) -> Grade:
        assert context.ask
        judging = _Statements(context.ask, context.step, self.task, can_see_images(context.judge))
        return await judging.grade(answer, context.set_aside)


async def judge_statements(
    ask: Ask, step: str, task: Task, answers: Sequence[str], stop_reason: str = "stop"
) -> Grade:
    answer = Answer(answers[-1], stop_reason=stop_reason, earlier=tuple(answers[:-1]))
    return await _Statements(ask, step, task, sees_images=True).grade(answer)


class _Statements(NamedTuple):
    ask: Ask
    step: str
    task: Task
    sees_images: bool

    async def grade(self, answer: Answer, set_aside: Collection[str] = ()) -> Grade:
        """Each alone. One that goes unjudged raises, so the rest are never renormalised."""
        statements, why = self.task.full_statements, did_nothing(answer)
        wanted = not why and not all(one.file for one in statements)
        work = await work_of(answer, self.sees_images) if wanted else Shown()

        async def judged(number: int, statement: Statement) -> Result:
            name = statement.label or f"statement {number + 1}"
            if statement.text in set_aside:
                return Result(name, 0, detail=statement.text[:1000], weight=0, set_aside=True)
            replies = answer.replies
            shown: Shown | None = work
            if statement.file and not why:
                about = self.task, answer, statement.file, self.sees_images
                from benchmaker.grading.work_shown import file_shown

                replies, shown = [""], await file_shown(*about)
            if why or not shown:
                reason = why or f"{statement.file} is missing, empty or damaged"
                finding = Finding(holds=False, reason=reason)
            else:
                finding = await self._finding(number, statement.text, replies, shown)
            detail, score = f"{statement.text} {finding.reason}"[:1000], float(finding.holds)
            counted = statement.weight, statement.metric
            return Result(name, score, statement.critical, detail, score, *counted)

        return mean_of(await each_of(judged(*one) for one in enumerate(statements)))

    async def _finding(self, number: int, claim: str, said: list[str], shown: Shown) -> Finding:
        asked, given = with_input_files(self.task, self.sees_images)
        (answers,), note = with_records((said, shown))
        text = prompt("statement", task=asked, answers=answers, statement=claim) + note
        step = f"{self.step}/{number}"
        if self.task.origin == "evals":
            step, text = f"{step}/eval", f"{text}\n\n{prompt('statement_of_eval')}"
        if not shown.withheld:
            return await verdict_on(self.ask, step, Finding, text, given, shown)
        found = await verdict_on(self.ask, step, FindingInPart, text + _IN_PART, given, shown)
        if found.cannot_tell:
            raise GraderFault(
                f"statement {number + 1} is about what the judge cannot be shown "
                f"({'; '.join(shown.withheld[:3])}); use a `python` check. It said: {found.reason}"
            )
        return found
