"""People's votes on a run's judged pairs, and how far the judge agrees with them."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd
from pydantic import Field

from benchmaker import table
from benchmaker.evidence.records import Record
from benchmaker.spec.identity import identity
from benchmaker.words import counted

if TYPE_CHECKING:
    from benchmaker.analysis import Agreement

Vote = Literal["arm", "baseline", "tie"]
PAIR = ["model", "task", "repeat", "arm"]

_MEANINGS = {
    "trusted": "the judge is trusted",
    "doubtful": "the judge is doubtful; 0.6 or more is trusted",
    "needs-repair": "the judge needs repair",
    "uncalibrated": "the judge is uncalibrated",
}


class Votes(Record):
    file = "votes.json"
    votes: dict[str, Vote] = Field(default_factory=dict)  # by the pair's name


def pair_names(trials: pd.DataFrame, judgments: pd.DataFrame) -> list[str]:
    """A name tells nothing of the arm, and belongs to one run."""
    began, rows = table.about(trials).get("started"), judgments[PAIR].astype(str).to_numpy()
    return ["p" + identity(began, *row)[:12] for row in rows]


def attach(trials: pd.DataFrame, run: Path) -> None:
    if (cast := Votes.read(run)) and len(judgments := table.judgments_of(trials)):
        human = [cast.votes.get(name) for name in pair_names(trials, judgments)]
        table.attach_judgments(trials, judgments.assign(human=pd.Series(human, dtype="str")))


def agreement_in(judgments: pd.DataFrame) -> "Agreement":
    from benchmaker.analysis import agreement

    said = judgments.preference.map({1: "arm", 0.5: "tie", 0: "baseline"})
    return agreement(said, judgments.human)


def in_words(found: "Agreement") -> str:
    from benchmaker.analysis.judging import FEWEST_VOTES

    if not found.votes:
        return "No votes yet, so the judge is uncalibrated."
    agreed = f"The judge agrees with {found.agreed:,} of {counted(found.votes, 'vote')}."
    kappa = f"Cohen's kappa is {found.kappa:.2f} (95% interval {found.low:.2f} to {found.high:.2f})"
    if pd.isna(found.kappa):
        kappa = "With one answer throughout, kappa is undefined"
    few = f", as it takes {FEWEST_VOTES} votes" if found.votes < FEWEST_VOTES else ""
    return f"{agreed} {kappa}: {_MEANINGS[found.label]}{few}."
