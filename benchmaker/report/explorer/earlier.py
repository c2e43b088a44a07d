"""A run beside an earlier one: which runs there are, and what changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker.analysis import Result, changes, steps, uplift
from benchmaker.plurals import counted
from benchmaker.report import privacy
from benchmaker.report.explorer.selection import CELL, name_of
from benchmaker.table import JUDGED

_OF_ONE_RUN = [*JUDGED, "judged_only", "group", "simulated", "stop_rule"]


def runs_in(folders: Iterable[Path], but: Path | None) -> list[str]:
    """As one would type them, the newest first."""
    written = {
        file.parent.resolve(): file.stat().st_mtime
        for folder in folders
        for name in ("trials.csv", "ledger.sqlite")
        for file in folder.glob(f"*/{name}")
        if file.is_file()
    }
    others = written.keys() - {but and but.resolve()}
    return [os.path.relpath(run) for run in sorted(others, key=written.__getitem__, reverse=True)]


class Since:
    """What changed between two runs, as the gate finds it."""

    def __init__(self, earlier: pd.DataFrame, later: pd.DataFrame) -> None:
        self._runs = {"earlier": privacy.named_like(earlier, later), "now": later}
        self.changes = changes(self._runs["earlier"], later)
        self.caveats = list(_other_models(*self._runs.values()))

    def moved(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Those of the cells whose score is not what it was, the largest fall first."""
        tasks = self.changes.tasks
        tasks = tasks[tasks.state.isin(["collapsed", "fell", "rose"])].merge(cells[CELL])
        return tasks.sort_values("change", kind="stable", ignore_index=True)

    def then_and_now(self, cell: Any) -> Result:
        """One arm's trials on one task in both runs, as if the runs were two arms."""
        sides = [
            run[(run.task == cell.task) & (run.model == cell.model) & (run.arm == cell.arm)]
            .drop(columns=_OF_ONE_RUN, errors="ignore")
            .assign(arm=name)
            for name, run in self._runs.items()
        ]
        return uplift(pd.concat(sides, ignore_index=True), "earlier")


def _other_models(earlier: pd.DataFrame, later: pd.DataFrame) -> Iterator[str]:
    before, after = (run.groupby("model").served_model.unique() for run in (earlier, later))
    for model in before.index.intersection(after.index):
        then, now = (sorted(filter(pd.notna, names[model])) for names in (before, after))
        if then and now and then != now:
            yield (
                f"{model} was served as {', '.join(then)} then, and as {', '.join(now)} now, so "
                "a change may be the model's."
            )


def sentence(row: Any) -> str:
    """For a row of `Changes.arms`."""
    unlike = {
        "changed in wording, grader or weight": row.changed_tasks,
        "that this run lacks": row.missing_tasks,
    }
    left_out = " and ".join(f"{counted(n, 'task')} {why}" for why, n in unlike.items() if n)
    note = f" Left out: {left_out}." if left_out else ""
    return steps.in_words(row, name_of(row), "the earlier run") + note
