"""What the explorer's controls choose from a result, and what may be said of it."""

from typing import Any, NamedTuple

import pandas as pd

from benchmaker.analysis import Result, uplift
from benchmaker.plurals import counted, on_model, with_interval

CELL = ["model", "arm", "metric", "task"]
FILTERS = ("model", "arm", "category", "label")


class Choice(NamedTuple):
    """None stands for all."""

    model: str | None = None
    arm: str | None = None
    category: str | None = None
    label: str | None = None
    search: str = ""  # a part of the task's name


def narrowed(frame: pd.DataFrame, choice: Choice) -> pd.DataFrame:
    """By those of the choices that the frame has a column for."""
    fits = pd.Series(True, frame.index)
    for name in FILTERS:
        if name in frame and (wanted := getattr(choice, name)) is not None:
            fits &= frame[name] == wanted
    if "task" in frame and (words := choice.search.strip()):
        fits &= frame.task.str.contains(words, case=False, regex=False)
    return frame[fits]


def trials_behind(result: Result, cells: pd.DataFrame) -> pd.DataFrame:
    """Both sides of each cell."""
    keys = ["model", "task", "arm"]
    wanted = pd.concat([cells[keys], cells[keys].assign(arm=result.baseline)])
    trials = result.trials
    return trials[pd.MultiIndex.from_frame(trials[keys]).isin(pd.MultiIndex.from_frame(wanted))]


def of_one_cell(result: Result, cell: Any) -> Result:
    """The two arms on one task, so that the answers of other arms do not come between them."""
    trials = result.trials
    trials = trials[(trials.task == cell.task) & (trials.model == cell.model)]
    trials = trials[trials.arm.isin([cell.arm, result.baseline])]
    return uplift(trials, result.baseline) if trials.arm.nunique() == 2 else result


def findings(result: Result, choice: Choice) -> list[str]:
    """Verdicts are the whole run's. One for each part would let a search find `helps` by luck."""
    if choice.category is None:
        places = narrowed(result.comparisons.reset_index(drop=True), choice).index
        return [result.sentences[place] for place in places]
    parts = result.breakdowns
    parts = parts[(parts.by == "category") & (parts.level == choice.category)]
    if parts.empty:  # a run of one category has no breakdown
        only = result.cells.category.nunique(dropna=False) == 1
        return findings(result, choice._replace(category=None)) if only else []
    judged = result.comparisons.merge(parts[CELL[:3]])
    withheld = judged.loc[judged.verdict == "withheld", [*CELL[:3], "reason"]]
    rows = narrowed(parts.merge(withheld, how="left"), choice).itertuples()
    return [_of_category(row) for row in rows]


def _of_category(row: Any) -> str:
    start = f"In {row.level}, {name_of(row)}"
    if not row.tasks:
        return f"{start} has no task that was scored in both arms."
    doubt = f" The run's verdict is withheld: {row.reason}." if pd.notna(row.reason) else ""
    return (
        f"{start}: {with_interval(row.uplift, row.low, row.high)}, {row.arm_mean:.1%} against "
        f"{row.baseline_mean:.1%}, over {counted(row.tasks, 'task')}.{doubt}"
    )


def name_of(row: Any) -> str:
    return f"{row.arm}{on_model(row.model)}{' (judged)' if row.metric == 'preference' else ''}"
