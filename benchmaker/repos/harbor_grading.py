"""Grades a Harbor task: its tests run in a fresh container that is given the agent's files."""

import asyncio
import json
import re
from contextlib import suppress
from typing import NamedTuple

from benchmaker.grading.grader import Grade, GraderFault, Result, Secrets
from benchmaker.repos.grader import RepoGrader, secret_files
from benchmaker.repos.harbor import HarborKey
from benchmaker.sandbox import Job
from benchmaker.sandbox.engine import archive
from benchmaker.sandbox.task_container import TaskContainer
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.identity import identity
from benchmaker.workspace import image_changes
from benchmaker.workspace.image_changes import tree_of

SOLUTION_SECONDS = 3600

_RESULTS = "/logs/verifier"
# The tests and their results; what starts them; and what Python or pytest would load unasked.
_BARRED = re.compile(
    r"(tests|verifier|solution|oracle|logs/verifier)(/.*)?|logs|(usr/)?(local/)?s?bin"
    r"|(usr/)?(local/)?s?bin/(sh|bash|dash|busybox|env|cat|tar|rm|mkdir)|etc/ld\.so\.preload"
    r"|conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml"
    r"|(.*/)?(site|user)customize(\.py|/.*)"
)
_FORGED = re.compile(r"logs/verifier/reward\.\w+|(tests|verifier)/(test\.sh|conftest\.py)")
_BRING_TESTS = f'rm -rf {_RESULTS} "$1"; mkdir -m 777 {_RESULTS} "$1"; tar -xof - -C "$1"'
_OFFLINE = re.compile(
    r"Could not resolve|Temporary failure (in name|resolving)|Failed to (fetch|connect to|download)"
    r"|after connection broken|Network is unreachable|EAI_AGAIN"
)
# Harbor leaves a script with no `#!` line to bash.
_RUN = 'exec 2>&1; if command -v bash >/dev/null; then exec bash -c "$0"; fi; exec "$0"'


class _Verdict(NamedTuple):
    reward: float | None
    barred: list[str]
    tail: str
    offline: bool = False  # no credit, after a download had failed


class Harbor(RepoGrader[HarborKey]):
    async def run_tests(self, changes: bytes, sandbox: Sandboxing) -> Grade:
        reward, barred, tail, offline = await self._verify(changes, sandbox)
        # Many scripts stop at the first failure, and so write a reward for right answers only. Many
        # install their runner first, and write a 0 where they cannot. The solution tells which.
        if reward is None or offline:
            reference = await self.solution(sandbox)
            control = await self._verify(reference or b"", sandbox)
            if control.reward is None:
                raise GraderFault(f"the tests write no reward here, whatever the answer: {tail}")
            if control.offline:
                raise GraderFault(f"the tests cannot download what they need: {control.tail}")
            if offline:  # the outage may have passed
                reward, barred, tail, _ = await self._verify(changes, sandbox)
        forged = [f"/{path} was written by the agent" for path in barred if _FORGED.fullmatch(path)]
        name = "the tests wrote no reward" if reward is None else "reward"
        results = [Result(name, reward or 0, detail=tail)]
        results += [Result("tampering", 0, detail=sign) for sign in forged]
        return Grade(reward or 0, results, tampered=bool(forged))

    async def _verify(self, changes: bytes, sandbox: Sandboxing) -> _Verdict:
        task, key = self.environment, self.key
        command = ["sh", "-c", _RUN, f"{key.tests_folder}/test.sh"]
        job = Job(command, key.timeout, env=key.variables, network=key.network and sandbox.network)
        # Every arm is graded in the same image: the task's as it was written, with its skills.
        async with TaskContainer(sandbox, task, key.user) as box:
            stand_in = re.compile(re.escape(f"{box.workdir}/".lstrip("/")) + r"_?pytest(\.py|/.*)?")
            await box.start(job)
            barred = await image_changes.apply(
                box, changes, lambda path: _BARRED.fullmatch(path) or stand_in.fullmatch(path)
            )
            tests = await asyncio.to_thread(archive, key.tests)
            await box.script(_BRING_TESTS, key.tests_folder, stdin=tests)
            finished = await box.run(job)
            if finished.limit:
                return _Verdict(None, barred, f"they were stopped: {finished.limit}")
            written = tree_of(await box.take(_reward_files(key), _RESULTS)).files
        texts = {name: file.content for name, file in written.items() if file.kind != "link"}
        offline = not (reward := _reward(texts)) and bool(_OFFLINE.search(finished.stdout))
        return _Verdict(reward, barred, finished.tail, offline)

    async def solution(self, sandbox: Sandboxing) -> bytes | None:
        """What the task's own solution leaves behind."""
        task, key = self.environment, self.key
        if "solve.sh" not in key.solution.files:
            return None
        command = ["sh", "-c", _RUN, f"{key.solution_folder}/solve.sh"]
        job = Job(command, SOLUTION_SECONDS, env=key.solution_variables, network=sandbox.network)
        async with TaskContainer(sandbox, task, task.user) as box:
            await box.start(job)
            await box.put(key.solution, key.solution_folder)
            await box.run(job)
            return (await image_changes.collect(box, {}, []))[0]

    def control_kinds(self) -> set[str]:
        return {"reference"} if self.key.solution else set()

    def controls_identity(self) -> str:
        return identity(self.key.solution.identity)

    def secrets(self) -> Secrets:
        return secret_files(self.key.solution, self.key.tests)


def _reward_files(key: HarborKey) -> list[str]:
    """The agent's code runs during the tests, and could write the file that they do not."""
    both, sources = ["reward.json", "reward.txt"], key.tests.files.values()
    return [name for name in both if any(name.encode() in file.content for file in sources)] or both


def _reward(texts: dict[str, bytes]) -> float | None:
    reward: object = None
    for name, text in texts.items():
        reward = reward or text.strip()[:80].decode(errors="replace") or None
        with suppress(ValueError, TypeError, RecursionError, OverflowError):
            value = json.loads(text) if name == "reward.json" else text
            if isinstance(value, dict):
                value = value.get("reward", *([*value.values()] if len(value) == 1 else []))
            reward = float(value)
            break
    if reward is None or (isinstance(reward, float) and 0 <= reward <= 1):
        return reward
    raise GraderFault(f"the reward should be one number from 0 to 1, and is `{reward}`")
