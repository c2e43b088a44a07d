"""Queries: requests, each marked with the skills that should fire on it, and their grader."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from benchmaker.errors import BadInput, suggestion
from benchmaker.grading.grader import Context, Grade, Grader, LastingGraderFault, Result
from benchmaker.importers.rows import Layout, read_rows
from benchmaker.importers.rows.cells import key
from benchmaker.spec.identity import identity
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.task import Task, split_named
from benchmaker.spec.validation import Problems
from benchmaker.subjects.base import Answer
from benchmaker.subjects.wire import MALFORMED
from benchmaker.words import counted

_NESTED = (".json", ".yaml", ".yml")
_SUFFIXES = (*_NESTED, ".csv", ".tsv", ".xlsx", ".jsonl")
# Keys, without their letter case and punctuation.
_QUERY = ("query", "prompt", "request", "input", "userprompt", "userquery", "usermessage", "text")
_SHOULD = ("shouldtrigger", "shouldfire", "shouldactivate", "expectedtrigger", "expecttrigger")
_SHOULD_NOT = ("shouldnottrigger", "shouldnotfire", "shouldnotactivate")
_SKILL = (
    "expectedskill",
    "expectedskills",
    "expectskill",
    "skill",
    "skills",
    "skillname",
    "package",
)
_TRUTH = {
    **dict.fromkeys(["true", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "no", "n", "0", "0.0"], False),
}
_FOR_PEOPLE = (
    "id",
    "caseid",
    "name",
    "category",
    "comment",
    "note",
    "notes",
    "reason",
    "rationale",
    "why",
)
_NO_SKILL = ("", "none", "null", "-")
_FORM = 'write each as {"query": "...", "should_trigger": true}'

Labels = dict[str, bool]  # by skill, whether it should fire; one that is left out may do either


@dataclass
class Queries:
    labels: dict[str, Labels] = field(default_factory=dict)  # by the query's text
    notes: list[str] = field(default_factory=list)
    held_out: set[str] = field(default_factory=set)


class _Entry(NamedTuple):
    text: str
    skills: tuple[str, ...] | None  # left out, the file's own; empty, all of them
    should: bool
    place: str
    split: str | None
    unread: dict[str, Any]  # its other keys


def read_queries(paths: Sequence[Path], skills: Collection[str]) -> Queries:
    """A request that is one skill's is not another's. One that a skill should leave alone may well
    be another's, so it says nothing of the others."""
    if not paths:
        raise BadInput("--queries: is missing; name a file of queries.")
    stated: dict[str, Labels] = {}
    problems, found = Problems(), Queries()
    absent, unread_keys = Counter[str](), set[str]()
    for file, own in (one for path in paths for one in _files(path, skills)):
        for text, named, should, place, split, unread in _entries_of(file, problems):
            # Such a key may well say whose query this is.
            others = (k for k, v in unread.items() if isinstance(v, str) and v in skills)
            if should and named is None and len(skills) > 1 and (name := next(others, None)):
                problems.append(
                    f"{place}: `{name}` names a skill; call it `skill` if that should fire."
                )
            unread_keys |= unread.keys()
            if split == "held-out":
                found.held_out.add(text)
            if named is None and should and not own:
                problems.append(
                    f"{place}: does not say which of the skills should fire; add `skill`, or name "
                    "the file after its skill."
                )
            for name in (own if named is None else named) or (() if should else skills):
                if name not in skills:
                    absent[name] += 1
                elif stated.setdefault(text, {}).setdefault(name, should) != should:
                    problems.append(f"{place}: is also listed with the opposite label; keep one.")
    problems.raise_any()
    if not stated:
        why = f"{paths[0]}: no query is about the skills that are offered."
        if first := next(iter(absent), None):
            why += f" They are about others, such as `{first}`; {suggestion(first, skills)}"
        raise BadInput(why)
    for text, labels in stated.items():
        found.labels[text] = dict.fromkeys(skills if any(labels.values()) else (), False) | labels
    if absent:
        names = ", ".join(list(absent)[:5]) + (", and others" if len(absent) > 5 else "")
        labels_of = counted(absent.total(), "label")
        found.notes.append(f"Left out {labels_of} for skills that are not offered: {names}.")
    if unread_keys:
        found.notes.append(f"These keys are not read: {', '.join(sorted(unread_keys))}.")
    return found


def _files(path: Path, skills: Collection[str]) -> Iterator[tuple[Path, tuple[str, ...]]]:
    """Each with the skill that its queries are about where they name none."""
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SUFFIXES]
        if not files:
            raise BadInput(f"{path}: holds no JSON, YAML or CSV file; name a file of queries.")
        yield from ((file, (file.stem,)) for file in files)
    elif len(skills) == 1:
        yield path, tuple(skills)
    else:
        near = [path.stem, *(one.name for one in path.absolute().parents[:2])]
        names = (name.removesuffix("-workspace") for name in near)
        yield path, tuple(name for name in names if name in skills)[:1]


def _entries_of(file: Path, problems: Problems) -> Iterator[_Entry]:
    if file.suffix.lower() in _NESTED:
        yield from _entries(read_yaml(file), None, str(file), problems)
        return
    layout = Layout(likely=(*_QUERY, *_SHOULD, *_SKILL), option="a file saved with {} {}")
    for number, row in read_rows(file, layout).items():
        yield from _entries(row, None, f"{file}: row {number}", problems)


def _entries(
    given: Any, skills: tuple[str, ...] | None, place: str, problems: Problems
) -> Iterator[_Entry]:
    if isinstance(given, list):
        for number, item in enumerate(given, 1):
            yield from _entries(item, skills, f"{place}: item {number}", problems)
        return
    if not isinstance(given, dict):
        problems.append(f"{place}: is not a query with a label; {_FORM}.")
        return
    fields = {key(str(name)): value for name, value in given.items()}
    skills = next((_names(fields[name]) for name in _SKILL if name in fields), skills)
    if text_key := next((name for name in _QUERY if name in fields), None):
        with problems.gathering(f"{place}: "):
            yield _entry(fields[text_key], fields, skills, place)
        return
    lists = {name: value for name, value in fields.items() if _holds_queries(name, value)}
    if not lists:
        problems.append(f"{place}: has no `query`, only {', '.join(map(str, given))}; {_FORM}.")
    for name, items in lists.items():
        if name in (*_SHOULD, *_SHOULD_NOT):
            items = [item if isinstance(item, dict) else {"query": item} for item in items]
            items = [{"should_trigger": name in _SHOULD} | item for item in items]
        yield from _entries(items, skills, place, problems)


def _holds_queries(name: str, value: Any) -> bool:
    return isinstance(value, list) and (
        name in (*_SHOULD, *_SHOULD_NOT) or any(isinstance(item, dict) for item in value)
    )


def _entry(text: Any, fields: dict[str, Any], skills: tuple[str, ...] | None, place: str) -> _Entry:
    if not (isinstance(text, str) and text.strip()):
        raise BadInput("query: should be the text of a request.")
    said = next((str(fields[name]) for name in _SHOULD if name in fields), None)
    if said is None and (skills is None or fields.keys().isdisjoint(_SKILL)):
        raise BadInput("has neither `should_trigger` nor `skill`; add one.")
    if (should := bool(skills) if said is None else _TRUTH.get(said.strip().lower())) is None:
        raise BadInput("should_trigger: should be true or false.")
    text = text.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    if (fields.get("expectedskill") or fields.get("expectskill")) and skills and not should:
        raise BadInput("expects a skill that should not trigger; say which is meant with `skill`.")
    split = split_named(fields.get("split"))
    read = {*_QUERY, *_SHOULD, *_SKILL, *_FOR_PEOPLE, "split"}
    unread = {name: value for name, value in fields.items() if name not in read}
    return _Entry(text, (skills or None) if should else skills, should, place, split, unread)


def _names(given: Any) -> tuple[str, ...]:
    parts = given if isinstance(given, list) else re.split("[,;]", str(given or ""))
    return tuple(name for part in parts if (name := str(part).strip()).lower() not in _NO_SKILL)


# A query as a task, and its grader.

UNDECIDED = "the reply ended before the model had decided"
_LOOKING = ("Read", "Glob", "Grep", "LS", "Bash", "shell", "shell_command", "exec_command")
_UNDER_WAY = 100  # characters of an answer that show that the model chose to go without a skill


class Query(Task):
    labels: Labels

    @classmethod
    def of(cls, text: str, labels: Labels, *, held_out: bool = False) -> "Query":
        """Known by its text, so that sorting the file changes nothing."""
        name = f"query-{identity(text)[:10]}"
        return cls.model_construct(
            id=name,
            prompt=text,
            verbatim=True,
            labels=labels,
            split="held-out" if held_out else None,
        )

    @property
    def own_grader(self) -> type:
        return Fired

    @property
    def scored(self) -> bool:
        return True

    @cached_property
    def key_identity(self) -> str:
        """Offering one more skill leaves a query that is another's as it was."""
        wanted = sorted(name for name in self.labels if self.labels[name])
        return identity(wanted, [] if wanted else sorted(self.labels))


class Fired(Grader):
    """Full credit where every skill with a label did as it should."""

    async def grade(self, answer: Answer, context: Context) -> Grade:
        fired, labels = answer.skills_loaded or (), cast(Query, self.task).labels
        is_cut = answer.stop_reason in ("truncated", "timeout", "max_cost")
        if is_cut and not (fired or answer.tool_calls) and len(answer.text) < _UNDER_WAY:
            setting = "max_tokens" if answer.stop_reason == "truncated" else answer.stop_reason
            raise LastingGraderFault(f"{UNDECIDED}; raise the model's `{setting}`")
        if not fired and any(call.name == MALFORMED for call in answer.tool_calls or ()):
            raise LastingGraderFault("the model's tool call could not be read, so it is undecided")
        is_looking = answer.tool_calls and all(call.name in _LOOKING for call in answer.tool_calls)
        if is_looking and not fired and any(labels.values()):
            raise LastingGraderFault("the agent looked around first, so it is undecided")
        score = float(all((name in fired) == should for name, should in labels.items()))
        return Grade(score, [Result("fired", score, detail=json.dumps(fired))])


def held_out_in(paths: Sequence[Path]) -> set[str]:
    """The ids of the queries that these files hold out, whichever skills they are about."""
    problems = Problems()
    entries = [
        e for path in paths for file, _ in _files(path, ()) for e in _entries_of(file, problems)
    ]
    problems.raise_any()
    return {Query.of(entry.text, {}).id for entry in entries if entry.split == "held-out"}
