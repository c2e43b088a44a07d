"""A run of another tool's file that has one prompt. It has scores, and no uplift."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmaker.options import Options
from benchmaker.report import files
from benchmaker.resources import NOTEBOOKS
from benchmaker.studies import uplift
from benchmaker.studies.study import Study, Summary
from benchmaker.words import counted, some

if TYPE_CHECKING:
    import pandas as pd

    from benchmaker.report.layout import Section

_SHOWN = 10  # tasks
_NO_UPLIFT = (
    "There is one prompt, so there is no uplift to report. To get one, add a second prompt, "
    "or list this file under `tasks` in the benchmark of a skill."
)


class Scores(Study):
    kind, called, notebook = "scores", "a run of one prompt", NOTEBOOKS / "scores.ipynb"
    is_version = True

    def measure(self, what: Mapping[str, Any], folder: Path, options: Options) -> None:
        uplift.STUDY.measure(what, folder, options)

    def in_words(self, summary: Summary, folder: Path) -> Iterator[str]:
        yield from summary["sentences"]
        yield f"`benchmaker show {folder} TASK` prints a task's replies."


STUDY = Scores()


def save(trials: "pd.DataFrame", out: Path) -> list[str]:
    """Write trials.csv and summary.json, and return what they say."""
    from benchmaker import table
    from benchmaker.analysis.caveat import as_json
    from benchmaker.analysis.caveats import of_trials

    is_simulated = bool(trials.simulated.any())
    said = ["The dry run worked, and nothing was spent."] if is_simulated else _by_model(trials)
    sentences, caveats = [*said, _NO_UPLIFT], of_trials(trials)
    files.refuse_foreign(out)
    out.mkdir(parents=True, exist_ok=True)
    table.write_csv(trials, out / "trials.csv")
    figures = {"simulated": is_simulated, "sentences": sentences, **as_json(caveats)}
    files.save_summary(out, "scores", figures | {"about": dict(table.about(trials))})
    return [*caveats, *sentences]


def headline(trials: "pd.DataFrame", lines: list[str]) -> "Section":
    from benchmaker import table
    from benchmaker.report.layout import section

    return section("scores", about=table.about(trials), lines=lines)


def tasks(trials: "pd.DataFrame") -> "Section":
    from benchmaker.report import layout

    trials = trials[~trials.concealed.fillna(False)]
    means = trials.groupby(["model", "task"]).score.agg(["mean", "count"]).reset_index()
    columns = [
        ("Task", "{task}"),
        ("Model", "{model}"),
        ("Score", "{mean:share}", "of {count:count}"),
    ]
    return layout.Section(layout.table(means.sort_values("mean"), columns, limit=len(means)))


def _by_model(trials: "pd.DataFrame") -> Iterator[str]:

    for model, all_trials in trials.groupby("model", sort=False):
        if (scored := all_trials[all_trials.score.notna()]).empty:
            yield f"{model}: no trial is scored."
            continue
        failed = scored[scored.critical_failure.fillna(False)]
        passed = f"{len(scored) - len(failed):,} of {counted(len(scored), 'trial')} passed"
        yield f"{model}: {passed}, with a mean score of {scored.score.mean():.0%}."
        if len(names := failed.task[~failed.concealed.fillna(False)].unique()):
            yield f"  Failed: {some(names, _SHOWN)}."
