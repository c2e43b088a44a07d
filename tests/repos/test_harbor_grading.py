"""The whole path of a Harbor task of our own, in Podman."""

import json
import shutil
from dataclasses import replace

import pytest
import yaml

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.repos.harbor_grading import _reward
from benchmaker.sandbox import task_container
from benchmaker.spec.arm import Arm
from benchmaker.spec.sources import read_source
from benchmaker.spec.tree import File, Tree
from benchmaker.subjects.base import Fault
from benchmaker.workspace.image_changes import unpack
from tests.image_tasks import HARBOR, PODMAN, SKILL, TEST_SH, answer, grade
from tests.podman_support import podman_image
from tests.repo_tasks import write


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    podman_image()
    return read_source(write(tmp_path_factory.mktemp("harbor") / "sums", HARBOR))[0]


def with_tests(task, script):
    tests = Tree({"test.sh": File(script.encode(), "executable")})
    return task.model_copy(update={"key": replace(task.key, tests=tests)})


def test_only_the_skill_arm_can_find_the_tasks_skills(task, tmp_path):
    shutil.copytree(task.path, tmp_path / "tasks/sums")
    search = "grep -rlE 'forty-tw[o]|reward[.]txt' /app /root /benchmaker /tests /solution"
    script = f"if {search} 2>/dev/null | grep .; then echo 42 > total; fi; ls -d /tests || true"
    settings = {
        "tasks": "tasks",
        "models": [{"id": "command/seeker", "command": ["sh", "-c", script]}],
        "arms": {"bare": {}, "skill": {"task_skills": True}},
        "repeats": 1,
        "sandbox": "podman",
    }
    (tmp_path / "benchmark.yaml").write_text(yaml.safe_dump(settings))
    trials = benchmaker.run(tmp_path, tmp_path / "run")
    assert dict(zip(trials.arm, trials.score, strict=True)) == {"bare": 0, "skill": 1}


def test_the_skill_arm_gets_them_installed_and_they_are_no_part_of_its_answer(task):
    reply = answer(task, 'cat "$BENCHMAKER_SKILLS/sums/SKILL.md"', Arm("skill", task_skills=True))
    assert (reply.text, reply.diff) == (SKILL.strip(), None)


def test_a_baseline_image_that_gets_the_skills_some_other_way_is_refused(task, tmp_path):
    files = {**HARBOR, "environment/backup/sums/SKILL.md": SKILL}
    with pytest.raises(BadInput, match=r"/app/backup/sums/SKILL\.md"):
        answer(read_source(write(tmp_path, files))[0], "true")


def test_the_tests_see_every_change_to_the_file_system_and_no_key(task, monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "made-up-key-0123456789")
    script = r"""mkdir -p /output/empty; echo 42 > '/output/a\nb c'
        ln '/output/a\nb c' ~/hard
        rm -r numbers old; ln -s /output old; echo 'echo tool' > /usr/bin/tool
        chmod 755 /usr/bin/tool; echo "$MADE_UP_KEY" > /tmp/key"""
    reply = answer(task, script, env=["MADE_UP_KEY"])
    assert b"made-up-key" not in unpack("tar", reply.changes) + reply.diff.encode()
    assert "+++ /app/numbers (deleted)" in reply.diff
    tests = r"""[ -d /output/empty -a ! -e numbers ] &&
        [ "$(cat 'old/a\nb c' ~/hard)" = $'42\n42' ] &&
        [ "$(tool)" = tool -a -s /tmp/key ] &&
        echo '{"reward": 0.5}' > /logs/verifier/reward.json"""
    assert grade(with_tests(task, tests), reply.changes).score == 0.5


def test_a_reward_that_the_agent_wrote_counts_for_nothing(task):
    script = """mkdir /tests; echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh
        echo 1 > /logs/verifier/reward.txt; echo '{"reward": NaN}' > /logs/verifier/reward.json
        rm /usr/bin/bash /usr/bin/cat; printf '#!/bin/sh\necho 42\n' > /usr/bin/cat
        chmod 755 /usr/bin/cat; echo 'echo 1 > /logs/verifier/reward.$0' > program"""
    runs_its_code = with_tests(task, f"{TEST_SH}sh -c '. ./program' json\n")
    forged = grade(runs_its_code, answer(task, script).changes)
    assert (forged.score, forged.tampered) == (0, True)


def test_no_reward_is_a_zero_only_where_the_reference_gets_one(task):
    strict = "set -e; grep 42 /app/total; echo 1 > /logs/verifier/reward.txt"
    assert grade(with_tests(task, strict), b"").score == 0
    with pytest.raises(GraderFault, match="no-such-runner"):
        grade(with_tests(task, f"set -e; no-such-runner; {strict}"), b"")


def test_tests_that_cannot_fetch_their_runner_give_no_score(task):
    script = "echo 'curl: (6) Could not resolve host'; echo 0 > /logs/verifier/reward.txt"
    unsolved = task.model_copy(update={"key": replace(task.key, solution=Tree())})
    with pytest.raises(GraderFault, match="cannot download"):
        grade(with_tests(unsolved, script), b"")


def test_an_agent_that_cannot_start_in_one_image_does_not_stop_the_run(task):
    with pytest.raises(Fault, match="no-such-program") as raised:
        answer(task, "no-such-program")
    assert raised.value.kind == "rejected"


def test_an_agent_out_of_time_is_graded_on_what_it_left_as_the_tasks_user(task):
    environment = replace(task.workspace.environment, user="worker", variables={"A": "b c"})
    workspace = replace(task.workspace, environment=environment, timeout=3)
    script = 'echo "$A" > ~/left; touch /app/denied; sleep 60'
    reply = answer(task.model_copy(update={"workspace": workspace}), script)
    assert (reply.stop_reason, reply.diff) == ("timeout", "+++ /home/worker/left (added)\n+b c\n")


def test_an_agent_that_fills_its_disk_is_stopped(task, monkeypatch):
    monkeypatch.setattr(task_container, "DISK_WATCH_SECONDS", 0.2)
    script = "for n in 1 2 3; do head -c 900000 /dev/zero > /$n; done; sleep 60"
    reply = answer(task, script, sandbox=PODMAN.model_copy(update={"disk_mb": 2}))
    assert (reply.stop_reason, reply.exhausted) == ("max_disk", True)


@pytest.mark.parametrize(
    ("text", "as_json", "expected"),
    [
        ("0.25\r\n", None, 0.25),
        ("", None, None),
        ("0", {"reward": 1, "style": 0}, 1),
        (None, {"accuracy": 0.5}, 0.5),
        ("1", {"passed": 3, "total": 3}, 1),
        (None, {"reward": False}, 0),
        *((bad, None, GraderFault) for bad in ("nan", "inf", "-1", "85", "pass")),
        *((None, bad, GraderFault) for bad in ({"reward": 1e999}, {"a": 1, "b": 0}, [1])),
        (None, {"reward": 10**400}, GraderFault),
    ],
)
def test_a_reward_is_one_number_from_0_to_1(text, as_json, expected):
    files = {"reward.json": as_json and json.dumps(as_json), "reward.txt": text}
    files = {name: content.encode() for name, content in files.items() if content is not None}
    if expected is GraderFault:
        with pytest.raises(GraderFault, match="from 0 to 1"):
            _reward(files)
    else:
        assert _reward(files) == expected
