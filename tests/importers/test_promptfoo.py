import json

from benchmaker.importers.results import load
from tests.importers.support import FIXTURES, notes, scores

TWO_ARMS = FIXTURES / "promptfoo/two_arms.json"


def result(provider, score, column=0, **more):
    given = {"provider": provider, "prompt": {"label": "{{q}}"}, "vars": {"q": "Why?"}}
    graded = {"score": score, "success": score == 1, "gradingResult": {"score": score}}
    return given | graded | {"promptIdx": column} | more


def document(*results):
    return {"results": {"version": 3, "results": results, "stats": {}}}


def test_real_results_give_the_mocks_tally():
    trials = load([TWO_ARMS])
    tally = trials.groupby("arm").score.agg(["sum", "count", "size"])
    assert tally.T.to_dict("list") == {"bare": [5, 8, 10], "skill": [8, 9, 10]}
    assert set(trials.task) == {"t0", "t1"} and set(trials["repeat"]) == {1, 2, 3, 4, 5}
    assert set(trials.input_tokens.dropna()) == {20} and trials.cost_usd.isna().all()


def test_json_lines_hold_the_same_trials(save):
    results = json.loads(TWO_ARMS.read_text())["results"]["results"]
    lines = save("\n".join(map(json.dumps, results[::-1])), "results.jsonl")
    assert scores(load([lines])) == scores(load([TWO_ARMS])) == scores(load([TWO_ARMS, lines]))


def test_partial_credit_and_what_was_not_graded():
    trials = load([FIXTURES / "promptfoo/first.json"])
    one, _, three, four = trials.task.unique()[:4]
    found = scores(trials)
    assert (found[one, "bare"], found[one, "skill"]) == ([1, 0.5], [1, 1])
    assert set(trials.status[trials.task.isin([three, four])]) == {"grader_error"}
    for metric in ("pass", "agrees"):
        chosen = load([FIXTURES / "promptfoo/first.json"], metric=metric)
        assert scores(chosen)[one, "bare"] == [1, 0]


def test_a_task_is_not_named_after_its_expected_answer(save):
    path = save(document(result({"id": "x:m"}, 1, vars={"q": "Why?", "expected": "KEY"})), "a.json")
    assert "KEY" not in load([path]).task.item()


def test_a_caches_replay_is_not_a_repeat():
    first, cached = (FIXTURES / f"promptfoo/{name}.json" for name in ("first", "cached"))
    both = load([cached, first])
    assert scores(both) == scores(load([first])) == scores(load([cached]))
    assert "16 results were left out" in notes(both)


def test_providers_are_arms_where_they_share_a_model_or_name_none(save):
    def arms(*providers):
        results = [result(provider, 1, column) for column, provider in enumerate(providers)]
        trials = load([save(document(*results), "a.json")])
        return sorted(zip(trials.model, trials.arm, strict=True))

    assert arms({"id": "x:m", "label": "bare"}, {"id": "x:chat:m", "label": "skill"}) == [
        ("x:m", "bare"),
        ("x:m", "skill"),
    ]
    assert arms({"id": "x:m"}, {"id": "x:m"}) == [("x:m", "column=1"), ("x:m", "column=2")]
    assert arms({"id": "x:m"}, {"id": "x:n"}) == [("x:m", "x:m"), ("x:n", "x:n")]
    own_code = arms({"id": "file://bare.py"}, {"id": "http://localhost/skill?key=secret"})
    assert own_code == [("unnamed model", "bare"), ("unnamed model", "skill")]


def test_tests_that_share_a_description_stay_apart(save):
    tests = [{"vars": {"q": q}, "testCase": {"description": "maths"}} for q in ("1+1", "2+2")]
    path = save(document(*(result({"id": "x:m"}, 1, **test) for test in tests)), "a.json")
    assert load([path]).task.nunique() == 2


def test_an_old_versions_error_is_unscored(save):
    failed = result({"id": "x:m"}, 0, error="Timed out", gradingResult=None)
    assert list(load([save(document(failed), "a.json")]).status) == ["infrastructure_error"]
