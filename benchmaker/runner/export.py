"""A run's ledger as the trials table."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.runner.ledger import Ledger, reading
from benchmaker.runner.ledger.results import TOKENS, Rows
from benchmaker.spec.model import is_greedy
from benchmaker.subjects.base import served
from benchmaker.table.copies import draws_by_source

MAX_CALLS, MAX_INPUT = 200, 300  # of one trial in the table; the ledger keeps all
_ABOUT = ["id", "name", "claim", "identity", "versions", "started", "notes", "command"]
_ABOUT += ["version", "since"]


def read_run(folder: Path) -> pd.DataFrame:
    with reading(Path(folder)) as ledger:
        if not ledger.trials.count():
            raise BadInput(f"{folder}: has no trials, as its run never began; run it first.")
        return read_trials(ledger).reset_index(drop=True)


class GrowingTable:
    """A run's table without texts, round after round. Of a large plan few trials have begun, so
    only those are read again. One that has not keeps the status that it first had."""

    def __init__(self) -> None:
        self._plan: pd.DataFrame | None = None

    def read(self, ledger: Ledger) -> pd.DataFrame:
        if self._plan is None or not (begun := ledger.trials.begun()):
            self._plan = read_trials(ledger, texts=False)
            return self._plan
        fresh = read_trials(ledger, texts=False, only=begun).assign(run_trials=len(self._plan))
        return pd.concat([self._plan.drop(fresh.index), fresh]).sort_index()


def read_trials(
    ledger: Ledger, *, texts: bool = True, only: Collection[int] | None = None
) -> pd.DataFrame:
    """Indexed by each trial's id in the ledger."""
    frame = _frame(ledger.results.trials(texts=texts, only=only))
    spend, broken = _frame(ledger.results.spend()), ledger.results.breakdowns()
    spend["failed_attempts"] = [broken[trial] for trial in spend.index]
    spend["served_model"] = spend.served_model.map(
        lambda names: served([names]), na_action="ignore"
    )
    frame = frame.join(spend)
    statements = _frame(ledger.results.judge_spend("statement"))
    statements["scored_by"] = ledger.get("judge")
    frame = frame.join(statements.rename(columns={"cost_usd": "judge_cost_usd"}))
    frame = frame.assign(**_work(ledger)) if texts else frame
    # A grader that changed with no change to its identity must not pass for the same one.
    marks = {task: f"~{times}" for task, times in ledger.get("regraded", {}).items()}
    for task, places in frame.pop("set_aside").dropna().groupby(frame.task).first().items():
        marks[task] = f"{marks.get(task, '')}~without {places}"
    tasks = [
        {"task": task, "task_identity": given, "scorer_revision": revision + marks.get(task, "")}
        | facts
        for task, given, revision, facts in ledger.tasks.all(frame.task if only else None)
    ]
    conditions = [
        {"model": model, "arm": arm, "identity": identity, **facts}
        for model, arm, identity, facts in ledger.conditions.all()
    ]
    arms = _keyed(conditions, "model", "arm").rename(columns={"identity": "condition_identity"})
    facts = ["condition_identity", "delivery", "max_rounds", "without_panel", "placebo_of"]
    arms = arms.reindex(columns=facts).assign(
        is_greedy=[is_greedy(c["settings"]) for c in conditions]
    )
    if judge := ledger.get("judge_id"):
        arms["self_judged"] = [table.same_model(judge, c["settings"]["id"]) for c in conditions]
    asked = {(one["model"], one["settings"]["id"]) for one in conditions}
    if len(asked) > len({label for label, _ in asked}):
        frame["served_model"] = None  # the arms were meant to have different ones
    frame = frame.join(_keyed(tasks, "task"), on="task").join(arms, on=["model", "arm"])
    if (is_idle := frame.task.isin(frame.task[frame.pop("demands_nothing").notna()])).any():
        frame.loc[is_idle, ["score", "lenient_score", "first_score", "previous_score"]] = None
        frame.loc[is_idle, ["judged_only", "demands_nothing"]] = True
    frame.loc[(frame.status == "not_launched") & frame.attempts.notna(), "status"] = "interrupted"
    earlier = set(ledger.get("tried", ())) - {one["skill_identity"] for one in conditions}
    tokens = frame[TOKENS].astype(float)
    cached = tokens.cache_read_tokens.fillna(0) + tokens.cache_write_tokens.fillna(0)
    frame = frame.assign(
        total_tokens=tokens.input_tokens + cached + tokens.output_tokens,
        draw=draws_by_source(frame, frame.is_greedy.astype(bool), frame.reply_id),
        extension=frame.look > 0,
        burned=_among(frame.task, ledger.get("burned")),
        held_out_since=_among(frame.task, ledger.get("held_out_since")),
        versions_tried=1 + len(earlier) if earlier else None,
        second_tries=ledger.get("second_tries") or None,
        run_trials=len(frame),
        **dict(zip(("benchmark_tasks", "held_out_tasks"), ledger.tasks.counts(), strict=True)),
        benchmark_identity=ledger.get("identity"),
        is_baseline=frame.arm == ledger.get("baseline"),
        disclosed="\n".join(ledger.get("notes", [])) or None,
        **{name: ledger.get(name) for name in ("simulated", "profile", "stop_rule")},
        **{f"worth_{name}": limit for name, limit in ledger.get("worth", {}).items()},
    ).drop(columns=["is_greedy", "reply_id"])
    compared = frame.pop("compared") if "compared" in frame else pd.Series(False, frame.index)
    trials = table.conform(table.typed(frame, table.TRIALS | table.TEXTS)).set_axis(frame.index)
    table.describe(trials, **_about(ledger, conditions))
    if compared.any():
        table.attach_judgments(trials, _judgments(ledger, trials[compared.astype(bool)]))
    return trials


def _among(tasks: "pd.Series[str]", names: list[str] | None) -> "pd.Series[bool] | None":
    return tasks.isin(names) if names else None


def _work(ledger: Ledger) -> dict[str, "pd.Series[str]"]:
    """The columns of files and tool calls, where any trial has some."""
    by_trial: dict[int, dict[str, str]] = defaultdict(dict)
    for trial, step, calls in ledger.results.tool_calls():
        if step.count("/") == 1:  # a whole turn, and not a step within one
            by_trial[trial][step] = calls
    columns = {"calls_made": {trial: _calls(turns.values()) for trial, turns in by_trial.items()}}
    if first := next(changes := ledger.results.final_changes(), None):
        from benchmaker.runner.made_files import listings

        columns["files_made"] = listings(chain([first], changes))
    return {name: pd.Series(cells, dtype="str") for name, cells in columns.items() if cells}


def _calls(turns: Iterable[str]) -> str:
    calls = [call for turn in turns for call in json.loads(turn)]
    listed = []
    for name, given, failed in calls[:MAX_CALLS]:
        text = json.dumps(given, ensure_ascii=False)
        text = text[:MAX_INPUT] + (" [...]" if len(text) > MAX_INPUT else "")
        listed.append({"name": name, "input": text, "failed": failed})
    if len(calls) > MAX_CALLS:
        listed.append({"more": len(calls) - MAX_CALLS})
    return json.dumps(listed)


def _frame(rows: Rows) -> pd.DataFrame:
    return pd.DataFrame.from_records(rows.values, columns=rows.columns).set_index("id")


def _keyed(rows: list[dict[str, Any]], *key: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=None if rows else list(key)).set_index(list(key))


def _about(ledger: Ledger, conditions: list[dict[str, Any]]) -> dict[str, Any]:
    by_model: dict[str, dict[str, Any]] = {}
    for one in conditions:
        shown = ("identity", "settings", "skill_identity", "agent_version")
        by_model.setdefault(one["model"], {})[one["arm"]] = {name: one[name] for name in shown}
    found = {name: value for name in _ABOUT if (value := ledger.get(name))}
    return {**found, "source": "a Benchmaker run", "conditions": by_model}


def _judgments(ledger: Ledger, compared: pd.DataFrame) -> pd.DataFrame:
    """One row for each planned pair, judged or not."""
    pairs = compared.loc[~compared.is_baseline.astype(bool), ["model", "task", "repeat", "arm"]]
    found = _frame(ledger.results.judgments())
    pairs = pairs.join(found).assign(baseline=ledger.get("baseline"), judge=ledger.get("judge"))
    pairs["cost_usd"] = _frame(ledger.results.judge_spend("compare")).cost_usd
    pairs = table.typed(pairs, table.JUDGMENTS)
    spared = compared.status.reindex(pairs.index) == table.NOT_NEEDED
    pairs["status"] = pairs.status.fillna("not_launched").mask(spared, table.NOT_NEEDED)
    winner = pairs.verdict.where(pairs.verdict == pairs.verdict_swapped)
    preference = np.select([winner == "arm", winner == "baseline"], [1, 0], 0.5)
    return pairs.assign(preference=np.where(pairs.status == "completed", preference, np.nan))


def saved_changes(folder: Path) -> Iterator[tuple[str, str, str, int, bytes, str]]:
    """Model, arm, task, repeat, changes and diff of each answered repo trial, one at a time."""
    with reading(folder) as ledger:
        yield from ledger.results.changes()
