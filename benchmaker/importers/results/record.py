"""One trial as another tool saved it, before its metric, arm and task name are settled."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from benchmaker.importers.rows.cells import text as text
from benchmaker.table import TEXTS, TRIALS

ROUNDING = 0.0051  # totals are often stored in whole points
_TYPES = TRIALS | TEXTS
STOP_REASONS = {
    **dict.fromkeys(["length", "max_tokens", "model_length"], "truncated"),
    **dict.fromkeys(["end_turn", "stop_sequence", "tool_calls"], "stop"),
    "content_filter": "refusal",
}


@dataclass(frozen=True, eq=False)
class Totals:
    """The means that a tool stored for the records that share this object."""

    name: str  # as the start of a sentence, without a path
    means: dict[str, Any]  # by metric
    reasons: dict[str, str] = field(default_factory=dict)  # why ours may differ, if known


@dataclass(slots=True)
class Record:
    task: str
    origin: str  # the tool's own identity of the trial, which its copies share
    row: dict[str, Any]  # columns of the trials table
    metrics: dict[str, Any] = field(default_factory=dict)  # the likeliest score first
    traits: dict[str, Any] = field(default_factory=dict)  # what may tell arms apart, best first
    suite: str = ""  # the set of tasks within which `task` is unique
    question: str = ""  # a digest of what was asked, as ids can be mere positions
    key: str = ""  # a digest of the expected answer
    revision: str = ""  # of the task's files, which may hold the skill
    reply: str = ""  # a digest that a cache's replay shares with the first reply
    replayed: bool = False
    unasked: bool = False  # of the data set, but perhaps never meant to be run
    note: str = ""  # for the reader of the report
    totals: Totals | None = None
    date: str | float | None = None  # when the tool ran: ISO 8601, or seconds since 1970
    # Filled in by the caller
    place: str = ""
    trail: tuple[str, ...] = ()  # the names of the source and of the folders down to the file
    label: str | None = None

    def __post_init__(self) -> None:
        self.task, self.origin, self.suite = map(text, (self.task, self.origin, self.suite))
        self.row = {n: _cell(v, _TYPES[n]) for n, v in self.row.items() if v is not None}
        self.metrics = {str(name): v for name, v in self.metrics.items() if v is not None}


def _cell(value: Any, kind: str) -> Any:
    if kind == "str":
        return text(value)
    if kind == "boolean":
        return bool(value)
    return float(value) if 0 <= float(value) < 1e15 else None


def total(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def content(message: Any) -> str:
    """The text of a chat message's content, which is a string or a list of parts."""
    if not isinstance(message, list):
        return text(message or "")
    return "\n".join(
        text(part.get("text") or f"[{part.get('type')}]") if isinstance(part, dict) else text(part)
        for part in message
    )


def transcript(turns: Iterable[tuple[str, str]]) -> str | None:
    return "\n\n".join(f"[{speaker}]\n{said}" for speaker, said in turns if said) or None


def checks(results: Iterable[tuple[Any, Any, Any]]) -> str | None:
    """The `checks` column from names, scores and details."""
    found = [
        {"name": text(name), "score": float(score), "critical": False, "detail": text(detail or "")}
        for name, score, detail in results
        if isinstance(score, int | float) and 0 <= score <= 1
    ]
    return json.dumps(found) if found else None
