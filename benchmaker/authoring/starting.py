"""Takes a skill to a benchmark that has tasks: its own evals, a table's rows, or drafts."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmaker.authoring import draft_files, scaffold
from benchmaker.authoring.draft import Brief, Drafted, draft
from benchmaker.authoring.examples import read_examples
from benchmaker.authoring.scaffold import Site
from benchmaker.defaults import ALLOWANCE, DRAFTS, PATIENCE
from benchmaker.errors import BadInput
from benchmaker.outcome import FAILED, INCOMPLETE, Outcome, notify
from benchmaker.spec.benchmark import Benchmark, read_benchmark
from benchmaker.spec.model import Model
from benchmaker.spec.reading import read_yaml
from benchmaker.words import counted, listed, some


@dataclass
class Drafting:
    """How to draft, and the money that is left for it, however many skills there are."""

    goal: str = ""
    drafter: Model | None = None
    examples: Sequence[Path] = ()
    count: int = DRAFTS
    budget: float | None = None
    allowance: float = ALLOWANCE
    patience: float = PATIENCE
    dry_run: bool = False
    paid: float = field(default=0, init=False)


def has_tasks(site: Site) -> bool:
    """Besides the placeholder."""
    if not site.file.exists():
        return bool(site.evals or site.rows)
    if not scaffold.holds_placeholder(site.folder):
        return True
    return len(read_benchmark(site.file).tasks) > 1


def calls_of(benchmark: Path) -> Path:
    """The folder that keeps the drafter's calls for the benchmark in this one."""
    return scaffold.runs_beside(benchmark) / f"{benchmark.resolve().name}-draft"


def refuse_anothers(site: Site, benchmark: Benchmark) -> None:
    """Two skills may have one name, and so one folder."""
    home, arms = site.skill.path.resolve(), benchmark.arms.values()
    paths = (path.resolve() for arm in arms for path in arm.paths)
    if not any(path.is_relative_to(home) or home.is_relative_to(path) for path in paths):
        raise BadInput(
            f"{site.file} measures something other than {site.skill.path}; give this skill a "
            "benchmark of its own with `benchmaker init SKILL --out DIR`."
        )


def start(site: Site, models: Sequence[Model], drafting: Drafting | None) -> Outcome:
    """Write the benchmark, or add drafts to the one that is there."""
    if any(model.function for model in models):
        raise BadInput("A function cannot be saved in a benchmark; start it with a model's id.")
    if not drafting:
        if site.file.exists():
            raise BadInput(
                f"{site.file} is there already; edit it, add tasks with --draft, or choose "
                "another --out."
            )
        scaffold.write(site, models, [])
        return Outcome(lines=list(_what_it_has(site, models, 0)))
    existing = read_benchmark(site.file) if site.file.exists() else None
    brief, passed_over = _brief(site, existing, models, drafting)
    told = [*passed_over, *brief.in_words()]
    if drafting.dry_run:
        shown = (f"\nExample {n}:\n{text}" for n, text in enumerate(brief.sent_examples, 1))
        rest = (
            f"Measuring them costs more: {2 * scaffold.REPEATS_OF_DRAFTS * brief.count:,} trials, "
            "and the judge's calls. To see that price first, draft with `init --draft`, and then "
            "make a dry run."
        )
        return Outcome(lines=[*told, rest, "This dry run sent nothing.", *shown])
    if drafting.budget and drafting.paid >= drafting.budget:
        return Outcome(lines=[], status=INCOMPLETE, warning="Incomplete: the budget is spent.")
    notify("\n".join(told))
    left = drafting.budget and drafting.budget - drafting.paid
    allowance = drafting.allowance - drafting.paid
    found = draft(brief, calls_of(site.folder), left, allowance, drafting.patience)
    drafting.paid += found.paid
    if found.unfinished:
        warning = f"Incomplete: {found.unfinished.in_words()}"
        return Outcome(lines=[], status=INCOMPLETE, warning=warning)
    if not found.tasks:
        return Outcome(lines=[*found.said, *_why_none_was_kept(site, found)], status=FAILED)
    site = site._replace(has_drafted_files=found.has_workspace)
    if existing:
        _add_to(site, existing, found, models[0] if models else brief.model)
    else:  # first, so that tasks are never left with no benchmark to add to
        scaffold.write(site, models, found.tasks, drafting.goal)
    draft_files.save_tasks(site.folder, found.tasks)
    if found.queries:
        draft_files.save_queries(site.folder, found.queries)
    made = [] if existing else _what_it_has(site, models, len(found.tasks))
    return Outcome(lines=[*found.said, *_what_was_drafted(site, found), *made])


def _brief(
    site: Site, existing: Benchmark | None, models: Sequence[Model], drafting: Drafting
) -> tuple[Brief, list[str]]:
    """With a line on any files that gave no example."""
    if existing:
        refuse_anothers(site, existing)
    subjects = existing.models if existing else models
    if not (writer := drafting.drafter or next(iter([*models, *subjects]), None)):
        raise BadInput(f"{site.skill.path}: to have its tasks drafted, name a model with --model.")
    examples, passed_over = read_examples(drafting.examples, site.skill)
    if not (site.description or drafting.goal or examples):
        raise BadInput(
            f"{site.skill.path}: has no `description` to draft tasks from; add one to its front "
            'matter, or say what it should achieve with `benchmaker init SKILL --draft "GOAL"`.'
        )
    subjects = subjects or [Model(id=site.usual_model)]
    has_workspace: bool | None = all(model.is_agent for model in subjects)
    if not (existing or has_workspace) and all(m.is_agent or m.traits.hosted for m in subjects):
        has_workspace = True if site.why_an_agent or site.evals else None
    sandbox = existing.sandbox if existing else scaffold.sandbox_of(site)
    if sandbox.kind == "none":  # what a model drafts is never run outside a sandbox
        has_workspace = False
    earlier = existing.tasks if existing else site.evals.tasks
    is_placeholder = scaffold.holds_placeholder(site.folder)
    brief = Brief(
        writer.within(scaffold.sandbox_of(site)),
        site.description,
        drafting.goal,
        examples,
        site.skill.text,
        drafting.count,
        sandbox,
        has_workspace,
        [task for task in earlier if not (is_placeholder and task.id == "example")],
        wants_queries=bool(site.description) and not (site.folder / draft_files.QUERIES).exists(),
    )
    return brief, [f"No example was found in {some(passed_over)}."] if passed_over else []


def _add_to(site: Site, existing: Benchmark, found: Drafted, judge: Model) -> None:
    entries = listed(read_yaml(site.file)["tasks"])
    named = {os.path.normpath(entry) for entry in entries if isinstance(entry, str)}
    needs_judge = not existing.judge and any(task.judged for task in found.tasks)
    judge_listed = scaffold.as_listed(Model.model_construct(**judge.given("sandbox", "agent")))
    draft_files.add_to_settings(
        site.file, tasks=draft_files.TASKS not in named, judge=needs_judge and judge_listed
    )
    if scaffold.holds_placeholder(site.folder):
        (site.folder / scaffold.PLACEHOLDER).unlink()


def _why_none_was_kept(site: Site, found: Drafted) -> Iterator[str]:
    yield f"No draft was kept. {found.spent}"
    if found.is_replayed:
        yield "No call was made this time: those are the saved replies of an earlier try."
    yield (
        "Try a stronger model with `benchmaker init SKILL --draft --drafter ID`, or write the "
        f"tasks yourself. To ask the same model afresh, delete {calls_of(site.folder)} first."
    )


def _what_was_drafted(site: Site, found: Drafted) -> Iterator[str]:
    held_out = sum(task.split == "held-out" for task in found.tasks)
    rules = {rule.label for task in found.tasks for rule in task.rules}
    yield (
        f"Drafted {counted(len(found.tasks), 'task')} in {site.folder / draft_files.TASKS}, of "
        f"which {held_out:,} are held out, and {counted(len(rules), 'rule')} for adherence. "
        f"{found.spent}"
    )
    if found.queries:
        file = site.folder / draft_files.QUERIES
        yield f"{file} has {len(found.queries):,} queries, for `benchmaker triggers`."


def _what_it_has(site: Site, models: Sequence[Model], drafts: int) -> Iterator[str]:
    places = " and ".join(
        os.path.relpath(place, site.skill.path.resolve()) + ("/" if place.is_dir() else "")
        for place in site.evals.places
    )
    found = f", with {counted(len(site.evals.tasks), 'task')} from {places}" if places else ""
    yield f"Wrote {site.file}{found}."
    yield from site.evals.lines()
    with suppress(BadInput):  # `check` says what is wrong
        yield from read_benchmark(site.file).left_out if site.evals else ()
    can_be_agents = all(model.is_agent or model.traits.hosted for model in models)
    if site.why_an_agent and not site.evals.cases:
        how = "an agent takes the tasks" if can_be_agents else "it is best measured on an agent"
        yield f"{site.why_an_agent}, so {how}."
    elif site.evals and not site.evals.cases:
        how = "one takes the tasks" if models and can_be_agents else "name a model that can be one"
        yield f"Evals are written for an agent, so {how}."
