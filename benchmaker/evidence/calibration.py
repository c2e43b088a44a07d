"""A run's judged pairs as a voter must see them: blind, shuffled, and with no verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmaker import table
from benchmaker.analysis import Agreement, agreement
from benchmaker.errors import BadInput
from benchmaker.evidence import votes
from benchmaker.evidence.stages import add_evidence
from benchmaker.evidence.votes import PAIR, Vote, Votes
from benchmaker.importers.options import Options
from benchmaker.importers.own_results.columns import key
from benchmaker.importers.rows import Layout, read_table
from benchmaker.runner.export import read_trials
from benchmaker.runner.ledger import Ledger, reading
from benchmaker.spec.identity import identity
from benchmaker.table.concealing import is_concealed
from benchmaker.words import some

_TIES = {"tie", "tied", "draw", "equal", "same", "both", "neither", "="}
_COLUMNS = {"pair": "pair", "pairid": "pair", "vote": "vote", "human": "vote", "winner": "vote"}


class Pair(NamedTuple):
    name: str
    said: Sequence[str]  # by the user
    guidance: str
    a: Sequence[str]
    b: Sequence[str]


class Calibration:
    def __init__(self, run: Path | str) -> None:
        self.run = Path(run)
        with reading(self.run) as ledger:
            trials = read_trials(ledger, texts=False)
            every = table.judgments_of(trials)
            if ledger.get("simulated") or every.preference.isna().all():
                raise BadInput(
                    f"{run}: no real judge has compared answers there, so none to vote on."
                )
            self._judged = every.set_axis(votes.pair_names(trials, every)).dropna(
                subset="preference"
            )
            add_evidence(trials, [self.run], whole=False)
            shown = ~self._judged.task.isin(trials.task[is_concealed(trials)])
            pairs = _pairs(ledger, trials, self._judged[shown])
        self.pairs = sorted(pairs, key=lambda pair: pair.name)  # names are hashes

    @property
    def cast(self) -> dict[str, Vote]:
        return (Votes.read(self.run) or Votes()).votes

    def vote(self, choices: Mapping[str, str]) -> None:
        """Save votes by the pairs' names: A, B, tie, arm or baseline."""
        with Votes.editing(self.run) as saved:
            saved.votes |= {name: self._meaning(name, choice) for name, choice in choices.items()}

    def choice_on(self, name: str) -> str | None:
        """The saved vote as its voter saw it: A, B or tie."""
        vote = self.cast.get(name)
        if vote in (None, "tie"):
            return vote
        return "A" if (vote == "arm") == _arm_is_a(name) else "B"

    def _meaning(self, name: str, choice: str) -> Vote:
        row, choice = self._judged.loc[name], choice.strip().casefold()
        sides: list[Vote] = ["arm", "baseline"] if _arm_is_a(name) else ["baseline", "arm"]
        meanings: dict[str, Vote] = {
            str(row.arm).casefold(): "arm",
            str(row.baseline).casefold(): "baseline",
            **dict.fromkeys(_TIES, "tie"),
            **{side: side for side in sides},
            **dict(zip("ab", sides, strict=True)),
        }
        if (meant := meanings.get(choice.removeprefix("answer").strip(" _."))) is None:
            raise BadInput(f"`{choice[:40]}` is no vote; write A, B, tie, arm or baseline.")
        return meant

    def agreement(self) -> Agreement:
        return votes.agreement_in(self._judged.assign(human=self._judged.index.map(self.cast)))

    def as_data(self) -> dict[str, object]:
        return {"pairs": len(self.pairs), **asdict(self.agreement())}

    def write_sheet(self, path: Path) -> None:
        """For voting in a spreadsheet."""
        if path.exists():
            raise BadInput(f"{path} is there already, and may hold votes; choose another name.")
        rows = [
            (p.name, None, "\n\n".join(p.said), p.guidance, "\n\n".join(p.a), "\n\n".join(p.b))
            for p in self.pairs
        ]
        columns = ["pair", "vote", "request", "guidance", "answer A", "answer B"]
        table.write_csv(pd.DataFrame(rows, columns=columns), path)

    def read_votes(self, path: Path | str, encoding: str = "utf-8-sig") -> int:
        """From a filled-in sheet, or a table that names each pair by its task and repeat."""
        given = _read(path, encoding, _COLUMNS | {name: name for name in PAIR})
        if "vote" not in given or not {"pair", "task"} & set(given.columns):
            raise BadInput(f"{path}: needs the columns `pair` and `vote`, or `task` and `vote`.")
        by = ["pair"] if "pair" in given else [name for name in PAIR if name in given]
        known: dict[tuple[str, ...], list[str]] = {}
        for name, *row in self._judged.assign(pair=self._judged.index)[by].itertuples():
            known.setdefault(tuple(map(_plain, row)), []).append(name)
        found: dict[str, str] = {}
        for number, vote, *row in given.dropna(subset="vote")[["vote", *by]].itertuples():
            try:
                name = self._only(known.get(tuple(map(_plain, row)), []), by, vote)
                if found.setdefault(name, meant := self._meaning(name, vote)) != meant:
                    raise BadInput("an earlier row votes otherwise on this pair; keep one.")
            except BadInput as error:
                raise BadInput(f"{path}, row {number}: {error}") from None
        if not found:
            raise BadInput(f"{path}: has no votes; write A, B or tie in its `vote` column.")
        self.vote(found)
        return len(found)

    def _only(self, names: list[str], by: list[str], vote: str) -> str:
        if not names:
            raise BadInput(f"no judged pair of {self.run} has this {', '.join(by)}.")
        if len(names) > 1:
            raise BadInput(f"several pairs fit; add {some([c for c in PAIR if c not in by])}.")
        if by != ["pair"] and _plain(vote) in ("a", "b"):
            raise BadInput(
                "without the sheet's `pair`, A and B mean nothing; write arm or baseline."
            )
        return names[0]


def agreement_of_table(
    path: Path | str, by: Sequence[str] = ("judge",), encoding: str = "utf-8-sig"
) -> pd.DataFrame:
    """For verdicts from elsewhere: a table with the columns `verdict` and `human`."""
    wanted = {"human": "human", "vote": "human", "verdict": "verdict"}
    given = _read(path, encoding, wanted | {key(name): name for name in by})
    if not {"verdict", "human"} <= set(given.columns):
        raise BadInput(f"{path}: needs the columns `verdict` and `human`, or name its run too.")
    by = [name for name in by if name in given]
    labels = given[["verdict", "human"]].map(_plain, na_action="ignore")
    groups = labels.groupby([given[name] for name in by], dropna=False) if by else [((), labels)]
    return pd.DataFrame(
        dict(zip(by, names, strict=True)) | vars(agreement(rows.verdict, rows.human))
        for names, rows in groups
    )


def _read(path: Path | str, encoding: str, names: Mapping[str, str]) -> pd.DataFrame:
    encoding = Options.of({"encoding": encoding}).encoding  # checks the name
    given = read_table(Path(path), Layout(likely=names, encoding=encoding))
    given = given.rename(columns=key).filter(list(names)).rename(columns=names)
    given = given.mask(given.apply(lambda column: column.str.strip()) == "")
    if given.columns.has_duplicates:
        twice = given.columns[given.columns.duplicated()][0]
        raise BadInput(f"{path}: two columns could be the `{twice}`; rename one.")
    return given


def _plain(cell: object) -> str:
    return str(cell).strip().casefold().removeprefix("'").removesuffix(".0")


def _arm_is_a(name: str) -> bool:
    return int(identity("side", name), 16) % 2 == 0


def _pairs(ledger: Ledger, trials: pd.DataFrame, judged: pd.DataFrame) -> list[Pair]:
    said: dict[int, list[str]] = {}
    for trial, step, answer in ledger.attempts.subjects_answers():
        # A revision replaces the answer that was sent back, so that no panel shows.
        earlier = said.get(trial, [])
        said[trial] = [*(earlier[:-1] if step.startswith("revision") else earlier), answer]
    numbers = {tuple(row): number for number, *row in trials[PAIR].itertuples()}
    prompts, briefs = dict(zip(trials.task, trials.prompt, strict=True)), ledger.get("briefs", {})
    pairs = []
    for name, *place, arm, baseline in judged[[*PAIR, "baseline"]].itertuples():
        brief = briefs.get(place[1], {"messages": [prompts[place[1]]]})
        lines = [f"Standing instructions: {brief['system']}"] if brief.get("system") else []
        lines += [
            "{name} (weight {weight:g}): {description}".format(**dimension).strip()
            for dimension in brief.get("dimensions", ())
        ]
        guidance = "\n".join([*lines, brief.get("rubric") or ""]).strip()
        sides = (arm, baseline) if _arm_is_a(name) else (baseline, arm)
        answers = (said[numbers[*place, side]] for side in sides)
        pairs.append(Pair(name, brief["messages"], guidance, *answers))
    return pairs
