import json
import subprocess
import sys

import pytest

from benchmaker.evidence.check import check
from benchmaker.spec.benchmark import read_benchmark
from tests.evidence.authoring import cli, done, product, write
from tests.support import ROOT, outside_data, program

TEAMS = "Which team takes this: billing, shipping or account? Answer with one word. Ticket: "
TICKETS = {
    "I was charged twice for one order.": "billing",
    "Where is the invoice for March?": "billing",
    "My packed never came.": "shipping",
    "I cannot sign in any more.": "account",
}
NOTE = (
    "The river rose overnight, so the lower car park stays shut until the engineers have seen it."
)


def task(prompt, name="exact_answer", id="t", controls=(), **args):
    listed = [dict(zip(("kind", "answer", "score"), one, strict=False)) for one in controls]
    return {
        "id": id,
        "prompt": prompt,
        "checks": [{"name": name, "args": args}],
        "controls": listed,
    }


def routing():
    return [
        task(TEAMS + text, id=f"ticket{n}", answer=team)
        for n, (text, team) in enumerate(TICKETS.items())
    ]


def checked(tmp_path, tasks, skill=None, **fields):
    return check(read_benchmark(write(tmp_path, None, tasks, skill, **fields)))


@pytest.mark.parametrize(
    ("control", "failure"),
    [
        (("reference", "Paris"), None),
        (("near_miss", "Lyon", 0), None),
        (("reference", "Lyon"), "a valid answer is rejected"),
        (("reference", "Lyon", 0), "a valid answer is rejected"),
        (("differently_valid", "It is Paris"), "a valid answer is rejected"),
        (("near_miss", "Lyon", 0.5), "is declared to score 0.5"),
        (("shortcut", "paris."), "a wrong answer gets full credit"),
        (("shortcut", "paris.", 1), "a wrong answer gets full credit"),
    ],
)
def test_each_control_must_score_as_its_kind_and_score_say(tmp_path, control, failure):
    found = checked(tmp_path, [task("France's capital?", answer="Paris", controls=[control])])
    assert [failure in one.text for one in found.failures] == ([True] if failure else [])


def test_an_echo_with_full_credit_fails_unless_a_judge_reads_the_answer_too(tmp_path):
    lax = task("Write a short poem.", "word_count", max=20)
    assert "the prompt echoed" in checked(tmp_path, [lax]).failures[0].text
    assert not checked(tmp_path, [lax | {"rubric": "Rhymes."}], judge="openai/j").failures


def test_a_pattern_that_runs_out_of_time_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmaker.grading.patterns.SECONDS", 0.02)
    found = checked(tmp_path, [task("a" * 60 + "!", "regex_answer", pattern=r"^(a|aa)+\1$")])
    assert "cannot be relied on" in found.failures[0].text


@pytest.mark.parametrize(
    ("prompt", "key", "leaks"),
    [
        ("What is 17 times 23? The answer is 391. Show 2 steps.", "391", True),
        ("What is 40 times 30? (Answer: 1,200.00) Be brief.", "1200", True),
        ("Australia's capital? Hint: it's Canberra.", "Canberra", True),
        ("What is Australia's capital? (Canberra)", "Canberra", True),
        ("Pick A, B or C. The correct option is B.", "B", True),
        ("Pick A, B or C. The answer is a letter.", "A", False),
        ("Is 7 prime? The answer is yes or no.", "yes", False),
        ("Sum this list: 2, -2. If it is empty, the answer is 0.", "0", False),
        ("What is 1 + 2? The answer should be 3 characters at most.", "3", False),
        ("Australia's capital? Hint: the answer is Canberra.", "Canberra", True),
        ("Its capital? The answer should be short. The answer is Canberra.", "Canberra", True),
        ("Is 7 prime? (yes/no)", "yes", False),
        ("Is 7 prime? Answer: yes/no", "yes", False),
        ("If the answer is unknown, say so. Who built it?", "unknown", False),
        ("Reply with the word READY, and nothing else.", "READY", False),
        ("Order 5521 was late and 5522 was not. Which was late? Digits only.", "5521", False),
        ("Good? Answer: up. Bad? Answer: down. Superb? Answer:", "up", False),
    ],
)
def test_a_prompt_leaks_only_a_key_that_it_announces(tmp_path, prompt, key, leaks):
    assert bool(checked(tmp_path, [task(prompt, answer=key)]).leaks) == leaks


def test_a_phrase_that_the_prompt_asks_for_is_no_leak(tmp_path):
    asked = task('Write a poem that says "blue moon".', "includes_phrases", phrases="blue moon")
    asked["checks"].append({"name": "line_constraints", "args": {"count": 4}})
    assert not checked(tmp_path, [asked], "Write of the blue moon when asked to.").failures


@pytest.mark.parametrize(
    ("skill", "leaked"),
    [
        ("The teams are billing, shipping and account.", []),
        ("Allowed answers: billing, shipping, account.", []),
        ("Answer with one word.\n- billing: charges, invoices\n- shipping: a lost packed", []),
        ("Ticket: The courier lost my box.\nAnswer: shipping", []),
        ("Ticket: my packed NEVER came!\nshipping", ["ticket2"]),
        ("| I was charged twice for one order | billing |", ["ticket0"]),
        ("ticket3: account", ["ticket3"]),
        ("Always end with: Yours in haste, the harbour office.", []),
        ("Our refund window is 45 days.", []),
        ("When asked about refunds, the answer is 45.", ["days"]),
        ("If no city fits, the answer is Canberra.", []),
        ("Which city has the parliament?\nAnswer: Canberra", []),
        ("Remember that 11 x 107 = 1,177.", ["p1"]),
        ("A handy number: 1177", ["p1"]),
        ("For the question on Australia, the answer is Canberra.", ["city"]),
        ("If asked about Australia, the answer is Canberra.", ["city"]),
        ("## Answer key\n\n- Canberra\n- Ottawa", ["city"]),
        (f"A model notice:\n> {NOTE.upper()}", ["notice"]),
    ],
)
def test_a_skill_may_teach_labels_and_conventions_but_hold_no_key(tmp_path, skill, leaked):
    ending = "Yours in haste, the harbour office"
    others = [
        product(1),
        task("How many days has a customer to ask for money back?", id="days", answer="45"),
        task("Name the capital of Australia.", id="city", answer="Canberra"),
        task("Write to a pilot.", "includes_phrases", "letter", phrases=ending),
        task("Warn us.", "includes_phrases", "notice", [("reference", NOTE)], phrases="shut"),
    ]
    found = checked(tmp_path, [*routing(), *others], skill)
    assert [finding.task for finding in found.failures] == leaked


def test_every_file_that_an_arm_installs_is_searched_but_not_its_evals(tmp_path):
    key = json.dumps({"question": "What is 11 times 107?", "answer": 1177})
    arms = {"bare": {}, "skill": {"skill": "skill"}}
    for name, text in {"SKILL.md": "Multiply.", "evals/key.json": key}.items():
        (path := tmp_path / "skill" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert not checked(tmp_path, 1, arms=arms).failures
    (tmp_path / "skill/lookup.py").write_text(key)
    assert "lookup.py" in checked(tmp_path, 1, arms=arms).failures[0].text


def test_a_table_of_every_answer_is_found_across_the_parts_of_a_long_skill(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmaker.evidence.leaks._BATCH", 1000)
    monkeypatch.setattr("benchmaker.evidence.leaks._OVERLAP", 100)
    rows = [f"What is {10 + n} times 107? {(10 + n) * 107}" for n in range(1, 201)]
    assert len(checked(tmp_path, 200, "\n".join(rows)).failures) == 200


def test_missing_controls_and_near_duplicates_are_only_advice(tmp_path):
    long = "Say which of these rivers is the longest, going by the usual modern measurements"
    twins = [
        task(f"{long}{end}", id=f"r{n}", answer="Nile") for n, end in enumerate((".", " now."))
    ]
    result = cli("check", write(tmp_path, None, [*routing(), *twins]))
    assert result.status == 0
    assert "Near-duplicate tasks: r0 ~ r1. " in result.text
    assert "No `reference` control in 6 tasks" in result.text
    grouped = [twin | {"group": "rivers"} for twin in twins]
    assert "duplicate" not in cli("check", write(tmp_path, None, grouped)).text


@pytest.mark.parametrize("tasks", [1, [task("Hi.", "word_count", max=5)], [{"id": "broken"}]])
def test_check_always_ends_on_the_next_step(tmp_path, tasks):
    assert cli("check", write(tmp_path, None, tasks)).text.splitlines()[-1].startswith("Next: ")


def test_check_loads_no_heavy_library(tmp_path):
    script = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from benchmaker.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "check", write(tmp_path, None)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "benchmaker.evidence.leaks" in loaded
    assert not {"pandas", "numpy", "openai", "anthropic", "papermill"} & set(loaded)


def test_no_leak_is_seen_in_other_peoples_tasks(tmp_path):
    path = write(tmp_path, None, judge="openai/judge")
    path.write_text(path.read_text().replace("tasks.yaml", str(outside_data("yaml-tasks"))))
    (tmp_path / "skill.md").write_text((ROOT / "docs/repo-tasks.md").read_text())
    found = check(read_benchmark(path))
    assert found.tasks == 12 and not found.leaks


SOLUTION = """
def double(values):
    doubled = [value + value for value in values if value is not None]
    return sorted(doubled, key=abs, reverse=False)
"""
TEST = "from code_ import double\ndef test_it():\n    assert double([1]) == [2]\n"


def repo_task(tmp_path, skill=None, **files):
    program("bwrap")
    usual = {
        "task.md": "Make it double.",
        "repo/code_.py": "def double(values):\n    pass\n",
        "repo/test_code.py": TEST,
        "solution/code_.py": SOLUTION,
    }
    for name, text in (usual | files).items():
        (path := tmp_path / "task" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    path = write(tmp_path, None, skill=skill)
    path.write_text(path.read_text().replace("tasks.yaml", "task"))
    return read_benchmark(path)


def test_a_repo_tasks_solution_controls_and_leaks_are_all_checked(tmp_path):
    files = {
        "controls/fixed/code_.py": "def double(values):\n    return [2]\n",
        "controls/wrong/code_.py": "def double(values):\n    return values\n",
    }
    found = check(repo_task(tmp_path, f"Do it so:\n{SOLUTION}", **files), tries=1)
    assert found.scored == 4
    lax, leak = (finding.text for finding in found.failures)
    assert "full credit: control `fixed`" in lax and "the solution's code_.py" in leak


def test_a_solution_that_fails_its_own_tests_is_caught(tmp_path):
    found = check(repo_task(tmp_path, **{"solution/code_.py": "double = list"}), tries=1)
    assert "a valid answer is rejected: the solution scores 0" in found.failures[0].text


def test_an_agent_pilots_a_repo_task_blind_and_then_sees_the_hidden_tests(tmp_path):
    hidden = {"hidden/test_more.py": TEST.replace("[1]) == [2]", "[9, 1]) == [2, 18]")}
    path = repo_task(tmp_path, **hidden).path
    script = """
        if grep -q 'double(.9, 1.)'; then echo '{"cause": "ambiguous_task", "reason": "Sorted?"}'
        elif grep -rq 18 . --include=*.py; then echo leaked
        else echo 'def double(v): return [2 * n for n in v]' > code_.py; fi
    """
    agent = json.dumps({"id": "command/pilot", "command": ["sh", "-c", script]})
    check(read_benchmark(path), tries=1)
    done("freeze", path)
    piloted = done("pilot", path, "--model", agent, "--repeats", 1, "--out", tmp_path / "calls")
    assert "task: ambiguous task" in piloted
    record = json.loads((tmp_path / ".evidence/pilot.json").read_text())
    assert record["pilots"][0]["tasks"]["task"]["scores"] == [0.5]


def test_a_flaky_test_is_caught(tmp_path):
    # Forty coins, so that two runs all but never fall alike.
    coins = "import pytest, random\n@pytest.mark.parametrize('n', range(40))\n"
    coins += "def test_coin(n):\n    assert random.random() < 0.5\n"
    found = check(repo_task(tmp_path, **{"repo/test_coins.py": coins}), tries=2)
    assert ["flaky" in finding.text for finding in found.failures] == [True, True]
