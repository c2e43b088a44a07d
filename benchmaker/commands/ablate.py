"""`benchmaker ablate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from benchmaker.options import BenchmarkPath, Option, Options, PathLike, spread
from benchmaker.report.choices import choose
from benchmaker.studies.study import Report, carry_out

if TYPE_CHECKING:
    import pandas as pd


class Ablation(Report):
    sections: "pd.DataFrame"  # section, tokens, effect, low, high, q_value, label, kept
    trim: dict[str, Any]  # `confirmed`, `tokens_saved`, `worse_by_at_most` and a `sentence`


@spread
def ablate(
    benchmark: BenchmarkPath,
    out: Annotated[PathLike, Option("DIR", "For the trials, the report and trimmed/.")],
    *,
    arm: Annotated[str | None, Option("NAME", "The arm to divide, if there are several.")] = None,
    options: Options,
) -> Ablation:
    """Find what each section of a skill is worth, and write a shorter skill.

    That goes to `out`/trimmed, and is measured against the whole on fresh trials. The same call
    again resumes. The options are those of `run`.
    """
    import pandas as pd

    from benchmaker.ablation.running import preview
    from benchmaker.studies.ablation import STUDY

    folder = Path(out)
    if options.dry_run:
        lines, sections = preview(benchmark, folder, arm, options)
        frame = pd.DataFrame(sections)
        return Ablation(lines=lines, folder=folder, summary={}, sections=frame, trim={})
    what = {"benchmark": str(Path(benchmark).absolute()), "arm": arm}
    report = carry_out(STUDY, what, folder, options, choose(folder))
    sections, trim = report.summary.get("sections", []), report.summary.get("trim", {})
    return Ablation(**vars(report), sections=pd.DataFrame(sections), trim=trim)
