"""Whether a commit makes a task: first by reading it, and then by running its tests."""

import re
from dataclasses import replace
from datetime import date
from enum import StrEnum
from typing import NamedTuple, cast

from benchmaker.grading.grader import GraderFault
from benchmaker.repos.expected import expected_tests
from benchmaker.repos.grading import changes_from, grade_changes
from benchmaker.repos.key import RepoKey
from benchmaker.repos.mining import fairness
from benchmaker.repos.mining.fairness import Fate
from benchmaker.repos.mining.history import Change, Commit
from benchmaker.repos.mining.prompts import Interface
from benchmaker.repos.suite import run_suite
from benchmaker.sandbox import SandboxFault
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Project
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree

# Why a commit makes no task. The reasons that need no test run are found here.

MAX_FILES, MAX_LINES = 20, 600  # of code
MAX_PATHS = 1000  # of any kind

_VERSION = re.compile(r"(?i).*version\w*\W*=.*")


class Reason(StrEnum):
    """In the order of the funnel. The names are saved."""

    no_parent = "no earlier commit to start from"
    no_code = "no change to the code"
    no_tests = "adds nothing to the tests"
    revert = "reverts another commit"
    too_large = "too large for one task"
    same_behaviour = "changes no behaviour"
    duplicate = "the same change or prompt as another task"
    private_name = "the tests need a private name that no prompt would give"
    gives_away = "the prompt would give the fix away"
    unreadable = "its files cannot be read"
    setup = "its dependencies cannot be installed"
    no_run = "its tests do not run"
    already_passes = "its tests pass without the fix"
    still_fails = "its tests fail with the fix too"
    flaky = "its tests are flaky"


class Rejected(Exception):
    def __init__(self, reason: Reason, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


def screen_paths(commit: Commit) -> None:
    if not commit.parent:
        raise Rejected(Reason.no_parent)
    if not commit.code:
        raise Rejected(Reason.no_code)
    if not commit.tests:
        raise Rejected(Reason.no_tests)
    if re.match(r"(?i)revert\b", commit.subject):  # an earlier release is its solution
        raise Rejected(Reason.revert)
    if len(commit.code) > MAX_FILES or len(commit.paths) > MAX_PATHS:
        raise Rejected(Reason.too_large, f"{len(commit.paths)} files")


def screen_code(change: Change) -> None:
    changed = change.added_code + change.removed_code
    if len(changed) > MAX_LINES:
        raise Rejected(Reason.too_large, f"{len(changed)} lines of code")
    if all(old == new for old, new in change.code):
        raise Rejected(Reason.same_behaviour, "only comments, layout or annotations")
    if changed and all(_VERSION.fullmatch(line) and re.search(r"\d\.\d", line) for line in changed):
        raise Rejected(Reason.same_behaviour, "only the version")
    if not change.added(change.commit.tests):
        raise Rejected(Reason.no_tests, "it only takes from them")


def screen_prompt(said: str, interface: Interface) -> None:
    if unsaid := [name for name in interface.private if name not in said]:
        raise Rejected(Reason.private_name, ", ".join(unsaid))
    if not said:
        raise Rejected(Reason.gives_away, "its message says nothing else")


# Finds a mined task's tests with the real grader, and keeps those that behave the same twice.

# Other releases of its dependencies may mend these.
OF_THE_ENVIRONMENT = (Reason.setup, Reason.no_run, Reason.still_fails)
_LOCKS = ("uv.lock", "poetry.lock", "package-lock.json", "pnpm-lock.yaml")


class Tests(NamedTuple):
    to_fix: list[str]
    to_keep: list[str]
    flaky: list[str]
    unrun: list[str]  # files
    seconds: float


def days_to_try(change: Change) -> list[date | None]:
    """For `dependencies_as_of`. The commits of a quarter share the first, and so an environment.
    Today comes last, as a dependency may by now hold a fixed copy of the project."""
    project, day = Project(change.before.files), change.commit.day
    if project.files.keys() & _LOCKS or not (project.is_python or project.is_node):
        return [None]
    return list(dict.fromkeys([date(day.year, (day.month - 1) // 3 * 3 + 1, 1), day, None]))


async def validated_tests(task: Task, change: Change, sandbox: Sandboxing) -> Tests:
    """Raises Rejected, or SandboxFault where the fault is not the commit's."""
    try:
        return await _validate(task, change, sandbox)
    except (SandboxFault, GraderFault) as fault:
        said = " ".join(fault.what.split())
        if fault.kind == "nothing-fails":
            raise Rejected(Reason.already_passes) from None
        if fault.kind == "setup":
            raise Rejected(Reason.setup, said) from None
        if fault.kind == "no-index":
            raise SandboxFault(str(fault)) from None
        if isinstance(fault, SandboxFault):
            raise
        raise Rejected(Reason.no_run, said) from None


async def _validate(task: Task, change: Change, sandbox: Sandboxing) -> Tests:
    assert task.workspace
    key = cast(RepoKey, task.key)
    expected = await expected_tests(task.workspace, key, sandbox)
    tests = fairness.Tests(change)
    fates = {name: tests.fate(name) for name in (*expected.to_fix, *expected.to_keep)}

    def is_evidence(name: str) -> bool:
        """An old test that merely fails to load, or was only moved, shows nothing new."""
        file = name.partition("::")[0]
        may_differ = file in change.commit.tests or tests.rests_on_changed_data(name)
        is_old = fates[name] in (Fate.kept, Fate.edited)
        if is_old and name in expected.unloaded:
            return False
        return may_differ or fates[name] != Fate.kept

    if not (to_fix := list(filter(is_evidence, expected.to_fix))):
        if expected.unloaded.issuperset(expected.to_fix):
            raise Rejected(Reason.same_behaviour, "its old tests only fail to load without the fix")
        raise Rejected(Reason.already_passes, "only tests that it left alone fail at first")
    is_stated = any(fates[name] in (Fate.added, Fate.edited) for name in to_fix)
    # The agent cannot see a test that the commit adds or tightens, so it may rightly break one.
    old = {name for name in expected.to_keep if fates[name] == Fate.kept}
    if unknown := {name for name in expected.to_keep if fates[name] == Fate.unknown}:
        own = replace(key, hidden=Tree())
        before = await run_suite(task.workspace, own, {}, sandbox, expected.timeout, plant=False)
        old |= {name for name in unknown & before.outcomes.keys() if not tests.has_a_new_case(name)}
    to_keep = [name for name in expected.to_keep if name in old]

    async def passing(answer: Tree) -> set[str]:
        grade = await grade_changes(task, changes_from(task, answer), sandbox)
        return {result.name for result in grade.results if result.score}

    solved = await passing(key.solution or Tree())
    if solved.isdisjoint(to_fix):
        raise Rejected(Reason.still_fails, to_fix[0])
    untouched = [await passing(Tree())]
    # An old test that starts to pass may have done so by chance, so it gets two more rounds.
    for _ in range(0 if is_stated else 2):
        solved &= await passing(key.solution or Tree())
        untouched.append(await passing(Tree()))
    steady = (solved & {*to_fix}).difference(*untouched)
    if not steady:
        raise Rejected(Reason.flaky, to_fix[0])
    kept = solved & (set.intersection(*untouched) | expected.unloaded)
    return Tests(
        [name for name in to_fix if name in steady],
        [name for name in to_keep if name in kept],
        sorted(({*to_fix} - steady) | ({*to_keep} - kept)),
        tests.unrun(expected.passed),
        expected.seconds,
    )
