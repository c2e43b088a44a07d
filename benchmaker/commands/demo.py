"""`benchmaker demo`."""

from typing import Annotated

from benchmaker.commands.run import run_and_report
from benchmaker.options import Option, PathLike
from benchmaker.outcome import notify
from benchmaker.resources import EXAMPLES
from benchmaker.studies.study import Report


def demo(
    out: Annotated[PathLike, Option("DIR", "The run's folder.")] = "runs/demo",
    *,
    command: str | None = None,
) -> Report:
    """Measure a real skill on a small local model. Needs no key."""
    notify("Running on SmolLM2-360M-Instruct. The first run downloads it (about 700 MB).")
    return run_and_report(EXAMPLES / "benchmarks/demo/benchmark.yaml", out, command=command)
