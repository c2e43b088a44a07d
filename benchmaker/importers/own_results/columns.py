"""Which of a table's columns is which of ours, and which of its statuses."""

import re
from collections.abc import Iterable

import pandas as pd

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Options
from benchmaker.importers.own_results import values
from benchmaker.importers.rows.cells import key as key
from benchmaker.table import NOT_NEEDED, SCORED, TEXTS, TRIALS, UNSCORED, is_baseline_name

# Other people's names for our columns, likeliest first.
_SYNONYMS = {
    "task": "task_id task_name instance_id problem_id question_id test_id case_id eval_id item_id "
    "doc_id example_id prompt_id sample_id qid test_name eval_name test_case problem case instance "
    "test eval item example scenario id name question prompt",
    "arm": "arm_name condition variant treatment configuration config setup",
    "score": "reward pass_rate accuracy acc correct is_correct passed pass resolved solved success "
    "grade result outcome rating",
    "model": "model_name model_id llm",
    "repeat": "rep repetition replicate epoch run_number trial_number run trial seed",
    "status": "",
    "cost_usd": "cost total_cost total_cost_usd usd",
    "input_tokens": "prompt_tokens tokens_in",
    "output_tokens": "completion_tokens tokens_out",
    "total_tokens": "tokens",
    "turns": "num_turns n_turns",
    "seconds": "duration_s duration_sec duration_seconds latency_s latency_seconds time_s "
    "time_seconds elapsed_s elapsed_seconds duration_ms latency_ms time_ms elapsed_ms",
    "stop_reason": "finish_reason",
    "prompt": "question input",
    "answer": "response output completion prediction model_answer",
    "error": "error_message exception",
}
# These name the arm only where one of their values is a baseline's name.
_ARMS_AT_TIMES = (
    "group mode setting method system agent harness skill run experiment version strategy approach"
)
_PASSES = ("pass", "passed", "resolved", "correct", "solved")


NAMES = {
    ours: [key(name) for name in [ours, *_SYNONYMS.get(ours, "").split()]]
    for ours in [*TRIALS, *TEXTS]
}
# A table that has `answer` beside `response` keeps the key there, which must not be published.
NAMES["answer"] = [*NAMES["answer"][1:], "answer"]
KNOWN = {name for names in NAMES.values() for name in names}


def find(frame: pd.DataFrame, name: str) -> str:
    """The column that a user means by `name`."""
    for column in [name, *(column for column in frame.columns if key(column) == key(name))]:
        if column in frame:
            return column
    raise BadInput(f"there is no column {quoted([name])}; choose from {quoted(frame.columns)}.")


def candidates(columns: Iterable[str], ours: str) -> list[str]:
    """The columns that could be `ours`, likeliest first."""
    keys = {column: key(column) for column in columns}
    found = [column for name in NAMES[ours] for column in keys if keys[column] == name]
    if ours == "score":
        scores = [c for c in keys if re.search(r"(?i)\bscores?\b", c.replace("_", " "))]
        scores = [c for c in scores if c not in TRIALS]
        found = [*dict.fromkeys([*(c for c in found if keys[c] == "score"), *scores, *found])]
    return found


def assign(frame: pd.DataFrame, options: Options) -> dict[str, list[str]]:
    """Our name -> its column, or the several that make it up."""
    given = {**({"score": [options.metric]} if options.metric else {}), **options.columns}
    chosen = {ours: [find(frame, name) for name in names] for ours, names in given.items()}
    for ours in dict.fromkeys(["arm", "task", "score", *NAMES]):
        taken = {column for names in chosen.values() for column in names}
        free = [column for column in frame.columns if column not in taken]
        found = candidates(free, ours)
        if ours == "arm" and not found:
            possible = [column for column in free if key(column) in _ARMS_AT_TIMES.split()]
            found = _holding_a_baseline(frame, possible)
        if ours in chosen or not found:
            continue
        if ours == "arm" and key(found[0]) != "arm":
            found = _holding_a_baseline(frame, found) or found
            _refuse_several(ours, [column for column in found if frame[column].nunique() > 1])
            found.sort(key=lambda column: frame[column].nunique() < 2)
        if ours == "task" and len(found) > 1:
            found = _task(frame, found, chosen.get("arm", []))
        chosen[ours] = found[:1]
    chosen = {ours: names for ours, names in chosen.items() if names}
    if "score" not in chosen and "status" in chosen:
        if frame[chosen["status"][0]].str.strip().str.lower().isin(_PASSES).any():
            chosen["score"] = chosen.pop("status")
    elif "score" in given and chosen.get("score") != ["score"]:
        # What a table says of its own score does not hold for another.
        for stale in {"success", "source_metric"} - given.keys():
            chosen.pop(stale, None)
    return chosen


def _holding_a_baseline(frame: pd.DataFrame, columns: list[str]) -> list[str]:
    return [c for c in columns if any(map(is_baseline_name, frame[c].dropna().unique()))]


def _task(frame: pd.DataFrame, found: list[str], arm: list[str]) -> list[str]:
    """Among columns that could name the task: not a row's own id, and not a whole suite."""
    if arm and len(frame[arm].drop_duplicates()) > 1:
        shared = [c for c in found if frame[[c, *arm]].drop_duplicates()[c].duplicated().any()]
        found = shared or found[:1]
    first, *others = found
    if arm:
        ids = [c for c in others if key(c) not in NAMES["prompt"] and key(c) != "id"]
        finer = [c for c in ids if frame.groupby(first)[c].nunique().max() > 1]
        _refuse_several("task", [first, *finer])
    return found


def _refuse_several(ours: str, found: list[str]) -> None:
    if len(found) > 1:
        raise BadInput(
            f"{quoted(found)} could each name the {ours}; choose with `--column {ours}={found[0]}`,"
            f" or join them with `--column {ours}={','.join(found)}`."
        )


# Other people's words for how a trial ended -> our statuses.

_STATUS_WORDS = {
    "completed": "ok complete done finished scored graded valid success succeeded successful "
    "pass passed correct incorrect resolved unresolved solved unsolved 200",
    "infrastructure_error": "error errored api_error infra_error env_failure exception "
    "rate_limit rate_limited",
    "grader_error": "judge_error scorer_error eval_error evaluate_error grading_error",
    "interrupted": "cancelled canceled aborted running",
    "not_launched": "skip skipped pending queued not_run",
}
_OURS = {key(status): status for status in (*SCORED, *UNSCORED, NOT_NEEDED)} | {
    key(word): status for status, words in _STATUS_WORDS.items() for word in words.split()
}
_FAILED = ("fail", "failed")


def statuses_of(
    found: dict[str, pd.Series],
    scores: pd.Series,
    options: Options,
    notes: list[str],
    *,
    ours: bool,
) -> pd.Series | None:
    """From a column of statuses or, failing that, of errors."""

    def said(cells: pd.Series, nothing: set[str]) -> pd.Series:
        return cells.notna() & ~cells.str.strip().str.lower().isin(values.BLANK | nothing)

    if "status" in found:
        words = found["status"].str.strip()
        words = words.where(said(words, set()), "blank" if options.scored else None)
    elif "error" in found:
        failed = said(found["error"], {"false", "no", "0", "0.0"})
        words = failed.map({True: "with_error", False: "completed"})
    elif options.scored:
        raise BadInput("`--scored` needs statuses; name them with `--column status=COLUMN`.")
    else:
        return None
    has_score = said(scores, values.NO_SCORE)
    status = words.map(_meanings(words, has_score, options.scored)).astype("str")
    if len(dropped := words[has_score & status.isin(UNSCORED)]):
        notes.append(
            f"{len(dropped)} rows have a score that does not count, "
            f"as their status is {quoted(dropped.unique())}."
        )
    if ours:
        return status
    expected = ~found["judged_only"].fillna(False) if "judged_only" in found else True
    return status.mask(status.isin(SCORED) & ~has_score & expected, "grader_error")


def _meanings(words: pd.Series, has_score: pd.Series, counted: list[str]) -> dict[str, str]:
    """Our status for each word. A word that could mean either is asked about where it matters."""
    keys = {word: key(word) for word in words.dropna().unique()}
    known = dict(_OURS)
    # Beside "pass", "fail" is an outcome. Beside "ok", it may as well be a crash.
    if {"pass", "passed"} & set(keys.values()):
        known |= dict.fromkeys(_FAILED, "completed")
    found = {word: known.get(keys[word], "infrastructure_error") for word in keys}
    if counted:
        wanted = {key(word) for word in counted}
        if not wanted & set(keys.values()) or wanted - set(keys.values()) - set(known):
            raise BadInput(
                f"no row has the status {quoted(w for w in counted if key(w) not in keys.values())}"
                f"; give `--scored` some of {quoted(keys)}."
            )
        for word, status in found.items():
            if (keys[word] in wanted) != (status in SCORED):
                found[word] = "completed" if keys[word] in wanted else "infrastructure_error"
    elif unclear := [w for w in words[has_score].dropna().unique() if keys[w] not in known]:
        clear = [word for word in keys if found[word] in SCORED]
        raise BadInput(
            f"rows with the status {quoted(unclear)} have a score, which may or may not be valid; "
            f"list all statuses that count, like `--scored {','.join(clear or unclear[:1])}`."
        )
    return found
