"""`benchmaker mine`."""

import shlex
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.defaults import MINED_COMMITS, PATIENCE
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
)
from benchmaker.outcome import FAILED, INCOMPLETE, OK, Outcome, already_done, notify
from benchmaker.words import counted

if TYPE_CHECKING:
    import pandas as pd

    from benchmaker.authoring.issues import Rewritten
    from benchmaker.repos.mining.miner import Miner, Record
    from benchmaker.spec.benchmark import BenchmarkFile
    from benchmaker.spec.task import Task


class Mined(Outcome):
    file: Path  # the benchmark.yaml
    commits: "pd.DataFrame"  # a row for each commit: its task, or why it has none


def mine(
    repo: Annotated[PathLike, Argument("REPO", "A git checkout, such as `.`.")],
    out: Annotated[PathLike | None, Option("DIR", "benchmarks/REPO by default.")] = None,
    *,
    last: Annotated[int, Option("N", "Commits to look at.")] = MINED_COMMITS,
    test: Annotated[str | None, Option("COMMAND", "Runs the tests, writing to {report}.")] = None,
    setup: Annotated[str | None, Option("COMMAND", "Installs what the tests need.")] = None,
    model: Annotated[Subject | None, Option("ID", "Writes each prompt as an issue.")] = None,
    budget: Budget = None,
    usd: Usd = None,
    patience: Patience = PATIENCE,
) -> Mined:
    """Make repo tasks from a project's git history. The same command again resumes.

    The benchmark sets the bare agent against the repo's harness, on the `last` commits.
    `test` and `setup` are as in a task.yaml. `model` rewrites each prompt as an issue.
    """
    from benchmaker.authoring import harness_benchmark
    from benchmaker.authoring.issues import write_issues
    from benchmaker.authoring.questions import model_from, telling_progress
    from benchmaker.repos.key import Testing
    from benchmaker.repos.mining.history import checkout_at, is_shallow, last_commits
    from benchmaker.repos.mining.miner import FILE, Miner, owning
    from benchmaker.runner.background import run_to_end
    from benchmaker.runner.progress import Shortfall
    from benchmaker.sandbox import SandboxFault
    from benchmaker.spec.benchmark import BenchmarkFile
    from benchmaker.spec.reading import read_yaml
    from benchmaker.spec.validation import validated

    refuse_outside("--last", last, 1, 100_000)
    refuse_outside("--budget", usd := usd if budget is None else budget, 1e-6)
    if usd and not model:
        raise BadInput("--budget: limits what --model spends; mining itself calls no model.")
    validated(Testing, {"test": test}, "--test")
    writer = model_from(model) if model else None
    checkout = checkout_at(Path(repo).expanduser())
    folder = path_or_none(out) or harness_benchmark.default_folder(checkout)
    file = folder / "benchmark.yaml"
    lines = [] if file.exists() else harness_benchmark.write_benchmark(checkout, folder)
    given = validated(BenchmarkFile, read_yaml(file), file)
    if not ((folder / FILE).exists() or any(a.harness or a.files for a in given.arms.values())):
        raise BadInput(f"{file}: is another benchmark, with no harness; choose another --out.")
    sandbox = given.sandbox.hiding([checkout / ".git"], folder)
    settings = {name: value for name, value in (("setup", setup), ("test", test)) if value}
    commits, unfinished, of_model = last_commits(checkout, last), None, []
    with already_done(lines), owning(folder):
        miner = Miner(folder, sandbox, settings, _leaks, notify)
        try:
            run_to_end(miner.mine(commits))
        except SandboxFault as fault:
            unfinished = Shortfall(f"{str(fault).rstrip('.')}.")
        if writer and not unfinished:
            with telling_progress():
                writing = write_issues(miner, commits, writer.within(sandbox), usd, patience)
                rewritten = run_to_end(writing)
            unfinished, of_model = rewritten.unfinished, list(_of_model(rewritten, miner))
    tried = {c.hash: one for c in commits if (one := miner.records.commits.get(c.hash))}
    tasks, written = list(miner.tasks().values()), harness_benchmark.written_on(checkout)
    lines += [
        *_funnel(len(commits), list(tried.values())),
        f"Each commit's reason is in {folder / FILE}.",
    ]
    if len(commits) < last and is_shallow(checkout):
        lines.append("This clone is shallow; `git fetch --unshallow` gets the earlier commits.")
    lines += ["", *_about(tasks, written, given), *of_model] if tasks else []
    if tasks:
        place = shlex.quote(str(folder))
        lines.append(
            f"Next: read the prompts in {folder / 'tasks'}, then `benchmaker run {place}`."
        )
    elif miner.is_hopeless():
        lines.append(
            "Next: the tests never ran. Mend the cause above, or say how they run with --test "
            "and --setup; then mine again."
        )
    elif not unfinished:
        lines.append("Next: look further back with --last.")
    return Mined(
        lines=lines,
        status=INCOMPLETE if unfinished else OK if tasks else FAILED,
        warning=unfinished and f"Incomplete: {unfinished.in_words()}",
        file=file,
        commits=_table(tried, written),
    )


def _leaks(task: "Task") -> list[str]:
    from benchmaker.evidence.leaks import leaks_in_prompt

    return [finding.text for finding in leaks_in_prompt(task)]


def _of_model(rewritten: "Rewritten", miner: "Miner") -> Iterator[str]:
    for name, why in sorted(rewritten.refused.items()):
        yield f"{name} keeps its prompt. The issue was refused, as {why}"
    issues = sum(bool(task.written_by) for task in miner.tasks().values())
    yield f"A model wrote {counted(issues, 'prompt')}. {rewritten.spent}"


def _funnel(commits: int, records: "list[Record]") -> Iterator[str]:
    from benchmaker.repos.mining.screening import OF_THE_ENVIRONMENT, Reason

    yield f"{commits:>6,} commit{'s' if commits != 1 else ''}, without merges"
    for reason in Reason:
        if lost := [record for record in records if record.rejected == reason.name]:
            yield f"{-len(lost):>6,} {reason.value}"
            if reason in (*OF_THE_ENVIRONMENT[:2], Reason.unreadable):
                yield f"         such as: {lost[0].detail}"
    if commits > len(records):
        yield f"{len(records) - commits:>6,} not tried"
    made = sum(bool(record.task) for record in records)
    yield f"{made:>6,} task{'s' if made != 1 else ''}"


def _about(tasks: "list[Record]", written: date | None, given: "BenchmarkFile") -> Iterator[str]:
    from benchmaker.evidence.findings import some
    from benchmaker.repos.mining.miner import groups_of
    from benchmaker.repos.mining.prompts import THIN
    from benchmaker.studies.dry_run import detectable_uplift

    groups = groups_of(tasks)
    units = len({groups.get(str(task.task), task.task) for task in tasks})
    together = f" Follow-ups form groups, so they weigh as {units}." if groups else ""
    size = f"{counted(len(tasks), 'task')}, at {counted(given.repeats, 'repeat')} each"
    yield f"The benchmark has {size}.{together}"
    yield from detectable_uplift(units, given.repeats, max(1, len(given.arms) - 1))
    if flaky := sorted({name for task in tasks for name in task.flaky}):
        tests = f"{counted(len(flaky), 'test')} ({some(flaky, 2)})"
        yield f"Left out, as flaky or broken by the commit itself: {tests}."
    if thin := [str(task.task) for task in tasks if task.thin]:
        yield (
            f"Thin prompts, of {THIN} words or fewer: {len(thin)} ({some(thin)}). "
            "Say more in their task.md, or have a --model write them."
        )
    if earlier := [task for task in tasks if written and task.day <= written]:
        yield (
            f"The harness was last changed on {written}, after the commit of "
            f"{counted(len(earlier), 'task')}: those named {max(t.day for t in earlier)} or "
            "earlier. It may describe their result, which would flatter it."
        )


def _table(records: "dict[str, Record]", written: date | None) -> "pd.DataFrame":
    import pandas as pd

    from benchmaker.repos.mining.screening import Reason

    rows = [
        {
            "commit": name,
            **record.model_dump(include={"day", "subject", "task", "detail", "thin"}),
            "rejected": record.rejected and Reason[record.rejected].value,
            "before_harness": bool(written and record.day <= written),
        }
        for name, record in records.items()
    ]
    columns = ["commit", "day", "subject", "task", "rejected", "detail", "thin", "before_harness"]
    return pd.DataFrame(rows, columns=columns)
