"""Enters a plan in the ledger: as more of the run's latest version, or as a new version."""

import os
import platform
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from benchmaker.runner import versions
from benchmaker.runner.edits import FEWER_REPEATS, Edits
from benchmaker.runner.ledger import Ledger, now, reading
from benchmaker.runner.ledger.trials import Names, SavedCondition, SavedTask
from benchmaker.runner.plan import PROFILES, Plan, Trial
from benchmaker.runner.progress import shortfall
from benchmaker.spec.arm import Arm
from benchmaker.spec.benchmark import Benchmark


@contextmanager
def moving_on(ledger: Ledger, home: Path, edits: Edits) -> Iterator[None]:
    """One transaction, in which the edits are applied. If it fails, the run is as it was.

    The latest version is kept first, unless it has neither finished nor got an answer of its own.
    """
    is_kept = bool(edits.said) and (ledger.trials.any_own_answer() or not shortfall(ledger))
    number = versions.keep(home) + 1 if is_kept else None
    with ledger.together():
        if number:
            ledger.set(version=number, edits=[], since=None)
        if edits.said:
            ledger.trials.mark_all_reused()
            ledger.scores.forget_superseded()
            ledger.set(edits=list(dict.fromkeys([*ledger.get("edits", []), *edits.said])))
        _apply(ledger, edits)
        yield
    if edits.said:
        versions.remove_report(home)


def _apply(ledger: Ledger, edits: Edits) -> None:
    outdated = (
        number
        for (model, arm, task, _), number in ledger.trials.ids().items()
        if task in edits.tasks or (model, arm) in edits.conditions
    )
    _remove_trials(ledger, outdated)
    ledger.tasks.remove(edits.tasks)
    ledger.conditions.remove(edits.conditions)
    ledger.trials.unscore(edits.graders | edits.verdicts)
    if edits.graders:
        ledger.attempts.read_verdicts_again()
    if edits.afresh or edits.verdicts:
        ledger.forget_sorting()
    ledger.attempts.set_verdicts_aside(edits.graders)
    ledger.attempts.set_verdicts_aside(edits.verdicts, all_of_them=True)
    ledger.judgments.forget(
        n for names, n in ledger.trials.ids().items() if names[2] in edits.verdicts
    )
    if not ledger.trials.any_seen():
        ledger.set(notes=[])  # they were about answers that are gone
    else:
        for sentence in edits.disclosed:
            ledger.disclose(sentence)
    ledger.set(regraded=Counter(ledger.get("regraded")) + Counter(edits.regraded))
    ledger.burn(edits.burned)


def _remove_trials(ledger: Ledger, ids: Iterable[int]) -> None:
    """A version with other answers is another measurement to a site, and to people's votes."""
    answered = ledger.trials.count_ended()
    ledger.trials.remove(ids)
    if ledger.trials.count_ended() < answered:
        ledger.set(id=uuid.uuid4().hex, started=now())


def enter(
    ledger: Ledger,
    folder: Path,
    plan: Plan,
    tasks: list[SavedTask],
    conditions: list[SavedCondition],
    *,
    is_new: bool,
) -> None:
    """A version that `is_new` holds only the plan's trials. Any other keeps those that it has."""
    benchmark, due = plan.benchmark, names_in(plan)
    was_smoke = ledger.get("profile") == "smoke"
    if is_new or not ledger.trials.any_paid_for():
        ids, saved = ledger.trials.ids(), ledger.conditions.all()
        _remove_trials(ledger, (ids[names] for names in ids.keys() - due))
        ledger.conditions.remove({one[:2] for one in saved} - {one[:2] for one in conditions})
        ledger.set(profile=plan.profile, stop_rule=None, evidence={})
    elif ledger.trials.remove_repeats_above(benchmark.given.repeats):
        ledger.disclose(FEWER_REPEATS)
    if ledger.get("baseline", plan.baseline) != plan.baseline:
        ledger.judgments.forget(ledger.trials.ids().values())
    ledger.tasks.save(tasks)
    ledger.conditions.save(conditions)
    ledger.trials.add(due, {} if was_smoke else ledger.trials.next_looks())
    ledger.set(
        id=ledger.get("id") or uuid.uuid4().hex,
        **plan.record,
        started=ledger.get("started", now()),
        baseline=plan.baseline,
        listed_models=[model.label for model in benchmark.given.models],
        profile=max(plan.profile, ledger.get("profile", "smoke"), key=list(PROFILES).index),
        versions={
            "benchmaker": version("benchmaker-uplift"),
            "genai-prices": version("genai-prices"),
            "python": platform.python_version(),
        },
    )
    arms = (arm.identity for arm in benchmark.arms.values() if not arm.placebo_of)
    ledger.set(tried=sorted({*ledger.get("tried", ()), *arms}))
    # The totals of a few chosen held-out tasks are those tasks' own results.
    picked = {task.id for task in plan.tasks if task.split == "held-out"}
    if plan.profile == "full" and len(picked) < sum(t.split == "held-out" for t in benchmark.tasks):
        ledger.burn(picked)
    for note in benchmark.left_out:
        ledger.disclose(note)
    describe(ledger, folder, benchmark)
    save(ledger, benchmark.arms.values())


def names_in(plan: Plan) -> list[Names]:
    return [(model.label, arm.name, task.id, n) for model, arm, task, n in plan.in_order()]


def trials_of(ledger: Ledger, plan: Plan) -> list[Trial]:
    """Those of the plan that the ledger has, in running order."""
    ids = ledger.trials.ids()
    both = zip(names_in(plan), plan.in_order(), strict=True)
    return [Trial(ids[names], *parts) for names, parts in both if names in ids]


def describe(ledger: Ledger, folder: Path, benchmark: Benchmark) -> None:
    ledger.set(
        name=benchmark.name,
        claim=benchmark.given.claim,
        identity=benchmark.identity,
        repeats=benchmark.given.repeats,
        worth=benchmark.given.worth.settings(),
        judge=benchmark.judge and benchmark.judge.label,
        judge_id=benchmark.judge and benchmark.judge.id,
        benchmark=os.path.relpath(benchmark.path.resolve(), folder.resolve()),
        records=os.path.relpath(benchmark.records.resolve(), folder.resolve()),
    )


# What each arm said when it was run, so that two versions can be set side by side later.

_MOST_BYTES = 1_000_000  # of one arm
# Settings files are left out, since they are where people keep keys.
_PROSE_AND_CODE = {".md", ".mdc", ".txt", ".rst", ".j2", ".py", ".sh", ".js", ".ts"}


def save(ledger: Ledger, arms: Iterable[Arm]) -> None:
    """Under each arm's identity, so that a text can never be taken for another version's."""
    for arm in arms:
        if ledger.get(key := f"arm {arm.identity}") is None:
            ledger.set(**{key: _texts(arm)})


def read(run: Path, identity: str) -> dict[str, str] | None:
    """By path. None for a run of Benchmaker 0.1, which kept no texts."""
    with reading(run, checked=False) as ledger:
        texts: dict[str, str] | None = ledger.get(f"arm {identity}")
    return texts


def _texts(arm: Arm) -> dict[str, str]:
    """A file that is not kept has a line in its place, which differs if the file does."""
    files = {path: file.content for tree in arm.added for path, file in tree.files.items()}
    texts, room = {}, _MOST_BYTES
    for path, content in sorted(files.items(), key=lambda item: len(item[1])):
        readable = PurePosixPath(path).suffix.lower() in _PROSE_AND_CODE or path.startswith("its `")
        if readable and (room := room - len(content)) >= 0:
            texts[path] = content.decode(errors="replace")
        else:
            texts[path] = f"({len(content):,} bytes, not kept; {sha256(content).hexdigest()[:8]})"
    return texts
