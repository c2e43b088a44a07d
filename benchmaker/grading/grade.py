"""What a grader makes of one answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from benchmaker.grading.reply_text import unfenced, visible
from benchmaker.subjects.answer import Answer


class Result(NamedTuple):
    """Of one check, statement or test."""

    name: str
    score: float
    critical: bool = False
    detail: str = ""  # may hold the answer key
    lenient: float | None = None  # with the form of the answer overlooked; None for a test
    weight: float = 1


@dataclass(frozen=True)
class Grade:
    score: float
    results: Sequence[Result] = ()
    critical_failure: bool = False
    # Repo tasks
    regressions: int | None = None
    security_findings: int | None = None
    tampered: bool | None = None
    parts: Sequence[float] = ()  # what it adds to a mean with other graders; left out, its score
    weights: Sequence[float] = ()  # of those parts; left out, 1 each


def mean_of(results: Sequence[Result]) -> Grade:
    failed = any(result.critical and result.score < 1 for result in results)
    parts, weights = [one.score for one in results], [one.weight for one in results]
    return Grade(fmean(parts, weights), results, failed, parts=parts, weights=weights)


def combined(grades: Sequence[Grade]) -> Grade:
    """Each check and each statement counts by its weight, and a whole suite of tests once."""
    if len(grades) == 1:
        return grades[0]
    parts = [part for grade in grades for part in grade.parts or [grade.score]]
    weights = [w for grade in grades for w in grade.weights or [1] * (len(grade.parts) or 1)]
    return Grade(
        fmean(parts, weights),
        [result for grade in grades for result in grade.results],
        any(grade.critical_failure for grade in grades),
        next((one.regressions for one in grades if one.regressions is not None), None),
        next((one.security_findings for one in grades if one.security_findings is not None), None),
        next((one.tampered for one in grades if one.tampered is not None), None),
        parts,
        weights,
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


class GraderFault(Exception):
    """The grader could not tell, through no fault of the answer. The trial stays unscored."""

    lasts = False


class LastingGraderFault(GraderFault):
    """Trying again would not help. The message says what would."""

    lasts = True
