"""A new benchmark's folder, outside its skill's, with the test cases that the skill already has."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from glob import escape
from itertools import takewhile
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, Any, NamedTuple

from benchmaker import saving
from benchmaker.authoring.package import as_yaml
from benchmaker.errors import BadInput
from benchmaker.evidence.findings import remarks_on
from benchmaker.importers.plugin_evals.case import Case, cases_in, manifest_of, read_case, suite_of
from benchmaker.importers.skill_creator.tasks import is_evals, skills_named
from benchmaker.resources import TEMPLATES
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.discovery import stated_description, why_not_offered
from benchmaker.spec.model import Model
from benchmaker.spec.reading import as_text, read_yaml
from benchmaker.spec.skill import Skill, read_skill
from benchmaker.spec.sources import PartlyRead, read_source
from benchmaker.spec.task import Task
from benchmaker.spec.visibility import shipped_files
from benchmaker.words import counted

if TYPE_CHECKING:
    from benchmaker.importers.row_proposal import Proposal

# The test cases that a skill or a plugin already has, as `init` takes them up.

MAX_LEVELS = 4  # above a skill, in which evals that name it are looked for

_ALWAYS_GIVEN = ("Glob", "Grep", "Read")  # by `claude plugin eval`, whatever a case lists


@dataclass
class FoundEvals:
    places: list[Path] = field(default_factory=list)  # each a file, or a suite of cases
    tasks: list[Task] = field(default_factory=list)
    left_out: list[tuple[Path, str]] = field(default_factory=list)  # and `#ID`, or nothing
    reasons: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.tasks)

    @property
    def need_an_agent(self) -> bool:
        """Whether a task is graded on what an agent does, or gives files that are no text."""
        try:
            for task in self.tasks:
                task.attached_text()
        except BadInput:
            return True
        return any(task.needs for task in self.tasks)

    def entries(self, written: Callable[[Path], str]) -> list[str]:
        """For a benchmark's `tasks`."""
        without = [f"!{written(path)}{task}" for path, task in self.left_out]
        return [*map(written, self.places), *without]

    def limits(self) -> dict[str, Any]:
        """For Claude Code. A model has one set of them, so each is the widest of the cases'."""
        if not self.cases:
            return {}
        tools = {tool for case in self.cases for tool in case.allowed_tools}
        return {
            "max_turns": max(case.max_turns for case in self.cases),
            "timeout": max(case.timeout_seconds for case in self.cases),
            "tools": sorted({*tools, *_ALWAYS_GIVEN} - {"Skill"}),
        }

    def lines(self) -> Iterator[str]:
        yield from (f"Left out: {why}" for why in self.reasons)
        yield from self.doubts
        yield from remarks_on(self.tasks)
        if any(task.statements for task in self.tasks):
            yield "The judge gives no credit for loading a skill, be it this one or another."
        if bare := sum(not task.attachments for task in self.tasks):
            yield (
                f"The workspace starts empty in {bare:,} of {counted(len(self.tasks), 'eval')}. If "
                "one needs a repository or a service, give it `files`, or the benchmark `mocks`."
            )
        limits = {(one.max_turns, one.timeout_seconds, *one.allowed_tools) for one in self.cases}
        if len(limits) > 1:
            yield "The cases differ in their tools or limits; every task gets the widest of each."

    def add_file(self, file: Path, others: Iterable[str] = ()) -> None:
        """`others` are the ids of evals that are for other skills."""
        try:
            tasks, refused = read_source(file), {}
        except PartlyRead as partly:
            tasks, refused = partly.tasks, partly.refused
        except BadInput as error:
            tasks, refused = [], {"": str(error)}
        others = dict.fromkeys(others)
        self.reasons += [why for name, why in refused.items() if name not in others]
        if tasks := [task for task in tasks if task.id not in others]:
            self.places.append(file)
            self.tasks += tasks
            self.left_out += [(file, f"#{name}") for name in {**refused, **others}]

    def add_suite(self, suite: Path) -> None:
        tasks, refused = [], []
        for folder in cases_in(suite) if suite.is_dir() else ():
            try:
                tasks += read_source(folder)
                self.cases.append(read_case(folder))
            except BadInput as error:
                refused.append((folder, ""))
                self.reasons.append(" ".join(str(error).splitlines()))
        if tasks:
            self.places.append(suite)
            self.tasks += tasks
            self.left_out += refused


def plugin_at(path: Path) -> Skill | None:
    """A plugin, as the text of its skills. A folder that is a skill too counts as that skill,
    unless it has cases for `claude plugin eval`."""
    if not path.is_dir() or (manifest := manifest_of(path)) is None:
        return None
    if (path / "SKILL.md").exists() and not (suite_of(path).is_dir() and cases_in(suite_of(path))):
        return None
    files, _ = shipped_files(path)
    skills = (file.content for name, file in files.files.items() if name.endswith("SKILL.md"))
    text = b"\n\n".join(skills).decode(errors="replace")
    return Skill(str(manifest.get("name") or path.resolve().name), text, files, path)


def evals_of(skill: Skill, *, is_plugin: bool) -> FoundEvals:
    home, found = skill.path.resolve(), FoundEvals()
    files = [*home.glob("evals.json"), *sorted(home.glob("*/evals.json"))]
    own = list({file.read_bytes(): file for file in files if file.is_file()}.values())
    inner = sorted(home.glob("skills/*/evals/evals.json")) if is_plugin else []
    if home.is_dir():
        found.add_suite(suite_of(home))
    if own or (len(inner) == 1 and not found):
        for file in own or inner:
            found.add_file(file)
        found.doubts += _of_other_skills(skill, [file for file in own if file in found.places])
    elif inner:
        found.reasons.append(f"the evals.json of its skills; `benchmaker init {home}/skills/*`.")
    elif not is_plugin:
        _add_from_above(skill, found)
    return found


def _of_other_skills(skill: Skill, files: Sequence[Path]) -> Iterator[str]:
    for file, given in ((file, read_yaml(file)) for file in files):
        named = set(skills_named(given).values()) if is_evals(given, file) else set()
        for name in sorted(filter(None, named - {skill.name, skill.path.resolve().name})):
            yield f"{file} says that it is for `{name}`, and is run on {skill.name} all the same."


def _add_from_above(skill: Skill, found: FoundEvals) -> None:
    """A repository may keep the evals of its skills at its root, where no user installs them."""
    home = skill.path.resolve()
    names = dict.fromkeys((skill.name, home.name))
    below = [home, *home.parents][:MAX_LEVELS]
    for folder in (one.parent for one in takewhile(lambda one: not (one / ".git").exists(), below)):
        by_name = [folder / f"evals/{n}{end}.json" for n in names for end in ("/evals", "")]
        by_name += (file for n in names for file in folder.glob(f"*/evals/{escape(n)}/evals.json"))
        shared = [folder / f"{place}/evals.json" for place in ("evals", ".", "tests", "test")]
        for file in filter(Path.is_file, (*by_name, *shared)):
            try:
                given = read_yaml(file)
            except BadInput as error:
                found.reasons.append(str(error))
                continue
            named = skills_named(given) if is_evals(given, file) else {}
            ours = {name for name, of in named.items() if of in names}
            if not ours and (file in by_name or _is_the_only_skill(home, folder)):
                ours = set(named)
            if ours:
                found.add_file(file, (name for name in named if name not in ours))
                return


def _is_the_only_skill(home: Path, root: Path) -> bool:
    patterns = ("SKILL.md", "*/SKILL.md", "*/*/SKILL.md", "*/*/*/SKILL.md")
    skills = {file.parent.name for pattern in patterns for file in root.glob(pattern)}
    return (root / ".git").exists() and skills == {home.name}


KEYLESS_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
REPEATS = 5
REPEATS_OF_DRAFTS = 3  # they are many, and tasks tell more than repeats do
PLACEHOLDER = "tasks/example.yaml"
PLUGIN_MODEL = "claude-code/claude-sonnet-5-6"


class Site(NamedTuple):
    skill: Skill  # or a plugin's skills
    folder: Path
    evals: FoundEvals
    is_plugin: bool
    rows: "Proposal | None" = None
    has_drafted_files: bool = False

    @property
    def file(self) -> Path:
        return self.folder / "benchmark.yaml"

    @property
    def usual_model(self) -> str:
        """For a user who names none. Only Claude Code loads a plugin, and its cases expect it."""
        if named := [case.model for case in self.evals.cases if case.model]:
            return f"claude-code/{mode(named)}"
        is_for_agents = self.is_plugin or self.evals.cases or self.why_an_agent
        return PLUGIN_MODEL if is_for_agents else KEYLESS_MODEL

    @property
    def why_an_agent(self) -> str | None:
        if self.evals.need_an_agent:
            return "Some evals need files or tools"
        if self.skill.is_for_agents:
            return "The skill has scripts or many references"
        return "The drafted tasks work on files" if self.has_drafted_files else None

    @property
    def description(self) -> str:
        """The skill's own, or those of a plugin's skills."""
        mains = (file for name, file in self.skill.files.files.items() if name.endswith("SKILL.md"))
        own = mains if self.is_plugin else [self.skill.files.files["SKILL.md"]]
        texts = (as_text(file.content, self.skill.path) for file in own)
        return "\n".join(filter(None, map(stated_description, texts)))


def skill_at(path: Path) -> Skill:
    if not path.exists():
        raise BadInput(f"{path} does not exist; name the skill's folder, or its file.")
    return plugin_at(path) or read_skill(path.parent if path.name == "SKILL.md" else path)


def default_folder(path: Path) -> Path:
    skill = skill_at(path)
    home = skill.path.resolve()
    name = re.sub(r"[^\w.-]+", "-", skill.name).strip(".-") or "skill"
    return (home.parent if Path.cwd().is_relative_to(home) else Path()) / "benchmarks" / name


def runs_beside(folder: Path) -> Path:
    """Where the runs of the benchmark in this folder go, which is never inside its skill."""
    return folder.parent.parent / "runs" if folder.parent.name == "benchmarks" else Path("runs")


def holds_placeholder(benchmark: Path) -> bool:
    """Whether the task that `init` wrote to show the form is still there, unedited."""
    task = (benchmark if benchmark.is_dir() else benchmark.parent) / PLACEHOLDER
    return task.is_file() and task.read_bytes() == (TEMPLATES / "init/example.yaml").read_bytes()


def site_for(path: Path, out: Path | None = None) -> Site:
    """Where the benchmark will go. Whatever could go wrong does so here, before any drafting."""
    skill, folder = skill_at(path), out or default_folder(path)
    home = skill.path.resolve()
    if folder.resolve().is_relative_to(home):
        raise BadInput(f"--out: {folder} is inside the skill, and would ship with it; go outside.")
    if (folder / "tasks").exists() and not (folder / "benchmark.yaml").exists():
        raise BadInput(f"{folder / 'tasks'} is there already; move it, or choose another --out.")
    is_plugin = bool(plugin_at(path))
    return Site(skill, folder, evals_of(skill, is_plugin=is_plugin), is_plugin)


def sandbox_of(site: Site) -> Sandboxing:
    """Keeps the skill from a drafter that is an agent."""
    return Sandboxing().hiding([site.skill.path])


def with_rows(site: Site, table: str, **reading: str | None) -> Site:
    from benchmaker.importers.row_proposal import propose

    written = table if "://" in table else _seen_from(site, Path(table).expanduser())
    given = {name: value for name, value in reading.items() if value}
    return site._replace(rows=propose(table, written, "--{} {}", **given))


def _seen_from(site: Site, path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), site.folder.resolve())).as_posix()


def as_listed(model: Model, **more: Any) -> str | dict[str, Any]:
    """As a benchmark.yaml names it."""
    settings = {"id": model.id, **more, **model.settings()}
    return settings if len(settings) > 1 else model.id


def write(site: Site, models: Sequence[Model], drafts: Sequence[Task], claim: str = "") -> None:
    """Its benchmark.yaml, and a placeholder where it has no task. The drafts are saved apart."""
    models = models or [Model(id=site.usual_model)]
    site.folder.mkdir(parents=True, exist_ok=True)
    has_own = drafts or not (site.evals or site.rows)
    if has_own and not drafts:
        (site.folder / "tasks").mkdir(exist_ok=True)
        saving.write(site.folder / PLACEHOLDER, (TEMPLATES / "init/example.yaml").read_bytes())
    sources = (["tasks/"] if has_own else []) + site.evals.entries(
        lambda path: _seen_from(site, path)
    )
    judged = any(task.judged for task in (*drafts, *site.evals.tasks))
    judged = judged or bool(site.rows and site.rows.judged)
    repeats = REPEATS_OF_DRAFTS if drafts else REPEATS
    arm = "plugin" if site.is_plugin else "skill"
    given = {arm: _seen_from(site, site.skill.path)}
    if not site.is_plugin and any(why_not_offered(site.skill.files, m.kind) for m in models):
        given["delivery"] = "injected"  # as when its user calls it by name
    parts = {
        "name": site.skill.name,
        "claim": claim,
        "tasks": [*sources, *([site.rows.block] if site.rows else [])],
        "models": [as_listed(model, **_settings_for(model, site)) for model in models],
        "judge": as_listed(models[0]) if judged else None,
        "arms": {"bare": {}, arm: given},
        "repeats": max((case.runs for case in site.evals.cases), default=repeats),
    }
    written = {
        name: as_yaml({name: part}) if part else f"# {name}:\n" for name, part in parts.items()
    }
    template = (TEMPLATES / "init/benchmark.txt").read_text(encoding="utf-8")
    saving.write(site.file, template.format(**written).encode(errors="replace"))


def _settings_for(model: Model, site: Site) -> dict[str, Any]:
    # Evals are written for agents, and a sentence such as "Runs the tests" may demand a deed.
    if model.traits.hosted and (site.why_an_agent or site.evals):
        return {"agent": True}
    return site.evals.limits() if model.kind == "claude-code" else {}
