from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchmaker.analysis import find_baseline, interval, permutation, sentences, uplift, verdicts
from benchmaker.errors import BadInput
from benchmaker.spec.worth import Worth
from tests.analysis import worlds
from tests.analysis.worlds import trials_of

NAN = np.nan


def first(trials, **options):
    return uplift(trials, **options).comparisons.iloc[0]


@pytest.mark.parametrize(
    ("bare", "skill", "verdict"),
    [
        ([0] * 12, [1] * 10 + [0] * 2, "helps"),
        ([1] * 10 + [0] * 2, [0] * 12, "hurts"),
        ([[1] * 5] * 10, [[1] * 5] * 10, "ceiling"),
        ([[0] * 5] * 10, [[0] * 5] * 10, "floor"),
        ([0, 1] * 50, [0, 1] * 50, "no-effect"),
        ([0, 1] * 5, [0, 1] * 5, "inconclusive"),
        ([0] * 5, [1] * 5, "inconclusive"),  # the interval excludes 0, and p cannot reach 0.05
        ([[0] * 5] * 2, [[1] * 5] * 2, "inconclusive"),  # the reverse
        ([0.9] * 300, [1] * 300, "helps"),
        ([0, NAN], [NAN, 1], "withheld"),
        ([0] * 20, [1] * 15 + [NAN] * 5, "withheld"),
        ([0] * 20, [1] * 16 + [NAN] * 4, "helps"),
        ([0] * 10 + [1] * 90, [1] * 85 + [NAN] * 15, "withheld"),
        ([1] * 85 + [NAN] * 15, [0] * 10 + [1] * 90, "withheld"),
        ([0, 1] * 50, [0, 1] * 44 + [NAN] * 12, "withheld"),
    ],
)
def test_verdicts(bare, skill, verdict):
    assert first(trials_of(bare=bare, skill=skill)).verdict == verdict


def test_a_withheld_verdict_keeps_its_figures_and_bounds():
    row = first(trials_of(bare=[[0, 0], [0, NAN], [1, 1]], skill=[[1, NAN], [1, 1], [NAN, NAN]]))
    assert (row.tasks, row.unpaired_tasks, row.uplift) == (2, 1, 1)
    assert (row.worst, row.best) == pytest.approx((0, 2 / 3))
    assert row.reason == "only 3 of 6 skill trials were scored"


def test_pairing_finds_what_separate_error_bars_hide():
    bare = np.linspace(0, 0.8, 15)
    result = uplift(trials_of(bare=bare, skill=bare + 0.2))
    assert result.arms.high[0] > result.arms.low[1]
    assert result.comparisons.verdict[0] == "helps"


def test_tasks_count_equally_however_often_they_were_repeated():
    row = first(trials_of(bare=[[0] * 9, [1], [0, 1, 1]], skill=[[1], [0.5] * 9, [1]]))
    assert (row.baseline_mean, row.arm_mean) == pytest.approx((5 / 9, 5 / 6))
    assert (row.baseline_median, row.arm_median, row.n, row.baseline_n) == (1, 1, 11, 13)


def test_weights_are_relative_within_a_tier():
    trials = trials_of(bare=[0] * 4, skill=[1, 0, 1, 0])
    trials = trials.assign(weight=[3, 1, 100, 100] * 2, tier=["auto", "auto", "repo", "repo"] * 2)
    assert first(trials).uplift == pytest.approx((1.5 + 1) / 4)


def test_tasks_of_one_group_are_one_piece_of_evidence():
    trials = trials_of(bare=[0] * 30, skill=[1] * 20 + [0] * 10)
    grouped, three = first(trials.assign(group=trials.task.str[-2])), first(trials[::10])
    assert (grouped.groups, grouped.verdict) == (3, "inconclusive")
    assert (grouped.low, grouped.high) == pytest.approx((three.low, three.high))


def test_a_gain_in_one_repository_has_a_wide_clustered_interval():
    trials = trials_of(bare=[0] * 60, skill=[1] * 10 + [0] * 49 + [1])
    result = uplift(trials.assign(repository=trials.task.str[-2]))
    row = result.comparisons.iloc[0]
    assert row.cluster_low < 0 < row.low < row.high < row.cluster_high
    assert "other repositories" in result.caveats[0]


def test_holm_adjusts_within_a_model_and_models_are_never_pooled():
    trials = trials_of(bare=[0] * 6, one=[1] * 6, two=[0] * 6)
    both = pd.concat([trials.assign(model="a"), trials[trials.arm != "two"].assign(model="b")])
    found = uplift(both).comparisons
    assert found.p_holm.tolist() == pytest.approx([2 / 32, 1, 1 / 32])
    assert found.verdict.tolist() == ["inconclusive", "floor", "helps"]


@pytest.mark.parametrize(
    ("arms", "tasks", "repeats"), [(1, 60, (5, 5)), (1, 8, (5, 1)), (1, 8, (1, 5)), (3, 60, (2, 2))]
)
def test_equal_arms_rarely_earn_a_verdict_or_look_promising(arms, tasks, repeats):
    """Through the product's own steps, without the tables, which would take minutes."""
    rng, benchmarks = np.random.default_rng(0), 600
    rates = worlds.same(rng, (benchmarks, 1, tasks, 1))[0]
    bare = 1.0 * (rng.random((benchmarks, 1, tasks, repeats[0])) < rates)
    skills = 1.0 * (rng.random((benchmarks, arms, tasks, repeats[1])) < rates)
    bare_means, means = np.broadcast_arrays(bare.mean(axis=-1), skills.mean(axis=-1))
    figures = {
        **dict(zip(("low", "high"), interval(means - bare_means), strict=True)),
        "uplift": (means - bare_means).mean(axis=-1).round(12),
        "arm_mean": means.mean(axis=-1),
        "baseline_mean": bare_means.mean(axis=-1),
        "net_new": ((means > 0.5) & (bare_means <= 0.5)).sum(axis=-1),
        "net_lost": ((means <= 0.5) & (bare_means > 0.5)).sum(axis=-1),
    }
    same_cost = {"trial_cost": 1, "baseline_trial_cost": 1, "dearness": 1}
    said = Counter()
    for index in range(benchmarks):
        p_values = [worlds.p_value(bare[index, 0], skill) for skill in skills[index]]
        words = set()
        for arm, p_holm in enumerate(permutation.holm(np.array(p_values))):
            row = {name: each[index, arm] for name, each in figures.items()} | {"p_holm": p_holm}
            row |= {"fixed_verdict": verdicts.verdict(row, 0.05), "value_unit": "success"}
            words |= {row["fixed_verdict"], sentences.value(row | same_cost, Worth())}
        said.update(words)
    assert said["helps"] + said["hurts"] <= 0.05 * benchmarks
    assert 0 < said["promising"] <= 0.1 * benchmarks


@pytest.mark.parametrize(
    ("bare", "skill", "price", "word"),
    [
        ([0] * 10 + [1] * 10, [1] * 20, 3, "proven"),
        ([0] * 10 + [1] * 10, [1] * 20, 3.1, "priced"),
        ([0] * 20, [1] * 20, 100, "proven"),
        ([0] * 10 + [1] * 10, [1] * 20, NAN, "unknown"),
        ([0] * 10 + [1] * 10, [1] * 20, -1, "unknown"),
        ([1] * 20, [0] * 20, 0.1, "harmful"),
        ([1] * 20, [1] * 20, 9, "tie"),
        ([0] * 20, [0] * 20, 1, "unknown"),
        ([0] * 10 + [1] * 10, [0] * 6 + [1] * 14, 1.2, "promising"),
        ([0, 1] * 10, [1, 0] * 10, 1.1, "cost-exceeds-value"),
        ([0, 1] * 10, [1, 0] * 10, 1.05, "unproven"),
        ([0.3] * 20, [0.6] * 20, 2.9, "proven"),  # no success at all, so credit is the unit
        ([0.3] * 20, [0.6] * 20, 3.1, "priced"),
    ],
)
def test_value(bare, skill, price, word):
    trials = trials_of(bare=bare, skill=skill)
    assert first(trials.assign(cost_usd=trials.arm.map({"bare": 1, "skill": price}))).value == word


def test_a_baseline_with_no_success_leaves_the_ratio_undefined():
    row = first(trials_of(bare=[0] * 10, skill=[1] * 10).assign(cost_usd=2))
    assert row.cpri == 2
    assert np.isnan([row.baseline_cpri, row.cpri_ratio]).all()


def test_a_dear_gain_says_both_things_and_its_price():
    trials = trials_of(bare=[0] * 10 + [1] * 10, skill=[1] * 20)
    (sentence,) = uplift(trials.assign(cost_usd=trials.arm.map({"bare": 1, "skill": 5}))).sentences
    assert sentence.startswith("On these tasks, skill helps: +50.0 points")
    assert "that is $8.00 for each extra success.\n" in sentence


def test_failed_attempts_are_charged_and_a_few_unpriced_ones_are_filled():
    trials = trials_of(bare=[1] * 10, skill=[1] * 9 + [NAN])
    trials = trials.assign(cost_usd=1.0, attempts=1, unpriced_attempts=0)
    trials.loc[10, ["attempts", "unpriced_attempts"]] = 2, 1
    result = uplift(trials)
    assert result.comparisons.cpri[0] == pytest.approx(11 / 9)
    assert "no known cost for 1 of 11 attempts of skill" in result.caveats[-1]
    trials.loc[11:13, "cost_usd"] = NAN
    assert np.isnan(first(trials).cpri)


def test_resolving_takes_most_repeats_and_no_critical_failure():
    bare = [[0, 0, 1], [1, 1, 0], [0, 0], [0, 0, 0]]
    trials = trials_of(bare=bare, skill=[[1, 1, 0], [1, 0, 0], [1, 0], [1, 1, 1]])
    row = first(trials.assign(critical_failure=trials.task == "task-0003"))
    assert (row.net_new, row.net_lost) == (1, 1)


@pytest.mark.parametrize("names", [("without_skill", "a"), ("No-Skills", "z"), ("control", "b")])
def test_the_baseline_is_found_by_name_in_any_order(names):
    trials = trials_of({names[0]: [0] * 8, names[1]: [1] * 8})
    assert first(trials).uplift == first(trials[::-1]).uplift == 1


def test_a_named_baseline_beats_a_marked_one_which_beats_a_usual_name():
    trials = trials_of(bare=[0], old=[0], new=[1])
    marked = trials.assign(is_baseline=trials.arm == "old")
    assert find_baseline(marked) == "old"
    assert find_baseline(uplift(marked, "new").trials) == "new"


@pytest.mark.parametrize(
    ("trials", "options", "message"),
    [
        (trials_of(a=[0], b=[1]), {}, "`a`, `b` is the baseline"),
        (trials_of(bare=[0], control=[0], b=[1]), {}, "`bare`, `control` is the baseline"),
        (trials_of(bare=[0], b=[1]), {"baseline": "Bare"}, "did you mean `bare`"),
        (trials_of(bare=[0]), {}, "only one arm"),
        (trials_of(bare=[0])[:0], {}, "no rows"),
        (trials_of(bare=[0], b=[1]).assign(model=["x", "y"]), {}, "not a same-model uplift"),
        (trials_of(bare=[0], b=[1]).assign(weight=[1, 2]), {}, "more than one `weight`"),
        (trials_of(bare=[0], b=[1]).assign(simulated=[True, None]), {}, "Simulated"),
        (trials_of(bare=[0], b=[1]), {"smallest_effect": 5}, "0.05 means 5 points"),
    ],
)
def test_what_cannot_be_compared_is_explained(trials, options, message):
    with pytest.raises(BadInput, match=message):
        uplift(trials, **options)


def test_different_models_are_compared_when_asked_and_it_is_said():
    trials = trials_of(bare=[0] * 8, tuned=[1] * 8)
    result = uplift(trials.assign(model=trials.arm + "-7b"), across_models=True)
    assert result.comparisons.model.tolist() == ["tuned-7b vs bare-7b"]
    assert "not a same-model uplift" in uplift(result.trials).caveats[0]
