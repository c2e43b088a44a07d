"""The gates that a benchmark's own records decide, and what those records say."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmaker.evidence.check import lacking
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.evidence.records import STAGES, Issue
from benchmaker.words import counted, some

PROTOTYPE, PILOT, SUITE = STAGES
_LISTED = 50  # findings in a report


class Gate(NamedTuple):
    stage: str
    gate: str
    met: bool
    detail: str = ""


def gate(stage: str, name: str, fault: str | None, otherwise: str = "") -> Gate:
    return Gate(stage, name, not fault, fault or otherwise)


def gates(recorded: RecordedBenchmark, leaks: list[str] | None) -> Iterator[Gate]:
    """`leaks` is None where they were never looked for."""
    benchmark, given = recorded.benchmark, recorded.benchmark.given
    lacks = lacking(benchmark)

    def without(*kinds: str) -> str:
        return " ".join(f"No `{kind}` in {some(lacks[kind])}." for kind in kinds if lacks[kind])

    claimed = bool((given.claim or "").strip())
    yield gate(PROTOTYPE, "A claim is stated", None if claimed else "Add `claim:`.")
    yield gate(PROTOTYPE, "Its gaps are listed", None if any(given.gaps) else "Add `gaps:`.")
    yield gate(PROTOTYPE, "Every task has a reference answer", without("reference"))
    yield gate(PROTOTYPE, "Checks and tests score the controls as declared", _self_test(recorded))
    leaked = "Run `benchmaker check`." if leaks is None else leaks and f"Leaked: {some(leaks)}."
    yield gate(PROTOTYPE, "No leak of an answer key was found", leaked or None)

    changed = recorded.changes and f"Changed since the freeze: {some(recorded.changes)}."
    yield gate(
        PILOT, "Frozen", (changed or None) if recorded.freeze else "Run `benchmaker freeze`."
    )
    sources = {task.group or task.written_by or (task.id,) for task in benchmark.tasks}
    spread = f"{counted(len(sources), 'source')}. A task in no group has its writer's, or its own."
    yield Gate(PILOT, "More than one source group", len(sources) > 1, spread)
    kinds = without("differently_valid", "near_miss")
    yield gate(PILOT, "Differently valid and near-miss controls", kinds)
    yield gate(PILOT, "An independent pilot", _pilot(recorded))
    if judged := [task.id for task in benchmark.tasks if task.judged]:
        yield gate(PILOT, "The judge tells good controls from bad", _proofs(recorded, judged))
    yield gate(PILOT, "A separate review", _review(recorded))

    still_open = [f"{issue.id} ({issue.task or 'design'})" for issue in recorded.open_issues]
    unsought = None if recorded.whole_reviews else "No review has looked for any."
    fault = f"Open: {some(still_open)}." if still_open else unsought
    yield gate(SUITE, "No open validity finding", fault)


def power(units: int, repeats: int, arms: int, wanted: float) -> tuple[bool, str]:
    from benchmaker.analysis import detectable

    least = detectable(units, repeats, arms)
    shows = f"an uplift of {least:.2f} four times in five" if least else "no uplift at all"
    sample = f"With {counted(units, 'independent held-out task')} at {counted(repeats, 'repeat')}"
    return bool(least and least <= wanted), f"{sample}, a run shows {shows}; {wanted:g} is wanted."


def _self_test(recorded: RecordedBenchmark) -> str | None:
    if not recorded.self_test:
        return "Run `benchmaker check`."
    if not recorded.current_self_test:
        return "Tasks or controls changed since `benchmaker check`; run it again."
    return f"Failed: {some(failed)}." if (failed := recorded.self_test.failed) else None


def _same(name: str) -> str:
    """One model is the same behind any provider."""
    return name.rpartition("/")[2].strip().casefold()


def _authors(recorded: RecordedBenchmark) -> set[str]:
    return {_same(task.written_by) for task in recorded.benchmark.tasks if task.written_by}


def _pilot(recorded: RecordedBenchmark) -> str | None:
    if not recorded.pilots.pilots:
        return "Run `benchmaker pilot`."
    if not (whole := recorded.whole_pilots):
        left = min(map(recorded.unpiloted, recorded.pilots.pilots), key=len)
        return f"Not piloted as they are now: {some([task.id for task in left])}."
    if {_same(pilot.model_id) for pilot in whole} <= _authors(recorded):
        return f"The pilot, {whole[0].model}, wrote tasks here."
    return None


def _proofs(recorded: RecordedBenchmark, judged: list[str]) -> str | None:
    results = {
        (name, tried.judge_proven)
        for pilot in recorded.pilots.pilots
        for name, tried in recorded.tried_by(pilot).items()
    }
    left = [name for name in judged if (name, True) not in results or (name, False) in results]
    return f"Not shown for {some(left)}." if left else None


def _review(recorded: RecordedBenchmark) -> str | None:
    if not recorded.reviews.reviews:
        return "Run `benchmaker review`."
    if not (whole := recorded.whole_reviews):
        left = min(map(recorded.unreviewed, recorded.reviews.reviews), key=len)
        return f"Not reviewed as they are now: {some([t.id for t in left]) or 'the design'}."
    involved = _authors(recorded) | {_same(pilot.model_id) for pilot in recorded.pilots.pilots}
    if {_same(review.model_id or review.reviewer) for review in whole} <= involved:
        return f"The reviewer, {whole[0].reviewer}, was also the pilot or wrote tasks here."
    return None


def doubts(recorded: RecordedBenchmark, leaks: list[str] | None) -> Iterator[str]:
    """What a reader of the verdict must know too."""
    failed = recorded.current_self_test.failed if recorded.current_self_test else []
    if leaks:
        yield f"The answer key of {counted(len(leaks), 'task')} leaks into a prompt or an arm."
    if failed:
        yield f"The grader of {counted(len(failed), 'task')} failed its own controls."
    if found := recorded.open_issues:
        yield f"Its pilot and review leave {counted(len(found), 'validity finding')} open."
    dismissed = [one for one in recorded.issues if one.id in recorded.reviews.dismissed]
    if current := [one for one in dismissed if one.validity and recorded.is_current(one)]:
        yield f"The author set aside {counted(len(current), 'validity finding')} as mistaken."


def validation(recorded: RecordedBenchmark) -> list[tuple[str, bool]]:
    """What the records say of the benchmark, and whether a published report may show each line.

    It may where the line can quote no task, answer or key.
    """
    return [
        *((line, True) for line in _how_it_was_made(recorded)),
        *((line, False) for line in _what_was_found(recorded)),
        *((f"Gap: {gap}", True) for gap in recorded.benchmark.given.gaps),
    ]


def _how_it_was_made(recorded: RecordedBenchmark) -> Iterator[str]:
    tasks = recorded.benchmark.tasks
    if tested := recorded.current_self_test:
        scored, failed = tested.controls_scored, len(tested.failed)
        yield f"Controls scored: {scored:,}. Graders that failed on them: {failed:,}."
    else:
        yield "The graders, as they are now, have not been tested on controls."
    if writers := [task.written_by for task in tasks if task.written_by]:
        yield f"Written by {some(sorted({*writers}))}: {len(writers):,} of {len(tasks):,} tasks."
    if freeze := recorded.freeze:
        yield f"Frozen on {freeze.frozen[:10]} as {freeze.identity}."


def _what_was_found(recorded: RecordedBenchmark) -> Iterator[str]:
    tasks, freeze = recorded.benchmark.tasks, recorded.freeze
    if freeze and freeze.succeeds:
        yield f"It grew out of the benchmark {freeze.succeeds}."
    if freeze and freeze.repair:
        yield f"Repaired once, from {freeze.repair.of}: {some(freeze.repair.tasks, 20)}."
    if freeze and freeze.no_longer_held_out:
        yield f"Not held-out, as they were repaired: {some(freeze.no_longer_held_out, 20)}."
    for pilot in recorded.pilots.pilots:
        tried = recorded.tried_by(pilot).values()
        scored = len([one for one in tried if one.scores])
        solved = sum(min(one.scores) >= 1 - 1e-9 for one in tried if one.scores)
        always = f", and always solved {solved:,} of the {scored:,} with a score" if scored else ""
        yield f"The pilot, {pilot.model}, tried {len(tried):,} of {len(tasks):,} tasks{always}."
    for review in recorded.reviews.reviews:
        read = len(tasks) - len(recorded.unreviewed(review))
        kind = "a model" if review.model_id else "given as a person"
        yield f"The reviewer, {review.reviewer} ({kind}), read {read:,} of {len(tasks):,} tasks."
    issues = sorted(recorded.issues, key=lambda one: (not one.validity, state(recorded, one)))
    yield from (f"{state(recorded, issue)} {issue}" for issue in issues[:_LISTED])
    if issues[_LISTED:]:
        yield f"{counted(len(issues) - _LISTED, 'more finding')} are in the benchmark's records."


def state(recorded: RecordedBenchmark, issue: Issue) -> str:
    if not recorded.is_current(issue):
        return "Superseded by a change:"
    if why := recorded.reviews.dismissed.get(issue.id):
        return f"Set aside ({why}):"
    return "Open:" if issue.validity else "Advice:"
