"""`benchmaker freeze`."""

from typing import Annotated

from benchmaker.commands.check import findings_in_words
from benchmaker.options import BenchmarkPath, Option
from benchmaker.outcome import FAILED, Outcome
from benchmaker.words import some


class Frozen(Outcome):
    identity: str | None = None  # None where a failed check kept it from being frozen


def freeze(
    benchmark: BenchmarkPath,
    *,
    stage: Annotated[
        str | None, Option("NAME", "prototype, calibrated-pilot (the default) or evaluation-suite.")
    ] = None,
    detect: Annotated[
        float | None, Option("UPLIFT", "The least that the held-out tasks must show, as in 0.2.")
    ] = None,
    repair: Annotated[bool, Option(None, "Make the one repair now, before any review.")] = False,
    new: Annotated[bool, Option(None, "Start a new benchmark from the changed tasks.")] = False,
) -> Frozen:
    """Lock the tasks, keys, metrics and weights. After a review, this makes the one repair."""
    from benchmaker.authoring.freeze import next_freeze, power_of, save
    from benchmaker.evidence.check import check_if_due
    from benchmaker.written import read_recorded

    recorded = read_recorded(benchmark)
    record, changed = next_freeze(recorded, stage, detect, repair=repair, new=new), recorded.changes
    if (checked := check_if_due(recorded.benchmark)).failures:
        refusal = f"Not frozen. Next: mend what failed, then {recorded.command('check')}."
        return Frozen(lines=[*findings_in_words(checked), refusal], status=FAILED)
    save(recorded, record)
    path = recorded.benchmark.records / record.file
    lines = [f"Frozen as {record.identity} in {path}. Stage requested: {record.stage}."]
    if record.repair and record.repair.tasks == changed[: len(record.repair.tasks)]:
        lines.append(f"This is the one repair. No longer held-out: {some(record.repair.tasks)}.")
    if record.detect:
        lines.append(power_of(recorded.benchmark, record))
    lines.append(f"Next: {read_recorded(benchmark).next_step()}")
    return Frozen(lines=lines, identity=record.identity)
