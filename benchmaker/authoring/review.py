"""A separate reviewer, a model or a person, reads the frozen benchmark and the whole pilot."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from benchmaker.authoring.package import as_yaml, design_in_full, pilots_by_task, task_in_full
from benchmaker.authoring.pilot import Outcome
from benchmaker.authoring.questions import for_prose, model_from, questioning, room_of
from benchmaker.errors import BadInput, suggestion
from benchmaker.evidence.findings import clipped, named
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.evidence.records import Issue, Review, Reviews, merged, refuse_unwritable
from benchmaker.grading.verdicts import prompt
from benchmaker.options import Subject
from benchmaker.runner.background import run_to_end
from benchmaker.runner.ledger import owning, reading
from benchmaker.runner.progress import Shortfall
from benchmaker.spec.identity import identity
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.task import Task, Written
from benchmaker.spec.validation import OneOrMore, Strict, validated
from benchmaker.words import counted


class OfTask(BaseModel):
    reason: str = ""
    problem: Literal["none", "wrong_key", "ambiguous_task", "lax_grader", "off_claim", "giveaway"]


class OfDesign(BaseModel):
    reason: str = ""
    problem: Literal["none", "claim_too_broad", "unfair_arms", "skill_fits_tasks", "missing_gap"]


class _Written(Strict):
    task: str | None = None
    text: Written
    validity: bool = True

    @classmethod
    def from_shorthand(cls, given: object) -> object:
        return {"text": given} if isinstance(given, str) else given


class _Form(Strict):
    format: Annotated[int, Field(ge=1, le=1)] = 1
    package: str
    reviewer: Written
    findings: OneOrMore[_Written] = ()


def by_model(
    recorded: RecordedBenchmark, model: Subject, out: Path, run: Path | None, patience: float
) -> Outcome:
    """One question on each task that this model has not read as it is now, and one on all."""
    _require_pilot(recorded)
    reviewer = for_prose(model_from(model, recorded.benchmark))
    record = Review(reviewer=reviewer.label, model_id=reviewer.id)
    record = next((one for one in recorded.reviews.reviews if _is_same(one, record)), record)
    tasks, room, pilots = recorded.unreviewed(record), room_of(reviewer), pilots_by_task(recorded)
    due = [*tasks, *([None] if record.design != recorded.versions[None] else [])]
    measured, findings = _measured(run), list[Issue]()

    async def read_all() -> tuple[str, Shortfall | None]:
        limits, folder = recorded.benchmark.given.budget, out / recorded.benchmark.identity
        async with questioning(folder, [reviewer], limits, patience) as questioner:

            async def read(task: Task | None) -> None:
                said: OfTask | OfDesign
                values: dict[str, object]
                name = task.id if task else None
                version = recorded.versions[name]
                if task:
                    package = task_in_full(task, room * 2 // 3)
                    pilot = clipped(as_yaml(pilots[name]), room // 3)
                    values = {"claim": recorded.design.claim, "package": package, "pilot": pilot}
                    said = await questioner.ask(reviewer, "review_task", OfTask, **values)
                    record.tasks[task.id] = version
                else:
                    values = {"package": design_in_full(recorded, room), "measured": measured}
                    said = await questioner.ask(reviewer, "review_design", OfDesign, **values)
                    record.design = version
                if said.problem != "none":
                    kind, text = said.problem.replace("_", " "), clipped(said.reason, 600)
                    findings.append(Issue.of(name, version, kind, text, record.reviewer))

            await questioner.each(due, read)
            undone = f"{counted(len(questioner.unanswered), 'part')} not read."
            return questioner.spent, questioner.shortfall(undone)

    try:
        spent, unfinished = run_to_end(read_all()) if due else ("Nothing was spent.", None)
    finally:
        if record.tasks or record.design:
            _save(recorded, record, findings)
    done = len(tasks) - len(recorded.unreviewed(record))
    return Outcome(done, recorded.current(recorded.reviews.findings), spent, unfinished)


def for_person(recorded: RecordedBenchmark, out: Path, run: Path | None) -> tuple[Path, Path]:
    """Write the package to read and the form to fill in. A form that is there already stays."""
    _require_pilot(recorded)
    pilots = pilots_by_task(recorded)
    unread = [{task.id for task in recorded.unreviewed(one)} for one in recorded.reviews.reviews]
    tasks = [
        (task.id, task_in_full(task, sys.maxsize), as_yaml(pilots[task.id]))
        for task in recorded.benchmark.tasks
    ]
    text = prompt(
        "review_package",
        design=design_in_full(recorded, sys.maxsize),
        measured=_measured(run),
        tasks=tasks,
        changed=sorted(set.intersection(*unread)) if unread else [],
    )
    folder = out / _package(recorded)
    # With a ledger in it, the folder is never taken for part of a skill.
    with owning(folder):
        (folder / "package.txt").write_text(text + "\n", encoding="utf-8", errors="replace")
        if not (form := folder / "findings.txt").exists():
            form.write_text(prompt("review_form", package=folder.name) + "\n", encoding="utf-8")
    return folder / "package.txt", form


def from_person(recorded: RecordedBenchmark, form: Path) -> Outcome:
    _require_pilot(recorded)
    given = validated(_Form, read_yaml(form), form)
    if given.package != _package(recorded):
        again = recorded.command("review", "--person")
        raise BadInput(f"{form}: is about another version of the benchmark; run {again} again.")
    try:
        named(recorded.benchmark, [one.task for one in given.findings if one.task])
    except BadInput as error:
        raise BadInput(f"{form}: {error}") from None
    versions, by = recorded.versions, given.reviewer.strip()
    tasks = {task.id: versions[task.id] for task in recorded.benchmark.tasks}
    findings = [
        Issue.of(
            one.task or None, versions[one.task or None], "finding", one.text, by, one.validity
        )
        for one in given.findings
    ]
    _save(recorded, Review(reviewer=by, design=versions[None], tasks=tasks), findings)
    current = recorded.current(recorded.reviews.findings)
    return Outcome(len(tasks), current, "Nothing was spent.", None)


def dismiss(recorded: RecordedBenchmark, names: Sequence[str], reason: str) -> None:
    """A finding that is set aside stays in every report, with the reason."""
    known = [issue.id for issue in recorded.issues]
    if unknown := [name for name in names if name not in known]:
        fix = suggestion(unknown[0], known) if known else "none has been recorded."
        raise BadInput(f"--dismiss: there is no finding `{unknown[0]}`; {fix}")
    if not reason.strip():
        raise BadInput("--dismiss: say why the finding is wrong, with --reason.")
    with Reviews.editing(recorded.benchmark.records) as saved:
        saved.dismissed |= dict.fromkeys(names, reason.strip())
    recorded.reviews = saved


def _require_pilot(recorded: RecordedBenchmark) -> None:
    recorded.require_frozen()
    refuse_unwritable(recorded.benchmark)
    if not recorded.whole_pilots:
        pilot = recorded.command("pilot", "--model ID")
        raise BadInput(f"A reviewer reads a pilot of every task as it is now; run {pilot} first.")


def _package(recorded: RecordedBenchmark) -> str:
    return "p" + identity(sorted(recorded.versions.values()))[:12]


def _measured(run: Path | None) -> list[str]:
    if not run:
        return []
    with reading(run) as ledger:
        rows = [] if ledger.get("simulated") else ledger.scores.means()
    return [f"{model}, arm {arm}: mean {mean} over {n} trials" for model, arm, n, mean in rows]


def _is_same(one: Review, other: Review) -> bool:
    return (one.reviewer, one.model_id) == (other.reviewer, other.model_id)


def _save(recorded: RecordedBenchmark, record: Review, findings: list[Issue]) -> None:
    record.tasks = dict(sorted(record.tasks.items()))
    with Reviews.editing(recorded.benchmark.records) as saved:
        saved.reviews = [*(one for one in saved.reviews if not _is_same(one, record)), record]
        saved.findings = merged(saved.findings, findings)
    recorded.reviews = saved
