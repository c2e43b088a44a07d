"""How a published run differs from an earlier one, by the test of `gate --against`."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from benchmaker import analysis
from benchmaker.analysis import steps
from benchmaker.display.formats import tone
from benchmaker.display.rows import records
from benchmaker.errors import BadInput
from benchmaker.plurals import counted
from benchmaker.report import files, privacy
from benchmaker.report.site.entries import Saved
from benchmaker.saving import write

FILE, FORMAT = "changes.json", 2
Key = tuple[str, str, str]  # model, arm and metric

_TABLES = ("trials.csv", "judgments.csv", "triggers.csv")


class Change(NamedTuple):
    label: str
    tone: str
    detail: str
    like_for_like: bool
    fell: bool = False  # beyond chance, whatever the cause

    @property
    def regressed(self) -> bool:
        return self.label in ("worse", "mixed")


class Changes:
    """Those of one benchmark. They are saved, so that a long history is not tested anew."""

    def __init__(self, home: Path) -> None:
        self._path = home / FILE
        self._saved = files.read_json(self._path, FORMAT).get("pairs", {})
        self._used: dict[str, Any] = {}

    def between(self, earlier: Saved, later: Saved) -> dict[Key, Change]:
        name = f"{earlier.folder.name} to {later.folder.name}"
        if name not in self._used:
            pair, made_from = self._saved.get(name, {}), _fingerprint(earlier, later)
            if pair.get("made_from") != made_from:
                pair = {"made_from": made_from, "arms": self._tested(earlier, later)}
            self._used[name] = pair
        edited = earlier.entry["identity"] != later.entry["identity"]
        return {key_of(row): _described(row, edited) for row in self._used[name]["arms"]}

    def save(self) -> None:
        if self._used:
            write(self._path, json.dumps({"format": FORMAT, "pairs": self._used}, indent=1))
        else:
            self._path.unlink(missing_ok=True)

    def _tested(self, earlier: Saved, later: Saved) -> list[dict[str, Any]]:
        try:
            before, after = (run.study.compared_trials(run.folder) for run in (earlier, later))
            return records(analysis.changes(privacy.named_like(before, after), after).arms)
        except BadInput:  # a table was deleted by hand, say; the history says "not compared"
            return []


def key_of(row: dict[str, Any]) -> Key:
    return row["model"], row["arm"], row["metric"]


def _fingerprint(*runs: Saved) -> str:
    found = hashlib.sha256(f"{version('benchmaker-uplift')} {FORMAT}".encode())
    for path in (run.folder / name for run in runs for name in _TABLES):
        found.update(path.read_bytes() if path.is_file() else b"none")
    return found.hexdigest()[:16]


def _described(row: dict[str, Any], edited: bool) -> Change:
    """`edited`: the benchmark differs. A published copy holds no sign of which graders changed,
    and a laxer one would pass for a gain, so then there is a figure but no verdict."""
    unlike = [
        f"{counted(row[f'{state}_tasks'], 'task')} {state}"
        for state in ("changed", "missing")
        if row[f"{state}_tasks"]
    ]
    left_out = f" Left out: {' and '.join(unlike)}." if unlike else ""
    word, fell = steps.word_for(step := SimpleNamespace(**row)), row["regressed"]
    if word == "withheld":
        label = "tasks or graders changed" if edited or unlike else "not compared"
        said = f"No verdict, as {row['fixed_reason']}.{left_out}"
        return Change(label, "warn", said, False, fell)
    moved = steps.figures_in_words(step)
    if edited:
        doubt = " A changed grader could explain that."
        return Change("tasks or graders changed", "warn", moved + doubt + left_out, False, fell)
    return Change(word, tone(word), moved + left_out, not unlike, fell)
