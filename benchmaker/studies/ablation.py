"""An ablation: what each section of a skill is worth, and whether a shorter skill does as well."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmaker.ablation import findings, plans, running
from benchmaker.loading import analysed
from benchmaker.options import Demands, Options
from benchmaker.report import markdown
from benchmaker.report.gate import Finding, faults_of
from benchmaker.resources import NOTEBOOKS
from benchmaker.runner.progress import Shortfall
from benchmaker.studies.study import BadgeLine, Study, Summary
from benchmaker.studies.uplift import Uplift


class Ablation(Uplift):
    """Its fresh trials are an uplift run of the trimmed text against the whole."""

    kind, called, notebook = "ablation", "an ablation", NOTEBOOKS / "ablate.ipynb"
    only_show = Study.only_show
    is_version = has_uplift = False
    entry_keys = ("findings", "trim", "sections")

    def measure(self, what: Mapping[str, Any], folder: Path, options: Options) -> None:
        running.run_both(what["benchmark"], folder, what["arm"], options)

    def runs_in(self, folder: Path) -> list[Path]:
        return [folder / findings.MIXED_RUN, folder]

    def shortfall(self, folder: Path) -> Shortfall | None:
        if (left := super().shortfall(folder)) or findings.has_fresh_trials(folder):
            return left
        return Shortfall("The budget is spent before the fresh trials; raise `budget`.")

    def in_words(self, summary: Summary, folder: Path) -> Iterator[str]:
        several = len({row["model"] for row in summary["sections"]}) > 1
        yield f"{'label':13}{'points':>7}{'95% interval':>19}{'tokens':>8}  section"
        for row in summary["sections"]:
            effect, low, high = (markdown.points(row[name]) for name in ("effect", "low", "high"))
            figures = f"{row['label']:13}{effect:>7}{f'{low} to {high}':>19}{row['tokens']:>8,}"
            yield f"{figures}  {row['section']}" + (f" ({row['model']})" if several else "")
        yield from ("", *summary["findings"])
        if summary["trim"].get("tokens_saved"):
            yield f"Trimmed: {folder / plans.TRIMMED}"

    def gate(self, folder: Path, demands: Demands) -> tuple[list[Finding], list[str]]:
        """With no demand, the trim must be confirmed: it is not meant to beat the whole."""
        found, fresh = findings.read(folder), analysed(folder)
        caveats: list[str] = list(found.caveats(fresh))
        if demands.given():
            return super().gate(folder, demands)[0], caveats
        outcome = found.outcome(fresh)
        faults = [Finding(False, fault) for fault in faults_of(fresh, "The run")]
        return faults or [Finding(outcome["confirmed"], outcome["sentence"])], caveats

    def series(self, entry: Summary) -> list[dict[str, Any]]:
        return []  # each ablation trims anew, so `trimmed` is no arm with a history

    def told(self, entry: Summary) -> list[str]:
        return list(entry["findings"])

    def table(self, entry: Summary) -> list[str]:
        lines = ["| Section | Model | Effect, points (95% interval) | Verdict | Kept |"]
        lines.append("|---|---|--:|---|---|")
        for row in entry["sections"]:
            effect, low, high = (markdown.points(row[name]) for name in ("effect", "low", "high"))
            cells = [markdown.text(row["section"]), markdown.text(row["model"])]
            cells += [f"{effect} ({low} to {high})", markdown.WORDS.get(row["label"], row["label"])]
            lines.append(markdown.row([*cells, "yes" if row.get("kept") else "no"]))
        return lines

    def badge(self, entry: Summary) -> list[BadgeLine]:
        """Its comparison is of the trimmed text with the whole, where no difference is the aim."""
        rows, trim = entry["sections"], entry["trim"]
        helping, hurting = (
            len({row["number"] for row in rows if row["label"] == label})
            for label in ("helps", "hurts")
        )
        total = len({row["number"] for row in rows})
        lines = [("sections that help", f"{helping} of {total}", "good" if helping else "")]
        if hurting:
            lines.append(("sections that hurt", f"{hurting} of {total}", "bad"))
        if trim["confirmed"]:
            said, tone = f"{trim['tokens_saved'] / trim['tokens']:.0%} shorter, confirmed", "good"
        else:
            said, tone = "not confirmed" if "worse_by_at_most" in trim else "nothing to trim", ""
        return [*lines, ("trimmed text", said, tone)]


STUDY = Ablation()
