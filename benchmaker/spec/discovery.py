"""What a model is told of the skills that it may load, and what could never reach it."""

import re
from collections.abc import Iterator, Sequence

import regex
import yaml

from benchmaker.errors import BadInput
from benchmaker.registry import traits_of
from benchmaker.spec.arm import Arm
from benchmaker.spec.mcp import names_in
from benchmaker.spec.model import Model
from benchmaker.spec.repo import is_instruction
from benchmaker.spec.skill import front_matter_of, instructions_in
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree


def cut_description(main: str) -> str | None:
    """What YAML drops of a description as a comment, where it is written with no quotes."""
    cut = re.search(r"^description: *[^\s\"'>|].*? (#.*)", front_matter_of(main), re.M)
    return cut[1].strip() if cut and cut[1].strip() not in description_in(main) else None


def description_in(main: str) -> str:
    """What an agent is told of a skill before it loads it: failing all else, its first line."""
    return stated_description(main) or instructions_in(main).partition("\n")[0]


def stated_description(main: str) -> str:
    front, parts = front_matter_of(main), []
    for key in ("description", "when_to_use"):
        if entry := re.search(rf"^{key}:(.*(?:\n(?:[ \t].*)?$)*)", front, re.M):
            try:
                value = yaml.load(entry[0], yaml.BaseLoader)[key]
            except (yaml.YAMLError, TypeError):  # agents forgive an unquoted colon
                value = None
            parts.append(value if isinstance(value, str) else entry[1])
    return " ".join(" ".join(parts).split())


def why_not_offered(files: Tree, agent: str, folder: str = "") -> str | None:
    """The setting, if any, for which this kind of agent never lists the skill to its model."""
    if not (setting := traits_of(agent).skill_hidden_by):
        return None
    name, key, value = setting
    file = files.files.get(folder + name)
    text = file.content.decode("utf-8-sig", "replace").replace("\r\n", "\n") if file else ""
    if name == "SKILL.md":
        text = front_matter_of(text)
    is_set = re.search(rf"(?:^|[{{,])[ \t]*{key}:[ \t]*[\"']?{value}\b", text, re.M | re.I)
    return f"`{key}: {value}` in {folder}{name}" if is_set else None


def refuse_unoffered(model: Model, arm: Arm, tasks: Sequence[Task]) -> None:
    """The arm would be the baseline again, at full price."""
    settings = [why_not_offered(skill.files, model.kind) for skill in arm.skills]
    if not all(settings):
        return
    sign, messages = model.traits.skill_chosen_by, (m for t in tasks for m in arm.messages_for(t))
    if not (sign and any(sign + skill.name in text for text in messages for skill in arm.skills)):
        raise BadInput(
            f"arms.{arm.name}: {model.label} never offers its model a skill that has "
            f"{settings[0]}. Measure it with `delivery: injected`, or remove that setting."
        )


_OTHER_PARTS = ("agents/", "commands/", "hooks/")  # of a plugin, besides skills and servers


def cannot_be_given(model: Model, arm: Arm, tasks: Sequence[Task]) -> Iterator[str]:
    """What of an arm would never reach this model, which would then be measured without it."""
    traits, plugin = model.traits, arm.plugin.files if arm.plugin else {}
    if traits.skills_only and (parts := [path for path in plugin if path.startswith(_OTHER_PARTS)]):
        yield (
            f"{model.label} takes only skills and MCP servers from a plugin, and not {parts[0]}; "
            "use claude-code/."
        )
    files = list(arm.files.files) if arm.files else []
    is_read = any(not set(traits.reads).isdisjoint(path.lower().split("/")) for path in files)
    if files and traits.reads and all(map(is_instruction, files)) and not is_read:
        yield (
            f"{model.label} does not read {files[0]}, nor any other of its files; copy the text to "
            f"{traits.reads[0].upper().replace('.MD', '.md')}, or name an agent that reads it."
        )
    if not model.is_agent:
        return
    mocked = {server.name for task in tasks if task.mocks for server in task.mocks.servers}
    if twins := mocked & {server.name for server in arm.servers}:
        yield f"mcp: `{min(twins)}` is also the name of a mock, which every arm gets; rename one."
    try:
        servers = arm.servers_for(model) if not all(task.mocks for task in tasks) else arm.servers
    except BadInput as error:
        yield f"{model.label} cannot be given a server of its {error}"
        return
    imaged = [
        t.id for t in tasks if t.workspace and t.workspace.environment and (servers or t.mocks)
    ]
    if imaged and traits.hosted:
        yield f"{model.label} cannot start MCP servers in the image of task `{imaged[0]}`."


def unfair_checks(arms: Sequence[Arm], tasks: Sequence[Task]) -> Iterator[str]:
    """A check that asks for a call to one arm's server would make any server seem to help."""
    own = [{*(s.name for s in arm.servers), *names_in(arm.plugin).values()} for arm in arms]
    if not (names := set().union(*own) - set.intersection(*own) if own else set()):
        return
    for task in tasks:
        mocked = {server.name for server in task.mocks.servers} if task.mocks else set()
        checks = task.job_only.checks
        for tool in (tool for check in checks for tool in check.args.required_tools(check.negate)):
            starts = (f"mcp__{name}__" for name in names - mocked)
            if not regex.fullmatch(tool, "Bash") and any(
                regex.fullmatch(tool, start, partial=True) for start in starts
            ):
                yield (
                    f"task `{task.id}` needs a call to `{tool}`, which only some arms can make; "
                    "check the outcome instead. The report shows how often a server was used."
                )
                return
