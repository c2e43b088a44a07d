"""Many benchmarks in one table, each with advice to keep, fix or drop it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchmaker import figures
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.models import SEVERAL_MODELS
from benchmaker.analysis.placebos import beats_it
from benchmaker.analysis.sentences import FAIR_RATIO, not_needed
from benchmaker.report import layout
from benchmaker.table.records import records
from benchmaker.words import by_metric, counted, dollars, points, printable, shortened

# Keep, fix or drop: what to do with an arm, from the figures in a report's summary.json.

Row = dict[str, Any]

_LOW_ACTIVATION = 0.8
_NOT_SETTLED = "; on others that is not settled"
_TOO_LOW = "Both arms score too low to tell; check the grader, then use easier tasks."


def own(summary: Row, frame: str, row: Row) -> list[Row]:
    """The rows of one of the summary's frames that are about this comparison."""
    keys = ("model", "arm", "metric")
    return [
        one for one in summary.get(frame, ()) if all(one.get(k, row[k]) == row[k] for k in keys)
    ]


def decision(summary: Row, row: Row) -> tuple[str, str]:
    """The word and its reason. What the evidence leaves open is `undecided`, never `drop`.

    It rests on the job. Rules that are kept may be worth as much, but only the user knows.
    """
    word, reason = _by_the_job(summary, row)
    rules = own(summary, "comparisons", row | {"metric": "adherence"})
    if not rules or row["metric"] != "score":
        return word, reason
    reason, verdict = f"By its score: {reason[0].lower()}{reason[1:]}", rules[0]["fixed_verdict"]
    if verdict != "helps":
        return word, f"{reason} By adherence, the verdict is {verdict}."
    reason += f" By adherence it helps, by {points(rules[0]['uplift'])} points"
    if word in ("drop", "not needed") and row["fixed_verdict"] != "hurts":
        return "undecided", f"{reason}; keep it only if its rules are the point."
    return word, f"{reason}."


def _by_the_job(summary: Row, row: Row) -> tuple[str, str]:
    verdict, least = row["fixed_verdict"], summary["smallest_effect"]
    if verdict == "withheld":
        return "undecided", f"There is no verdict, as {row['fixed_reason'] or 'it says'}."
    if summary.get("across_models") or row["model"] == SEVERAL_MODELS:
        return "undecided", "This report compares models, and so does not judge a skill alone."
    if truncation := row.get("truncation"):
        return "undecided", f"Truncation could explain the result: {truncation}."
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
    if verdict == "ceiling":
        reason = f"It is {not_needed(row['baseline_mean'], row['fixed_high'])}"
        return "not needed", reason + (f", {price}." if (price := _price(row)) else ".")
    if verdict == "floor":
        return "undecided", _TOO_LOW
    if (most := row["fixed_high"]) <= least:
        return "drop", f"On these tasks it gains {100 * max(most, 0):.1f} points at most."
    repeats = row.get("fixed_repeats_needed")
    step = f"about {repeats} repeats might settle it" if repeats else "add tasks or repeats"
    loss = round(-100 * (row["fixed_low"] or 0))
    worst = f"or lose up to {loss}" if loss > 0 else "or nothing"
    return "undecided", f"It could gain up to {100 * most:.0f} points, {worst}; {step}."


def _where_it_helps(
    summary: Row, row: Row, cells: list[Row], losses: int, rarely: str
) -> tuple[str, str]:
    against = (SimpleNamespace(**{"basis": "all"} | one) for one in own(summary, "placebos", row))
    if not all(map(beats_it, against)):
        return "undecided", "It helps, but is not shown to beat a useless text of its length."
    labels = [one["label"] for one in cells]
    if row.get("riskier") or labels.count("riskier") > labels.count("safer"):
        return "fix", "It helps, but has more critical failures."
    if losses:
        return "fix", f"It helps overall, but hurts on {counted(losses, 'task')}."
    if rarely:
        return "fix", f"It helps, but {rarely}"
    if row["value"] == "cost-exceeds-value":
        return "fix", "It helps, but costs more than it is worth; try `ablate`."
    if row["verdict"] == "hurts":
        return "fix", f"It helps overall, but hurts on the {row['basis']} tasks."
    if row.get("basis") == "held-out" and row["basis_tasks"] and row["verdict"] != "helps":
        return "undecided", "It helps on these tasks, but the held-out ones do not confirm that."
    others = ", and on others like them" if row["verdict"] == "helps" else _NOT_SETTLED
    if row["value"] == "priced" and (price := _price(row)) and row["extra_cost"]:
        each = f"{dollars(row['extra_cost'])} for each extra {row['value_unit']}"
        return "keep at a price", f"It helps on these tasks{others}. It does so {price}: {each}."
    return "keep", f"It helps on these tasks{others}."


def _price(row: Row) -> str:
    ratio = row.get("cost_ratio") or 0
    figure = f"{ratio:.1f}" if ratio < 10 else f"{ratio:,.0f}"
    return f"at {figure} times the cost" if ratio > FAIR_RATIO else ""


# Many benchmarks in one table: for the terminal, for a page, and for a site's index.

MARK = '<meta name="generator" content="Benchmaker overview">'

_ORDER = ["drop", "not needed", "fix", "undecided", "keep at a price", "keep"]
_COLUMNS = ["benchmark", "link", "model", "arm", "decision", "reason", "verdict", "uplift", "low"]
_COLUMNS += ["high", "tokens_added", "cost_ratio", "trial_cost", "activation"]


def rows_of(name: str, link: str | None, summary: Row, kind: str = "full run") -> Iterator[Row]:
    """One for each comparison in a summary.json. `kind` is as in a site's entry."""
    placebos = {(one["model"], one["placebo"]) for one in summary.get("placebos", ())}
    for row in summary["comparisons"]:
        if (row["model"], row["arm"]) in placebos or row["metric"] == "adherence":
            continue
        found = {"benchmark": name, "link": link, "model": row["model"]}
        found["arm"] = row["arm"] + by_metric(row["metric"])
        if summary["simulated"] or kind == "smoke run":
            why = f"A {'dry' if summary['simulated'] else 'smoke'} run makes no claim."
            yield found | {"decision": "undecided", "reason": why}
            continue
        word, reason = decision(summary, row)
        if kind == "partial run" and word != "undecided":
            word, reason = "undecided", f"This is only a part of a run. {reason}"
        if row["fixed_verdict"] == "withheld":  # its figures would sort among the sound ones
            yield found | {"decision": word, "reason": reason, "verdict": "withheld"}
            continue
        tokens = row.get("trial_tokens"), row.get("baseline_trial_tokens")
        yield found | {
            "decision": word,
            "reason": reason,
            **{figure: row[f"fixed_{figure}"] for figure in ("verdict", "low", "high")},
            **{figure: row.get(figure) for figure in ("uplift", "cost_ratio", "trial_cost")},
            "tokens_added": None if None in tokens else tokens[0] - tokens[1],
            "activation": next((arm["activation_rate"] for arm in own(summary, "arms", row)), None),
        }


def without_result(name: str, link: str | None, reason: str) -> Row:
    return {"benchmark": name, "link": link, "decision": "undecided", "reason": reason}


def frame(rows: Iterable[Row]) -> pd.DataFrame:
    """What needs attention comes first."""
    found = pd.DataFrame(list(rows), columns=_COLUMNS)
    order = found.assign(place=found.decision.map(_ORDER.index))
    return found.loc[order.sort_values(["place", "benchmark"]).index].reset_index(drop=True)


def table(rows: Iterable[Row]) -> Markup:
    """It sorts and filters where the page ends with report.js."""
    shown = frame(rows)
    shown["named"] = [
        Markup('<a href="{link}">{benchmark}</a>' if row["link"] else "{benchmark}").format(**row)
        for row in records(shown)
    ]
    shown["why"] = shown.reason.map(layout.with_code)
    varied = [name for name in ("arm", "model") if name not in _needless(shown)]
    columns = [
        ("Benchmark", "{named:html}", " on ".join(f"{{{name}}}" for name in varied)),
        ("Advice", "{decision:tag}"),
        ("Verdict", "{verdict:tag}"),
        ("Uplift", "{uplift:points}", " {low:points} to {high:points}"),
        ("Tokens added", "{tokens_added:count}"),
        ("Cost", "{cost_ratio:times}", " {trial_cost:dollars}"),
        ("Fired", "{activation:share}"),
        ("Why", "{why:html}"),
    ]
    counts = Counter(shown.decision)
    return Markup(
        layout.template("sections/overview").render(
            table=layout.table(shown, columns, tags=list(shown.decision), limit=len(shown)),
            options={word: f"{word} ({counts[word]:,})" for word in _ORDER if counts[word]},
            total=len(shown),
            grid=_grid(shown),
        )
    )


def _grid(shown: pd.DataFrame) -> dict[str, dict[str, Row | None]]:
    """For each skill, its row on each model. Empty unless there are several models."""
    measured = records(shown.dropna(subset="model").sort_values(["benchmark", "arm"]))
    models, grid = sorted({row["model"] for row in measured}), dict[str, dict[str, Row | None]]()
    for row in measured if len(models) > 1 else ():
        name = row["benchmark"] + ("" if "arm" in _needless(shown) else f", {row['arm']}")
        grid.setdefault(name, dict.fromkeys(models))[row["model"]] = row
    return grid


def page(rows: Iterable[Row]) -> str:
    return layout.template("overview").render(table=table(rows), mark=Markup(MARK))


def lines(rows: Iterable[Row]) -> Iterator[str]:
    """With several models, a grid of advice and uplifts. Else a line for each row."""
    shown = frame(rows)
    if grid := _grid(shown):
        heads = ["benchmark", *next(iter(grid.values()))]
        cells = [[name, *map(_in_brief, own.values())] for name, own in grid.items()]
        rest = (
            f"{row['benchmark']}: {row['reason']}" for row in records(shown[shown.model.isna()])
        )
        columns = [
            [printable(shortened(c, 32)) for c in one] for one in zip(heads, *cells, strict=True)
        ]
        yield from layout.as_text([(column, False) for column in columns])
        yield from map(printable, rest)
    else:
        yield from layout.as_text(list(_columns(shown)))


def _in_brief(row: Row | None) -> str:
    if row is None:
        return "–"
    uplift = "" if row["uplift"] is None else f" {figures.points(row['uplift'])}"
    return f"{row['decision']}{uplift}"


def _columns(shown: pd.DataFrame) -> Iterator[tuple[list[str], bool]]:
    writers: dict[str, tuple[str, Any]] = {
        **{name: (name, partial(shortened, length=32)) for name in ("benchmark", "model", "arm")},
        "verdict": ("verdict", str),
        "uplift": ("uplift", figures.points),
        "tokens_added": ("tokens", "{:+,.0f}".format),
        "cost_ratio": ("cost", figures.NUMBERS["times"]),
        "activation": ("fired", "{:.0%}".format),
        "decision": ("advice", str),
        "reason": ("why", str),
    }
    found = records(shown)
    for name, (heading, write) in writers.items():
        if name not in _needless(shown) and shown[name].notna().any():
            cells = ["–" if row[name] is None else printable(write(row[name])) for row in found]
            yield [heading, *cells], shown[name].dtype == float


def _needless(shown: pd.DataFrame) -> list[str]:
    return [name for name in ("model", "arm") if shown[name].nunique() == 1]
