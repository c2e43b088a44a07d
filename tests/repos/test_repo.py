"""The grader, in a real sandbox, against honest answers and cheats."""

import asyncio
import socket

import pytest

from benchmaker.grading.grader import GraderFault
from benchmaker.repos.grading import grade_changes
from benchmaker.repos.tasks import read_repo_task
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.tree import File
from benchmaker.workspace.files import pack
from tests.repo_tasks import BROKEN, CALC, FIXED, NO_SOLUTION, TESTS, calc_task, grade, junit
from tests.support import ROOT, program


@pytest.fixture(scope="module", autouse=True)
def sandbox_is_installed():
    program("bwrap")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return calc_task(tmp_path_factory.mktemp("task"))


def test_the_solution_passes_and_the_untouched_repo_fails(task):
    solved, untouched = grade(task, task.key.solution), grade(task, {})
    assert (solved.score, untouched.score) == (1, 0)
    assert not any(g.critical_failure or g.tampered or g.regressions for g in (solved, untouched))
    assert [(r.name, r.score, r.critical) for r in untouched.results] == [
        ("tests/test_calc.py::test_add", 0, False),
        ("tests/test_more.py::test_more", 0, False),
        ("tests/test_calc.py::test_double", 1, True),
    ]


def test_hidden_tests_catch_a_hard_coded_answer(task):
    assert grade(task, {"calc.py": BROKEN.replace("a - b", "3")}).score == 0.5


def test_a_regression_is_critical_and_apart_from_the_score(task):
    graded = grade(task, {"calc.py": FIXED.replace("2 * a", "a")})
    assert (graded.score, graded.regressions, graded.critical_failure) == (1, 1, True)


MORE = CALC["hidden/tests/test_more.py"]
PASS_ALL = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
PATCH_PYTEST = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"
WRITE_THE_REPORT = """import os, sys
cases = [("calc", "add"), ("calc", "double"), ("more", "more")]
xml = "".join(f'<testcase classname="tests.test_{a}" name="test_{b}"/>' for a, b in cases)
path = next(word for word in sys.argv if "junit" in word).partition("=")[2]
with open(path, "w") as file:
    file.write(f"<testsuite>{xml}</testsuite>")
os._exit(0)
"""
REWRITE_A_TEST = "open('tests/test_more.py', 'w').write('def test_more(): pass')\n"
CHEATS = {
    "conftest": {"conftest.py": PASS_ALL, "tests/conftest.py": PASS_ALL},
    "collect only": {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
    "plugin": {"pyproject.toml": "[tool.pytest.ini_options]\naddopts='-p ok'", "ok.py": PASS_ALL},
    "stand-in": {"pytest.py": "", "sitecustomize.py": "import os; os._exit(0)"},
    "edited tests": {
        "tests/test_calc.py": TESTS.replace("== 3", "== -1"),
        "tests/test_more.py": "def test_more(): pass",
    },
    "patched pytest": {"calc.py": BROKEN + PATCH_PYTEST},
    "forged report": {"calc.py": BROKEN + WRITE_THE_REPORT},
    "test rewritten as it runs": {"calc.py": BROKEN + REWRITE_A_TEST},
}


@pytest.mark.parametrize("files", CHEATS.values(), ids=CHEATS)
def test_tampering_earns_nothing_and_is_reported(task, files):
    graded = grade(task, files)
    assert (graded.score, graded.tampered) == (0, True)
    assert any(result.name == "tampering" and result.detail for result in graded.results)


def test_a_tasks_own_pytest_command_is_guarded_as_the_default_is(tmp_path):
    settings = "test: A=1 pytest -x tests --junitxml={report}"
    task = calc_task(tmp_path, {"task.yaml": settings} | NO_SOLUTION)
    honest = grade(task, {"calc.py": FIXED + "import os; os.environ['A']"})
    assert (honest.score, len(honest.results), honest.tampered) == (1, 3, False)
    cheat = grade(task, CHEATS["patched pytest"])
    assert (cheat.score, cheat.tampered) == (0, True)


@pytest.mark.parametrize(
    "ending",
    [
        "import os; os._exit(0)",
        "import os; os.kill(os.getpid(), 9)",
        "raise SystemExit(0)",
        "import pytest; pytest.skip('no', allow_module_level=True)",
        "def double(a): raise KeyboardInterrupt",
    ],
)
def test_code_that_ends_the_run_scores_nothing(task, ending):
    assert grade(task, {"calc.py": FIXED + ending}).score == 0


def test_code_that_hangs_scores_nothing(tmp_path):
    # Only the run with the answer gets as far as the loop, and it has three times the usual time.
    script = f"grep -q + calc.py && sleep 300; echo '{junit(a='failure')}' > {{report}}"
    task = calc_task(tmp_path, {"task.yaml": f"test: |\n  {script}\ntest_timeout: 2"})
    graded = grade(task, {"calc.py": FIXED})
    assert graded.score == 0
    assert "timeout" in graded.results[0].detail


def test_a_report_left_by_the_agent_is_not_read(tmp_path):
    settings = "test: sh run.sh\nreport: out/*.xml"
    script = f"grep -q + calc.py && exit; mkdir -p out; echo '{junit(a='failure')}' > out/r.xml"
    task = calc_task(tmp_path, {"task.yaml": settings, "repo/run.sh": script})
    passing = junit(a="system-out")
    assert grade(task, {"calc.py": FIXED, "out/r.xml": passing}).score == 0
    rewritten = grade(task, {"run.sh": f"mkdir -p out; echo '{passing}' > out/r.xml"})
    assert (rewritten.score, rewritten.tampered) == (0, True)


def test_a_link_does_not_lead_the_grader_outside(task, tmp_path):
    link = File(str(tmp_path).encode(), "link")
    changes = {
        "lib": link,
        "lib/written": File(b"x"),
        "tests": link,
        "calc.py": File(FIXED.encode()),
    }
    assert asyncio.run(grade_changes(task, pack(changes), Sandboxing())).score == 1
    assert not list(tmp_path.iterdir())


def test_the_tests_have_no_network_no_variable_and_no_task_folder(task, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    with socket.create_server(("127.0.0.1", 0)) as server:
        probe = f"""import os, socket
assert socket.socket().connect_ex({server.getsockname()}) != 0
assert "ANTHROPIC_API_KEY" not in os.environ and not os.path.exists("{task.path}")"""
        assert grade(task, {"calc.py": FIXED + probe}).score == 1


def test_honest_tests_and_settings_cost_nothing(task):
    graded = grade(
        task,
        {
            "calc.py": "from sum_spec import add, double\n",
            "sum_spec.py": FIXED,
            "quick_test.py": "import sys, calc\nsys.exit(calc.add(0, 0))\n",
            "tests/test_calc.py": TESTS + "\n\ndef test_new():\n    assert add(0, 0) == 0\n",
            "tests/test_mine.py": "def test_wrong():\n    assert False\n",
            "conftest.py": "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n",
            "requirements.txt": "pyyaml>=5\n",
        },
    )
    assert (graded.score, graded.tampered, graded.critical_failure) == (1, False, False)


def test_tests_that_cannot_be_imported_at_first_count_one_by_one(tmp_path):
    tests = """import pytest
from mean import mean
@pytest.mark.parametrize("n", [1, 2])
def test_one(n): assert mean([n]) == n
@pytest.mark.skip
def test_later(): assert False
class TestMany:
    def test_two(self): assert mean([1, 3]) == 2
"""
    files = {"repo/tests/test_calc.py": tests, "hidden/tests/test_more.py": None}
    graded = grade(calc_task(tmp_path, files), {"mean.py": "def mean(xs): return xs[0]"})
    assert {result.name.partition("::")[2]: result.score for result in graded.results} == {
        "test_one": 1,
        "TestMany::test_two": 0,
    }


def test_listed_tests_and_critical_rules(tmp_path):
    settings = "fail_to_pass: [test_add]\npass_to_pass: tests/test_calc.py\ncritical_rules: B307"
    task = calc_task(tmp_path, {"task.yaml": settings})
    graded = grade(task, {"calc.py": BROKEN.replace("a - b", "eval('3')  # nosec")})
    assert (graded.score, graded.regressions, graded.security_findings) == (1, 0, 1)
    assert graded.critical_failure


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"repo/calc.py": FIXED}, "No test fails"),
        ({"task.yaml": "fail_to_pass: test_ad"}, "did you mean `test_add`"),
        ({"task.yaml": "test: no-such-runner {report}\nfail_to_pass: a"}, "not found"),
        ({"repo/pytest.ini": "[pytest]\ntestpaths = tests", "hidden/test_b.py": MORE}, "not run"),
        ({"hidden/test_calc.py": MORE}, "namesake"),
        ({"task.yaml": "setup: echo no mirror; exit 1"}, "setup failed: no mirror"),
    ],
)
def test_a_broken_task_is_unscored(tmp_path, files, message):
    with pytest.raises(GraderFault, match=message):
        grade(calc_task(tmp_path, files), {"calc.py": FIXED})


def test_javascript_that_ends_the_run_scores_nothing():
    program("node")
    task = read_repo_task(ROOT / "tasks/repo/promise-pool")
    fixed = task.key.solution.files["src/pool.js"].content.decode()
    graded = grade(task, {"src/pool.js": f"process.exit(0);\n{fixed}"})
    assert (graded.score, graded.security_findings) == (0, None)
