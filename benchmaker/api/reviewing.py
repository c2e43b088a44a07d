"""`benchmaker.pilot` and `benchmaker.review`: what others make of a benchmark."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchmaker.api.arguments import Names, PathLike, Subject, names, path_or_none, refuse_outside
from benchmaker.api.choices import choose
from benchmaker.api.outcome import INCOMPLETE, Outcome, already_done
from benchmaker.api.records import read_recorded, telling_progress, update_report
from benchmaker.defaults import PATIENCE, PILOT_REPEATS
from benchmaker.errors import BadInput
from benchmaker.evidence import snapshot
from benchmaker.evidence.authoring import pilot as pilots
from benchmaker.evidence.authoring import review as reviews
from benchmaker.evidence.gates import state
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.evidence.records import Issue
from benchmaker.plurals import counted, listed
from benchmaker.report.folders import default_out
from benchmaker.report.progress import watching


class Opinion(Outcome):
    findings: Sequence[Issue] = ()


def pilot(
    benchmark: PathLike,
    model: Subject | Sequence[Subject],
    *,
    small: Subject | None = None,
    repeats: int = PILOT_REPEATS,
    out: PathLike | None = None,
    patience: float = PATIENCE,
) -> Opinion:
    """Have a strong model that wrote no task try the tasks blind, and explain each discrepancy."""
    refuse_outside("--repeats", repeats, 1, 100)
    if not 1 <= len(models := [*listed(model), *listed(small)]) <= 2:
        raise BadInput("--model: a pilot takes one strong model, and one --small one at most.")
    out = Path(out or default_out(Path(benchmark), "pilot"))
    recorded = read_recorded(benchmark, [out])
    with watching(out / recorded.benchmark.identity), telling_progress():
        outcome = pilots.pilot(recorded, *models, out=out, repeats=repeats, patience=patience)
    opinion = _in_words(recorded, "Piloted", outcome)
    return _followed_by(opinion, f"Next: {recorded.next_step()}") if opinion else opinion


def review(
    benchmark: PathLike,
    model: Subject | None = None,
    *,
    person: bool = False,
    findings: PathLike | None = None,
    dismiss: Names = None,
    reason: str = "",
    run: PathLike | None = None,
    out: PathLike | None = None,
    patience: float = PATIENCE,
) -> Opinion:
    """Have a separate reviewer read the benchmark and its pilot.

    The reviewer is a `model`, or a `person`, whose filled-in form comes back as `findings`.
    `dismiss` sets mistaken findings aside, for a `reason`. The report of `run` is updated.
    """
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
        return _for_person(recorded, out, run)
    opinion = Opinion(lines=[])
    if model:
        with telling_progress():
            outcome = reviews.by_model(recorded, model, out=out, run=run, patience=patience)
        opinion = _in_words(recorded, "Reviewed", outcome)
    elif findings:
        opinion = _in_words(recorded, "Reviewed", reviews.from_person(recorded, Path(findings)))
    elif dismiss:
        reviews.dismiss(recorded, names(dismiss), reason)
        opinion = Opinion(lines=["Set aside. Every report shows the finding, with your reason."])
    if not opinion:
        return opinion
    if run:
        with already_done(opinion.lines):
            opinion = _followed_by(opinion, *update_report(run, recorded, choose(run)).lines)
        recorded = RecordedBenchmark(recorded.benchmark)  # the run is now in its history
    return _followed_by(opinion, f"Next: {recorded.next_step(run)}")


def _for_person(recorded: RecordedBenchmark, out: Path, run: Path | None) -> Opinion:
    package, form = reviews.for_person(recorded, out=out, run=run)
    options = ["--findings", str(form), *["--run", str(run)] * bool(run)]
    step = f"Next: {recorded.command('review', shlex.join(options))}."
    return Opinion(lines=[f"Give the reviewer {package}, and the form {form}.", step])


def _in_words(recorded: RecordedBenchmark, did: str, outcome: pilots.Outcome) -> Opinion:
    findings = sorted(outcome.findings, key=lambda issue: issue.validity)
    lines = [f"{state(recorded, issue)} {issue}" for issue in findings]
    still_open = counted(len(recorded.open_issues), "open finding")
    lines.append(f"{did} {counted(outcome.tasks, 'task')}; {still_open} in all. {outcome.spent}")
    if outcome.unfinished:
        warning = f"Incomplete: {outcome.unfinished.in_words()}"
        return Opinion(lines=lines, findings=findings, status=INCOMPLETE, warning=warning)
    return Opinion(lines=lines, findings=findings)


def _followed_by(opinion: Opinion, *lines: str) -> Opinion:
    return replace(opinion, lines=[*opinion.lines, *lines])
