"""A triggers run as two tables: its trials, and what each skill did in each of them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers import results
from benchmaker.report import files, privacy
from benchmaker.runner.export import read_trials
from benchmaker.runner.ledger import FILE, reading
from benchmaker.saving import refuse_newer
from benchmaker.table.concealing import concealed, is_concealed
from benchmaker.table.records import tuples

FORMAT = 1
KEY = "triggers"  # in the ledger, and in summary.json
CSV = "triggers.csv"
_COLUMNS = {
    **dict.fromkeys(["model", "arm", "task"], "str"),
    "repeat": "Int64",
    **dict.fromkeys(["query", "skill"], "str"),
    **dict.fromkeys(["should", "fired"], "boolean"),
}


@dataclass(frozen=True)
class TriggerRun:
    """`trials` is the usual table, with a query as a task and a version as an arm.

    `decisions` has a row for each trial, and each skill that has a label there or that fired:
        model, arm, task, repeat, query, skill
        should      empty where the queries do not say
        fired       empty where the trial has no outcome
    """

    trials: pd.DataFrame
    decisions: pd.DataFrame
    descriptions: dict[str, dict[str, str]]  # by version and skill
    notes: list[str]

    def public(self, *, transcripts: bool = True) -> "TriggerRun":
        """Without keys and local paths; without `transcripts`, with no query's text either."""
        trials = privacy.public(self.trials, transcripts=False)
        shows = (
            "This copy shows the queries that are not held out."
            if transcripts
            else privacy.SHOWS_NOTHING
        )
        table.describe(trials, shows=shows, shows_texts=transcripts)
        own, names = self.decisions, privacy.public_name
        tasks = own.task.map(dict(zip(self.trials.task, trials.task, strict=True)))
        texts = own["query"].map({text: privacy.scrub(text) for text in set(own["query"])})
        texts = texts.mask(own.task.isin(self.trials.task[privacy.is_private(self.trials)]), tasks)
        models = own.model.map({name: names(name) for name in set(own.model)})
        descriptions = {
            version: {skill: privacy.scrub(text) for skill, text in of.items()}
            for version, of in self.descriptions.items()
        }
        decisions = own.assign(model=models, task=tasks, query=texts if transcripts else tasks)
        notes = list(map(privacy.scrub, self.notes))
        return replace(
            self, trials=trials, decisions=decisions, descriptions=descriptions, notes=notes
        )


def read(folder: Path | str) -> TriggerRun:
    """From the ledger, or from the tables of a published copy."""
    if files.kind_of(folder := Path(folder)) != "triggers":
        raise BadInput(f"{folder} holds no triggers run; make one with `benchmaker triggers`.")
    if not (folder / FILE).is_file():
        saved = pd.read_csv(folder / CSV, dtype=_COLUMNS, keep_default_na=False, na_values="")
        descriptions = files.last_summary(folder).get("descriptions", {})
        return TriggerRun(results.load([folder]), table.unescape(saved), descriptions, [])
    with reading(folder) as ledger:
        record, trials = ledger.get(KEY), read_trials(ledger).reset_index(drop=True)
    refuse_newer("This run", record["format"], FORMAT)
    table.describe(trials, source="a run of `benchmaker triggers`")
    decisions = _decisions(trials, record["labels"])
    hidden = decisions.task.isin(trials.task[is_concealed(trials)])
    decisions["query"] = decisions["query"].mask(hidden, decisions.task)
    return TriggerRun(concealed(trials), decisions, record["descriptions"], record["notes"])


def _decisions(trials: pd.DataFrame, labels: dict[str, dict[str, bool]]) -> pd.DataFrame:
    rows = []
    for trial in tuples(trials):
        fired = None if pd.isna(trial.score) else json.loads(json.loads(trial.checks)[0]["detail"])
        names = trial.model, trial.arm, trial.task, trial.repeat, trial.prompt
        for skill, should in (dict.fromkeys(fired or ()) | labels.get(trial.task, {})).items():
            rows.append((*names, skill, should, None if fired is None else skill in fired))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
