"""The stage that a run has reached: its snapshot's gates, and those that its trials decide."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.analysis import parts
from benchmaker.evidence import votes
from benchmaker.evidence.gates import PILOT, SUITE, Gate, gate, power
from benchmaker.evidence.records import STAGES
from benchmaker.evidence.snapshot import saved
from benchmaker.runner.ledger import reading
from benchmaker.words import counted, some

CEILING = 0.9

Snapshot = dict[str, Any]


def add_evidence(trials: pd.DataFrame, runs: Sequence[Path], *, whole: bool) -> None:
    """Mark the runs' burned tasks. A stage belongs only to one `whole` run, as it was made."""
    for folder in runs:
        with reading(folder, checked=False) as ledger:
            snapshot = saved(ledger) | {"repeats": ledger.get("repeats")}
        if (burned := snapshot.get("burned")) is not None:
            trials["burned"] = trials.burned.fillna(False) | trials.task.isin(burned)
        if leaked := snapshot.get("leaked"):
            trials["leaked"] = trials.leaked.fillna(False) | trials.task.isin(leaked)
        if repaired := snapshot.get("no_longer_held_out"):
            trials.loc[trials.task.isin(repaired) & trials.split.notna(), "split"] = "development"
            trials["held_out_tasks"] = (trials.held_out_tasks - len(repaired)).clip(lower=0)
        if doubts := snapshot.get("doubts"):
            notes = [*table.about(trials).get("notes", []), *doubts]
            table.describe(trials, notes=list(dict.fromkeys(notes)))
            trials["disclosed"] = (trials.disclosed + "\n").fillna("") + "\n".join(doubts)
        if whole:
            votes.attach(trials, folder)
        if whole and "gates" in snapshot:
            table.describe(trials, evidence=_evidence(trials, snapshot))


def _evidence(trials: pd.DataFrame, snapshot: Snapshot) -> dict[str, Any]:
    gates = [Gate(*one) for one in snapshot["gates"]] + list(_gates(trials, snapshot))
    gates.sort(key=lambda one: STAGES.index(one.stage))
    short = min((STAGES.index(one.stage) for one in gates if not one.met), default=len(STAGES))
    validation = {"kind": "benchmark validation", "findings": snapshot.get("validation", [])}
    if "validation_public" in snapshot:
        validation["public"] = snapshot["validation_public"]
    return {
        "stage_requested": snapshot.get("stage"),
        "stage_reached": STAGES[short - 1] if short else None,
        "kinds": [
            _counts("harness checks", list(_harness(trials))),
            validation,
            _counts("agent measurement", [*_measurement(trials), *snapshot["notes"]]),
        ],
        "size": parts.size(trials),
        "sampled": trials.task.nunique() < snapshot["tasks"],
        "gates": [one._asdict() for one in gates],
    }


def _counts(kind: str, findings: list[str]) -> dict[str, Any]:
    """Counts of trials quote nothing, so each may be published."""
    return {"kind": kind, "findings": findings, "public": [True] * len(findings)}


def _harness(trials: pd.DataFrame) -> Iterator[str]:
    states = trials.status.value_counts()
    done = int(states.reindex(table.SCORED).sum())
    subject = " on a simulated subject" if trials.simulated.any() else ""
    yield f"{done:,} of {counted(len(trials), 'planned trial')} reached an outcome{subject}."
    if faults := [f"{n:,} {name}" for name, n in states.items() if name in table.UNSCORED]:
        yield f"Without an outcome: {', '.join(faults).replace('_', ' ')}."


def _measurement(trials: pd.DataFrame) -> Iterator[str]:
    if trials.simulated.any():
        yield "None: the subject was simulated."
        return
    done = trials.loc[trials.status.isin(table.SCORED), ["model", "task", "arm", "burned"]]
    for model, own in done.groupby("model"):
        sizes = counted(own.task.nunique(), "task"), counted(own.arm.nunique(), "arm")
        yield f"{model}: {counted(len(own), 'trial')} on {sizes[0]}, in {sizes[1]}."
    if done.empty:
        yield "None: no trial has an outcome."
    elif trials.profile.iloc[0] != "full":
        yield f"The `{trials.profile.iloc[0]}` profile tries only a sample of the tasks, once."
    if burned := done.task[done.burned.fillna(False)].nunique():
        yield f"Burned: {burned:,} of {counted(done.task.nunique(), 'task')}."


def _gates(trials: pd.DataFrame, snapshot: Snapshot) -> Iterator[Gate]:
    columns = ["model", "task", "arm", "status", "score", "weight", "tier", "is_baseline"]
    done = trials.loc[trials.status.isin(table.SCORED) & ~trials.simulated, columns]
    baseline, tasks, repeats = done[done.is_baseline], snapshot["tasks"], snapshot["repeats"]
    enough = baseline.groupby(["model", "task"]).size().ge(repeats).groupby("model").sum()
    covered = int(enough.reindex(trials.model.unique(), fill_value=0).min())
    detail = f"{covered:,} of {counted(tasks, 'task')} have {counted(repeats, 'real trial')}."
    yield Gate(PILOT, "A real baseline at the declared repeats", covered == tasks, detail)
    yield _room(baseline)
    judgments = table.judgments_of(trials) if "judgment_status" in trials else None
    if judgments is not None or snapshot["statements"]:
        yield _calibration(judgments, snapshot["statements"])

    held_out = trials.loc[trials.split == "held-out", ["task", "group", "burned"]]
    held_out = held_out.drop_duplicates("task")
    burned = held_out.burned.fillna(True)  # unknown is not fresh
    yield _power(held_out[~burned], snapshot, trials.arm.nunique() - 1)
    fault = f"Burned: {some(held_out.task[burned])}." if burned.any() else None
    fault = fault if len(held_out) else "No task has `split: held-out`."
    yield gate(
        SUITE,
        "Held-out tasks that the skill was not shaped on",
        fault,
        f"{len(held_out):,} of them.",
    )
    late = None if snapshot.get("frozen_first") else "The run began before this design was frozen."
    yield gate(SUITE, "Metrics, weights and exclusions frozen before the run", late)
    spared = int((trials.status == table.NOT_NEEDED).sum())
    arms = len(trials[["model", "arm"]].drop_duplicates())
    left = max(len(trials), arms * tasks * repeats) - len(done) - spared
    pairs = 0 if judgments is None else int(judgments.status.isin(table.UNSCORED).sum())
    missing = [counted(n, noun) for n, noun in ((left, "real trial"), (pairs, "judgment")) if n]
    yield gate(SUITE, "A complete run", f"It lacks {' and '.join(missing)}." if missing else None)


def _room(baseline: pd.DataFrame) -> Gate:
    name, scored = "Room below the ceiling", baseline.dropna(subset="score")
    if scored.empty:
        detail = "No real baseline." if baseline.empty else "A preference has no ceiling."
        return Gate(PILOT, name, not baseline.empty, detail)
    cells = scored.groupby(["model", "tier", "task"])[["score", "weight"]].mean()
    cells["weight"] /= cells.weight.groupby(["model", "tier"]).transform("mean")
    totals = cells.assign(score=cells.score * cells.weight).groupby("model").sum()
    highest = float((totals.score / totals.weight).max())
    detail = f"The baseline scores {highest:.2f}; the ceiling starts at {CEILING}."
    return Gate(PILOT, name, highest < CEILING - 1e-9, detail)


def _calibration(judgments: pd.DataFrame | None, statements: bool) -> Gate:
    name = "The judge is calibrated against people's votes"
    if statements or judgments is None:
        return gate(PILOT, name, "Votes are taken on pairs, and this judge decides statements.")
    if judgments.human.isna().all():
        return gate(PILOT, name, "No votes; run `benchmaker calibrate`.")
    found = votes.agreement_in(judgments)
    return Gate(PILOT, name, found.label == "trusted", votes.in_words(found))


def _power(fresh: pd.DataFrame, snapshot: Snapshot, arms: int) -> Gate:
    name, wanted = "A sample size justified by a power estimate", snapshot.get("detect")
    if not wanted:
        return gate(SUITE, name, "Freeze with `--detect`, the least uplift that it must show.")
    units = fresh.group.nunique() + int(fresh.group.isna().sum())
    return Gate(SUITE, name, *power(units, snapshot["repeats"], arms, wanted))
