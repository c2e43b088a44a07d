"""Several runs as one table in which each version is an arm, with only what is like for like."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from benchmaker import table
from benchmaker.analysis import steps
from benchmaker.analysis.caveat import Caveat
from benchmaker.analysis.study import find_baseline
from benchmaker.errors import BadInput, suggestion
from benchmaker.words import counted, some

_MOST_NAMED = 8
_OF_ONE_RUN = ["is_baseline", "without_panel", "placebo_of", "run_trials", *table.JUDGED]


@dataclass(frozen=True)
class Joined:
    trials: pd.DataFrame  # each version is an arm
    baselines: pd.DataFrame  # each run's baseline is an arm, named for the run
    origins: dict[str, tuple[str, str]]  # each version's run and its arm there, the oldest first
    notes: list[Caveat]


def join(
    runs: Mapping[str, pd.DataFrame],
    baselines: Mapping[str, str | None],
    arms: list[str],
    allow_changed_tasks: bool,
) -> Joined:
    tables = {name: table.conform(trials) for name, trials in runs.items()}
    _refuse_unfit(tables)
    oldest = next(iter(tables.values()))
    tables = {name: steps.grouped_like(trials, oldest) for name, trials in tables.items()}
    origins: dict[str, tuple[str, str]] = {}
    versions, bare = [], []
    for run, trials in tables.items():
        baseline = find_baseline(trials, baselines[run]) if trials.arm.nunique() > 1 else None
        chosen = _versions_in(trials, baseline, arms, run)
        for arm in chosen:
            name = arm if len(tables) == 1 else run if len(chosen) == 1 else f"{run}/{arm}"
            origins[name] = run, arm
            versions.append(trials[trials.arm == arm].assign(arm=name))
        bare.append(trials[trials.arm == baseline].assign(arm=run))
    if len(origins) < 2:
        raise BadInput("There is only one version; name another run, as in `v1=RUN v2=RUN`.")
    trials, notes = _stacked(versions), list[Caveat]()
    if trials.score.isna().all() and "judgment_preference" in trials:
        trials = trials.assign(score=trials.judgment_preference, success=None, judged_only=False)
        said = "A version's score is the share of judged pairs it won against its baseline."
        notes.append(Caveat("judge", said))
    elif trials.demands_nothing.fillna(False).all():
        raise BadInput("No task has a score, as none of their statements demands anything.")
    elif trials.judged_only.any():
        trials = trials[~trials.judged_only.fillna(False)]
        said = "Tasks that get no score, as when a judge only compares answers, are left out."
        notes.append(Caveat("left-out", said))
    trials = _on_shared_models(trials, notes)
    trials = _on_like_tasks(trials, list(origins), allow_changed_tasks, notes)
    kept = _stacked(bare).merge(trials[["model", "task"]].drop_duplicates())
    first, second = (
        table.conform(each.drop(columns=_OF_ONE_RUN, errors="ignore")) for each in (trials, kept)
    )
    return Joined(first, second, origins, notes)


def _stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
    for part in parts:
        part.attrs = {}
    return pd.concat(parts, ignore_index=True)


def _refuse_unfit(runs: Mapping[str, pd.DataFrame]) -> None:
    for name, trials in runs.items():
        if trials.simulated.any():
            raise BadInput(f"{name} is a dry run, which says nothing of any model; run it in full.")
        if (trials.profile == "smoke").any():
            raise BadInput(f"{name} is a smoke run, which makes no claim; run it in full.")
    if steps.has_unknown_graders(*runs.values()):
        raise BadInput(steps.UNKNOWN_GRADERS)


def _versions_in(
    trials: pd.DataFrame, baseline: str | None, wanted: list[str], run: str
) -> list[str]:
    arms = list(trials.arm[trials.placebo_of.isna() & (trials.arm != baseline)].unique())
    if not wanted:
        return sorted(arms, key=lambda arm: (len(arm), arm))  # so that v9 comes before v10
    if not (chosen := [arm for arm in wanted if arm in arms]):
        raise BadInput(f"{run} has no arm `{wanted[0]}` to compare; {suggestion(wanted[0], arms)}")
    return chosen


def _on_shared_models(trials: pd.DataFrame, notes: list[Caveat]) -> pd.DataFrame:
    shared = trials.groupby("model").arm.transform("nunique") == trials.arm.nunique()
    if not shared.any():
        raise BadInput(
            f"No model ran every version ({_some(trials.model)}), so a gap could be the models'. "
            "To compare models, use `benchmaker report` with `--baseline MODEL/ARM`, or with "
            "`--across-models` where each has one arm."
        )
    if not shared.all():
        said = f"Not every version ran on {_some(trials.model[~shared])}: that is left out."
        notes.append(Caveat("left-out", said))
    return trials[shared]


def _on_like_tasks(
    trials: pd.DataFrame, versions: list[str], allowed: bool, notes: list[Caveat]
) -> pd.DataFrame:
    """A task that is deleted or reworded takes with it whatever a version broke there."""
    place = trials.arm.map({name: number for number, name in enumerate(versions)})
    by_task = place.groupby([trials.model, trials.task])
    count, first = by_task.transform("nunique"), by_task.transform("min")
    missing = count < len(versions) - first
    changed = trials.task.isin(list(steps.changed_tasks(trials)))
    added = (first > 0) & ~missing & ~changed
    faults = [
        f"{_tasks(trials.task[fits])} {what}: {_some(trials.task[fits])}."
        for fits, what in (
            (missing, "missing from a later version"),
            (changed & ~missing, "changed in wording, grader or weight"),
        )
        if fits.any()
    ]
    if (missing | changed | added).all():
        raise BadInput(" ".join(["No task is the same in every version.", *faults]))
    if faults and not allowed:
        fix = "Run the same tasks, or pass --allow-changed-tasks to leave those out."
        raise BadInput(" ".join(["The versions did not have the same tasks.", *faults, fix]))
    notes += [Caveat("unlike", f"{one} What a version broke there cannot show.") for one in faults]
    if added.any():
        said = f"{_tasks(trials.task[added])} new since {versions[0]}, and so left out."
        notes.append(Caveat("left-out", said))
    return trials[~(missing | changed | added)]


def _tasks(names: "pd.Series[str]") -> str:
    return f"{counted(names.nunique(), 'task')} {'is' if names.nunique() == 1 else 'are'}"


def _some(names: "pd.Series[str]") -> str:
    return some((f"`{name}`" for name in sorted(names.unique())), _MOST_NAMED)
