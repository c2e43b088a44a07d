"""A case of `claude plugin eval` as a task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat

from benchmaker.errors import BadInput
from benchmaker.grading.patterns import from_javascript
from benchmaker.importers.plugin_evals.activation import needs_the_skill
from benchmaker.importers.plugin_evals.case import (
    Case,
    cases_in,
    inside,
    is_case,
    messages_in,
    plugin_around,
    read_case,
    scaffolded,
    suite_of,
)
from benchmaker.spec.checks import Check
from benchmaker.spec.mcp import CONFIGURATION, MANIFESTS, names_in, read_mocks
from benchmaker.spec.reading import read_bytes
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.spec.tree import File, Tree, read_tree
from benchmaker.spec.validation import Problems, Strict, errors_of, validated

_RUN_IT_THERE = "run it with `claude plugin eval`, and give the results to `benchmaker report`"
MAX_REFERENCE = 20_000  # characters of a reference answer

_WITHIN = {
    "last_message": "reply",
    "trace": "trace",
    "files": "new_paths",
    "mock_calls": "mock_calls",
}


class Call(Strict):
    tool: str
    input_match: str | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"tool": given} if isinstance(given, str) else given

    @property
    def args(self) -> dict[str, Any]:
        return {"tool": self.tool, "input": self.input_match and from_javascript(self.input_match)}


class Target(Strict):
    source: Literal["last_message", "trace", "files", "file", "mock_calls"] = "last_message"
    path: str | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given


class Grader(Strict):
    name: str | None = None
    type: Literal["regex", "tool_used", "tool_order", "file_exists", "llm", "baseline"]
    description: str | None = None
    weight: PositiveFloat = 1
    arm: Literal["with-only", "both"] | None = None
    pattern: str | None = None
    flags: str = ""
    match: Annotated[str, Field(pattern=r"^(contains|not_contains|count:\s*\d+)$")] = "contains"
    target: Target = Target()
    tool: str | None = None
    input_match: str | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None
    before: Call | None = None
    after: Call | None = None
    path: str | None = None
    exists: bool = True
    criteria: str | None = None
    focus: Target = Target()
    baseline_file: str | None = None

    @property
    def always_passes(self) -> bool:
        """As one does that is there only to count calls."""
        return self.type == "tool_used" and self.min == 0 and self.max is None

    def needs(self, key: str) -> Any:
        if not (value := getattr(self, key)):
            raise ValueError(f"a `{self.type}` grader needs `{key}`; add it")
        return value


class PluginCases(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        """A case, or a suite. A folder that has other tasks too is searched as any other is."""
        if is_case(path) or ((path / "prompt.md").is_file() and path in cases_in(path.parent)):
            return True
        texts = (file.read_bytes() for file in path.glob("*.y*ml") if file.is_file())
        if (path / "evals.json").exists() or any(b"prompt:" in text for text in texts):
            return False
        plugin = plugin_around(path)
        is_suite = path.name == "evals" or (plugin and suite_of(plugin) == path.resolve())
        return bool(is_suite and cases_in(path))

    def places(self, folder: Path) -> list[Path]:
        return cases_in(folder) or [folder]

    def read(self, path: Path, given: Any) -> list[Task]:
        case = read_case(path)
        with errors_of(path):
            return [_task(case, path)]


def _task(case: Case, folder: Path) -> Task:
    graders = [validated(Grader, one, f"grader `{one.get('name')}`") for one in case.graders]
    if not graders:
        raise BadInput("has no grader; add one in graders/.")
    if not (scored := _scored_among(graders)):
        raise BadInput(
            "its graders ask only whether the plugin was used, which no baseline can pass; add "
            "one that grades the outcome, or measure that with `benchmaker triggers`."
        )
    plugin = plugin_around(folder) or (folder / next(iter(case.plugins), "../..")).resolve()
    suite = suite_of(plugin)
    home = folder.resolve()
    layers = [one / "mocks" for one in (*reversed(home.parents), home) if one.is_relative_to(suite)]
    names = names_in(_settings_of(plugin))
    for name in (name for name in case.plugins if (folder / name).resolve() != plugin):
        # One that only declares servers is there to give the mocks their names.
        stub = read_tree(folder / name) if (folder / name).is_dir() else Tree()
        if not names_in(stub) or stub.files.keys() - {CONFIGURATION, *MANIFESTS, "README.md"}:
            raise BadInput(f"plugins: an arm has one plugin, so not `{name}`; {_RUN_IT_THERE}.")
        names |= names_in(stub)
    mocks = read_mocks(layers or [home / "mocks"], names)
    problems, checks, statements = Problems(), [], []
    for grader in scored:
        with problems.gathering(f"grader `{grader.name}`: "):
            try:
                if grader.type in ("llm", "baseline"):
                    statements.append(_as_statement(grader, folder))
                else:
                    checks.append(validated(Check, _as_check(grader), grader.type))
            except ValueError as error:
                raise BadInput(f"{error}.") from None
    problems.raise_any()
    task = {
        "id": case.name,
        "category": next(iter(case.tags), None),
        "system": case.append_system_prompt,
        "prompt": _with_history(case, folder),
        "verbatim": True,
        "origin": "evals",
        "checks": checks,
        "statements": statements,
        "attachments": _files(case, folder, plugin) or None,
        "path": folder,
        "mocks": mocks,
        "also_needs": ["tool calls"] if mocks else [],
        "remarks": list(dict.fromkeys(_remarks(case, folder, graders, scored))),
    }
    return validated(Task, task, case.name)


def _settings_of(plugin: Path) -> Tree:
    """The files that may name its servers."""
    patterns = (CONFIGURATION, *MANIFESTS, "*mcp*.json")
    files = (file for pattern in patterns for file in plugin.glob(pattern))
    return Tree({file.relative_to(plugin).as_posix(): File(read_bytes(file)) for file in files})


def _files(case: Case, folder: Path, plugin: Path) -> Tree:
    files, home = Tree(), folder.resolve()
    for name in case.add_dirs:
        if (place := inside(folder, name, "add_dirs")) in (home, home / "graders"):
            raise BadInput(f"add_dirs: `{name}` holds the graders; move the files to a folder.")
        files |= read_tree(place).under(place.relative_to(home).as_posix())
    if case.scaffold_script:
        script = inside(folder, case.scaffold_script, "scaffold_script")
        files |= scaffolded(script, plugin, {name: str(one) for name, one in case.env.items()})
    return files


def _with_history(case: Case, folder: Path) -> str:
    if not case.history_file:
        return case.prompt
    said = messages_in(inside(folder, case.history_file, "history_file"))
    turns = "\n".join(f"<{role}>\n{words}\n</{role}>" for role, words in said)
    return (
        f"You are the assistant in this conversation.\n\n{turns}\n\n"
        f"The user now says:\n\n{case.prompt}"
    )


def _remarks(
    case: Case, folder: Path, graders: list[Grader], scored: list[Grader]
) -> Iterator[str]:
    for grader in graders:
        if grader.always_passes:
            yield f"The grader `{grader.name}` cannot fail, so it counts in neither arm."
        elif grader not in scored:
            yield f"The grader `{grader.name}` shows the plugin's use, so it counts in neither arm."
        elif grader.type == "regex" and grader.target.source == "trace":
            yield "A `trace` has the agent's words, calls and results, but no skill's text."
    if case.prompt.startswith("/"):
        yield "A prompt's leading `/command` reaches the model as text, in every arm."
    if case.history_file:
        yield "The words of `history_file` are put before the prompt, without its tool calls."
    if case.env:
        names = ", ".join(case.env)
        yield f"`env` is not set for the agent; export {names}, and list that in the model's `env`."
    yield from (f"`{key}` is no setting of a case, and is not read." for key in case.unknown)


# A case's graders as checks and statements.


def _scored_among(graders: list[Grader]) -> list[Grader]:
    """Those that count in both arms. The others would give any plugin an uplift."""
    fair = [one for one in graders if not needs_the_skill(one.type, one.model_dump())]
    fair = [one for one in fair if one.arm != "with-only" and not one.always_passes]
    return [one for one in fair if one.tool != "Skill" or one.arm == "both"] or fair


def _as_statement(grader: Grader, folder: Path) -> dict[str, Any]:
    if grader.type == "llm":
        text = f"The answer passes this rubric:\n\n{grader.needs('criteria')}"
    else:
        said = messages_in(inside(folder, grader.needs("baseline_file"), "baseline_file"))
        reference = "\n\n".join(words for role, words in said if role == "assistant")
        text = (
            "The answer meets these criteria at least as well as the reference answer does."
            f"\n\nCriteria:\n{grader.needs('criteria')}"
            f"\n\n<reference>\n{reference[-MAX_REFERENCE:]}\n</reference>"
        )
    return {"text": text, **_shared(grader, grader.focus)}


def _as_check(grader: Grader) -> dict[str, Any]:
    shared = _shared(grader, grader.target)
    if grader.type == "file_exists":
        args = {"path": grader.needs("path")}
        return {"name": "file_exists", "args": args, "negate": not grader.exists, **shared}
    if grader.type == "tool_order":
        args = {end: grader.needs(end).args for end in ("before", "after")}
        return {"name": "tool_order", "args": args, **shared}
    if grader.type == "tool_used":
        args = Call(tool=grader.needs("tool"), input_match=grader.input_match).args
        args |= {"min": grader.min, "max": grader.max}
        return {"name": "tool_used", "args": args, **shared}
    times = grader.match.partition(":")[2].strip()
    args = {
        "pattern": from_javascript(grader.needs("pattern"), grader.flags),
        "times": int(times) if times else None,
        "within": _WITHIN.get(grader.target.source),
    }
    negate = grader.match == "not_contains"
    return {"name": "pattern_found", "args": args, "negate": negate, **shared}


def _shared(grader: Grader, target: Target) -> dict[str, Any]:
    if target.source == "file" and not target.path:
        raise ValueError("`source: file` needs a `path`; add it")
    return {"label": grader.name, "weight": grader.weight, "file": target.path}
