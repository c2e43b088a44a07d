"""Locks what a benchmark measures, and allows one repair of it."""

from datetime import UTC, datetime
from pathlib import Path

from benchmaker.errors import BadInput, suggestion
from benchmaker.evidence.gates import power
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.evidence.records import STAGES, Freeze, Pilots, Repair, Reviews, Stage
from benchmaker.spec.benchmark import Benchmark
from benchmaker.words import some


def next_freeze(
    recorded: RecordedBenchmark,
    stage: str | None = None,
    detect: float | None = None,
    *,
    repair: bool = False,
    new: bool = False,
) -> Freeze:
    """Until anyone has tried the frozen tasks, they may be frozen again as often as is wanted."""
    if detect is not None and not 0 < detect <= 1:
        raise BadInput("--detect: is a share above 0 and up to 1; 0.2 means 20 points.")
    before, changed = recorded.freeze, recorded.changed_tasks
    record = Freeze(
        identity=recorded.benchmark.identity,
        frozen=datetime.now(UTC).isoformat(),
        stage=_stage(stage) if stage else before.stage if before else STAGES[1],
        detect=detect or (before.detect if before else None),
        design=recorded.design,
        tasks=recorded.tasks,
    )
    if new and not changed:
        raise BadInput("--new: no task differs from a frozen one, so this is no new benchmark.")
    if before:
        record.no_longer_held_out = before.no_longer_held_out
        record.repair, record.succeeds = before.repair, before.succeeds
        tried = recorded.pilots.pilots or recorded.reviews.reviews or recorded.is_measured
        if new:
            record.repair, record.succeeds = None, before.identity
        elif changed and (tried or before.repair):
            _allow_repair(recorded, before, early=repair)
            record.repair = Repair(of=before.identity, tasks=changed)
        elif recorded.changes in ([], ["the gaps"]) and record.detect == before.detect:
            record.frozen = before.frozen
        if tried:
            mended = (name for name in changed if name in before.tasks or not new)
            record.no_longer_held_out = sorted({*before.no_longer_held_out, *mended})
    return record


def save(recorded: RecordedBenchmark, record: Freeze) -> None:
    before, folder = recorded.freeze, recorded.benchmark.records
    if before and (record.succeeds != before.succeeds or (before.repair and not record.repair)):
        # A new benchmark earns its own pilot and review. The old ones stay readable.
        for path in filter(Path.exists, (folder / Pilots.file, folder / Reviews.file)):
            path.replace(path.with_suffix(f".{before.identity}.json"))
    record.save(folder)


def power_of(benchmark: Benchmark, record: Freeze) -> str:
    held_out = {name for name, task in record.tasks.items() if task.split == "held-out"}
    held_out -= set(record.no_longer_held_out)
    units = len({record.tasks[name].group or (name,) for name in held_out})
    return power(units, record.design.repeats, len(benchmark.arms) - 1, record.detect or 0)[1]


def _allow_repair(recorded: RecordedBenchmark, before: Freeze, early: bool) -> None:
    changed = f"Changed since the freeze: {some(recorded.changed_tasks)}."
    if before.repair:
        raise BadInput(
            f"{changed} The one repair has been made, and a second repair is the start of a new "
            f"benchmark. Undo the change, or run {recorded.command('freeze', '--new')}, "
            "which needs its own pilot and review."
        )
    if not (recorded.reviews.reviews or early):
        raise BadInput(
            f"{changed} That is a repair, and there is only one. Undo it until after the review, "
            "so that it can mend the reviewer's findings too, or make it now with --repair."
        )


def _stage(written: str) -> Stage:
    wanted = written.lower().replace("-", " ").replace("_", " ").strip()
    if found := [stage for stage in STAGES if wanted in (stage, *stage.split())]:
        return found[0]
    names = [stage.replace(" ", "-") for stage in STAGES]
    raise BadInput(f"--stage: there is no `{written}`; {suggestion(written, names)}")
