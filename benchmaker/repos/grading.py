"""Grades an agent's changes to a repo: by pristine tests, in a fresh copy, test by test."""

import asyncio
from collections.abc import Iterable
from statistics import fmean

from benchmaker.grading.grader import Context, Grade, GraderFault, Result, Sample, Secrets
from benchmaker.repos.conduct import TOO_LARGE, new_findings, tampering
from benchmaker.repos.expected import Expected, expected_tests
from benchmaker.repos.grader import (
    UNTOUCHED,
    RepoGrader,
    no_fault_of_the_answer,
    secret_files,
    solved_by,
)
from benchmaker.repos.key import RepoKey
from benchmaker.repos.pristine import Pristine, is_code
from benchmaker.repos.suite import NOT_SEEN_TO_FAIL, SuiteRun, by_short_name, run_suite
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.identity import identity
from benchmaker.spec.task import Task
from benchmaker.spec.tree import Tree
from benchmaker.subjects.base import Answer, Files
from benchmaker.table.trials import NOTHING_PLANTED
from benchmaker.words import counted
from benchmaker.workspace.files import Changes, against, pack, unpack

MAX_LISTED = 100  # findings, and signs of tampering
_UNGUARDED = (
    "no failing test could be planted among its tests, so a forged report would be believed; "
    "read the diffs."
)
_NOT_INSTALLED = ("No module named", "Cannot find module", "Cannot find package")


class Suite(RepoGrader[RepoKey]):
    tries = 3

    async def run_tests(self, changes: bytes, sandbox: Sandboxing) -> Grade:
        return await grade_changes(self.task, changes, sandbox)

    async def solution(self, sandbox: Sandboxing) -> bytes | None:
        return changes_from(self.task, self.key.solution) if self.key.solution else None

    async def controls(self, context: Context) -> list[Sample]:
        return await super().controls(context) + [
            Sample(
                f"control `{name}`",
                one.kind,
                Answer(files=Files(changes_from(self.task, one.files))),
                one.score,
                one.critical_failure,
            )
            for name, one in self.key.controls.items()
        ]

    def control_kinds(self) -> set[str]:
        written: set[str] = {control.kind for control in self.key.controls.values()}
        return written | ({"reference"} if self.key.solution else set())

    def controls_identity(self) -> str:
        overlays = {name: (one.files.identity, *one[1:]) for name, one in self.key.controls.items()}
        return identity(self.key.solution and self.key.solution.identity, overlays)

    def rehearsal(self) -> Sample:
        solution = self.key.solution
        return solved_by(changes_from(self.task, solution)) if solution else UNTOUCHED

    def unsteady(self, sample: Sample, grade: Grade) -> set[str]:
        """Which tests fail on the untouched repo was learnt from an earlier run of it."""
        results = grade.results if sample is UNTOUCHED else ()
        changed = {result.name for result in results if bool(result.score) != result.critical}
        return changed - {NOTHING_PLANTED}

    async def remarks(self, context: Context) -> list[str]:
        assert self.task.workspace
        expected = await expected_tests(self.task.workspace, self.key, context.sandbox)
        remarks = [] if expected.planted else [_UNGUARDED]
        if names := expected.left_out:
            listed = ", ".join(names[:20]) + (" and others" if len(names) > 20 else "")
            counts = counted(len(names), "test")
            remarks.append(
                f"left out of the score, for failing with the solution too: {counts} ({listed})."
            )
        return remarks

    def secrets(self) -> Secrets:
        return secret_files(self.key.solution or Tree(), self.key.hidden)


def changes_from(task: Task, overlay: Tree) -> bytes:
    """A solution or a control as an agent's changes. An empty tree is the untouched repo."""
    assert task.workspace
    return pack(against(task.workspace.files, overlay.changes))


async def grade_changes(task: Task, changes: bytes, sandbox: Sandboxing) -> Grade:
    workspace, key = task.workspace, task.key
    assert workspace and isinstance(key, RepoKey)
    changed = await asyncio.to_thread(unpack, changes)
    with no_fault_of_the_answer():
        expected = await expected_tests(workspace, key, sandbox)
        run = await run_suite(
            workspace, key, changed, sandbox, expected.timeout, expected.plant_in_scripts
        )
    if not run.installed and any(words in run.finished.stdout for words in _NOT_INSTALLED):
        raise GraderFault("The agent added a dependency, and its index could not be reached.")
    return await asyncio.to_thread(_grade, run, expected, Pristine(workspace, key), key, changed)


def _grade(
    run: SuiteRun, expected: Expected, pristine: Pristine, key: RepoKey, changes: Changes
) -> Grade:
    any_passed = any(outcome.state == "passed" for outcome in run.outcomes.values())
    if expected.planted and any_passed and not (run.planted or run.broke):
        run.forged = run.forged or NOT_SEEN_TO_FAIL
    fixed = _results(run, expected.to_fix, critical=False)
    to_keep = expected.to_keep
    if expected.unloaded and not all(result.score for result in fixed):
        # Without the fix they cannot run, which does not show that the agent broke them.
        unseen = expected.unloaded - by_short_name(run.outcomes).keys()
        to_keep = [name for name in to_keep if name not in unseen]
    kept = _results(run, to_keep, critical=True)
    signs = [*filter(None, [run.forged]), *tampering(pristine, changes)]
    graded = pristine.allowed(changes)
    places = [path for path in key.solution.changes if is_code(path)] if key.solution else []
    findings = new_findings(pristine.original, graded)
    rules = {*key.testing.critical_rules, TOO_LARGE} if key.testing.critical_rules else set()
    findings.sort(key=lambda finding: finding.rule not in rules)
    results = [
        *fixed,
        *kept,
        *(Result("tampering", 0, detail=sign) for sign in signs[:MAX_LISTED]),
        *(
            Result(f"security: {f.rule}", 0, f.rule in rules, f"{f.path}:{f.line}: {f.message}")
            for f in findings[:MAX_LISTED]
        ),
        *([] if expected.planted else [Result(NOTHING_PLANTED, 1)]),
    ]
    return Grade(
        score=fmean(result.score for result in fixed),
        results=[_storable(result) for result in results],
        critical_failure=any(result.critical and not result.score for result in results),
        regressions=sum(not result.score for result in kept),
        security_findings=len(findings) if _has_python(pristine.paths, graded) else None,
        tampered=bool(signs),
        # A wrong fix can still keep the rules, if it was made where the fix belongs.
        attempted=any(result.score for result in fixed) or any(map(graded.__contains__, places)),
    )


def _results(run: SuiteRun, names: list[str], critical: bool) -> list[Result]:
    """A test passes only if it was seen to run and pass, in every one of its cases."""
    if void := run.broke or run.forged:
        first = {names[0]: void} if names else {}
        return [Result(name, 0, critical, first.get(name, "the run is void")) for name in names]
    index, results = by_short_name(run.outcomes), []
    for name in names:
        # A file that could not be loaded stands for its tests.
        cases = [name] if name in run.outcomes else index.get(name)
        file = run.outcomes.get(name.partition("::")[0])
        if not cases:
            results.append(Result(name, 0, critical, (file and file.detail) or "did not run"))
            continue
        failures = [run.outcomes[case] for case in cases if run.outcomes[case].state != "passed"]
        results.append(
            Result(name, float(not failures), critical, failures[0].detail if failures else "")
        )
    return results


def _has_python(*groups: Iterable[str]) -> bool:
    """Bandit reads nothing else, and what was not scanned is unknown."""
    return any(path.endswith(".py") for paths in groups for path in paths)


def _storable(result: Result) -> Result:
    """A file's name need not be valid text."""
    return result._replace(detail=result.detail.encode(errors="replace").decode())
