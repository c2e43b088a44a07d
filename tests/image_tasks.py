"""Small SWE-bench instances and Harbor tasks of our own, in the formats of the real ones."""

import asyncio
import json

from benchmaker.grading.grader import Context
from benchmaker.grading.graders import graders_for
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Answer, Files, Message, Request
from tests.podman_support import IMAGE

PODMAN = Sandboxing(kind="podman")
SKILL = "---\nname: sums\ndescription: Adds up.\n---\nThe total is forty-two.\n"
TEST_SH = """#!/bin/bash
if [ "$(cat /app/total)" = 42 ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
"""
HARBOR = {
    "instruction.md": "<!-- canary GUID 0 -->\n\nWrite  the total to /app/total.\n",
    "task.toml": '[metadata]\ndifficulty = "easy"\ncategory = "sums"\n[agent]\ntimeout_sec = 90.0\n'
    '[environment]\nmemory = "1G"\ncpus = 1\n',
    "environment/Dockerfile": f"FROM {IMAGE}\nCOPY . /app/\nCOPY skills /root/.claude/skills\n"
    "WORKDIR /app\n",
    "environment/numbers": "40\n2\n",
    "environment/old/notes": "stale\n",
    "environment/skills/sums/SKILL.md": SKILL,
    "tests/test.sh": TEST_SH,
    "solution/solve.sh": "echo 42 > total\n",
}


def instance(number=1, **columns):
    return {
        "instance_id": f"acme__calc-{number}",
        "repo": "acme/calc",
        "base_commit": "0" * 40,
        "problem_statement": "add  subtracts.",
        "hints_text": "a hint from after the fix",
        "FAIL_TO_PASS": json.dumps(["tests/test_add.sh"]),
        "PASS_TO_PASS": json.dumps(["tests/test_neg.sh"]),
        "version": 1.0,
        "difficulty": "<15 min fix",
        "image": "localhost/calc",
        "eval_script": "#!/bin/bash\ntrue\n",
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        **columns,
    }


def write_instances(file, instances):
    file.write_text("".join(json.dumps(one) + "\n" for one in instances))
    return file


def answer(task, script, arm=None, changes=None, **settings):
    """The reply of an agent that is this shell script."""
    given = {"id": "command/script", "command": ["sh", "-c", script], "sandbox": PODMAN}
    request = Request(
        (Message("user", task.prompt),),
        arm=arm or Arm("bare"),
        workspace=task.workspace,
        changes=changes,
    )
    return asyncio.run(LocalExecutor().ask(Model.model_validate(given | settings), request))


def grade(task, changes):
    (grader,) = graders_for(task)
    return asyncio.run(grader.grade(Answer(files=Files(changes)), Context(PODMAN)))
