"""All that the loop adds to a request. An agent's arms get the same tools and the same opening."""

from dataclasses import replace

from benchmaker.agents.builtin.library import Library
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Request, Tool

OPENING = (
    "You are an agent with a shell. Do what the user asks, working in the current folder, which "
    "holds any files that go with the request. Nobody can answer a question, so use your own "
    "judgment. When you have finished, reply without calling a tool: that reply is your answer."
)
BASH = Tool(
    "Bash",
    "Run a shell command, and get its output. Each command starts in the working folder in a new "
    "shell: files are kept, but variables and background processes are not.",
    "command",
)
SKILL = Tool("Skill", "Load a skill that the system prompt lists, by its name.", "skill")
READ = Tool("Read", "Read a file of a skill that you have loaded.", "file_path")
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


def tools_for(model: Model, library: Library) -> list[Tool]:
    return [BASH, SKILL] if model.is_agent else [SKILL, *[READ] * library.has_references]


def system_for(model: Model, arm: Arm, task: Task, library: Library) -> tuple[str, ...]:
    """What all tasks share is one text, so that the provider caches it whole."""
    files = arm.files.files if arm.files else {}
    project = [files[name].content for name in _INSTRUCTION_FILES if name in files]
    shared = [
        OPENING * model.is_agent,
        library.listing(),
        *dict.fromkeys(content.decode("utf-8-sig", "replace") for content in project),
        arm.text_for(model),
    ]
    return tuple(filter(None, ["\n\n".join(filter(None, shared)), task.system]))


def briefed(request: Request, model: Model, arm: Arm, task: Task, library: Library) -> Request:
    """Without the files, which are for the sandbox and not for the provider."""
    return replace(
        request,
        system=system_for(model, arm, task, library),
        tools=tuple(tools_for(model, library)),
        arm=None,
        attachments=None,
        workspace=None,
        changes=None,
    )
