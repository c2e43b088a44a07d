"""The section "What changed": the few findings that say why the arms differ."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmaker import figures as formats
from benchmaker.analysis import Result
from benchmaker.analysis.differences import differences
from benchmaker.analysis.intervals import ALPHA
from benchmaker.report import layout
from benchmaker.report.layout import Anchors, Section, section
from benchmaker.table.records import records
from benchmaker.table.work import calls_in
from benchmaker.words import counted, shortened

MAX_WORDS = 110  # of the findings that are not folded away
MAX_FINDINGS = 30
_ONE_ANSWER = 0.7  # the share of an arm's trials
_FEWEST_TASKS = 5  # that one answer must be given to
_NOTABLE = 1.25  # times, for what is counted
_EXCERPT = 900

# In the order of telling. A rate is a share of trials or of credit; the rest are counts.
_RATES = {
    "answer": "",
    "form": "Credit lost to form, in answers that state the key",
    "check": "“{}” passes",
    "ending": "Trials that end as “{}”",
    "tests": "Trials that run tests",
}
_COUNTS = {
    "fired": "",
    "blocked": "Calls blocked by a hook, per trial",
    "diff": "Lines changed per trial",
    "tool": "Calls of {} per trial",
    "reads": "Files read per trial",
    "failed": "Failed calls per trial",
    "length": "Characters per answer",
}
_LEADS = _RATES | _COUNTS
_SHOWN_BY = {
    "diff": "diff",
    **dict.fromkeys(["tests", "blocked", "tool", "reads", "failed"], "calls_made"),
}


def what_changed(
    result: Result, links: Anchors | None = None, *, among: int | None = None
) -> Section:
    """Findings beyond chance, each with a pair of answers. Empty where there is nothing to say.

    `among` is how many such sections share a page, and so its one chance of a false finding.
    """
    rows = differences(result, ALPHA / (among or 1))
    checks = rows[rows.kind == "check"]
    if checks.name.nunique() == 1:  # it is the score, which the verdict has told
        rows, checks = rows[rows.kind != "check"], checks[:0]
    findings: list[dict[str, Any]] = [
        {"text": _placed(text, row, result), "pair": _pair(row, result.trials, links or {})}
        for row, text in _findings(rows, result)
    ][:MAX_FINDINGS]
    findings += [{"text": text, "pair": None} for text in _one_answer_in_both(rows, result)]
    lowest = checks.groupby("name")[["arm_mean", "baseline_mean"]].min().min(axis=1)
    idle = list(lowest.index[lowest >= 1])
    fired = list(_firing(result))
    if not (findings or len(checks) or fired):
        return Section("")
    words = pd.Series([len(str(one["text"]).split()) + 3 for one in findings], dtype=int).cumsum()
    shown = max(int((words <= MAX_WORDS).sum()), 1)
    order = checks.assign(size=checks.difference.abs(), note=checks.found.map({True: "yes"}))
    needless = [f"{name.title()}?" for name in ("model", "arm") if checks[name].nunique() == 1]
    return section(
        "what_changed",
        nested=among is not None,
        findings=findings[:shown],
        more=findings[shown:],
        names=checks.name.nunique(),
        checks=order[~order.name.isin(idle)].sort_values(
            ["found", "size"], ascending=False, kind="stable"
        ),
        idle=idle,
        fired=fired,
        baseline=result.baseline,
        table=layout.table,
        needless=needless,
    )


def _findings(rows: pd.DataFrame, result: Result) -> Iterator[tuple[dict[str, Any], str]]:
    """The largest of each kind come first, so that many checks do not crowd out the rest."""
    found = rows[rows.found].assign(size=lambda each: -each.difference.abs())
    found = found.sort_values("size", kind="stable")
    found["turn"] = found.groupby(["kind", found.difference > 0]).cumcount()
    found["turn"] //= found.kind.eq("check") + 1
    found["order"] = found.kind.map({kind: place for place, kind in enumerate(_LEADS)})
    for row in records(found.sort_values(["turn", "order", "size"], kind="stable")):
        if text := _sentence(row, result):
            yield row, text


def _sentence(row: dict[str, Any], result: Result) -> str:
    kind, before, after = row["kind"], row["baseline_mean"], row["arm_mean"]
    if kind == "answer":
        return _one_answer(row, result)
    if kind == "fired":
        return (
            f"On the same tasks, {row['arm']} scores {after:.0%} where the skill fired and "
            f"{before:.0%} where it did not. The model chose which, so this is no experiment."
        )
    if kind in _COUNTS and max(before, after) < _NOTABLE * min(before, after):
        return ""
    write = "{:.0%}".format if kind in _RATES else formats.NUMBERS["number"]
    lead = _LEADS[kind].format(shortened(row["name"], 110))
    return f"{lead}: {write(before)} for {row['baseline']}, {write(after)} for {row['arm']}."


def _one_answer(row: dict[str, Any], result: Result) -> str:
    sides = [(row["arm"], row["total"], row["n"])]
    sides += [(row["baseline"], row["baseline_total"], row["baseline_n"])]
    (arm, total, n), (other, other_total, other_n) = sides[:: 1 if row["difference"] > 0 else -1]
    if not _stuck(row, arm, total / n, result):
        return ""
    return (
        f"{arm} answers “{shortened(row['name'], 60)}” in {total:,.0f} of {counted(n, 'trial')}, "
        f"almost whatever is asked; {other} does in {other_total:,.0f} of {other_n:,}."
    )


def _stuck(row: dict[str, Any], arm: str, share: float, result: Result) -> bool:
    """Where most tasks have one key, a good arm gives one answer too; so it must often be wrong."""
    arms = result.arms
    score = arms["mean"][(arms.model == row["model"]) & (arms.arm == arm)].iloc[0]
    return bool(share >= _ONE_ANSWER and row["tasks"] >= _FEWEST_TASKS and share - score >= 0.2)


def _one_answer_in_both(rows: pd.DataFrame, result: Result) -> Iterator[str]:
    """No difference between the arms, but the reason that there is none."""
    for row in records(rows[(rows.kind == "answer") & ~rows.found].drop_duplicates("model")):
        shares = {row["arm"]: row["arm_mean"], row["baseline"]: row["baseline_mean"]}
        if all(_stuck(row, arm, share, result) for arm, share in shares.items()):
            text = (
                f"Both {row['baseline']} and {row['arm']} answer “{shortened(row['name'], 60)}” "
                f"almost whatever is asked: in {row['total'] + row['baseline_total']:,.0f} of "
                f"{counted(row['n'] + row['baseline_n'], 'trial')}."
            )
            yield _placed(text, row, result)


def _placed(text: str, row: dict[str, Any], result: Result) -> str:
    return f"On {row['model']}: {text}" if result.arms.model.nunique() > 1 else text


def _firing(result: Result) -> Iterator[dict[str, Any]]:
    """The plain scores with and without the skill loaded, beside the baseline's on those tasks."""
    trials = result.trials[["model", "task", "arm", "score", "activated"]].dropna(subset="score")
    if trials.activated.any() and not result.trials.simulated.any():
        bare = trials[trials.arm == result.baseline].groupby(["model", "task"]).score.mean()
        known = trials.dropna(subset="activated").join(bare.rename("bare"), on=["model", "task"])
        known = known[known.groupby(["model", "arm"]).activated.transform("nunique") > 1]
        figures = known.groupby(["model", "arm", "activated"], as_index=False).agg(
            n=("score", "size"), score=("score", "mean"), bare=("bare", "mean")
        )
        yield from records(figures)


def _pair(row: dict[str, Any], trials: pd.DataFrame, links: Anchors) -> dict[str, Any]:
    column = _SHOWN_BY.get(row["kind"], "answer")
    two = trials.loc[[row["baseline_trial"], row["trial"]]]
    sides = records(two.reindex(columns=["task", "arm", "repeat", "score", "prompt", column]))
    for side in sides:
        text = "\n".join(calls_in(side[column])) if column == "calls_made" else side[column]
        side["text"] = None if side[column] is None else shortened(str(text), _EXCERPT)
    task, prompt = sides[0]["task"], sides[0]["prompt"]
    return {
        "task": shortened(task, 80),
        "anchor": links.get((row["model"], task)),
        "prompt": prompt and shortened(str(prompt), _EXCERPT),
        "sides": sides,
    }
