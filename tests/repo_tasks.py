"""Small repo tasks, written to a folder as a user would."""

import asyncio

from benchmaker.repos.grading import changes_from, grade_changes
from benchmaker.repos.tasks import read_repo_task
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.tree import File, Tree

BROKEN = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BROKEN.replace("a - b", "a + b")
TESTS = """from calc import add, double


def test_add():
    assert add(1, 2) == 3


def test_double():
    assert double(2) == 4
"""
CALC = {
    "task.md": "Fix `add`.\n",
    "repo/calc.py": BROKEN,
    "repo/tests/test_calc.py": TESTS,
    "hidden/tests/test_more.py": "from calc import add\n\n\ndef test_more():\n"
    "    assert add(20, 22) == 42\n",
    "solution/calc.py": FIXED,
}
NO_SOLUTION = {"solution/calc.py": None}  # spares the run of the tests that tries it


def write(folder, files):
    for path, content in files.items():
        if content is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def calc_task(folder, files=None):
    return read_repo_task(write(folder / "calc", {**CALC, **(files or {})}))


def grade(task, files, **sandbox):
    changes = changes_from(task, tree(files) if isinstance(files, dict) else files)
    return asyncio.run(grade_changes(task, changes, Sandboxing(**sandbox)))


def junit(**cases):
    inner = (f'<testcase name="{name}"><{tag}/></testcase>' for name, tag in cases.items())
    return f"<testsuite>{''.join(inner)}</testsuite>"


def tree(files):
    return Tree({path: File(text.encode()) for path, text in files.items()})
