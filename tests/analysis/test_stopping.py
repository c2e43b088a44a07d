import numpy as np
import pandas as pd
import pytest

from benchmaker import BadInput, table
from benchmaker.analysis import stopping, uplift
from benchmaker.analysis import stopping as drawing
from tests.analysis import worlds
from tests.analysis.worlds import judged, stopped_early, trials_of
from tests.speed import stopping as simulation

NEVER, ALWAYS = [[0] * 5] * 20, [[1] * 5] * 20
# Ahead by too little to call, on tasks that change from one repeat to the next.
CLOSE = [np.roll([1, 0, 0, 0, 0], task) for task in range(20)]


def rounds_run(trials):
    return trials[trials.status != "not_needed"].groupby("arm")["repeat"].max().to_dict()


def in_drawn_order(trials):
    """Renamed, so that the rule draws the tasks in the order in which they stand."""
    plan = table.conform(trials)
    first = drawing.stages(plan, pd.Series(False, plan.index)).groupby(plan.task).sum()
    names = first.sort_values(kind="stable").index
    return trials.assign(task=trials.task.map(dict(zip(first.index, names, strict=True))))


def test_the_rule_saves_calls_and_keeps_its_promises():
    found = simulation.measure(300, sizes=(20, 60))
    total = simulation.overall(found)
    assert total["fewer_calls"] >= 2.7
    assert total["coverage"] >= simulation.COVERAGE
    # So few benchmarks are noisy: the full simulation holds each world to its target.
    assert found.groupby("world").false_verdicts.mean().max() <= simulation.FALSE_VERDICTS
    assert total["power_lost"] <= simulation.POWER_LOST + 0.01


@pytest.mark.parametrize("world", [worlds.same, worlds.easy, worlds.rare, worlds.harmful])
@pytest.mark.parametrize("tasks", [4, 30])
def test_the_simulation_does_what_the_product_does(world, tasks):
    scores = simulation.draw(np.random.default_rng(0), world, 2, tasks, 5)
    for (bare, skill), expected in zip(
        scores.swapaxes(0, 1), simulation.in_rounds(scores).T, strict=True
    ):
        trials = stopped_early(in_drawn_order(trials_of(bare=bare, skill=skill)))
        row = uplift(trials).comparisons.iloc[0]
        found = [(trials.status != "not_needed").sum() / 2 / tasks]
        for scope in ("", "fixed_"):
            sign = {"helps": 1, "hurts": -1}.get(row[f"{scope}verdict"], 0)
            found += [row[f"{scope}low"], row[f"{scope}high"], sign]
        assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("bare", "skill", "verdict", "drawn"),
    [(NEVER, ALWAYS, "helps", 12), (ALWAYS, NEVER, "hurts", 12), (ALWAYS, ALWAYS, "ceiling", 20)],
)
def test_a_clear_result_takes_one_round_at_most(bare, skill, verdict, drawn):
    result = uplift(stopped_early(trials_of(bare=bare, skill=skill)))
    row = result.comparisons.iloc[0]
    assert (row.verdict, row.n, row.coverage) == (verdict, drawn, 1)
    assert (result.stopping["run"], result.stopping["tasks_drawn"]) == (2 * drawn, drawn)
    assert result.stopping["description"].startswith("The rule was fixed before")


def test_nothing_is_claimed_of_tasks_that_were_not_drawn():
    plan = trials_of(bare=NEVER * 10, clear=ALWAYS * 10, close=CLOSE * 10)
    result = uplift(stopped_early(plan))
    row = result.comparisons.iloc[0]
    assert (row.tasks + row.undrawn_tasks, row.unpaired_tasks) == (200, 0)
    assert f"over {row.tasks} tasks drawn from 200" in result.sentences[0]
    assert (result.cells.arm == "clear").sum() == result.arms.tasks[1] == row.tasks < 20


def test_draws_are_fair_to_categories_and_keep_groups_whole():
    trials = trials_of(bare=NEVER * 15, skill=ALWAYS * 15)
    number = trials.task.str[-4:].astype(int)
    trials = trials.assign(group=(number // 3).astype(str), category=(number < 75).astype(str))
    ran = stopped_early(trials).query("status == 'completed' and arm == 'skill'")
    assert set(ran.groupby("group").size()) == {3}
    assert ran.category.value_counts().tolist() == [27, 9]
    again = stopped_early(trials[::-1]).query("status == 'completed' and arm == 'skill'")
    assert set(again.task) == set(ran.task)


def test_a_smoke_run_does_not_cost_the_savings():
    plan = trials_of(bare=NEVER * 10, skill=ALWAYS * 10)
    tried = (plan["repeat"] == 1) & (plan.task < "task-0003")
    assert (
        len(stopping.next_round(plan.assign(status=np.where(tried, "completed", "not_launched"))))
        == 18
    )


def test_a_precision_is_reached_and_not_much_passed():
    rule = stopping.rule_for(10)
    trials = worlds.drawn(np.random.default_rng(0), worlds.strong, 400, 2)
    row = uplift(stopped_early(trials, rule)).comparisons.iloc[0]
    assert 0.08 < (row.high - row.low) / 2 <= 0.1
    with pytest.raises(BadInput, match="in points"):
        stopping.rule_for(0.05)


def test_a_run_under_the_released_rule_keeps_its_figures():
    plan = trials_of(bare=NEVER, skill=ALWAYS)
    status = np.where(plan["repeat"] == 1, "completed", "not_needed")
    row = uplift(plan.assign(status=status, stop_rule="rounds-1")).comparisons.iloc[0]
    assert row.p_holm == pytest.approx(4 * row.p_value)


def test_an_early_stop_pays_for_its_look():
    trials = stopped_early(trials_of(bare=NEVER, skill=ALWAYS))
    plain = trials[trials.status == "completed"].drop(columns="stop_rule")
    early, fixed = (uplift(each).comparisons.iloc[0] for each in (trials, plain))
    assert early.p_holm == pytest.approx(5 * fixed.p_holm)
    assert early.low < fixed.low
    assert uplift(plain).stopping is None


def test_each_arm_and_model_stops_alone_and_the_baseline_keeps_up():
    several = trials_of(bare=NEVER, clear=ALWAYS, close=CLOSE).assign(model="a")
    one = trials_of(bare=NEVER, clear=ALWAYS).assign(model="b")
    plan = pd.concat([several, one], ignore_index=True).sample(frac=1, random_state=0)
    trials = stopped_early(plan.rename(index="row {}".format))
    first, second = (rounds_run(trials[trials.model == model]) for model in "ab")
    assert first["clear"] == 1 < first["close"] == first["bare"]
    assert second == {"bare": 1, "clear": 1}


def test_a_resumed_run_finishes_its_round_before_deciding():
    plan = trials_of(bare=NEVER, skill=ALWAYS)
    done = (plan["repeat"] == 1) | ((plan["repeat"] == 2) & (plan.task < "task-0005"))
    plan["status"] = np.where(done, "completed", "not_launched")
    assert stopping.next_round(plan).equals(plan.index[~done & (plan["repeat"] == 2)])


def test_a_reused_baseline_is_not_run_again():
    plan = trials_of(bare=NEVER, skill=ALWAYS)
    plan["status"] = np.where(plan.arm == "bare", "completed", "not_launched")
    due = stopping.next_round(plan)
    assert plan.arm[due].tolist() == ["skill"] * 12
    plan.loc[due, "status"] = "completed"
    assert stopping.next_round(plan).empty


def test_failed_trials_keep_a_comparison_open_and_are_not_relaunched():
    holes = [[np.nan, 1, 1, 1, 1]] * 6 + ALWAYS[6:]
    trials = stopped_early(trials_of(bare=NEVER, skill=holes))
    assert rounds_run(trials) == {"bare": 2, "skill": 2}
    assert uplift(trials).comparisons.verdict[0] == "helps"


def test_judged_tasks_stop_on_their_judgments_and_never_without_them():
    trials = judged({"skill": ALWAYS})
    assert rounds_run(stopped_early(trials))["skill"] == 1
    trials = trials.drop(columns=list(table.JUDGED))
    assert rounds_run(stopped_early(trials))["skill"] == 5


def test_a_large_benchmark_goes_on_to_show_no_effect():
    scores = np.random.default_rng(0).random((300, 5)) < 0.5
    trials = stopped_early(trials_of(bare=scores, skill=np.roll(scores, 1, axis=1)))
    assert rounds_run(trials)["skill"] > 1
    assert uplift(trials).comparisons.verdict[0] == "no-effect"
