"""A published run in brief: Markdown for a pull request, and a badge for a README."""

from collections.abc import Mapping, Sequence
from typing import Any

from benchmaker.display import formats
from benchmaker.display.markdown import text
from benchmaker.report import layout
from benchmaker.studies.study import study_of


def markdown(
    entry: dict[str, Any], notes: Sequence[str] = (), links: Mapping[str, str] | None = None
) -> str:
    """`notes` come first: what the site knows of the run beyond its own verdicts."""
    study, extent = study_of(entry["study"]), "simulated" if entry["simulated"] else entry["kind"]
    lines = [f"### {text(entry['name'])}{'' if extent == 'full run' else f' ({extent})'}", ""]
    lines += [line for note in notes for line in (f"**{text(note)}**", "")]
    # Two spaces end a line within a list's item.
    lines += ["- " + "  \n  ".join(map(text, said.split("\n"))) for said in study.told(entry)]
    if entry["caveats"]:
        lines += ["", "> **Read this first**", *(f"> - {text(each)}" for each in entry["caveats"])]
    lines += ["", *study.table(entry)]
    if links:
        lines += ["", " · ".join(f"[{words}]({address})" for words, address in links.items())]
    return "\n".join(lines) + "\n"


def badge(entry: dict[str, Any], fall: str | None = None) -> str:
    lines = study_of(entry["study"]).badge(entry)
    if fall:
        lines.append(("since the run before", fall, formats.tone(fall)))
    return layout.template("site/badge").render(lines=lines, colours=formats.COLOURS)
