"""From a trials table to the pairings that it holds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmaker import table
from benchmaker.analysis import models, parts
from benchmaker.analysis.costs import at_one_price
from benchmaker.analysis.endings import ending_of
from benchmaker.analysis.faults import broke_down
from benchmaker.analysis.pairing import Pairing, Side
from benchmaker.analysis.permutation import Integers
from benchmaker.analysis.rows import Column, Rows
from benchmaker.errors import BadInput, suggestion
from benchmaker.table import copies

_LABELS = ["group", "tier", "category", "split", "difficulty", "repository"]
_ALWAYS = {"score", "success", "cost_usd"}
_OF_A_PAIR = ["task_number", "repeat"]


def find_baseline(trials: pd.DataFrame, named: str | None = None) -> str:
    """The arm that is named, marked or usually called the baseline; never the one that is first."""
    arms = sorted(trials.arm.astype("str").unique())
    if named is not None:
        if named not in arms:
            arms += models.full_names(trials) if "/" in named and "model" in trials else []
            raise BadInput(
                f"No arm is named `{named}` to be the baseline; {suggestion(named, arms)}"
            )
        return named
    marks = trials.get("is_baseline", pd.Series(False, trials.index)).astype("boolean")
    found = sorted(trials.arm[marks.fillna(False)].astype("str").unique())
    found = found or [arm for arm in arms if table.is_baseline_name(arm)]
    if len(found) != 1:
        listed = ", ".join(f"`{arm}`" for arm in (found or arms)[:20])
        raise BadInput(f"Cannot tell which of {listed} is the baseline; name it with --baseline.")
    return str(found[0])


class Study:
    """A conformed table, split once by model and arm."""

    def __init__(self, trials: pd.DataFrame, baseline: str) -> None:
        self.trials, self.baseline = trials, baseline
        self.judgments = _judgments(trials)
        numbers, names = pd.factorize(trials.task, sort=True)
        # Columns that are empty throughout, as most are, would only cost time and memory.
        self.known = {name for name in table.TRIALS if not trials[name].array.isna().all()}
        frame = trials[[name for name in table.TRIALS if name in self.known or name in _ALWAYS]]
        frame.attrs = {}
        price = frame.cost_usd.where(frame.cost_usd.between(0, np.inf, "left"))  # else unknown
        frame = at_one_price(frame.assign(task_number=numbers, cost_usd=price))
        self.facts = _task_facts(frame, names)
        rows = _marked(frame)
        self._pairs = self.judgments.assign(
            task_number=names.get_indexer(pd.Index(self.judgments.task))
        )
        pairs = Rows.of(self._pairs[["model", "arm", "task_number", "preference", "cost_usd"]])
        self.sides: dict[tuple[str, str], Side] = {}
        places: dict[Any, Any] = frame.groupby(["model", "arm"]).indices
        for model, arm in sorted(places, key=lambda key: (key[0], key[1] != baseline, key[1])):
            own = rows.take(places[model, arm])
            scores = own.where(~own.spared & (own.get("judged_only") != 1))
            judged = pairs.where((pairs.model == model) & (pairs.arm == arm))
            self.sides[model, arm] = Side(arm, own, scores, judged)

    def pairings(self) -> list[Pairing]:
        found: list[Pairing] = []
        for (model, _), arm in self.sides.items():
            baseline = self.sides.get((model, self.baseline))
            if baseline is None or arm is baseline:
                continue
            scored = self.pairing(model, arm, baseline)
            judged = self._preferences(model, arm, baseline)
            if len(arm.scores) or len(baseline.scores) or not judged:
                found += filter(None, [scored, scored.by_adherence()])
            if judged:
                found.append(
                    replace(scored, metric="preference", arm=judged[0], baseline=judged[1])
                )
        return found

    def pairing(self, model: str, arm: Side, baseline: Side) -> Pairing:
        """Any two arms of a model, by their scores."""
        across = False
        if "own_model" in self.trials:
            own = self.trials.own_model
            across = set(own[arm.trials.index[:1]]) != set(own[baseline.trials.index[:1]])
        return Pairing(model, "score", arm, baseline, self.facts[model], across)

    def _preferences(self, model: str, arm: Side, baseline: Side) -> tuple[Side, Side] | None:
        """Judgments as two sides, whose scores add up to 1 in each pair."""
        if self.judgments.empty and "judged_only" not in self.known:
            return None
        pairs = self._pairs[self._pairs.model == model]
        direct = pairs[(pairs.arm == arm.name) & (pairs.baseline == baseline.name)]
        reverse = pairs[(pairs.arm == baseline.name) & (pairs.baseline == arm.name)]
        pairs = pd.concat([direct, reverse.assign(preference=1 - reverse.preference)])
        trials = arm.trials
        is_judged = (trials.get("judged_only") == 1) & (trials.get("demands_nothing") != 1)
        is_judged |= np.isin(trials.task_number, pairs.task_number)
        due = trials.only(_OF_A_PAIR).where(is_judged & ~trials.spared).frame().drop_duplicates()
        judged = pairs.astype({"repeat": float}).groupby(_OF_A_PAIR, as_index=False).preference
        if (pairs := due.merge(judged.mean(), how="left")).empty:
            return None
        own, other = (_marks_in(pairs[_OF_A_PAIR], side) for side in (arm, baseline))
        # A pair is in doubt where either of its trials broke down, and a copy where either is one.
        shared = {"broke_down": (own.broke_down == 1) | (other.broke_down == 1)}
        if "draw" in own:
            shared["draw"] = np.where(np.isnan(own.draw), other.draw, own.draw)
        won = pairs.preference.to_numpy()
        first, second = (
            replace(side, scores=marks.assign(score=score, success=1.0 * (score == 1), **shared))
            for side, marks, score in ((arm, own, won), (baseline, other, 1 - won))
        )
        return first, second


def _marked(trials: pd.DataFrame) -> Rows:
    """With what the tests of scores ask of each trial. `truncated` and `critical` are there only
    where some trial was."""
    status, ending = trials.status, ending_of(trials)
    rows = Rows.of(
        trials.drop(columns=["model", "task", "arm", *_LABELS], errors="ignore").assign(
            answered=status.isin(table.SCORED),
            launched=~status.isin(["not_launched", table.NOT_NEEDED]),
            spared=status == table.NOT_NEEDED,
            ending=ending,
            broke_down=broke_down(trials),
        )
    )
    rare = {
        "truncated": (ending == "truncated").to_numpy(),
        "critical": rows.get("critical_failure") == 1,
    }
    return rows.assign(**{name: marked for name, marked in rare.items() if marked.any()})


def _marks_in(pairs: pd.DataFrame, side: Side) -> Rows:
    """Those of its trials in these judged pairs. A judge's preference has no critical failure."""
    marks = side.trials.only([*_OF_A_PAIR, "draw", "truncated", "ending", "broke_down"]).frame()
    return Rows.of(pairs.merge(marks.drop_duplicates(_OF_A_PAIR), how="left"))


def _judgments(trials: pd.DataFrame) -> pd.DataFrame:
    pairs = table.judgments_of(trials)
    if pairs.empty:
        return pairs
    if pairs.preference.lt(0).any() or pairs.preference.gt(1).any():
        raise BadInput("A judgment's preference is 1 for the arm, 0 for the baseline or 0.5.")
    pairs["preference"] = pairs.preference.where(~pairs.status.isin(table.UNSCORED))
    keys = ["model", "task", "arm", "repeat"]
    due = trials.loc[trials.status != table.NOT_NEEDED, [*keys, "self_judged"]]
    return pairs.merge(due.drop_duplicates(keys))


def _task_facts(trials: pd.DataFrame, names: pd.Index) -> dict[str, Rows]:
    """For each model, what is known of each of its tasks, by the task's number."""
    texts, flags = [*_LABELS, "task_identity"], ["burned", "concealed", "leaked", "held_out_tasks"]
    by_task = trials.filter([*texts, "weight", *flags])
    for name in by_task.filter(texts):
        by_task[name] = by_task[name].astype(pd.CategoricalDtype(ordered=True))
    grouped = by_task.groupby([trials.model, trials.task_number])
    for name in {"weight", "group"} & set(by_task.columns):
        if (torn := grouped[name].nunique() > 1).any():
            task = names[torn.index[torn][0][1]]
            raise BadInput(f"Task `{task}` has more than one `{name}`; give all its rows the same.")
    found = grouped.max().reindex(columns=[*texts, "weight", *flags]).reset_index("model")
    found = found.assign(task=names[found.index], held_out=table.is_held_out(found.split))
    facts = Rows.of(found)
    facts = facts.assign(**{name: facts[name] > 0 for name in flags})
    return {model: _linked(facts.where(facts.model == model)) for model in pd.unique(facts.model)}


def _linked(facts: Rows) -> Rows:
    twin = units(facts.task_identity)
    # What was seen under one id has been seen under every other.
    burned, held_out = np.isin(twin, twin[facts.burned]), ~np.isin(twin, twin[~facts.held_out])
    has_held_out = facts.held_out.any() or facts.held_out_tasks.any()
    return facts.assign(
        weight=np.nan_to_num(facts.weight, nan=1),
        burned=burned,
        held_out=held_out,
        has_held_out=np.full(len(facts), has_held_out),
        speaks=~burned & (held_out | (not has_held_out)),  # for other tasks like them
        is_twin=np.bincount(twin)[twin] > 1,
        unit=units(facts.group, facts.task_identity),  # what is resampled as one
    )


def units(*labels: Column | list[Any]) -> Integers:
    """A number for each task, shared with those that any chain of equal labels links it to."""
    kinds = [pd.factorize(np.asarray(label, object))[0] for label in labels]
    unit, before = np.arange(len(kinds[0])), None
    while before is None or (unit != before).any():
        before = unit
        for kind in kinds:
            first = np.full(len(unit), len(unit))
            np.minimum.at(first, kind[kind >= 0], unit[kind >= 0])
            unit = np.where(kind >= 0, first[kind], unit)
    return unit


def _refuse_unmapped(given: pd.DataFrame, trials: pd.DataFrame) -> None:
    """What would silently pool models, drop scores or count a trial twice."""
    for name in map(str, given.columns):
        if (ours := name.strip().lower()) in table.TRIALS and ours not in given:
            raise BadInput(f"The column `{name}` would be ignored; rename it `{ours}`.")
    if not {"score", "judged_only", "judgment_preference"} & set(given.columns):
        raise BadInput("The trials table has no `score` column; `benchmaker.load` maps it.")
    if "repeat" in given and (twice := trials.duplicated(["model", "task", "arm", "repeat"])).any():
        row = trials[twice].iloc[0]
        raise BadInput(
            f"Repeat {row['repeat']} of task `{row.task}` in arm `{row.arm}` stands twice; "
            "join runs with `benchmaker.load(first, second)`, which counts no trial twice."
        )


def prepare(trials: pd.DataFrame, baseline: str | None, across_models: bool = False) -> Study:
    """The table, checked to hold something that can be compared."""
    given, trials = trials, parts.marked(copies.marked(table.conform(trials)))
    _refuse_unmapped(given, trials)
    if trials.empty:
        raise BadInput("The trials table has no rows, so there is nothing to compare.")
    if len(meant := models.matching(trials, baseline)) > 1:
        raise BadInput(f"`{baseline}` could be {' or '.join(meant)}; name the baseline in full.")
    if meant and trials.model.nunique() > 1:
        trials, baseline = models.as_arms(trials), meant[0]
    elif meant:
        baseline = meant[0].removeprefix(f"{trials.model.iloc[0]}/")
    if trials.arm.nunique() == 1:
        raise BadInput(
            f"There is only one arm, `{trials.arm.iloc[0]}`, and an uplift needs two. Add the same "
            "tasks run with and without the change, as in `bare=PATH skill=PATH`. If a "
            "column of the table names the arms, pass `--column arm=COLUMN`."
        )
    if trials.simulated.any() and not trials.simulated.fillna(False).all():
        raise BadInput("Simulated trials cannot be analysed with real ones; leave out the dry run.")
    baseline = find_baseline(trials, baseline)
    pairs = trials[["arm", "model"]].drop_duplicates().sort_values(["arm", "model"])
    bare = pairs.model[pairs.arm == baseline]
    changed = pairs.model[pairs.arm != baseline].drop_duplicates()
    if across_models and pairs.arm.is_unique and not changed.isin(bare).all():
        joint = f"{' and '.join(changed)} vs {bare.iloc[0]}"
        trials = trials.assign(own_model=trials.model, model=joint)
    elif across_models and pairs.model.nunique() > 1:
        raise BadInput(
            "Several models have the same arms, so --across-models cannot tell what to compare. "
            "Leave it out, and name the baseline with its model, as in "
            f"`--baseline {bare.iloc[0]}/{baseline}`."
        )
    elif not changed.isin(bare).any():
        raise BadInput(
            f"`{baseline}` ran on {', '.join(bare)} and the rest on {', '.join(changed)}, so this "
            "is not a same-model uplift. To compare them anyway, keep one model in each arm and "
            "pass --across-models. Where a source names no model, `--model NAME` does."
        )
    return Study(trials.assign(is_baseline=(trials.arm == baseline).astype("boolean")), baseline)
