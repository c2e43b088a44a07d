"""Why the arms differ: every measure of behaviour, and which of them differ beyond chance."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmaker import table
from benchmaker.analysis import permutation
from benchmaker.analysis.checks import checks_in
from benchmaker.analysis.intervals import ALPHA, Floats
from benchmaker.analysis.pairing import Pairing
from benchmaker.analysis.permutation import log_ways
from benchmaker.analysis.result import Result
from benchmaker.table.records import tuples
from benchmaker.table.work import items_in

# What each trial did, as numbers on which two arms can be compared.
#
# Nothing here looks at a trial's arm, so shuffling the arms is a fair test of any of it.

Measure = tuple[str, str, float]  # its kind, its name within that kind, and its value

_MEASURED = ["score", "lenient_score", "stop_reason", *table.TEXTS]
_COMMON_ANSWERS = 3
_MOST_TOOLS = 20
_TEST_COMMAND = re.compile(
    r"(?:^|[\"'&;|(/]|\\n|-m|run|npx|exec)\s*(?:pytest|unittest|tox|jest|vitest|mocha|rspec|ctest"
    r"|(?:npm|pnpm|yarn|bun|go|cargo|mvnw?|gradlew?|dotnet|make) (?:run )?test|node --test)"
    r"(?![\w./-])"
)
_READ_COMMAND = re.compile(r"(?:^|[\"'&;(]|\\n)\s*(?:cat|head|tail|nl|sed -n) (?![<>])")
_HOOK_BLOCK = r"(?m)^\[error\]\n.{0,80}(?:PreToolUse\S* hook|[Bb]locked by hook)"
_CHANGED_LINE = re.compile(r"^(?:\+(?!\+\+ )|-(?!-- ))", re.MULTILINE)


def measures(answered: pd.DataFrame) -> pd.DataFrame:
    """`kind`, `name` and `value`, indexed by trial. What is unknown of a trial has no row."""
    texts = table.typed(answered.filter(list(table.TEXTS)), table.TEXTS)
    found = [
        _read(texts.checks, _checks),
        _column("form", (answered.lenient_score - answered.score).clip(lower=0)),
        *_common_answers(texts.answer),
        _column("length", texts.answer.str.len()),
        *(
            _column("ending", answered.stop_reason.dropna() == reason, reason)
            for reason in sorted(set(answered.stop_reason.dropna()) - {"stop"})
        ),
        *_tools(texts.calls_made),
        _column("blocked", texts.transcript[texts.calls_made.notna()].str.count(_HOOK_BLOCK)),
        _read(texts["diff"], lambda diff: iter([("diff", "", len(_CHANGED_LINE.findall(diff)))])),
    ]
    return pd.concat(found).astype({"kind": "str", "name": "str", "value": float})


def _column(kind: str, values: "pd.Series[Any]", name: str = "") -> pd.DataFrame:
    return pd.DataFrame({"kind": kind, "name": name, "value": values.dropna().astype(float)})


def _read(texts: "pd.Series[str]", read: Callable[[str], Iterator[Measure]]) -> pd.DataFrame:
    codes, distinct = texts.factorize()  # many trials have the same
    rows = [(code, *measure) for code, text in enumerate(distinct) for measure in read(text)]
    found = pd.DataFrame(rows, columns=["code", "kind", "name", "value"]).astype({"code": int})
    coded = pd.DataFrame({"code": codes}, texts.index)
    return coded.join(found.set_index("code"), on="code", how="inner").drop(columns="code")


def _checks(text: str) -> Iterator[Measure]:
    seen: Counter[str] = Counter()
    for check in checks_in(text):
        seen[name := check["name"]] += 1
        if check["score"] is not None and 0 <= check["score"] <= 1:
            numbered = name if seen[name] == 1 else f"{name} ({seen[name]})"
            if name != table.trials.NOTHING_PLANTED:
                yield "check", numbered, check["score"]


def _common_answers(answers: "pd.Series[str]") -> Iterator[pd.DataFrame]:
    plain = answers.dropna().str.strip(" \t\r\n.!*`\"'").str.lower()
    counts = plain[plain != ""].value_counts().sort_index().sort_values(kind="stable")
    for answer in counts[counts >= len(plain) / 10].tail(_COMMON_ANSWERS).index:
        yield _column("answer", plain == answer, str(answer))


def _tools(calls: "pd.Series[str]") -> Iterator[pd.DataFrame]:
    found = _read(calls, _calls)
    yield found[found.kind != "tool"]
    used = found[found.kind == "tool"]
    for name in used.name.value_counts().sort_index().nlargest(_MOST_TOOLS).index:
        counts = used.value[used.name == name].reindex(calls.dropna().index, fill_value=0)
        yield _column("tool", counts, str(name))


def _calls(text: str) -> Iterator[Measure]:
    # Only an arm with a skill can load one, so that would always be found and say nothing.
    calls = [
        (str(call["name"]), str(call.get("input")), call)
        for call in items_in(text)
        if call.get("name") not in (None, "Skill") and "SKILL.md" not in str(call.get("input"))
    ]
    commands = [given for name, given, _ in calls if name == "Bash"]
    opened = {given for name, given, _ in calls if name == "Read"}
    yield "tests", "", any(map(_TEST_COMMAND.search, commands))
    yield "reads", "", len(opened) + sum(len(_READ_COMMAND.findall(one)) for one in {*commands})
    yield "failed", "", sum(bool(call.get("failed")) for *_, call in calls)
    for name, count in Counter(name for name, *_ in calls).items():
        yield "tool", name, count


# Which of many measures differ between two arms beyond chance, given how many were tried.

_HOPELESS = 1.5  # standard deviations, below which the exact test is not worth its time


def p_values(values: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each measure's `p_value`, and the `smallest_p` that any shuffle of the arms could give.

    `values` has `keys`, which name a measure, and `task`, `in_arm` and `value`. Both arms have
    every task of every measure. A p-value that is plainly large is given as 1.
    """
    cell = np.asarray(values.groupby([*keys, "task"], sort=False).ngroup(), np.int64)
    measure = np.asarray(values.groupby(keys, sort=False).ngroup(), np.int64)
    strata = permutation.Strata(values.value.to_numpy(), cell, values.in_arm.to_numpy())
    owner = measure[np.unique(cell, return_index=True)[1]]
    deviation, variance = strata.deviation(strata.scores)
    scale = 1 / strata.arm_size + 1 / (strata.size - strata.arm_size)
    spread = np.sqrt(np.bincount(owner, variance * scale**2))
    hopeful = np.abs(np.bincount(owner, deviation * scale)) > _HOPELESS * spread + 1e-9
    smallest = _smallest_p(strata, owner)
    found = np.ones(len(smallest))
    rows = pd.Series(measure).groupby(measure).indices
    for number in np.flatnonzero(hopeful & (smallest <= ALPHA + 1e-12)):
        own = rows[number]
        tasks = pd.factorize(cell[own])[0]
        alone = permutation.Strata(strata.scores[own], tasks, strata.in_arm[own])
        found[number] = permutation.p_value(alone, np.ones(tasks.max() + 1))
    return values[keys].drop_duplicates().assign(p_value=found, smallest_p=smallest)


def _smallest_p(strata: permutation.Strata, owner: permutation.Integers) -> Floats:
    """A lower bound, from the values alone: the chance that every task falls one way in full."""
    by_cell = pd.Series(strata.scores).groupby(strata.stratum)
    highs, lows = (
        strata.total(strata.scores == by_cell.transform(end).to_numpy()) for end in ("max", "min")
    )
    size, drawn = strata.size.astype(float), strata.arm_size.astype(float)
    chances = []
    for best in (highs, lows):
        rest = np.where(highs + lows == size, log_ways(size - best, drawn - best), 0)
        ways = np.where(best >= drawn, log_ways(best, drawn), rest)
        chances.append(np.exp(np.bincount(owner, ways - log_ways(size, drawn))))
    even = np.bincount(owner, size != 2 * drawn) == 0  # then the mirror image counts too
    return np.asarray(np.minimum(np.minimum(*chances) * np.where(even, 2, 1), 1))


def beyond_chance(p: Floats, smallest: Floats, level: float = ALPHA) -> NDArray[np.bool_]:
    """All together err with chance `level`. This is Holm's method with Tarone's adjustment."""
    found = np.zeros(len(p), bool)
    while not found.all():
        new = ~found & (p <= permutation.tarone(smallest[~found], level))
        if not new.any():
            break
        found |= new
    return found


# Why the arms differ: every measure of behaviour, each arm beside its baseline.
#
# `differences` has one row per model, arm and measure:
#     model, arm, baseline
#     kind, name      check: its name, and its pass rate
#                     answer: a common answer, and the share of trials that give it
#                     form: the credit lost to the form of an answer that states the key
#                     length: characters in the answer
#                     ending: a stop reason, and the share of trials that end so
#                     tool: its name, and calls of it.  failed: calls that failed
#                     blocked: those among them that a hook stopped, where the transcript says so
#                     tests: the share of trials that ran tests.  reads: files read
#                     diff: lines added or removed
#                     fired: the arm's score where the skill fired, and in the baseline's columns
#                     its score where it did not. The model chose which, so this is no experiment
#     tasks, n, baseline_n, total, baseline_total     on the tasks that both arms have
#     arm_mean, baseline_mean, difference             averaged over those tasks
#     p_value         of the permutation test on these tasks; 1 where it is plainly large
#     found           beyond chance. Equal arms give any such row in at most 5% of reports
#     trial, baseline_trial       the pair that shows a found row best, as labels of `result.trials`

_KEYS = ["model", "arm", "baseline", "kind", "name"]
_COLUMNS = [*_KEYS, "tasks", "n", "baseline_n", "total", "baseline_total", "arm_mean"]
_COLUMNS += ["baseline_mean", "difference", "p_value", "found", "trial", "baseline_trial"]


def differences(result: Result, level: float = ALPHA) -> pd.DataFrame:
    """Nothing is said of a dry run, or of a comparison whose verdict is withheld."""
    tested, values = [], []
    for pairing, of_pairing in _values(result):
        figures = p_values(of_pairing, ["kind", "name"])
        looks = ALPHA / pairing.level  # a stopping rule looked more than once
        figures[["p_value", "smallest_p"]] = (figures[["p_value", "smallest_p"]] * looks).clip(0, 1)
        names = {"model": pairing.model, "arm": pairing.arm.name, "baseline": pairing.baseline.name}
        tested.append(_means(of_pairing).merge(figures).assign(**names))
        values.append(of_pairing)
    if not tested:
        return pd.DataFrame(columns=_COLUMNS).astype({"found": bool})
    rows = pd.concat(tested, keys=range(len(tested)), names=["place"]).reset_index("place")
    rows = rows.reset_index(drop=True)
    rows["found"] = beyond_chance(rows.p_value.to_numpy(), rows.smallest_p.to_numpy(), level)
    for place, of_place in rows[rows.found].groupby("place"):
        own = values[int(str(place))]
        where = own.groupby(["kind", "name"]).indices
        rows.loc[of_place.index, ["trial", "baseline_trial"]] = [
            _best_pair(own.iloc[where[row.kind, row.name]], row.difference, result.trials)
            for row in tuples(of_place)
        ]
    return rows.reindex(columns=_COLUMNS).astype({"trial": "Int64", "baseline_trial": "Int64"})


def _values(result: Result) -> Iterator[tuple[Pairing, pd.DataFrame]]:
    trials, seen = result.trials, set()
    if trials.simulated.any():
        return
    is_shown = trials.status.isin(table.SCORED) & ~trials.concealed.fillna(False)
    shown = trials.filter(["model", *_MEASURED])[is_shown]  # a copy of every column is costly
    measured = {model: measures(of_model) for model, of_model in shown.groupby("model")}
    for pairing, word in zip(result.pairings, result.comparisons.fixed_verdict, strict=True):
        if word == "withheld" or (key := (pairing.model, pairing.arm.name)) in seen:
            continue
        seen.add(key)
        if pairing.model not in measured:
            continue
        arm, baseline = (
            rows.only(["task_number", "activated", "score"])
            .where(rows.get("concealed") != 1)
            .frame()
            for rows in (pairing.arm.answered, pairing.baseline.answered)
        )
        sides = pd.concat([arm.task_number, baseline.task_number]).to_frame("task")
        sides["in_arm"] = np.arange(len(sides)) < len(arm)
        values = measured[pairing.model].join(sides, how="inner")
        if "activated" in arm:
            known = arm.dropna(subset=["activated", "score"])
            fired = {"task": known.task_number, "in_arm": known.activated.astype(bool)}
            values = pd.concat(
                [values, pd.DataFrame({"kind": "fired", "name": "", "value": known.score, **fired})]
            )
        values = values.rename_axis("trial").reset_index()
        share = values.groupby(["kind", "name", "task"], sort=False).in_arm.transform("mean")
        if len(values := values[share.between(0, 1, "neither")]):
            yield pairing, values


def _means(values: pd.DataFrame) -> pd.DataFrame:
    cells = values.groupby(["in_arm", "kind", "name", "task"]).value.agg(["size", "sum", "mean"])
    sides = cells.groupby(["in_arm", "kind", "name"]).agg(
        tasks=("size", "size"), n=("size", "sum"), total=("sum", "sum"), mean=("mean", "mean")
    )
    both = pd.DataFrame(sides.xs(True)).join(sides.xs(False).add_prefix("baseline_"))
    both["difference"] = (both["mean"] - both.baseline_mean).round(12) + 0.0
    return both.rename(columns={"mean": "arm_mean"}).reset_index()


def _best_pair(values: pd.DataFrame, difference: float, trials: pd.DataFrame) -> list[int]:
    """From the task where the measure moved most, and among equals the score too."""
    side = np.where(values.in_arm, 1, -1)
    rows = values.assign(
        pull=values.value * side * np.sign(difference),
        score=trials.score[values.trial].fillna(0).to_numpy() * side,
    )
    by_task = rows.groupby(["task", "in_arm"])[["pull", "score"]].mean().groupby("task").sum()
    task = by_task.abs().assign(pull=by_task.pull).round(9).nlargest(1, ["pull", "score"]).index[0]
    best = rows[rows.task == task].sort_values("pull", ascending=False, kind="stable")
    return [int(best.trial[best.in_arm == side].iloc[0]) for side in (True, False)]
