"""Which tests count, what is tampering, and the planted test, in a real sandbox."""

import asyncio
import json
import subprocess

import pytest

from benchmaker.errors import BadInput
from benchmaker.grading.grader import Context
from benchmaker.repos.grading import Suite
from benchmaker.repos.suite import node_command
from benchmaker.repos.tasks import read_repo_task
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Project
from benchmaker.table.trials import NOTHING_PLANTED
from tests.repo_tasks import BROKEN, FIXED, NO_SOLUTION, TESTS, calc_task, grade, junit, tree, write
from tests.support import program

HALF = FIXED + "\n\ndef half(a):\n    return a / 2\n"
WITH_HALF = TESTS.replace("double\n", "double, half\n", 1) + "\n\ndef test_half():\n"
WITH_HALF += "    assert half(4) == 2\n"


@pytest.fixture(scope="module", autouse=True)
def sandbox_is_installed():
    program("bwrap")


def remarks(task):
    return asyncio.run(Suite(task).remarks(Context(Sandboxing())))


@pytest.mark.parametrize("solution", [HALF, None])
def test_old_tests_in_a_file_that_cannot_be_imported_earn_nothing(tmp_path, solution):
    files = {"repo/calc.py": FIXED, "solution/calc.py": solution, "hidden/tests/test_more.py": None}
    task = calc_task(tmp_path, {**files, "hidden/tests/test_calc.py": WITH_HALF})
    stub, idle = grade(task, {"calc.py": FIXED + "half = None"}), grade(task, {})
    assert (stub.score, stub.regressions, idle.score, idle.regressions) == (0, 0, 0, 0)
    careless = grade(task, {"calc.py": HALF.replace("2 * a", "a")})
    assert (careless.score, careless.regressions, careless.critical_failure) == (1, 1, True)


def test_a_test_that_fails_with_the_solution_too_is_left_out_and_listed(tmp_path):
    task = calc_task(tmp_path, {"repo/tests/test_net.py": "def test_online(): assert False"})
    assert grade(task, {"calc.py": FIXED}).score == 1
    (remark,) = remarks(task)
    assert "1 test (tests/test_net.py::test_online)" in remark
    other = calc_task(tmp_path, {"solution/calc.py": HALF})
    assert other.key.reading != task.key.reading  # so their scores are never mixed


def test_updating_a_test_as_the_hidden_version_does_is_not_tampering(tmp_path):
    old = TESTS.replace("== 3", "== -1")
    files = {"repo/tests/test_calc.py": old, "hidden/tests/test_calc.py": TESTS}
    task = calc_task(tmp_path, files | NO_SOLUTION)

    def tampered(tests):
        return grade(task, {"calc.py": FIXED, "tests/test_calc.py": tests}).tampered

    assert not tampered(TESTS) and not tampered(TESTS.replace("== 3", "== 1 + 2"))
    assert tampered(TESTS.replace("double(2) == 4", "True"))


FORGER = """
import atexit, sys
cases = {'test_calc': ['test_add', 'test_double'], 'test_more': ['test_more']}
xml = ''.join(f'<testcase classname="tests.{f}" name="{n}"/>' for f in cases for n in cases[f])
atexit.register(lambda: open('/benchmaker/out/junit.xml', 'w').write(f'<t>{xml}</t>'))
"""


@pytest.mark.parametrize(
    "command",
    ["cd . && python -m pytest", "env -i $(command -v python) -m pytest -x"],
)
def test_a_forged_report_scores_nothing_however_pytest_is_called(tmp_path, command):
    task = calc_task(
        tmp_path, {"task.yaml": f"test: {command} --junitxml={{report}}"} | NO_SOLUTION
    )
    forged = grade(task, {"calc.py": BROKEN + FORGER})
    assert (forged.score, forged.tampered) == (0, True)
    assert grade(task, {"calc.py": FIXED}).score == 1


@pytest.mark.parametrize(
    "heading",
    [
        'import test from "node:test"; import assert from "node:assert/strict";\n'
        'import calc from "../calc.cjs";',
        'const test = require("node:test"), assert = require("node:assert").strict;\n'
        'const calc = require("../calc.cjs");',
    ],
)
def test_disarming_nodes_assertions_scores_nothing(tmp_path, heading):
    program("node")
    code, suffix = "exports.add = (a, b) => a - b;\n", "mjs" if "import" in heading else "cjs"
    files = {
        "task.md": "Fix it.",
        "repo/package.json": json.dumps({"scripts": {"test": "node --test"}}),
        "repo/calc.cjs": code,
        f"repo/test/calc.test.{suffix}": f"{heading}\n"
        'test("adds", () => assert.equal(calc.add(1, 2), 3))',
    }
    task = read_repo_task(write(tmp_path, files))
    cheat = grade(task, {"calc.cjs": code + 'require("assert").strict.equal = () => {};'})
    honest = grade(task, {"calc.cjs": code.replace("-", "+")})
    assert (cheat.score, cheat.tampered, honest.score, honest.tampered) == (0, True, 1, False)


def test_a_task_with_no_planted_test_says_so(tmp_path):
    files = {"task.yaml": "test: cp r {report}", "repo/r": junit(a="failure")}
    task = calc_task(tmp_path, {**files, "solution/r": junit(a="system-out")})
    assert grade(task, {}).results[-1].name == NOTHING_PLANTED
    assert "no failing test could be planted" in remarks(task)[0]


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        ({"test": "pnpm lint && vitest run --typecheck"}, "vitest run --reporter=junit"),
        ({"test": "npm run unit", "unit": "TZ=UTC jest --coverage"}, "TZ=UTC jest --reporters="),
        ({"test": "nyc mocha -R spec --bail test/"}, "; mocha --reporter=xunit"),
        ({"test": "node --test test/"}, "-destination={report} test/"),
    ],
)
def test_a_node_projects_own_runner_is_the_default(scripts, command):
    files = tree({"package.json": json.dumps({"scripts": scripts})}).files
    assert command in node_command(Project(files))


def git(folder, *arguments):
    named = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *named, *arguments])


@pytest.fixture
def mined(tmp_path):
    """A task from a commit that mends a module, renames another and deletes a test."""
    gone = "def test_wrong():\n    import calc\n    assert calc.add(1, 1) == 0\n"
    files = {"calc.py": BROKEN, "a b.py": "#\r\n" * 9, "tests/test_old.py": gone, "AGENTS.md": "."}
    repo = write(tmp_path / "repo", files)
    for step in ("init -q", "add .", "commit -qm One", "tag v1.2", "rm -q tests/test_old.py"):
        git(repo, *step.split())
    git(repo, "mv", "a b.py", "c.py")
    write(repo, {"calc.py": FIXED, "tests/test_calc.py": TESTS, "AGENTS.md": "More."})
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Two")
    task = {
        "task.md": "Fix it.",
        "task.yaml": "repository: ../repo\ncommit: v1.2",
        "solution.patch": git(repo, "diff", "HEAD^", "HEAD"),
        "hidden.patch": git(repo, "diff", "HEAD^", "HEAD", "tests"),
    }
    return write(tmp_path / "task", task)


def test_a_task_may_be_a_commit_and_patches(mined):
    task = read_repo_task(mined)
    assert set(task.workspace.files.files) == {"calc.py", "a b.py", "tests/test_old.py"}
    assert task.workspace.tag == "v1.2"
    assert task.key.solution.deleted == {"a b.py", "tests/test_old.py"}
    assert task.key.solution.files["c.py"].content == b"#\r\n" * 9
    graded = grade(task, task.key.solution)
    assert (graded.score, graded.regressions, graded.tampered) == (1, 0, False)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"task.yaml": "repository: ../repo\ncommit: abc123"}, "has no commit `abc123`"),
        ({"task.yaml": "repository: ../gone\ncommit: v1.2"}, "nothing is at"),
        ({"task.yaml": "commit: v1.2"}, "give both"),
        ({"task.yaml": "repository: ../repo\ncommit: HEAD"}, "does not apply to the untouched"),
        ({"solution/calc.py": FIXED}, "given twice"),
    ],
)
def test_a_bad_commit_or_patch_is_named(mined, files, message):
    with pytest.raises(BadInput, match=message):
        read_repo_task(write(mined, files))


def test_a_patch_saved_on_windows_means_the_same(tmp_path):
    patch = "--- a/calc.py\n+++ b/calc.py\n@@ -1,3 +1,3 @@\n def add(a, b):\n-    return a - b\n"
    saved = (patch + "+    return a + b\n ").replace("\n", "\r\n")
    task = calc_task(tmp_path, {"solution/calc.py": None, "solution.patch": saved})
    assert task.key.solution.files["calc.py"].content.decode() == FIXED
