"""The two runs of an ablation: one to weigh the sections, and one to test the trimmed text."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmaker import launch
from benchmaker.ablation import findings, plans
from benchmaker.ablation.sections import Divided, divide
from benchmaker.errors import BadInput
from benchmaker.options import Options, PathLike, names
from benchmaker.report.files import read_json
from benchmaker.runner.ledger import FILE, Ledger, now, owning, reading
from benchmaker.runner.plan import in_split
from benchmaker.runner.preview import calls_in_words, estimate
from benchmaker.runner.progress import last_paid, left_to_do
from benchmaker.runner.versions import located
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import Benchmark, Limits, read_benchmark
from benchmaker.spec.skill import read_skill
from benchmaker.spec.task import task_named
from benchmaker.spec.tree import Tree, read_tree
from benchmaker.words import counted, dollars, listed


def preview(
    benchmark: PathLike, folder: Path, arm: str | None, options: Options
) -> tuple[list[str], list[dict[str, Any]]]:
    """The plan and its cost in words, and a row for each section."""
    read, divided = _read(benchmark, folder, arm, options)
    return list(_plan_in_words(read, divided, _wanted(read, options), folder)), _rows(divided)


def run_both(path: PathLike, folder: Path, arm: str | None, options: Options) -> None:
    """Run the trials that have some of the sections, then trim, then run the fresh trials."""
    benchmark, divided = _read(path, folder, arm, options)
    limits, only, began = benchmark.given.budget, _wanted(benchmark, options), time.monotonic()
    mixed, reused = folder / findings.MIXED_RUN, options.reuse and located(options.reuse)
    if (budget := _what_is_left(limits, folder, began)) is None:
        return
    plan = plans.mixed_plan(benchmark, divided, _to_choose_on(benchmark, only, mixed), budget)
    launch.claim(folder, replace(plan, study="ablation"))
    _refuse_to_overwrite(folder, divided.arm)
    is_finished = findings.has_fresh_trials(folder) and not left_to_do(folder)
    entered = partial(_note_version, folder, divided)
    plan = replace(plan, home=folder, is_finished=is_finished, on_entered=entered)
    launch.run_arms(plan, mixed, replace(options, reuse=reused and reused / findings.MIXED_RUN))
    found = findings.read(folder)
    # A few trials that can never be scored must not hold up the trim; more trials to come must.
    is_unfinished = found.trials.status.isin(["not_launched", "interrupted"]).any()
    if is_unfinished or (found.sections.label == "withheld").all():
        return
    # Fresh trials vouch for one text, so the choice stands once they have begun.
    trim = found.trim if found.trim and findings.has_fresh_trials(folder) else _trim(found, divided)
    given = [number in trim["kept"] for number in range(len(divided.sections))]
    files = divided.files(given)
    _write(files, folder / plans.TRIMMED)
    findings.save(folder, trim=trim | {"identity": files.identity})
    trimmed = divided.with_only(given)
    if trimmed.skills:  # as its users will get it
        trimmed = replace(trimmed, skills=(read_skill(folder / plans.TRIMMED),))
    if (budget := _what_is_left(limits, mixed, began)) is not None:
        shorter = None if all(given) else trimmed
        plan = plans.fresh_plan(benchmark, divided.arm, shorter, only, budget)
        # The earlier ablation may have trimmed otherwise, or not at all.
        plan = replace(
            plan, study="ablation", similar=listed(reused or None), home=folder, is_finished=False
        )
        plan = replace(plan, on_entered=partial(_count_the_same_statements, mixed))
        left = options.allowance - last_paid(mixed)
        launch.run_arms(plan, folder, replace(options, reuse=None, allowance=left))


def _count_the_same_statements(mixed: Path, fresh: Ledger) -> None:
    with reading(mixed, checked=False) as ledger:
        fresh.adopt_sorting(ledger)


def _note_version(folder: Path, divided: Divided, mixed: Ledger) -> None:
    """A new version chooses its sections anew, so the last one's trim and fresh trials go."""
    saved, number = read_json(folder / findings.FILE), mixed.get("version", 1)
    is_new = saved.get("version", 1) != number or saved.get("sections") != _rows(divided)
    if is_new and (folder / FILE).exists():
        with owning(folder) as ledger, ledger.together():
            ledger.trials.remove(ledger.trials.ids().values())
            ledger.set(id=None, started=now(), notes=[], is_fresh=False, since=None, version=number)
            ledger.set(edits=mixed.get("edits", []))
    if is_new:
        shutil.rmtree(folder / plans.TRIMMED, ignore_errors=True)
        findings.save(folder, sections=_rows(divided), trim={}, version=number)


def _wanted(benchmark: Benchmark, options: Options) -> list[str]:
    """The ids of the tasks that `--task` and `--split` leave."""
    prompts = {task.id: task.prompt for task in benchmark.tasks}
    known = {task.id: task for task in benchmark.tasks}
    named = [known[task_named(one, prompts, "--task: there is no")] for one in names(options.task)]
    return [task.id for task in in_split(tuple(named) or benchmark.tasks, options.split)]


def _read(
    benchmark: PathLike, folder: Path, arm: str | None, options: Options
) -> tuple[Benchmark, Divided]:
    hidden = [folder, *map(located, listed(options.reuse))]
    read = plans.scored_only(read_benchmark(benchmark, listed(options.model), hidden))
    return read.with_limits(options.repeats, options.budget), divide(plans.arm_to_ablate(read, arm))


def _to_choose_on(benchmark: Benchmark, only: list[str], mixed: Path) -> list[str]:
    """The tasks that are not held out, and any that this ablation has already begun on."""
    kept_back = {task.id for task in benchmark.tasks if task.split == "held-out"}
    if (mixed / FILE).exists():
        with reading(mixed, checked=False) as ledger:
            kept_back -= ledger.tasks.with_an_answer()
    if not (found := [name for name in only if name not in kept_back]):
        raise BadInput(
            f"{benchmark.path}: every task is held out, and sections are chosen on the others; "
            "add some with `split: development`."
        )
    return found


def _trim(found: findings.Findings, divided: Divided) -> dict[str, Any]:
    kept, why = found.to_keep()
    for number, file in divided.pointers_to(kept).items():
        kept.append(number)
        why[number] = f"it points to {divided.sections[file].name}"
    whole = sum(section.tokens for section in divided.sections)
    tokens = whole, sum(divided.sections[number].tokens for number in kept)
    return {
        "kept": sorted(kept),
        "why": {str(n): text for n, text in why.items()},
        "tokens": tokens,
    }


def _what_is_left(budget: Limits, other: Path, began: float) -> Limits | None:
    """For one of the two runs, after all that the other has spent, its judge included."""
    used: dict[str, float] = {"minutes": (time.monotonic() - began) / 60}
    if (other / FILE).exists():
        with reading(other, checked=False) as ledger:
            spent = ledger.attempts.spending()
        used |= {"usd": spent.usd, "tokens": int(spent.tokens)}
    left = {n: limit - amount for n, amount in used.items() if (limit := getattr(budget, n))}
    return budget.model_copy(update=left) if all(each > 0 for each in left.values()) else None


def _refuse_to_overwrite(folder: Path, arm: Arm) -> None:
    saved, trimmed = read_json(folder / findings.FILE), (folder / plans.TRIMMED).resolve()
    for path in (skill.path.resolve() for skill in arm.skills):
        if path.is_relative_to(trimmed) or trimmed.is_relative_to(path):
            raise BadInput(f"{folder}: would change the files of {path}; choose another --out.")
    if trimmed.exists() and read_tree(trimmed).identity != saved.get("trim", {}).get("identity"):
        raise BadInput(f"{trimmed}: has been edited, and would be replaced; move it elsewhere.")


def _write(files: Tree, folder: Path) -> None:
    from benchmaker.workspace.files import write_files

    draft = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    write_files(draft, files.files)
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)


def _rows(divided: Divided) -> list[dict[str, Any]]:
    return [
        {"section": one.name, "file": one.file, "text": one.text, "tokens": one.tokens}
        for one in divided.sections
    ]


def _plan_in_words(
    benchmark: Benchmark, divided: Divided, only: list[str], folder: Path
) -> Iterator[str]:
    yield f"Arm `{divided.arm.name}` has {counted(len(divided.sections), 'section')}:"
    yield from (f"{one.tokens:>8,} tokens  {one.name}" for one in divided.sections)
    chosen_on = _to_choose_on(benchmark, only, folder / findings.MIXED_RUN)
    mixed = plans.mixed_plan(benchmark, divided, chosen_on, Limits())
    fresh = plans.fresh_plan(benchmark, divided.arm, divided.arm, only, Limits())
    costs = []
    for plan, what in ((mixed, "with about half the sections"), (fresh, "to check the trim")):
        rows = estimate(plan)
        costs += [row.usd for row in rows]
        calls = calls_in_words(*rows)
        yield f"{counted(plan.size, 'trial')} {what}: {plan.repeats} of each task, {calls}."
    usd = None if None in costs else sum(filter(None, costs))
    yield "The cost is unknown." if usd is None else f"Estimated cost: up to {dollars(usd)}."
    # Each section is set against its absence on half the trials, at a pass rate near one half.
    least = min(300 / (len(mixed.tasks) * mixed.repeats) ** 0.5, 100)
    yield f"This plan can find a section that is worth about {least:.0f} points or more."
