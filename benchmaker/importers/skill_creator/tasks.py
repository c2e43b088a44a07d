"""An `evals.json` as tasks."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.skill_creator.demands import Demands
from benchmaker.importers.skill_creator.inputs import input_files
from benchmaker.importers.skill_creator.keys import NAMES, meaning_of, snake_case
from benchmaker.spec.identity import identity
from benchmaker.spec.reading import with_json_types
from benchmaker.spec.sources import PartlyRead, TaskSource
from benchmaker.spec.task import Task, WrittenTask, split_named
from benchmaker.spec.tree import Tree
from benchmaker.spec.validation import validated

_LISTS = ("evals", "cases", "test_cases", "eval_cases", "evaluations", "scenarios")
_ONLY_THEIRS = {"expectations", "assertions", "expected_behavior", "should_trigger"}
_FOR_EVERY_EVAL = ("statements", "contains", "lacks", "system", "files", "runner")
_OF_ITS_OWN_MACHINE = re.compile(
    r"<[A-Z_]{2,}>|[<\u2039][^\x00-\x7f]+[>\u203a]|\{\{ *\w+ *\}\}|\$?\{[A-Z_]{2,}\}"
    r"|\$[A-Z]+_[A-Z_]+|\b[A-Z_]+_(?:ROOT|DIR|PATH)\b|(?<![\w.])(?:/Users/|/home/|C:\\)[\w./\\-]*\w"
)
_LONGEST_NAME = 200  # bytes
_ONLY_TRIGGERS = "asks only which skill is loaded; `benchmaker triggers` measures that."
_NO_DEMAND = "has nothing to judge; add `expectations`."

Json = dict[str, Any]
Keys = Mapping[str, str]  # a benchmark's `eval_keys`


class Evals(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        return is_evals(given, path)

    def read(self, path: Path, given: Any) -> list[Task]:
        keys = {snake_case(key): meaning for key, meaning in self.keys.items()}
        entries, shared = _entries(given, keys)
        if not entries and given not in ([], {**shared, "evals": []}):
            if any("trigger" in key for key in shared):
                raise BadInput(f"{path}: {_ONLY_TRIGGERS}")
            raise BadInput(f"{path}: holds no eval; list them under `evals`, each with a `prompt`.")
        tasks, refused = [], {}
        for name, entry in entries.items():
            try:
                tasks.append(_task(name, entry, shared, keys, Demands(path)))
            except (BadInput, OSError) as error:
                refused[name] = f"{path}: eval `{name}`: {' '.join(str(error).splitlines())}"
        if refused and not tasks and all(why.endswith(_ONLY_TRIGGERS) for why in refused.values()):
            raise BadInput(f"{path}: {_ONLY_TRIGGERS}")
        if refused:
            raise PartlyRead(tasks, refused)
        return tasks


def is_evals(given: Any, file: Path) -> bool:
    if isinstance(given, dict) and any(isinstance(given.get(key), list) for key in _LISTS):
        return True
    items = given.get("tasks", [given]) if isinstance(given, dict) else given
    items = items if isinstance(items, list) else []
    keys = {key for item in items if isinstance(item, dict) for key in item}
    if keys & {"checks", "statements", "rubric", "dimensions"} and not keys & _ONLY_THEIRS:
        return file.name == "evals.json" and not keys <= WrittenTask.model_fields.keys()
    is_typed_by_hand = file.suffix.lower() != ".json"  # and so a task of ours, with a wrong key
    return file.name == "evals.json" or bool(keys & _ONLY_THEIRS and not is_typed_by_hand)


def skills_named(given: Any) -> dict[str, str | None]:
    """By each eval's id, the skill that it says it is for."""
    entries, shared = _entries(given, {})

    def named(entry: Json) -> Iterator[str]:
        values = (of.get(key) for of in (entry, shared) for key in ("skill_name", "skill"))
        return (value for value in values if isinstance(value, str))

    return {name: next(named(entry), None) for name, entry in entries.items()}


def _entries(given: Any, keys: Keys) -> tuple[dict[str, Json], Json]:
    """The evals by id, and the settings of the whole file."""
    top = _plain(given) if isinstance(given, dict) else {"evals": given}
    top = {"evals": [top]} if _is_an_eval(top, keys) and top.keys().isdisjoint(_LISTS) else top
    entries: dict[str, Json] = {}
    for key in list(top):
        found = list(_evals_in(top[key], keys, is_listed=key in _LISTS))
        if "trigger" in key:  # mere queries are for `benchmaker triggers`
            found = [entry for entry in found if entry.keys() & set(NAMES["statements"])]
        if found:
            del top[key]
        for entry in found:
            names = (str(entry[key]) for key in NAMES["id"] if key in entry)
            # Without an id it is named after its prompt, so that sorting the file changes nothing.
            asked = [entry.get(key) for key in NAMES["prompt"]]
            name = first = next(names, None) or identity(asked)[:8]
            for copy in range(2, len(entries) + 2):
                if name not in entries:
                    break
                name = f"{first}-{copy}"
            entries[name] = entry
    return entries, top


def _evals_in(value: Any, keys: Keys, *, is_listed: bool = False) -> Iterator[Json]:
    """They may be in groups, or by name. Whatever `is_listed` as one is never passed over."""
    if isinstance(value, dict):
        for name, part in value.items():
            found = [_plain({"id": name} | part)] if _is_an_eval(part, keys) else None
            yield from found or _evals_in(part, keys)
    for item in value if isinstance(value, list) else ():
        inner = [] if _is_an_eval(item, keys) else list(_evals_in(item, keys))
        if not inner and (is_listed or _is_an_eval(item, keys)):
            inner = [_plain(item) if isinstance(item, dict) else {"prompt": item}]
        yield from inner


def _is_an_eval(item: Any, keys: Keys) -> bool:
    names = map(snake_case, item) if isinstance(item, dict) else ()
    return any(meaning_of(name, None, keys) in ("prompt", "turns") for name in names)


def _plain(given: Json) -> Json:
    """An id or a prompt in a YAML file stays as it was typed."""
    return {
        snake_case(key): value if key in NAMES["id"] + NAMES["prompt"] else with_json_types(value)
        for key, value in given.items()
        if value not in (None, "", [], {})
    }


def _task(name: str, entry: Json, shared: Json, keys: Keys, demands: Demands) -> Task:
    is_of_triggers = entry.get("type") in ("trigger", "triggering", "activation")
    if is_of_triggers and entry.keys().isdisjoint(NAMES["statements"]):
        raise BadInput(_ONLY_TRIGGERS)
    parts = _by_meaning(entry, shared, keys, demands)
    if unread := parts["runner"] + parts["unclear"]:
        key = unread[0][0]
        if parts["runner"]:
            raise BadInput(
                f"`{key}` is for its own test runner. List what that prepares under `files`, and "
                f"add `eval_keys: {{{key}: ignore}}` to the benchmark; or `input`, if it is prose."
            )
        raise BadInput(
            f"`{key}` may be an input or a demand. Add `eval_keys: {{{key}: input}}` to the "
            "benchmark, or put `judge` or `ignore` there."
        )
    prompt, *turns = _messages(parts, demands)
    named = [file for _, value in parts["files"] for file in _files(value)]
    files = input_files(named, "\n".join([prompt, *turns]), demands.file)
    expected = _grade(parts, demands)
    demands.remarks += _doubts(prompt, files, demands)
    task = {
        "id": name,
        "title": next((str(entry[key]) for key in ("name", "eval_name") if key in entry), None),
        "category": category if isinstance(category := entry.get("category"), str) else None,
        "split": split_named(entry.get("split")),
        "weight": entry.get("weight"),
        "system": "\n\n".join(_as_text(value) for _, value in parts["system"]) or None,
        "prompt": prompt,
        "turns": turns,
        "verbatim": True,
        "origin": "evals",
        "expected_output": expected,
        "attachments": files or None,
        "path": demands.file,
        "has_local_id": True,
        "also_needs": sorted(demands.needs),
        "checks": demands.checks,
        "statements": demands.statements,
        "remarks": [*dict.fromkeys(demands.remarks)],
    }
    return validated(Task, task, "it")


def _doubts(prompt: str, files: Tree, demands: Demands) -> Iterator[str]:
    """What is taken as it stands, and may have meant more to the owner's own test runner."""
    for name in _OF_ITS_OWN_MACHINE.findall(prompt):
        yield f"`{name}` in the prompt is sent as it is, and is not filled in."
    for path, file in files.files.items():
        if path.lower().endswith(".pdf"):
            yield "A chat model gets only the text of a PDF; an agent gets the file."
        if len(file.content) < _LONGEST_NAME and len(file.content.split()) == 1:
            yield f"The file `{path}` holds a single word, and is given just as it is."
    if any(re.search(r"outputs(/| dir| folder)", one["text"]) for one in demands.statements):
        yield "Nobody tells the agent of `outputs/`, unless the prompt does."
    if any("pattern" in check["args"] for check in demands.checks):
        yield "A phrase matches in any letter case, and a pattern's `^` and `$` on any line."


_Parts = defaultdict[str, list[tuple[str, Any]]]


def _by_meaning(entry: Json, shared: Json, keys: Keys, demands: Demands) -> _Parts:
    """In an order that is not the file's, which would otherwise be part of a task's identity."""
    parts: _Parts = defaultdict(list)
    remarks, unread = demands.remarks, []
    order = [name for meaning in ("context", "prompt", "expected") for name in NAMES[meaning]]
    for key in sorted(
        entry, key=lambda key: (order.index(key) if key in order else len(order), key)
    ):
        parts[meaning_of(key, entry[key], keys)].append((key, entry[key]))
    for key, value in sorted(shared.items()):
        if (meaning := meaning_of(key, value, keys)) in _FOR_EVERY_EVAL or key in keys:
            parts[meaning].append((key, value))
        elif meaning not in ("id", "own"):
            unread.append(f"`{key}`")
    if unread:
        remarks.append(f"These keys at the top of the file are not read: {', '.join(unread)}.")
    for key, _ in parts["loading"]:
        remarks.append(
            f"`{key}` is about which skill is loaded, so it counts in neither arm: no baseline "
            "could pass it."
        )
    if notes := ", ".join(f"`{key}`" for key, _ in parts["note"]):
        remarks.append(f"These keys are not read, as they seem to be notes or settings: {notes}.")
    return parts


def _messages(parts: _Parts, demands: Demands) -> list[str]:
    asked, turns = parts["prompt"], [value for _, value in parts["turns"]]
    if asked and isinstance(asked[0][1], list):
        turns, asked = [asked[0][1], *turns], asked[1:]
    inner = asked[0][1] if asked else None
    if isinstance(inner, dict) and (own_runner := inner.keys() & {"command", *NAMES["runner"]}):
        raise BadInput(f"`{min(own_runner)}` is for its own test runner, and no prompt; add one.")
    if isinstance(inner, dict) and _is_an_eval(inner, {}):
        parts["files"] += [(key, inner[key]) for key in NAMES["files"] if key in inner]
        rest = {key: value for key, value in inner.items() if key not in NAMES["files"]}
        own = [(key, rest.pop(key)) for key in NAMES["prompt"] if key in rest]
        asked = [*own, *([(asked[0][0], rest)] if rest else []), *asked[1:]]
    asked = asked[:1] + [(key, value) for key, value in asked[1:] if value != asked[0][1]]
    demands.remarks += (f"`{key}` is sent as JSON." for key, v in asked if isinstance(v, dict))
    messages = [_as_text(value) for _, value in asked[:1]]
    for given in turns:
        said = [_turn(one, demands) for one in (given if isinstance(given, list) else [given])]
        messages += said[1:] if said[:1] == messages else said
    if not messages:
        others = ", ".join(f"`{key}`" for key, _ in parts["note"] + parts["judge"]) or "none"
        raise BadInput(
            "has no `prompt`; add it, or name its key with `eval_keys: {KEY: prompt}`. Its keys of "
            f"no known meaning: {others}."
        )
    demands.remarks += (f"`{key}` is put before the prompt." for key, _ in parts["context"])
    demands.remarks += (
        f"`{key}` is put after the prompt." for key, _ in asked[1:] + parts["input"]
    )
    before, after = ([_as_text(v) for _, v in one] for one in (parts["context"], asked[1:]))
    after += (f"{key}:\n{_as_text(value)}" for key, value in parts["input"])
    return ["\n\n".join([*before, messages[0], *after]), *messages[1:]]


def _turn(given: Any, demands: Demands) -> str:
    if not isinstance(given, dict):
        return _as_text(given)
    turn = _plain(given)
    if turn.pop("role", "user") != "user" or "assistant" in turn:
        raise BadInput("its turns script the assistant's replies; keep only the user's messages.")
    names = (name for name in (*NAMES["prompt"], "content", "text") if name in turn)
    if (said := turn.pop(next(names, ""), None)) is None:
        raise BadInput("it has a turn without a `prompt`; add it.")
    if any(meaning_of(key, turn[key], {}) not in ("id", "own", "note") for key in turn):
        demands.add_whole("turn", given)
        demands.remarks.append("The judge reads each turn that has demands of its own whole.")
    return _as_text(said)


def _grade(parts: _Parts, demands: Demands) -> str | None:
    """Gives what the judge is told of a good answer."""
    for key, value in parts["statements"]:
        demands.add_statements(key, value)
    has_own, expected = bool(demands.statements or demands.checks), None
    for key, value in parts["expected"]:
        if expected:
            parts["judge"].append((key, value))
        elif isinstance(value, dict):
            demands.add_statements(key, value)
        elif not has_own:
            described = f"The answer is what this describes: {_as_text(value)}"
            demands.statements.append({"text": described})
            if isinstance(value, list):
                demands.remarks.append(f"The judge reads the list `{key}` whole, as one demand.")
        expected = expected or _as_text(value)
    for key, value in parts["contains"] + parts["lacks"]:
        demands.add_texts(key, value, absent=(key, value) in parts["lacks"])
    for key, value in parts["judge"]:
        demands.add_whole(key, value)
        demands.remarks.append(f"The judge reads `{key}` whole, as one demand.")
    if not (demands.statements or demands.checks):
        raise BadInput(_ONLY_TRIGGERS if parts["loading"] else _NO_DEMAND)
    return expected


def _files(value: Any) -> list[Any]:
    if isinstance(value, dict) and "path" not in value:
        return [{"path": path, "content": content} for path, content in value.items()]
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
