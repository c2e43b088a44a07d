"""`benchmaker pilot`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.defaults import PATIENCE, PILOT_REPEATS
from benchmaker.errors import BadInput
from benchmaker.options import BenchmarkPath, Option, PathLike, Patience, Subject, refuse_outside
from benchmaker.outcome import INCOMPLETE, OK, Outcome
from benchmaker.report.folders import default_out
from benchmaker.words import counted, listed

if TYPE_CHECKING:
    from benchmaker.authoring import pilot as pilots
    from benchmaker.evidence.recorded import RecordedBenchmark
    from benchmaker.evidence.records import Issue


class Opinion(Outcome):
    findings: "Sequence[Issue]" = ()


def pilot(
    benchmark: BenchmarkPath,
    model: Annotated[
        Subject | Sequence[Subject], Option("ID", "The pilot: a strong model that wrote no task.")
    ],
    *,
    small: Annotated[Subject | None, Option("ID", "A small model, to hold against it.")] = None,
    repeats: Annotated[int, Option("N", "Tries at each task.")] = PILOT_REPEATS,
    out: Annotated[
        PathLike | None, Option("DIR", "For its calls; runs/NAME-pilot by default.")
    ] = None,
    patience: Patience = PATIENCE,
) -> Opinion:
    """Have a fresh model try the tasks blind. It then explains each discrepancy."""
    from benchmaker.authoring import pilot as pilots
    from benchmaker.report.progress import watching
    from benchmaker.written import read_recorded

    refuse_outside("--repeats", repeats, 1, 100)
    if not 1 <= len(models := [*listed(model), *listed(small)]) <= 2:
        raise BadInput("--model: a pilot takes one strong model, and one --small one at most.")
    out = Path(out or default_out(Path(benchmark), "pilot"))
    recorded = read_recorded(benchmark, [out])
    with watching([out / recorded.benchmark.identity]):
        outcome = pilots.pilot(recorded, models, out, repeats, patience)
    opinion = in_words(recorded, "Piloted", outcome)
    return followed_by(opinion, f"Next: {recorded.next_step()}") if opinion else opinion


def in_words(recorded: "RecordedBenchmark", did: str, outcome: "pilots.Outcome") -> Opinion:
    from benchmaker.evidence.gates import state

    findings = sorted(outcome.findings, key=lambda issue: issue.validity)
    lines = [f"{state(recorded, issue)} {issue}" for issue in findings]
    still_open = counted(len(recorded.open_issues), "open finding")
    lines.append(f"{did} {counted(outcome.tasks, 'task')}; {still_open} in all. {outcome.spent}")
    warning = outcome.unfinished and f"Incomplete: {outcome.unfinished.in_words()}"
    status = INCOMPLETE if warning else OK
    return Opinion(lines=lines, findings=findings, status=status, warning=warning)


def followed_by(opinion: Opinion, *lines: str) -> Opinion:
    return replace(opinion, lines=[*opinion.lines, *lines])
