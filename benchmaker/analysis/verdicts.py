"""The words for a comparison: one for the tasks at hand, and one for other tasks like them."""

from typing import Any

from benchmaker.analysis.intervals import ALPHA
from benchmaker.defaults import SMALLEST_EFFECT

CEILING = 0.9 - 1e-9
FLOOR = 0.1 + 1e-9
LEAST_COVERAGE = 0.8

SCOPES = ("fixed_", "")  # what starts the names of each verdict's columns
DIFFERS = ("helps", "hurts")


def at_ceiling(mean: Any, baseline_mean: Any, smallest_effect: float = SMALLEST_EFFECT) -> Any:
    """A high baseline hides a gain, but not a fall."""
    high = (mean >= CEILING) & (baseline_mean >= CEILING)
    return high & (baseline_mean - mean <= smallest_effect + 1e-9)


def at_floor(mean: Any, baseline_mean: Any, smallest_effect: float = SMALLEST_EFFECT) -> Any:
    return at_ceiling(1 - mean, 1 - baseline_mean, smallest_effect)


def verdict(row: dict[str, Any], smallest_effect: float, scope: str = "") -> str:
    low, high = row[f"{scope}low"], row[f"{scope}high"]
    means = row["arm_mean"], row["baseline_mean"], smallest_effect
    if row["p_holm"] <= ALPHA + 1e-12 and (low > 0 or high < 0):
        return "helps" if low > 0 else "hurts"
    if at_ceiling(*means) and not row.get("breaks_things"):
        return "ceiling"
    if at_floor(*means):
        return "floor"
    if -smallest_effect <= low and high <= smallest_effect:
        return "no-effect"
    return "inconclusive"


def withheld(why: str) -> dict[str, str]:
    """The columns of a row that has neither verdict."""
    return {"verdict": "withheld", "fixed_verdict": "withheld", "reason": why, "fixed_reason": why}


def too_much_missing(row: dict[str, Any]) -> str:
    """Why neither verdict can be given, as a clause; else nothing."""
    if not row["tasks"]:
        return "no task has a score in both arms"
    thin = [
        f"{row[prefix + 'n']:,} of {row[prefix + 'planned']:,} {name} {unit(row)}"
        for prefix, name in (("", row["arm"]), ("baseline_", row["baseline"]))
        if row[prefix + "coverage"] < LEAST_COVERAGE
    ]
    named = thin[:1] if row["metric"] == "preference" else thin
    return f"only {' and '.join(named)} were scored" if thin else ""


def overturned(found: str, bounds: dict[str, float], smallest_effect: float) -> bool:
    """Whether an uplift anywhere within the bounds could deny this verdict."""
    worst, best = bounds["worst"], bounds["best"]
    denied = {
        "helps": worst <= 0,
        "hurts": best >= 0,
        "no-effect": max(-worst, best) > smallest_effect,
    }
    return bool(denied.get(found))


def unit(row: dict[str, Any]) -> str:
    return "pairs" if row["metric"] == "preference" else "trials"
