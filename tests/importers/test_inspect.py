import json
import zipfile

from benchmaker.importers.results import load
from tests.importers.support import FIXTURES, notes, refusal, scores


def sample(number, grade, question=None, **more):
    given = {"id": number, "epoch": 1, "input": question or f"Question {number}", "target": "x"}
    return given | {"scores": {"match": {"value": grade}} if grade else {}} | more


def log(run, *samples, ids=None, **spec):
    dataset = {"sample_ids": ids or [each["id"] for each in samples]}
    given = {"task": "quiz", "task_id": run, "model": "m", "dataset": dataset, "config": {}}
    return {"version": 2, "status": "success", "eval": given | spec, "samples": list(samples)}


def test_real_logs_give_the_mocks_tally():
    trials = load([FIXTURES / "inspect/two_arms"])
    tally = trials.groupby("arm").score.agg(["sum", "count", "size"])
    assert tally.T.to_dict("list") == {"bare": [5, 8, 10], "skill": [7, 9, 10]}
    assert set(trials.status) == {"completed", "infrastructure_error"}
    assert set(trials["repeat"]) == {1, 2, 3, 4, 5}
    assert set(trials.input_tokens.dropna()) == {20} and trials.cost_usd.isna().all()
    assert set(trials.answer[trials.score == 1]) == {"yes"}


def test_shuffled_samples_pair_by_question_and_the_graders_cost_stays_apart():
    trials = load([FIXTURES / "inspect/shuffled"])
    assert list(trials.groupby("task").prompt.agg(["nunique", "size"]).stack()) == [1, 2] * 6
    spent = trials[["arm", "status", "cost_usd", "judge_cost_usd"]].round(6).drop_duplicates()
    assert sorted(spent.values.tolist()) == [
        ["no_skill", "completed", 0.021, 0.021],
        ["skill", "budget_exhausted", 0.042, 0.021],
    ]
    assert trials.scored_by.notna().all()


def test_choosing_among_scorers():
    logs = FIXTURES / "inspect/shuffled"
    assert set(load([logs]).source_metric) == {"includes"}
    assert set(load([logs], metric="tone").score) == {0.5}
    assert set(load([logs], scale="1..5").score) == {0.75}
    assert "--scale" in refusal(logs, metric="stars")
    assert "choose from `includes`, `parts.tone`" in refusal(logs, metric="f1")


def test_a_killed_run_counts_what_it_never_reached(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.eval", "w") as archive:
        archive.writestr("_journal/start.json", json.dumps(log("r", ids=[1, 2, 3])))
        archive.writestr("samples/1_epoch_1.json", json.dumps(sample(1, "P")))
        cancelled = sample(2, "I", error={"message": "CancelledError()"})
        archive.writestr("samples/2_epoch_1.json", json.dumps(cancelled))
    trials = load([tmp_path]).sort_values("task")
    assert list(trials.status) == ["completed", "interrupted", "not_launched"]
    assert list(trials.score.dropna()) == [0.5]


def test_a_retry_replaces_its_first_log(save, tmp_path):
    save(log("r", sample(1, "C"), sample(2, None, error={"message": "429"})), "1.json")
    save(log("r", sample(1, "C"), sample(2, "I")), "2.json")
    save(log("another", sample(1, "I"), sample(2, "I")), "3.json")
    trials = load([f"bare={tmp_path}"])
    assert scores(trials) == {("1", "bare"): [1, 0], ("2", "bare"): [0, 0]}
    assert "2 results were left out" in notes(trials)


def test_ids_of_different_tasks_stay_apart(save, tmp_path):
    for arm in ("bare", "skill"):
        for task in ("maths", "law"):
            save(log(arm + task, sample(1, "C", task), task=task), f"{arm}/{task}.json")
    assert set(scores(load([tmp_path]))) == {
        (f"{task}/1", arm) for task in ("maths", "law") for arm in ("bare", "skill")
    }


def test_logs_of_different_conditions_are_never_pooled(save, tmp_path):
    for text in ("Be brief.", "Be thorough."):
        plan = {"steps": [{"solver": "system_message", "params": {"template": text}}]}
        save(log(text, sample(1, "C")) | {"plan": plan}, f"{len(text)}.json")
    assert load([tmp_path]).arm.nunique() == load([f"skill={tmp_path}"]).arm.nunique() == 2


def test_an_arm_may_reword_a_task_but_not_replace_it(save):
    bare = "bare=" + str(save(log("a", sample(1, "I")), "a.json"))
    reworded = save(log("b", sample(1, "C", "Think first. Question 1")), "b.json")
    assert scores(load([bare, f"skill={reworded}"])) == {("1", "bare"): [0], ("1", "skill"): [1]}
    replaced = save(log("c", sample(1, "C", "Another", target="y")), "c.json")
    assert "another question and another answer" in refusal(bare, f"skill={replaced}")


def test_what_cannot_be_compared(save):
    first = save(log("a", sample(1, "C")), "a.json")
    other = save(log("b", sample(1, None, scores={"judge": {"value": 1}})), "b.json")
    assert "share no metric" in refusal(f"bare={first}", f"skill={other}")
    assert "very same trials" in refusal(f"bare={first}", f"skill={first}")
    assert "--no-log-samples" in refusal(save(log("c", ids=[1]), "c.json"))
    assert "`maybe` is not a score" in refusal(save(log("d", sample(1, "maybe")), "d.json"))
    assert "is for tables" in refusal(first, where={"epoch": "1"})
