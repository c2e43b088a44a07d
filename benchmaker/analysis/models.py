"""Arms on one model against a baseline on another: can a small model stand in for a large one?"""

from collections.abc import Iterator

import pandas as pd

from benchmaker.table.records import tuples
from benchmaker.words import with_interval

SEVERAL_MODELS = "several models"

_NAME_AN_ARM = ["arm", "without_panel", "placebo_of", "judged_as", "judgment_baseline"]
_MOST_TOLD = 4


def full_names(trials: pd.DataFrame) -> list[str]:
    pairs = trials[["model", "arm"]].drop_duplicates()
    return sorted(pairs.model + "/" + pairs.arm)


def matching(trials: pd.DataFrame, baseline: str | None) -> list[str]:
    """What `MODEL/ARM` may mean, with or without the model's provider."""
    if baseline is None or "/" not in baseline or (trials.arm == baseline).any():
        return []
    names = full_names(trials)
    return [baseline] if baseline in names else [n for n in names if n.endswith(f"/{baseline}")]


def as_arms(trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's arms become arms of one comparison, named `MODEL/ARM`."""
    renamed = {
        name: trials.model + "/" + trials[name].astype("str")
        for name in _NAME_AN_ARM
        if name in trials
    }
    return trials.assign(**renamed, own_model=trials.model, model=SEVERAL_MODELS)


def in_words(
    trials: pd.DataFrame, comparisons: pd.DataFrame, smallest_effect: float
) -> Iterator[str]:
    """For the arms on other models: the best first, and the baseline's namesakes last."""
    models = trials.groupby("arm").own_model.first()
    scores = comparisons[comparisons.metric == "score"]
    others = scores[scores.arm.map(models) != scores.baseline.map(models)]
    rows = tuples(others.sort_values("uplift", ascending=False))
    own = {arm: str(arm).removeprefix(f"{model}/") for arm, model in models.items()}
    rows.sort(key=lambda row: own[row.arm] == own[row.baseline])
    for row in rows[:_MOST_TOLD]:
        if row.fixed_verdict == "withheld":
            yield f"There is no verdict on {row.arm}, because {row.fixed_reason}."
            continue
        here, elsewhere = (
            _as_good(word, low, row.baseline, smallest_effect)
            for word, low in ((row.fixed_verdict, row.fixed_low), (row.verdict, row.low))
        )
        cost = "The cost ratio is unknown"
        if pd.notna(row.cost_ratio):
            cost = f"A trial costs {row.cost_ratio:.3g} times as much"
        beyond = "the answer is the same" if here == elsewhere else f"it {elsewhere}"
        yield (
            f"On these tasks, {row.arm} {here}: "
            f"{with_interval(row.uplift, row.fixed_low, row.fixed_high)}. {cost}. "
            f"On other tasks like them, {beyond}."
        )


def _as_good(verdict: str, low: float, baseline: str, smallest_effect: float) -> str:
    """Failing to find a gap shows nothing, so "no worse" needs the whole interval."""
    if verdict in ("helps", "hurts"):
        return f"is {'better' if verdict == 'helps' else 'worse'} than {baseline}"
    if low >= -smallest_effect and verdict not in ("floor", "withheld"):
        return f"is no worse than {baseline}, to within {100 * smallest_effect:g} points"
    return f"is not shown to be as good as {baseline}"
