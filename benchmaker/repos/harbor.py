"""Reads a Harbor or SkillsBench task folder, with the task's own image and tests."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
)

from benchmaker.errors import BadInput
from benchmaker.spec.agent import Argument, VariableName
from benchmaker.spec.reading import as_text, parse_yaml, read_bytes
from benchmaker.spec.repo import Environment, Workspace, identity_of_fields
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.spec.tree import File, Tree, read_tree
from benchmaker.spec.validation import validated

# What a Harbor task is graded by. The agent never sees it.


@dataclass(frozen=True)
class HarborKey:
    tests: Tree
    tests_folder: str = "/tests"
    timeout: float = 600
    network: bool = True
    user: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    solution: Tree = field(default_factory=Tree, compare=False)
    solution_folder: str = field(default="/solution", compare=False)
    solution_variables: Mapping[str, str] = field(default_factory=dict, compare=False)

    reading: ClassVar[int] = 0
    identity = cached_property(identity_of_fields)

    @property
    def grader(self) -> type:
        from benchmaker.repos.harbor_grading import Harbor

        return Harbor


# What we use of a Harbor task's settings. What we would get wrong is refused, never ignored.

LEAVE_OUT = 'leave the task out by adding "!ITS_PATH" to `tasks`'
_VARIABLE = re.compile(r"\$\{(\w+)(?::-(.*))?\}")


def _only(*usual: Any) -> Callable[[Any], Any]:
    def check(given: Any) -> Any:
        if given and str(given).lower() not in ("0", *usual):
            raise ValueError(f"is not supported; {LEAVE_OUT}")
        return given

    return check


def _without_our_variables(value: str) -> str:
    """A downloaded task does not get to choose which of the user's secrets it is given."""
    if not (named := _VARIABLE.fullmatch(value)):
        return value
    if named[2] is None:
        raise ValueError(f"asks for your variable {named[1]}, which tasks never get; {LEAVE_OUT}")
    return named[2]


def _megabytes(given: Any) -> Any:
    if size := re.fullmatch(r"([\d.]+)\s*([KMG])i?B?", str(given).strip(), re.I):
        return int(float(size[1]) * 1024.0 ** ("KMG".index(size[2].upper()) - 1))
    return given


Unsupported = Annotated[Any, AfterValidator(_only())]
Variables = dict[VariableName, Annotated[Argument, AfterValidator(_without_our_variables)]]
Megabytes = Annotated[PositiveInt, BeforeValidator(_megabytes)]
Network = Annotated[Literal["public", "no-network"], BeforeValidator(_only("public", "no-network"))]


class _Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class _Metadata(_Section):
    category: str | None = None
    difficulty: Annotated[str, AfterValidator(str.lower)] | None = None


class _Agent(_Section):
    timeout_sec: PositiveFloat | None = None
    user: Argument | None = None


class _Verifier(_Section):
    timeout_sec: PositiveFloat = 600
    user: Argument | None = None
    env: Variables = {}
    network_mode: Network | None = None
    type: Annotated[Any, AfterValidator(_only("test-script"))] = None
    environment: Unsupported = None
    environment_mode: Annotated[Any, AfterValidator(_only("shared"))] = None
    sandbox: Unsupported = None
    collect: Unsupported = None


class _Environment(_Section):
    docker_image: Annotated[str, Field(pattern=r"^\w\S*$")] | None = None
    build_timeout_sec: PositiveFloat = 600
    workdir: Annotated[str, Field(pattern=r"^/")] | None = None
    cpus: PositiveFloat | None = None
    memory_mb: Megabytes | None = Field(None, validation_alias=AliasChoices("memory_mb", "memory"))
    disk: Megabytes | None = Field(None, validation_alias=AliasChoices("storage_mb", "storage"))
    env: Variables = {}
    skills_dir: str | None = None
    allow_internet: bool = True
    network_mode: Network = "public"
    os: Annotated[Any, AfterValidator(_only("linux"))] = None
    gpus: Unsupported = None
    tpu: Unsupported = None
    mcp_servers: Unsupported = None
    healthcheck: Unsupported = None


class _Solution(_Section):
    env: dict[VariableName, Argument] = {}

    @property
    def variables(self) -> dict[str, str]:
        """A reference that wants a secret can still be tried without it."""
        return {name: _VARIABLE.sub(r"\2", value) for name, value in self.env.items()}


class HarborSettings(_Section):
    metadata: _Metadata = Field(default_factory=_Metadata)
    agent: _Agent = Field(default_factory=_Agent)
    verifier: _Verifier = Field(default_factory=_Verifier)
    environment: _Environment = Field(
        default_factory=_Environment, validation_alias=AliasChoices("environment", "sandbox")
    )
    solution: _Solution = Field(
        default_factory=_Solution, validation_alias=AliasChoices("solution", "oracle")
    )
    steps: Unsupported = None
    scenes: Unsupported = None
    user: Unsupported = None

    @property
    def tests_have_network(self) -> bool:
        if self.verifier.network_mode:
            return self.verifier.network_mode == "public"
        return self.environment.allow_internet and self.environment.network_mode == "public"


_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.S | re.M)
_SECTION = re.compile(r"^##\s+(prompt|role:\S+|scene:\S+|user-persona)[ \t]*$", re.I | re.M)
# It starts services, whose state would not reach the fresh container in which the tests run.
_ENTRYPOINT = re.compile(rb"^ENTRYPOINT\s+(?!\[\s*\])\S", re.M)
# These mark the text for those who filter training data, and are not meant for the agent.
_CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)+", re.I)


class HarborFolder(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        """Half a task counts, so that it is refused and not passed over."""
        if (path / "repo").is_dir() and (path / "task.md").is_file():
            return False
        has_prompt = (path / "instruction.md").is_file() or (path / "task.md").is_file()
        return (path / "task.toml").is_file() or (has_prompt and (path / "environment").is_dir())

    def read(self, path: Path, given: Any) -> list[Task]:
        return [_task(path)]


def _task(folder: Path) -> Task:
    given, prompt = _settings_and_prompt(folder)
    environment = _environment(folder, given)
    tests_name, tests = _scripts(folder, "verifier", "tests")
    if "test.sh" not in tests.files:
        raise BadInput(f"{folder}: tests/test.sh is missing; add the script that writes a reward.")
    solution_name, solution = _scripts(folder, "oracle", "solution")
    key = HarborKey(
        tests,
        f"/{tests_name}",
        given.verifier.timeout_sec,
        given.tests_have_network,
        given.verifier.user,
        given.verifier.env,
        solution,
        f"/{solution_name}",
        given.solution.variables,
    )
    workspace = Workspace(
        Tree(),
        timeout=given.agent.timeout_sec,
        environment=environment,
        skills=_skills(environment),
    )
    task = {
        "id": folder.resolve().name,
        **given.metadata.model_dump(),
        "tier": "repo",
        "prompt": prompt,
        "verbatim": True,
        "path": folder,
        "workspace": workspace,
        "key": key,
    }
    return validated(Task, task, folder)


def _settings_and_prompt(folder: Path) -> tuple[HarborSettings, str]:
    def text(file: Path) -> str:
        return as_text(read_bytes(file), file)

    settings: Any
    if (file := folder / "task.md").is_file():
        if not (parts := _FRONT_MATTER.match(text(file))):
            raise BadInput(f"{file}: has no settings; put them between `---` lines at its top.")
        settings = parse_yaml(parts[1].encode(), file) if parts[1].strip() else {}
        prompt, *sections = _SECTION.split(parts[2])
        if sections and (len(sections) > 2 or sections[0].lower() != "prompt"):
            raise BadInput(f"{file}: roles and scenes are not supported; {LEAVE_OUT}.")
        prompt = sections[1] if sections else prompt
    else:
        try:
            settings = tomllib.loads(text(file := folder / "task.toml"))
        except tomllib.TOMLDecodeError as error:
            raise BadInput(f"{file}: is not valid TOML: {error}.") from None
        prompt = "" if settings.get("steps") else text(folder / "instruction.md")
    given = validated(HarborSettings, settings, file)
    if not (prompt := _CANARY.sub("", prompt.lstrip()).strip()):
        raise BadInput(f"{folder}: the instruction is empty; write it.")
    return given, prompt


def _scripts(folder: Path, newer: str, older: str) -> tuple[str, Tree]:
    name = newer if (folder / newer).is_dir() else older
    tree = read_tree(folder / name, follow_links=True) if (folder / name).is_dir() else Tree()
    # A checkout on Windows would otherwise leave scripts that no shell can run.
    scripts = {
        path: File(file.content.replace(b"\r\n", b"\n"), "executable")
        for path, file in tree.files.items()
        if path.endswith(".sh")
    }
    return name, tree | Tree(scripts)


def _environment(folder: Path, settings: HarborSettings) -> Environment:
    given, place = settings.environment, folder / "environment"
    context = read_tree(place) if place.is_dir() else Tree()
    if compose := [n for n in context.files if re.fullmatch(r"docker-compose\.ya?ml", n)]:
        raise BadInput(f"{place / compose[0]}: Compose is not supported; {LEAVE_OUT}.")
    if "Dockerfile" not in context.files and not given.docker_image:
        raise BadInput(f"{place}: has no Dockerfile; add one, or set `docker_image`.")
    if _ENTRYPOINT.search(context.files.get("Dockerfile", File(b"")).content):
        raise BadInput(f"{place / 'Dockerfile'}: ENTRYPOINT is not supported; {LEAVE_OUT}.")
    homes = ["skills/"]
    if given.skills_dir:  # the Dockerfile may then take them from anywhere
        homes += [n.removesuffix("SKILL.md") for n in context.files if n.endswith("/SKILL.md")]
    skill_files = context.where(lambda path: path.startswith(tuple(homes)))
    if "skills" in context.files:
        raise BadInput(f"{place / 'skills'}: should be a folder, not a link; copy the skills in.")
    if given.skills_dir and not skill_files:
        raise BadInput(f"{folder}: its skills exist only inside its image; {LEAVE_OUT}.")
    # An image that was built for us may have the skills in it.
    image = None if skill_files and "Dockerfile" in context.files else given.docker_image
    return Environment(
        image,
        Tree() if image else context.where(lambda path: path not in skill_files.files),
        skill_files,
        workdir=given.workdir,
        user=settings.agent.user,
        variables=given.env,
        cpus=given.cpus,
        memory_mb=given.memory_mb,
        disk_mb=given.disk,
        build_timeout=given.build_timeout_sec,
    )


def _skills(environment: Environment) -> Tree:
    """As `<name>/SKILL.md`, however deep each lay. One inside another stays where it is."""
    files, folders = {}, environment.skill_folders
    for path, file in environment.skill_files.files.items():
        if home := next((folder for folder in folders if path.startswith(f"{folder}/")), None):
            inner = path.removeprefix(f"{home}/")
            inner = "SKILL.md" if inner.lower() == "skill.md" else inner
            files[f"{PurePosixPath(home).name}/{inner}"] = file
    return Tree(files)
