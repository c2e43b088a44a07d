"""Columns, statuses and scores in other people's terms."""

import pandas as pd
import pytest

from benchmaker import table
from benchmaker.importers.results import load
from tests.importers.support import notes, refusal, scores

PAIR = {("t", "control"): [0], ("t", "skill"): [1]}


@pytest.mark.parametrize(
    "text",
    [
        "instance_id,condition,resolved\nt,control,FALSE\nt,skill,TRUE",
        "Test case,Variant,Result\nt,control,Fail\nt,skill,✅",
        "id,task_id,group,reward\n1,t,control,0\n2,t,skill,1",
        "id,question,arm,judge_score\n1,t,control,0\n2,t,skill,1",
        "task,arm,status\nt,control,failed\nt,skill,passed",
        "task,config,variant,score\nt,x,control,0\nt,y,skill,1",
        "task,arm,score\nt,control,0\nt,skill,1\nAverage,,0.5",
        "task,arm,score\nt,control,0\nt,skill,1\nMean,control,0\nMean,skill,1",
        "task,run,score\nt,control,0\nt,skill,1",
        "task,control,skill\nt,no,yes",
        ",control,skill,delta,comment\nt,0,1,1,better",
        "task,control_score,skill_score\nt,0,1\nTotal,0,1",
        "task,Score (control),Score (skill)\nt,0%,100%",
    ],
)
def test_common_names_are_recognised(save, text):
    trials = load([save(text)])
    assert scores(trials) == PAIR
    assert trials.group.isna().all()


def test_a_wide_table_keeps_each_arms_measures(save):
    text = "task,cost,control,treatment,control_cost,treatment_cost\nt,3,0,1,1,2\nu,1,1,,1,"
    trials = load([save(text)]).set_index(["task", "arm"])
    assert trials.cost_usd.dropna().to_dict() == {
        ("t", "control"): 1,
        ("t", "treatment"): 2,
        ("u", "control"): 1,
    }
    assert trials.status["u", "treatment"] in table.UNSCORED


def test_numbered_columns_are_repeats_only_where_the_baseline_has_them_too(save):
    repeats = load([save("task,bare 1,bare 2,skill 1,skill 2\nt,0,1,1,1")])
    assert scores(repeats) == {("t", "bare"): [0, 1], ("t", "skill"): [1, 1]}
    assert set(load([save("task,bare,skill_1,skill_2\nt,0,1,1")]).arm) == {
        "bare",
        "skill_1",
        "skill_2",
    }


def test_a_task_named_like_a_total_stays_unless_it_is_one(save):
    rows = "task,bare,skill\na,0,1\nb,1,1\nc,0,1\n"
    assert "mean" in set(load([save(rows + "mean,1,0")]).task)
    assert set(load([save(rows + "Sum,1,3\nMean,0.33,100%")]).task) == set("abc")


def test_several_columns_of_scores_need_to_be_explained(save):
    path = save("task,v1,v2,words\nt,0,1,250")
    assert "--arms A,B" in refusal(path)
    assert set(load([path], arms=["v1", "v2"]).arm) == {"v1", "v2"}
    assert "column `skill`: `0..5`" in refusal(save("task,bare,skill\na,0,1\nb,0,1\nc,1,0..5"))


def test_every_problem_is_told_at_once_with_its_option(save):
    path = save("lang,os,arm,pts score,status\ngo,mac,bare,80,ok\ngo,mac,skill,95,flaky")
    assert all(fix in refusal(path) for fix in ("--column task=", "--scale 100", "--scored ok"))
    trials = load([path], columns={"task": ["lang", "OS"]}, scale=100, scored="ok")
    assert scores(trials) == {("go/mac", "bare"): [0.8], ("go/mac", "skill"): [None]}
    assert set(trials.source_metric) == {"pts score"}
    assert "1 rows have a score that does not count" in notes(trials)


@pytest.mark.parametrize(
    ("scale", "expected"), [("1..5", [0, 0.75]), ((5, 1), [1, 0.25]), (10, [0.1, 0.4])]
)
def test_scales(save, scale, expected):
    assert list(load([save("task,arm,score\nt,a,1\nt,b,4")], scale=scale).score) == expected


def test_a_metric_is_chosen_and_stated(save):
    path = save("task,arm,accuracy,passed\nt,a,0.5,no")
    assert "The score is `accuracy`; `--metric` can choose `passed`" in notes(load([path]))
    assert load([path], metric="Passed")[["score", "source_metric"]].values.tolist() == [
        [0, "passed"]
    ]


def test_a_suite_is_not_taken_for_a_task(save):
    path = save("task,doc_id,arm,acc\ngsm,1,a,1\ngsm,2,a,0\ngsm,1,b,1\ngsm,2,b,1")
    assert "`--column task=task,doc_id`" in refusal(path)


def test_a_zero_that_came_from_an_error_is_not_a_failure(save):
    text = "task,arm,score,status\nt,a,0,API error\nt,a,,timeout\nt,a,0,OK\nt,a,1,budget_exhausted"
    assert list(load([save(text)]).status) == [
        "infrastructure_error",
        "infrastructure_error",
        "completed",
        "budget_exhausted",
    ]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("task,arm,score,status\nt,a,1,completed\nt,a,0,timeout", "timeout"),
        ("task,arm,score,status\nt,a,1,completed\nt,a,0,failed", "failed"),
        ("task,arm,score,error\nt,a,1,\nt,a,0,HTTP 429", "with_error"),
    ],
)
def test_a_zero_of_unclear_cause_is_asked_about(save, text, word):
    path = save(text)
    assert f"`{word}` have a score" in refusal(path)
    assert scores(load([path], scored=["completed"])) == {("t", "a"): [1, None]}
    assert scores(load([path], scored=["completed", word])) == {("t", "a"): [1, 0]}


def test_the_same_repeat_twice(save):
    path = save("task,arm,run,score\nt,a,1,1\nt,a,1.0,0")
    assert "rows 2 and 3 are both repeat `1` of `t`, `a`" in refusal(path)
    assert scores(load([path], columns={"repeat": None})) == {("t", "a"): [1, 0]}
    parts = save("task,arm,run,score,heat\nt,a,1,1,low\nt,a,1,0,high")
    assert "`--where heat=low`" in refusal(parts)
    assert scores(load([parts], where={"heat": "high"})) == {("t", "a"): [0]}


def test_seeds_and_milliseconds(save):
    trials = load([save("task,arm,seed,score,latency_ms\nt,a,42,1,1500\nt,a,0,0,20\nt,a,7,0,")])
    assert list(trials["repeat"]) == [3, 1, 2]
    assert list(trials.seconds.dropna()) == [1.5, 0.02]


def test_an_answer_key_is_not_taken_for_the_reply(save):
    trials = load([save("task,arm,score,answer,response\nt,a,0,Paris,Lyon")])
    assert list(trials.answer) == ["Lyon"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scael": 5}, "did you mean `scale`?"),
        ({"scale": "high"}, "like 1..5"),
        ({"scale": 0}, "like 1..5"),
        ({"encoding": "klingon"}, "utf-16"),
        ({"columns": {"tusk": "task"}}, "did you mean `task`?"),
        ({"columns": {"task": "nope"}}, "no column `nope`"),
        ({"where": {"arm": "b"}}, "no row has arm `b`; choose from `a`"),
        ({"scored": "dnoe"}, "no row has the status `dnoe`"),
    ],
)
def test_a_wrong_option(save, options, message):
    assert message in refusal(save("task,arm,score,status\nt,a,1,done"), **options)


def test_the_callers_frame_is_left_alone():
    frame = pd.DataFrame({"task": [1, 1], "arm": ["a", "b"], "passed": [True, False]})
    before = frame.copy()
    assert scores(load([frame])) == {("1", "a"): [1], ("1", "b"): [0]}
    assert frame.equals(before) and not frame.attrs
