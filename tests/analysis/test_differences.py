import json
import re

import numpy as np
import pandas as pd
import pytest

from benchmaker import analysis, report
from benchmaker.analysis import differences as behaviour
from benchmaker.analysis import differences as many_tests
from benchmaker.analysis.differences import differences


def trials(make, tasks=8, repeats=4):
    return pd.DataFrame(
        {"task": f"t{task}", "arm": arm, "score": 0.5, **make(task, arm == "skill", repeat)}
        for task in range(tasks)
        for arm in ("bare", "skill")
        for repeat in range(repeats)
    )


def checks(**scores):
    return json.dumps([{"name": name, "score": float(one)} for name, one in scores.items()])


def calls(*made):
    return json.dumps([{"name": name, "input": json.dumps(given)} for name, given in made])


def told(frame):
    html = report.what_changed(analysis.uplift(frame)).html
    return re.findall(r"<summary[^>]*>(.*?)</summary>", html), html


def test_gains_and_losses_are_named_and_idle_checks_counted():
    frame = trials(lambda t, skill, r: {"checks": checks(cites=skill, brief=not skill, polite=1)})
    lines, _ = told(frame)
    assert "“cites” passes: 0% for bare, 100% for skill." in lines
    assert "“brief” passes: 100% for bare, 0% for skill." in lines
    assert "1 of 3 always passed" in lines[-1]


def test_an_arm_with_one_answer_is_noticed_but_not_where_that_answer_is_right():
    def make(task, skill, repeat):
        key = "negative" if task % 2 else "<positive>"
        answer = key if skill else ["Negative.", "negative"][repeat % 2]
        return {"answer": answer, "score": float(skill or task % 2)}

    lines, html = told(trials(make))
    assert lines[0].startswith("bare answers “negative” in 32 of 32 trials")
    assert "&lt;positive&gt;" in html
    right = trials(lambda t, skill, r: {"answer": "no" if skill else f"{t}{r}", "score": skill * 1})
    assert "whatever" not in told(right)[1]
    both = trials(lambda t, skill, r: {"answer": "no", "score": t % 2})
    assert "Both bare and skill answer “no”" in told(both)[1]


def test_the_example_comes_from_the_task_that_shows_it_best():
    def make(task, skill, repeat):
        wordy = not skill and (task == 5 or repeat > 0)
        return {"score": float(not wordy), "lenient_score": 1.0, "answer": f"{task} {wordy}"}

    lines, html = told(trials(make))
    assert lines[0].startswith("Credit lost to form")
    assert re.findall("<pre>(.*?)</pre>", html)[:2] == ["5 True", "5 False"]


def test_what_an_agent_did():
    def make(task, skill, repeat):
        made = [("Skill", {"skill": "s"}), ("Bash", {"command": "python -m pytest"})] * skill
        return {
            "calls_made": calls(
                *made, *[("Read", {"file_path": f"{n}"}) for n in range(1 + skill)]
            ),
            "diff": "--- a\n+++ b\n" + "+x\n" * (2 if skill else 9),
            "transcript": "[error]\nPreToolUse:Bash hook error: [guard]: no" if skill else "",
        }

    found = differences(analysis.uplift(trials(make))).query("found")
    assert {(row.kind, row.name): row.difference for row in found.itertuples()} == {
        ("tests", ""): 1,
        ("tool", "Bash"): 1,
        ("tool", "Read"): 1,
        ("reads", ""): 1,
        ("blocked", ""): 1,
        ("diff", ""): -7,
    }


@pytest.mark.parametrize(
    ("command", "ran"),
    [
        ("cd app && npm test", True),
        (".venv/bin/pytest -q", True),
        ("uv run pytest", True),
        ("pip install pytest", False),
        ("cat pytest.ini", False),
        ("ls tests/jest.config.js", False),
    ],
)
def test_a_test_run_is_a_command_and_not_a_mention(command, ran):
    assert ("tests", "", ran) in behaviour._calls(calls(("Bash", {"command": command})))


def test_firing_is_marked_as_no_experiment():
    def make(task, skill, repeat):
        fired = repeat % 2 == 0 if skill else None
        return {"activated": fired, "score": float(bool(fired))}

    lines, html = told(trials(make))
    assert "100% where the skill fired and 0% where it did not" in lines[0]
    assert "no experiment" in lines[0]
    assert "100.0% in 16 trials, against 0.0% for bare" in html


def test_nothing_is_said_of_plain_scores_or_a_dry_run():
    assert told(trials(lambda t, skill, r: {"score": skill * 1.0}))[1] == ""
    dry = trials(lambda t, skill, r: {"simulated": True, "checks": checks(a=skill, b=1)})
    assert told(dry)[1] == ""


def test_many_findings_are_folded():
    frame = trials(lambda t, skill, r: {"checks": checks(**{f"c{n}": skill for n in range(40)})})
    unfolded = told(frame)[1].split("more findings")[0]
    assert len(" ".join(re.findall("<summary>(.*?)</summary>", unfolded)).split()) < 120


def test_equal_arms_seldom_give_a_finding_among_many_measures():
    random = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product(
        [range(30), range(8), [True, False], range(4)], names=["name", "task", "in_arm", "repeat"]
    ).to_frame(index=False)
    alarms = unadjusted = 0
    for _ in range(60):
        chance = random.random((30, 8))[frame.name, frame.task]
        values = frame.assign(value=(random.random(len(frame)) < chance).astype(float))
        tested = many_tests.p_values(values, ["name"])
        p, smallest = tested.p_value.to_numpy(), tested.smallest_p.to_numpy()
        assert (smallest <= p + 1e-9).all()
        alarms += many_tests.beyond_chance(p, smallest).any()
        unadjusted += (p <= 0.05).any()
    assert alarms <= 6
    assert unadjusted >= 20
