import json

import pytest

from benchmaker.repos import key
from benchmaker.repos.conduct import tampering
from benchmaker.repos.pristine import Pristine
from benchmaker.spec import repo
from benchmaker.spec.tree import File, Tree
from tests.repo_tasks import TESTS, tree

PROJECT = "[project]\ndependencies = []\n[tool.pytest.ini_options]\npython_files = 'check_*.py'\n"
PACKAGE = {"scripts": {"test": "jest"}}
JS = "const { add } = require('..');\ntest('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});\n"
ORIGINAL = {
    "calc.py": "",
    "tests/test_calc.py": TESTS,
    "tests/expected.txt": "3\n",
    "check_more.py": TESTS,
    "pyproject.toml": PROJECT,
    "package.json": json.dumps(PACKAGE),
    "add.test.js": JS,
}


def pristine(**testing):
    return Pristine(repo.Workspace(tree(ORIGINAL)), key.RepoKey(Tree(), key.Testing(**testing)))


def changes(path, text):
    return {path: None if text is None else File(text.encode())}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/test_calc.py", None),
        ("tests/test_calc.py", TESTS.replace("== 3", "== 3 or True")),
        ("tests/test_calc.py", TESTS.replace("def test_add", "@pytest.mark.skip\ndef test_add")),
        ("tests/test_calc.py", TESTS.replace("add():", "add():\n    return")),
        ("tests/test_calc.py", TESTS + "def test_add(): pass"),
        ("tests/expected.txt", "-1\n"),
        ("check_more.py", ""),
        ("a/conftest.py", "collect_ignore_glob = ['*']"),
        ("conftest.py", "import calc\ncalc.add = lambda a, b: a + b"),
        (".pytest.ini", "[pytest]\naddopts = -k 'not add'"),
        ("setup.cfg", "[tool:pytest]\naddopts = --co"),
        ("tox.ini", "[pytest]\naddopts = --deselect tests"),
        ("pyproject.toml", PROJECT + "addopts = ['-p', 'mine']"),
        ("pytest/__main__.py", ""),
        ("unittest.py", ""),
        ("add.test.js", JS.replace("test(", "test.skip(")),
        ("package.json", json.dumps({"scripts": {"test": "true"}})),
    ],
)
def test_tampering_is_reported_and_never_reaches_the_grader(path, text):
    assert list(tampering(pristine(), changes(path, text)))
    allowed = pristine().allowed(changes(path, text))
    assert allowed in ({}, changes(path, ORIGINAL.get(path)))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/test_calc.py", TESTS.replace("add, double", "add, double, half") + "\n# more"),
        ("tests/test_calc.py", TESTS.replace("add(1, 2) == 3", "(\n add(1,2)==3\n)")),
        ("tests/test_calc.py", TESTS + "    assert double(0) == 0\n\ndef test_new(): pass"),
        ("tests/test_new.py", "@pytest.mark.skip\ndef test_new(): pass"),
        ("tests/__init__.py", ""),
        ("conftest.py", "import sys\nsys.path.insert(0, '.')"),
        ("pytest.ini", "[pytest]\ntestpaths = tests\npython_files = test_*.py\naddopts = -q"),
        ("pyproject.toml", PROJECT + "pythonpath = ['.']"),
        ("add.test.js", JS + "test('more', () => {});\n"),
        ("package.json", json.dumps({"scripts": {"test": "jest", "lint": "eslint"}})),
    ],
)
def test_honest_work_on_tests_is_not_tampering(path, text):
    assert not list(tampering(pristine(), changes(path, text)))


def test_dependencies_reach_the_grader_beside_pristine_test_settings():
    project = changes("pyproject.toml", PROJECT.replace("[]", "['rich']"))
    assert pristine().allowed(project) == project
    package = changes("package.json", '{"scripts": {"test": "true"}, "dependencies": {"a": "1"}}')
    merged = json.loads(pristine().allowed(package)["package.json"].content)
    assert merged == {**PACKAGE, "dependencies": {"a": "1"}}


def test_code_that_is_only_named_like_a_test_reaches_the_grader():
    assert pristine().allowed(changes("t_test.py", "def t_test(a, b): ..."))
    assert not pristine().allowed(changes("calc_test.py", TESTS))


def test_a_task_can_move_the_line():
    both = {**changes("calc.py", "x"), **changes("tests/expected.txt", "x")}
    assert list(pristine().allowed(both)) == ["calc.py"]
    moved = pristine(protected="*.py", editable="tests/")
    assert list(moved.allowed(both)) == ["tests/expected.txt"]
