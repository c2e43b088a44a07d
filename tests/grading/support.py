"""Checks run on a plain text, with no task around them."""

import asyncio

from benchmaker.grading.checks import grade_checks
from benchmaker.grading.grader import Context
from benchmaker.spec.agent import Sandboxing
from benchmaker.subjects.base import Answer, final_answer


def grade_text(checks, text, stop_reason="stop", **context):
    answer = Answer(final_answer(text), stop_reason=stop_reason)
    return asyncio.run(grade_checks(checks, answer, Context(Sandboxing(), **context)))
