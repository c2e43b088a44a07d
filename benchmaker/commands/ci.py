"""`benchmaker ci`."""

import shutil
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.commands.publish import publish
from benchmaker.defaults import ALLOWANCE, PATIENCE
from benchmaker.errors import BadInput
from benchmaker.options import (
    Argument,
    Budget,
    Concurrency,
    DryRun,
    Fresh,
    Models,
    Option,
    Options,
    PathLike,
    Patience,
    Repeats,
)
from benchmaker.outcome import BAD_INPUT, FAILED, INCOMPLETE, Outcome, notify, worst
from benchmaker.report.files import refuse_to_replace, refuse_unwritable
from benchmaker.report.folders import benchmarks_among
from benchmaker.saving import write
from benchmaker.words import counted, dollars, listed

if TYPE_CHECKING:
    from benchmaker.branch.changes import Measurement
    from benchmaker.branch.measuring import Finding


class Branch(Outcome):
    findings: Sequence["Finding"] = ()  # one for each changed skill, model and metric
    cost_usd: float = 0  # what was paid, or with `dry_run` what is likely to be
    summary: Path | None = None  # in Markdown


def ci(
    benchmarks: Annotated[
        PathLike | Sequence[PathLike] | None,
        Argument("BENCHMARK", "Only these; else every one in the repository."),
    ] = None,
    *,
    base: Annotated[str, Option("REF", "The branch or commit to compare with.")],
    out: Annotated[PathLike, Option("DIR", "For the answers, summary and reports.")] = "runs/ci",
    allow_changed_tasks: Annotated[
        bool, Option(None, "Judge by the branch's tasks, not by the base's.")
    ] = False,
    model: Models = None,
    repeats: Repeats = None,
    budget: Budget = None,
    fresh: Fresh = False,
    dry_run: DryRun = False,
    concurrency: Concurrency = None,
    patience: Patience = PATIENCE,
) -> Branch:
    """Measure the skills that a branch changed, and fail if one got worse.

    Each is set against its version at `base`. The answers are kept in `out`, so that a second call
    pays only for what has changed again. `budget` is for this call, over all the benchmarks.
    """
    from benchmaker.branch import summary
    from benchmaker.branch.base import base_at
    from benchmaker.branch.changes import changes
    from benchmaker.branch.measuring import Finding, Measuring
    from benchmaker.spec.benchmark import file_at

    options = Options(
        model=model,
        repeats=repeats,
        budget=budget,
        fresh=fresh,
        concurrency=concurrency,
        patience=patience,
    )
    out = Path(out)
    page, answers = out / "summary.md", out / "answers"
    with base_at(base) as found:
        named = [file_at(path).resolve() for path in benchmarks_among(listed(benchmarks))]
        if missing := [path for path in named if not (path.exists() or found.then(path).exists())]:
            raise BadInput(f"{missing[0]} does not exist; name a benchmark.yaml, or its folder.")
        if not (paths := named or found.benchmarks()):
            raise BadInput("This repository has no benchmark.yaml; make one with `init`.")
        changed = changes(found, paths, options, lax=allow_changed_tasks)
        findings = [Finding(n, "error", "unfinished", BAD_INPUT, why) for n, why in changed.errors]
        plan, usd = _plan(changed.measurements, answers, options)
        if dry_run:
            plan += [f"{name}: {note}" for name, note in (*changed.notes, *changed.errors)]
            return Branch(lines=plan, status=worst(one.status for one in findings), cost_usd=usd)
        _clear(out)
        measuring = Measuring(changed.measurements, answers, options)
        if usd > max(budget or 0, ALLOWANCE):
            why = f"{plan[-1]} Nothing was spent; to go ahead, add `--budget {ceil(1.25 * usd)}`."
            names = dict.fromkeys(one.name for one in changed.measurements)
            findings += [Finding(name, "error", "unfinished", INCOMPLETE, why) for name in names]
        elif changed.measurements:
            notify(plan[-1])
            findings += measuring.findings()
        shown = findings, changed.notes, changed.benchmarks
        write(page, summary.as_markdown(*shown, found.commit))
        lines = [*summary.lines(*shown), f"Summary: {page}"]
        lines += _publish(measuring.reportable(), out / "reports")
    statuses = [one.status for one in findings]
    return Branch(
        lines=lines,
        status=FAILED if FAILED in statuses else worst(statuses),
        findings=findings,
        cost_usd=measuring.total,
        summary=page,
    )


def _plan(
    measurements: Sequence["Measurement"], answers: Path, options: Options
) -> tuple[list[str], float]:
    """A line for each measurement and one for them all, and their likely cost."""
    from benchmaker.branch.measuring import folder_of
    from benchmaker.runner.preview import still_to_pay

    lines, trials, total, unpriced = [], 0, 0.0, set()
    for one in measurements:
        due = still_to_pay(one.plan, None if options.fresh else folder_of(one, answers))
        lines.append(f"{one.name}, {one.kind}: {due.in_words()}")
        trials, total = trials + due.trials, total + due.usd
        unpriced |= due.unpriced
    unknown = f", besides {', '.join(sorted(unpriced))}, whose price is unknown" if unpriced else ""
    said = f"In all, {counted(trials, 'trial')} to run, for about {dollars(total)}{unknown}."
    return [*lines, f"{said} The limit is ${options.budget or ALLOWANCE:g}."], total


def _clear(out: Path) -> None:
    """Of an earlier call's summary and reports, which must not pass for this one's."""
    from benchmaker.site.pages import MARK

    refuse_unwritable(out)
    refuse_to_replace(out / "summary.md", "### Benchmaker")
    if (out / "reports").exists():
        if not (out / "summary.md").exists():
            raise BadInput(f"{out / 'reports'} would be replaced; choose another --out.")
        refuse_to_replace(out / "reports/index.html", MARK)
        shutil.rmtree(out / "reports")
    (out / "summary.md").unlink(missing_ok=True)
    if not out.exists():
        out.mkdir(parents=True)
        write(out / ".gitignore", "*\n")


def _publish(runs: Sequence[Path], site: Path) -> list[str]:
    """As a site, since a job's artifacts may be public."""
    return [f"Reports: {publish(runs, to=site).page}"] if runs else []
