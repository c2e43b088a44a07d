"""A comparison in plain words, and whether its gain is worth the cost."""

from typing import Any

import numpy as np
import pandas as pd

from benchmaker.analysis.power import MOST_REPEATS
from benchmaker.analysis.verdicts import DIFFERS
from benchmaker.spec.worth import Worth
from benchmaker.words import counted, dollars, on_model, points, with_interval

TO_SPEAK_FOR_OTHERS = (
    "For a verdict on other tasks, run some that the skill was not shaped on, and give them "
    "`split: held-out`."
)


_AIMS = {
    "score": " at doing the job (score)",
    "adherence": " at keeping the rules (adherence)",
    "preference": " (by the judge's preference)",
}


def _where(row: Any) -> str:
    """The model, and the metric unless it is the score and there are no rules beside it."""
    is_plain = row.metric == "score" and not row.has_rules
    return on_model(row.model) + ("" if is_plain else _AIMS[row.metric])


def verdict(row: Any, smallest_effect: float) -> str:
    """Two lines: on these tasks, and on other tasks like them."""
    lines = _on_these_tasks(row, smallest_effect), _on_other_tasks(row, smallest_effect)
    return "\n".join(" ".join(line.split()) for line in lines)


def in_brief(row: Any, smallest_effect: float) -> list[str]:
    """The same two lines for a page, which gives the size and the cost beside them."""
    judged = row.metric == "preference"
    here = _finding(row.fixed_verdict, row.arm, _where(row), row.fixed_reason, smallest_effect)
    if row.tasks and row.fixed_verdict != "withheld":
        here += (
            f": it {'wins' if judged else 'scores'} {row.arm_mean:.1%} against "
            f"{row.baseline_mean:.1%} for {row.baseline}, or {points(row.uplift)} points "
            f"(likely {points(row.fixed_low)} to {points(row.fixed_high)})"
        )
    return [
        f"On these tasks, {here}.{doubts(row)}",
        _on_other_tasks(row, smallest_effect, "likely"),
    ]


def _finding(word: str, arm: str, where: str, reason: str, smallest_effect: float) -> str:
    return {
        "withheld": f"there is no verdict for {arm}{where}, because {reason}",
        "helps": f"{arm} helps{where}",
        "hurts": f"{arm} hurts{where}",
        "ceiling": f"both arms score too high to tell whether {arm} helps{where}",
        "floor": f"both arms score too low to tell whether {arm} helps{where}",
        "no-effect": f"{arm} makes less than {100 * smallest_effect:g} points' difference{where}",
        "inconclusive": f"it is not settled whether {arm} helps{where}",
    }[word]


def _on_these_tasks(row: Any, smallest_effect: float) -> str:
    judged = row.metric == "preference"
    lead = _finding(row.fixed_verdict, row.arm, _where(row), row.fixed_reason, smallest_effect)
    if not row.tasks:
        return f"On these tasks, {lead}."
    drawn = f" drawn from {row.tasks + row.undrawn_tasks:,}" if row.undrawn_tasks else ""
    size = counted(row.trials, "judged pair" if judged else "trial")
    return (
        f"On these tasks, {lead}: {with_interval(row.uplift, row.fixed_low, row.fixed_high)}, "
        f"{row.arm_mean:.1%} against {row.baseline_mean:.1%} for {row.baseline}, over "
        f"{counted(row.tasks, 'task')}{drawn} and {size}{_cost(row)}.{doubts(row)}"
    )


def doubts(row: Any) -> str:
    """What a verdict may never be quoted without, as further sentences of its line."""
    said = f" Truncation could explain that: {row.truncation}." if row.truncation else ""
    if row.riskier:
        rates = f"{row.critical_rate:.1%} of trials, against {row.baseline_critical_rate:.1%}"
        said += f" It has critical failures in {rates}."
    return said


def _on_other_tasks(row: Any, smallest_effect: float, span: str = "95% interval") -> str:
    if row.verdict == row.fixed_verdict == "withheld":
        return "On other tasks like them, there is no verdict either."
    if not row.basis_tasks:
        return f"On other tasks like them, there is no verdict, because {row.reason}."
    tasks = counted(row.basis_tasks, "task" if row.basis == "all" else f"{row.basis} task")
    if row.verdict == "inconclusive":
        lead = "it is not settled"
        if row.fixed_verdict in DIFFERS and row.basis == "all":
            lead += f", as {tasks} cannot yet speak for others"
    elif row.verdict in DIFFERS:
        lead = f"it {row.verdict}" + (" too" if row.verdict == row.fixed_verdict else "")
    else:
        lead = _finding(row.verdict, "it", "", row.reason, smallest_effect)
    if row.basis != "all":
        lead += f": {points(row.basis_uplift)} points on the {tasks}"
    return f"On other tasks like them, {lead} ({span} {points(row.low)} to {points(row.high)})."


def _cost(row: Any) -> str:
    if row.metric == "adherence":  # the score's line has given it
        return ""
    if np.isnan(row.trial_cost + row.baseline_trial_cost):
        return "; the cost is unknown"
    if row.trial_cost == row.baseline_trial_cost == 0:
        return "; neither arm cost any money" + (f", at {took}" if (took := effort(row)) else "")
    each = f", at {dollars(row.trial_cost)} a trial against {dollars(row.baseline_trial_cost)}"
    if row.fixed_verdict == "helps" and row.extra_cost > 0:
        each += f"; that is {dollars(row.extra_cost)} for each extra {row.value_unit}"
    if row.fixed_verdict == "helps" and row.value == "cost-exceeds-value":
        each += ", more than you said it is worth"
    return each


def effort(row: Any) -> str:
    """What a trial took besides money, against the baseline's."""
    tokens = f"{row.trial_tokens:,.0f} tokens a trial against {row.baseline_trial_tokens:,.0f}"
    seconds = f"{row.trial_seconds:,.2f} s against {row.baseline_trial_seconds:,.2f} s"
    known = {
        tokens: row.trial_tokens + row.baseline_trial_tokens,
        seconds: row.trial_seconds + row.baseline_trial_seconds,
    }
    return ", and ".join(words for words, total in known.items() if np.isfinite(total))


_ABOUT_RULES = {
    "helps": "That shows that its rules are followed, and not that they are good rules.",
    "ceiling": "The model keeps these rules without being told.",
    "floor": "The rules are broken with or without it, or the job is seldom attempted.",
}


def advice(row: Any, smallest_effect: float) -> str:
    """What would settle each of the two questions that is still open."""
    if row.fixed_verdict == "withheld":
        return _to_mend(row)
    if row.metric == "adherence" and row.fixed_verdict in _ABOUT_RULES:
        return _ABOUT_RULES[row.fixed_verdict]
    if row.fixed_verdict == "ceiling":
        unneeded = not_needed(row.baseline_mean, row.fixed_high)
        start = "To do the job, " if row.has_rules else ""
        return f"{start}{row.arm} is {unneeded}. If it is meant for harder tasks, add some."
    if row.fixed_verdict == "floor":
        return "Check that the grader can be passed; then use easier tasks."
    said = []
    if row.fixed_verdict == "inconclusive":
        if row.copies:
            said.append("More repeats would be more copies; raise the temperature, or add tasks.")
        elif pd.notna(row.fixed_repeats_needed):
            said.append(
                f"If the estimate holds, {row.fixed_repeats_needed} repeats would settle it on "
                f"these tasks{_extra(row.fixed_repeats_cost)}."
            )
        else:
            said.append(f"Even {MOST_REPEATS} repeats are unlikely to settle it on these tasks.")
    if row.verdict == "inconclusive" and pd.notna(row.tasks_needed):
        small = bool(abs(row.uplift) < smallest_effect / 2)
        tasks = counted(row.tasks_needed, "task" if row.basis == "all" else f"{row.basis} task")
        said.append(
            f"For other tasks like them, about {tasks} in all would "
            f"settle it{' as no effect' if small else ''}{_extra(row.tasks_cost)}."
        )
        if pd.notna(row.repeats_needed):
            said.append(f"So would {row.repeats_needed} repeats{_extra(row.repeats_cost)}.")
        elif row.n > row.tasks:
            said.append("More repeats are unlikely to settle that.")
        if row.basis == "held-out":
            said.append("To have more drafted, half of them held out, use `init --draft`.")
    if not row.basis_tasks:
        said.append(TO_SPEAK_FOR_OTHERS)
    return " ".join(said)


def not_needed(baseline_mean: float, most: float) -> str:
    """A clause, for an arm whose baseline is at the ceiling."""
    return (
        f"not needed on this model, for these tasks: the baseline scores {baseline_mean:.0%}, and "
        f"it could add {100 * max(most, 0):.1f} points at most"
    )


def _to_mend(row: Any) -> str:
    if row.served_apart:
        return "Name one exact version of the model, and run both arms again with --fresh."
    if row.leaked_tasks:
        return "Take the keys out of what the model is given, and run it again."
    if row.lopsided_faults and row.n + row.baseline_n == row.planned + row.baseline_planned:
        return "Find out why those calls failed, mend that, and run again with --fresh."
    return "Run or regrade what is missing, so that both arms have the same tasks."


def _extra(usd: float) -> str:
    return f", for about {dollars(usd)} more" if usd > 0 else ""


# Whether a gain is worth its cost. It rests on counts on these tasks, so on `fixed_verdict`.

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
    if row.metric == "adherence":
        return "You decide", "keeping rules is worth something only if they are the point"
    price = row.extra_cost > 0 and f"{dollars(row.extra_cost)} for each extra {row.value_unit}"
    if row.value == "free":
        return "No money spent", effort(row) or "tokens and time are unknown"
    is_unconfirmed = row.basis == "held-out" and row.basis_fixed_verdict != "helps"
    if row.fixed_verdict == "helps" and row.basis_tasks and is_unconfirmed:
        return "Perhaps", "the held-out tasks do not confirm the gain"
    if row.fixed_verdict == "helps" and price and worth == Worth():
        return price, "say what one is worth to you with `worth`"
    return {
        "proven": ("Yes", price or "it helps, and costs no more"),
        "priced": ("Cannot tell", "it helps, but costs more"),
        "promising": ("Perhaps", "the gain is not established"),
        "cost-exceeds-value": ("No", price or "it costs more for what it achieves"),
        "harmful": ("No", "it makes results worse"),
        "tie": ("Cannot tell", "both arms are at the ceiling"),
        "unproven": ("Cannot tell", "no gain is established"),
        "unknown": ("Cannot tell", "there is no verdict, or no known cost"),
    }[row.value]
