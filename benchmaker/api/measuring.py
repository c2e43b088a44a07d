"""What `benchmaker run` does: the report's notebook runs the benchmark, in a kernel of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmaker.api.arguments import Names, PathLike, names, path_or_none
from benchmaker.api.choices import Choices, choose
from benchmaker.api.guarding import challenge_in_words, try_hook
from benchmaker.api.outcome import FAILED, INCOMPLETE, INTERRUPTED, OK, Interrupted, notify
from benchmaker.api.reports import Report, read_report, write_report
from benchmaker.defaults import PATIENCE, PROFILE
from benchmaker.errors import BadInput
from benchmaker.formats.source import Source
from benchmaker.plurals import listed
from benchmaker.report.folders import default_out

if TYPE_CHECKING:
    from benchmaker.spec.benchmark import Benchmark


def run_and_report(
    benchmark: PathLike,
    out: PathLike | None = None,
    *,
    profile: str = PROFILE,
    task: Names = None,
    model: str | dict[str, Any] | Sequence[str | dict[str, Any]] | None = None,
    dry_run: bool = False,
    batch: bool = False,
    stop_early: bool = False,
    precision: float | None = None,
    reuse: PathLike | None = None,
    concurrency: int | None = None,
    patience: float = PATIENCE,
    scheduler: str | None = None,
    baseline: str | None = None,
    smallest_effect: float | None = None,
    guard: str | None = None,
    notebook: PathLike | None = None,
    reset: bool = False,
    command: str | None = None,
) -> Report:
    """Run a benchmark's file, or resume it, and write the report. The options are `run`'s."""
    if isinstance(benchmark, dict) or any(map(callable, listed(model))):
        raise BadInput("A dict or a function cannot go to another kernel; use `benchmaker.run`.")
    if guard:
        try_hook(guard)
    path = Path(benchmark)
    folder = Path(out) if out else default_out(path, "dry-run" * dry_run)
    last = folder if _is_run(folder) and not reset else None
    choices = choose(
        last, path_or_none(notebook), baseline=baseline, smallest_effect=smallest_effect
    )
    parameters: dict[str, Any] = {
        "benchmark": str(path.absolute()),
        "profile": profile,
        "task": names(task),
        "model": [_without_secrets(one) for one in listed(model)],
        "dry_run": dry_run,
        "batch": batch,
        "stop_early": stop_early,
        "precision": precision,
        "reuse": reuse and str(Path(reuse).absolute()),
        "concurrency": concurrency,
        "patience": patience,
        "scheduler": scheduler,
        "guard": guard,
    }
    if dry_run:
        from benchmaker.api.planning import discard_dry_run

        discard_dry_run(folder)
    foreign = _read_if_foreign(path, listed(model))
    if foreign and len(foreign.arms) == 1:
        from benchmaker.api.one_arm import scores_of
        from benchmaker.api.running import run

        trials = run(**parameters, out=folder, baseline=baseline, command=command)
        return scores_of(trials, folder, dry_run)
    for note in foreign.notes if foreign and not dry_run else ():
        notify(f"Note: {note}")
    from benchmaker.report.execute import KernelLost

    try:
        _execute(parameters, folder, choices, command)
    except (KeyboardInterrupt, KernelLost) as stop:
        status = INTERRUPTED if isinstance(stop, KeyboardInterrupt) else INCOMPLETE
        notify(str(stop) or "Interrupted.")
        report = Report(lines=[], status=status, folder=folder, summary={})
        if _report_so_far(folder, choices):
            report = _outcome(folder, status, guard)
        if status == INTERRUPTED:
            raise Interrupted(report) from None
        return report
    return _outcome(folder, OK, guard)


def folders_for(benchmarks: Sequence[Path], out: Path | None, dry_run: bool) -> list[Path]:
    """With several benchmarks, `out` holds a folder for each."""
    if out and len(benchmarks) == 1:
        return [out]
    step = "dry-run" if dry_run and not out else ""
    folders = [default_out(benchmark, step, out or Path("runs")) for benchmark in benchmarks]
    if len(set(folders)) < len(folders):
        raise BadInput("Two benchmarks have the same name; run each with its own --out.")
    return folders


def _read_if_foreign(path: Path, models: Sequence[Any]) -> "Benchmark | None":
    """A benchmark.yaml is read by the kernel alone, which spares this process the imports."""
    if path.is_dir() or path.stem == "benchmark":
        return None
    from benchmaker.spec.benchmark import read_benchmark
    from benchmaker.spec.reading import read_yaml

    given = read_yaml(path)
    is_ours = not isinstance(given, dict) or "arms" in given
    return None if is_ours else read_benchmark(path, models)


def _without_secrets(model: Any) -> Any:
    """A notebook keeps its parameters. Other models need not wait for these imports."""
    if "headers" not in str(model):
        return model
    from benchmaker.spec.model import without_secrets

    return without_secrets(model)


def _is_run(folder: Path) -> bool:
    return Source(None, folder).is_run


def _execute(parameters: dict[str, Any], out: Path, choices: Choices, command: str | None) -> None:
    from benchmaker.report.progress import watching
    from benchmaker.report.settings import baseline_to_resume

    baseline = choices.settings.get("baseline")
    run_baseline = baseline_to_resume(out) if "baseline" in choices.kept else baseline
    kept = ["smallest_effect", *["baseline"] * (baseline == run_baseline)]
    given = parameters | {"baseline": run_baseline, "command": choices.command(command, *kept)}
    with watching(out):
        write_report(given, out, choices)
    _refuse_other_trials(out, choices)
    if baseline != run_baseline:
        write_report({"sources": [str(out.absolute())]}, out, choices)


def _outcome(out: Path, status: int, guard: str | None) -> Report:
    from benchmaker.report.files import challenge_of
    from benchmaker.runner.ledger import reading
    from benchmaker.runner.progress import shortfall

    report, warning = read_report(out), None
    lines = report.lines
    if _is_run(out):
        with reading(out, checked=False) as ledger:
            if left := shortfall(ledger):
                status, warning = status or INCOMPLETE, f"Incomplete: {left.in_words()}"
    if guard and (challenge := challenge_of(out).get("guard")):
        lines = [*challenge_in_words(challenge), *lines]
        status = status or (OK if challenge["passed"] else FAILED)
    return replace(report, lines=lines, status=status, warning=warning)


def _refuse_other_trials(out: Path, choices: Choices) -> None:
    """A copy may set `sources` in a later cell, where no parameter can reach it."""
    from benchmaker.report.files import last_summary
    from benchmaker.runner.ledger import reading

    if not (choices.notebook and choices.trusted):
        return
    if _is_run(out):
        with reading(out, checked=False) as ledger:
            started = ledger.get("started")
        if last_summary(out).get("about", {}).get("started", started) == started:
            return
    for name in ("trials.csv", "judgments.csv", "texts.parquet", "summary.json", "report.html"):
        (out / name).unlink(missing_ok=True)  # or `gate` would take them for this benchmark's
    raise BadInput(
        f"{choices.notebook}: did not report on this run; set `sources`, `benchmark` and `out` "
        "only in its cell tagged `parameters`."
    )


def _report_so_far(out: Path, choices: Choices) -> bool:
    if not _is_run(out):
        return False
    notify("Reporting on what is done so far; Ctrl-C skips this.")
    try:
        write_report({"sources": [str(out.absolute())]}, out, choices)
    except (BadInput, KeyboardInterrupt):
        return False
    return True
