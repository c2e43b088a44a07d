"""skill-creator's `benchmark.json`, where it is all that was kept of an iteration.

A model writes it, and as often as not in a shape of its own. So a run is any grade that lies under
both a configuration and an eval, in either order.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmaker.importers.results.record import Record, Totals
from benchmaker.importers.skill_creator import grades
from benchmaker.spec.identity import identity
from benchmaker.table import is_baseline_name

NAME = "skill-creator"
_CONFIGURATION = re.compile(r"(\w+[_-])?(with|without|no|old|new)[_-]skill")
_BY_EVAL = ("evals", "per_eval", "eval_results", "results")
_MEANS = ("pass_rate", "mean_pass_rate", "overall_pass_rate", "avg_pass_rate")
_DEPTH = 5


class _Grade(NamedTuple):
    arm: str
    task: str | None  # None for a configuration's total
    figures: dict[str, Any]


def claims(document: dict[str, Any]) -> bool:
    return bool(_runs(document))


def read(path: Path, document: dict[str, Any]) -> Iterator[Record]:
    runs, totals = _runs(document), totals_in(document)
    arms, iteration = {run.arm for run in runs}, path.resolve().parent.name
    conditions = {arm: grades.condition(arm, arms, iteration, document) for arm in arms}
    for number, (arm, task, figures) in enumerate(runs):
        row, traits = conditions[arm]
        score, checks, note = grades.graded(figures, str(path))
        # Its `tokens` are at times a count of characters, so they are not taken.
        row = row | grades.usage(figures) | {"checks": checks, "prompt": figures.get("prompt")}
        origin = identity(task, traits, figures.get("run_number", number), figures)
        metrics = {"pass_rate": score}
        yield Record(str(task), origin, row, metrics, traits, note=note, totals=totals.get(arm))


def totals_in(document: dict[str, Any]) -> dict[str, Totals]:
    """Each configuration's mean pass rate."""
    found: dict[str, Totals] = {}
    for arm, task, figures in _grades(document, None, None, 0):
        for mean in map(figures.get, _MEANS) if task is None else ():
            if (mean := mean.get("mean") if isinstance(mean, dict) else mean) is not None:
                found.setdefault(arm, Totals("The total in benchmark.json", {"pass_rate": mean}))
    return found


def _runs(document: dict[str, Any]) -> list[_Grade]:
    """From the first section that lists a configuration's runs, as a later one repeats them."""
    runs: list[_Grade] = []
    for name in sorted(document, key=lambda name: name != "runs"):
        listed = {run.arm for run in runs}
        found = _grades({name: document[name]}, None, None, 0)
        runs += [each for each in found if each.task is not None and each.arm not in listed]
    return runs


def _is_configuration(name: object) -> bool:
    return isinstance(name, str) and bool(_CONFIGURATION.fullmatch(name) or is_baseline_name(name))


def _grades(node: Any, arm: str | None, task: str | None, depth: int) -> Iterator[_Grade]:
    if isinstance(node, list) and depth < _DEPTH:
        for each in node:
            yield from _grades(each, arm, task, depth + 1)
    if not isinstance(node, dict):
        return
    named = [node.get(name) for name in ("configuration", "config", "name")]
    arm = next(filter(_is_configuration, named), arm)
    if "eval_id" in node and isinstance(node.get("configuration"), str):
        arm = node["configuration"]
    if (number := node.get("eval_id")) is not None or node.get("eval_name"):
        task = node.get("eval_name") if number is None else f"eval-{number}"
    figures = node | node["result"] if isinstance(node.get("result"), dict) else node
    if arm and figures.keys() & {*_MEANS, "expectations"} and not (task and "runs" in node):
        yield _Grade(arm, task, figures)
        if task is not None:
            return
    for name, inner in node.items() if depth < _DEPTH else ():
        if _is_configuration(name):
            yield from _grades(inner, name, task, depth + 1)
        elif _is_configuration(owner := name.removesuffix("_pass_rate")):
            yield _Grade(owner, task, {"pass_rate": inner})
        elif (
            name in _BY_EVAL and isinstance(inner, dict) and not any(map(_is_configuration, inner))
        ):
            for its_name, each in inner.items():
                yield from _grades(each, arm, its_name, depth + 1)
        else:
            yield from _grades(inner, arm, task, depth + 1)
