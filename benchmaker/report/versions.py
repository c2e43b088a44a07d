"""What compare.ipynb displays and saves."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker.analysis.caveat import as_json
from benchmaker.analysis.versions import Versions
from benchmaker.report import files, layout, ranking
from benchmaker.report.changed import what_changed
from benchmaker.report.layout import Anchors, Section, section
from benchmaker.report.scrubbing import scrub
from benchmaker.table.records import records

Texts = Mapping[str, Mapping[str, str] | None]  # each version's files; None where none were kept

MAX_DIFF_LINES = 1500
_FRAMES = ("ranks", "steps", "tasks")


def save(versions: Versions, out: Path | str) -> None:
    """Write summary.json. No table of trials is saved: they are in the runs."""
    path = Path(out) / "summary.json"
    files.refuse_to_replace(path, '"versions":')
    path.parent.mkdir(parents=True, exist_ok=True)
    summary: dict[str, Any] = {"versions": versions.names, "sentences": versions.sentences}
    summary["moved"] = [list(versions.moved_in_words(step)) for step in versions.steps.itertuples()]
    summary |= as_json(versions.caveats)
    summary |= {name: records(getattr(versions, name)) for name in _FRAMES}
    files.save_summary(path.parent, "comparison", summary)


def headline(versions: Versions) -> Section:
    said = versions.sentences
    leading = len(said) - len(versions.steps) or len(said)
    return section("versions", versions=versions, said=said[:leading])


def ranks(versions: Versions, rows: pd.DataFrame | None = None) -> Section:
    return ranking.ranked(versions.ranks if rows is None else rows, "Version", "its baseline")


def steps(
    versions: Versions,
    texts: Texts,
    links: Anchors | None = None,
    moved: pd.DataFrame | None = None,
) -> Section:
    """For each version: the tasks that it fixed or broke, what it does otherwise, and its diff."""
    parts, moved = [], versions.tasks if moved is None else moved
    told = versions.steps.assign(said=versions.sentences[-len(versions.steps) :])
    for number, (later, earlier) in enumerate(versions.previous.items()):
        own = told[told.version == later]
        sound = own.model[own.fixed_verdict != "withheld"]
        habits = ""
        if len(sound) == len(own):
            result = versions.between(earlier, later)
            habits = what_changed(result, links, among=len(versions.previous)).html
        old, new = texts.get(earlier), texts.get(later)
        lines = [] if old is None or new is None else list(_diff(old, new))
        parts.append(
            section(
                "version_step",
                number=number + 1,
                earlier=earlier,
                later=later,
                said=list(own.said) * (len(versions.names) > 2),
                tasks=_tasks(moved[moved.version == later], earlier, later, links),
                habits=habits,
                unkept=[name for name in (earlier, later) if texts.get(name) is None],
                diff=lines[:MAX_DIFF_LINES],
                more=len(lines) - MAX_DIFF_LINES,
            ).html
        )
    return Section("".join(parts))


def _tasks(tasks: pd.DataFrame, earlier: str, later: str, links: Anchors | None) -> dict[str, Any]:
    notable = tasks.state.isin(["fixed", "broke"]) | tasks.beyond_chance
    rows = layout.linked(tasks, links).assign(sure=tasks.beyond_chance.map({True: "yes"}))
    rows = rows.sort_values("beyond_chance", ascending=False, kind="stable")
    columns = [
        ("Task", "{link:html}"),
        ("Model?", "{model}"),
        ("What happened", "{state}"),
        (earlier, "{previous_mean:share}", "of {previous_n:count}"),
        (later, "{mean:share}", "of {n:count}"),
        ("Beyond chance by itself", "{sure}"),
    ]
    needless = ["Model?"] if tasks.model.nunique() == 1 else []
    first = rows[notable[rows.index]]
    if len(first) > layout.PAGE // 2:  # as many gains as losses, where both are many
        first = first.groupby(first.change > 0).head(layout.PAGE // 4)
    rest = rows.drop(first.index)
    return {
        "first": layout.table(first, columns, needless=needless),
        "rest": layout.table(rest, columns, needless=needless),
        "more": len(rest),
        "sure": bool(tasks.beyond_chance.any()),
    }


def _diff(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each line, with the class that it is shown in."""
    for path in sorted(old.keys() | new.keys(), key=lambda path: (path != "SKILL.md", path)):
        before, after = (scrub(each.get(path, "")).splitlines() for each in (old, new))
        if lines := list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]:
            state = " (new)" if path not in old else " (removed)" if path not in new else ""
            yield "file", path + state
            yield from (({"+": "good", "-": "bad"}.get(line[0], ""), line) for line in lines)
