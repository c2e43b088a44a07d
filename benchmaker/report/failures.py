"""What went wrong in a run, grouped by check: the page to read before editing a skill."""

from collections.abc import Iterator
from textwrap import indent
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.analysis.checks import checks
from benchmaker.analysis.endings import ending_of
from benchmaker.table.records import records
from benchmaker.words import by_metric, counted, on_model, shortened, some

MOST_GROUPS = 20  # of each arm, in words
_MOST_TASKS = 8
_PROMPT, _ANSWER, _DETAIL = 400, 600, 300  # characters of each that are shown
_TRIAL = ["model", "task", "arm", "repeat"]
_LOST = "the judge preferred the baseline"
_COLUMNS = ["model", "arm", "check", "failed", "trials", "baseline_failed", "baseline_trials"]
_COLUMNS += ["tasks", "critical", "task", "prompt", "answer", "detail"]


def failures(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each model, arm and check that failed, the most failures first.

    failed, trials      how often it failed, and how often it was applied
    baseline_failed, baseline_trials        the same for the baseline, which has no rows of its own
    tasks               those on which it failed, the worst first
    task, prompt, answer, detail            an example, from the first of those
    """
    shown = trials[~trials.concealed.fillna(False)]
    results = checks(shown)
    results["check"] += results.metric.map(by_metric).astype("str")
    found = pd.concat([results, _lost_pairs(shown), _cut_short(shown)], ignore_index=True)
    found = found.dropna(subset="score").assign(failed=lambda rows: rows.score < 1)
    # A task may have a check twice, and a trial counts once.
    found = found.sort_values("score", kind="stable").drop_duplicates([*_TRIAL, "check"])
    baselines = set(shown.arm[shown.is_baseline.fillna(False)]) if shown.arm.nunique() > 1 else ()
    of_baseline = found[found.arm.isin(baselines)].groupby(["model", "check"]).failed
    bare = of_baseline.agg(["sum", "size"]).to_dict("index")
    texts = shown.reindex(columns=[*_TRIAL, "prompt", "answer"]).set_index(_TRIAL)
    rows = []
    of_arms = found[~found.arm.isin(baselines)].groupby(["model", "arm", "check"])
    for (model, arm, name), own in of_arms:
        if (failed := own[own.failed]).empty:
            continue
        by_task = failed.groupby("task").size()
        tasks = list(by_task.sort_values(ascending=False, kind="stable").index)
        example = failed[failed.task == tasks[0]].iloc[0]
        in_baseline = bare.get((model, name), {"sum": None, "size": None})
        counts = len(failed), len(own), in_baseline["sum"], in_baseline["size"]
        said = *texts.loc[tuple(example[_TRIAL])], example.detail
        rows.append((model, arm, name, *counts, tasks, failed.critical.any(), tasks[0], *said))
    frame = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_COLUMNS[5:7], "Int64"))
    order = frame.sort_values(["model", "arm", "failed"], ascending=[True, True, False])
    return order.reset_index(drop=True)


def _lost_pairs(trials: pd.DataFrame) -> pd.DataFrame:
    pairs = table.judgments_of(trials).dropna(subset="preference")
    score = (pairs.preference > 0).astype(float)
    return pairs[_TRIAL].assign(check=_LOST, score=score, critical=False, detail=pairs.reason)


def _cut_short(trials: pd.DataFrame) -> pd.DataFrame:
    """An edit to a skill's wording does not mend these."""
    answered = trials[trials.status.isin(table.SCORED)]
    ended = ending_of(answered)
    plain = answered[_TRIAL].assign(critical=False, detail="")
    kinds = (
        plain.assign(check=f"the reply was {kind}", score=(ended != kind).astype(float))
        for kind in ended.dropna().unique()
    )
    return pd.concat([plain[:0], *kinds])


def in_words(found: pd.DataFrame, trials: pd.DataFrame) -> Iterator[str]:
    for (model, arm), own in found.groupby(["model", "arm"], sort=False):
        yield f"# {arm}{on_model(str(model))}"
        for row in records(own.head(MOST_GROUPS)):
            yield from ("", *_group(row))
        if (more := len(own) - MOST_GROUPS) > 0:
            yield ""
            yield f"{counted(more, 'more check')} failed less often; --json has them all."
        yield ""
    if found.empty:
        yield "No check failed on the tasks that can be shown."
    if unscored := int(trials.status.isin(table.UNSCORED).sum()):
        yield f"There is no score for {counted(unscored, 'trial')}, and so no failure."
    if hidden := trials.task[trials.concealed.fillna(False)].nunique():
        yield f"Left out, so that no edit is fitted to them: {counted(hidden, 'held-out task')}."


def _group(row: dict[str, Any]) -> Iterator[str]:
    name = shortened(" ".join(row["check"].split()), _DETAIL)
    counts = f"failed in {row['failed']:,} of {counted(row['trials'], 'trial')}"
    if row["baseline_trials"] is not None:
        counts += f" (baseline: {row['baseline_failed']:,} of {row['baseline_trials']:,})"
    yield f"## {name}{' (critical)' if row['critical'] else ''}: {counts}"
    yield f"Tasks: {some([shortened(task, 60) for task in row['tasks']], _MOST_TASKS)}"
    parts = (
        ("Asked", "prompt", _PROMPT),
        ("Answered", "answer", _ANSWER),
        ("The grader says", "detail", _DETAIL),
    )
    for label, name, most in parts:
        if text := str(row[name] or "").strip():
            yield f"{label}:"
            yield indent(shortened(text, most), "  | ", lambda _: True)
