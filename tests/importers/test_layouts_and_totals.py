"""Results as people really keep them, and totals that differ from their trials."""

import pytest

import benchmaker
from benchmaker.importers.results import load
from tests.importers.support import FIXTURES, notes, refusal, scores

ARMS = {"with_skill": (True, True), "without_skill": (True, False)}
EXPECTED = {
    (f"eval-{n}", arm): [score]
    for n in range(2)
    for arm, score in (("with_skill", 1), ("without_skill", 0.5))
}


def grading(*marks):
    return {"expectations": [{"text": f"rule {n}", "passed": m} for n, m in enumerate(marks)]}


def warnings(trials):
    return " ".join(trials.disclosed.dropna().unique())


@pytest.mark.parametrize("described", [True, False])
@pytest.mark.parametrize("timed", [True, False])
def test_an_eval_saved_twice_counts_once(save, tmp_path, described, timed):
    for number, name in enumerate(["letter", "invoice"]):
        for folder, run in ((name, ""), (f"eval-{number}", "run-1/")):
            if described or (not timed and folder == name):
                save({"eval_id": number, "prompt": name}, f"i/{folder}/eval_metadata.json")
            for arm, marks in ARMS.items():
                save(grading(*marks), f"i/{folder}/{arm}/{run}grading.json")
                if timed:
                    save({"duration_ms": 900 + number}, f"i/{folder}/{arm}/{run}timing.json")
    trials = load([tmp_path / "i"])
    assert (sorted(set(trials.task)), len(trials)) == (["invoice", "letter"], 4)
    assert "4 results were left out as copies" in notes(trials)


def test_a_second_folder_of_an_eval_adds_only_runs_that_are_new(save, tmp_path):
    for folder in ("letter", "eval-0"):
        save({"eval_id": 0, "prompt": "Write."}, f"i/{folder}/eval_metadata.json")
    save("Dear all", "i/letter/with_skill/outputs/reply.md")
    save(grading(True), "i/eval-0/with_skill/run-1/grading.json")
    save(grading(False), "i/eval-0/with_skill/run-2/grading.json")
    assert scores(load([f"skill={tmp_path}/i"])) == {("letter", "skill"): [1, 0]}


def test_gradings_among_the_outputs(save, tmp_path):
    for task, arm in EXPECTED:
        save(grading(*ARMS[arm]), f"i/{task}/{arm}/outputs/grading.json")
    assert scores(trials := load([tmp_path / "i"])) == EXPECTED
    assert "the agent under test could write" in notes(trials)
    save(grading(False), "i/eval-0/with_skill/grading.json")
    assert scores(load([tmp_path / "i"]))["eval-0", "with_skill"] == [0]


def rate(arm):
    return {"pass_rate": sum(ARMS[arm]) / 2}


RUNS = [{"eval_id": n, "configuration": arm, "result": rate(arm)} for n in (0, 1) for arm in ARMS]
OF_ARM = {arm: {"evals": [{"eval_id": n} | rate(arm) for n in (0, 1)]} for arm in ARMS}
SUMMARIES = {
    "documented": {"runs": RUNS, "run_summary": {arm: rate(arm) for arm in ARMS}},
    "listed twice": OF_ARM | {"runs": RUNS},
    "by arm": OF_ARM,
    "list of arms": {"configurations": [{"name": arm} | OF_ARM[arm] for arm in ARMS]},
    "by eval": {"evals": [{"eval_id": n} | {a: grading(*ARMS[a]) for a in ARMS} for n in (0, 1)]},
    "flat": {
        "per_eval": {
            f"eval-{n}": {f"{arm}_pass_rate": rate(arm)["pass_rate"] for arm in ARMS}
            for n in (0, 1)
        }
    },
}


@pytest.mark.parametrize("summary", SUMMARIES.values(), ids=SUMMARIES)
def test_benchmark_json_alone(save, summary):
    file = save(summary, "i/benchmark.json")
    for source in (file, file.parent):
        assert scores(trials := load([source])) == EXPECTED
        assert not warnings(trials)


def test_averages_alone_are_no_trials(save):
    path = save({"run_summary": {arm: rate(arm) for arm in ARMS}}, "i/benchmark.json")
    assert "neither a list of trials" in refusal(path)


def test_the_gradings_count_and_a_total_that_differs_is_a_warning(save):
    for task, arm in EXPECTED:
        save(grading(*ARMS[arm]), f"i/{task}/{arm}/grading.json")
    stored = {"with_skill": {"pass_rate": {"mean": 0.996}}, "without_skill": {"pass_rate": 0.2}}
    runs = [run | {"result": {"pass_rate": 0}} for run in RUNS]
    trials = load([save({"runs": runs, "run_summary": stored}, "i/benchmark.json")])
    assert scores(trials) == EXPECTED
    (said,) = [line for line in benchmaker.uplift(trials).caveats if "benchmark.json" in line]
    assert "is 20.0% for `without_skill`, where its trials give 50.0%" in said


def inspect_log(ids, planned, accuracy):
    spec = {"task": "t", "created": "x", "model": "m", "config": {}}
    samples = [{"id": n, "epoch": 1, "input": n, "scores": {"s": {"value": "C"}}} for n in ids]
    stored = {"name": "s", "scorer": "s", "metrics": {"accuracy": {"value": accuracy}}}
    return {
        "eval": spec | {"dataset": {"sample_ids": planned}},
        "results": {"scores": [stored]},
        "samples": samples,
    }


@pytest.mark.parametrize(("planned", "missing"), [([1, 2], 0), ([1, 2, 3], 1), ([*"abc"], 1)])
def test_samples_that_were_planned_by_number_and_saved_by_name(save, planned, missing):
    trials = load([save(inspect_log("ab", planned, 1), "log.json")])
    assert (trials.score.count(), trials.score.isna().sum(), warnings(trials)) == (2, missing, "")


def test_each_tools_total_is_checked(save, tmp_path):
    trial = {"trial_name": "t1", "task_name": "t", "agent_info": {}}
    save(trial | {"verifier_result": {"rewards": {"reward": 1}}}, "harbor/t1/result.json")
    stats = {"metrics": [{"mean": 0.5}], "reward_stats": {"reward": {"1.0": ["t1"]}}}
    save({"stats": {"evals": {"agent__model": stats}}}, "harbor/result.json")
    save({"task_name": "t", "agent": "a", "rewards": {"reward": 1}}, "flow/t1/result.json")
    save({"passed": 1, "total": 2}, "flow/summary.json")
    save({"results": {"quiz": {"acc,none": 0.5}}}, "lm/results_2026-01-01T00-00-00.json")
    sample = '{"doc_id": 0, "doc": {}, "resps": [["a"]], "metrics": ["acc"], "acc": 1}'
    report = {"resolved_ids": ["a"], "unresolved_ids": [], "error_ids": ["b"]}
    for source in (
        save(inspect_log("ab", [], 0.5), "log.json"),
        save(report | {"resolved_instances": 1, "submitted_instances": 2}, "m.run.json"),
        save(sample, "lm/samples_quiz_2026-01-01T00-00-00.jsonl"),
        tmp_path / "harbor",
        tmp_path / "flow",
    ):
        said = warnings(load([source]))
        assert " is 50.0% for " in said and "its trials give 100.0%" in said, source
    said = warnings(load([FIXTURES / "promptfoo"]))
    assert "promptfoo's pass rate is 50.0%" in said and "leaves out 4 trials with no score" in said


@pytest.mark.parametrize(("stated", "tasks", "warned"), [(0.5, 2, 0), (0.54, 2, 1), (0.7, 3, 1)])
def test_a_tables_row_of_totals(save, stated, tasks, warned):
    trials = load([save(f"task,bare,skill\na,0,1\nb,1,1\nAverage,{stated},1\n")])
    assert (trials.task.nunique(), "a mean of 0.5" in warnings(trials)) == (tasks, warned)
