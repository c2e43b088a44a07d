"""`benchmaker report`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from benchmaker.errors import BadInput
from benchmaker.importers.source import Source, parse
from benchmaker.options import (
    Argument,
    Baseline,
    Name,
    Notebook,
    Option,
    PathLike,
    Reading,
    Reset,
    SmallestEffect,
    path_or_none,
    spread,
)
from benchmaker.report.choices import choose, was_made_from
from benchmaker.report.files import folder_of
from benchmaker.studies import uplift
from benchmaker.studies.study import Report, read_report, study_in, write_report

_WRITTEN = "trials.csv judgments.csv texts.parquet summary.json report.ipynb report.html"


_SOURCES = (
    "A run, a table, or results of Inspect, promptfoo, lm-evaluation-harness, skill-creator, "
    "claude plugin eval, Harbor, BenchFlow or SWE-bench. ARM=PATH names a source's arm."
)


def _typed_worth(text: str) -> Any:
    import yaml

    with suppress(yaml.YAMLError):
        if not isinstance(given := yaml.safe_load(text.removeprefix("$")), bool | None):
            return given
    raise BadInput("--worth: give dollars, such as 0.05, or '{cost_ratio: 1.5}'.")


@spread
def report(
    *sources: Annotated[PathLike, Argument("SOURCE", _SOURCES)],
    out: Annotated[
        PathLike | None, Option("DIR", "The report's folder; a run's own by default.")
    ] = None,
    name: Name = None,
    baseline: Baseline = None,
    smallest_effect: SmallestEffect = None,
    worth: Annotated[
        float | dict[str, float] | None,
        Option(
            "USD", "What an extra success is worth; or '{cost_ratio: 1.5}'.", parse=_typed_worth
        ),
    ] = None,
    across_models: Annotated[
        bool, Option(None, "Compare arms that ran on different models.")
    ] = False,
    options: Reading,
    notebook: Notebook = None,
    reset: Reset = False,
    command: str | None = None,
) -> Report:
    """Report on a run, a table or another tool's results. Calls no model.

    The sources, and the options from `metric` to `independent`, are those of `load`.
    `command` is shown in the report as the way to reproduce it.
    """
    if not sources or not all(isinstance(source, str | Path) for source in sources):
        raise BadInput("Name a run or a file to report on. Save a DataFrame as a CSV file first.")
    parsed, reading = [parse(source) for source in sources], options.given()
    out = destination(parsed, path_or_none(out), altered=bool(reading))
    paths = [str(each._replace(path=each.path.absolute())) for each in parsed]
    choices = choose(
        None if reset else _last_report(parsed, paths, out),
        path_or_none(notebook),
        name=name,
        baseline=baseline,
        smallest_effect=smallest_effect,
        across_models=across_models,
        worth=None if worth is None else _worth(worth),
    )
    first, *others = parsed
    is_whole = not (others or first.label or reading)
    study = study_in(first.path) if is_whole else uplift.STUDY
    given: dict[str, Any] = (
        study.showing(first.path) if is_whole else {"sources": paths, "options": reading}
    )
    if study is uplift.STUDY and not any(each.is_run for each in parsed):  # a run has its own
        given["command"] = choices.command(command, *choices.kept)
    write_report(study, given, out, choices)
    return read_report(study, out)


def _worth(given: object) -> dict[str, Any]:
    from benchmaker.spec.validation import validated
    from benchmaker.spec.worth import Worth

    return validated(Worth, given, "--worth").settings()


def _last_report(sources: list[Source], paths: list[str], out: Path) -> Path | None:
    """The report that this one replaces, if it is of the same sources; else the source's own."""
    first, *others = sources
    if was_made_from(out, paths):
        return out
    return None if others or first.label else folder_of(first.path)


def destination(sources: list[Source], out: Path | None, *, altered: bool) -> Path:
    """The report's folder, checked to hold no source and no other run."""
    first, *others = sources
    own_run = first.is_run and not (others or first.label or altered)
    if out is None and not own_run:
        raise BadInput("Say which folder the report goes in, as in `--out report`.")
    if out is None or (own_run and out.resolve() == first.path.resolve()):
        return first.path
    if Source(None, out).is_run:
        raise BadInput(
            f"{out} is a run, whose own report would be replaced; choose another `--out`."
        )
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file; give `--out` a folder.")
    written = [path for path in (out, *(out / name for name in _WRITTEN.split())) if path.exists()]
    for source in sources:
        if any(map(source.path.samefile, written)):
            raise BadInput(
                f"The report's files would overwrite the source {source.path}; "
                "choose another `--out`."
            )
    return out
