"""`benchmaker burn`."""

from collections.abc import Sequence
from typing import Annotated

from benchmaker.errors import BadInput
from benchmaker.options import Argument, BenchmarkPath, Option, PathLike, names, path_or_none
from benchmaker.outcome import Outcome, already_done
from benchmaker.report.choices import choose
from benchmaker.studies.study import report_with_records


def burn(
    benchmark: BenchmarkPath,
    tasks: Annotated[str | Sequence[str], Argument("TASK", "The tasks' ids.")],
    *,
    reason: Annotated[str, Option("TEXT", "Kept in the history.")] = "",
    run: Annotated[PathLike | None, Option("DIR", "A finished run whose report to update.")] = None,
) -> Outcome:
    """Mark tasks that the skill was shaped on. Reports show them apart."""
    from benchmaker.evidence import recorded as history
    from benchmaker.evidence import snapshot
    from benchmaker.written import read_recorded

    if not tasks:
        raise BadInput("Name a task to burn.")
    recorded, run = read_recorded(benchmark), path_or_none(run)
    if run:
        snapshot.refuse_other(run, recorded.benchmark)
    history.burn(recorded.benchmark, names(tasks), reason)
    lines = [f"Burned {', '.join(names(tasks))}: later runs show them apart."]
    if not run:
        return Outcome(lines=[*lines, "To update a finished run's report too, add --run DIR."])
    with already_done(lines):
        report = report_with_records(run, recorded.benchmark, choose(run))
    return Outcome(lines=[*lines, *report.lines])
