"""promptfoo's results, as `--output results.json` or `.jsonl` and `promptfoo export` save them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.importers.files import json_lines
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record, Totals
from benchmaker.spec.identity import identity

NAME = "promptfoo"
_ERROR = 2  # `failureReason`; 1 is a failed assertion
_OWN_CODE = re.compile(r"(file|exec|python|golang|ruby|https?|wss?|webhook)\b")  # names no model
_THROWN = ("Custom function threw error", "Python code execution failed")
_THROWN_COUNTS = (
    "Some assertions threw an error. promptfoo counts that as a failure, and so does this report; "
    "check that the assertions work."
)


def claims(document: dict[str, Any]) -> bool:
    inner = document.get("results")
    summary = inner if isinstance(inner, dict) else document
    return {"results", "stats"} <= summary.keys() or {"promptIdx", "success"} <= document.keys()


def read(path: Path, document: dict[str, Any]) -> Iterator[Record]:
    totals: dict[int, Totals] = {}
    date = None
    if "promptIdx" in document:
        results = [result for _, result in json_lines(path)]
    else:
        inner = document["results"]
        results = inner["results"] if isinstance(inner, dict) else inner
        whole = inner if isinstance(inner, dict) else document
        prompts, date = whole.get("prompts") or [], whole.get("timestamp")
        totals = {number: _totals(each.get("metrics") or {}) for number, each in enumerate(prompts)}
    results.sort(key=lambda result: (result.get("promptIdx") or 0, result.get("testIdx") or 0))
    columns: dict[str, list[object]] = defaultdict(list)
    repeats: Counter[str] = Counter()
    for result in results:
        model, traits = _condition(result)
        # Columns can share their labels, as when one provider is listed with two settings.
        alike = columns[identity(model, traits)]
        if result.get("promptIdx") not in alike:
            alike.append(result.get("promptIdx"))
        traits["column"] = len(alike)
        test = result.get("testCase") or {}
        inputs = {n: v for n, v in (result.get("vars") or {}).items() if not _runtime(n, test)}
        question = identity(test.get("description"), inputs, test.get("assert"))
        repeats[cell := identity(model, traits, question)] += 1
        response = result.get("response") or {}
        row = {"model": model, "repeat": repeats[cell], **_spent(result), **_outcome(result)}
        scores = {"score": result["score"], "pass": result["success"]}
        scores = {} if "status" in row else {**scores, **result.get("namedScores", {}), **scores}
        has_thrown = any(words in row.get("checks", "") for words in _THROWN)
        yield Record(
            # Not named after its variables, which often hold the expected answer.
            task=test.get("description") or f"test {identity(inputs)[:8]}",
            origin=result.get("id") or identity(cell, repeats[cell], result),
            row=row,
            metrics=scores,
            traits=traits,
            totals=totals.get(result.get("promptIdx")),
            date=date,
            question=question,
            reply=identity(cell, repeats[cell], response.get("output")),
            replayed=bool(response.get("cached")),
            note=_THROWN_COUNTS if has_thrown else "",
        )


def _totals(stored: dict[str, Any]) -> Totals:
    """Its viewer shows the pass rate, so that is what people compare with our figure."""
    tests = sum(stored.get(f"test{end}Count") or 0 for end in ("Pass", "Fail", "Error"))
    rate = (stored.get("testPassCount") or 0) / tests if tests else None
    method = {"score": "This report's score gives partial credit; `--metric pass` does not."}
    return Totals("promptfoo's pass rate", {"score": rate, "pass": rate}, method)


def _runtime(variable: str, test: dict[str, Any]) -> bool:
    """Whether promptfoo added a variable while it ran, so that it differs between repeats."""
    added = "vars" in test and variable not in test["vars"]
    return added or variable.startswith("_") or variable == "sessionId"


def _condition(result: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    provider, prompt = result["provider"], result["prompt"]
    name = provider["id"].partition("?")[0]  # a query may hold a key
    label = prompt.get("label") or prompt.get("display") or ""
    # A prompt from a file is labelled with its path, and then its text.
    from_file = re.match(r"(?:file://)?(\S+\.(?:txt|md|j2|json|ya?ml))(?::\s|$)", label)
    model = None if _OWN_CODE.match(name) else re.sub(":(chat|messages):", ":", name)
    return model, {
        "prompt": Path(from_file[1]).stem if from_file else label,
        "provider": provider.get("label") or model or Path(name).stem,
        "template": label,
        "target": None if model else identity(name),
    }


def _spent(result: dict[str, Any]) -> dict[str, Any]:
    response = result.get("response") or {}
    usage = response.get("tokenUsage") or {}
    details = usage.get("completionDetails") or {}
    read, written = details.get("cacheReadInputTokens"), details.get("cacheCreationInputTokens")
    # promptfoo writes 0 for a price or a count that it does not know.
    row = {"cost_usd": result.get("cost") or None, "total_tokens": usage.get("total") or None}
    if usage.get("prompt"):
        row |= {
            "input_tokens": usage["prompt"] - (read or 0) - (written or 0),
            "output_tokens": usage.get("completion"),
            "cache_read_tokens": read,
            "cache_write_tokens": written,
        }
    if result.get("latencyMs") and not response.get("cached"):
        row["seconds"] = result["latencyMs"] / 1000
    return row


def _outcome(result: dict[str, Any]) -> dict[str, Any]:
    response, grading = result.get("response") or {}, result.get("gradingResult") or {}
    parts = grading.get("componentResults") or []
    stop = response.get("finishReason") or ""
    row = {
        "prompt": result["prompt"].get("raw"),
        "answer": response.get("output"),
        "stop_reason": record.STOP_REASONS.get(stop, stop or None),
    }
    if found := record.checks(
        ((part.get("assertion") or {}).get("type", "assertion"), part["score"], part.get("reason"))
        for part in parts
    ):
        row["checks"] = found
    if result.get("failureReason") == _ERROR or (result.get("error") and not grading):
        answered = response.get("output") is not None and not response.get("error")
        status = "grader_error" if answered else "infrastructure_error"
        return row | {"status": status, "error": result.get("error")}
    failed = [part for part in [grading, *parts] if (part.get("metadata") or {}).get("graderError")]
    if failed or grading.get("reason") == "No assertions":
        return row | {"status": "grader_error", "error": (failed or [grading])[0].get("reason")}
    return row | {"success": result["success"]}
