"""The arms' answers side by side, as many as fit in a page that stays quick to open."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd
from markupsafe import Markup, escape

from benchmaker import figures, table
from benchmaker.analysis import Result
from benchmaker.analysis.checks import checks_in
from benchmaker.report.layout import Section, facets, section, template
from benchmaker.table.records import records
from benchmaker.table.work import calls_in, files_in
from benchmaker.words import counted

MAX_BYTES = 4_800_000
MAX_TRIALS = 24_000
MAX_REPLIES = 30  # different replies of one arm to one task
MAX_CHECKS = 30
_TEXT_BYTES = 2_500_000
_WORK_BYTES = 800_000  # for files, and as much for tool calls
_TEXT_LIMITS = (200_000, 50_000, 10_000, 3_000, 1_000, 400)
_LONG = ["answer", "transcript", "diff", "error"]
_REPLY = ["status", "score", "stop_reason", "critical_failure", "tampered", "activated"]
_REPLY += ["rounds", *_LONG, "checks", "files_made", "calls_made"]
_TOOK = ["cost_usd", "turns", "seconds"]
# A terminal's codes for colour, cursor and title; raw, or as JSON writes them.
_CODES = (
    r"(?:\x1b|\\u001[bB])(?:\[[0-9;:?]*[A-Za-z]|\(B|\][0-9]+;[^\x07\x1b\n\"\\]*(?:\x07|\x1b\\))"
)
_CHANGED_LINES = re.compile(r"(?m)^((?:\+\+\+ |--- |@@|diff ).*\n?)|((?:^\+.*\n?)+)|((?:^-.*\n?)+)")


@dataclass(frozen=True, repr=False)
class Answers(Section):
    links: dict[tuple[str, str], str]  # the anchor of each model and task that the page holds


def answers(result: Result, task: str | None = None, model: str | None = None) -> Answers:
    """Each task's replies, the most different first; or one task's alone, open."""
    trials, about = result.trials, table.about(result.trials)
    if not any(trials[name].notna().any() for name in table.TEXTS if name in trials):
        return Answers(section("answers", shown=[], about=about).html, {})
    fits = ~trials.status.isin([table.NOT_NEEDED]) & ~trials.concealed.fillna(False)
    for name, wanted in (("task", task), ("model", model)):
        if wanted is not None:
            fits &= trials[name] == wanted
    order, total = _most_telling(trials.loc[fits, ["model", "task", "arm", "repeat"]], result)
    chosen = trials.loc[order].reindex(
        columns=["model", "task", "arm", "repeat", "prompt", *_REPLY, *_TOOK]
    )
    for name in (*_LONG, "checks", "files_made", "calls_made"):
        chosen[name] = chosen[name].astype("str").str.replace(_CODES, "", regex=True)
    chosen["took"] = _took(chosen)
    limit = _shorten(chosen)
    _drop_work_past_its_room(chosen)
    votes = defaultdict(list)
    judgments = table.judgments_of(trials)
    for vote in records(judgments[judgments.task.isin(chosen.task.unique())]):
        votes[vote["model"], vote["task"]].append(vote)

    show = template("sections/task").module.task  # type: ignore[attr-defined]
    several = len(result.arms.model.unique()) > 1
    tags, filters = facets(
        result.arms.drop_duplicates("model").set_index("model", drop=False), "model"
    )
    shown: list[Markup] = []
    links: dict[tuple[str, str], str] = {}
    room = MAX_BYTES
    for key, rows in groupby(records(chosen), itemgetter("model", "task")):
        found = _task(list(rows), votes[key], result.baseline)
        found["tags"] += tags.get(key[0], "")
        anchor = f"answers-{len(shown) + 1}" if task is None else ""
        html = show(found, anchor, len(shown), several)
        if (room := room - len(html.encode())) < 0:
            break
        shown.append(html)
        links[key] = anchor
    page = section(
        "answers", shown=shown, total=total, limit=limit, about=about, one=task, facets=filters
    )
    return Answers(page.html, links)


def _most_telling(trials: pd.DataFrame, result: Result) -> tuple[pd.Index, int]:
    """The rows to show, task by task, and how many tasks there are in all."""
    keys = ["model", "task"]
    gaps = result.cells[keys].assign(gap=result.cells.uplift.abs().fillna(1))
    tasks = trials.groupby(keys).size().rename("size").to_frame()
    tasks = tasks.join(gaps.groupby(keys).gap.max())
    tasks = tasks.sort_values("gap", ascending=False, kind="stable")
    kept = tasks[tasks["size"].cumsum() - tasks["size"] < MAX_TRIALS]
    rows = trials.join(kept.assign(place=range(len(kept))).place, on=keys, how="inner")
    return rows.sort_values(["place", "arm", "repeat"]).index, len(tasks)


def _shorten(trials: pd.DataFrame) -> int | None:
    """Cut the middle out of the longest texts until all fit. Gives the limit, if any was cut."""
    texts = trials[[*_LONG, "prompt"]].astype("str")
    texts["prompt"] = texts.prompt.mask(trials.duplicated(["model", "task", "prompt"]))
    lengths = pd.DataFrame({name: texts[name].str.len() for name in texts})
    limit = next(
        (each for each in _TEXT_LIMITS if lengths.clip(upper=each).sum().sum() <= _TEXT_BYTES),
        _TEXT_LIMITS[-1],
    )
    for name, text in texts.items():
        long = text[lengths[name] > limit]
        start = long.str[: limit // 2].str.replace(r"\s\S{1,40}$", "", regex=True)
        end = long.str[-limit // 2 :].str.replace(r"^\S{1,40}\s", "", regex=True)
        cut = start + "\n[… shortened …]\n" + end
        trials[name] = text.mask(lengths[name] > limit, cut)
    return limit if (lengths > limit).any(axis=None) else None


def _drop_work_past_its_room(trials: pd.DataFrame) -> None:
    """Previews are large, and must not crowd other tasks' answers off the page."""
    for name in ("files_made", "calls_made"):
        cells = trials[name].astype("str")
        repeated = trials.duplicated(["model", "task", "arm", name])
        taken = cells.str.len().mask(repeated, 0).cumsum()
        trials[name] = cells.mask(taken > _WORK_BYTES, '[{"more": "See benchmaker show."}]')


def _took(trials: pd.DataFrame) -> pd.Series:
    """What each trial cost, in words. What is always nothing, or always one turn, is left out."""
    writers = {
        "cost_usd": (0, figures.NUMBERS["dollars"]),
        "turns": (1, lambda turns: counted(int(turns), "turn")),
        "seconds": (0, lambda seconds: f"{figures.NUMBERS['number'](seconds)} s"),
    }
    said = pd.Series("", trials.index, "str")
    for name, (least, write) in writers.items():
        if (trials[name] > least).any():
            words = trials[name].astype(float).map(write, na_action="ignore").astype("str")
            said += (", " + words).fillna("")
    return said.str.removeprefix(", ")


def _coloured(diff: str) -> Markup:
    def marked(lines: re.Match[str]) -> str:
        tag = ("b", "ins", "del")[(lines.lastindex or 1) - 1]
        return f"<{tag}>{lines[0]}</{tag}>"

    return Markup(_CHANGED_LINES.sub(marked, str(escape(diff))))


def _task(rows: list[dict[str, Any]], votes: list[dict[str, Any]], baseline: str) -> dict[str, Any]:
    arms = [_arm(name, list(of_arm), votes) for name, of_arm in groupby(rows, itemgetter("arm"))]
    arms.sort(key=lambda arm: arm["name"] != baseline)
    tags = {
        "different": len({(arm["mean"], arm["critical"]) for arm in arms}) > 1
        or any(vote["preference"] in (0, 1) for vote in votes),
        "failures": any(row["score"] is not None and row["score"] < 1 for row in rows)
        or any(row["critical_failure"] for row in rows),
        "errors": any(row["status"] in table.UNSCORED for row in rows),
    }
    return {
        "model": rows[0]["model"],
        "name": rows[0]["task"],
        "prompt": next((row["prompt"] for row in rows if row["prompt"]), None),
        "arms": arms,
        "votes": votes[:MAX_REPLIES],
        "tags": " ".join(name for name, fits in tags.items() if fits),
    }


def _arm(name: str, rows: list[dict[str, Any]], votes: list[dict[str, Any]]) -> dict[str, Any]:
    """Repeats that went exactly alike are shown once."""
    alike = defaultdict(list)
    for row in rows:
        alike[itemgetter(*_REPLY)(row)].append(row)
    replies = [
        same[0]
        | {
            "repeats": [row["repeat"] for row in same],
            "took": [(row["repeat"], row["took"]) for row in same[:MAX_REPLIES] if row["took"]],
            "diff": same[0]["diff"] and _coloured(same[0]["diff"]),
            **_checks(same[0]["checks"]),
            "files": files_in(same[0]["files_made"]),
            "calls": calls_in(same[0]["calls_made"]),
        }
        for same in list(alike.values())[:MAX_REPLIES]
    ]
    scores = [row["score"] for row in rows if row["score"] is not None]
    preferences = [vote["preference"] for vote in votes if vote["arm"] == name]
    return {
        "name": name,
        "critical": sum(bool(row["critical_failure"]) for row in rows),
        "won": preferences.count(1),
        "judged": len(preferences) - preferences.count(None),
        "mean": round(sum(scores) / len(scores), 9) if scores else None,
        "replies": replies,
        "more": len(alike) - len(replies),
    }


def _checks(text: str | None) -> dict[str, Any]:
    checks = checks_in(text)
    if len(checks) > MAX_CHECKS:
        checks.sort(key=lambda check: check["score"] or 0)
    return {"checks": checks[:MAX_CHECKS], "more_checks": len(checks) - MAX_CHECKS}
