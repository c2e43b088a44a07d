"""Whether a run's claim failed. A claim is free text, and is read as "the change does good"."""

from typing import Any, NamedTuple

from benchmaker.plurals import on_model, with_interval
from benchmaker.report.site.entries import Saved


class Outcome(NamedTuple):
    text: str
    tone: str


def outcome(run: Saved) -> Outcome | None:
    """Nothing where it held: a gain on some tasks does not prove whatever the sentence says."""
    entry = run.entry
    if not entry.get("claim") or entry["kind"] not in ("full run", "partial run"):
        return None
    placebos = {row["placebo"] for row in run.summary.get("placebos", [])}
    rows = [row for row in entry["comparisons"] if row["arm"] not in placebos]
    return _of_arms(rows) or _of_panels(_panels(run, rows))


def _of_arms(rows: list[dict[str, Any]]) -> Outcome | None:
    hurting = [row for row in rows if row["fixed_verdict"] == "hurts"]
    if len(hurting) == len(rows) > 0:
        return Outcome(f"The claim failed: {_worse(hurting)}.", "bad")
    if hurting:
        return Outcome(f"The claim did not hold in every comparison: {_worse(hurting)}.", "bad")
    if not any(row["fixed_verdict"] == "helps" for row in rows):
        return Outcome("The claim is not shown: this run found no gain in the score.", "")
    return None


def _worse(rows: list[dict[str, Any]]) -> str:
    said = (f"{r['arm']} did worse than {r['baseline']}{on_model(r['model'])}" for r in rows)
    return "; ".join(dict.fromkeys(said))


def _panels(run: Saved, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What each panel adds, since the skill may make all of the gain without it."""
    judged = {(r["model"], r["arm"], r["metric"]) for r in rows if r["fixed_verdict"] != "withheld"}
    return [
        row
        for row in run.summary.get("panels", [])
        if row["panel_low"] is not None and (row["model"], row["arm"], row["metric"]) in judged
    ]


def _of_panels(rows: list[dict[str, Any]]) -> Outcome | None:
    worse = [
        f"adding the panel to {row['without_panel']} moved the score{on_model(row['model'])} by "
        + with_interval(row["panel_uplift"], row["panel_low"], row["panel_high"])
        for row in rows
        if row["panel_high"] < 0
    ]
    if worse:
        return Outcome(f"The claim did not hold in every comparison: {'; '.join(worse)}.", "bad")
    if rows and all(row["panel_low"] <= 0 for row in rows):
        return Outcome("This run found no gain from the panel.", "")
    return None
