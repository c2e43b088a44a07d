"""Many benchmarks in one table: for the terminal, for a page, and for a site's index."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchmaker.display import formats
from benchmaker.display.rows import records
from benchmaker.display.text import printable, shortened
from benchmaker.report import layout
from benchmaker.report.decisions import Row, decision, own

MARK = '<meta name="generator" content="Benchmaker overview">'

_ORDER = ["drop", "fix", "undecided", "keep"]
_COLUMNS = ["benchmark", "link", "model", "arm", "decision", "reason", "verdict", "uplift", "low"]
_COLUMNS += ["high", "tokens_added", "cost_ratio", "trial_cost", "activation"]


def rows_of(name: str, link: str | None, summary: Row, kind: str = "full run") -> Iterator[Row]:
    """One for each comparison in a summary.json. `kind` is as in a site's entry."""
    placebos = {(one["model"], one["placebo"]) for one in summary.get("placebos", ())}
    for row in summary["comparisons"]:
        if (row["model"], row["arm"]) in placebos:
            continue
        found = {"benchmark": name, "link": link, "model": row["model"]}
        found["arm"] = row["arm"] + " (judged)" * (row["metric"] == "preference")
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
        )
    )


def page(rows: Iterable[Row]) -> str:
    return layout.template("overview").render(table=table(rows), mark=Markup(MARK))


def lines(rows: Iterable[Row]) -> Iterator[str]:
    shown = frame(rows)
    writers: dict[str, tuple[str, Any]] = {
        **{
            name: (name, lambda text: shortened(text, 32)) for name in ("benchmark", "model", "arm")
        },
        "verdict": ("verdict", str),
        "uplift": ("uplift", formats.points),
        "tokens_added": ("tokens", "{:+,.0f}".format),
        "cost_ratio": ("cost", formats.NUMBERS["times"]),
        "activation": ("fired", "{:.0%}".format),
        "decision": ("advice", str),
        "reason": ("why", str),
    }
    found, columns = records(shown), []
    for name, (heading, write) in writers.items():
        if name not in _needless(shown) and shown[name].notna().any():
            cells = ["–" if row[name] is None else printable(write(row[name])) for row in found]
            pad = str.rjust if shown[name].dtype == float else str.ljust
            width = max(map(len, [heading, *cells]))
            columns.append([pad(cell, width) for cell in (heading, *cells)])
    return ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _needless(shown: pd.DataFrame) -> list[str]:
    return [name for name in ("model", "arm") if shown[name].nunique() == 1]
