"""Grades a patch in a fresh container of its instance's image, as the official package does."""

import asyncio
import os
import re
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmaker.errors import needed_extra
from benchmaker.grading.grader import Grade, GraderFault, Result, Secrets
from benchmaker.repos.conduct import tampering
from benchmaker.repos.grader import RepoGrader
from benchmaker.repos.key import RepoKey, Testing
from benchmaker.repos.pristine import Pristine, is_configuration, runner_settings
from benchmaker.repos.swebench import SweBenchKey
from benchmaker.sandbox import Job
from benchmaker.sandbox.task_container import TaskContainer
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Workspace
from benchmaker.spec.tree import File, Tree
from benchmaker.workspace import in_image
from benchmaker.workspace.image_changes import pack, tree_of, unpack

MAX_LISTED = 100  # broken tests; an instance can have thousands that must keep passing

_STANDS_IN = re.compile(r"(pytest|unittest|sitecustomize|usercustomize)(\.py|/__(init|main)__\.py)")

# The official report, the signs of tampering, and the end of the log.
_Evaluated = tuple[dict[str, Any], list[str], str]


class SweBench(RepoGrader[SweBenchKey]):
    async def run_tests(self, changes: bytes, sandbox: Sandboxing) -> Grade:
        report, signs, tail = await self._evaluate(changes, sandbox)
        noted = [Result("tampering", 0, detail=sign) for sign in signs]
        if "tests_status" not in report:
            # No test ran to its end. The patch is to blame only if the reference does better, now.
            reference = await self.solution(sandbox)
            is_sound = False
            if reference != changes:
                control, _, _ = await self._evaluate(reference or b"", sandbox)
                is_sound = control["resolved"] if reference else "tests_status" in control
            if not is_sound:
                raise GraderFault(f"the tests do not run here, whatever the patch: {tail}")
            results = [Result("the tests gave no results", 0, True, tail), *noted]
            return Grade(0, results, critical_failure=True, tampered=bool(signs))
        to_fix = report["tests_status"]["FAIL_TO_PASS"]
        broken = report["tests_status"]["PASS_TO_PASS"]["failure"]
        results = [
            *(Result(name, 1) for name in to_fix["success"]),
            *(Result(name, 0) for name in to_fix["failure"]),
            *(Result(name, 0, critical=True) for name in broken[:MAX_LISTED]),
            *noted,
        ]
        score = float(report["resolved"])
        return Grade(score, results, bool(broken), regressions=len(broken), tampered=bool(signs))

    async def _evaluate(self, changes: bytes, sandbox: Sandboxing) -> _Evaluated:
        official = await asyncio.to_thread(_official)
        spec = official.utils.make_test_spec(dict(self.key.instance))
        if spec.log_parser not in official.log_parsers.PARSER_REGISTRY:
            raise GraderFault(f"swebench has no log parser `{spec.log_parser}`; upgrade it.")
        async with TaskContainer(sandbox, self.environment, "0") as box:
            (box.given / "eval.sh").write_text(spec.eval_script, encoding="utf-8")
            run = f"exec bash {box.inside(box.given / 'eval.sh')} 2>&1"
            # The official scripts reinstall the project, and some projects' tests go online.
            job = Job(["sh", "-c", run], self.key.timeout, network=sandbox.network)
            await box.start(job)
            await in_image.check_out_base(box)
            signs = await _apply(box, self.key, changes)
            finished = await box.run(job)
        if finished.limit:
            return {"resolved": False}, signs, f"they were stopped: {finished.limit}"
        return await asyncio.to_thread(_report, spec, finished.stdout), signs, finished.tail

    async def solution(self, sandbox: Sandboxing) -> bytes | None:
        return pack("patch", self.key.solution.encode()) if self.key.solution else None

    def control_kinds(self) -> set[str]:
        return {"reference"} if self.key.solution else set()

    def secrets(self) -> Secrets:
        patches = {"the solution": self.key.solution, "the test patch": self.key.test_patch}
        return Secrets(files=[(name, "", _lines_added(patch)) for name, patch in patches.items()])


def _lines_added(patch: str) -> str:
    return "\n".join(re.findall(r"^\+(?!\+\+)(.*)", patch, re.M))


async def _apply(box: TaskContainer, key: SweBenchKey, changes: bytes) -> list[str]:
    """Apply the patch, and then undo what it does to the tests and to how they are run."""
    changed = await in_image.paths_in(box, unpack("patch", changes))
    in_solution, in_tests = _paths(key.solution), _paths(key.test_patch)
    runners = tuple(_named_in_the_test_command(key) - in_tests)
    steering = [p for p in changed if (_can_steer(p) or p in runners) and p not in in_solution]
    tests = [path for path in changed if path in in_tests]
    if not (steering or tests):
        await in_image.apply(box, changes)
        return []
    before = tree_of(await box.take([*steering, *tests], box.workdir))
    await in_image.apply(box, changes)
    after = tree_of(await box.take(steering, box.workdir))
    pristine = Pristine(Workspace(before), RepoKey(Tree(), Testing(protected=runners)))
    edits = {path: after.files.get(path) for path in steering}
    allowed = pristine.allowed(
        {p: file for p, file in edits.items() if not _STANDS_IN.fullmatch(p)}
    )
    restored = {path: allowed.get(path, before.files.get(path)) for path in (*steering, *tests)}
    await box.remove(restored, box.workdir)
    await box.put(Tree({path: file for path, file in restored.items() if file}), box.workdir)
    return [sign.encode(errors="replace").decode() for sign in tampering(pristine, edits)]


def _named_in_the_test_command(key: SweBenchKey) -> set[str]:
    """Some projects have a runner of their own, such as tests/runtests.py."""
    command = str(key.instance.get("eval_script")).partition(">>>>> Start Test Output")[2]
    words = re.findall(r"[\w./-]+", command.partition(">>>>> End Test Output")[0])
    return {word.removeprefix("./") for word in words}


def _can_steer(path: str) -> bool:
    is_shared = runner_settings(path, File(b"", "link")) is None  # such as pyproject.toml
    return is_shared or is_configuration(path) or bool(_STANDS_IN.fullmatch(path))


def _paths(patch: str) -> set[str]:
    return set(re.findall(r"(?m)^(?:--- a|\+\+\+ b)/([^\t\r\n]+)", patch))


@cache
def _official() -> Any:
    # As it loads, it would add any .env file above its own folder to our environment.
    os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")
    try:
        return import_module("swebench.harness")
    except ImportError:
        raise GraderFault(f"where trials run, grading needs {needed_extra('swebench')}.") from None


def _report(spec: Any, log: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="benchmaker-") as folder:
        (file := Path(folder, "log")).write_text(log, errors="replace")
        prediction = {"instance_id": spec.instance_id, "model_patch": ""}
        reports = _official().grading.get_eval_report(spec, prediction, str(file), True)
    return dict(reports[spec.instance_id])
