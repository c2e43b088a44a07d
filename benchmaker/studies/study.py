"""What a kind of study is, and the path that each takes: a notebook runs it and reports on it.

To add a kind, write its notebook, and a module here whose `STUDY` is an instance of `Study`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from benchmaker.errors import BadInput
from benchmaker.options import Demands, Options, names
from benchmaker.outcome import INCOMPLETE, INTERRUPTED, OK, Interrupted, Outcome, notify
from benchmaker.report import files
from benchmaker.report.choices import Choices
from benchmaker.resources import NOTEBOOKS, TEMPLATES
from benchmaker.words import listed

if TYPE_CHECKING:
    import pandas as pd

    from benchmaker.analysis import Result
    from benchmaker.report.gate import Finding
    from benchmaker.runner.ledger import Ledger
    from benchmaker.runner.progress import Shortfall
    from benchmaker.spec.benchmark import Benchmark

Summary = dict[str, Any]  # summary.json, or the part of it that a site's entry keeps
BadgeLine = tuple[str, str, str]  # a label, a message and a tone


class Report(Outcome):
    folder: Path
    summary: dict[str, Any]  # summary.json

    @property
    def page(self) -> Path:
        return self.folder / "report.html"

    @cached_property
    def result(self) -> "Result":
        """The analysis, with its figures as DataFrames."""
        from benchmaker.loading import analysed

        return analysed(self.folder)


class Study:
    """One kind of study. What it leaves as it is here, it does not offer."""

    kind: ClassVar[str]  # its module's name, and the `kind` in summary.json
    called: ClassVar[str]  # in a message, as in "RUN is an ablation"
    notebook: ClassVar[Path]
    # Follows the parameters in a finished report.ipynb, so that Run All spends nothing.
    only_show: ClassVar[str] = (
        'out = "." if os.path.exists("summary.json") else out\nbenchmark, sources = None, [out]'
    )
    settings: ClassVar[tuple[str, ...]] = ()  # those of a report that its notebook takes
    report_options: ClassVar[tuple[str, ...]] = ()  # those of a run that its report acts on
    is_version: ClassVar[bool] = False  # `compare` takes it
    has_uplift: ClassVar[bool] = False  # so it has rows in an overview
    entry_keys: ClassVar[tuple[str, ...] | None] = None  # what a site keeps; None if not published
    # A published summary also needs the keys of `Result.summary()`, which may be empty.

    def measure(self, what: Mapping[str, Any], folder: Path, options: Options) -> None:
        """Run the arms in this process, as the notebook does with the parameters `what`."""
        raise NotImplementedError

    def showing(self, folder: Path) -> dict[str, Any]:
        """The notebook's parameters for a report on what is saved in the folder."""
        return {"sources": [str(folder.absolute())]}

    def runs_in(self, folder: Path) -> list[Path]:
        """The folders of its ledgers."""
        return [folder]

    def in_words(self, summary: Summary, folder: Path) -> Iterator[str]:
        """What the terminal says of the result, after the caveats."""
        yield from self.told(summary)

    def shortfall(self, folder: Path) -> "Shortfall | None":
        from benchmaker.runner.progress import left_to_do

        return next(filter(None, map(left_to_do, reversed(self.runs_in(folder)))), None)

    def gate(self, folder: Path, demands: Demands) -> tuple[list["Finding"], list[str]]:
        """A finding for each demand, and the caveats."""
        raise BadInput(f"{folder} is {self.called}, which has no verdict to gate on.")

    def failures(self, folder: Path) -> tuple["pd.DataFrame", list[str]]:
        """What went wrong on the tasks that are not held out, as a frame and in words."""
        from benchmaker.loading import load
        from benchmaker.report import failures

        found = failures.failures(trials := load(folder))
        return found, list(failures.in_words(found, trials))

    def compared_trials(self, folder: Path) -> "pd.DataFrame":
        """The trials that are set against those of another version."""
        from benchmaker.importers import results

        return results.load([folder])

    def held_out_now(self, folder: Path) -> set[str] | None:
        """The ids and identities of the tasks that the run's benchmark holds out today.

        None where that is no longer there.
        """
        from benchmaker.runner.ledger.opening import benchmark_of
        from benchmaker.spec.benchmark import tasks_in

        if not (path := benchmark_of(folder)).is_file():
            return None
        held_out = [task for task in tasks_in(path) if task.split == "held-out"]
        return {name for task in held_out for name in (task.id, task.identity)}

    def series(self, entry: Summary) -> list[dict[str, Any]]:
        """The model, arm and metric of each thing whose history a site shows."""
        return []

    def told(self, entry: Summary) -> list[str]:
        """The sentences of a published summary."""
        return list(entry["sentences"])

    def table(self, entry: Summary) -> list[str]:
        """The lines of a published summary's table, in Markdown."""
        return []

    def badge(self, entry: Summary) -> list[BadgeLine]:
        return [(self.kind, "see the report", "")]


def study_of(kind: str) -> Study:
    is_known = kind.isidentifier() and find_spec(name := f"benchmaker.studies.{kind}")
    study = getattr(import_module(name), "STUDY", None) if is_known else None
    if not isinstance(study, Study):
        raise BadInput(f"This is a kind of study, `{kind}`, that needs a newer Benchmaker.")
    return study


def study_in(path: Path) -> Study:
    """That of a run or of a report. Any other results are those of an uplift."""
    return study_of(files.kind_of(path) or "uplift")


def carry_out(
    study: Study, what: Mapping[str, Any], folder: Path, options: Options, choices: Choices
) -> Report:
    """Have the study's notebook run its arms and write its report. Raises Interrupted."""
    from benchmaker.report.execute import KernelLost
    from benchmaker.report.progress import watching

    try:
        if options.are_plain:
            with watching(study.runs_in(folder)):
                write_report(study, {**what, **_as_parameters(options)}, folder, choices)
        else:
            study.measure(what, folder, options)
            given = {k: v for k, v in options.given().items() if k in study.report_options}
            write_report(study, study.showing(folder) | given, folder, choices)
    except KeyboardInterrupt as stop:
        raise Interrupted(_stopped(study, folder, choices, stop, INTERRUPTED)) from None
    except KernelLost as stop:
        return _stopped(study, folder, choices, stop, INCOMPLETE)
    return _with_status(study, folder, OK)


def measure_now(
    study: Study, what: Mapping[str, Any], folder: Path, options: Options, choices: Choices
) -> Callable[[], Report]:
    """Run the arms in this process, and give the step that reports on them. Raises Interrupted.

    That step needs no notebook where the report would not change, and may run beside other work.
    """
    from benchmaker.launch import is_watched
    from benchmaker.report.progress import watching

    token = is_watched.set(True)
    try:
        with watching(study.runs_in(folder)):
            study.measure(what, folder, options)
    except KeyboardInterrupt as stop:
        raise Interrupted(_stopped(study, folder, choices, stop, INTERRUPTED)) from None
    finally:
        is_watched.reset(token)
    return partial(_report_if_changed, study, folder, choices)


def _report_if_changed(study: Study, folder: Path, choices: Choices) -> Report:
    from benchmaker.runner.ledger import owning
    from benchmaker.spec.identity import identity

    def stamp(ledger: "Ledger") -> str:
        """Of all that the report rests on, and of the report itself."""
        pages = (folder / name for name in ("summary.json", "report.html", "trials.csv"))
        written = [page.exists() and page.stat().st_mtime_ns for page in pages]
        return identity(ledger.digest(but=_NOT_REPORTED), choices.settings, written, _installed())

    with owning(folder) as ledger:
        has_changed = ledger.get("reported") != stamp(ledger)
    if has_changed:
        write_report(study, study.showing(folder), folder, choices)
        with owning(folder) as ledger:
            ledger.set(reported=stamp(ledger))
    return _with_status(study, folder, OK)


def _stopped(
    study: Study, folder: Path, choices: Choices, stop: BaseException, status: int
) -> Report:
    notify(str(stop) or "Interrupted.")
    no_report = Report(lines=[], status=status, folder=folder, summary={})
    if not any((run / "ledger.sqlite").exists() for run in study.runs_in(folder)):
        return no_report
    notify("Reporting on what is done so far; Ctrl-C skips this.")
    try:
        write_report(study, study.showing(folder), folder, choices)
    except (BadInput, KeyboardInterrupt):
        return no_report
    return _with_status(study, folder, status)


@cache
def _installed() -> int:
    """When the code that makes a report was last changed, as by an upgrade."""
    folders = (Path(__file__).parents[1], TEMPLATES, NOTEBOOKS)
    found = (path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    return max(path.stat().st_mtime_ns for path in found)


_NOT_REPORTED = ("progress", "paid", "reported")  # of a ledger's facts


def _as_parameters(options: Options) -> dict[str, Any]:
    """As plain values, with whole paths, and with no secret, since the notebook keeps them."""
    given = options.given()
    if options.reuse:
        given["reuse"] = str(Path(options.reuse).absolute())
    models = [without_secrets(one) for one in listed(options.model)]
    return given | {"model": models, "task": names(options.task)}


def without_secrets(model: Any) -> Any:
    """A model as it was passed to a command, in a form that can be saved with the run."""
    if "headers" not in str(model):  # so that other commands need not wait for the import
        return model
    from benchmaker.spec.model import with_headers_in_variables

    return with_headers_in_variables(model)


def _with_status(study: Study, folder: Path, status: int) -> Report:
    report, left = read_report(study, folder), study.shortfall(folder)
    if not left:
        return replace(report, status=status)
    return replace(report, status=status or INCOMPLETE, warning=f"Incomplete: {left.in_words()}")


def report_again(folder: Path, choices: Choices) -> Report:
    """Write the report of the run in the folder afresh. It calls no model."""
    study = study_in(folder)
    write_report(study, study.showing(folder), folder, choices)
    return read_report(study, folder)


def report_with_records(run: Path, benchmark: "Benchmark", choices: Choices) -> Report:
    """Bring the benchmark's latest records into a run, and report on it again."""
    from benchmaker.evidence.snapshot import refresh

    refresh(run, benchmark)
    return report_again(run, choices)


def write_report(
    study: Study, parameters: Mapping[str, Any], out: Path, choices: Choices | None = None
) -> None:
    """Execute the study's notebook, or the user's copy of it, into the folder `out`."""
    from benchmaker.report.execute import execute

    settings = {k: v for k, v in choices.settings.items() if k in study.settings} if choices else {}
    given = {**settings, **parameters, "out": str(out.absolute())}
    if "baseline" in study.settings:
        given["keep_settings"] = False  # they are among the choices already
    given = {name: value for name, value in given.items() if value not in (None, [], {})}
    own_copy = choices.notebook if choices and choices.trusted else None
    is_about_itself = "sources" not in given or given["sources"] == [given["out"]]
    before = _last_saved(out)
    execute(study.notebook, given, out, own_copy, study.only_show if is_about_itself else "")
    if choices:
        choices.remember(out, given.get("sources", []))
    if before and _last_saved(out) == before:
        raise BadInput(
            f"{own_copy}: saved no figures in {out}, so those there are of an earlier report; "
            "keep its line `report.save(result, folder)`, and set `out` in no other cell."
        )


def _last_saved(out: Path) -> int | None:
    return path.stat().st_mtime_ns if (path := out / "summary.json").exists() else None


def read_report(study: Study, out: Path) -> Report:
    summary = files.read_summary(out)
    since = summary.get("about", {}).get("since")
    lines = [*since["lines"], "", "This version by itself:"] if since else []
    lines += [f"Note: {caveat}" for caveat in summary.get("caveats", ())]
    lines += study.in_words(summary, out) if summary else []
    return Report(lines=[*lines, f"Report: {out / 'report.html'}"], folder=out, summary=summary)
