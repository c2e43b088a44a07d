"""`benchmaker init`."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.defaults import DRAFTS, PATIENCE
from benchmaker.errors import BadInput
from benchmaker.options import (
    Argument,
    Budget,
    Option,
    PathLike,
    Patience,
    Subject,
    Usd,
    path_or_none,
    refuse_outside,
    targets,
)
from benchmaker.outcome import BAD_INPUT, Outcome, worst
from benchmaker.words import listed, some

if TYPE_CHECKING:
    from benchmaker.authoring import scaffold
    from benchmaker.authoring.starting import Drafting
    from benchmaker.spec.model import Model

_KEYLESS = "The model is a small local one, which needs no key; name yours under `models:`."


class Started(Outcome):
    files: Sequence[Path] = ()  # each benchmark.yaml that was written


def init(
    skill: Annotated[
        PathLike | Sequence[PathLike], Argument("SKILL", "Each skill, or an AGENTS.md.")
    ],
    out: Annotated[PathLike | None, Option("DIR", "benchmarks/SKILL by default.")] = None,
    *,
    model: Annotated[
        Subject | None, Option("ID", "The model to measure, and to draft with.")
    ] = None,
    rows: Annotated[
        PathLike | None, Option("FILE", "A table with a task in each row.", "--from")
    ] = None,
    sheet: Annotated[str | None, Option("NAME", "The table's sheet, in a workbook.")] = None,
    encoding: Annotated[str | None, Option("NAME", "The table's, such as cp1252.")] = None,
    draft: Annotated[
        str | bool | None,
        Option(
            "[GOAL]",
            "Have a model draft tasks. You may say what the skill should achieve.",
            parse=lambda goal: goal or True,
            may_stand_alone=True,
        ),
    ] = None,
    drafter: Annotated[Subject | None, Option("ID", "Another model to draft with.")] = None,
    examples: Annotated[
        PathLike | Sequence[PathLike] | None,
        Option("PATH", "Real work to draft from: saved conversations, a table or texts."),
    ] = None,
    count: Annotated[int, Option("N", "Tasks to draft.")] = DRAFTS,
    budget: Budget = None,
    usd: Usd = None,
    dry_run: Annotated[
        bool, Option(None, "Show what drafting would send, and send nothing.")
    ] = False,
    patience: Patience = PATIENCE,
) -> Started:
    """Start a benchmark for a skill or a plugin, or draft more tasks for one.

    An instruction file such as AGENTS.md starts one for its repository's harness, on repo tasks.
    With `rows`, which is `--from` on the command line, each row of that table is a task.
    With `draft`, `drafter` writes `count` tasks. `draft` is True, or says what the skill should
    achieve. The drafter is `model`, the one to measure, unless it is named.
    Several skills, or a glob, get a benchmark each, in a folder of its own within `out`.
    """
    from benchmaker.authoring import harness_benchmark, scaffold, starting
    from benchmaker.authoring.questions import model_from

    refuse_outside("--count", count, 1, 1000)
    refuse_outside("--budget", usd := usd if budget is None else budget, 1e-6)
    goal = draft.strip() if isinstance(draft, str) else ""
    if os.path.exists(os.path.join(goal, "SKILL.md")) and goal:
        raise BadInput(f"--draft: took {goal} for a goal; name the skills before --draft.")
    if (drafter or examples or dry_run) and not draft:
        raise BadInput("--drafter, --examples and --dry-run: are for drafting; add --draft.")
    if (sheet or encoding) and not rows:
        raise BadInput("--sheet and --encoding: are for a table; add --from FILE.")
    subject, drafting = model_from(model) if model else None, None
    if draft:
        writer, named = model_from(drafter) if drafter else None, list(map(Path, listed(examples)))
        drafting = starting.Drafting(
            goal, writer, named, count, usd, patience=patience, dry_run=dry_run
        )
    if len(paths := targets(skill, "skill")) > 1:
        if goal:
            raise BadInput("--draft: says what one skill should achieve; leave the goal out.")
        if rows:
            raise BadInput("--from: holds the tasks of one skill; name one skill.")
        return _start_each(paths, path_or_none(out), subject, drafting)
    if not (rows or draft) and (checkout := harness_benchmark.checkout_of(paths[0])):
        return _start_harness(checkout, path_or_none(out), subject)
    site = scaffold.site_for(paths[0], path_or_none(out))
    if rows and site.file.exists():
        raise BadInput(f"{site.file} is there already; edit it, or choose another --out.")
    if rows:
        site = scaffold.with_rows(site, str(rows), sheet=sheet, encoding=encoding)
    has_model = bool(model) or site.file.exists()
    done = starting.start(site, listed(subject), drafting)
    if not done or dry_run:
        return Started(**vars(done))
    return Started(lines=[*done.lines, *_next(site, bool(draft), has_model)], files=[site.file])


def _start_harness(checkout: Path, out: Path | None, subject: "Model | None") -> Started:
    from benchmaker.authoring import harness_benchmark

    folder = out or harness_benchmark.default_folder(checkout)
    if (file := folder / "benchmark.yaml").exists():
        raise BadInput(f"{file} is there already; edit it, or choose another --out.")
    lines = harness_benchmark.write_benchmark(checkout, folder, subject)
    repo, place = (shlex.quote(os.path.relpath(path)) for path in (checkout, folder))
    lines.append(
        f"Next: `benchmaker mine {repo} --out {place}` makes tasks from your commits; "
        f"then `benchmaker run {place}`."
    )
    return Started(lines=lines, files=[file])


def _start_each(
    paths: list[Path], out: Path | None, subject: "Model | None", drafting: "Drafting | None"
) -> Started:
    """Running it again adds the skills that are new, and drafts only for those with no tasks."""
    from benchmaker.authoring import scaffold, starting
    from benchmaker.importers.plugin_evals.case import manifest_of
    from benchmaker.spec.skill import skills_among
    from benchmaker.spec.validation import Problems

    skills = [*skills_among(paths), *filter(manifest_of, paths)]
    others = [path for path in paths if path not in skills and path.exists()]
    lines = [f"Passed over, as no skill: {some(map(str, others))}."] if others else []
    folders: dict[Path, Path] = {}
    sites: list[scaffold.Site] = []
    statuses, problems = [], Problems()
    for path in (path for path in paths if path not in others):
        with problems.gathering():
            folder = scaffold.default_folder(path)
            folder = out / folder.name if out else folder
            if (first := folders.setdefault(folder, path)) != path:
                raise BadInput(f"{path}: has the same name as {first}; give it its own --out.")
            site = scaffold.site_for(path, folder)
            how = drafting if drafting and not starting.has_tasks(site) else None
            if site.file.exists() and not how:
                lines.append(f"Kept {site.file}, which was there already.")
            elif not (drafting and drafting.dry_run) or how:
                done = starting.start(site, listed(subject), how)
                lines += [*done.lines, *([f"{path}: {done.warning}"] if done.warning else [])]
                statuses.append(done.status)
                sites += [site] if site.file.exists() and done else []
    lines += [] if subject else dict.fromkeys(map(_about_the_model, sites))
    if sites:
        first_step = ""
        if waiting := [site.folder.name for site in sites if not (site.evals or drafting)]:
            first_step = (
                f"add --draft, or put your own tasks in the tasks/ of {some(waiting)}; then "
            )
        every = shlex.quote(str(sites[0].folder.parent)) + "/*"
        lines.append(f"Next: {first_step}`benchmaker check {every}` and `benchmaker run {every}`.")
    return Started(
        lines=lines,
        status=BAD_INPUT if problems else worst(statuses),
        warning="\n".join(f"Error: {problem}" for problem in problems) or None,
        files=[site.file for site in sites],
    )


def _about_the_model(site: "scaffold.Site") -> str:
    from benchmaker.authoring import scaffold

    if site.usual_model == scaffold.KEYLESS_MODEL:
        return _KEYLESS
    return f"The model is {site.usual_model}; to use another, name it under `models:`."


def _next(site: "scaffold.Site", is_drafted: bool, has_model: bool) -> Iterator[str]:
    first, tasks = "", site.folder / "tasks"
    yield from site.rows.said if site.rows else ()
    if is_drafted:
        first = f"read the drafts in {tasks}, but not those in held-out/; then "
    elif not (site.rows or site.evals):
        first = f"give this command again with --draft, or put your own tasks in {tasks}; then "
        if not site.evals.reasons:
            yield "No evals.json was found for it. If it has one, name that under `tasks`."
    if site.rows and not site.rows.complete:
        first = f"name the columns in {site.file}, then "
    if not has_model:
        yield _about_the_model(site)
    file = shlex.quote(str(site.file))
    yield f"Next: {first}`benchmaker check {file}` and `benchmaker run {file}`."
