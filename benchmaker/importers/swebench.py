"""SWE-bench's evaluation reports: `<model_name_or_path>.<run_id>.json`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.files import excerpt
from benchmaker.importers.results.record import Record, Totals
from benchmaker.spec.identity import identity

NAME = "SWE-bench"
_OUR_NAME = re.compile(r"(?P<model>.+?)__(?P<arm>.+)__(?P<repeat>\d+)(\..+)?")
# An instance can be in several lists; the last one here decides.
_OUTCOMES: dict[str, tuple[str, bool | None]] = {
    "incomplete_ids": ("not_launched", None),
    "submitted_ids": ("not_launched", None),
    "unresolved_ids": ("completed", False),
    "empty_patch_ids": ("completed", False),
    "error_ids": ("grader_error", None),
    "infra_failure_ids": ("grader_error", None),
    "resolved_ids": ("completed", True),
}


def claims(document: dict[str, Any]) -> bool:
    return {"resolved_ids", "unresolved_ids"} <= document.keys()


def is_partial(document: Any) -> bool:
    """One instance's `report.json`, or a leaderboard's list: neither names every failure."""
    one = any(isinstance(each, dict) and "patch_exists" in each for each in document.values())
    return one or {"resolved", "no_generation"} <= document.keys()


def read(path: Path, report: dict[str, Any]) -> Iterator[Record]:
    if report.get("schema_version", 2) > 2:
        raise BadInput(f"{path} was saved by a SWE-bench newer than this Benchmaker; upgrade.")
    named = match.groupdict() if (match := _OUR_NAME.fullmatch(path.stem)) else {}
    outcomes = {task: listed for listed in _OUTCOMES for task in report.get(listed, [])}
    origin = identity(path.name, report)
    count, submitted = report.get("resolved_instances"), report.get("submitted_instances")
    share = count / submitted if submitted and count is not None else None
    totals = Totals("SWE-bench's share of submitted instances resolved", {"resolved": share})
    for task, listed in outcomes.items():
        status, resolved = _OUTCOMES[listed]
        error = (report.get("failure_reasons") or {}).get(task)
        if listed == "error_ids" and _did_not_apply(path, task):
            status, resolved, error = "completed", False, "The patch did not apply."
        row = {
            "model": named.get("model"),
            "repeat": named.get("repeat"),
            "status": status,
            "error": error,
            "tier": "repo",
            "repository": re.sub(r"-\d+$", "", task).replace("__", "/"),
            "stop_reason": "empty" if listed == "empty_patch_ids" else None,
        }
        traits = {"arm": named.get("arm", path.stem)}
        unasked = status == "not_launched"
        yield Record(
            task, origin + task, row, {"resolved": resolved}, traits, unasked=unasked, totals=totals
        )


def _did_not_apply(report: Path, task: str) -> bool:
    """The report calls a broken patch an error. Its log, if it is at hand, shows whose fault."""
    logs = report.parent / "logs" / "run_evaluation"
    stem = report.stem
    return any(
        ">>>>> Patch Apply Failed" in (excerpt(log, logs) or "")
        for dot in re.finditer(r"\.", stem)  # both the name and the run's id may hold dots
        for log in [logs / stem[dot.end() :] / stem[: dot.start()] / task / "run_instance.log"]
    )
