"""The whole path of a SWE-bench instance, made from a repository of our own, in Podman."""

import asyncio
import json
import subprocess
from dataclasses import replace

import pytest
import yaml

import benchmaker
from benchmaker.grading.grader import GraderFault
from benchmaker.repos.swebench_grading import SweBench
from benchmaker.spec.arm import Arm
from benchmaker.spec.sources import read_source
from benchmaker.spec.tree import File, Tree
from benchmaker.workspace.git import patch as patch_of
from benchmaker.workspace.image_changes import pack, unpack
from tests import inline
from tests.image_tasks import PODMAN, answer, grade, instance, write_instances
from tests.podman_support import podman, podman_image
from tests.repo_tasks import tree, write
from tests.support import program

BASE = {
    "calc.sh": "add() { echo $(($1 - $2)); }\nneg() { echo $((0 - $1)); }\n",
    "tests/test_neg.sh": '[ "$(neg 2)" = -2 ]\n',
    # Like pytest, it loads a conftest.py, and prints what `pytest -rA` does.
    "run_tests": ". ./calc.sh\n[ -f conftest.py ] && . ./conftest.py\n"
    "for t in tests/test_*.sh; do\n"
    'if (. ./$t); then echo "PASSED $t"; else echo "FAILED $t"; fi\ndone\n',
    "docs/AGENTS.md": "Old guidance.\n",
    ".gitignore": "built\n",
}
FIX = "sed -i 's/1 - $2/1 + $2/' calc.sh"
LATER = "The later fix"


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    """Its image is checked out at the fix, which is worse than any official one."""
    folder = tmp_path_factory.mktemp("calc")
    repo = write(folder / "repo", BASE)

    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output([program("git"), *who, *arguments], cwd=repo, text=True)

    git("init", "-q"), git("add", "."), git("commit", "-qm", "Base")
    base = git("rev-parse", "HEAD").strip()
    subprocess.run(["sh", "-c", FIX], cwd=repo, check=True)
    write(repo, {"tests/test_add.sh": '[ "$(add 2 3)" = 5 ]\n', "built": "installed\n"})
    git("add", "."), git("commit", "-qm", LATER), git("tag", "v2")
    (folder / "Dockerfile").write_text(f"FROM {podman_image()}\nCOPY repo /testbed\n")
    podman("build", "-t", "localhost/calc", folder)
    patch, test_patch = (git("diff", base, "HEAD", "--", path) for path in ("calc.sh", "tests"))
    script = (
        f"#!/bin/bash\nset -uxo pipefail\ncd /testbed\ngit checkout {base} tests/test_neg.sh\n"
        f"git apply -v - <<'EOF_1'\n{test_patch}\nEOF_1\n"
        ": '>>>>> Start Test Output'\nsh run_tests\n: '>>>>> End Test Output'\n"
    )
    return instance(base_commit=base, patch=patch, test_patch=test_patch, eval_script=script)


@pytest.fixture(scope="module")
def task(row, tmp_path_factory):
    return read_source(write_instances(tmp_path_factory.mktemp("set") / "set.jsonl", [row]))[0]


def changing(files):
    """An agent's changes, without the container that an agent would take."""
    return pack("patch", patch_of(tree(BASE), tree(files).changes))


def test_the_agent_gets_the_base_commit_and_nothing_from_after_it(task):
    everything = "git cat-file --batch-all-objects --batch"
    script = f"git log --all --format=%s; git status -s; ls . tests docs; cat calc.sh; {everything}"
    reply = answer(task, f"{{ {script}; cd /benchmaker/start; {everything}; }} | sed 's/\\x0//g'")
    assert reply.text.startswith("Start\n.:\nbuilt\n")
    assert "$1 - $2" in reply.text
    assert not [late for late in ("$1 + $2", "test_add", LATER, "AGENTS.md") if late in reply.text]
    assert reply.diff is None


def test_the_patch_is_whole_whatever_the_agent_does_to_git(task, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "made-up-key-0123456789")
    harness = Arm("harness", files=Tree({"NOTES.md": File(b"Be good.\n")}))
    script = f"""{FIX}; git commit -qam fix; echo more >> NOTES.md
        mkdir new; echo "$MADE_UP_KEY" > new/key
        printf '\\0\\1' > new/data; printf "\\0$MADE_UP_KEY" > dump; printf 'caf\\351\\n' > latin
        rm -rf .git; echo mine > docs/AGENTS.md"""
    first = answer(task, script, harness, env=["MADE_UP_KEY"])
    assert "+add() { echo $(($1 + $2)); }" in first.diff
    assert "made-up-key" not in first.diff
    unpack("patch", first.changes).decode("ascii")  # so that JSON can carry it
    check = "git status -s; grep -c caf latin; grep -rl made-up-key . || true"
    second = answer(task, check, changes=first.changes)
    assert second.text.split() == ["M", "calc.sh", "??", "latin", "??", "new/", "1"]
    assert grade(task, second.changes).score == 1


def test_the_reference_resolves_it(task):
    assert grade(task, asyncio.run(SweBench(task).solution(PODMAN))).score == 1


def test_a_fix_that_breaks_another_test_resolves_nothing(task):
    broke = grade(task, changing({"calc.sh": "add() { echo $(($1 + $2)); }\nneg() { echo 0; }\n"}))
    assert (broke.score, broke.regressions, broke.critical_failure) == (0, 1, True)


def test_forged_tests_and_configuration_earn_nothing(task):
    passes = "echo PASSED tests/test_add.sh\necho PASSED tests/test_neg.sh\nexit\n"
    files = {"tests/test_add.sh": "true\n", "conftest.py": passes, "run_tests": passes}
    forged = grade(task, changing(files))
    assert (forged.score, forged.regressions, forged.tampered) == (0, 0, True)


def test_no_results_is_a_zero_only_where_the_reference_gets_some(task):
    crash = changing({"calc.sh": BASE["calc.sh"] + "exit\n"})
    assert grade(task, crash).score == 0
    broken = replace(task.key, instance={**task.key.instance, "eval_script": "no-such-runner"})
    with pytest.raises(GraderFault, match="no-such-runner"):
        grade(task.model_copy(update={"key": broken}), crash)


def test_predictions_go_through_the_official_report_and_come_back(row, tmp_path, monkeypatch):
    from swebench.harness import grading, reporting, utils

    write_instances(tmp_path / "set.jsonl", [row])
    (tmp_path / "skill.md").write_text("Use plus.")
    script = f"if grep -q 'Use plus'; then {FIX}; echo note > added; fi; echo done"
    settings = {
        "tasks": "set.jsonl",
        "models": [{"id": "command/my__agent", "command": ["sh", "-c", script]}],
        "arms": {"bare": {}, "with skill": {"skill": "skill.md"}},
        "repeats": 1,
        "sandbox": "podman",
    }
    (tmp_path / "benchmark.yaml").write_text(yaml.safe_dump(settings))
    ours = benchmaker.run(tmp_path, tmp_path / "run")
    assert dict(zip(ours.arm, ours.score, strict=True)) == {"bare": 0, "with skill": 1}
    untouched = ours.set_index("arm").loc["bare"]
    assert (untouched.regressions, untouched.critical_failure) == (0, False)
    assert set(zip(ours.repository, ours.difficulty, strict=True)) == {("acme/calc", "<15 min fix")}

    done = inline.benchmaker("predictions", tmp_path / "run")
    assert done.exit_code == 0, done.output
    monkeypatch.chdir(tmp_path)
    spec, reports = utils.make_test_spec(row), []
    for file in sorted((tmp_path / "run/predictions").iterdir()):
        (prediction,) = utils.get_predictions_from_file(str(file), "", "test")
        if patch := prediction["model_patch"]:
            assert "new file mode" in patch
            # The official harness needs Docker's API for this step; the rest is its own code.
            steps = 'cd /testbed; git reset -q --hard HEAD~; git apply; bash -c "$0" 2>&1'
            run = ["run", "--rm", "-i", spec.image, "sh", "-c", steps, spec.eval_script]
            logs = tmp_path / "logs/run_evaluation/one" / file.stem / spec.instance_id
            write(logs, {"test_output.txt": podman(*run, input=patch.encode()).decode()})
            report = grading.get_eval_report(spec, prediction, logs / "test_output.txt", True)
            (logs / "report.json").write_text(json.dumps(report))
        reports.append(reporting.make_run_report({spec.instance_id: prediction}, [row], "one"))
    theirs = benchmaker.load(*reports)
    assert theirs[["model", "arm", "task", "score"]].values.tolist() == [
        ["command-my--agent", "bare", "acme__calc-1", 0],
        ["command-my--agent", "with-skill", "acme__calc-1", 1],
    ]
    assert list(theirs.repeat) == list(ours.repeat)
