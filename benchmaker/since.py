"""How a run's latest version compares with the one before. It is kept in the run's ledger."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.analysis import parts, steps
from benchmaker.analysis.joining import join
from benchmaker.analysis.versions import Versions
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.loading import load
from benchmaker.report import files
from benchmaker.runner import versions
from benchmaker.runner.ledger import FILE, owning, reading
from benchmaker.runner.progress import shortfall
from benchmaker.table.records import records, tuples
from benchmaker.words import counted, on_model

_WORDS = {"inconclusive": "not settled", "withheld": "no verdict"}
_MOST_EDITS = 4


def record(
    folder: Path, weights: Mapping[str, float] | None = None, arm: str | None = None
) -> list[str]:
    """Save the comparison, and give its lines. `weights` and `arm` are as a `Plan` has them."""
    if not (earlier := versions.earlier_in(folder)):
        return []
    with reading(folder, checked=False) as ledger:
        edits = ledger.get("edits", [])
    number, trials = versions.latest_in(folder), load(folder)
    more = f", and {len(edits) - _MOST_EDITS} more" if len(edits) > _MOST_EDITS else ""
    what = f": {', '.join(edits[:_MOST_EDITS])}{more}" if edits else ""
    since: dict[str, Any] = {"version": number, "previous": None, "steps": [], "tasks": []}
    since["lines"] = []
    tasks = set(trials.task)
    if previous := next(filter(lambda n: _makes_a_claim(earlier[n], tasks), earlier), None):
        both = {f"version {previous}": load(earlier[previous]), f"version {number}": trials}
        if arm:
            both = {name: each[each.arm == arm] for name, each in both.items()}
        if weights:
            both = {name: _as_queries(each, weights) for name, each in both.items()}
        since["previous"] = previous
        since |= _compared(both, files.settings_of(folder).get("smallest_effect", SMALLEST_EFFECT))
    since["lines"].append(f"This is version {number}{what}. {_reused(trials)}".strip())
    with owning(folder) as ledger:
        ledger.set(since=since)
    return list(since["lines"])


def _as_queries(trials: pd.DataFrame, weights: Mapping[str, float]) -> pd.DataFrame:
    """A trigger test's tasks are known by their text, and its replies are cut short on purpose."""
    named = trials.prompt.fillna(trials.task)
    return trials.assign(weight=trials.task.map(weights), stop_reason=None, task=named)


def _makes_a_claim(run: Path, tasks: set[str]) -> bool:
    """Whether a version is no smoke run, has most of its answers, and left none of these out."""
    if not (run / FILE).is_file():
        return False
    with reading(run, checked=False) as ledger:
        is_enough = (
            not shortfall(ledger) or 5 * ledger.trials.count_unfinished() <= ledger.trials.count()
        )
        left_out = {one.task for one in ledger.tasks.all()} - ledger.tasks.with_an_outcome().keys()
        is_enough = is_enough and (ledger.get("stop_rule") or not left_out & tasks)
        return bool(is_enough and ledger.trials.count() and ledger.get("profile") != "smoke")


def _compared(both: dict[str, pd.DataFrame], smallest_effect: float) -> dict[str, list[Any]]:
    """The `steps`, the `tasks` that moved and the `lines`, of each arm that has new answers."""
    lines, judged, moved = list[str](), list[Any](), list[Any]()
    (earlier, before), (_, now) = both.items()
    is_alone = now.arm.nunique() == 1
    measured = now[now.placebo_of.isna() & (is_alone | ~now.is_baseline.fillna(False))]
    for arm, own in measured.groupby("arm", sort=False):
        if (then := before[before.arm == arm]).empty:
            continue
        if _has_no_new_answer(own, then):
            lines.append(f"On the tasks that they share, {arm} has the answers of {earlier}.")
            continue
        if _are_picked(own, then):
            lines.append(
                f"{arm} is not set against {earlier} on a few chosen tasks, as those that went "
                "badly tend to do better by luck alone. Run them all for a verdict."
            )
            continue
        try:
            joined = join(both, dict.fromkeys(both), [str(arm)], allow_changed_tasks=True)
        except BadInput as error:
            lines.append(f"{arm} cannot be set against {earlier}. {error}")
            continue
        found = Versions(joined, smallest_effect)
        words = [steps.word_for(step) for step in tuples(found.steps)]
        for step, word in zip(tuples(found.steps), words, strict=True):
            whose = f"{arm}{on_model(step.model)}"
            lines.append(f"{whose}: {_WORDS.get(word, word)}. {found.in_words(step, '')}")
            lines += found.moved_in_words(step)
        lines += found.about_rules
        lines += [f"  {note}" for note in joined.notes if note.kind == "unlike"]
        judged += records(found.steps.assign(arm=arm, word=words))
        moved += records(found.tasks[found.tasks.state.isin(["fixed", "broke"])].assign(arm=arm))
    return {"steps": judged, "tasks": moved, "lines": lines}


def _are_picked(now: pd.DataFrame, before: pd.DataFrame) -> bool:
    """Whether tasks were left out by hand, and not by their split or by a profile."""
    left_out = before[~before.task.isin(now.task)]
    splits = (set(table.is_held_out(each.split)) for each in (now, left_out))
    is_full = bool((now.profile == "full").all())
    return is_full and parts.tasks_left_out(now) > 0 and bool(set.intersection(*splits))


def _has_no_new_answer(now: pd.DataFrame, before: pd.DataFrame) -> bool:
    """Then a test would set each answer against itself."""
    keys = ["model", "task_identity", "repeat"]  # and not the id, which may have changed
    saved = before[[*keys, "seconds"]].dropna().drop_duplicates()
    both = now[now.status.isin(table.SCORED)].merge(saved[keys].drop_duplicates())
    return 0 < len(both) == len(both.merge(saved))


def _reused(trials: pd.DataFrame) -> str:
    if (dates := trials.reused_from.dropna()).empty:
        return ""
    days = (pd.Timestamp.now("UTC") - pd.Timestamp(dates.min())).days
    age = f"up to {counted(days, 'day')} old" if days else "under a day old"
    return f"It reused {len(dates):,} of {counted(len(trials), 'answer')}, {age}."
