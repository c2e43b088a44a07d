"""Copies a benchmark's records into a run's ledger, so that its report needs nothing else."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.evidence.check import leaks
from benchmaker.evidence.gates import PROTOTYPE, doubts, gate, gates, validation
from benchmaker.evidence.recorded import History, RecordedBenchmark
from benchmaker.evidence.records import FORMAT, Freeze
from benchmaker.evidence.wording import Prompts
from benchmaker.runner.ledger import FILE, Ledger, opening, owning, reading
from benchmaker.saving import refuse_newer
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import Benchmark, read_benchmark

# A larger benchmark is searched for leaks only once it has been checked, to keep a run quick.
_QUICK_BYTES, _QUICK_TASKS = 100_000, 500
_NO_FILES = (Arm("").identity, Arm("", task_skills=True).identity)


@contextmanager
def recording(folder: Path, benchmark: Benchmark) -> Iterator[None]:
    """Around each start or resume of a run. One that is cut short has shown results too."""
    refused = False
    try:
        yield
    except BadInput:
        refused = True
        raise
    finally:
        if not refused and (folder / FILE).is_file():
            # No fault in the records may fail a run.
            with suppress(BadInput, OSError), owning(folder) as ledger:
                if ledger.get("identity") == benchmark.identity:
                    _take(ledger, benchmark, ran=True)


def refresh(folder: Path, benchmark: Benchmark) -> None:
    """Bring later records, such as a review, into a run."""
    refuse_other(folder, benchmark)
    with owning(folder) as ledger:
        _take(ledger, benchmark, ran=False)


def refuse_other(folder: Path, benchmark: Benchmark) -> None:
    with reading(folder, checked=False) as ledger:
        if ledger.get("identity") != benchmark.identity:
            raise BadInput(
                f"{folder}: is not a run of {benchmark.path} as it is now; `benchmaker run` "
                "measures that as a new version."
            )


def benchmark_of(folder: Path) -> Path | None:
    """Where a run's benchmark lay. A report's folder that has no ledger does not know."""
    return opening.benchmark_of(folder) if (folder / FILE).is_file() else None


def is_current(folder: Path, path: Path) -> bool:
    """Whether the run tried just the tasks and skills that the benchmark there has now."""
    try:
        benchmark = read_benchmark(path)
    except (BadInput, OSError):
        return False
    with reading(folder, checked=False) as ledger:
        tried = {one.arm: one.facts["skill_identity"] for one in ledger.conditions.all()}
        identity = ledger.get("identity")
    now = {name: arm.identity for name, arm in benchmark.arms.items()}
    return bool(tried == now and identity == benchmark.identity)


def saved(ledger: Ledger) -> dict[str, Any]:
    snapshot: dict[str, Any] = ledger.get("evidence", {})
    refuse_newer("This run", snapshot.get("format", FORMAT), FORMAT)
    return snapshot


def _take(ledger: Ledger, benchmark: Benchmark, ran: bool) -> None:
    before = saved(ledger)
    tried = {one.facts["skill_identity"]: one.arm for one in ledger.conditions.all()}
    skills = {skill: arm for skill, arm in tried.items() if skill not in _NO_FILES}
    snapshot: dict[str, Any] = {"format": FORMAT, "tasks": len(benchmark.tasks), "notes": []}
    snapshot["statements"] = any(task.statements for task in benchmark.tasks)
    freeze = None
    try:
        recorded = RecordedBenchmark(benchmark)
        leaked = _leaked(recorded, skills, before.get("leaked"))
        snapshot |= {"gates": list(gates(recorded, leaked)), "leaked": leaked}
        snapshot["doubts"] = list(doubts(recorded, leaked))
        statements = validation(recorded)
        snapshot["validation"] = [text for text, _ in statements]
        snapshot["validation_public"] = [is_public for _, is_public in statements]
        if recorded.freeze:
            snapshot |= _of_freeze(ledger, recorded, recorded.freeze)
        freeze = recorded.freeze if recorded.is_frozen else None
    except (BadInput, OSError):
        fault = "`benchmaker check` says what is wrong."
        snapshot["gates"] = [gate(PROTOTYPE, "The benchmark's records can be read", fault)]
    try:
        history = _history(ledger, benchmark, skills, freeze, snapshot["notes"], ran)
        burned = history.burned(skills, benchmark.tasks)
        snapshot["burned"] = sorted(burned.union(before.get("burned") or ()))
    except (BadInput, OSError):
        snapshot["burned"] = before.get("burned")
        snapshot["notes"].append("The history could not be read, so burned tasks may go unmarked.")
    briefs = {
        task.id: task.model_dump(include={"system", "dimensions", "rubric"})
        | {"messages": task.messages}
        for task in benchmark.tasks
        if task.compared
    }
    ledger.set(evidence=snapshot, briefs=briefs)


def _leaked(
    recorded: RecordedBenchmark, skills: Mapping[str, str], before: list[str] | None
) -> list[str] | None:
    """Looked for afresh, since a skill changes more often than it is checked."""
    benchmark = recorded.benchmark
    trees = [tree for arm in benchmark.arms.values() for tree in arm.added]
    trees += [task.attachments for task in benchmark.tasks if task.attachments]
    size = sum(map(len, {file.content for tree in trees for file in tree.files.values()}))
    if not recorded.self_test and (size > _QUICK_BYTES or len(benchmark.tasks) > _QUICK_TASKS):
        return None
    if skills.keys() - {arm.identity for arm in benchmark.arms.values()}:
        return before  # the skill that was run is gone
    found = leaks(benchmark, Prompts(benchmark.tasks))
    return sorted({str(finding.task) for finding in found if finding.fails})


def _of_freeze(ledger: Ledger, recorded: RecordedBenchmark, freeze: Freeze) -> dict[str, Any]:
    began = ledger.attempts.first_started()
    in_time = began is not None and datetime.fromisoformat(freeze.frozen).timestamp() <= began
    return {
        "stage": freeze.stage,
        "detect": freeze.detect,
        "no_longer_held_out": freeze.no_longer_held_out,
        "frozen_first": in_time
        and recorded.is_frozen
        and ledger.get("baseline") == freeze.design.baseline,
    }


def _history(
    ledger: Ledger,
    benchmark: Benchmark,
    skills: Mapping[str, str],
    freeze: Freeze | None,
    notes: list[str],
    ran: bool,
) -> History:
    history = History.read(benchmark.records) or History()
    answered = ledger.tasks.with_an_outcome()
    held_out = {task.id for task in benchmark.tasks if task.split == "held-out"}
    seen = {name: identity for name, identity in answered.items() if name not in held_out}
    if ledger.get("simulated"):
        return History()
    try:
        if answered and (ran or freeze):
            with History.editing(benchmark.records) as history:
                if ran:
                    history.enter(skills, seen)
                history.measured = freeze.identity if freeze else history.measured
    except (BadInput, OSError):
        notes.append(
            "The benchmark's folder is read-only, so this run is in no history: a later change "
            "to the skill will not mark its tasks as burned."
        )
    if ran:
        history.enter(skills, seen)  # where it was not saved, this run's burned tasks still count
    return history
