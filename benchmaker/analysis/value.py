"""Whether a gain is worth its cost. It rests on counts on these tasks, so on `fixed_verdict`."""

from typing import Any

import numpy as np

from benchmaker.analysis.sentences import effort
from benchmaker.plurals import dollars
from benchmaker.spec.worth import Worth

FAIR_RATIO = 1.5
_DEARER_TRIAL = 1.05
_PROMISING_P = 0.2


def value(row: dict[str, Any], worth: Worth) -> str:
    verdict, cost, base_cost = row["fixed_verdict"], row["trial_cost"], row["baseline_trial_cost"]
    if verdict == "hurts":
        return "harmful"
    if verdict == "ceiling":
        return "tie"
    if verdict in ("withheld", "floor") or np.isnan(cost + base_cost):
        return "unknown"
    if cost == base_cost == 0:
        return "free"
    fair = _is_fair(row, worth)
    if not fair and worth != Worth():
        return "cost-exceeds-value"
    if verdict == "helps":
        return "proven" if fair else "priced"
    ahead = row["uplift"] > 0
    leans = ahead and (row["value_unit"] != "success" or row["net_new"] > row["net_lost"])
    if verdict == "inconclusive" and leans and fair and row["p_holm"] <= _PROMISING_P:
        return "promising"
    gains_nothing = verdict == "no-effect" or not ahead
    if gains_nothing and cost > _DEARER_TRIAL * base_cost * (1 + 1e-9):
        return "cost-exceeds-value"
    return "unproven"


def _is_fair(row: dict[str, Any], worth: Worth) -> bool:
    """Every limit that the user gave must hold. With none, the usual ratio stands in."""
    if worth.usd_per_success is not None:
        if row["extra_cost"] > worth.usd_per_success * (1 + 1e-9):
            return False
        if worth.cost_ratio is None:
            return True
    return bool(row["dearness"] <= (worth.cost_ratio or FAIR_RATIO) * (1 + 1e-9))


def answer(row: Any, worth: Worth) -> tuple[str, str]:
    """To "Worth its cost?": a few words, and what they rest on."""
    price = row.extra_cost > 0 and f"{dollars(row.extra_cost)} for each extra {row.value_unit}"
    if row.value == "free":
        return "No money spent", effort(row) or "tokens and time are unknown"
    if row.fixed_verdict == "helps" and price and worth == Worth():
        return price, "say what one is worth to you with `worth`"
    words, why = {
        "proven": ("Yes", price or "it helps, and costs no more"),
        "priced": ("Cannot tell", "it helps, but costs more"),
        "promising": ("Perhaps", "the gain is not established"),
        "cost-exceeds-value": ("No", price or "it costs more for what it achieves"),
        "harmful": ("No", "it makes results worse"),
        "tie": ("Cannot tell", "both arms are at the ceiling"),
        "unproven": ("Cannot tell", "no gain is established"),
        "unknown": ("Cannot tell", "there is no verdict, or no known cost"),
    }[row.value]
    return words, why
