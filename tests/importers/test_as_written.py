"""Tables, trigger queries and other tools' files that were once read as something else."""

import json

import pandas as pd
import pytest
import yaml

import benchmaker
from benchmaker import BadInput, api
from benchmaker.options import Options
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.triggering.queries import read_queries
from benchmaker.triggering.running import plan_queries
from tests.repo_tasks import write
from tests.scenario import SKILL, served
from tests.tool_calls import bash, calling
from tests.triggering import test_runs as triggers

ARMS = {"bare": {}, "skill": {"system": SKILL}}


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"skill/SKILL.md": SKILL})


def test_labels_for_triggers_are_no_answer_key(tmp_path):
    write(tmp_path, {"t.csv": "id,should_trigger,prompt\na,true,Write it.\nb,false,Name a bird."})
    with pytest.raises(BadInput, match="`benchmaker triggers SKILL --queries FILE`"):
        api.init("skill", rows="t.csv")


def test_a_decimal_comma_is_read_by_init_and_named_elsewhere(tmp_path, server):
    write(tmp_path, {"t.csv": "question;answer\nHalf of 7?;3,5\nHalf of 8?;4"})
    server.script = lambda call: "3.5" if "7" in call.said[0] else "4"
    (file,) = api.init("skill", rows="t.csv").files
    assert set(benchmaker.run(file, "run", model=served(server), repeats=1).score) == {1}
    file.write_text(file.read_text().replace(" | replace(", " | default("))
    with pytest.raises(BadInput, match=r"row 2: .*`3,5` seems to have a decimal comma"):
        read_benchmark(file)


def test_a_dataframe_keeps_its_integers_and_categories_and_is_found_by_its_text(server):
    rows = {"sum": ["1+2", "2+2", "?"], "total": [3, 4, None], "category": ["odd", "even", "none"]}
    server.script = lambda call: "3" if "1+2" in call.said[0] else "4"
    tasks = {"rows": pd.DataFrame(rows).dropna(), "prompt": "What is {{ sum }}?"}
    tasks["checks"] = [lambda answer, total: answer.text == total]
    benchmark, options = {"tasks": tasks, "arms": ARMS}, {"model": served(server), "repeats": 1}
    assert set(benchmaker.run(benchmark, "run", task="2+2", **options).category) == {"even"}
    trials = benchmaker.run(benchmark, "run", **options)
    assert set(trials.score) == {1} and set(trials.category) == {"odd", "even"}
    assert set(benchmaker.show("run", "1+2").trials.answer) == {"3"}
    with pytest.raises(BadInput, match="2 prompts hold that text"):
        benchmaker.show("run", "What is")


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ([{"prompt": "A", "expected_trigger": True, "skill": "one"}], {"one": True, "two": False}),
        ({"any_name": [{"query": "A", "should_trigger": False}]}, {"one": False}),
        ([{"user_prompt": "A", "should_trigger": "no", "package": "one"}], {"one": False}),
        (
            [{"query": "A", "should_trigger": True, "expect_skill": "two"}],
            {"one": False, "two": True},
        ),
    ],
)
def test_queries_under_other_keys(tmp_path, rows, wanted):
    write(tmp_path, {"one.json": json.dumps(rows)})
    assert read_queries([tmp_path / "one.json"], ["one", "two"]).labels == {"A": wanted}


def test_a_key_that_is_not_read_is_named_and_one_that_names_a_skill_is_refused(tmp_path):
    write(
        tmp_path, {"one.json": json.dumps([{"query": "A", "should_trigger": True, "for": "two"}])}
    )
    assert read_queries([tmp_path / "one.json"], ["one"]).notes == ["These keys are not read: for."]
    with pytest.raises(BadInput, match="`for` names a skill"):
        read_queries([tmp_path / "one.json"], ["one", "two"])


@pytest.mark.parametrize(
    ("written", "is_cut"), [("For the #hall", True), ("'For the #hall'", False)]
)
def test_a_description_that_yaml_cuts_is_named(tmp_path, written, is_cut):
    queries = json.dumps([{"query": "A", "should_trigger": True}])
    write(
        tmp_path,
        {"a/SKILL.md": f"---\nname: a\ndescription: {written}\n---\nDo.", "q.json": queries},
    )
    notes = plan_queries(["a"], ["q.json"], Options(model="openai/any")).benchmark.notes
    assert any("loses “#hall”" in note for note in notes) == is_cut


def test_an_agent_that_looks_around_first_has_not_missed(tmp_path, server):
    server.script = lambda call: calling(call, bash("ls"))
    queries = {"sum it": "sheet", "a poem": ""}
    found = triggers.measure(
        triggers.lay(tmp_path, queries, sheet="sum"), served(server, agent=True)
    )
    (row,) = found.rates.itertuples()
    assert (row.undecided, row.false_alarm_rate) == (2, 0) and pd.isna(row.recall)


def configuration(tmp_path, prompt, tests):
    given = {"prompts": [prompt], "providers": ["echo"], "tests": tests}
    return write(tmp_path, {"promptfooconfig.yaml": yaml.safe_dump(given)}) / "promptfooconfig.yaml"


def test_a_threshold_of_no_assertion_is_named(tmp_path):
    write(tmp_path, {"t.csv": "q,__expected,__config:__expected0:threshold\na,contains: a,0.9"})
    with pytest.raises(BadInput, match="`__config:__expected0:threshold` is the threshold of no"):
        read_benchmark(configuration(tmp_path, "{{ q }}", "file://t.csv"))


@pytest.mark.parametrize(("prompt", "is_said"), [("Add {bill}", True), ("Add {{ bill }}", False)])
def test_variables_that_are_never_sent_are_named(tmp_path, prompt, is_said):
    tests = [{"vars": {"bill": n}, "assert": [{"type": "contains", "value": n}]} for n in "ab"]
    path = configuration(tmp_path, prompt, tests)
    notes = read_benchmark(path, ["openai/any"]).notes
    assert any("sends the same text, as no prompt has {{ bill }}" in n for n in notes) == is_said


@pytest.mark.parametrize("cost", [None, 0.25])
@pytest.mark.parametrize(("output", "total"), [(10, 1010), (910, 1010)])
def test_reasoning_that_inspect_counts_apart_is_output(tmp_path, output, total, cost):
    usage = {"input_tokens": 100, "output_tokens": output, "reasoning_tokens": 900}
    sample = {"id": "a", "epoch": 1, "input": "Q", "scores": {"s": {"value": "C"}}}
    sample["model_usage"] = {"m": usage | {"total_tokens": total, "total_cost": cost}}
    log = {"version": 2, "status": "success", "samples": [sample]}
    log["eval"] = {"task": "t", "task_id": "t", "created": "x", "model": "m", "config": {}}
    log["eval"]["dataset"] = {"samples": 1}
    write(tmp_path, {"log.json": json.dumps(log)})
    assert benchmaker.load("log.json").output_tokens.item() == 910
