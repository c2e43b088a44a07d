"""From a benchmark's `arms:` to arms, with every file that they name and their placebos."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmaker.errors import BadInput, suggestion
from benchmaker.resources import TEMPLATES
from benchmaker.spec.arm import Arm, ArmSettings, TextFile
from benchmaker.spec.arm_paths import ArmPaths, paths_at
from benchmaker.spec.harness import read_harness
from benchmaker.spec.mcp import OWN, Server, ServerList, ServerSettings
from benchmaker.spec.reading import as_text, read_bytes, read_yaml
from benchmaker.spec.repo import is_instruction
from benchmaker.spec.skill import Skill, instructions_in, read_skill, skills_among
from benchmaker.spec.task import Task
from benchmaker.spec.templates import Template
from benchmaker.spec.tree import File, Tree, read_tree
from benchmaker.spec.validation import Problems, validated
from benchmaker.spec.visibility import Keys, is_kept_from_arms

_FILE_NAME = re.compile(r"(?:file://)?([\w./~-]+\.(?:md|txt|j2|jinja2?|prompt))")


def read_arm(name: str, given: ArmSettings, folder: Path, keys: Keys) -> Arm:
    if given.delivery and not given.skill:
        raise BadInput("delivery: there is no skill to deliver; add `skill`.")
    if not given.ref:
        return arm_from(name, given, ArmPaths(folder, keys))
    with paths_at(given.ref, folder, keys) as paths:
        return arm_from(name, given, paths)


def arm_from(name: str, given: ArmSettings, paths: ArmPaths) -> Arm:
    prompt = _text("prompt", given.prompt, paths)
    return Arm(
        name,
        skills=_skills(given.skill, paths),
        delivery=given.delivery,
        plugin=paths.tree("plugin", given.plugin),
        files=_files(given, paths),
        servers=tuple(_servers(given.mcp, paths)),
        task_skills=given.task_skills,
        panel=given.panel,
        system=_text("system", given.system, paths),
        prompt=Template(prompt) if prompt else None,
        withheld=tuple(paths.withheld),
        paths=tuple(paths.named),
        own_files=tuple(paths.own),
        commits=tuple(paths.commits),
    )


def _skills(entries: Sequence[str], paths: ArmPaths) -> tuple[Skill, ...]:
    found = (path for entry in entries for path in skills_among(paths.matching("skill", entry)))
    skills: dict[str, Skill] = {}
    for path in {path.resolve(): path for path in found}.values():
        skill = replace(read_skill(path, paths.keys), path=paths.in_checkout(path))
        if (first := skills.setdefault(skill.name, skill)) is not skill:
            raise BadInput(
                f"skill: {first.path} and {skill.path} are both called `{skill.name}`; rename one."
            )
        paths.own += skill.own_files
    return tuple(skills.values())


def _files(given: ArmSettings, paths: ArmPaths) -> Tree | None:
    """Each is laid over those before it, so `files` can replace a part of the harness."""
    files = read_harness(given.harness, paths) if given.harness else Tree()
    for entry in given.files:
        files |= paths.tree("files", entry) or Tree()
    return files or None


def _servers(
    given: dict[str, ServerSettings] | TextFile | None, paths: ArmPaths
) -> Iterator[Server]:
    start = Path()
    if isinstance(given, TextFile):
        file, start = paths.find("mcp", given.file), Path(given.file).parent
        given = validated(ServerList, read_yaml(file), f"mcp: {given.file}").servers
    for name, settings in (given or {}).items():
        yield _server(name, settings, start, paths)


def _server(name: str, settings: ServerSettings, start: Path, paths: ArmPaths) -> Server:
    """With the files that its command names. A script brings its folder, unless the benchmark
    lies in that."""
    words, files, packages = [*settings.words], Tree(), None
    launcher = paths.folder / start / settings.command
    if launcher.parent.name == ".bin" and launcher.resolve().suffix.endswith("js"):  # npm's link
        words[:1] = "node", os.path.relpath(launcher.resolve(), (paths.folder / start).resolve())
    roots: dict[Path, int] = {}
    for place, word in enumerate(words):
        entry, is_program = start / word, place == 0
        if is_program and ("/" not in word or entry.parent.name in ("bin", ".bin")):
            words[0] = str(entry) if "/" in word else word
            continue
        if word.strip("./") == "" or (Path(word).is_absolute() and not os.path.isfile(word)):
            continue  # such as `.`, which is the agent's workspace
        if not (is_program or paths.has(str(entry))):
            continue
        home = (paths.folder / entry).resolve().parent
        is_alone = paths.folder.resolve().is_relative_to(home) or not _is_code(word)
        root = paths.find("mcp", str(entry if is_alone else entry.parent))
        number = roots.setdefault(root, len(roots))
        tree = read_tree(root, partial(_is_not_the_servers, root, paths), follow_links=True)
        inner = "" if is_alone and root.is_dir() else f"/{entry.name}"
        files, words[place] = files | tree.under(str(number)), f"{OWN}/{number}{inner}"
        above = (folder for folder in (home, *home.parents) if (folder / "node_modules").is_dir())
        if word.endswith("js") and (project := next(above, None)):
            packages = project / "node_modules"
            for manifest in project.glob("package*.json"):
                files |= read_tree(manifest)
    return Server(name, tuple(words), settings.env, files, packages)


def _is_code(name: str) -> bool:
    return name.endswith((".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb"))


def _is_not_the_servers(root: Path, paths: ArmPaths, path: Path) -> bool:
    is_installed = path.name == "node_modules" or (path / "pyvenv.cfg").exists()
    return is_installed or is_kept_from_arms(path.relative_to(root).as_posix(), path, paths.keys)


def _text(field: str, given: str | TextFile | None, paths: ArmPaths) -> str | None:
    if given is None:
        return None
    if isinstance(given, TextFile):
        path = paths.find(field, given.file)
        if is_kept_from_arms(path.name, path, paths.keys):
            raise BadInput(f"{field}: {given.file} could hold keys or answers; name another file.")
        paths.own.append(paths.in_checkout(path))
        given = as_text(read_bytes(path), path)
    elif file := _FILE_NAME.fullmatch(given.strip()):
        raise BadInput(
            f"{field}: would send the file's name, not its text; write `{{file: {file[1]}}}`."
        )
    if not given.strip():
        raise BadInput(f"{field}: is empty; fill it in, or leave it out.")
    return given.strip("\n")


def prompt_problems(arm: Arm, tasks: Sequence[Task]) -> Iterator[str]:
    """Every task is filled in now, so that none fails after money has been spent."""
    if not arm.prompt:
        return
    try:
        if not arm.prompt.names:
            yield "would send every task the same text; put {{ prompt }} where the task goes."
        for task in tasks:
            if unknown := sorted(arm.fields - task.fields.keys()):
                fix = suggestion(unknown[0], ["prompt", *task.fields])
                yield f"task `{task.id}` has no field `{unknown[0]}`; {fix}"
                return
            if not arm.messages_for(task)[0].strip():
                yield f"is empty for task `{task.id}`; add some text to it."
                return
    except BadInput as error:
        yield str(error)


# An arm as long as another and of no use, to show what mere length does to a model.


def fill_in_placebos(
    arms: dict[str, Arm], given: Mapping[str, ArmSettings], path: Path, problems: Problems
) -> None:
    """`arms` are those of `given` that could be read."""
    for name, settings in given.items():
        with problems.gathering(f"{path}: arms.{name}: placebo: "):
            if settings.placebo and settings.settings("placebo"):
                raise BadInput("takes all its settings from that arm; remove the others.")
            if settings.placebo in arms:
                arms[name] = _placebo_for(name, arms[settings.placebo])
            elif settings.placebo and settings.placebo not in given:
                raise BadInput(f"no arm has that name; {suggestion(settings.placebo, arms)}")


def _placebo_for(name: str, real: Arm) -> Arm:
    """It reaches the model in the same ways. Scripts, hooks and settings are left out."""
    instructions = {
        path: File(_filler(len(file.content)).encode())
        for path, file in (real.files.files if real.files else {}).items()
        if is_instruction(path) and path.endswith((".md", ".mdc")) and "/skills/" not in path
    }
    if real.placebo_of or not (real.skills or real.system or instructions):
        raise BadInput(f"`{real.name}` has no skill, `system` or instruction file to stand in for.")
    return Arm(
        name,
        skills=tuple(map(_hollow, real.skills)),
        delivery=real.delivery,
        files=Tree(instructions) or None,
        system=real.system and _filler(len(real.system.encode())),
        prompt=real.prompt,  # it carries the task, so the two arms must share it
        panel=real.panel,
        placebo_of=real.name,
    )


def _hollow(skill: Skill) -> Skill:
    """The front matter stays, so that an agent loads it just as often."""
    main = as_text(skill.files.files["SKILL.md"].content, skill.path)
    body = instructions_in(main)
    hollow = main.rstrip().removesuffix(body) + _filler(len(body.encode()))
    files = Tree({"SKILL.md": File(hollow.encode())})
    text = _filler(len(skill.text.encode()))
    return Skill(skill.name, text, files, skill.path, has_only_documents=False)


def _filler(length: int) -> str:
    """Counted in bytes, which follow tokens better than characters do across scripts."""
    notes = (TEMPLATES / "prompts" / "placebo.txt").read_text(encoding="utf-8") + "\n"
    return (notes * (length // len(notes) + 1))[:length]
