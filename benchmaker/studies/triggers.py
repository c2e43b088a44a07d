"""A trigger test: whether skills fire on the requests that call for them, and on no others."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker.options import Demands, Options
from benchmaker.report import markdown
from benchmaker.report.gate import Finding
from benchmaker.resources import NOTEBOOKS
from benchmaker.runner.ledger.opening import benchmark_of, reading
from benchmaker.studies.study import BadgeLine, Study, Summary
from benchmaker.triggering import gate, queries, running, tables
from benchmaker.triggering.findings import Findings


class Triggers(Study):
    kind, called, notebook = "triggers", "a trigger test", NOTEBOOKS / "triggers.ipynb"
    only_show = 'saved = out = "." if os.path.exists("triggers.csv") else out'
    settings = ("name",)
    entry_keys = ("triggers", "trigger_sentences", "held_out_triggers")

    def measure(self, what: Mapping[str, Any], folder: Path, options: Options) -> None:
        plan = running.plan_queries(what["skills"], what["queries"], options)
        running.run_queries(plan, folder, options)

    def showing(self, folder: Path) -> dict[str, Any]:
        return {"saved": str(folder.absolute())}

    def gate(self, folder: Path, demands: Demands) -> tuple[list[Finding], list[str]]:
        run = tables.read(folder)
        earlier = tables.read(demands.against) if demands.against else None
        return gate.findings(run, demands, earlier), list(Findings(run).caveats)

    def failures(self, folder: Path) -> tuple[pd.DataFrame, list[str]]:
        found, lines = Findings(tables.read(folder)).mistakes, []
        for (model, arm, skill, kind), own in found.groupby(["model", "arm", "skill", "kind"]):
            lines += [f"## {skill} in {arm} on {model}: {len(own):,} {kind}"]
            lines += [f"  {row.wrong:.0%} wrong: {row.query}" for row in own.head(20).itertuples()]
        return found, lines or ["No query that can be shown went wrong."]

    def compared_trials(self, folder: Path) -> pd.DataFrame:
        return gate.last_version(tables.read(folder))

    def held_out_now(self, folder: Path) -> set[str] | None:
        with reading(folder, checked=False) as ledger:
            named = ledger.get(tables.KEY).get("files") or [benchmark_of(folder)]
        found = [path for path in map(Path, named) if path.exists()]
        return queries.held_out_in(found) if found else None

    def series(self, entry: Summary) -> list[dict[str, Any]]:
        told: dict[str, list[str]] = {}
        versions = sorted({(row["model"], row["arm"]) for row in entry["triggers"]})
        for (model, _), sentence in zip(versions, entry["trigger_sentences"], strict=True):
            told.setdefault(model, []).append(sentence)
        names = {"arm": gate.DESCRIPTION, "metric": "score"}
        names["text"] = entry.get("descriptions") or ""
        return [{"model": model, **names, "told": " ".join(said)} for model, said in told.items()]

    def told(self, entry: Summary) -> list[str]:
        return [*entry["trigger_sentences"], *entry["sentences"]]

    def table(self, entry: Summary) -> list[str]:
        lines = ["| Skill | Model | Version | Recall (95% interval) | Precision (95% interval) |"]
        lines.append("|---|---|---|---|---|")
        for row in (row for row in entry["triggers"] if row["queries"]):
            cells = [markdown.text(row[name]) for name in ("skill", "model", "arm")]
            lines.append(markdown.row([*cells, _rate(row, "recall"), _rate(row, "precision")]))
        return lines

    def badge(self, entry: Summary) -> list[BadgeLine]:
        """Of several skills, models or versions, it gives the lowest, by any held-out queries."""
        held_out = [row for row in entry.get("held_out_triggers", ()) if row["queries"]]
        rows, lines = held_out or [row for row in entry["triggers"] if row["queries"]], []
        what = "held-out" if held_out else "trigger"
        for figure in ("recall", "precision"):
            known = [row for row in rows if row[figure] is not None]
            known = [] if any(row["recall"] is None for row in rows) else known
            said = _rate(min(known, key=lambda row: row[figure]), figure) if known else "unknown"
            lines.append((f"{'lowest ' if len(rows) > 1 else ''}{what} {figure}", said, ""))
        return lines


STUDY = Triggers()


def _rate(row: dict[str, Any], figure: str) -> str:
    value, low, high = (row[f"{figure}{end}"] for end in ("", "_low", "_high"))
    return "unknown" if value is None else f"{value:.0%} ({low:.0%} to {high:.0%})"
