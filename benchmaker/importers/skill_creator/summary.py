"""skill-creator's `benchmark.json`, where it is all that was kept of an iteration.

Only its documented shape is read: a list of `runs`, each with its eval and its configuration.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.importers.results.record import Record
from benchmaker.importers.skill_creator import results
from benchmaker.spec.identity import identity

NAME = results.NAME
NO_RUNS = (
    "give the iteration's folder with each run's `grading.json`, or a benchmark.json whose `runs` "
    "each have an `eval_id`, a `configuration` and a `result`."
)


def claims(document: dict[str, Any]) -> bool:
    runs = document.get("runs")
    return isinstance(runs, list) and bool(runs) and all(map(_is_a_run, runs))


def _is_a_run(run: Any) -> bool:
    keys = run.keys() if isinstance(run, dict) else set()
    is_graded = bool(keys & {"result", "pass_rate", "expectations"})
    return "configuration" in keys and bool(keys & {"eval_id", "eval_name"}) and is_graded


def read(path: Path, summary: dict[str, Any]) -> Iterator[Record]:
    arms, iteration = {run["configuration"] for run in summary["runs"]}, path.resolve().parent.name
    totals = {arm: results.total_of(arm, summary) for arm in arms}
    for number, run in enumerate(summary["runs"]):
        arm, figures = run["configuration"], run | (run.get("result") or {})
        task = str(run["eval_name"]) if run.get("eval_id") is None else f"eval-{run['eval_id']}"
        row, traits = results.condition(arm, arms, iteration, summary)
        score, checks, note = results.graded(figures, str(path))
        # Its `tokens` are at times a count of characters, so they are not taken.
        row |= results.usage(figures) | {"checks": checks, "prompt": figures.get("prompt")}
        origin = identity(task, traits, figures.get("run_number", number), figures)
        yield Record(task, origin, row, {"pass_rate": score}, traits, note=note, totals=totals[arm])
