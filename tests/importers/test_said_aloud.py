"""What might be misread is said, or refused."""

import json

import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.spec.benchmark import read_benchmark
from tests.scenario import write_benchmark


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"assertions": ["deep link\\|linking"]}, "`eval_keys: {assertions: contains}`"),
        ({"expected_skill": "skill"}, "asks only which skill is loaded"),
        ({"prompt": "Review {PR_URL}.", "expected": "A"}, "`{PR_URL}` in the prompt is sent as"),
        ({"skill_name": "other", "expected": "A"}, "says that it is for `other`"),
        ({"expectations": ["a.md is in outputs/"]}, "Nobody tells the agent of `outputs/`"),
        ({"expected": "A", "files": {"a.log": "@logs/a.log"}}, "`a.log` holds a single word"),
        ({"must_contain": "undo"}, "A phrase matches in any letter case"),
        ({"prompt": None, "scenario": "Go.", "expected": "A"}, "no known meaning: `scenario`"),
        ({"expected": ["packaging", "p1_p2"]}, "the list `expected` whole"),
        ({"expectations": ["It is brief."], "files": ["SKILL.md"]}, "only the arm `skill`"),
    ],
)
def test_init_says_how_a_doubtful_eval_was_read(tmp_path, written, said):
    (evals := tmp_path / "skill/evals").mkdir(parents=True)
    (evals.parent / "SKILL.md").write_text("Be brief.")
    (evals / "evals.json").write_text(json.dumps([{"prompt": "Go on.", **written}]))
    assert said in repr(benchmaker.init(evals.parent, tmp_path / "b", model="openai/gpt-6-luna"))


def test_a_row_of_totals_is_no_task(tmp_path, server):
    (tmp_path / "cases.csv").write_text(
        "question,answer\nOne and one?,2\nTwo and two?,4\nTotal,6\n"
    )
    check = {"name": "numeric_answer", "args": {"answer": "{{ answer }}"}}
    block = {"rows": "cases.csv", "prompt": "{{ question }}", "checks": [check]}
    path = write_benchmark(tmp_path, server)
    text = path.read_text()
    path.write_text(text.replace("tasks.yaml", json.dumps([block])))
    with pytest.raises(BadInput, match=r"row 4: reads as a row of totals"):
        read_benchmark(path)
    block["where"] = {"question": {"not": "Total"}}
    path.write_text(text.replace("tasks.yaml", json.dumps([block])))
    assert len(read_benchmark(path).tasks) == 2
