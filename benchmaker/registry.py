"""What a user may choose by name: kinds of model, sources of tasks, and checks.

A row names a class, which is imported on first use, so a run pays only for what it uses. A class
of another package needs no row, since its users name it as `package.module:Class`.
"""

import re
import sys
from functools import cache
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmaker.errors import BadInput
from benchmaker.providers import PROVIDERS


@cache
def load(row: str) -> Any:
    module, _, name = row.partition(":")
    return getattr(import_module(f"benchmaker.{module}"), name)


def is_outside(name: str) -> bool:
    return bool(re.fullmatch(r"\w+(\.\w+)*:\w+", name))


def load_outside(name: str, noun: str, method: str) -> Any:
    """The class that a user names. Any `noun`, such as a check, has the `method`."""
    module, _, attribute = name.partition(":")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        fix = "install its package beside Benchmaker, or put its folder in PYTHONPATH"
        raise BadInput(f"`{name}` cannot be imported ({error}); {fix}.") from None
    if not (isinstance(found, type) and hasattr(found, method)):
        raise BadInput(f"`{name}` is no {noun}, which is a class that has `{method}`.")
    return found


@cache
def code_of(name: str) -> str:
    """A hash of the Python files of an outside class's package, so that an edit is noticed."""
    top = name.partition(":")[0].partition(".")[0]
    package = sys.modules.get(top) or import_module(top)
    inner = (
        file for folder in getattr(package, "__path__", ()) for file in Path(folder).rglob("*.py")
    )
    files = sorted(inner) or [Path(file) for file in [getattr(package, "__file__", None)] if file]
    return sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]


class Traits(NamedTuple):
    """All that the core knows about a kind of model. Its class has them as `traits`."""

    agent: bool = False  # it works in a sandbox, on files
    hosted: bool = False  # a call is one request to a provider, and may be tried again
    concurrency: int | None = None  # calls at once; left out, as many as the CPUs can carry
    max_tokens: int | None = None  # where the model sets none
    provider: str | None = None  # the row of `PROVIDERS` that serves its model
    reports_cost: bool = False
    reports_calls: bool = False  # it may tell of its tool calls, though it is no agent
    tools: tuple[str, ...] | None = None  # which of Claude Code's it has, if not all
    free: bool = False
    opaque: bool = False  # no hash can say that it is unchanged
    stops_at_cost: bool = False  # it is known to obey `max_cost`
    finds_skills: bool = False  # so a skill is installed by default, and not put in the prompt
    skills_only: bool = False  # of a plugin it takes skills and servers, and no other part
    starts_servers: bool = False  # those that a plugin or a project declares
    reads: tuple[str, ...] = ()  # the names of instruction files and folders, where it is known
    fills_in_skills: bool = False  # such as `$ARGUMENTS`, when it loads one
    skill_hidden_by: tuple[str, str, str] | None = None  # a skill's file, a key and its value
    skill_chosen_by: str | None = None  # before its name in a prompt, loads even a hidden skill


HIDDEN_IN_FRONT_MATTER = ("SKILL.md", "disable-model-invocation", "true")
# Every provider's, which are here so that reading a benchmark waits for no HTTP library.
HOSTED = Traits(hosted=True, concurrency=16, skill_hidden_by=HIDDEN_IN_FRONT_MATTER)
HOSTED_AGENT = HOSTED._replace(
    agent=True,
    concurrency=None,
    tools=("Bash", "Skill"),
    finds_skills=True,
    stops_at_cost=True,
    skills_only=True,
    reads=("agents.md", "claude.md", ".claude", ".agents", ".mcp.json"),
)

# By what stands before the slash in a model's id. Each is a `subjects.base.Subject`.
AGENTS = {
    "claude-code": "agents.claude_code:ClaudeCode",
    "codex": "agents.codex:Codex",
    "gemini-cli": "agents.presets:Gemini",
    "copilot": "agents.presets:Copilot",
    "opencode": "agents.presets:OpenCode",
    "acp": "agents.acp:Acp",
    "command": "agents.command:Command",
}
SUBJECTS = {
    **dict.fromkeys(PROVIDERS, "subjects.hosted:Hosted"),
    **AGENTS,
    "local": "subjects.local:LocalModel",
    "python": "subjects.function:Function",
    "promptfoo": "importers.promptfoo.own_providers:OwnProvider",
}
BUILT_IN_AGENT = "agents.builtin:BuiltInAgent"  # a hosted model with `agent: true`
SERVER_TRIAL = "agents.mcp_client:Trying"


@cache
def traits_of(kind: str) -> Traits:
    if kind in PROVIDERS:
        return HOSTED._replace(provider=kind)
    traits: Traits = getattr(class_of(kind), "traits", Traits())
    return traits


def class_of(kind: str) -> Any:
    return (
        load_outside(kind, "kind of model", "reply") if is_outside(kind) else load(SUBJECTS[kind])
    )


class SourceKind(NamedTuple):
    """A format of tasks, and the signs of it. Its class is loaded only where one sign is seen."""

    target: str  # a `spec.sources.TaskSource`
    folder_holds: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()  # of files that are neither YAML nor JSON
    keys: tuple[str, ...] = ()  # of a YAML or JSON file, or of the items in its list
    file_names: tuple[str, ...] = ()  # taken from a folder of tasks, as every YAML file is
    prefix: str | None = None  # of an entry that names no path


# The first that recognises a place reads it. A file that none does is in Benchmaker's own format.
SOURCES = {
    "harbor": SourceKind(
        "repos.harbor:HarborFolder", folder_holds=("task.toml", "task.md", "instruction.md")
    ),
    "repo": SourceKind("repos.tasks:RepoFolder", folder_holds=("task.md", "repo")),
    "table": SourceKind(
        "importers.row_proposal:BareTable",
        suffixes=(".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".parquet"),
    ),
    "swebench": SourceKind(
        "repos.swebench:SweBenchInstances",
        suffixes=(".jsonl", ".ndjson", ".parquet"),
        keys=("instance_id",),
        prefix="swebench:",
    ),
    "promptfoo": SourceKind(
        "importers.promptfoo.source:Promptfoo",
        folder_holds=("promptfooconfig.yaml", "promptfooconfig.yml"),
        keys=(
            *("providers", "targets", "prompts", "tests", "defaultTest", "redteam"),
            *("description", "vars", "assert"),
        ),
    ),
    "skill-creator": SourceKind(
        "importers.skill_creator.tasks:Evals",
        keys=("evals", "cases", "test_cases", "expectations", "assertions", "expected_behavior"),
        file_names=("evals.json",),
    ),
    "plugin cases": SourceKind(
        "importers.plugin_evals.tasks:PluginCases",
        folder_holds=tuple(
            "*/" * depth + name for depth in range(4) for name in ("prompt.md", "case.yaml")
        ),
    ),
    "json table": SourceKind(
        "importers.row_proposal:BareTable",
        keys=("question", "Question", "input", "Input", "instruction", "query", "text"),
    ),
}
ROWS = "importers.row_tasks:read_block"  # reads a `rows:` block

# What a task may list under `checks`. Each is a `grading.checks.BaseCheck`.
CHECKS = {
    "word_count": "grading.text_checks:WordCount",
    "forbidden_chars": "grading.text_checks:ForbiddenChars",
    "item_constraints": "grading.text_checks:ItemConstraints",
    "line_constraints": "grading.text_checks:LineConstraints",
    "acrostic": "grading.text_checks:Acrostic",
    "sorted_order": "grading.text_checks:SortedOrder",
    "includes_phrases": "grading.text_checks:IncludesPhrases",
    "includes_any": "grading.text_checks:IncludesAny",
    "pairs_in_sentence": "grading.text_checks:PairsInSentence",
    "numeric_answer": "grading.answer_checks:NumericAnswer",
    "exact_answer": "grading.answer_checks:ExactAnswer",
    "regex_answer": "grading.answer_checks:RegexAnswer",
    "json_schema": "grading.answer_checks:JsonSchema",
    "file_exists": "grading.file_checks:FileExists",
    "untouched": "grading.file_checks:Untouched",
    "tool_used": "grading.tool_checks:ToolUsed",
    "tool_order": "grading.tool_checks:ToolOrder",
    "python": "grading.python_check:Python",
    "command": "grading.file_checks:Command",
    "pattern_found": "importers.plugin_evals.pattern_check:PatternFound",
}
