"""`benchmaker.triggers`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmaker.api.arguments import PathLike, path_or_none
from benchmaker.api.outcome import INCOMPLETE, OK, notify
from benchmaker.api.reports import Report
from benchmaker.defaults import PATIENCE, TRIGGER_REPEATS
from benchmaker.plurals import counted, listed

if TYPE_CHECKING:
    from benchmaker.triggering.findings import Findings

Subject = str | dict[str, Any]


class Triggers(Report):
    @cached_property
    def findings(self) -> "Findings":
        """With `rates`, `mistakes` and `confusion` as DataFrames."""
        from benchmaker.triggering import findings, tables

        return findings.Findings(tables.read(self.folder))


def triggers(
    *skills: PathLike,
    queries: PathLike | Sequence[PathLike],
    model: Subject | Sequence[Subject],
    out: PathLike,
    repeats: int = TRIGGER_REPEATS,
    budget: float | None = None,
    dry_run: bool = False,
    reuse: PathLike | None = None,
    concurrency: int | None = None,
    patience: float = PATIENCE,
    command: str | None = None,
) -> Triggers:
    """Measure which skill fires on which request, or resume that, and write the report.

    Each of `skills` is a skill, or a folder of skills. All are offered together, except that
    skills of one name are versions, which are compared with the first. `budget` is in dollars.
    """
    from benchmaker.report import files
    from benchmaker.runner.run import Options
    from benchmaker.triggering.running import plan_study, run_study

    paths = [Path(one) for given in skills for one in listed(given)]
    study = plan_study(
        paths, list(map(Path, listed(queries))), listed(model), repeats=repeats, budget=budget
    )
    folder, plan = Path(out), study.plan
    if dry_run:
        arms = plan.benchmark.arms
        sizes = [
            f"{len(plan.tasks):,} queries",
            counted(plan.repeats, "repeat"),
            counted(len(arms), "version"),
            counted(len(plan.benchmark.models), "model"),
        ]
        lines = [f"Offered: {', '.join(skill.name for skill in arms[plan.baseline].skills)}"]
        lines += [f"Note: {note}" for note in study.notes]
        lines.append(f"{' x '.join(sizes)} would take {counted(plan.size, 'call')}.")
        return Triggers(lines=lines, folder=folder, summary={})
    for note in study.notes:
        notify(f"Note: {note}")
    files.refuse_unwritable(folder)
    files.refuse_foreign(folder)
    files.refuse_to_replace(folder / "triggers.csv", "benchmaker_format")
    options = Options(False, concurrency, patience, reuse=path_or_none(reuse), command=command)
    run_study(study, folder, options)
    return report_on_triggers(folder, folder)


def report_on_triggers(run: Path, out: Path, name: str | None = None) -> Triggers:
    from benchmaker.report.execute import TRIGGERS, execute
    from benchmaker.report.files import read_json
    from benchmaker.runner.ledger import FILE, reading
    from benchmaker.runner.progress import shortfall

    parameters = {"saved": str(run.absolute()), "out": str(out.absolute()), "name": name}
    execute(TRIGGERS, parameters, out)
    summary, left = read_json(out / "summary.json"), None
    if (run / FILE).is_file():
        with reading(run, checked=False) as ledger:
            left = shortfall(ledger)
    lines = [f"Note: {caveat}" for caveat in summary["caveats"]]
    lines += [
        *summary["trigger_sentences"],
        *summary["sentences"],
        f"Report: {out / 'report.html'}",
    ]
    return Triggers(
        lines=lines,
        status=INCOMPLETE if left else OK,
        warning=left and f"Incomplete: {left.in_words()}",
        folder=out,
        summary=summary,
    )
