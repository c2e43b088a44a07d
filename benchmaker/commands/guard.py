"""`benchmaker guard`."""

from pathlib import Path
from typing import Annotated, Any

from benchmaker.defaults import HOOK_TIMEOUT
from benchmaker.options import Option, PathLike
from benchmaker.outcome import FAILED, OK, Outcome
from benchmaker.studies.guard import STUDY
from benchmaker.studies.study import read_report, write_report


class Challenge(Outcome):
    figures: dict[str, Any]  # `guard` in summary.json
    page: Path


def guard(
    hook: Annotated[str, Option("COMMAND", "The hook, as in your agent's settings.")],
    out: Annotated[PathLike, Option("DIR", "The folder for the report.")],
    *,
    cases: Annotated[PathLike | None, Option("FILE", "Your own cases, in YAML or JSON.")] = None,
    timeout: Annotated[float, Option("SECONDS", "For each case.")] = HOOK_TIMEOUT,
) -> Challenge:
    """Test a PreToolUse hook on dangerous and safe commands. None of them is run."""
    out = Path(out)
    if (out / "ledger.sqlite").exists() or (out / "trials.csv").exists():
        out = out / "guard"  # the report and the summary there belong to an A/B run
    own = cases and str(Path(cases).absolute())
    write_report(STUDY, {"hook": hook, "cases": own, "timeout": timeout}, out)
    report = read_report(STUDY, out)
    figures = report.summary["guard"]
    status = OK if figures["passed"] else FAILED
    return Challenge(lines=report.lines, status=status, figures=figures, page=report.page)
