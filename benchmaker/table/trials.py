"""The columns of the trials table. What is unknown stays empty, never 0."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from benchmaker.defaults import HELD_OUT
from benchmaker.errors import BadInput

SCORED = ("completed", "budget_exhausted")
UNSCORED = ("infrastructure_error", "grader_error", "interrupted", "not_launched")
NOT_NEEDED = "not_needed"  # saved by the stopping rule, so it does not count against coverage

# Among a repo trial's `checks`, where its tests ran with no guard against a forged report.
NOTHING_PLANTED = "no failing test could be planted"

TRIALS = {
    "model": "str",  # the model's name in reports
    "task": "str",  # the task's id
    "arm": "str",  # the arm's name
    "repeat": "Int64",  # which try at the task this is, from 1
    "status": "str",  # how the trial ended
    "score": "float64",  # from 0 to 1
    "lenient_score": "float64",  # the same, where stating the key in any form counts as right
    "adherence": "float64",  # the share of the task's rules that were kept; no part of the score
    "success": "boolean",  # full credit, with no critical failure
    "critical_failure": "boolean",  # a critical check failed, or a passing test was broken
    "draw": "Int64",  # repeats of a task that share it are copies of one reply, and count once
    "is_baseline": "boolean",  # the other arms are compared with this one
    # The task
    "group": "str",  # tasks that share a source, and count as one in the intervals
    "weight": "float64",  # the task's share of the mean, relative to the others in its tier
    "tier": "str",  # the kind of task, such as auto, judged or dialogue
    "category": "str",  # the author's label, for breakdowns
    "split": "str",  # development or held-out
    "difficulty": "str",  # the author's label, for breakdowns
    "origin": "str",  # what it was written from: a skill's description, an example, or its evals
    "written_by": "str",  # the model that drafted it
    "repository": "str",  # the project that the task comes from, for an interval clustered by it
    "burned": "boolean",  # a result on the task was seen before this version of the skill ran
    "held_out_since": "boolean",  # it was held out after it ran, so its texts are not published
    "leaked": "boolean",  # its answer key was found in what a subject is given
    "concealed": "boolean",  # it is held out and not burned, so no view shows its own results
    "judged_only": "boolean",  # no automatic score is expected
    "demands_nothing": "boolean",  # the judge found nothing in its eval to score, nor is any due
    "named_by_prompt": "boolean",  # the task's id is its prompt, so publishing may hide it
    # What it took
    "stop_reason": "str",  # stop, truncated, empty, refusal, max_turns, max_cost, timeout, ...
    "cost_usd": "float64",  # of all attempts and panel calls, without the judge's
    "batch_saving_usd": "float64",  # how much more those would have cost outside a batch
    "peak_surcharge_usd": "float64",  # how much less, outside the provider's dearer hours
    "attempts": "Int64",  # launches of the subject and its verifiers
    "unpriced_attempts": "Int64",  # those among them whose cost is unknown
    "free_attempts": "Int64",  # those that cannot be charged: turned away, or a checking command
    "failed_attempts": "Int64",  # those that broke down after work began, and were not refused
    "served_model": "str",  # as the provider names the model that answered
    "judge_cost_usd": "float64",  # for statements judged one by one
    "scored_by": "str",  # the judge of those statements
    "self_judged": "boolean",  # the run's judge is this trial's model, whatever their names
    "input_tokens": "float64",  # fresh input only
    "cache_read_tokens": "float64",  # input that the provider's prompt cache served
    "cache_write_tokens": "float64",  # input that was written to that cache
    "output_tokens": "float64",  # what the model wrote
    "total_tokens": "float64",  # input of all three kinds, and output
    "turns": "float64",  # how many times the model replied
    "seconds": "float64",  # how long the calls took
    # The arm
    "delivery": "str",  # how the change reached the model: injected, discovered, or served by MCP
    "activated": "boolean",  # the model loaded the skill
    "max_rounds": "Int64",  # the most answers that a panel allows; empty without a panel
    "rounds": "Int64",  # answers given under a panel
    "first_score": "float64",  # of the answer that the panel saw first
    "placebo_of": "str",  # the arm whose length this one has, without its content
    "without_panel": "str",  # the arm that is the same but for the panel
    # Repo tasks
    "sandbox": "str",  # the kind of sandbox that the agent ran in
    "regressions": "Int64",  # must-keep-passing tests broken
    "security_findings": "Int64",  # new against the untouched repo
    "tampered": "boolean",  # the agent changed or switched off tests, or steered their runner
    # How the run was made
    "simulated": "boolean",  # a dry run made it, and no model answered
    "profile": "str",  # smoke, quick or full
    "extension": "boolean",  # planned after results were seen
    "look": "Int64",  # how many times that had happened when it was planned
    "reused_from": "str",  # when a trial taken from another run was made, in ISO 8601
    "versions_tried": "Int64",  # of the run's arms since the last `--fresh`, where several
    "second_tries": "Int64",  # how often `--fresh` has set the run's answers aside
    "stop_rule": "str",  # the rule for stopping early, if there was one
    "worth_usd_per_success": "float64",  # the benchmark's `worth`
    "worth_cost_ratio": "float64",  # the other limit in the benchmark's `worth`
    "disclosed": "str",  # what was changed after results were seen, a sentence on each line
    "source_metric": "str",  # which of another tool's metrics became the score
    "previous_score": "float64",  # under the scorer revision before a rescore
    "run_trials": "Int64",  # how many the whole run has, which tells a part from the whole
    "benchmark_tasks": "Int64",  # how many the benchmark has, whether or not they were run
    "held_out_tasks": "Int64",  # how many of those are held out
    "published": "boolean",  # of a copy without keys, whose names may be aliases
    "benchmark_identity": "str",  # a hash that tells whether two runs are of one benchmark
    "task_identity": "str",  # a hash of what the model is given for the task
    "scorer_revision": "str",  # a hash of the keys, checks, tests and judge
    "condition_identity": "str",  # a hash of the model, its settings and the arm
}

# Present in a loaded table, and left out of trials.csv.
TEXTS = {
    "prompt": "str",  # what the model was asked
    "answer": "str",  # its last reply
    "transcript": "str",  # plain text; only where there is more than one prompt and answer
    "checks": "str",  # JSON: [{"name", "score", "critical", "metric", "detail"}]; may hold a key
    "diff": "str",  # an agent's changes to text files
    "files_made": "str",  # JSON: [{"path", "kind", "bytes"}], some with a `text` or `image` preview
    "calls_made": "str",  # JSON: [{"name", "input", "failed"}], each input as shortened JSON text
    "error": "str",  # why the trial has no score
}

_BASELINE_NAME = re.compile(
    r"bare|base(line)?|control|vanilla|(no|without)(skills?|harness|plugin)"
)


def is_baseline_name(arm: str) -> bool:
    """Whether people give this name to the arm with nothing added, in any case or spelling."""
    return bool(_BASELINE_NAME.fullmatch(re.sub(r"[\W_]", "", arm.lower())))


def is_held_out(splits: "pd.Series[Any]") -> "pd.Series[bool]":
    return splits.astype("str").str.fullmatch(HELD_OUT)


def check_smallest_effect(share: float) -> None:
    if not 0 < share < 1:
        raise BadInput("The smallest effect is a share between 0 and 1; 0.05 means 5 points.")


def same_model(one: str, other: str) -> bool:
    """Whether two ids name one model, whoever serves it."""
    return one.rpartition("/")[2] == other.rpartition("/")[2]


def typed(frame: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """The frame with all of `columns` first, in their types; its other columns follow."""
    leading = zip(frame.columns[: len(columns)], map(str, frame.dtypes), strict=False)
    if list(leading) == list(columns.items()):
        return frame.copy(deep=False)
    # Absent columns share one empty column of each type, which pandas copies only if it is set.
    empty = {
        kind: pd.Series([None], dtype=kind).repeat(len(frame)).set_axis(frame.index)
        for kind in {kind for name, kind in columns.items() if name not in frame}
    }
    ours = {n: _cast(frame[n], kind) if n in frame else empty[kind] for n, kind in columns.items()}
    found = pd.DataFrame(ours | {n: frame[n] for n in frame if n not in columns}, copy=False)
    found.attrs = frame.attrs
    return found


def _cast(column: "pd.Series[Any]", kind: str) -> "pd.Series[Any]":
    try:
        return (
            column if str(column.dtype) == kind else column.astype(pd.api.types.pandas_dtype(kind))
        )
    except (ValueError, TypeError):
        problem = f"The column `{column.name}` holds values that are not {kind}"
        raise BadInput(f"{problem}; `benchmaker.load` converts them.") from None


def conform(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that uses our column names and statuses, with every optional column filled in."""
    if not isinstance(frame, pd.DataFrame):
        raise BadInput("Give a table of trials; `benchmaker.load` makes one from a path.")
    if missing := [name for name in ("task", "arm") if name not in frame]:
        raise BadInput(f"The trials table has no `{missing[0]}` column; `benchmaker.load` maps it.")
    trials = typed(frame, TRIALS).reset_index(drop=True)
    if trials[["task", "arm"]].isna().any(axis=None):
        raise BadInput("The trials table has a row with no task or no arm; name it or remove it.")
    outside = trials.score[(trials.score < 0) | (trials.score > 1)]
    if len(outside):
        raise BadInput(f"Scores run from 0 to 1, but one is {outside.iloc[0]:g}; give its scale.")
    if not trials.adherence.dropna().between(0, 1).all():
        raise BadInput("The column `adherence` is a share from 0 to 1; scale it, or rename it.")
    if (trials.weight <= 0).any() or np.isinf(trials.weight).any():
        raise BadInput("A task's weight must be a number above 0; leave a task out to exclude it.")
    trials["model"] = trials.model.fillna("unnamed model")
    answered = trials.score.notna() | trials.judged_only.fillna(False)
    trials["status"] = trials.status.mask(
        trials.status.isna(), np.where(answered, "completed", "infrastructure_error")
    )
    if unknown := set(trials.status.unique()) - {*SCORED, *UNSCORED, NOT_NEEDED}:
        raise BadInput(f"Unknown status `{min(unknown)}`; `benchmaker.load` maps other statuses.")
    trials["score"] = trials.score.where(trials.status.isin(SCORED))
    trials["adherence"] = trials.adherence.where(trials.score.notna())
    if trials["repeat"].isna().any():
        in_order = trials.groupby(["model", "task", "arm"], sort=False).cumcount() + 1
        trials["repeat"] = in_order.astype("Int64")
    full_credit = (trials.score >= 1 - 1e-9) & ~trials.critical_failure.fillna(False)
    # Another tool may set its own bar. Our runs' follows the score, even after that is edited.
    theirs = trials.success.where(trials.scorer_revision.isna())
    trials["success"] = theirs.fillna(full_credit).mask(trials.score.isna())
    return trials
