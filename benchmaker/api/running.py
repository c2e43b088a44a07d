"""`benchmaker.run`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.api import written
from benchmaker.api.arguments import BenchmarkLike, Names, PathLike, Subject, names, path_or_none
from benchmaker.api.choices import choose
from benchmaker.api.guarding import try_hook
from benchmaker.api.loading import load
from benchmaker.api.outcome import INTERRUPTED, Interrupted, Outcome, notify
from benchmaker.api.planning import discard_dry_run
from benchmaker.api.reports import write_report
from benchmaker.defaults import PATIENCE, PROFILE, SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.evidence.recorded import refuse_lost_freeze
from benchmaker.evidence.snapshot import recording
from benchmaker.plurals import listed
from benchmaker.report.folders import default_out
from benchmaker.report.progress import watching
from benchmaker.runner.background import run_to_end
from benchmaker.runner.export import GrowingTable
from benchmaker.runner.ledger import FILE, Ledger, reading
from benchmaker.runner.plan import Plan, make_plan
from benchmaker.runner.progress import Shortfall, shortfall
from benchmaker.runner.rounds import StopRule
from benchmaker.runner.run import Options, run_plan

_RESUME = "Run this again to resume; no finished trial is paid for twice."


def run(
    benchmark: BenchmarkLike,
    out: PathLike | None = None,
    *,
    baseline: str | None = None,
    profile: str = PROFILE,
    task: Names = None,
    model: Subject | Sequence[Subject] | None = None,
    dry_run: bool = False,
    batch: bool = False,
    concurrency: int | None = None,
    patience: float = PATIENCE,
    stop_early: bool = False,
    precision: float | None = None,
    smallest_effect: float | None = None,
    scheduler: Any = None,
    reuse: PathLike | None = None,
    guard: str | None = None,
    notebook: PathLike | None = None,
    reset: bool = False,
    command: str | None = None,
) -> pd.DataFrame:
    """Run a benchmark into the folder `out` (runs/NAME), or resume it there, and return its trials.

    `benchmark` is a benchmark.yaml, its folder, or a dict with its keys, in which `rows` may be a
    DataFrame and a check a function. With no `out`, a dict runs in runs/python/, and takes over
    the answers there that still fit it.

    `model` picks from the benchmark's models or stands in for them: an id, its settings, or a
    function from the chat's messages to the answer. `scheduler` is a Dask address or client.
    `stop_early` settles each comparison for the `smallest_effect` that `uplift` will be given.
    `batch` sends the calls through the providers' batch APIs.
    `precision` stops once each uplift is known to within that many points.
    A run that stops short says why, and still returns: its unfinished trials have no score.
    `guard`, `notebook` and `reset` are about the report, which is written only if one is given.
    `command` is kept with the run, for its reports to show as the way to reproduce it.
    """
    effect = SMALLEST_EFFECT if smallest_effect is None else smallest_effect
    table.check_smallest_effect(effect)
    earlier, is_dict = path_or_none(reuse), not isinstance(benchmark, str | os.PathLike)
    folder = path_or_none(out)
    if not folder and isinstance(benchmark, str | os.PathLike):
        folder = default_out(Path(benchmark), "dry-run" * dry_run)
    hidden = [path for path in (folder, earlier) if path]
    runs = folder.parent if folder else written.RUNS
    read = written.read_either(benchmark, listed(model), hidden, runs)
    refuse_lost_freeze(read)
    plan = make_plan(read, profile, names(task), baseline)
    rule = _stop_rule(effect, precision, batch) if stop_early or precision is not None else None
    options = Options(dry_run, concurrency, patience, scheduler, earlier, rule, command, batch)
    if not folder:
        folder = written.folder_of(
            plan, dry_run, profile, names(task), rule and (precision, effect, batch)
        )
        options = replace(options, similar=() if dry_run else written.runs_beside(folder))
    if guard:
        try_hook(guard)
    if dry_run and not out:
        discard_dry_run(folder)
    carry_out(plan, folder, options)
    if is_dict and not out:
        print(f"The run is in {folder}.")
    if guard or notebook or reset:
        chosen = {"baseline": baseline, "smallest_effect": smallest_effect}
        choices = choose(None if reset else folder, path_or_none(notebook), **chosen)
        write_report({"sources": [str(folder.absolute())], "guard": guard}, folder, choices)
    return load(folder)


def carry_out(plan: Plan, folder: Path, options: Options) -> None:
    # Under the command, the terminal shows the progress, and says why a run stopped.
    tells = "BENCHMAKER_KERNEL" not in os.environ
    for note in plan.benchmark.notes if tells and not options.dry_run else ():
        notify(f"Note: {note}")
    try:
        with watching(folder, shown=tells), recording(folder, plan.benchmark):
            run_to_end(run_plan(plan, folder, options))
    except KeyboardInterrupt:
        said = "Interrupted before any trial began."
        if left := left_to_do(folder):
            so_far = f"`benchmaker.load({str(folder)!r})` gives the trials so far."
            said = f"Interrupted: {left.what} {_RESUME} {so_far}"
        elif (folder / FILE).exists():
            said = f"Interrupted. {_RESUME}"
        raise Interrupted(Outcome(lines=[said], status=INTERRUPTED)) from None
    if tells and (left := left_to_do(folder)):
        notify(f"Incomplete: {left.in_words(_RESUME)}")


def left_to_do(folder: Path) -> Shortfall | None:
    with suppress(BadInput), reading(folder, checked=False) as ledger:
        return shortfall(ledger)
    return None


def _stop_rule(smallest_effect: float, precision: float | None, batch: bool) -> StopRule:
    from benchmaker.analysis import stopping

    rule, trials = stopping.rule_for(precision), GrowingTable()
    stride = 3 if batch else 1  # each round of a batch may take a day

    def next_round(ledger: Ledger) -> list[int]:
        return list(stopping.next_round(trials.read(ledger), smallest_effect, rule, stride))

    return StopRule(rule, next_round)
