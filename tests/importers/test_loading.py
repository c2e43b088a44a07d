"""Several sources, and the tables that Benchmaker saved itself."""

import pandas as pd
import pytest

import benchmaker
from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers.results import load
from benchmaker.report.files import save as save_report
from tests.importers.support import refusal, scores

ONE, OTHER = "task,score\nt,0\nu,1", "task,score\nt,1\nu,1"


def run(**columns):
    given = {"task": ["t", "t", "u", "u"], "arm": ["bare", "skill"] * 2, "score": [0, 1, 0.5, 1]}
    return table.conform(pd.DataFrame(given | {"model": "m"} | columns))


def judged(trials, preference):
    pair = {"model": "m", "task": trials.task[0], "repeat": 1, "arm": "skill", "baseline": "bare"}
    pairs = pd.DataFrame([pair | {"preference": preference, "status": "completed"}])
    table.attach_judgments(trials, table.typed(pairs, table.JUDGMENTS))
    return trials


def test_an_arm_with_several_paths(save):
    paths = [save(text, f"{n}.csv") for n, text in enumerate([ONE, OTHER, ONE])]
    trials = load([f"bare={paths[0]}", f"bare={paths[1]}", f"skill={paths[2]}"])
    assert scores(trials) == {
        ("t", "bare"): [0, 1],
        ("u", "bare"): [1, 1],
        ("t", "skill"): [0],
        ("u", "skill"): [1],
    }
    assert set(trials["repeat"]) == {1, 2}


@pytest.mark.parametrize("names", [("bare.csv", "t=0.csv"), ("bare/a.csv", "t=0/a.csv")])
def test_files_or_folders_name_their_arms(save, names):
    trials = load([str(save(ONE, names[0])), str(save(OTHER, names[1]))])
    assert set(trials.arm) == {"bare", "t=0"}


def test_files_with_several_models_are_still_two_arms(save):
    paths = [save(f"task,model,score\nt,a,{n}\nt,b,1", f"v{n}.csv") for n in (0, 1)]
    assert scores(load(paths)) == {("t", "v0"): [0, 1], ("t", "v1"): [1, 1]}


def test_another_column_of_a_run_as_its_score():
    trials = load([run(first_score=[1, 0, 1, 0])], metric="first_score")
    assert list(trials.success) == [True, False, True, False]
    assert set(trials.source_metric) == {"first_score"}


def test_a_label_on_a_source_with_several_arms(save):
    old = save("task,arm,score\nt,bare,0\nt,skill,0.5", "old.csv")
    new = save("task,arm,score\nt,bare,0.25\nt,skill,1", "new.csv")
    assert scores(load([f"bare={old}", f"skill={new}"])) == {
        ("t", "bare"): [0],
        ("t", "skill"): [1],
    }
    assert len(load([f"bare={old}", f"skill={old}"])) == 2
    assert set(load([f"v1={old}", f"v2={new}"]).arm) == {
        "v1/bare",
        "v1/skill",
        "v2/bare",
        "v2/skill",
    }


def test_no_trial_counts_twice(save):
    first, copy = save(ONE, "a.csv"), save(ONE + "\nv,1", "later.csv")
    for sources in ([first, first], [f"a={first}", f"b={first}"], [f"a={first}", f"a={copy}"]):
        assert "count twice" in refusal(*sources)
    assert len(load([f"a={first}", f"a={copy}"], independent=True)) == 5


def test_runs_that_fail_every_task_are_not_taken_for_copies(save):
    paths = [save("task,score\nt,0\nu,0", name) for name in ("a.csv", "b.csv")]
    assert len(load([f"bare={path}" for path in paths])) == 4


def test_a_reused_baseline_does_not_count_twice():
    assert "count twice" in refusal(run(seconds=[1, 2, 3, 4]), run(seconds=[1, 5, 3, 6]))


def test_simulated_trials_are_never_mixed_with_real_ones():
    assert "never mixed" in refusal(run(simulated=True), run(score=0))
    assert "never mixed" in refusal(run(simulated=[True, True, False, False]))


@pytest.mark.parametrize("identity", ["condition_identity", "task_identity", "scorer_revision"])
def test_unlike_runs_are_not_pooled(identity):
    said = refusal(run(**{identity: "a"}), run(score=0, **{identity: "b"}))
    assert "DataFrame 1 and DataFrame 2" in said


def test_judgments_follow_their_trials():
    trials = load([judged(run(), 1), judged(run(score=[1, 0, 0, 0]), 0)])
    pairs = table.judgments_of(trials).merge(trials, on=["task", "arm", "repeat"])
    assert pairs[["preference", "score"]].values.tolist() == [[1, 1], [0, 0]]


def test_one_arm_loads_and_the_analysis_says_what_is_missing(save):
    with pytest.raises(BadInput, match="only one arm"):
        benchmaker.uplift(load([save(ONE)]))


def test_different_models_are_compared_only_when_asked(save):
    trials = load([save("task,model,score\nt,small,0\nt,large,1")])
    with pytest.raises(BadInput, match="not a same-model uplift"):
        benchmaker.uplift(trials, "small")
    assert benchmaker.uplift(trials, "small", across_models=True).comparisons.uplift[0] == 1


def test_the_model_option_fills_gaps_and_renames_nothing(save):
    named = save("task,model,score\nt,large,1", "a.csv")
    trials = load([f"bare={save(ONE)}", f"skill={named}"], model="small")
    assert dict(zip(trials.arm, trials.model, strict=True)) == {"bare": "small", "skill": "large"}


def test_a_missing_path_suggests_the_nearest(save):
    assert "did you mean `results.csv`?" in refusal(f"bare={save(ONE).with_name('result.csv')}")


def test_a_reports_folder_loads_back_whole(tmp_path):
    names = [" =1+1", " =1+1", "'@NA", "'@NA"]
    trials = judged(run(task=names, answer=["a\nb", "-", None, "NA"], seconds=0.1 + 0.2), 0.5)
    table.describe(trials, name="Routing", notes=["A note."])
    result = benchmaker.uplift(trials)
    save_report(result, tmp_path)
    again = load([tmp_path])
    pd.testing.assert_frame_equal(
        again[list(trials)], result.trials[list(trials)], check_exact=True
    )
    assert table.judgments_of(again).equals(table.judgments_of(trials))
    assert (table.about(again)["name"], table.about(again)["notes"]) == ("Routing", ["A note."])


def test_a_comparison_across_models_says_so_when_loaded_again(tmp_path):
    result = benchmaker.uplift(run(model=["a", "b"] * 2), across_models=True)
    save_report(result, tmp_path)
    assert benchmaker.uplift(load([tmp_path / "trials.csv"])).caveats == result.caveats


def test_a_newer_table_is_refused(save):
    assert "newer Benchmaker" in refusal(save(f"task,arm,score,{table.FORMAT_COLUMN}\nt,a,1,99"))
