import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from benchmaker.ablation import effects, plans
from tests.speed import ablation as simulation


@pytest.mark.parametrize("sections", [1, 3, 7, 12, 19, 25, 40, 100])
def test_every_section_is_given_half_the_time_whatever_else_is(sections):
    trials = plans.trials_per_task(sections, 5)
    signs = 2 * plans.sections_given("a", sections, trials) - 1
    assert not signs.sum(axis=0).any()
    assert (signs.T @ signs == trials * np.eye(sections)).all()


def test_each_task_has_its_own_design_which_more_trials_extend():
    first = plans.sections_given("a", 12, 32)
    assert (plans.sections_given("a", 12, 80)[:32] == first).all()
    assert (plans.sections_given("b", 12, 32) != first).any()


def test_the_regression_is_that_of_statsmodels():
    seen = simulation.observed(np.random.default_rng(1), "harmful", 12, 30)
    columns = np.column_stack([seen.given, pd.get_dummies(seen.task)]).astype(float)
    theirs, ours = sm.OLS(seen.score, columns).fit(cov_type="HC1"), effects.effects(seen)
    assert ours.effect.tolist() == pytest.approx(theirs.params[:12], abs=1e-9)
    assert ours.low.tolist() == pytest.approx(theirs.conf_int()[:12, 0], abs=1e-3)
    assert ours.label[:2].tolist() == ["helps", "hurts"]


@pytest.mark.parametrize("world", simulation.WORLDS)
def test_it_finds_what_matters_and_keeps_one_of_two_that_say_the_same(world):
    found = simulation.measure(world, 20)
    assert not found.found < 0.9
    assert found.false_finds <= 0.15
    assert (
        (found.one_of_two_dropped > 0.8)
        if world == "redundant"
        else found.one_of_two_dropped < 0.15
    )


def test_too_few_trials_give_no_figure():
    seen = effects.Observed(np.eye(3, dtype=bool), np.ones(3), np.zeros(3, int), np.ones(3))
    found = effects.effects(seen)
    assert found.effect.isna().all()
    assert set(found.label) == {"inconclusive"}
