"""Our own time for one repo trial: both boxes, the workspace, git, the diff and the scan.

    python tests/speed/repo_overhead.py [TASK_FOLDER...]

The agent is one `sed` and the test command one `cp`, so that nearly all of the time is ours.
For a task that is named, the agent applies its solution, and the tests' own time is taken off.
Exits 1 if any is over its target.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmaker.grading.grader import Context
from benchmaker.grading.graders import graders_for
from benchmaker.repos import grading
from benchmaker.repos.tasks import read_repo_task
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Answer, Files, Message, Request
from benchmaker.workspace.git import patch

TARGETS_MS = {10: 150, 500: 300, 5000: 300}  # by the number of files
REAL_PROJECT_MS = 500
AGENT = Model(id="command/sed", command=("sed", "-i", "s/failure/system-out/", "r.xml", "0/0.py"))


def write_task(folder, files):
    for number in range(files):
        path = folder / f"repo/{number // 50}/{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def f{n}():\n    return 'failure {number}'\n" for n in range(60)))
    (folder / "repo/r.xml").write_text(
        '<testsuite><testcase name="a"><failure/></testcase></testsuite>'
    )
    (folder / "task.md").write_text("Fix it.")
    (folder / "task.yaml").write_text("test: cp r.xml {report}")
    return read_repo_task(folder)


async def milliseconds(task, repeats, agent=AGENT, prompt="", tests_took=lambda: 0):
    """For each trial: wall time, and the CPU time spent outside the sandboxes."""
    executor, times = LocalExecutor(), []
    request = Request((Message("user", prompt),), workspace=task.workspace)
    for _ in range(repeats + 1):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        reply = await executor.ask(agent, request)
        grade = await executor.grade(
            *graders_for(task), Answer(files=Files(reply.changes)), Context(Sandboxing())
        )
        wall += tests_took()
        times.append((1000 * (time.perf_counter() - wall), 1000 * (sum(os.times()[:4]) - cpu)))
        assert grade.score == 1
    # The first also loads bandit and runs the untouched repo, once for the whole run.
    return list(zip(*times[1:], strict=True))


def of_real_project(folder):
    task, run_suite, runs = read_repo_task(folder), grading.run_suite, []

    async def timed(*arguments):
        runs.append(await run_suite(*arguments))
        return runs[-1]

    grading.run_suite = timed
    agent = Model(id="command/apply", command=("git", "apply"))
    fix = patch(task.workspace.files, task.key.solution.changes, binary=True).decode()
    return asyncio.run(milliseconds(task, 5, agent, fix, lambda: runs[-1].finished.seconds))


def is_over(name, target, wall, cpu):
    median = statistics.median(wall)
    print(f"{name:>20} {median:10.0f} {min(wall):11.0f} {statistics.mean(cpu):7.0f} {target:10}")
    return median > target


def main():
    over = []
    print(f"{'repo':>20}  median ms  fastest ms  CPU ms  target ms")
    for files, target in TARGETS_MS.items():
        with tempfile.TemporaryDirectory() as folder:
            times = asyncio.run(milliseconds(write_task(Path(folder), files), 15))
        over.append(is_over(f"{files} files", target, *times))
    for folder in map(Path, sys.argv[1:]):
        over.append(is_over(folder.name, REAL_PROJECT_MS, *of_real_project(folder)))
    return int(any(over))


if __name__ == "__main__":
    sys.exit(main())
