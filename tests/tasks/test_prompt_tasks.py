"""The shipped prompt tasks: their controls score as declared, and their keys are right."""

import re
from collections import Counter
from itertools import permutations

import pytest

from benchmaker.resources import EXAMPLES
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.checks import CHECKS
from tests.grading.support import grade_text

TASKS = {task.id: task for task in read_benchmark(EXAMPLES / "benchmarks/answer-the-brief").tasks}
CHECKED = [task for task in TASKS.values() if task.checks]


def score(task_id, answer):
    return grade_text(TASKS[task_id].checks, answer).score


def test_the_auto_tasks_use_every_check_of_text():
    of_text = {
        name
        for name, target in CHECKS.items()
        if target.startswith(("grading.text_", "grading.answer_"))
    }
    assert {c.name for task in CHECKED if task.tier == "auto" for c in task.checks} == of_text


def test_every_tier_is_there_with_a_better_and_a_weaker_answer():
    compared = [task for task in TASKS.values() if task.compared]
    kinds = Counter((task.tier, task.scored) for task in compared)
    assert kinds == {("judged", False): 3, ("judged", True): 1, ("dialogue", False): 2}
    for task in compared:
        assert {"reference", "near_miss"} <= {control.kind for control in task.controls}


@pytest.mark.parametrize("task", CHECKED, ids=lambda task: task.id)
def test_controls_score_as_declared(task):
    assert len({control.kind for control in task.controls}) == 4
    for control in task.controls:
        got = score(task.id, control.answer)
        assert (got == 1) == (control.kind in ("reference", "differently_valid")), control.kind
        assert control.score is None or got == pytest.approx(control.score), control.kind
    assert score(task.id, task.prompt) < 1


def test_the_program_prints_the_key(capsys):
    exec(re.search(r"```python\n(.*)```", TASKS["shared-list"].prompt, re.S)[1], {})
    assert score("shared-list", capsys.readouterr().out) == 1


def test_only_the_rota_that_fits_the_clues_earns_full_credit():
    days = ["Monday", "Tuesday", "Wednesday", "Thursday"]
    credited = 0
    for order in permutations(["Billing", "Mobile", "Search", "Storage"]):
        at = order.index
        fits = (
            at("Search") > at("Mobile") + 1
            and at("Billing") in (1, 2)
            and abs(at("Storage") - at("Mobile")) != 1
            and at("Storage") < at("Search")
        )
        answer = ", ".join(map("=".join, zip(order, days, strict=True)))
        assert (score("on-call-rota", answer) == 1) == fits
        credited += fits
    assert credited == 1
