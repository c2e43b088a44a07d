"""`benchmaker mine`."""

import shlex
from collections import Counter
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
from benchmaker.outcome import FAILED, INCOMPLETE, OK, Outcome, already_done
from benchmaker.words import counted, some

if TYPE_CHECKING:
    import pandas as pd

    from benchmaker.repos.mining.history import Commit
    from benchmaker.repos.mining.miner import Miner, Record
    from benchmaker.spec.benchmark import BenchmarkFile
    from benchmaker.spec.checks import Check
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
    model: Annotated[
        Subject | None, Option("ID", "Writes the prompts, and checks of rules.")
    ] = None,
    budget: Budget = None,
    usd: Usd = None,
    patience: Patience = PATIENCE,
) -> Mined:
    """Make repo tasks from a project's git history. The same command again resumes.

    The benchmark sets the bare agent against the repo's harness, on the `last` commits.
    `test` and `setup` are as in a task.yaml. `model` rewrites each prompt as an issue, and drafts a
    check for each rule of the instruction files.
    """
    from benchmaker.authoring import harness_benchmark
    from benchmaker.authoring.questions import model_from
    from benchmaker.authoring.rules import ask_model, rules_in
    from benchmaker.grading.grader import GraderFault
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
    commits = last_commits(checkout, last)
    if not test:
        _refuse_other_languages(commits)
    folder = path_or_none(out) or harness_benchmark.default_folder(checkout)
    file = folder / "benchmark.yaml"
    lines = [] if file.exists() else harness_benchmark.write_benchmark(checkout, folder)
    given = validated(BenchmarkFile, read_yaml(file), file)
    if not ((folder / FILE).exists() or any(a.harness or a.files for a in given.arms.values())):
        raise BadInput(f"{file}: is another benchmark, with no harness; choose another --out.")
    sandbox = given.sandbox.hiding([checkout / ".git"], folder)
    settings = {name: value for name, value in (("setup", setup), ("test", test)) if value}
    unfinished, of_model = None, list[str]()
    lines += harness_benchmark.write_rules(checkout, folder)
    with already_done(lines), owning(folder):
        miner = Miner(folder, sandbox, settings, _leaks)
        try:
            run_to_end(miner.mine(commits))
            if writer and miner.tasks():
                asking = ask_model(writer.within(sandbox), usd, patience, miner, checkout, commits)
                of_model, unfinished = run_to_end(asking)
            run_to_end(miner.apply_rules(rules_in(file), commits))
        except (SandboxFault, GraderFault) as fault:
            unfinished = Shortfall(f"{str(fault).rstrip('.')}.")
    tried = {c.hash: one for c in commits if (one := miner.records.commits.get(c.hash))}
    tasks, written = list(miner.tasks().values()), harness_benchmark.written_on(checkout)
    aside = list(filter(miner.is_aside, tasks))
    tasks = [task for task in tasks if task not in aside]
    lines += _funnel(len(commits), list(tried.values()))
    lines.append(f"Each commit's reason is in {folder / FILE}.")
    if len(commits) < last and is_shallow(checkout):
        lines.append("This clone is shallow; `git fetch --unshallow` gets the earlier commits.")
    if aside:
        lines += ["", *_set_aside(miner, aside)]
    if tasks:
        lines += ["", *_about(tasks, written, given), *_of_rules(rules_in(file), tasks)]
    lines += of_model
    if tasks:
        place = shlex.quote(str(folder))
        lines.append(
            f"Next: read the prompts in {folder / 'tasks'}, then `benchmaker run {place}`."
        )
    elif aside:
        lines.append("Next: bring those tasks into use, or look further back with --last.")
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
        commits=_table(tried, written, aside),
    )


def _leaks(task: "Task") -> list[str]:
    from benchmaker.evidence.leaks import leaks_in_prompt

    return [finding.text for finding in leaks_in_prompt(task)]


_LANGUAGES = {
    ".go": "Go",
    ".rs": "Rust",
    ".java": "Java",
    ".kt": "Kotlin",
    ".rb": "Ruby",
    ".php": "PHP",
    ".cs": "C#",
}
_FOR_GO = (
    "Install gotestsum, and add: --setup 'go mod download' --test 'gotestsum --junitfile "
    "{report} ./...'"
)


def _refuse_other_languages(commits: "list[Commit]") -> None:
    tests = Counter(Path(path).suffix for commit in commits for path in commit.scripts)
    if tests and (language := _LANGUAGES.get(tests.most_common(1)[0][0])):
        fix = _FOR_GO if language == "Go" else "Give --test a command that writes JUnit XML."
        raise BadInput(
            f"This project's tests are in {language}, and only those of Python and Node are "
            f"found by themselves. {fix}"
        )


def _set_aside(miner: "Miner", aside: "list[Record]") -> Iterator[str]:
    from benchmaker.repos.mining.fairness import OF_THE_PROMPT, Doubt
    from benchmaker.repos.mining.miner import ASIDE

    yield f"Set aside as unfair, in {miner.out / ASIDE}: {counted(len(aside), 'task')}."
    for doubt in Doubt:
        for task in (task for task in aside if doubt.name in task.doubts):
            why = ": ".join(filter(None, [doubt.value, task.doubts[doubt.name]]))
            yield f"  {task.task}: {why}"
    if any(task.doubts.keys() <= {doubt.name for doubt in OF_THE_PROMPT} for task in aside):
        yield "A --model can write better prompts. Or edit a task.md, and move it to tasks/."


def _of_rules(rules: "list[Check]", tasks: "list[Record]") -> Iterator[str]:
    from benchmaker.spec.identity import identity

    if rules:
        yield "A rule applies to the tasks whose own commit keeps it:"
    for rule in rules:
        seen = [task.rules.get(identity(rule.settings())) for task in tasks]
        why = " ".join(next(filter(None, seen), "not tried").split())[-150:]
        yield f"{seen.count(''):>6,} {rule.label}" + ("" if "" in seen else f" ({why})")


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
    from benchmaker.repos.mining.miner import groups_of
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
    if unrun := sorted({path for task in tasks for path in task.unrun}):
        yield (
            f"These test files never ran, so an agent can break what they test unseen: "
            f"{some(unrun, 10)}. To run them, give --test."
        )
    if earlier := [task for task in tasks if written and task.day <= written]:
        yield (
            f"The harness was last changed on {written}, after the commit of "
            f"{counted(len(earlier), 'task')}: those named {max(t.day for t in earlier)} or "
            "earlier. It may describe their result, which would flatter it."
        )


def _table(
    records: "dict[str, Record]", written: date | None, aside: "list[Record]"
) -> "pd.DataFrame":
    import pandas as pd

    from benchmaker.repos.mining.screening import Reason

    rows = [
        {
            "commit": name,
            **record.model_dump(include={"day", "subject", "task", "detail", "thin"}),
            "rejected": record.rejected and Reason[record.rejected].value,
            "set_aside": ", ".join(record.doubts) if record in aside else None,
            "before_harness": bool(written and record.day <= written),
        }
        for name, record in records.items()
    ]
    columns = ["commit", "day", "subject", "task", "rejected", "detail", "thin"]
    columns += ["set_aside", "before_harness"]
    return pd.DataFrame(rows, columns=columns)
