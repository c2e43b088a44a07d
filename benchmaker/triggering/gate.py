"""Whether a triggers run meets its demands. They fall on its last version."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from benchmaker import analysis
from benchmaker.analysis import Result, parts
from benchmaker.errors import BadInput, suggestion
from benchmaker.options import Demands
from benchmaker.report import gate
from benchmaker.report.gate import Finding
from benchmaker.table.records import tuples
from benchmaker.triggering.figures import as_decided
from benchmaker.triggering.findings import Findings, with_interval
from benchmaker.triggering.tables import TriggerRun
from benchmaker.words import shortened

DESCRIPTION = "The description"  # the arm, where one run is set against another
_MOST_NAMED = 5


def findings(run: TriggerRun, demands: Demands, against: TriggerRun | None) -> list[Finding]:
    """One finding for each demand.

    With none, a later version must beat the first, and an only version must get each query right
    in most of its repeats.
    """
    least, only = {"recall": demands.min_recall, "precision": demands.min_precision}, demands.only
    floors = {figure: floor for figure, floor in least.items() if floor is not None}
    if wrong := [figure for figure, floor in floors.items() if not 0 <= floor <= 1]:
        raise BadInput(f"--min-{wrong[0]} is a share from 0 to 1, such as 0.7.")
    of_versions = demands.min_uplift is not None or demands.max_cost_ratio is not None
    whole, last = Findings(run), Findings(_chosen(run, only))
    if of_versions and not whole.comparison:
        raise BadInput("This run has one version, so no uplift; use --min-recall or --against.")
    if unscored := int(last.run.trials.score.isna().sum()):
        return [Finding(False, f"The run is incomplete, with {unscored:,} unscored; finish it.")]
    if left_out := parts.tasks_left_out(last.run.trials):
        return [Finding(False, f"The run leaves out {left_out:,} of the queries; run them all.")]
    found = [one for figure, floor in floors.items() for one in _floor(last, figure, floor)]
    if against:
        earlier = _over_no_skill(_chosen(against, {"model": only["model"]}))
        no_fall = Demands(allow_changed_tasks=demands.allow_changed_tasks)
        found += gate.findings(_over_no_skill(last.run), no_fall, earlier)
    if whole.comparison and (of_versions or not found):
        found += gate.findings(whole.comparison, replace(demands, allow_changed_tasks=False))
    return found or list(_every_query(last))


def last_version(run: TriggerRun) -> pd.DataFrame:
    """The trials that `--against` compares."""
    return _over_no_skill(_chosen(run, {"model": []})).trials


def _chosen(run: TriggerRun, only: dict[str, list[str]]) -> TriggerRun:
    last = max(run.trials.arm.unique(), key=lambda name: (len(name), name))
    wanted = {"model": only["model"] or set(run.trials.model), "arm": only.get("arm") or [last]}
    for column, names in wanted.items():
        if wrong := sorted(set(names) - (known := set(run.trials[column]))):
            name = wrong[0]
            raise BadInput(f"--{column} `{name}` is not in the run; {suggestion(name, known)}")
    if len(wanted["arm"]) > 1:
        raise BadInput("--arm: name one version.")
    trials, decisions = (
        frame[frame.model.isin(wanted["model"]) & frame.arm.isin(wanted["arm"])]
        for frame in (run.trials, run.decisions)
    )
    return replace(run, trials=trials, decisions=decisions)


def _floor(found: Findings, figure: str, floor: float) -> Iterator[Finding]:
    """The whole interval must clear the bar. A skill with no query of its own is only a rival."""
    where, rates = " held-out" if found.held_out else "", (found.held_out or found).rates
    rows = tuples(rates[rates.queries > 0])
    if not rows:
        yield Finding(False, f"No{where} query should fire any skill, so {figure} is unknown.")
    for row in rows:
        yield Finding(
            bool(getattr(row, f"{figure}_low") >= floor),
            f"{row.skill} on {row.model}:{where} {figure} is {with_interval(row, figure)}. The "
            f"interval must start at {floor:.0%} or more.",
        )


def _every_query(found: Findings) -> Iterator[Finding]:
    for model, trials in found.run.trials.groupby("model"):
        right = trials.groupby("task").score.mean() > 0.5
        wrong = right.index[~right].difference(trials.task[trials.concealed.fillna(False)].unique())
        texts = found.run.decisions.groupby("task")["query"].first()[wrong]
        named = "".join(f' "{shortened(text, 60)}"' for text in texts[:_MOST_NAMED])
        yield Finding(
            bool(right.all()),
            f"On {model}, {right.sum():,} of {len(right):,} queries went right in most of their "
            f"repeats. All must.{f' Among the rest:{named}' if named else ''}",
        )


def _over_no_skill(run: TriggerRun) -> Result:
    """So that the usual test for a regression applies. With no skill on offer none fires, which
    needs no call to know."""
    wants = run.decisions.groupby("task").should.any()
    own = as_decided(run.trials).assign(arm=DESCRIPTION, is_baseline=False)
    none = own.assign(arm="no skill", is_baseline=True, score=1.0 - own.task.map(wants))
    return analysis.uplift(pd.concat([none, own], ignore_index=True), "no skill")
