"""What each arm is sent, as `check` and `--dry-run` list it, and as `check --prompt` prints it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from benchmaker.errors import BadInput, suggestion
from benchmaker.runner.conversation import messages_of
from benchmaker.runner.preview import tokens_in
from benchmaker.spec.arm import SKILL_FOLDER, Arm
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.discovery import why_not_offered
from benchmaker.spec.model import Model
from benchmaker.spec.skill import Skill
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree
from benchmaker.words import counted, shortened, some

LONG = 20_000  # tokens
_WITHHELD = "left out, as it could hold answers or keys"
_NAMED = 12  # files in one line


def what_is_sent(benchmark: Benchmark) -> Iterator[str]:
    yield "What each arm is sent, besides the task:"
    models = _models(benchmark)
    for arm in benchmark.arms.values():
        alike = defaultdict(list)
        for model in models:
            alike[tuple(_described(arm, model))].append(model.label)
        for lines, labels in alike.items():
            whose = f", on {', '.join(labels)}" if len(alike) > 1 else ""
            yield f"  {arm.name}{whose}: " + ("\n    ".join(lines) or "nothing")
    if mocked := {one.name for task in benchmark.tasks if task.mocks for one in task.mocks.servers}:
        yield f"  Every arm gets the mocks of {_names(sorted(mocked))}, where a task has them."
    yield from (f"Note: {note}" for note in benchmark.notes)
    first: dict[object, str] = {}
    for arm in benchmark.arms.values():
        twin = first.setdefault((arm.identity, arm.delivery, repr(arm.panel)), arm.name)
        if twin != arm.name:
            yield f"Note: `{twin}` and `{arm.name}` are sent the same, and differ only by chance."
    boxes = [model.sandbox for model in benchmark.models if model.is_agent and model.sandbox]
    if boxes:
        from benchmaker.sandbox import passed_over

        for why in dict.fromkeys(why for box in boxes for why in passed_over(box)):
            yield f"Note: agents run in the next sandbox, as {why}"


def prompts_in_full(benchmark: Benchmark, name: str) -> Iterator[str]:
    tasks = {task.id: task for task in benchmark.tasks}
    if name not in tasks:
        raise BadInput(f"--prompt: there is no task `{name}`; {suggestion(name, tasks)}")
    models = _models(benchmark)
    for arm in benchmark.arms.values():
        alike = defaultdict(list)
        for model in models:
            system = "\n\n".join(_system(arm, model, tasks[name]))
            asked = (("user", text) for text in messages_of(model, arm, tasks[name]))
            alike[system, (*arm.opening_for(tasks[name], model), *asked)].append(model.label)
        for (system, messages), labels in alike.items():
            yield f"===== {arm.name}" + (f", on {', '.join(labels)}" if len(alike) > 1 else "")
            if system:
                yield f"----- system\n{system}"
            for role, message in messages:
                yield f"----- {role}\n{message}"


def _system(arm: Arm, model: Model, task: Task) -> tuple[str, ...]:
    if not (model.traits.hosted and (model.is_agent or arm.delivery_to(model) == "discovered")):
        return arm.system_for(model, task)
    from benchmaker.agents.skill_library import Library, system_for

    return system_for(model, arm, task, Library(model, arm, task))


def _models(benchmark: Benchmark) -> tuple[Model, ...]:
    """Where the benchmark names none, the simplest kind that could take it."""
    installs = any(
        arm.plugin or arm.files or arm.servers or arm.task_skills or arm.delivery == "discovered"
        for arm in benchmark.arms.values()
    )
    needs_agent = installs or any(task.workspace or task.mocks for task in benchmark.tasks)
    return benchmark.models or (Model(id="claude-code/any" if needs_agent else "openai/any"),)


def _described(arm: Arm, model: Model) -> Iterator[str]:
    if arm.commits:
        yield f"read at commit {', '.join(commit[:12] for commit in arm.commits)}"
    for skill in arm.skills:
        whose = f"{skill.name}: " if len(arm.skills) > 1 else ""
        yield from (whose + line for line in _skill(skill, arm, model))
    if arm.system:
        yield f"{_size(arm.system)} of system prompt: {_excerpt(arm.system)}"
        if "{{" in arm.system:
            yield "Note: `system` is sent as written. Only `prompt` is a template."
    if arm.summary:
        yield _excerpt(arm.summary)
    if arm.prompt:
        yield f"in place of each task's prompt: {_excerpt(arm.prompt.text)}"
    for what, tree in (("a plugin", arm.plugin), ("laid over the workspace", arm.files)):
        if tree:
            yield f"{what}: {_sized(tree)}"
            yield from _never_offered(tree, model)
    for server in arm.servers:
        files = f", with {_sized(server.files)}" if server.files else ""
        yield f"the tools of the MCP server `{server.name}`{files}"
    if arm.task_skills:
        yield "each task's own skills, for the agent to discover"
    if arm.panel:
        yield f"a panel's objections, for up to {arm.panel.rounds} answers in all"
    if arm.withheld:
        yield f"{_WITHHELD}: {_names(arm.withheld)}"


def _skill(skill: Skill, arm: Arm, model: Model) -> Iterator[str]:
    if arm.delivery_to(model) == "injected":
        yield from _injected(skill, arm, model)
    else:
        yield f"the skill `{skill.name}`, for the agent to discover: {_sized(skill.files)}"
        yield from _never_offered(skill.files, model)
    if skill.withheld:
        yield f"{_WITHHELD}: {_names(skill.withheld)}"
    if skill.path.name == "SKILL.md":
        beside = [path.name for path in sorted(skill.path.parent.glob("[!.]*"))]
        if others := [name for name in beside if name != "SKILL.md"]:
            yield f"left out, as `skill` names the file and not its folder: {_names(others)}"


def _size(text: str) -> str:
    return f"about {counted(tokens_in(text), 'token')} ({counted(len(text), 'character')})"


def _excerpt(text: str) -> str:
    return shortened(" ".join(text.split()), 70)


def _injected(skill: Skill, arm: Arm, model: Model) -> Iterator[str]:
    tokens = tokens_in(text := arm.text_of(skill, model))
    yield f"{_size(text)} of system prompt, from {_names(('SKILL.md', *skill.appended))}"
    if arm.files_beside_text(model):
        folder = f"{SKILL_FOLDER}/{skill.name}" if len(arm.skills) > 1 else SKILL_FOLDER
        yield f"in ~/{folder}/: {_sized(skill.files)}"
    else:
        by_reason = defaultdict(list)
        for name, why in skill.not_appended.items():
            by_reason[why].append(name)
        yield from (f"left out ({why}): {_names(names)}" for why, names in by_reason.items())
    if tokens > LONG:
        yield "Note: that is long. Every call pays for it, and it may not fit the model's context."
    if tokens > LONG and skill.appended:
        yield "An agent that discovers the skill would open only the files that it needs."


def _never_offered(tree: Tree, model: Model) -> Iterator[str]:
    for path in tree.files:
        folder = path.removesuffix("SKILL.md")
        if folder != path and (setting := why_not_offered(tree, model.kind, folder)):
            yield f"Note: the agent never offers its model a skill that has {setting}."


def _sized(tree: Tree) -> str:
    if main := tree.files.get("SKILL.md"):
        tokens = counted(tokens_in(main.content.decode(errors="replace")), "token")
        return f"{counted(len(tree.files), 'file')}, with about {tokens} in SKILL.md"
    return _names(tree.files)


def _names(names: Collection[str]) -> str:
    return some(names, _NAMED)
