"""`benchmaker.ablate`."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker.ablation import findings, plans
from benchmaker.ablation.sections import Divided, divide
from benchmaker.analysis.sentences import dollars, points
from benchmaker.api.arguments import Names, PathLike, Subject, names
from benchmaker.api.choices import choose
from benchmaker.api.outcome import INCOMPLETE, OK, Outcome
from benchmaker.api.reports import write_report
from benchmaker.api.running import carry_out, left_to_do
from benchmaker.defaults import PATIENCE
from benchmaker.errors import BadInput
from benchmaker.plurals import counted, listed
from benchmaker.previews.estimate import calls_in_words, estimate
from benchmaker.report.files import read_json, refuse_foreign, refuse_unwritable
from benchmaker.report.folders import default_out
from benchmaker.reruns.rescore import rescore
from benchmaker.runner.background import run_to_end
from benchmaker.runner.ledger import FILE, reading
from benchmaker.runner.plan import Plan
from benchmaker.runner.progress import Shortfall
from benchmaker.runner.run import Options
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import Benchmark, Limits, read_benchmark
from benchmaker.spec.skill import read_skill
from benchmaker.spec.tree import Tree, read_tree


class Ablation(Outcome):
    sections: pd.DataFrame  # section, tokens, effect, low, high, q_value, label, kept
    trim: dict[str, Any]  # `confirmed`, `tokens_saved`, `worse_by_at_most` and a `sentence`
    folder: Path


def ablate(
    benchmark: PathLike,
    out: PathLike,
    *,
    arm: str | None = None,
    task: Names = None,
    model: Subject | Sequence[Subject] | None = None,
    dry_run: bool = False,
    batch: bool = False,
    concurrency: int | None = None,
    patience: float = PATIENCE,
    scheduler: Any = None,
    command: str | None = None,
) -> Ablation:
    """Find what each section of a skill is worth, write a shorter skill to `out`/trimmed, and
    measure that against the whole on fresh trials. The same call again resumes."""
    folder = Path(out)
    read, divided = _read(benchmark, folder, arm, model)
    if dry_run:
        lines = list(_plan_in_words(read, divided, names(task)))
        return Ablation(lines=lines, sections=pd.DataFrame(_rows(divided)), trim={}, folder=folder)
    options = Options(False, concurrency, patience, scheduler, command=command, batch=batch)
    left = _run_both(read, divided, folder, names(task), options)
    write_report({"sources": [str(folder.absolute())], "command": command}, folder, choose(folder))
    summary = read_json(folder / "summary.json")
    lines = [*_table(summary["sections"]), "", *summary["findings"]]
    lines += [f"Trimmed: {folder / plans.TRIMMED}"] * bool(summary["trim"].get("tokens_saved"))
    return Ablation(
        lines=[*lines, f"Report: {folder / 'report.html'}"],
        status=INCOMPLETE if left else OK,
        warning=left and f"Incomplete: {left.in_words()}",
        sections=pd.DataFrame(summary["sections"]),
        trim=summary["trim"],
        folder=folder,
    )


def measure_or_find(
    benchmark: PathLike | None, sources: Any, out: PathLike | None, **options: Any
) -> Path:
    """For ablate.ipynb: the folder of the ablation that its parameters name, run if need be."""
    if bool(benchmark) == bool(sources):
        raise BadInput("Set `benchmark` to ablate its skill, or `sources` to an earlier ablation.")
    if not benchmark:
        return Path(listed(sources)[0])
    folder = Path(out or default_out(Path(benchmark), "ablation"))
    read, divided = _read(benchmark, folder, **options)
    _run_both(read, divided, folder, [], Options())
    return folder


def _read(
    benchmark: PathLike, folder: Path, arm: str | None, model: Any
) -> tuple[Benchmark, Divided]:
    read = plans.scored_only(read_benchmark(benchmark, listed(model), [folder]))
    return read, divide(plans.arm_to_ablate(read, arm))


def _run_both(
    benchmark: Benchmark, divided: Divided, folder: Path, only: list[str], options: Options
) -> Shortfall | None:
    """Both runs. Gives what is left to do, if they stopped short."""
    earlier = _refuse_to_overwrite(folder, divided.arm)
    mixed = folder / findings.MIXED_RUN
    budget = _what_is_left(benchmark.given.budget, folder)
    if budget is None:
        return Shortfall("The budget is spent; raise `budget`.")
    left = _run(plans.mixed_plan(benchmark, divided, only, budget), mixed, options)
    findings.save(folder, _rows(divided), earlier)
    found = findings.read(folder)
    # A few trials that can never be scored must not hold up the trim; more trials to come must.
    if found.trials.status.isin(["not_launched", "interrupted"]).any() or (
        (found.sections.label == "withheld").all()
    ):
        return left
    # Fresh trials vouch for one text, so the choice stands once they have begun.
    trim = earlier if (folder / FILE).exists() else _trim(found, divided)
    given = [number in trim["kept"] for number in range(len(divided.sections))]
    files = divided.files(given)
    _write(files, folder / plans.TRIMMED)
    findings.save(folder, _rows(divided), trim | {"identity": files.identity})
    trimmed = divided.with_only(given)
    if trimmed.skills:  # as its users will get it
        trimmed = replace(trimmed, skills=(read_skill(folder / plans.TRIMMED),))
    if (budget := _what_is_left(benchmark.given.budget, mixed)) is None:
        return Shortfall("The budget is spent before the fresh trials; raise `budget`.")
    plan = plans.fresh_plan(benchmark, divided.arm, None if all(given) else trimmed, only, budget)
    return _run(plan, folder, options) or left


def _run(plan: Plan, folder: Path, options: Options) -> Shortfall | None:
    benchmark = plan.benchmark
    if (folder / FILE).exists():
        now = {task.id: benchmark.scorer_revision(task) for task in benchmark.tasks}
        with reading(folder, checked=False) as ledger:
            saved = ledger.tasks.all()
        if any(now.get(one.task, one.revision) != one.revision for one in saved):
            run_to_end(rescore(folder, benchmark, options.patience))
    carry_out(plan, folder, options)
    return left_to_do(folder)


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


def _what_is_left(budget: Limits, other: Path) -> Limits | None:
    """For one of the two runs, after all that the other has spent, its judge included."""
    if not (other / FILE).exists():
        return budget
    with reading(other, checked=False) as ledger:
        spent = ledger.attempts.spending()
    used = {"usd": spent.usd, "tokens": int(spent.tokens)}
    left = {n: limit - amount for n, amount in used.items() if (limit := getattr(budget, n))}
    return budget.model_copy(update=left) if all(each > 0 for each in left.values()) else None


def _refuse_to_overwrite(folder: Path, arm: Arm) -> dict[str, Any]:
    """Gives the trim that an earlier call chose, if any."""
    refuse_unwritable(folder)
    refuse_foreign(folder)
    saved, trimmed = read_json(folder / findings.FILE), (folder / plans.TRIMMED).resolve()
    if (folder / FILE).exists() and not saved:
        raise BadInput(f"{folder}: holds a run that is no ablation; choose another --out.")
    for path in (skill.path.resolve() for skill in arm.skills):
        if path.is_relative_to(trimmed) or trimmed.is_relative_to(path):
            raise BadInput(f"{folder}: would change the files of {path}; choose another --out.")
    trim: dict[str, Any] = saved.get("trim", {})
    if trimmed.exists() and read_tree(trimmed).identity != trim.get("identity"):
        raise BadInput(f"{trimmed}: has been edited, and would be replaced; move it elsewhere.")
    return trim


def _write(files: Tree, folder: Path) -> None:
    from benchmaker.agents.workspace.files import write_files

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


def _table(rows: list[dict[str, Any]]) -> Iterator[str]:
    several = len({row["model"] for row in rows}) > 1
    yield f"{'label':13}{'points':>7}{'95% interval':>19}{'tokens':>8}  section"
    for row in rows:
        effect, low, high = (
            "-" if row[name] is None else points(row[name]) for name in ("effect", "low", "high")
        )
        figures = f"{row['label']:13}{effect:>7}{f'{low} to {high}':>19}{row['tokens']:>8,}"
        yield f"{figures}  {row['section']}" + f" ({row['model']})" * several


def _plan_in_words(benchmark: Benchmark, divided: Divided, only: list[str]) -> Iterator[str]:
    yield f"Arm `{divided.arm.name}` has {counted(len(divided.sections), 'section')}:"
    yield from (f"{one.tokens:>8,} tokens  {one.name}" for one in divided.sections)
    mixed = plans.mixed_plan(benchmark, divided, only, Limits())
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
