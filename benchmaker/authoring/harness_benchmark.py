"""The benchmark.yaml that compares a bare agent with a repository's own harness."""

import os
import re
from datetime import date
from pathlib import Path

from benchmaker import saving
from benchmaker.authoring.package import as_yaml
from benchmaker.authoring.scaffold import as_listed
from benchmaker.defaults import MINED_COMMITS
from benchmaker.errors import BadInput
from benchmaker.repos.commits import files_at
from benchmaker.repos.mining import rules
from benchmaker.repos.mining.history import checkout_at, last_changed, last_commits
from benchmaker.resources import TEMPLATES
from benchmaker.spec.arm_paths import ArmPaths
from benchmaker.spec.harness import harness_files
from benchmaker.spec.model import Model
from benchmaker.spec.repo import is_instruction
from benchmaker.spec.tree import Tree
from benchmaker.words import counted, some

REPEATS = 3
STARTER = "harness"  # the folder, for a repository that has no instruction file yet
_CLAUDE_CODE, _CODEX = "claude-code/claude-sonnet-5-6", "codex/gpt-6.2-sol"
_READ_BY = {
    "claude.md": _CLAUDE_CODE,
    "agents.md": _CODEX,
    ".claude": _CLAUDE_CODE,
    ".agents": _CODEX,
    ".codex": _CODEX,
    "gemini.md": "gemini-cli/gemini-3-flash",
    "copilot-instructions.md": "copilot/gpt-6.2-sol",
}


def checkout_of(path: Path) -> Path | None:
    """The project that an instruction file or folder belongs to. None for a skill."""
    path = Path(os.path.abspath(path))
    if not (is_instruction(path.name) and path.exists()):
        return None
    above = (folder for folder in path.parents if (folder / ".git").exists())
    return next(above, path.parent.parent if path.parent.name[:1] == "." else path.parent)


def default_folder(checkout: Path) -> Path:
    return Path("benchmarks", re.sub(r"[^\w.-]+", "-", checkout.name).strip(".-") or "harness")


def harness_of(checkout: Path) -> Tree:
    return harness_files(".", ArmPaths(checkout))


def written_on(checkout: Path) -> date | None:
    """The day of the harness's last change."""
    files = list(harness_of(checkout).files)
    try:
        return last_changed(checkout, files) if files else None
    except BadInput:  # git does not keep it
        return None


def write_benchmark(checkout: Path, folder: Path, model: Model | None = None) -> list[str]:
    """Returns what the user should know of it."""
    if folder.resolve() == checkout.resolve():
        raise BadInput(
            f"--out: {folder} is the repository itself; name a folder for the benchmark."
        )
    (folder / "tasks").mkdir(parents=True, exist_ok=True)
    place = Path(os.path.relpath(checkout.resolve(), folder.resolve())).as_posix()
    files, said = list(harness_of(checkout).files), [f"Wrote {folder / 'benchmark.yaml'}."]
    if not files:
        place, files = STARTER, ["AGENTS.md", "CLAUDE.md"]
        (folder / STARTER).mkdir(exist_ok=True)
        for path in (folder / STARTER / name for name in files):
            if not path.exists():
                saving.write(path, (TEMPLATES / "init/instructions.txt").read_bytes())
        said.append(
            f"The repository has no AGENTS.md or the like, so the harness is a starter in "
            f"{folder / STARTER}; make it your own."
        )
    if not model:
        parts_of_paths = {part for path in files for part in path.lower().split("/")}
        readers = [agent for name, agent in _READ_BY.items() if name in parts_of_paths]
        model = Model(id=readers[0] if readers else _CLAUDE_CODE)
        said.append(f"The agent is {model.id}; to use another, name it under `models:`.")
        if not readers:
            said.append(
                f"That agent does not look for {some(files)}. Name one that does, as a `command/`, "
                "or copy the text to CLAUDE.md."
            )
    day = written_on(checkout)
    gap = f"The harness was last changed on {day}, so it may describe the result of earlier tasks."
    parts = {
        "name": checkout.resolve().name,
        "gaps": ["Changes that came with no test.", *([gap] if day else [])],
        "models": [as_listed(model)],
        "arms": {"bare": {}, "harness": {"harness": place}},
        "repeats": REPEATS,
    }
    template = (TEMPLATES / "init/harness.txt").read_text(encoding="utf-8")
    text = template.format(**{name: as_yaml({name: part}) for name, part in parts.items()})
    saving.write(folder / "benchmark.yaml", text)
    return said + write_rules(checkout, folder)


def write_rules(checkout: Path, folder: Path) -> list[str]:
    """Once, from what the repository plainly shows."""
    if (folder / rules.FILE).exists():
        return []
    try:
        commits = last_commits(checkout_at(checkout), MINED_COMMITS)
    except BadInput:  # it has no history to show them
        return []
    found = list(rules.plain_rules(files_at(checkout, "HEAD"), commits))
    rules.add_rules(folder, found)
    return [f"Wrote {folder / rules.FILE}, with {counted(len(found), 'rule')} to measure."]
