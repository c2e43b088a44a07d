"""A site's entries: which of them are one run, which share a history, and which one leads it."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import migrations, table
from benchmaker.report import files
from benchmaker.report.privacy import task_alias
from benchmaker.studies.study import Study, study_of

Entry = dict[str, Any]

# A run takes the lead only from one that says no more than it does.
KINDS = ("full run", "partial run", "run without a verdict", "smoke run", "dry run")
INTRODUCTION, SETTINGS = "introduction.md", "site.json"
FORMAT = 2
_KEPT = ("simulated", "smallest_effect", "sentences", "caveats", "caveat_kinds")
# Each question, and how its columns start.
_QUESTIONS = {"on these tasks": "fixed_", "on other tasks like them": ""}
_NAMES = ["model", "task", "arm"]
_SPLIT = ["task_identity", "split", "held_out_since"]
_FIGURES = ["repeat", "score", "cost_usd", "seconds"]


@dataclass
class Saved:
    """A report's folder, published or not. All is read from files that every release has saved."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        return files.last_summary(self.folder)

    @cached_property
    def about(self) -> dict[str, Any]:
        return dict(self.summary.get("about", {}))

    @cached_property
    def entry(self) -> Entry:
        saved = files.read_json(self.folder / "entry.json", FORMAT)
        return migrations.entry(saved, lambda: self.marks)

    @property
    def study(self) -> Study:
        return study_of(self.entry["study"])

    @property
    def chosen(self) -> dict[str, Any]:
        """The options of `publish` that were given for it."""
        return migrations.chosen_for(self.entry, lambda: self.about)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """With aliases for names, which are alike in a run and in any published copy of it."""
        wanted = [*_NAMES, *_FIGURES, "profile", "reused_from", *_SPLIT, table.FORMAT_COLUMN]
        if not (path := self.folder / "trials.csv").is_file():
            return pd.DataFrame(columns=wanted)
        text = pd.read_csv(
            path, usecols=wanted.__contains__, dtype="str", keep_default_na=False, na_values=""
        )
        found = table.unescape(text).reindex(columns=wanted).astype(dict.fromkeys(_FIGURES, float))
        for name in _NAMES:
            found[name] = found[name].map({n: task_alias(n) for n in found[name].dropna().unique()})
        return found.round(6)

    @cached_property
    def held_out(self) -> set[str]:
        """The identities of the tasks whose texts it keeps back for being held out."""
        trials = self.trials
        is_private = table.is_held_out(trials.split) | (trials.held_out_since == "True")
        return set(trials.task_identity[is_private].dropna())

    @property
    def shown(self) -> set[str]:
        """The identities of the tasks whose texts it shows."""
        shows = self.about.get("shows_texts")
        return set(self.trials.task_identity.dropna()) - self.held_out if shows else set()

    @cached_property
    def marks(self) -> Entry:
        """What an entry keeps, so that a site is listed without reading every run's trials."""
        rows = self.trials[[*_NAMES, *_FIGURES]].sort_values([*_NAMES, "repeat"])
        part = bool(self.about.get("part"))
        profiles = set(self.trials.profile.dropna())
        verdicts = {row["fixed_verdict"] for row in self.summary.get("comparisons", [])}
        sampled = self.about.get("evidence", {}).get("sampled") or profiles == {"quick"}
        fits = [True, part or sampled, verdicts == {"withheld"}, profiles == {"smoke"}]
        fits.append(self.summary.get("simulated"))
        return {
            "run": self.summary.get("id"),
            "started": self.about.get("started"),
            "content": digest(rows.to_csv(index=False, lineterminator="\n")),
            "part": part,
            "kind": [kind for kind, fit in zip(KINDS, fits, strict=True) if fit][-1],
        }

    def is_listed_as(self, listed: "Saved") -> bool:
        """Whether that is this run, wherever it lay, and even if it has gone on since."""
        ours, theirs = self.marks, listed.entry
        ids = {ours["run"], theirs["run"]}
        if ours["started"] != theirs["started"] or len(ids - {None}) > 1:
            return False
        if ours["content"] == theirs["content"]:
            return True
        if not ours["started"] or ours["part"] or theirs["part"]:
            return False
        if None not in ids:
            return True
        # With no id: two runs can start within one second, but no trials take the same time.
        times = [
            set(each.trials.seconds[each.trials.reused_from.isna()].dropna())
            for each in (self, listed)
        ]
        if all(times):
            return bool(times[0] & times[1])
        return self.about.get("conditions") == listed.about.get("conditions")

    def shares_tasks_with(self, other: "Saved") -> bool:
        ours, theirs = set(self.trials.task), set(other.trials.task)
        return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def listed_on(site: Path) -> list[Saved]:
    return [Saved(path.parent) for path in sorted(site.glob("*/*/entry.json"))]


def when(entry: Entry) -> datetime:
    """Its place in the history."""
    return datetime.fromisoformat(entry.get("restored") or entry["date"])


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (when(entry), entry.get("added", "")), reverse=True)


def leading(entries: Iterable[Entry]) -> Entry:
    """The one that the index and the badge show."""
    return min(newest_first(entries), key=lambda entry: KINDS.index(entry["kind"]))


def history_for(draft: Saved, listed: list[Saved], same: list[Saved]) -> str:
    """The name to list it under, where `publish` was given none.

    A name that was only taken from a file, such as `results`, says nothing of the benchmark. Such
    results share a history only if they come from the same place and have the same tasks.
    """
    name, origin = str(draft.about.get("name") or "results"), draft.about.get("origin") or {}
    unnamed = origin.get("name") == name if origin else migrations.is_named_by_file(draft.about)
    if draft.marks["started"] or not unnamed:
        return name
    pattern = rf"{re.escape(name)}( \(\d+\))?"
    namesakes = [each for each in listed if re.fullmatch(pattern, each.entry["name"])]
    for each in sorted(namesakes, key=lambda each: each not in same):
        places = {origin.get("places"), each.entry.get("places")} - {None}
        if each in same or (len(places) < 2 and draft.shares_tasks_with(each)):
            return str(each.entry["name"])
    taken = {each.entry["name"] for each in namesakes}
    numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(each for each in numbered if each not in taken)


def home_for(name: str, site: Path, listed: list[Saved]) -> Path:
    """The benchmark's folder: the one it has, else its name as far as an address can hold it."""
    for each in listed:
        if each.entry["name"] == name:
            return each.folder.parent
    plain = re.sub(r"[^A-Za-z0-9_.]+", "-", name)[:60].strip("-.")
    taken = {each.folder.parent.name for each in listed} | {"index.html", INTRODUCTION, SETTINGS}
    taken |= {path.name for path in site.glob("*") if path.is_file()}
    # On macOS and Windows, names that differ only in case are one folder.
    if plain and plain.lower() not in map(str.lower, taken):
        return site / plain
    return site / f"{plain or 'benchmark'}-{digest(name)}"


def entry_of(draft: Saved, name: str) -> Entry:
    """All that the index needs but the id. Only imported results have their date yet."""
    summary, about = draft.summary, draft.about
    conditions = about.get("conditions", {})
    return {
        "format": FORMAT,
        "study": summary["kind"],
        "questions": _QUESTIONS,
        "name": name,
        "claim": about.get("claim"),
        "identity": about.get("identity"),
        "places": (about.get("origin") or {}).get("places"),
        "date": (about.get("origin") or {}).get("date"),
        "task_set": digest(repr(sorted({cell["task"] for cell in summary["cells"]}))),
        "descriptions": digest(repr(summary["descriptions"]))
        if "descriptions" in summary
        else None,
        **draft.marks,
        **{key: summary[key] for key in (*_KEPT, *(study_of(summary["kind"]).entry_keys or ()))},
        "comparisons": [
            row
            | {"skill": conditions.get(row["model"], {}).get(row["arm"], {}).get("skill_identity")}
            for row in summary["comparisons"]
        ],
    }


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
