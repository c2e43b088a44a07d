"""Keep, fix or drop: what to do with an arm, from the figures in a report's summary.json."""

from typing import Any

from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.models import SEVERAL_MODELS
from benchmaker.plurals import counted

Row = dict[str, Any]

_LOW_ACTIVATION = 0.8
_OPEN = {
    "ceiling": "Both arms score too high to tell; use harder tasks.",
    "floor": "Both arms score too low to tell; check the grader, then use easier tasks.",
}


def own(summary: Row, frame: str, row: Row) -> list[Row]:
    """The rows of one of the summary's frames that are about this comparison."""
    keys = ("model", "arm", "metric")
    return [
        one for one in summary.get(frame, ()) if all(one.get(k, row[k]) == row[k] for k in keys)
    ]


def decision(summary: Row, row: Row) -> tuple[str, str]:
    """The word and its reason. What the evidence leaves open is `undecided`, never `drop`."""
    verdict, least = row["fixed_verdict"], summary["smallest_effect"]
    if verdict == "withheld":
        return "undecided", f"There is no verdict, as {row['fixed_reason'] or 'it says'}."
    if summary.get("across_models") or row["model"] == SEVERAL_MODELS:
        return "undecided", "This report compares models, and so does not judge a skill alone."
    cells = own(summary, "cells", row)
    sure = [one["label"] for one in cells if one["q_value"] is not None and one["q_value"] <= ALPHA]
    gains, losses = sure.count("helps"), sure.count("hurts")
    fired = next((arm["activation_rate"] for arm in own(summary, "arms", row)), None)
    seldom = fired is not None and fired < _LOW_ACTIVATION
    rarely = f"fires in only {fired:.0%} of trials; mend its description." if seldom else ""
    if verdict == "helps":
        return _where_it_helps(summary, row, cells, losses, rarely)
    if gains:
        lead = "It hurts" if verdict == "hurts" else "No gain shows"
        return "fix", f"{lead} overall, but it helps on {counted(gains, 'task')}; narrow it."
    if verdict == "hurts":
        if (lenient := row.get("lenient_uplift")) is not None and lenient >= 0:
            return "fix", "It hurts, but only through the form of its answers."
        return "drop", "It makes results worse."
    if rarely:
        return "fix", f"It {rarely}"
    if verdict in _OPEN:
        return "undecided", _OPEN[verdict]
    if (most := row["fixed_high"]) <= least:
        return "drop", f"On these tasks it gains {100 * max(most, 0):.1f} points at most."
    repeats = row.get("fixed_repeats_needed")
    step = f"about {repeats} repeats might settle it" if repeats else "add tasks or repeats"
    return "undecided", f"It could gain up to {100 * most:.0f} points, or nothing; {step}."


def _where_it_helps(
    summary: Row, row: Row, cells: list[Row], losses: int, rarely: str
) -> tuple[str, str]:
    if any(one["fixed_verdict"] != "helps" for one in own(summary, "placebos", row)):
        return "undecided", "It helps, but is not shown to beat a useless text of its length."
    labels = [one["label"] for one in cells]
    if labels.count("riskier") > labels.count("safer"):
        return "fix", "It helps, but has more critical failures."
    if losses:
        return "fix", f"It helps overall, but hurts on {counted(losses, 'task')}."
    if rarely:
        return "fix", f"It helps, but {rarely}"
    if row["value"] == "cost-exceeds-value":
        return "fix", "It helps, but costs more than it is worth; try `ablate`."
    if row["verdict"] == "helps":
        return "keep", "It helps on these tasks, and on others like them."
    return "keep", "It helps on these tasks; on others that is not settled."
