"""`benchmaker triggers`."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.options import Argument, Option, Options, PathLike, spread
from benchmaker.report.choices import choose
from benchmaker.studies.study import Report, carry_out
from benchmaker.words import listed

if TYPE_CHECKING:
    from benchmaker.triggering.findings import Findings


class Triggers(Report):
    @cached_property
    def findings(self) -> "Findings":
        """With `rates`, `mistakes` and `confusion` as DataFrames."""
        from benchmaker.triggering import findings, tables

        return findings.Findings(tables.read(self.folder))


@spread
def triggers(
    *skills: Annotated[
        PathLike,
        Argument("SKILL", "A skill, or a folder of skills. Two of one name are compared."),
    ],
    queries: Annotated[
        PathLike | Sequence[PathLike], Option("FILE", "Labelled requests, in JSON, YAML or CSV.")
    ],
    out: Annotated[PathLike, Option("DIR", "The run's folder.")],
    options: Options,
) -> Triggers:
    """Measure whether skills fire when they should, and only then.

    Each of `skills` is a skill, or a folder of skills. All are offered together, except that
    skills of one name are versions, which are compared with the first. The options are those of
    `run`; `model` is needed, and `repeats` is 3 by default. The same call again resumes.
    """
    from benchmaker.studies.triggers import STUDY
    from benchmaker.triggering.running import plan_in_words, plan_queries

    what = {
        "skills": [str(Path(one).absolute()) for given in skills for one in listed(given)],
        "queries": [str(Path(one).absolute()) for one in listed(queries)],
    }
    if options.dry_run:
        lines = plan_in_words(plan_queries(what["skills"], what["queries"], options))
        return Triggers(lines=lines, folder=Path(out), summary={})
    return Triggers(**vars(carry_out(STUDY, what, Path(out), options, choose(Path(out)))))
