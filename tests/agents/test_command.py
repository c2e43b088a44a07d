"""Scripted agents, honest and not, as `command/` subjects in a real sandbox."""

import asyncio
import json
import os
import subprocess
import sys
import venv
import zlib
from pathlib import Path

import pytest

from benchmaker.errors import BadInput
from benchmaker.runner.executor import LocalExecutor
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import Arm
from benchmaker.spec.model import Model
from benchmaker.spec.skill import read_skill
from benchmaker.spec.tree import File
from benchmaker.subjects.base import Fault, Message, Request, Usage
from benchmaker.workspace import folder
from benchmaker.workspace.files import pack, unpack
from tests.repo_tasks import BROKEN, FIXED, calc_task, tree, write
from tests.support import program

FIX = "sed -i 's/a - b/a + b/' calc.py"
KEY = "made-up-key-0123456789"


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    program("bwrap")
    return calc_task(tmp_path_factory.mktemp("task"))


@pytest.fixture
def ask(task):
    def ask(script, model=None, **request):
        command = ["sh", "-c", script] if isinstance(script, str) else script
        subject = Model.model_validate({"id": "command/a", "command": command, **(model or {})})
        usual = {"messages": (Message("user", "Fix it."),), "workspace": task.workspace}
        return asyncio.run(LocalExecutor().ask(subject, Request(**usual | request)))

    return ask


def test_the_prompt_goes_in_and_the_answer_and_changes_come_out(ask):
    reply = ask(f"cat; {FIX}; echo thinking >&2", system=("Be brief.",))
    assert (reply.text, reply.sandbox) == ("Be brief.\n\nFix it.", "bubblewrap")
    assert unpack(reply.changes) == {"calc.py": File(FIXED.encode())}
    assert "+    return a + b" in reply.diff
    assert "thinking" in reply.transcript
    assert (reply.cost_usd, reply.turns, reply.usage) == (None, None, Usage())


def test_the_diff_applies_with_git(ask, task, tmp_path):
    script = "mv calc.py 'é b'; mkdir calc.py; echo 1 > calc.py/a; chmod +x calc.py/a; ln -s x link"
    reply = ask(script)
    write(tmp_path, {"calc.py": BROKEN})
    subprocess.run(["git", "apply"], input=reply.diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "é b").read_text() == BROKEN
    assert os.access(tmp_path / "calc.py/a", os.X_OK)
    assert os.readlink(tmp_path / "link") == "x"


def test_a_later_turn_starts_from_the_earlier_changes(ask):
    first = ask(f"{FIX}; echo a > a; echo b > b")
    talk = (Message("user", "One."), Message("assistant", "Two."), Message("user", "Three."))
    second = ask(
        "cat; rm a; git checkout -q calc.py; echo c >> b", messages=talk, changes=first.changes
    )
    assert second.text.index("One.") < second.text.index("Two.") < second.text.index("Three.")
    assert unpack(second.changes) == {"b": File(b"b\nc\n")}


def test_the_history_is_one_commit(ask, tmp_path):
    repo = write(tmp_path / "calc/repo", {"calc.py": FIXED})
    author = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    for step in (["init"], ["add", "."], [*author, "commit", "-m", "The fix"]):
        subprocess.run(["git", *step], cwd=repo, check=True, capture_output=True)
    script = "git rev-list --all --count; git status -s; git cat-file --batch-all-objects --batch"
    reply = ask(script, workspace=calc_task(tmp_path).workspace)
    assert reply.text.splitlines()[0] == "1"
    assert "a - b" in reply.text
    assert "a + b" not in reply.text


def test_an_arms_files_are_there_and_are_not_the_agents_work(ask):
    arm = Arm("harness", files=tree({"CLAUDE.md": "Rules.", "calc.py": "ours", ".harness/a": ""}))
    reply = ask("cat CLAUDE.md calc.py; touch calc.py; echo 1 > .harness/a; git status -s", arm=arm)
    assert reply.text == "Rules.ours M .harness/a"
    assert (unpack(reply.changes), reply.diff) == ({}, None)


def test_a_skill_is_installed_without_its_evals_and_only_to_be_discovered(ask, tmp_path):
    skill = read_skill(write(tmp_path / "tidy", {"SKILL.md": "Tidy.", "evals/evals.json": "{}"}))
    script = 'cd ~; find . -path ./.venv -prune -o -type f -print; echo "$BENCHMAKER_SKILLS"'
    found = ask(script, arm=Arm("skill", (skill,), "discovered")).text.split()
    assert set(found) == {
        "./.gitconfig",
        "./.agents/skills/tidy/SKILL.md",
        "/home/agent/.agents/skills",
    }
    assert ask(script, arm=Arm("skill", (skill,), "injected")).text == "./.gitconfig"


def test_it_may_name_its_model_and_its_faults_say_whether_work_began(ask):
    def reporting(**said):
        return f"echo '{json.dumps(said)}' > $BENCHMAKER_USAGE"

    assert ask(reporting(served_model="small-2")).served_model == "small-2"
    for script, began in {
        "exit 1": True,
        "no-such-program": False,
        reporting(stop_reason="limit"): False,
        reporting(stop_reason="limit", turns=3): True,
    }.items():
        with pytest.raises(Fault) as raised:
            ask(script)
        assert raised.value.after_work_began == began


def test_an_installed_agents_version_covers_its_package(tmp_path):
    program("bwrap")
    launcher = "#!/bin/sh\nfrom mine.cli import main\nsys.exit(main())"
    (write(tmp_path, {"bin/mine": launcher}) / "bin/mine").chmod(0o755)
    (tmp_path / "bin/python-own").symlink_to(program("true"))
    for command in (["bin/mine"], ["bin/python-own", "-m", "mine.cli"]):
        model = Model(id="command/a", command=[f"{tmp_path}/{command[0]}", *command[1:]])
        versions = set()
        for text in ("1", "2", "1"):
            write(tmp_path, {"lib/python3.11/site-packages/mine/core.py": text})
            versions.add(asyncio.run(LocalExecutor().prepare(model)))
        assert len(versions) == 2


def test_links_and_special_files_lead_nowhere(ask, tmp_path):
    write(tmp_path, {"private": "out of reach"})
    script = f"ln -s {tmp_path}/private a; rm -r tests; ln -s {tmp_path} tests; mkfifo pipe"
    reply = ask(f"{script}; echo '[core]\nfsmonitor = touch {tmp_path}/ran' >> .git/config")
    assert {path: file and file.kind for path, file in unpack(reply.changes).items()} == {
        "a": "link",
        "tests": "link",
        "tests/test_calc.py": None,
    }
    assert "out of reach" not in reply.diff
    assert ask("true", changes=reply.changes).changes == reply.changes
    assert [path.name for path in tmp_path.iterdir()] == ["private"]


def test_by_products_and_what_setup_made_are_not_changes(ask, tmp_path):
    task = calc_task(tmp_path, {"task.yaml": "setup: echo built > built"})
    script = "cat built; mkdir -p node_modules/a env; touch node_modules/a/b env/pyvenv.cfg a.pyc"
    reply = ask(script, workspace=task.workspace)
    assert (reply.text, unpack(reply.changes)) == ("built", {})


def test_a_huge_file_does_not_cost_the_fix(ask, monkeypatch):
    monkeypatch.setattr(folder, "MAX_CHANGED_BYTES", 1000)
    reply = ask(f"head -c 990 /dev/zero > a.log; truncate -s 1G sparse; {FIX}")
    assert list(unpack(reply.changes)) == ["calc.py"]
    assert "not kept: a.log, sparse" in reply.diff


def test_the_key_is_given_and_never_kept(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    reply = ask('echo "$MY_KEY" | tee "file-$MY_KEY" /dev/stderr', {"env": ["MY_KEY"]})
    assert reply.text == "[key removed]"
    assert KEY not in f"{reply.transcript}{reply.diff}{unpack(reply.changes)}"
    with pytest.raises(Fault) as fault:
        ask('echo "$MY_KEY" >&2; printf %790s . >&2; exit 1', {"env": ["MY_KEY"]})
    assert KEY[-6:] not in fault.value.message


def test_a_variable_that_holds_one_of_the_repos_words_leaves_the_code_whole(ask, monkeypatch):
    monkeypatch.setenv("GREETING", "def double")
    assert unpack(ask(FIX, {"env": ["GREETING"]}).changes) == {"calc.py": File(FIXED.encode())}


def test_running_out_of_time_is_an_outcome_and_the_work_is_kept(ask):
    reply = ask(f"{FIX}; sleep 300", {"timeout": 1.5})
    assert (reply.exhausted, reply.stop_reason, reply.cost_usd) == (True, "timeout", None)
    assert list(unpack(reply.changes)) == ["calc.py"]


def reporting(**said):
    return f"echo '{json.dumps(said)}' > $BENCHMAKER_USAGE"


def test_it_can_report_what_it_used(ask):
    said = reporting(cost_usd=0.25, input_tokens=7, output_tokens=2, stop_reason="max_turns")
    reply = ask(f"{said}; echo $BENCHMAKER_MAX_TURNS; exit 1", {"max_turns": 3})
    assert (reply.text, reply.cost_usd, reply.usage.total, reply.exhausted) == ("3", 0.25, 9, True)


@pytest.mark.parametrize("cost", [float("nan"), float("inf"), -1, "a lot"])
def test_an_impossible_report_is_unknown(ask, cost):
    reply = ask(reporting(cost_usd=cost))
    assert reply.cost_usd is None
    assert "BENCHMAKER_USAGE was not used" in reply.transcript


@pytest.mark.parametrize(
    ("script", "kind", "cost"),
    [
        (f"{reporting(cost_usd=2)}; exit 1", "passing", 2),
        (reporting(stop_reason="limit"), "limit", None),
        ("no-such-program", "fatal", None),
    ],
)
def test_a_crash_is_unscored(ask, script, kind, cost):
    with pytest.raises(Fault) as fault:
        ask(script)
    assert (fault.value.kind, fault.value.cost_usd) == (kind, cost)


def test_a_verifiers_status_is_its_verdict_and_it_has_no_key(ask, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    script, model = 'cat; echo "$MY_KEY"; grep -q "a + b" calc.py', {"env": ["MY_KEY"]}
    refused = ask(script, model, verifying=True)
    assert (refused.stop_reason, refused.text) == ("failed", "Fix it.")
    assert ask(script, model, verifying=True, changes=ask(FIX).changes).stop_reason == "stop"


@pytest.mark.parametrize(
    "start", [["python", "agent.py"], [sys.executable, "agent.py"], ["./agent.py"]]
)
def test_a_script_is_shown_without_what_lies_beside_it(ask, tmp_path, start):
    script = "#!/usr/bin/env python3\nimport os, sys\nprint(*map(os.path.exists, sys.argv[1:]))"
    write(tmp_path, {"b/agent.py": script, "b/own.toml": "", "b/tasks/key": "", "b/a": "", "c": ""})
    (tmp_path / "b/agent.py").chmod(0o755)
    sandbox = Sandboxing().hiding([tmp_path / "b/tasks"], tmp_path / "b")
    named = [
        "own.toml",
        str(tmp_path / "b/tasks/key"),
        str(tmp_path / "c"),
        str(tmp_path / "b/tasks"),
    ]
    assert ask([*start, *named], {"sandbox": sandbox}).text == "True False False False"


def test_a_program_in_an_environment_of_its_own_finds_its_packages(ask, tmp_path):
    venv.create(tmp_path / "own", symlinks=True)
    write(next(tmp_path.glob("own/lib/*/site-packages")), {"mine.py": "print('loaded')"})
    write(tmp_path, {"own/bin/mine": f"#!{tmp_path}/own/bin/python\nimport mine"})
    (tmp_path / "own/bin/mine").chmod(0o755)
    (tmp_path / "link").symlink_to("own/bin/mine")
    assert ask([str(tmp_path / "link")]).text == "loaded"


def test_editing_the_script_changes_its_version(tmp_path):
    program("git")
    program("bwrap")
    model = Model(id="command/a", command=["sh", str(tmp_path / "agent.sh")])
    versions = set()
    for text in ("echo 1", "echo 2", "echo 1"):
        write(tmp_path, {"agent.sh": text})
        versions.add(asyncio.run(LocalExecutor().prepare(model)))
    assert len(versions) == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"id": "command/a", "command": ["no-such-program"]}, "not found"),
        ({"id": "command/a", "command": ["sh"], "env": "NOT_SET_HERE"}, "NOT_SET_HERE is not set"),
        ({"id": "command/a", "command": ["sh"], "sandbox": {"read": "no/where"}}, "nothing is at"),
        ({"id": "command/a", "command": ["sh"], "sandbox": {"read": "~"}}, "is private"),
        ({"id": "claude-code/a", "command": ["sh"]}, "ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH"),
        ({"id": "codex/a", "command": ["sh"]}, "needs a key"),
        ({"id": "codex/a", "max_turns": 3}, "cannot apply `max_turns`"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(model, message, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PATH": os.defpath, "HOME": str(tmp_path)})
    with pytest.raises(BadInput, match=message):
        asyncio.run(LocalExecutor().prepare(Model.model_validate(model)))


def test_with_no_sandbox_guidance_above_the_workspace_is_refused(ask, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(write(tmp_path, {"CLAUDE.md": "Mine."})))
    with pytest.raises(BadInput, match="every arm would find"):
        ask("true", {"sandbox": "none"})
    assert ask("cat ../CLAUDE.md ../../CLAUDE.md || true").text == ""
    assert list(tmp_path.iterdir()) == [Path(tmp_path, "CLAUDE.md")]


def test_saved_changes_keep_any_bytes_and_refuse_what_is_unsafe_or_newer():
    changes = {"a\udcff": File(bytes(range(256)), "executable"), "gone": None}
    assert unpack(pack(changes)) == changes
    with pytest.raises(BadInput, match="lead out"):
        unpack(pack({"../a": File(b"")}))
    with pytest.raises(BadInput, match="newer"):
        unpack(zlib.compress(b'{"format": 2}'))


def test_a_local_server_is_reached_once_it_is_the_base_url(ask, server):
    command = ["bash", "-c", f": > /dev/tcp/127.0.0.1/{server.server_port} && echo reached"]
    with pytest.raises(Fault, match=r"(?s)refused.*as `base_url`.*network: host"):
        ask(command)
    assert ask(command, {"base_url": server.address}).text == "reached"
