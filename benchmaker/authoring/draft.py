"""A model drafts tasks from what the skill should achieve. It never sees the skill."""

import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from benchmaker.authoring.questions import Questioner, for_prose, questioning, room_of
from benchmaker.defaults import DRAFTS, PATIENCE
from benchmaker.errors import BadInput
from benchmaker.evidence.check import KINDS, near_duplicates
from benchmaker.evidence.controls import judge_faults, try_checks
from benchmaker.evidence.findings import clipped
from benchmaker.evidence.leaks import leaks_in_prompt, texts_in
from benchmaker.evidence.wording import Prompts, triples, words
from benchmaker.grading.grader import GraderFault
from benchmaker.runner.background import run_to_end
from benchmaker.runner.progress import Shortfall
from benchmaker.spec.benchmark import Limits
from benchmaker.spec.model import Model
from benchmaker.spec.reading import as_text
from benchmaker.spec.skill import Skill
from benchmaker.spec.task import Task
from benchmaker.spec.tree import read_tree
from benchmaker.spec.validation import validated

_RECALLED = 30  # earlier prompts that the drafter is told not to repeat


class Draft(BaseModel):
    title: str
    prompt: str
    grader: Literal["exact_answer", "numeric_answer", "includes_phrases", "pattern", "judged"]
    key: str
    reference: str
    differently_valid: str
    near_miss: str
    shortcut: str


class Drafted(NamedTuple):
    tasks: list[Task]
    dropped: list[str]  # why, for each
    spent: str
    unfinished: Shortfall | None


def samples_from(paths: Sequence[Path], skill: Skill) -> dict[str, str]:
    """Each text file, or row of a table, is a sample. The skill's own text is left out."""
    own = [triples(words(text)) for text in (skill.text, *texts_in(skill.files).values())]
    found: dict[str, str] = {}
    for path in paths:
        if not path.exists():
            raise BadInput(f"--examples: {path} does not exist; check the path.")
        tree = read_tree(path, lambda one: one.name.startswith("."), follow_links=True)
        for name, file in tree.files.items():
            text = as_text(file.content, path / name if path.is_dir() else path).strip()
            runs = triples(words(text))
            if text and not any(part and len(part & runs) > 0.8 * len(part) for part in own):
                for label, sample in _records(name, text):
                    found[f"{label} {len(found)}" if label in found else label] = sample
    if paths and not found:
        raise BadInput("--examples: there is no text there but the skill's own; give real work.")
    return found


def _records(name: str, text: str) -> list[tuple[str, str]]:
    if name.lower().endswith(".jsonl"):
        rows = [line for line in text.split("\n") if line.strip()]
    elif name.lower().endswith((".csv", ".tsv")):
        # The drafter reads a row under its header as it stands, so only the rows' ends matter.
        header, *rows = [row for row in re.findall(r'(?:"[^"]*+"|[^\n])+', text) if words(row)] or [
            ""
        ]
        rows = [f"{header}\n{row}" for row in rows]
    else:
        return [(name, text)]
    return [(f"{name} record {number}", row) for number, row in enumerate(rows, 1)]


def draft(
    goal: str,
    model: Model,
    samples: dict[str, str],
    *,
    out: Path,
    count: int = DRAFTS,
    usd: float | None = None,
    patience: float = PATIENCE,
) -> Drafted:
    """One draft at a time, so that each can differ from those before it."""
    drafter, sources = for_prose(model), list(samples.items())
    stride = max(1, len(sources) // count)  # so that a long, sorted file is drawn from throughout
    kept: list[Task] = []
    dropped: list[str] = []
    written: list[str] = []

    async def one(questioner: Questioner, number: int) -> None:
        source, sample = sources[number * stride % len(sources)] if sources else (None, "")
        values = {
            "goal": goal,
            "number": number + 1,
            "count": count,
            "earlier": written[-_RECALLED:],
        }
        sample = clipped(sample, room_of(drafter) // 2)
        try:
            found = await questioner.ask(drafter, "draft", Draft, sample=sample, **values)
            written.append(clipped(" ".join(found.prompt.split()), 150))
            task = _as_task(found, number, model, source)
            faults = _faults(task, kept)
            if task.compared and not faults:
                faults = await judge_faults(questioner.asker(drafter), task)
        except (BadInput, GraderFault) as error:
            faults = [str(error).splitlines()[0]]
        if faults:
            dropped.append(f"draft {number + 1}: {faults[0]}")
        else:
            kept.append(task)

    async def draft_all() -> Drafted:
        async with questioning(out, [drafter], Limits(usd=usd), patience) as questioner:
            # A gap would change every later question, and a resume would pay for them again.
            numbers = takewhile(lambda _: not questioner.unanswered, range(count))
            await questioner.each(numbers, lambda number: one(questioner, number), at_once=1)
            return Drafted(kept, dropped, questioner.spent, questioner.shortfall())

    return run_to_end(draft_all())


def _as_task(found: Draft, number: int, model: Model, source: str | None) -> Task:
    parts = [part.strip() for part in found.key.split("|") if part.strip()]
    checks = {
        "exact_answer": ("exact_answer", {"answer": parts}),
        "numeric_answer": ("numeric_answer", {"answer": found.key.strip()}),
        "includes_phrases": ("includes_phrases", {"phrases": parts}),
        "pattern": ("regex_answer", {"pattern": found.key}),
    }
    grading: dict[str, Any] = {"rubric": found.key}
    if found.grader != "judged":
        grading = {"checks": [dict(zip(("name", "args"), checks[found.grader], strict=True))]}
    slug = "-".join(re.findall("[a-z0-9]+", found.title.lower())[:5])[:50]
    task = {
        "id": f"{number + 1:02}-{slug or 'task'}",
        "title": found.title,
        "group": source,
        "written_by": model.id,
        "prompt": found.prompt,
        **grading,
        "controls": [{"kind": kind, "answer": getattr(found, kind)} for kind in KINDS],
    }
    return validated(Task, task, "it is not a valid task")


def _faults(task: Task, kept: list[Task]) -> list[str]:
    findings = [*try_checks(task).findings, *leaks_in_prompt(task)]
    tasks = [one.model_copy(update={"group": None}) for one in (*kept, task)]
    twins = [twin for one, twin in near_duplicates(tasks, Prompts(tasks)) if one.id == task.id]
    return [finding.text for finding in findings] + [f"it repeats {twin.id}." for twin in twins]
