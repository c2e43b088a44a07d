"""All that plugs into the core, by name: kinds of subject, sources of tasks, and graders.

A row names its class as `module:Class`, which is imported on first use. So the core imports no
part, and a run pays only for the SDKs that it calls.
"""

from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from benchmaker.providers import PROVIDERS


@cache
def load(target: str) -> Any:
    module, _, name = target.partition(":")
    return getattr(import_module(f"benchmaker.{module}"), name)


class SubjectKind(NamedTuple):
    """All that the core knows about what stands before the slash in a model's id."""

    target: str  # a `subjects.base.Subject`
    agent: bool = False  # it works in a sandbox, on files
    hosted: bool = False  # a call is one request to a provider, and may be tried again
    concurrency: int | None = None  # calls at once; left out, as many as the CPUs can carry
    max_tokens: int | None = None  # where the model sets none
    provider: str | None = None  # the row of `PROVIDERS` that serves its model
    reports_cost: bool = False
    reports_calls: bool = False  # it may tell of its tool calls, though it is no agent
    tools: tuple[str, ...] | None = None  # which of Claude Code's it has, if not all
    free: bool = False
    finds_skills: bool = False  # so a skill is installed by default, and not put in the prompt
    fills_in_skills: bool = False  # such as `$ARGUMENTS`, when it loads one
    skill_hidden_by: tuple[str, str, str] | None = None  # a skill's file, a key and its value
    skill_chosen_by: str | None = None  # before its name in a prompt, loads even a hidden skill
    loop: str | None = None  # answers a message in several calls, where the model has tools


_HIDDEN = ("SKILL.md", "disable-model-invocation", "true")
_HOSTED = SubjectKind(
    "subjects.hosted:Hosted",
    hosted=True,
    concurrency=16,
    skill_hidden_by=_HIDDEN,
    loop="agents.builtin.loop:answer",
)
# What `agent: true` changes in a hosted kind's row.
BUILT_IN_AGENT: dict[str, Any] = {
    "target": "agents.builtin.subject:BuiltInAgent",
    "agent": True,
    "concurrency": None,
    "tools": ("Bash", "Skill"),
    "finds_skills": True,
}

SUBJECTS = {
    **{name: _HOSTED._replace(provider=name) for name in PROVIDERS},
    "local": SubjectKind("local.model:LocalModel", concurrency=64, max_tokens=256, free=True),
    "python": SubjectKind("functions.subject:Function", concurrency=8, reports_calls=True),
    "claude-code": SubjectKind(
        "agents.claude_code:ClaudeCode",
        agent=True,
        provider="anthropic",
        reports_cost=True,
        finds_skills=True,
        fills_in_skills=True,
        skill_hidden_by=_HIDDEN,
    ),
    "codex": SubjectKind(
        "agents.codex:Codex",
        agent=True,
        provider="openai",
        finds_skills=True,
        skill_hidden_by=("agents/openai.yaml", "allow_implicit_invocation", "false"),
        skill_chosen_by="$",
        tools=("Bash", "Write", "Edit"),
    ),
    "promptfoo": SubjectKind("formats.promptfoo.own_providers:OwnProvider", concurrency=4),
    "command": SubjectKind("agents.command:Command", agent=True, reports_cost=True),
}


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
        "repos.sources:HarborFolder", folder_holds=("task.toml", "task.md", "instruction.md")
    ),
    "repo": SourceKind("repos.sources:RepoFolder", folder_holds=("task.md", "repo")),
    "table": SourceKind(
        "formats.rows.proposal:BareTable",
        suffixes=(".csv", ".tsv", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".parquet"),
    ),
    "swebench": SourceKind(
        "repos.sources:SweBenchInstances",
        suffixes=(".jsonl", ".ndjson", ".parquet"),
        keys=("instance_id",),
        prefix="swebench:",
    ),
    "promptfoo": SourceKind(
        "formats.promptfoo.source:Promptfoo",
        folder_holds=("promptfooconfig.yaml", "promptfooconfig.yml"),
        keys=(
            *("providers", "targets", "prompts", "tests", "defaultTest", "redteam"),
            *("description", "vars", "assert"),
        ),
    ),
    "skill-creator": SourceKind(
        "formats.skill_creator.source:Evals",
        keys=("evals", "cases", "test_cases", "expectations", "assertions", "expected_behavior"),
        file_names=("evals.json",),
    ),
    "plugin cases": SourceKind(
        "formats.plugin_evals.tasks:PluginCases",
        folder_holds=tuple(
            "*/" * depth + name for depth in range(4) for name in ("prompt.md", "case.yaml")
        ),
    ),
    "json table": SourceKind(
        "formats.rows.proposal:BareTable",
        keys=("question", "Question", "input", "Input", "instruction", "query", "text"),
    ),
}
ROWS = "formats.rows.tasks:read_block"  # reads a `rows:` block

# Each is a `grading.grader.Grader`. A task's key names its own in `graded_by`.
GRADERS = {
    "suite": "repos.grading:Suite",
    "swebench": "repos.swebench.grading:SweBench",
    "harbor": "repos.harbor.grading:Harbor",
    "checks": "grading.checks:Checks",
    "judge": "judges.statements:Judge",
    "promptfoo": "formats.promptfoo.grading:Assertions",
    "promptfoo-judged": "formats.promptfoo.grading:JudgedAssertions",
    "triggers": "triggering.grading:Fired",
}

# What a task may list under `checks`. Each is a `grading.checks.BaseCheck`.
CHECKS = {
    "word_count": "checks.form:WordCount",
    "forbidden_chars": "checks.form:ForbiddenChars",
    "item_constraints": "checks.form:ItemConstraints",
    "line_constraints": "checks.form:LineConstraints",
    "acrostic": "checks.form:Acrostic",
    "sorted_order": "checks.form:SortedOrder",
    "includes_phrases": "checks.mentions:IncludesPhrases",
    "includes_any": "checks.mentions:IncludesAny",
    "pairs_in_sentence": "checks.mentions:PairsInSentence",
    "numeric_answer": "checks.answers:NumericAnswer",
    "exact_answer": "checks.answers:ExactAnswer",
    "regex_answer": "checks.answers:RegexAnswer",
    "json_schema": "checks.answers:JsonSchema",
    "file_exists": "work.file_checks:FileExists",
    "tool_used": "work.tool_checks:ToolUsed",
    "tool_order": "work.tool_checks:ToolOrder",
    "python": "work.python_check:Python",
    "command": "work.command_check:Command",
    "pattern_found": "formats.plugin_evals.pattern_check:PatternFound",
}

# Functions that graders call where a task or an answer has files or tool calls.
WORK = {
    "missing_reader": "work.texts:missing_reader",
    "file_text": "work.texts:file_text",
    "input_text": "work.inputs:input_text",
    "input_images": "work.inputs:input_images",
    "work_shown": "work.for_judge:work_shown",
    "file_shown": "work.for_judge:file_shown",
    "listings": "work.listing:listings",
    "control_files": "work.controls:files_of",
}

# By the setting of an arm that needs it.
ARMS = {
    "ref": "arms.ref:paths_at",
    "harness": "arms.harness:read_harness",
    "placebo": "arms.placebo:fill_in_placebos",
    "delivery": "arms.discovery:refuse_unoffered",
    "panel": "arms.panel:sent_back",
}

# For the options of `run`.
CLUSTER = "cluster.executor:ClusterExecutor"  # a `runner.executor.Executor`
DRY_RUN = "previews.dry_run:DryExecutor"  # another
BATCH = "batch.calls:BatchCalls"  # a `runner.calls.Calls`
REUSE = "reruns.reuse:reuse"

REPRICE = "reruns.repricing:reprice"  # for a run that has calls from before
JUDGE_PAIR = "judges.pairs:judge_pair"  # for a task with a rubric
PROJECT = "agents.workspace.project:Project"  # for a repo task
FUNCTION_SOURCE = "functions.source_code:source_of"  # for a Python subject
