"""One run's grade and usage, as a model writes them: in `grading.json` or in `benchmark.json`."""

from typing import Any

from benchmaker.importers.own_results.values import score_of
from benchmaker.importers.results import record
from benchmaker.importers.results.record import ROUNDING
from benchmaker.table import is_baseline_name

_STATEMENTS = ("expectations", "assertion_results", "assertions", "assertion_details")
_COUNTS = (("passed", "total"), ("pass_count", "total"), ("assertions_passed", "assertions_total"))
_OVERRULED = "Some gradings state a pass rate that their own statements do not give; those count."


def graded(grading: dict[str, Any], place: str) -> tuple[float | None, str | None, str]:
    """The score, the checks, and any note for the reader."""
    lists = (grading.get(name) for name in _STATEMENTS)
    statements = next((each for each in lists if each and isinstance(each, list)), None)
    stated = _stated(grading.get("summary") or grading)
    if not statements or not all(isinstance(each, dict) for each in statements):
        return stated, None, ""
    marks = [score_of(each.get("passed", each.get("pass")), (0, 1), place) for each in statements]
    checks = record.checks(
        (each.get("text") or each.get("name") or "statement", mark, each.get("evidence"))
        for each, mark in zip(statements, marks, strict=True)
    )
    if len(judged := [mark for mark in marks if mark is not None]) < len(marks):
        return None, checks, ""
    score = sum(judged) / len(marks)
    differs = isinstance(stated, int | float) and abs(stated - score) > ROUNDING
    return score, checks, _OVERRULED if differs else ""


def _stated(summary: Any) -> Any:
    if not isinstance(summary, dict):
        return None
    for passed, total in _COUNTS:
        if summary.get(total) == 0:
            return None
        if all(isinstance(summary.get(name), int | float) for name in (passed, total)):
            return summary[passed] / summary[total]
    return summary.get("pass_rate")


def usage(timing: dict[str, Any]) -> dict[str, Any]:
    seconds = ("executor_duration_seconds", "total_duration_seconds", "time_seconds")
    return {
        "total_tokens": timing.get("total_tokens") or None,
        "seconds": next(filter(None, map(timing.get, seconds)), None)
        or (timing.get("duration_ms") or 0) / 1000
        or None,
    }


def condition(
    arm: str, arms: set[str], iteration: str, summary: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A configuration's columns and traits."""
    baselines = {name for name in arms if is_baseline_name(name)} or arms & {"old_skill"}
    model = (summary.get("metadata") or {}).get("executor_model")
    row = {
        "model": None if model == "<model-name>" else model,
        "is_baseline": arm in baselines if baselines else None,
    }
    # Each iteration tries another version of the skill, against the same baseline.
    return row, {"configuration": arm} | ({} if arm in baselines else {"version": iteration})
