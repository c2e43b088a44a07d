"""The assertions that a model grades."""

from collections.abc import Mapping
from functools import cache
from math import inf, isfinite
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import BaseModel, StrictBool, create_model, model_validator

from benchmaker.errors import BadInput
from benchmaker.grading.grader import (
    Ask,
    GraderFault,
)
from benchmaker.grading.verdicts import TRIES, prompt, verdict
from benchmaker.importers.promptfoo.assertions import (
    OF_CONTEXT,
    Assertion,
)
from benchmaker.importers.promptfoo.matching import json_objects
from benchmaker.importers.promptfoo.prompts import chat_in
from benchmaker.importers.promptfoo.values import (
    as_json,
    as_output,
    parsed_if_json,
    render,
    render_within,
)
from benchmaker.subjects.base import Message, Request

# Those that pass by their score alone, and promptfoo's threshold for each.
THRESHOLDS = {"g-eval": 0.7, **dict.fromkeys(OF_CONTEXT, 0.5)}

_TRUTH = dict.fromkeys(["true", "yes", "pass", "y"], True)
_TRUTH |= dict.fromkeys(["false", "no", "fail", "n"], False)

# `pass` is a keyword, so no class statement can have it as a field.
_FIELDS: dict[str, Any] = {"reason": (str, ""), "pass": (StrictBool, ...), "score": (float, 0)}
# From this score on, a judge that says `pass: false` contradicts itself. The reverse holds too.
_CLEAR_SCORES = {"llm-rubric": 0.9, "g-eval": 0.7, **dict.fromkeys(OF_CONTEXT, 1.0)}


class Verdict(NamedTuple):
    """Of one assertion, or of several together."""

    passed: bool
    score: float
    reason: str = ""


@cache
def _form_for(kind: str) -> type[BaseModel]:
    def is_sound(said: Any) -> Any:
        if "score" in said.model_fields_set:
            _refuse_unsound(getattr(said, "pass"), said.score, kind)
        return said

    checks: dict[str, Any] = {"is_sound": model_validator(mode="after")(is_sound)}
    return create_model("Verdict", __validators__=checks, **_FIELDS)


def _refuse_unsound(passed: bool | None, score: float, kind: str) -> None:
    """Such a verdict is asked for again, as it would pass the assertion or else its negation."""
    if not 0 <= score <= 1:
        raise ValueError("its score is not from 0 to 1")
    clear = _CLEAR_SCORES.get(kind, inf)
    if passed is not None and round(1 - score if passed else score, 9) >= clear:
        raise ValueError("its `pass` and its `score` disagree")


async def judge(
    ask: Ask,
    step: str,
    assertion: Assertion,
    output: str,
    question: str,
    variables: Mapping[str, Any],
) -> Verdict:
    """As in promptfoo, the judge of an `llm-rubric` is not shown the question."""
    kind, threshold, found = assertion.type, assertion.threshold, []
    question = as_output(variables.get("query") or question) if kind in OF_CONTEXT else question
    for number, criterion in enumerate(assertion.criteria):
        if assertion.judge_prompt:
            known = {**variables, "output": output, "rubric": criterion}
            found.append(await _by_own_prompt(ask, step, assertion, known))
            continue
        text = prompt(
            "assertion",
            kind=kind,
            question=question,
            context=as_output(variables["context"]) if kind in OF_CONTEXT else "",
            output=output,
            criterion=criterion,
        )
        said: Any = await verdict(ask, f"{step}/{number}", _form_for(kind), text)
        passed = getattr(said, "pass")
        is_scored = kind in ("llm-rubric", *THRESHOLDS) and "score" in said.model_fields_set
        found.append(Verdict(passed, said.score if is_scored else float(passed), said.reason))
    score = fmean(one.score for one in found)
    if kind in THRESHOLDS:
        passed = score >= (THRESHOLDS[kind] if threshold is None else threshold)
    else:
        passed = found[0].passed and (kind != "llm-rubric" or score >= (threshold or 0))
    score = float(passed) if (threshold or 0) > 1 else score  # of which we know no range
    return Verdict(passed, score, " ".join(one.reason for one in found))


async def _by_own_prompt(
    ask: Ask, step: str, assertion: Assertion, variables: Mapping[str, Any]
) -> Verdict:
    written = assertion.judge_prompt
    structure = parsed_if_json(written) if isinstance(written, str) else written
    known = {name: as_output(value) for name, value in variables.items()}
    try:
        if isinstance(structure, list | dict):
            chat = chat_in(as_json(render_within(structure, known)))
        else:
            chat = chat_in(render(written, known))
    except BadInput as error:
        raise GraderFault(f"rubricPrompt: {error}") from None
    turns: Any = (*chat.opening, ("user", chat.last))
    request = Request(tuple(Message(*turn) for turn in turns), tuple(filter(None, [chat.system])))
    for _ in range(TRIES):
        try:
            found: Verdict = await ask(step, request, lambda text: _read(text, assertion))
            return found
        except ValueError as error:
            last = str(error)
    raise GraderFault(
        f"no sound `pass` or `score` in {TRIES} tries of rubricPrompt; the last: {last!r}"
    )


def _read(reply: str, assertion: Assertion) -> Verdict:
    """promptfoo takes the first object. Where they differ, one may be quoted from the answer."""
    objects = [one for one in json_objects(reply) if one.keys() & {"pass", "score"}]
    if len({as_json([one.get("pass"), one.get("score")]) for one in objects}) != 1:
        raise ValueError("not exactly one verdict")
    said, threshold = objects[0], assertion.threshold
    try:
        passed = None if said.get("pass") is None else _TRUTH[str(said["pass"]).strip().lower()]
        score = float(said["score"] if passed is None or said.get("score") is not None else passed)
    except (TypeError, KeyError):
        raise ValueError("its `pass` is not true or false, or its score is no number") from None
    if (threshold or 0) <= 1 or not isfinite(score):  # a higher one shows a scale of the user's own
        _refuse_unsound(passed, score, assertion.type)
    if passed is None:
        passed = score > 0 if threshold is None else score >= threshold
    return Verdict(passed, score, str(said.get("reason") or ""))
