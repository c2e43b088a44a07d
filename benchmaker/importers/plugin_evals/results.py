"""`aggregate-result.json`, which `claude plugin eval` also writes with `--json`."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.plugin_evals.activation import needs_the_skill
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record, Totals
from benchmaker.spec.identity import identity

NAME = "claude plugin eval"

_ARMS = {"without": ("without_plugin", "scoreWithout"), "with": ("with_plugin", "score")}
# A run that used up its own allowance is graded on what it did. Any other error is a fault.
_LIMITS = {"max_turns": re.compile("maximum number of turns"), "timeout": re.compile("^timed out")}
_JUDGE_FAILED = re.compile(r"grader threw(?!.*(does not exist|no such file|ENOENT))", re.S | re.I)
_JUDGED = ("llm", "baseline")
_WHY = {"score": "Graders that only a plugin's use can pass count in neither arm here."}
_ONLY_USE = "left out for asking only whether the plugin was used, which no baseline can pass."

Json = dict[str, Any]


def claims(document: Json) -> bool:
    return {"schemaVersion", "claudeVersion", "cases"} <= document.keys()


def read(path: Path, document: Json) -> Iterator[Record]:
    if (version := document["schemaVersion"]) != 1:
        raise BadInput(
            f"{path} has schemaVersion {version}, and only 1 is known; upgrade Benchmaker."
        )
    notes = []
    if only_use := [case["name"] for case in document["cases"] if _asks_only_for_use(case)]:
        notes.append(f"{quoted(only_use)}: {_ONLY_USE}")
        if len(only_use) == len(document["cases"]):
            raise BadInput(f"{path}: {notes[0]} `benchmaker triggers` measures that.")
    if document.get("partial"):
        notes.append(f"The suite stopped early: {document.get('partialReason')}.")
    for side in _ARMS:
        yield from _arm(document, side, " ".join(notes))


def _arm(document: Json, side: str, note: str) -> Iterator[Record]:
    suite, (arm, stored) = document.get("suite") or {}, _ARMS[side]
    means = [(case.get("aggregates") or {}).get(stored) for case in document["cases"]]
    known = [mean for mean in means if mean is not None]
    totals = Totals(
        f"The mean that `{NAME}` stored", {"score": fmean(known)} if known else {}, _WHY
    )
    version = ", ".join(str(one.get("version") or "") for one in suite.get("plugins") or ())
    traits = {"arm": arm} | ({"version": version} if side == "with" and version else {})
    date = document.get("startedAt")
    record_of = partial(Record, traits=traits, note=note, totals=totals, date=date)
    for case in filterfalse(_asks_only_for_use, document["cases"]):
        graders, unfair = _graders(case), _unfair(case)
        runs: list[Json] = list(case["arms"].get(side) or ())
        if document.get("partial") and side in case["arms"]:
            runs += [{}] * (case.get("runsPerCase", 0) - len(runs))
        for number, run in enumerate(runs):
            row, score = _outcome(run, graders, unfair)
            row |= {
                "model": suite.get("modelOverride") or case.get("model"),
                "is_baseline": side == "without",
                "prompt": case.get("promptMarkdown"),
                "activated": _activated(run, graders) if side == "with" else None,
            }
            origin = identity(date, case.get("dir"), case["name"], arm, number)
            question = identity(case.get("promptMarkdown"))
            yield record_of(case["name"], origin, row, {"score": score}, question=question)


def _graders(case: Json) -> dict[str, Json]:
    return {one["name"]: one for one in case.get("graders") or ()}


def _asks_only_for_use(case: Json) -> bool:
    return bool(_graders(case)) and _graders(case).keys() <= _unfair(case)


def _unfair(case: Json) -> set[str]:
    """It scores these itself where they are marked `arm: both`, or are all that a case has."""
    results = (one for run in case["arms"].get("with") or () for one in run.get("graders") or ())
    return {one["name"] for one in results if one.get("scored") is False} | {
        name
        for name, one in _graders(case).items()
        if needs_the_skill(one["type"], one.get("config") or {})
        or "with-only" in (one.get("arm"), (one.get("config") or {}).get("arm"))
    }


def _outcome(run: Json, graders: dict[str, Json], unfair: set[str]) -> tuple[Json, float | None]:
    if not run:
        return {"status": "not_launched"}, None
    results = [one for one in run.get("graders") or () if one["name"] not in unfair]
    error, aborted, cost = run.get("error"), run.get("aborted"), run.get("costUsd")
    limit = next((name for name, sign in _LIMITS.items() if sign.search(error or "")), None)
    row = {
        "error": error or (aborted and f"A mock stopped the run: {aborted.get('reason')}"),
        "stop_reason": limit,
        "cost_usd": cost and max(0, cost - (run.get("judgeCostUsd") or 0)),
        "seconds": run.get("durationSeconds"),
        "turns": run.get("turns"),
        "answer": next(_last_messages(results, graders), None),
        "checks": record.checks((r["name"], r["passed"], r.get("explanation")) for r in results),
    }
    if error and not limit:
        return row | {"status": "infrastructure_error"}, None
    judged = (one for one in results if graders.get(one["name"], {}).get("type") in _JUDGED)
    failed = [
        one["explanation"] for one in judged if _JUDGE_FAILED.match(one.get("explanation", ""))
    ]
    if run.get("skippedPaidGraders") or failed:
        why = failed[0] if failed else "The cost ceiling kept the judge from grading this run."
        return row | {"status": "grader_error", "error": why}, None
    row["status"] = "budget_exhausted" if limit else "completed"
    if aborted or not run.get("graders"):
        return row, run["score"]
    weights = sum(one.get("weight", 1) for one in results)
    passed = sum(one.get("weight", 1) for one in results if one["passed"])
    return row, passed / weights if weights else None


def _last_messages(results: list[Json], graders: dict[str, Json]) -> Iterator[str]:
    """The reply is saved only as what a judge was shown."""
    for one in results:
        settings = graders.get(one["name"], {}).get("config") or {}
        if settings.get("focus") == "last_message" and one.get("evidence"):
            yield one["evidence"]


def _activated(run: Json, graders: dict[str, Json]) -> bool | None:
    signs = [
        one["passed"]
        for one in run.get("graders") or ()
        if (grader := graders.get(one["name"], {})).get("type") == "tool_used"
        and needs_the_skill("tool_used", grader.get("config") or {})
    ]
    return any(signs) if signs else None
