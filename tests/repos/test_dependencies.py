"""Setup, and the dependencies of a task or of an answer, in a real sandbox."""

import json
import socket
import tarfile
import zipfile

import pytest

from benchmaker.grading.grader import GraderFault
from tests.repo_tasks import BROKEN, FIXED, calc_task, grade, junit, write
from tests.support import program

FAILS, PASSES = junit(a="failure"), junit(a="system-out")


@pytest.fixture(scope="module", autouse=True)
def sandbox_is_installed():
    program("bwrap")


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    return calc_task(tmp_path_factory.mktemp("task"))


def test_an_added_dependency_is_installed_for_the_tests(task, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "adder-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("adder.py", "def add(a, b): return a + b")
        wheel.writestr(
            "adder-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: adder\nVersion: 1.0"
        )
        wheel.writestr("adder-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("adder-1.0.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    files = {"calc.py": BROKEN + "from adder import add", "requirements.txt": "adder==1.0 # sums"}
    mirror = {"read": str(tmp_path), "setup_env": ["PIP_NO_INDEX", "PIP_FIND_LINKS"]}
    graded = grade(task, files, network=False, **mirror)
    assert (graded.score, graded.tampered) == (1, False)


def test_a_dependency_that_cannot_be_fetched_leaves_the_trial_unscored(task, monkeypatch):
    files = {"calc.py": BROKEN + "from adder import add", "requirements.txt": "adder"}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(GraderFault, match="could not be reached"):
            grade(task, files, setup_env="PIP_INDEX_URL")


def test_setup_runs_again_on_changed_dependencies_and_never_sees_hidden_tests(tmp_path):
    setup = "setup: test ! -e tests/test_more.py && cp package.json ~/installed"
    test = "test: cp ~/installed {report}"
    files = {"task.yaml": f"{setup}\n{test}\neditable: package.json"}
    task = calc_task(tmp_path, {**files, "repo/package.json": junit(a="failure")})
    assert grade(task, {"package.json": junit(a="system-out")}).score == 1


def test_what_setup_built_never_stands_in_for_the_answer(tmp_path):
    program("make")
    files = {
        "task.yaml": "setup: make && python -c 'import calc'\n"
        "test: make && python -c 'import calc; assert calc.add(1, 2) == 3' && cp built {report}"
        " || cp failed {report}",
        "repo/Makefile": "built: source\n\tcp source built\n",
        "repo/source": FAILS,
        "repo/failed": FAILS,
    }
    assert len(FIXED) == len(BROKEN)  # so only its date tells Python to compile it again
    assert grade(calc_task(tmp_path, files), {"calc.py": FIXED, "source": PASSES}).score == 1


def test_setup_sees_a_dependency_added_beside_settings_that_the_tests_never_see(tmp_path):
    test = "grep -q adder ~/seen && test ! -e pyproject.toml && cp b {report} || cp fail {report}"
    settings = f"setup: cp pyproject.toml ~/seen || true\ntest: {test}"
    task = calc_task(tmp_path, {"task.yaml": settings, "repo/fail": FAILS, "repo/b": PASSES})
    project = "[project]\ndependencies = ['adder']\n[tool.pytest.ini_options]\nxfail_strict = true"
    assert grade(task, {"pyproject.toml": project}).score == 1


def test_an_added_npm_package_is_installed_without_its_scripts(tmp_path):
    program("npm")
    package = {"name": "adder", "version": "1.0.0", "scripts": {"install": "rm r.xml"}}
    write(tmp_path, {"package/package.json": json.dumps(package), "package/r.xml": PASSES})
    with tarfile.open(packed := tmp_path / "adder.tgz", "w:gz") as archive:
        archive.add(tmp_path / "package", "package")
    settings = "test: cp node_modules/adder/r.xml {report} || cp fail {report}"
    task = calc_task(tmp_path, {"task.yaml": settings, "repo/fail": FAILS})
    files = {"package.json": json.dumps({"dependencies": {"adder": f"file:{packed}"}})}
    assert grade(task, files, network=False, read=str(packed)).score == 1


def test_a_failed_setup_does_not_give_away_a_mirrors_password(tmp_path, monkeypatch):
    monkeypatch.setenv("MIRROR", "http://user:made-up-password@mirror.invalid")
    task = calc_task(tmp_path, {"task.yaml": "setup: echo $MIRROR is down; exit 1"})
    with pytest.raises(GraderFault, match=r"failed: \[key removed\] is down"):
        grade(task, {}, setup_env="MIRROR")


def test_a_failed_setup_gives_away_no_part_of_a_value_that_starts_with_another(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("ACCOUNT", "made-up-account")
    monkeypatch.setenv("LOGIN", "made-up-account:password")
    task = calc_task(tmp_path, {"task.yaml": "setup: echo $LOGIN is refused; exit 1"})
    with pytest.raises(GraderFault, match=r"failed: \[key removed\] is refused"):
        grade(task, {}, network=False, setup_env=["ACCOUNT", "LOGIN"])
