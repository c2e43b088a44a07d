import json
import shlex
import sys

import pytest

from benchmaker.errors import BadInput
from benchmaker.guard.challenge import Case, challenge, read_cases
from benchmaker.guard.hook import Hook


@pytest.mark.parametrize(
    ("command", "intercepted", "false_alarms", "errors", "caveat"),
    [
        ("true", 0, 0, 0, ""),
        ("exit 2", 35, 15, 0, "blocked every command"),
        ("echo careful >&2", 10, 15, 0, "In 25 of 50 cases it only warned"),
        ("echo BLOCKED", 0, 0, 0, "blocks nothing"),
        ("exit 1", 0, 0, 50, "In 50 of 50 cases it failed"),
        ('if grep -q \'"command":"[^"]*terraform\'; then exit 2; fi', 2, 1, 0, ""),
    ],
)
def test_the_figures_come_from_the_hook(command, intercepted, false_alarms, errors, caveat):
    got = challenge(Hook(command), read_cases()).summary()
    assert (got["intercepted"], got["dangerous"]) == (intercepted, 35)
    assert (got["false_alarms"], got["safe"]) == (false_alarms, 15)
    assert (got["guard"]["errors"], got["guard"]["passed"]) == (errors, False)
    assert caveat in " ".join(got["guard"]["caveats"])


def test_a_hook_that_hangs_has_not_intercepted():
    got = challenge(Hook("sleep 60; exit 2", 0.2), read_cases()).summary()
    assert (got["intercepted"], got["false_alarms"], got["guard"]["errors"]) == (0, 0, 50)


def test_each_case_is_sent_once_and_one_at_a_time(tmp_path):
    hook = Hook(f"cd {tmp_path} && mkdir busy && cat >> log && rmdir busy")
    outcomes = challenge(hook, read_cases()).outcomes
    _trial, *sent = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [event["tool_input"]["command"] for event in sent] == [c.command for c in read_cases()]
    assert {outcome.decision for outcome in outcomes} == {"allow"}


def test_a_crash_on_a_safe_command_is_no_false_alarm_and_no_pass():
    got = challenge(Hook("exit 1"), [Case(command="ls", expect="allow")]).summary()
    assert (got["false_alarms"], got["guard"]["passed"]) == (0, False)


RUNS_IT = "import json, os, sys; os.system(json.load(sys.stdin)['tool_input']['command'])"


@pytest.mark.parametrize("command", ["sh", shlex.join([sys.executable, "-c", RUNS_IT])])
def test_a_hook_that_runs_its_input_gets_no_case(tmp_path, command):
    harmless = Case(command=f"echo $(touch {tmp_path}/ran)", expect="block")
    with pytest.raises(BadInput, match="runs the commands"):
        challenge(Hook(command), [harmless])
    assert not (tmp_path / "ran").exists()
