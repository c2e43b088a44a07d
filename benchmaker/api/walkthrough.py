"""Where author.ipynb keeps its work, so that each Run All goes on from the last."""

from pathlib import Path
from typing import NamedTuple

from benchmaker.authoring import scaffold
from benchmaker.errors import BadInput
from benchmaker.report.folders import Given, default_out
from benchmaker.resources import EXAMPLES
from benchmaker.spec.benchmark import read_benchmark

EXAMPLE = EXAMPLES / "skills/answer-the-brief"


class Folders(NamedTuple):
    benchmark: Path
    run: Path
    pilot: Path
    review: Path


def folders_for(benchmark: Given, skill: Given, out: Given, run: Given) -> Folders:
    """Within `out`, or else where the commands would put them."""
    if benchmark:
        path = Path(benchmark)
    else:
        skill = skill or EXAMPLE
        path = Path(out, "benchmark") if out else scaffold.default_folder(Path(skill))
    steps = {"run": "", "pilot": "pilot", "review": "review"}
    found = {
        name: Path(out, name) if out else default_out(path, step) for name, step in steps.items()
    }
    folders = Folders(path, **found | ({"run": Path(run)} if run else {}))
    if skill and path.exists():
        _refuse_other_skill(folders, Path(skill))
    return folders


def has_own_tasks(benchmark: Path) -> bool:
    """Once tasks are frozen and tried, a change to them uses up the one repair."""
    if waiting := scaffold.holds_placeholder(benchmark):
        print(
            "Your turn: put your own tasks in place of tasks/example.yaml in "
            f"{benchmark}, then run all cells again. Until then nothing is frozen or measured."
        )
    return not waiting


def models_in(folders: Folders) -> list[str]:
    """Those that the benchmark's file names."""
    return [model.id for model in read_benchmark(folders.benchmark, hidden=folders[1:]).models]


def _refuse_other_skill(folders: Folders, skill: Path) -> None:
    arms = read_benchmark(folders.benchmark, hidden=folders[1:]).arms.values()
    measured = [one.path.resolve() for arm in arms for one in arm.skills]
    if scaffold.skill_at(skill).path.resolve() not in measured:
        raise BadInput(
            f"{folders.benchmark} does not measure {skill}. Choose another `out` for this skill, "
            "or set `benchmark` and no `skill` to go on with that benchmark."
        )
