import numpy as np
import pytest
from scipy.stats import hypergeom

from benchmaker.analysis import change
from benchmaker.analysis.steps import fisher
from benchmaker.errors import BadInput
from tests.analysis.worlds import judged, stopped_early, trials_of

GOOD = trials_of(bare=[0] * 30, skill=[1] * 24 + [0] * 6)
WORSE = trials_of(bare=[0] * 30, skill=[1] * 9 + [0] * 21)


@pytest.mark.parametrize(
    ("earlier", "later", "moved", "verdict"),
    [
        (GOOD, WORSE, -0.5, "worse"),
        (WORSE, GOOD, 0.5, "better"),
        (GOOD, GOOD, 0, "inconclusive"),
    ],
)
def test_an_arm_is_compared_with_its_earlier_self(earlier, later, moved, verdict):
    (row,) = change(earlier, later).itertuples()
    assert (row.arm, row.change, row.uplift_change, row.verdict) == ("skill", moved, moved, verdict)
    assert row.regressed == (verdict == "worse")


def test_an_uplift_lost_to_a_better_baseline_is_a_regression():
    (row,) = change(GOOD, trials_of(bare=[1] * 24 + [0] * 6, skill=[1] * 24 + [0] * 6)).itertuples()
    assert (row.change, row.earlier_uplift, row.later_uplift, row.regressed) == (0, 0.8, 0, True)


def test_tasks_are_matched_by_name_and_changed_ones_are_left_out():
    later = GOOD[GOOD.task >= "task-0010"]
    later = later.assign(task_identity=np.where(later.task < "task-0015", "new", "old"))
    (row,) = change(GOOD.assign(task_identity="old"), later).itertuples()
    assert (row.tasks, row.changed_tasks, row.change, row.earlier_mean) == (15, 5, 0, 0.6)


def test_runs_with_nothing_in_common_give_no_verdict():
    assert change(GOOD, GOOD.assign(task="new " + GOOD.task)).verdict.tolist() == ["withheld"]
    with pytest.raises(BadInput, match="share no model"):
        change(GOOD, GOOD.assign(model="other"))


def test_a_judges_preference_can_regress():
    (row,) = change(judged({"skill": [1] * 12}), judged({"skill": [0] * 12})).itertuples()
    assert (row.metric, row.change, row.verdict) == ("preference", -1, "worse")


def test_a_run_that_stopped_early_is_complete():
    early = stopped_early(trials_of(bare=[[0] * 5] * 30, skill=[[1] * 5] * 30))
    assert change(early, WORSE).verdict[0] == "worse"
    assert change(WORSE, early).verdict[0] == "better"


def test_a_dry_run_is_never_improved_on():
    (row,) = change(WORSE.assign(simulated=True), GOOD).itertuples()
    assert (row.verdict, row.fixed_verdict, row.regressed) == ("withheld", "withheld", False)


@pytest.mark.parametrize("size", [2, 10, 41, 2000])
def test_fishers_chances_are_scipys(size):
    for highs in (0, 1, size // 2, size - 1, size):
        for drawn in (1, size // 2, size - 1):
            fewest, most = max(highs + drawn - size, 0), min(highs, drawn)
            for seen in (fewest, (fewest + most) // 2, most):
                wanted = hypergeom.cdf([seen, fewest], size, highs, drawn)
                assert fisher(seen, size, highs, drawn) == pytest.approx(tuple(wanted), rel=1e-9)
