"""The sections of triggers.ipynb."""

from functools import partial
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.report import layout, pictures
from benchmaker.report.layout import Section, section
from benchmaker.triggering.figures import NONE, VERSION
from benchmaker.triggering.findings import Findings

MAX_MATRIX = 16  # skills; beyond that only those in the most mix-ups are drawn
MAX_MISTAKES = 2000
_OTHERS = "(others)"


def headline(found: Findings) -> Section:
    return _section("headline", found, about=table.about(found.run.trials))


def rates(found: Findings, rows: pd.DataFrame | None = None) -> Section:
    """Recall and precision for each skill."""
    return _section("rates", found, rows=found.rates if rows is None or rows.empty else rows)


def versions(found: Findings) -> Section:
    if not (result := found.comparison):
        return Section("")
    texts = pd.DataFrame(found.run.descriptions)
    changed = texts[texts.nunique(axis=1) > 1].to_dict("index")
    picture = pictures.forest(result.comparisons, result.smallest_effect)
    return _section("versions", found, result=result, changed=changed, picture=picture)


def confusion(found: Findings) -> Section:
    if len(found.skills) < 2:
        return Section("")
    matrices = [
        {"model": model, "arm": arm, **_matrix(counts)}
        for (model, arm), counts in found.confusion.groupby(VERSION)
    ]
    counts = found.confusion
    stolen = counts[
        (counts.fired != counts.meant_for) & ~counts[["fired", "meant_for"]].eq(NONE).any(axis=1)
    ]
    stolen = stolen.sort_values(["trials", "share"], ascending=False)
    return _section("confusion", found, matrices=matrices, stolen=stolen, none=NONE)


def _matrix(counts: pd.DataFrame) -> dict[str, Any]:
    wrong = counts.trials.where(counts.fired != counts.meant_for, 0)
    involved = pd.concat([wrong.set_axis(counts[side]) for side in ("meant_for", "fired")])
    by_skill = involved.groupby(level=0).sum().drop(NONE, errors="ignore")
    names = [*sorted(by_skill.nlargest(MAX_MATRIX).index), NONE]
    totals = counts.groupby("meant_for").n.first()
    drawn = counts.fired.where(counts.fired.isin(names), _OTHERS)
    cells = counts.groupby(["meant_for", drawn]).trials.sum().to_dict()
    left_out = len(by_skill) + 1 - len(names)
    names[-1:-1] = [_OTHERS] if left_out else []
    rows = {name: totals[name] for name in names if name in totals}
    return {"names": names, "rows": rows, "cells": cells, "left_out": left_out}


def mistakes(found: Findings, rows: pd.DataFrame | None = None) -> Section:
    """The missed and the wrongly caught queries."""
    return _section(
        "mistakes", found, rows=found.mistakes if rows is None else rows, limit=MAX_MISTAKES
    )


def method(found: Findings) -> Section:
    trials = found.run.trials
    cost = trials.cost_usd.sum() if trials.cost_usd[trials.score.notna()].notna().all() else None
    return _section("method", found, trials=trials, cost=cost, about=table.about(trials))


def _section(name: str, found: Findings, **values: Any) -> Section:
    trials = found.run.trials
    varies = {"Model?": trials.model.nunique(), "Version?": trials.arm.nunique()}
    needless = [head for head, n in (varies | {"Skill?": len(found.skills)}).items() if n < 2]
    tabled = partial(layout.table, needless=needless)
    return section(f"triggers/{name}", found=found, table=tabled, **values)
