"""`benchmaker review`."""

import shlex
from pathlib import Path
from typing import Annotated

from benchmaker.commands.pilot import Opinion, followed_by, in_words
from benchmaker.defaults import PATIENCE
from benchmaker.errors import BadInput
from benchmaker.options import (
    BenchmarkPath,
    Names,
    Option,
    PathLike,
    Patience,
    Subject,
    names,
    path_or_none,
)
from benchmaker.outcome import already_done
from benchmaker.report.choices import choose
from benchmaker.report.folders import default_out
from benchmaker.studies.study import report_with_records


def review(
    benchmark: BenchmarkPath,
    model: Annotated[Subject | None, Option("ID", "A model that was not the pilot.")] = None,
    *,
    person: Annotated[bool, Option(None, "Write the package and a form for a person.")] = False,
    findings: Annotated[
        PathLike | None, Option("FILE", "Record a person's filled-in form.")
    ] = None,
    dismiss: Annotated[Names, Option("ID", "Set a mistaken finding aside.")] = None,
    reason: Annotated[str, Option("TEXT", "Why; the report shows it.")] = "",
    run: Annotated[
        PathLike | None, Option("DIR", "A run to show, and whose report to update.")
    ] = None,
    out: Annotated[
        PathLike | None, Option("DIR", "For its files; runs/NAME-review by default.")
    ] = None,
    patience: Patience = PATIENCE,
) -> Opinion:
    """Have a separate reviewer read the benchmark and its pilot.

    The reviewer is a `model`, or a `person`, whose filled-in form comes back as `findings`.
    `dismiss` sets mistaken findings aside, for a `reason`. The report of `run` is updated.
    """
    from benchmaker.authoring import review as reviews
    from benchmaker.evidence import snapshot
    from benchmaker.evidence.recorded import RecordedBenchmark
    from benchmaker.written import read_recorded

    asked = sum(map(bool, (model, person, findings, dismiss)))
    if asked > 1 or not (asked or run):
        raise BadInput(
            "Give one of --model ID, --person, --findings FILE and --dismiss ID, or only --run DIR."
        )
    out, run = Path(out or default_out(Path(benchmark), "review")), path_or_none(run)
    recorded = read_recorded(benchmark, [out, run] if run else [out])
    if run:
        snapshot.refuse_other(run, recorded.benchmark)
    if person:
        package, form = reviews.for_person(recorded, out, run)
        options = ["--findings", str(form), *(["--run", str(run)] if run else [])]
        step = f"Next: {recorded.command('review', shlex.join(options))}."
        return Opinion(lines=[f"Give the reviewer {package}, and the form {form}.", step])
    opinion = Opinion(lines=[])
    if model:
        outcome = reviews.by_model(recorded, model, out, run, patience)
        opinion = in_words(recorded, "Reviewed", outcome)
    elif findings:
        opinion = in_words(recorded, "Reviewed", reviews.from_person(recorded, Path(findings)))
    elif dismiss:
        reviews.dismiss(recorded, names(dismiss), reason)
        opinion = Opinion(lines=["Set aside. Every report shows the finding, with your reason."])
    if not opinion:
        return opinion
    if run:
        with already_done(opinion.lines):
            report = report_with_records(run, recorded.benchmark, choose(run))
        opinion = followed_by(opinion, *report.lines)
        recorded = RecordedBenchmark(recorded.benchmark)  # the run is now in its history
    return followed_by(opinion, f"Next: {recorded.next_step(run)}")
