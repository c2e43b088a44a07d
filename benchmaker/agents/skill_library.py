"""All that the built-in agent adds to a request: the skills on offer, and its tools."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from benchmaker.agents.base import skills_shown
from benchmaker.spec.arm import Arm
from benchmaker.spec.discovery import description_in, why_not_offered
from benchmaker.spec.model import Model
from benchmaker.spec.skill import OWN_FOLDER, instructions_in
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Output, Request, Tool, ToolCall

# The skills that an arm offers: how they are listed to the model, and what loading one gives.

FOLDER = ".agents/skills"  # in the home folder
MAX_FILE = 200_000  # characters of a reference that a chat model reads
_MOST_LISTED = 100
_PACKAGED = re.compile(r"(?:\.claude/|\.agents/)?skills/([^/]+/.+)")
_HOW = (
    "A skill holds instructions for one kind of task. If one of these fits the user's request, "
    "load it with the Skill tool before you do anything else. If none fits, load none."
)


class Library:
    def __init__(self, model: Model, arm: Arm, task: Task) -> None:
        own = task.workspace.skills if task.workspace and arm.task_skills else Tree()
        packaged = _packaged(arm.plugin) | _packaged(arm.files)
        self.files = packaged | own | arm.skills_to_discover(model)
        self._has_shell = model.is_agent
        self._texts = {
            name: _text(file.content)
            for path, file in sorted(self.files.files.items())
            if (name := path.removesuffix("/SKILL.md")) != path and "/" not in name
            if not why_not_offered(self.files, model.kind, f"{name}/")
        }

    def __bool__(self) -> bool:
        return bool(self._texts)

    @property
    def has_references(self) -> bool:
        return any(next(self._beside(name), None) for name in self._texts)

    def listing(self) -> str:
        lines = [f"- {name}: {_description(text)}" for name, text in self._texts.items()]
        return "\n".join([_HOW, "", *lines]) if lines else ""

    def load(self, asked: str) -> Output:
        if not (name := self._named(asked)):
            known = ", ".join(self._texts) or "none"
            return Output(f"There is no such skill. The skills are: {known}.", failed=True)
        text, others = instructions_in(self._texts[name]), list(self._beside(name))
        if others and self._has_shell:
            text = text.replace(OWN_FOLDER, f"$HOME/{FOLDER}/{name}")
            text += f"\n\nThis skill's files are in ~/{FOLDER}/{name}/, and its paths start there."
        elif others:
            text += f"\n\nYou can open its files with Read: {', '.join(others[:_MOST_LISTED])}"
        return Output(text or "(The skill is empty.)")

    def read(self, asked: str) -> Output:
        """By its whole path, or as a skill's own text names it where only one skill has it."""
        files, path = self.files.files, posixpath.normpath(asked.strip()).lstrip("/")
        within = [f"{name}/{path}" for name in self._texts if f"{name}/{path}" in files]
        found = [path] if path in files and path.partition("/")[0] in self._texts else within
        if len(found) != 1:
            return Output("There is no such file. Give its path as SKILL/PATH.", failed=True)
        if b"\0" in (content := files[found[0]].content):
            return Output("That file is not text.", failed=True)
        text = _text(content)
        cut = "\n[The rest is not shown.]" if len(text) > MAX_FILE else ""
        return Output(text[:MAX_FILE] + cut or "(The file is empty.)")

    def loaded_by(self, call: ToolCall, output: str) -> list[str]:
        """The skill that a `Skill` call names, or those whose instructions another call showed."""
        if call.name == "Skill":
            name = isinstance(asked := call.input.get("skill"), str) and self._named(asked)
            return [name] if name else []
        return skills_shown(" ".join(map(str, call.input.values())), output, self._texts)

    def _named(self, asked: str) -> str | None:
        name = asked.strip().lstrip("/$")
        alike = (one for one in self._texts if one.casefold() == name.casefold())
        return name if name in self._texts else next(alike, None)

    def _beside(self, name: str) -> Iterator[str]:
        main = f"{name}/SKILL.md"
        return (path for path in self.files.files if path.startswith(f"{name}/") and path != main)


def _packaged(tree: Tree | None) -> Tree:
    """Those of a plugin, or of a project's files."""
    files = (tree or Tree()).files.items()
    return Tree({found[1]: file for path, file in files if (found := _PACKAGED.fullmatch(path))})


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


_description = lru_cache(maxsize=4096)(description_in)


# All that the loop adds to a request. An agent's arms get the same tools and the same opening.

OPENING = (
    "You are an agent with a shell. Do what the user asks, working in the current folder, which "
    "holds any files that go with the request. Use your own judgment, unless your instructions "
    "say to ask. When you have finished, or must ask, reply without calling a tool: that reply is "
    "your answer."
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
    for_chat = (SKILL, READ) if library.has_references else (SKILL,)
    return replace(
        request,
        system=system_for(model, arm, task, library),
        tools=(BASH, SKILL) if model.is_agent else for_chat,
        arm=None,
        attachments=None,
        workspace=None,
        mocks=None,
        changes=None,
    )
