"""Inspect logs, `.eval` and `.json`."""

import json
import struct
import zipfile
from collections.abc import Iterator
from itertools import dropwhile, product
from pathlib import Path
from typing import Any

import zstandard

from benchmaker.errors import BadInput
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record, Totals, content, total
from benchmaker.spec.identity import identity

NAME = "Inspect"
_ZSTANDARD = 93  # zip's number for it; `zipfile` reads it only from Python 3.14
_GRADES = {"C": 1.0, "I": 0.0, "P": 0.5, "N": 0.0}
_LIMITS = {"message": "max_turns", "turn": "max_turns", "time": "timeout", "working": "timeout"}
_LIMITS |= {"token": "max_tokens", "cost": "max_cost", "context": "truncated"}
_TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "input_tokens_cache_read",
    "cache_write_tokens": "input_tokens_cache_write",
    "total_tokens": "total_tokens",
    "cost_usd": "total_cost",
}
# Settings that change how a run is carried out, and not what is measured.
_INCIDENTAL = {"seed", "shuffle", "limit", "epochs", "cache", "batch", "timeout", "max_retries"}
_INCIDENTAL |= {"attempt_timeout", "max_connections", "adaptive_connections"}


def header(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        finished = "header.json" in archive.namelist()
        return _member(archive, "header.json" if finished else "_journal/start.json")


def _member(archive: zipfile.ZipFile, name: str) -> Any:
    entry = archive.getinfo(name)
    if entry.compress_type != _ZSTANDARD or archive.fp is None:
        return json.loads(archive.read(entry))
    # The data follows a 30-byte header that ends in the lengths of two more fields.
    archive.fp.seek(entry.header_offset + 26)
    archive.fp.seek(sum(struct.unpack("<HH", archive.fp.read(4))), 1)
    packed = archive.fp.read(entry.compress_size)
    try:
        stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        return json.loads(stream.read(entry.file_size))
    except zstandard.ZstdError as error:
        raise ValueError(f"{name} is damaged") from error


def _samples(path: Path, log: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if path.suffix.lower() != ".eval":
        yield from log.get("samples") or []
        return
    with zipfile.ZipFile(path) as archive:
        for name in dict.fromkeys(archive.namelist()):  # a sample written again is listed twice
            whole = name.endswith(".json") and "_epoch_" in name.rpartition("/")[2]
            if name.startswith("samples/") and (whole or name.endswith("/sample.json")):
                yield _member(archive, name)


def claims(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and "task" in document["eval"]


def read(path: Path, log: dict[str, Any]) -> Iterator[Record]:
    spec = log["eval"]
    traits, totals = _traits(log), Totals("The total in Inspect's log", dict(_means(log)))

    def trial(task: object, epoch: int, row: dict[str, Any], **rest: Any) -> Record:
        # A retry keeps its `task_id`, and copies the finished samples into its own log.
        origin = identity(spec.get("task_id") or spec["created"], spec["model"], str(task), epoch)
        row |= {"model": spec["model"], "repeat": epoch}
        rest["date"] = spec.get("created")
        return Record(
            str(task), origin, row, traits=traits, suite=traits["task"], totals=totals, **rest
        )

    seen = set()
    for sample in _samples(path, log):
        seen.add((str(sample["id"]), sample["epoch"]))
        asked = sample["input"]
        prompt = (
            asked if isinstance(asked, str) else "\n\n".join(content(m["content"]) for m in asked)
        )
        choices, target = sample.get("choices") or [], sample.get("target")
        by_letter = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", choices, strict=False))
        metrics = dict(_metrics(sample.get("scores") or {}))
        yield trial(
            sample["id"],
            sample["epoch"],
            {"prompt": prompt, **_outcome(sample), **_texts(sample, metrics)},
            metrics=metrics,
            question=identity(prompt, sorted(choices)),
            key=identity(by_letter.get(str(target), target)),
        )
    if not seen and log.get("status") == "success":
        raise BadInput(f"{path} has no samples; run Inspect without `--no-log-samples`.")
    planned = [str(task) for task in spec["dataset"].get("sample_ids") or []]
    reached = {task for task, _ in seen}
    # R's vitals numbers the planned samples, and names the finished ones.
    renamed = len(reached - set(planned))
    unreached = [task for task in planned if task not in reached][renamed:]
    epochs = range(1, min(spec["config"].get("epochs") or 1, 10_000) + 1)
    for task, epoch in product([*sorted(reached), *unreached] if planned else [], epochs):
        if (task, epoch) not in seen:
            yield trial(task, epoch, {"status": "not_launched"})


def _means(log: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    scores = (log.get("results") or {}).get("scores") or []
    # Of several ways to join a sample's epochs, ours is the mean.
    for score in sorted(scores, key=lambda score: score.get("reducer") in (None, "mean")):
        metrics, name = score.get("metrics") or {}, score.get("name")
        if mean := metrics.get("accuracy") or metrics.get("mean"):
            scorer = score.get("scorer") or name
            yield name if name == scorer else f"{scorer}.{name}", mean.get("value")


def _traits(log: dict[str, Any]) -> dict[str, Any]:
    spec, plan = log["eval"], log.get("plan") or {}
    labels = spec.get("metadata") or {}
    found = {name: labels[name] for name in ("arm", "condition", "variant") if name in labels}
    found |= {"task": spec["task"].rpartition("/")[2], "solver": spec.get("solver")}
    given = [spec.get(name) for name in ("task_args", "solver_args", "model_generate_config")]
    for settings in [*given, plan.get("config")]:
        taken = _INCIDENTAL | found.keys()
        found |= {name: value for name, value in (settings or {}).items() if name not in taken}
    return found | {"plan": plan.get("steps")}


def _metrics(scores: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in scores.items():
        value = score["value"]
        for part, grade in value.items() if isinstance(value, dict) else [("", value)]:
            name = f"{scorer}.{part}" if part else scorer
            yield name, _GRADES.get(grade, grade) if isinstance(grade, str) else grade


def _outcome(sample: dict[str, Any]) -> dict[str, Any]:
    scoring = list(
        dropwhile(lambda e: e.get("type") not in ("scorer", "scorers"), sample.get("events") or [])
    )
    row = _usage(sample, scoring)
    choices = (sample.get("output") or {}).get("choices") or [{}]
    stop = choices[0].get("stop_reason")
    row["stop_reason"] = None if stop == "unknown" else record.STOP_REASONS.get(stop, stop)
    row["seconds"] = sample.get("working_time") or sample.get("total_time")
    limit = (sample.get("limit") or {}).get("type")
    if error := sample.get("error"):
        cancelled = "CancelledError" in error["message"]
        fault = "grader_error" if scoring else "infrastructure_error"
        row |= {"status": "interrupted" if cancelled else fault, "error": error["message"]}
    elif sample.get("invalidation") or limit == "operator":
        row |= {"status": "interrupted", "error": "Stopped or invalidated by the operator."}
    elif limit:
        row |= {"status": "budget_exhausted", "stop_reason": _LIMITS.get(limit, limit)}
    return row


def _usage(sample: dict[str, Any], scoring: list[dict[str, Any]]) -> dict[str, Any]:
    """Inspect's totals include the grader's calls, which are not the arm's cost."""
    used = list(map(_with_reasoning, (sample.get("model_usage") or {}).values()))
    calls = [e for e in scoring if e.get("event") == "model" and e.get("cache") != "read"]
    judged = [_with_reasoning(call["output"].get("usage") or {}) for call in calls]
    row: dict[str, Any] = {"judge_cost_usd": total(usage.get("total_cost") for usage in judged)}
    row["scored_by"] = calls[0].get("model") if calls else None
    for ours, theirs in _TOKENS.items():
        if (spent := total(usage.get(theirs) for usage in used)) is not None:
            row[ours] = max(0, spent - sum(usage.get(theirs) or 0 for usage in judged))
    unpriced = sum(u.get("total_tokens", 0) for u in used if u.get("total_cost") is None)
    if unpriced > sum(u.get("total_tokens", 0) for u in judged if u.get("total_cost") is None):
        row["cost_usd"] = None
    return row


def _with_reasoning(usage: dict[str, Any]) -> dict[str, Any]:
    """Some providers count reasoning beside the output, which the total then shows."""
    kinds = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write", "output_tokens")
    missing = (usage.get("total_tokens") or 0) - sum(usage.get(kind) or 0 for kind in kinds)
    if 0 < missing == usage.get("reasoning_tokens"):
        return usage | {"output_tokens": (usage.get("output_tokens") or 0) + missing}
    return usage


def _texts(sample: dict[str, Any], metrics: dict[str, Any]) -> dict[str, Any]:
    attachments = sample.get("attachments") or {}

    def said(message: dict[str, Any]) -> str:
        body = content(message.get("content"))
        calls = [
            f"{call['function']}({record.text(call['arguments'])})"
            for call in message.get("tool_calls") or []
        ]
        return "\n".join(
            [attachments.get(body.removeprefix("attachment://"), body), *calls]
        ).strip()

    messages = sample.get("messages") or []
    choices = (sample.get("output") or {}).get("choices")
    scores = sample.get("scores") or {}
    return {
        "answer": said(choices[0]["message"]) if choices else None,
        "turns": sum(message["role"] == "assistant" for message in messages) or None,
        "transcript": record.transcript((m["role"], said(m)) for m in messages)
        if len(messages) > 2
        else None,
        "checks": record.checks(
            (name, value, scores.get(name, {}).get("explanation"))
            for name, value in metrics.items()
        ),
    }
