"""The tests that must start passing and keep passing, found by running the repo with its hidden
tests: untouched, and with its solution."""

import asyncio
from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from benchmaker.errors import suggestion
from benchmaker.grading.grader import GraderFault
from benchmaker.repos.key import RepoKey
from benchmaker.repos.pristine import defined_tests, is_test_code, rewritten_tests
from benchmaker.repos.suite import SuiteRun, by_short_name, run_suite
from benchmaker.sandbox.engine import once
from benchmaker.sandbox.process import CANNOT_START
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Workspace
from benchmaker.spec.tree import Tree
from benchmaker.workspace.files import against

States = dict[str, str]  # by test: passed, failed or skipped


class Expected(NamedTuple):
    to_fix: list[str]
    to_keep: list[str]
    timeout: float
    left_out: list[str]  # they fail with the solution too
    unloaded: frozenset[str]  # of both lists: their hidden file does not load before the fix
    planted: bool  # whether the planted test runs
    plant_in_scripts: bool  # whether the JavaScript tests bear being added to
    passed: list[str]  # in any of its runs
    seconds: float  # that the longest whole run took


async def expected_tests(workspace: Workspace, key: RepoKey, sandbox: Sandboxing) -> Expected:
    """Found once for each task in a process, so all its trials are held to the same lists."""
    task = await asyncio.to_thread(
        lambda: (workspace.identity, key.identity, key.reading, repr(sandbox.settings()))
    )
    return await once(task, lambda: _find(workspace, key, sandbox))


async def _find(workspace: Workspace, key: RepoKey, sandbox: Sandboxing) -> Expected:
    testing, plant = key.testing, True

    async def run(tests: RepoKey, answer: Tree) -> SuiteRun:
        changes = against(workspace.files, answer.changes)
        return await run_suite(workspace, tests, changes, sandbox, testing.test_timeout, plant)

    first = await run(key, Tree())
    if first.scripts_planted and first.broke and not first.finished.limit:
        plant = False  # a linter in the command, say, may object to the added lines
        first = await run(key, Tree())
    if first.forged:
        raise GraderFault(f"On the untouched repo, {first.forged}; list it under `editable`.")
    whole = workspace.files | key.hidden
    unloaded = _unloaded(first, whole.files)
    solved = None
    is_unclear = unloaded or first.broke or testing.fail_to_pass is None
    if key.solution and is_unclear and not _never_started(first):
        solved = await run(key, key.solution)
    states, left_out = _with_solution(first, solved)
    if testing.fail_to_pass and states:  # a listed test that the solution fails is its fault
        states |= dict.fromkeys(left_out, "failed")
    if not states:
        states, left_out = _without_solution(first, unloaded, whole, key), []
    if key.hidden and (unseen := states.keys() - first.outcomes.keys()):
        before = await run(replace(key, hidden=Tree()), Tree())
        old = _unchanged(unseen, _states(before), workspace.files, key.hidden)
        # Where no test is new, getting the old ones to load is the task.
        if testing.fail_to_pass or "failed" in {states[name] for name in states.keys() - old}:
            states |= dict.fromkeys(old, "passed")
    if first.driven and not testing.fail_to_pass:
        _refuse_idle(key.hidden, by_short_name([*states, *left_out]))
    to_fix, to_keep = _lists(states, key, first.outcomes.keys(), bool(first.broke or unloaded))
    runs = [one for one in (first, solved) if one and not one.finished.limit]
    return Expected(
        to_fix,
        to_keep,
        # A suite that only just fits its time would fail at random.
        max([testing.test_timeout, *(3 * one.finished.seconds for one in runs)]),
        [] if testing.fail_to_pass else left_out,
        frozenset([*to_fix, *to_keep]) - first.outcomes.keys(),
        first.driven or any(one.planted for one in runs),
        plant,
        [name for one in runs for name, state in _states(one).items() if state == "passed"],
        max((one.finished.seconds for one in runs), default=0),
    )


def _states(run: SuiteRun) -> States:
    return {name: outcome.state for name, outcome in run.outcomes.items()}


def _unloaded(run: SuiteRun, files: Container[str]) -> list[str]:
    """A file that cannot be loaded is reported as one failed test."""
    paths = [name for name, state in _states(run).items() if state == "failed" and name in files]
    for path in paths:
        if "unique basename" in run.outcomes[path].detail:
            raise GraderFault(f"pytest cannot load {path} beside its namesake; rename one of them.")
    return paths


def _with_solution(first: SuiteRun, solved: SuiteRun | None) -> tuple[States, list[str]]:
    """Each test's state at first, and those left out. Nothing where the solution mends nothing."""
    if not solved or solved.broke or solved.forged:
        return {}, []
    before, after = _states(first), _states(solved)
    states = {name: before.get(name, "failed") for name in after if after[name] == "passed"}
    if "failed" not in states.values():
        return {}, []
    # What the solution breaks stays, and is held against it.
    states |= {name: state for name, state in before.items() if state == "passed"}
    failing = [name for name, state in after.items() if state == "failed"]
    return states, [name for name in failing if name not in states]


def _without_solution(run: SuiteRun, unloaded: list[str], whole: Tree, key: RepoKey) -> States:
    listed, files, states = key.testing.fail_to_pass, whole.files, _states(run)
    if run.broke and run.driven and "while loading conftest" in run.finished.stderr:
        unloaded = [path for path in files if is_test_code(path) and path.endswith(".py")]
        states = dict.fromkeys(unloaded, "failed")
    elif run.broke and (not listed or _never_started(run)):
        fix = "" if _never_started(run) else "If that is the bug, list `fail_to_pass`."
        raise GraderFault(f"On the untouched repo, {run.broke}", fix=fix)
    for path in unloaded:
        if tests := defined_tests(files[path].content) if path.endswith(".py") else []:
            del states[path]
            states.update({f"{path}::{test}": "failed" for test in tests})
        elif not (path.endswith(".py") or listed):
            raise GraderFault(f"{path} does not load at first, so list `fail_to_pass`.")
    return states


def _unchanged(names: set[str], before: States, original: Tree, hidden: Tree) -> set[str]:
    """Those that passed in the repo's own version of their file, and still test the same."""
    rewritten = {
        f"{path}::{test}"
        for path, file in hidden.files.items()
        if path.endswith(".py") and path in original.files
        for test in rewritten_tests(original.files[path].content, file.content)
    }
    cases = by_short_name(before)
    passed = (n for n in names if {before[case] for case in cases.get(n, ())} == {"passed"})
    return {name for name in passed if name.partition("[")[0] not in rewritten}


def _lists(
    states: States, key: RepoKey, seen: Container[str], has_unseen: bool
) -> tuple[list[str], list[str]]:
    """As the task gives them, or else derived. Only tests that were `seen` can contradict it."""
    index = by_short_name(states)

    def chosen(field: str, entries: tuple[str, ...] | None, passing: bool) -> list[str]:
        if entries is None:
            wanted = "passed" if passing else "failed"
            return [name for name, state in states.items() if state == wanted]
        names = []
        for entry in entries:
            if entry not in index and not has_unseen:
                raise GraderFault(f"{field}: no test is `{entry}`; {suggestion(entry, index)}")
            cases = index.get(entry, [])
            found = [name for name in cases if (states[name] == "passed") == passing]
            if cases and not found and all(name in seen for name in cases):
                does = "does not pass" if passing else "already passes"
                raise GraderFault(f"{field}: `{entry}` {does} on the untouched repo; remove it.")
            names += found or cases or [entry]
        return list(dict.fromkeys(names))

    to_keep = chosen("pass_to_pass", key.testing.pass_to_pass, passing=True)
    to_fix = chosen("fail_to_pass", key.testing.fail_to_pass, passing=False)
    if key.testing.fail_to_pass:
        fixed = set(to_fix)
        to_keep = [name for name in to_keep if name not in fixed]
    if not to_fix:
        raise GraderFault(
            "No test fails on the untouched repo; add one that the task must fix.", "nothing-fails"
        )
    return to_fix, to_keep


def _refuse_idle(hidden: Tree, seen: Container[str]) -> None:
    """Hidden tests that never run would let a hard-coded answer through."""
    files = {path: file for path, file in hidden.files.items() if path.endswith(".py")}
    tests = [
        path for path, file in files.items() if is_test_code(path) and defined_tests(file.content)
    ]
    if idle := [path for path in tests if path not in seen]:
        raise GraderFault(
            f"pytest does not run hidden/{idle[0]}; put it where the repo's own tests are, "
            "or list `fail_to_pass`."
        )


def _never_started(run: SuiteRun) -> bool:
    no_pytest = "No module named" in run.finished.stderr and "pytest" in run.finished.tail[-30:]
    return run.finished.status in CANNOT_START or no_pytest
