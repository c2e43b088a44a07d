"""What is added to the model: skills, a prompt, a plugin, files, a panel, or nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, InstanceOf, ValidationError, model_validator

from benchmaker.registry import SERVER_TRIAL, load
from benchmaker.resources import TEMPLATES
from benchmaker.spec.identity import identity
from benchmaker.spec.mcp import Mocks, Name, Server, ServerList, ServerSettings, declared_in
from benchmaker.spec.model import Model
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.skill import FILLED_IN, OWN_FOLDER, Skill
from benchmaker.spec.task import Task
from benchmaker.spec.templates import Template
from benchmaker.spec.tree import File, Tree
from benchmaker.spec.validation import OneOrMore, Strict, explained

Delivery = Literal["injected", "discovered"]

SKILL_FOLDER = "skill"  # in an agent's home, for the files of an injected skill


class Verifier(Strict):
    """A model with a brief, or a command whose exit status accepts the answer or sends it back."""

    brief: str | None = None
    model: Model | None = None  # left out: the panel's, else the model under test
    command: tuple[str, ...] = ()

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        return {"brief": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.brief) == bool(self.command) or (self.command and self.model):
            raise ValueError("give a verifier either a `brief` or a `command`")
        return self


def _default_verifiers() -> tuple[Verifier, ...]:
    return tuple(Verifier(brief=brief) for brief in read_yaml(TEMPLATES / "prompts/briefs.yaml"))


class Panel(Strict):
    rounds: Annotated[int, Field(ge=2, le=20)] = 3  # answers at most, the first included
    verifiers: tuple[Verifier, ...] = Field(default_factory=_default_verifiers, min_length=1)
    model: Model | None = None

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        given = {} if str(given).lower() == "true" else given
        if isinstance(given, dict) and str(count := given.get("verifiers")) in ("1", "2", "3"):
            return {**given, "verifiers": _default_verifiers()[: int(str(count))]}
        return given


class TextFile(Strict):
    file: str


def _text_or_file(given: Any) -> Any:
    """Chosen here, so that an error speaks of one form and not of both."""
    if isinstance(given, dict) and given.keys() == {"file"}:
        return TextFile(file=str(given["file"]))
    if not isinstance(given, str | int | float | TextFile):
        raise ValueError("give a text in quotes, or `{file: PATH}`")
    return given


Text = Annotated[str | TextFile, BeforeValidator(_text_or_file)]


def _as_file(given: Any) -> Any:
    """Chosen here, so that an error speaks of one form and not of both."""
    if isinstance(given, str):
        return TextFile(file=given)
    try:
        return ServerList.model_validate({"mcpServers": given}).servers
    except ValidationError as error:
        raise ValueError(" ".join(explained(error)).replace("mcpServers.", "")) from None


class ArmSettings(Strict):
    skill: OneOrMore[str] = ()  # paths or globs
    delivery: Delivery | None = None
    system: Text | None = None
    prompt: Text | None = None
    plugin: str | None = None
    harness: str | None = None  # a checkout, whose instruction files join `files`
    files: OneOrMore[str] = ()
    mcp: Annotated[dict[Name, ServerSettings] | TextFile | None, BeforeValidator(_as_file)] = None
    placebo: str | None = None  # the arm whose length to match
    ref: str | None = None  # the git revision that all its paths are read at
    task_skills: bool = False  # install the skills that each task brings with it
    panel: Panel | None = None


@dataclass(frozen=True)
class Arm:
    name: str
    skills: tuple[Skill, ...] = ()
    delivery: Delivery | None = None
    plugin: Tree | None = None
    files: Tree | None = None
    servers: tuple[Server, ...] = ()
    task_skills: bool = False
    panel: Panel | None = None
    system: str | None = None
    prompt: Template | None = None  # takes the place of each task's first message
    withheld: tuple[str, ...] = ()  # paths of the plugin and the files that no subject gets
    paths: tuple[Path, ...] = ()  # all that it was read from, which no agent may reach
    own_files: tuple[Path, ...] = ()  # those that it gives, which no task may give to other arms
    commits: tuple[str, ...] = ()  # what its `ref` stood for
    placebo_of: str | None = None
    summary: str | None = None  # of another tool's prompt, for people
    stand_ins: tuple[Model, ...] = ()  # each answers in place of the model that has its label

    def answered_by(self, model: Model) -> Model:
        return next((one for one in self.stand_ins if one.label == model.label), model)

    def delivery_to(self, model: Model) -> Delivery | Literal["served"] | None:
        """Agents that can find a skill do so by default, as they would for its users."""
        if not self.skills:
            if self.plugin or self.task_skills:
                return "discovered"
            return "served" if self.servers else None
        return self.delivery or ("discovered" if model.traits.finds_skills else "injected")

    def servers_for(self, model: Model, mocks: Mocks | None = None) -> tuple[Server, ...]:
        """Those that we start. With mocks, no server that a plugin or a project declares is."""
        if mocks or model.traits.starts_servers:
            return self.servers
        # An agent's program reads a project's settings by itself, as it would for its users.
        own = declared_in(self.files, is_plugin=False) if model.traits.hosted else ()
        return (*self.servers, *declared_in(self.plugin, is_plugin=True), *own)

    def skills_to_discover(self, model: Model) -> Tree:
        """As `<name>/SKILL.md` and the files beside it."""
        return self._skills_by_name if self.delivery_to(model) == "discovered" else Tree()

    def files_beside_text(self, model: Model) -> Tree:
        """An agent that is told a skill can still run its scripts and open its other files."""
        has_files = any(len(skill.files.files) > 1 for skill in self.skills)
        is_told = model.is_agent and self.delivery_to(model) == "injected"
        return self._skill_files if has_files and is_told else Tree()

    def text_of(self, skill: Skill, model: Model) -> str:
        """An injected skill, as it stands in the system prompt."""
        several = len(self.skills) > 1
        text = f"<skill name={skill.name!r}>\n{skill.text}" if several else skill.text
        if model.is_agent and len(skill.files.files) > 1:
            folder = f"{SKILL_FOLDER}/{skill.name}" if several else SKILL_FOLDER
            text = text.replace(OWN_FOLDER, f"$HOME/{folder}")
            text += f"\n\nThis skill's files are in ~/{folder}/, and the paths above start there."
        return f"{text}\n</skill>" if several else text

    def notes_for(self, model: Model) -> Iterator[str]:
        """What Claude Code would fill in as it loads a skill, and this model gets as written."""
        is_told = self.delivery_to(model) == "injected"
        if model.traits.fills_in_skills and not is_told:
            return
        for skill in self.skills:
            knows_folder = model.is_agent and (is_told or model.traits.hosted)
            text = skill.text.replace(OWN_FOLDER, "") if knows_folder else skill.text
            if found := dict.fromkeys(FILLED_IN.findall(text)):
                yield (
                    f"`{skill.name}` has {', '.join(list(found)[:3])}, which Claude Code fills in "
                    f"when it discovers the skill. {model.label} gets that as it is written."
                )

    def text_for(self, model: Model) -> str | None:
        """What it puts in the system prompt: its injected skills, and then its `system`."""
        if model.key not in self._texts:  # so that all its trials share one copy
            injected = self.skills if self.delivery_to(model) == "injected" else ()
            texts = [*(self.text_of(skill, model) for skill in injected), self.system]
            self._texts[model.key] = "\n\n".join(filter(None, texts)) or None
        return self._texts[model.key]

    @cached_property
    def _texts(self) -> dict[str, str | None]:
        return {}

    def system_for(self, model: Model, task: Task) -> tuple[str, ...]:
        """The arm comes first, so that all tasks share a prefix for the provider's prompt cache."""
        return tuple(text for text in (self.text_for(model), task.system) if text)

    def opening_for(self, task: Task, model: Model) -> tuple[tuple[str, str], ...]:
        """Scripted turns before the first message, such as worked examples: role and text."""
        return task.opening

    def messages_for(self, task: Task, model: Model | None = None) -> tuple[str, ...]:
        """Only another tool's prompt may depend on the model."""
        if not self.prompt:
            return task.messages
        first, *rest = task.messages
        return self.prompt.render({**task.fields, "prompt": first}), *rest

    @property
    def fields(self) -> frozenset[str]:
        """Those of a task's row that its prompt shows."""
        return self.prompt.names - {"prompt"} if self.prompt else frozenset()

    def text_identity(self, model: Model) -> str | None:
        """None for SKILL.md and its documents alone, for which saved runs have only `identity`."""
        if not self.skills or self.delivery_to(model) != "injected":
            return None
        text, first = self.text_for(model), self.skills[0]
        return None if first.has_only_documents and text == first.text else identity(text)

    @cached_property
    def added(self) -> tuple[Tree, ...]:
        """Every file and text that it adds, which is where an answer key could leak."""
        texts = {"its `system`": self.system, "its `prompt`": self.prompt and self.prompt.text}
        # A server's data may rightly hold answers, so only a hash stands for it.
        texts |= {f"its `mcp` server {one.name}": one.identity for one in self.servers}
        files = {name: File(text.encode(errors="replace")) for name, text in texts.items() if text}
        return tuple(filter(None, (self._skill_files, self.plugin, self.files, Tree(files))))

    @cached_property
    def identity(self) -> str:
        """Covers all that the arm adds, wherever it was read from. The panel has its own."""
        trees = (self._skill_files, self.plugin, self.files)
        # A part that is not set stays out, so that saved runs keep their identities.
        newer = {
            "system": self.system,
            "prompt": self.prompt and self.prompt.text,
            "servers": [server.identity for server in self.servers],
            "skills": len(self.skills) > 1 and [skill.name for skill in self.skills],
        }
        parts = [(name, part) for name, part in newer.items() if part]
        return identity([t.identity if t else None for t in trees], self.task_skills, *parts)

    @cached_property
    def _skills_by_name(self) -> Tree:
        trees = (skill.files.under(skill.name) for skill in self.skills)
        return Tree({path: file for tree in trees for path, file in tree.files.items()})

    @property
    def _skill_files(self) -> Tree:
        return self.skills[0].files if len(self.skills) == 1 else self._skills_by_name


class ServerTrial(Model):
    """Stands for a server where a model is expected, so that it is started once before a run."""

    server: InstanceOf[Server] = Field(exclude=True)

    @classmethod
    def of(cls, server: Server, model: Model) -> "ServerTrial":
        name = f"command/{server.identity}"
        return cls.model_construct(id=name, server=server, env=model.env, sandbox=model.sandbox)

    @property
    def subject_class(self) -> Any:
        return load(SERVER_TRIAL)
