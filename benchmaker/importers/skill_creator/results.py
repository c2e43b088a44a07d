"""skill-creator's workspaces: `<eval>/<configuration>/[run-N/][outputs/]grading.json`.

The files are written by a model, and `benchmark.json` seldom has its documented shape, so the
scores come from each run's own statements.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmaker.importers.files import excerpt, optional_json, subfolders
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record
from benchmaker.importers.skill_creator import grades, summary
from benchmaker.spec.identity import identity

NAME = summary.NAME
_AMONG_OUTPUTS = (
    "Some gradings lie in `outputs/`, where the agent under test could write; check that a grader "
    "wrote them."
)


@dataclass(frozen=True)
class _Run:
    folder: Path
    task: Path
    arm: str
    number: str
    grading: dict[str, Any]
    timing: dict[str, Any]
    among_outputs: bool

    def is_copy_of(self, other: "_Run") -> bool:
        """For two folders of one eval. One of them may lack its grading, or have a later one."""
        if self.task == other.task or self.arm != other.arm:
            return False
        if self.timing and other.timing:
            return grades.usage(self.timing) == grades.usage(other.timing)
        graded_apart = self.grading and other.grading and self.grading != other.grading
        return self.number == other.number and not graded_apart


def _numbered(configuration: Path) -> list[Path]:
    return [run for run in subfolders(configuration) if re.fullmatch(r"run-\d+", run.name)]


def _file(configuration: Path, run: Path, name: str) -> Path:
    """A run's file, which a single run may keep in its configuration's folder."""
    places = [run, *([configuration] if len(_numbered(configuration)) == 1 else [])]
    files = [place / name for place in [*places, *(place / "outputs" for place in places)]]
    return next((file for file in files if file.is_file()), files[0])


def trial_folders(folder: Path) -> list[Path]:
    """The configurations' folders, with those that were never graded."""
    found = [each for task in subfolders(folder) for each in subfolders(task)]
    graded = {
        each.name
        for each in found
        if not re.fullmatch(r"run-\d+|outputs", each.name)
        and any(_file(each, run, "grading.json").is_file() for run in _numbered(each) or [each])
    }
    return [each for each in found if each.name in graded]


def read(folder: Path, configurations: list[Path]) -> Iterator[Record]:
    iteration = folder.resolve().parent if folder.name == "runs" else folder.resolve()
    stored = optional_json(iteration / "benchmark.json")
    arms, totals = {each.name for each in configurations}, summary.totals_in(stored)
    for runs in _by_eval([run for each in configurations for run in _runs(each)]):
        # People name an eval's folder, and copy it to `eval-N` for skill-creator's scripts.
        task = min((run.task for run in runs), key=lambda t: (_number(t) is not None, t.name))
        originals: dict[Path, tuple[_Run, Record]] = {}
        for run in sorted(runs, key=lambda run: (not run.grading, run.task != task)):
            if copied := [found for first, found in originals.values() if run.is_copy_of(first)]:
                yield replace(copied[0])
                continue
            row, traits = grades.condition(run.arm, arms, iteration.name, stored)
            score, checks, note = grades.graded(run.grading, str(run.folder))
            row |= grades.usage(run.timing) | {
                "prompt": optional_json(task / "eval_metadata.json").get("prompt"),
                "answer": _outputs(run.folder / "outputs"),
                "transcript": excerpt(run.folder / "transcript.md", folder),
                "checks": checks,
                "repeat": run.number.removeprefix("run-"),
            }
            # Baselines are often copied from one iteration into the next.
            origin = identity(task.name, traits, run.number, run.grading, run.timing, row["answer"])
            note = _AMONG_OUTPUTS if run.among_outputs else note
            metrics, total = {"pass_rate": score}, totals.get(run.arm)
            found = Record(task.name, origin, row, metrics, traits, note=note, totals=total)
            originals[run.folder] = run, found
            yield found


def _runs(configuration: Path) -> Iterator[_Run]:
    for run in _numbered(configuration) or [configuration]:
        grading = optional_json(file := _file(configuration, run, "grading.json"))
        timing = optional_json(_file(configuration, run, "timing.json"))
        timing = (grading.get("timing") or {}) | timing
        yield _Run(
            run,
            configuration.parent,
            configuration.name,
            "run-1" if run == configuration else run.name,
            grading,
            timing if any(grades.usage(timing).values()) else {},
            among_outputs=file.parent.name == "outputs",
        )


def _number(task: Path) -> str | None:
    return found[1] if (found := re.fullmatch(r"eval-(\d+)", task.name)) else None


def _by_eval(runs: list[_Run]) -> list[list[_Run]]:
    """Folders hold one eval where they describe the same one, or hold the very same runs."""
    folders = defaultdict(list)
    for run in runs:
        folders[run.task].append(run)
    evals: dict[str, list[_Run]] = {}
    names: dict[str, str] = {}
    prompts: dict[str, Any] = {}
    for task, own in folders.items():
        described = optional_json(task / "eval_metadata.json")
        number, name, prompt = map(described.get, ("eval_id", "eval_name", "prompt"))
        marks = (
            [identity(str(number), prompt or name)]
            if number is not None and (prompt or name)
            else []
        )
        graded = sorted((run.arm, identity(run.grading)) for run in own)
        if all(run.timing for run in own):
            # Evals with prompts of their own may share made-up times.
            timed = identity(graded, sorted(identity(run.timing) for run in own))
            if prompts.setdefault(timed, prompt) == prompt or not (prompt and prompts[timed]):
                marks.append(timed)
        if (number := _number(task) if number is None else number) is not None:
            marks.append(identity(graded, str(number), "numbered"))
        first = next((names[mark] for mark in marks if mark in names), task.name)
        names |= dict.fromkeys(marks, first)
        evals.setdefault(first, []).extend(own)
    return list(evals.values())


def _outputs(folder: Path) -> str | None:
    files = sorted(path for path in folder.glob("*") if path.suffix in (".md", ".txt"))[:20]
    texts = {path.name: excerpt(path, folder.parent) or "" for path in files}
    return next(iter(texts.values())) if len(texts) == 1 else record.transcript(texts.items())
