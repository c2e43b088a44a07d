import json
import re

import pytest

import benchmaker
from benchmaker.authoring.draft import samples_from
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.skill import read_skill
from tests.evidence.authoring import cli, done, model, product
from tests.mock_server import Raw

SECRET = "Round every total to the nearest florin before you reply."


@pytest.fixture
def skill(tmp_path):
    (folder := tmp_path / "skills/sums").mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: sums\n---\n{SECRET}")
    return folder


def test_a_scaffold_checks_and_runs_as_it_is(server, skill, tmp_path):
    done("init", skill, "--model", model(server, "mock"))
    assert "placeholder" not in done("check", "benchmarks/sums")
    assert benchmaker.run("benchmarks/sums", "run").score.notna().sum() == 10
    (tmp_path / "benchmarks/sums/tasks/own.yaml").write_text(json.dumps(product(1)))
    assert "placeholder" in done("check", "benchmarks/sums")
    assert "skill: ../../skills/sums" in (tmp_path / "benchmarks/sums/benchmark.yaml").read_text()
    assert "there already" in cli("init", skill).text


def test_it_stays_outside_the_skill_and_picks_up_its_evals(skill, monkeypatch):
    (skill / "evals").mkdir()
    evals = {"evals": [{"id": 1, "prompt": "Add up.", "expectations": ["It rounds."]}]}
    (skill / "evals/evals.json").write_text(json.dumps(evals))
    monkeypatch.chdir(skill)
    assert cli("init", ".", "--out", "bench").status == 2
    done("init", "SKILL.md")
    benchmark = read_benchmark(skill.parent / "benchmarks/sums")
    assert [task.statements for task in benchmark.tasks] == [("It rounds.",)]
    assert benchmark.arms["skill"].skills[0].path.resolve() == skill


def test_each_row_of_a_table_of_real_work_is_a_sample(skill, tmp_path):
    (tmp_path / "mail.csv").write_text('who;text\nA;"two\nlines"\n;\nB;short\n')
    found = samples_from([tmp_path / "mail.csv"], read_skill(skill))
    assert list(found.values()) == ['who;text\nA;"two\nlines"', "who;text\nB;short"]


def drafter(call):
    text = call.said[0]
    if "which of two assistants" in text:
        return {"winner": "A" if text.index("Sorry") < text.index("Tough") else "B"}
    good = {
        "title": "../A sum",
        "prompt": "Add 2 and 3.",
        "grader": "numeric_answer",
        "key": "5",
        "reference": "5",
        "differently_valid": "It is 5.0",
        "near_miss": "6",
        "shortcut": "4, 5 or 6",
    }
    judged = {"prompt": "Apologise.", "grader": "judged", "key": "Is kind."}
    judged |= {"reference": "Sorry", "near_miss": "Tough", "shortcut": "Tough!"}
    return [
        good,
        good | {"prompt": "Add 3 and 3.", "reference": "6"},
        good | {"prompt": "Add 1 and 4.", "shortcut": "I guess 5"},
        good,
        good | {"prompt": "Halve ten.", "grader": "pattern", "key": "("},
        "Here is a task!",
        good | judged,
    ][int(re.search(r"drafting task (\d+)", text)[1]) - 1]


def test_drafts_are_blind_to_the_skill_and_held_to_their_own_controls(server, skill, tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "invoice.txt").write_text("Two crates and three barrels.")
    command = ["init", skill, "--draft", "Add up right", "--model", model(server, "drafter")]
    command += ["--count", 7, "--patience", 0, "--examples", work, "--examples", skill]

    server.script = lambda call: Raw(503) if "task 3 of" in call.said[0] else drafter(call)
    assert cli(*command).status == 3 and not (tmp_path / "benchmarks").exists()
    server.script = drafter
    assert done(*command).count("dropped") == 5

    asked = [call.said[0] for call in server.calls]
    assert sum("task 1 of" in text for text in asked) == 1
    assert "Two crates" in asked[0] and not any("florin" in text for text in asked)
    tasks = read_benchmark("benchmarks/sums").tasks
    assert [(t.id, t.tier, t.written_by) for t in tasks] == [
        ("01-a-sum", "auto", "openai/drafter"),
        ("07-a-sum", "judged", "openai/drafter"),
    ]
    done("check", "benchmarks/sums")
