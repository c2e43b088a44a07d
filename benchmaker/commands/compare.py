"""`benchmaker compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.errors import BadInput
from benchmaker.importers.source import named_apart
from benchmaker.options import (
    AllowChangedTasks,
    Argument,
    Baseline,
    Names,
    Option,
    PathLike,
    SmallestEffect,
    names,
)
from benchmaker.outcome import Outcome
from benchmaker.studies.comparison import STUDY
from benchmaker.studies.study import read_report, write_report

if TYPE_CHECKING:
    import pandas as pd


class Comparison(Outcome):
    ranks: "pd.DataFrame"  # the three frames are described in `analysis.versions`
    steps: "pd.DataFrame"
    tasks: "pd.DataFrame"
    page: Path


def compare(
    *runs: Annotated[PathLike, Argument("[NAME=]RUN", "The versions, the oldest first.")],
    out: Annotated[PathLike, Option("DIR", "The folder for the report.")],
    arm: Annotated[Names, Option("NAME", "Only this arm of each run.")] = None,
    baseline: Baseline = None,
    smallest_effect: SmallestEffect = None,
    allow_changed_tasks: AllowChangedTasks = False,
) -> Comparison:
    """Rank versions, and show what each one fixed or broke. Calls no model.

    `NAME=RUN` names a version. A run may also be a report's folder, or another tool's results.
    """
    import pandas as pd

    sources, out = named_apart(runs), Path(out)
    if any((out / name).exists() for name in ("ledger.sqlite", "trials.csv")) or any(
        source.path.resolve() == out.resolve() for source in sources
    ):
        raise BadInput(
            f"{out} holds results, whose report would be replaced; choose another --out."
        )
    parameters = {
        "runs": [str(source._replace(path=source.path.absolute())) for source in sources],
        "arm": names(arm),
        "baseline": baseline,
        "smallest_effect": smallest_effect,
        "allow_changed_tasks": allow_changed_tasks,
    }
    write_report(STUDY, parameters, out)
    report = read_report(STUDY, out)
    ranks, steps, tasks = (pd.DataFrame(report.summary[n]) for n in ("ranks", "steps", "tasks"))
    return Comparison(lines=report.lines, ranks=ranks, steps=steps, tasks=tasks, page=report.page)
