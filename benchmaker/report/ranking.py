"""The section that puts several arms, or several versions, in order."""

import pandas as pd

from benchmaker.analysis import Result
from benchmaker.report import layout
from benchmaker.report.layout import Section, section

_WORDS = {"inconclusive": "not settled", "withheld": "no verdict"}


def ranks(result: Result) -> Section:
    """Empty unless a model has several arms besides the baseline."""
    if result.ranks.empty:
        return Section("")
    scores = result.comparisons[result.comparisons.metric == "score"]
    own = scores[["model", "arm", "uplift"]].assign(against_baseline=scores.fixed_verdict)
    return ranked(result.ranks.merge(own), "Arm", result.baseline)


def ranked(rows: pd.DataFrame, noun: str, baseline: str) -> Section:
    """`rows` are those of `analysis.ranks`, with each one's `uplift` over the baseline."""
    rows = rows.reindex(columns=list(dict.fromkeys([*rows.columns, "uplift", "against_baseline"])))
    rows[["fixed_verdict", "verdict"]] = rows[["fixed_verdict", "verdict"]].replace(_WORDS)
    rows["verdict"] = rows.verdict.mask(rows.verdict == "leads")  # that would need every gap
    columns = [
        ("Model?", "{model}"),
        ("Rank", "{rank:count}"),
        (noun, "{arm}"),
        ("Score", "{mean:share}"),
        ("Gap to the first", "{gap:points}"),
        ("On these tasks", "{fixed_verdict}", "{fixed_low:points} to {fixed_high:points}"),
        ("On others like them", "{verdict}", "{low:points} to {high:points}"),
        (f"Over {baseline}", "{uplift:points}", "{against_baseline:tag}"),
        ("Cost of a trial", "{trial_cost:dollars}"),
    ]
    needless = ["Model?"] if rows.model.nunique() == 1 else []
    return section("ranks", table=layout.table(rows, columns, needless=needless))
