"""The first step of ablate.ipynb."""

from pathlib import Path
from typing import Any

from benchmaker.ablation.running import run_both
from benchmaker.errors import BadInput
from benchmaker.options import Options, PathLike
from benchmaker.report.folders import default_out
from benchmaker.words import listed


def measure_or_find(
    benchmark: PathLike | None,
    sources: Any,
    out: PathLike | None,
    arm: str | None = None,
    **options: Any,
) -> Path:
    """The folder of the ablation that the notebook's parameters name, which is run if need be."""
    if bool(benchmark) == bool(sources):
        raise BadInput("Set `benchmark` to ablate its skill, or `sources` to an earlier ablation.")
    if not benchmark:
        return Path(listed(sources)[0])
    folder = Path(out or default_out(Path(benchmark), "ablation"))
    run_both(benchmark, folder, arm, Options(**options))
    return folder
