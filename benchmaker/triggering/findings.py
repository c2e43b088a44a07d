"""All that a triggers run shows, as frames and in words, and the files that keep it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.analysis import Result
from benchmaker.analysis.caveat import Caveat, as_json
from benchmaker.analysis.caveats import of_trials
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.report import files
from benchmaker.table.records import records
from benchmaker.triggering import figures
from benchmaker.triggering.figures import NONE, VERSION
from benchmaker.triggering.tables import CSV, KEY, TriggerRun
from benchmaker.words import counted, shortened, some

_MOST_NAMED = 5
# What an ordinary comparison would warn of, and here is the very thing that is measured.
_EXPECTED = ("activation", "cost-unknown")


@dataclass(frozen=True)
class Findings:
    """The frames are described in `benchmaker.triggering.figures`."""

    run: TriggerRun

    @cached_property
    def rates(self) -> pd.DataFrame:
        return figures.rates(self.run.decisions)

    @cached_property
    def mistakes(self) -> pd.DataFrame:
        trials, found = self.run.trials, figures.mistakes(self.run.decisions)
        hidden = trials.task[trials.concealed.fillna(False)]
        return found[~found.task.isin(hidden)].reset_index(drop=True)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        return figures.confusion(self.run.decisions)

    @cached_property
    def comparison(self) -> Result | None:
        return figures.compare(self.run.trials, self.run.decisions)

    @cached_property
    def skills(self) -> list[str]:
        return sorted({name for of in self.run.descriptions.values() for name in of})

    @cached_property
    def held_out(self) -> "Findings | None":
        """Of the held-out queries alone, where there are others too."""
        trials, decisions = self.run.trials, self.run.decisions
        kept = trials[table.is_held_out(trials.split) & ~trials.burned.fillna(False)]
        if not 0 < len(kept) < len(trials):
            return None
        decisions = decisions[decisions.task.isin(kept.task)]
        return Findings(replace(self.run, trials=kept, decisions=decisions))

    @cached_property
    def sentences(self) -> list[str]:
        """One for each model and version."""
        said = []
        for model, arm in self.rates[VERSION].drop_duplicates().itertuples(index=False):
            whose = f"On {model}" + (f", in {arm}" if self.run.trials.arm.nunique() > 1 else "")
            said.append(f"{whose}, {self._of_version(model, arm)}")
            if self.held_out:
                said[-1] += (
                    f" On the held-out queries alone, {self.held_out._of_version(model, arm)}"
                )
        return said

    def _of_version(self, model: str, arm: str) -> str:
        rates = self.rates[(self.rates.model == model) & (self.rates.arm == arm)]
        no_recall = (rates.queries > 0) & rates.recall.isna()
        lost = rates.skill[no_recall | ((rates.other_queries > 0) & rates.false_alarm_rate.isna())]
        unknown = f"too many calls failed to tell how often {some(lost, _MOST_NAMED)} fired."
        if len(lost) == len(rates):
            return unknown
        if len(self.skills) == 1:
            return _of_one(next(rates.itertuples()))
        return self._of_many(model, arm) + (f" But {unknown}" if len(lost) else "")

    def _of_many(self, model: object, arm: object) -> str:
        own = self.confusion[(self.confusion.model == model) & (self.confusion.arm == arm)]
        meant, rest = own[own.meant_for != NONE], own[own.meant_for == NONE]
        parts = []
        if due := meant.drop_duplicates("meant_for").n.sum():
            right = meant.trials[meant.fired == meant.meant_for].sum()
            parts.append(f"the right skill fired in {right:,} of {counted(due, 'trial')}")
        if len(rest):
            wrong = rest.n.iloc[0] - rest.trials[rest.fired == NONE].sum()
            parts.append(
                f"a skill fired in {wrong:,} of {counted(rest.n.iloc[0], 'trial')} that it "
                "should have left alone"
            )
        stolen = meant[(meant.fired != meant.meant_for) & (meant.fired != NONE)]
        worst = "".join(
            f" The worst mix-up: {row.fired} fired in {row.trials:,} of the {row.n:,} trials meant "
            f"for {row.meant_for}."
            for row in stolen.nlargest(1, ["trials", "share"]).itertuples()
        )
        return f"{', and '.join(parts)}.{worst}"

    @cached_property
    def verdicts(self) -> list[str]:
        """The usual two lines for each comparison of versions."""
        said = self.comparison.sentences if self.comparison else []
        return list(map(_of_queries, said))

    @cached_property
    def caveats(self) -> list[Caveat]:
        alone = (
            one for one in of_trials(figures.as_decided(self.run.trials)) if one.kind != "missing"
        )
        compared = self.comparison.caveats if self.comparison else alone
        found = [
            *self._own_caveats(),
            *(Caveat(c.kind, _of_queries(c)) for c in compared if c.kind not in _EXPECTED),
        ]
        return list(dict.fromkeys(found))

    def _own_caveats(self) -> Iterator[Caveat]:
        trials, decisions = self.run.trials, self.run.decisions
        if unscored := int(trials.score.isna().sum()):
            errors = trials.get("error", pd.Series(dtype="str")).dropna()
            why = (
                f" The commonest error: {shortened(errors.mode()[0], 200)}." if len(errors) else ""
            )
            share = f"{unscored:,} of {counted(len(trials), 'trial')}"
            yield Caveat("missing", f"No decision is known for {share}.{why}")
        yield from (Caveat("setup", note) for note in self.run.notes)
        for should, lack in (
            (True, "No query should fire {}, so recall and precision are unknown there."),
            (
                False,
                "No query should be left alone by {}, so firing on everything would look perfect.",
            ),
        ):
            labelled = set(decisions.skill[(decisions.should == should).fillna(False)])
            if names := [name for name in self.skills if name not in labelled]:
                yield Caveat("one-sided", lack.format(some(names, _MOST_NAMED)))
        for model, fired in decisions.dropna(subset="fired").groupby("model").fired.any().items():
            if not fired:
                yield Caveat(
                    "activation",
                    f"No skill ever fired on {model}. Check that the model and its server can call "
                    "tools before you blame a description.",
                )

    def summary(self) -> dict[str, Any]:
        of_versions: dict[str, Any] = {
            "simulated": False,
            "smallest_effect": SMALLEST_EFFECT,
            **{name: [] for name in ("sentences", "comparisons", "cells")},
        }
        if self.comparison:
            whole = self.comparison.summary()
            of_versions = {name: whole[name] for name in of_versions} | {"sentences": self.verdicts}
        return {
            KEY: records(self.rates),
            "held_out_triggers": records(self.held_out.rates) if self.held_out else [],
            "trigger_sentences": self.sentences,
            "mistakes": records(self.mistakes),
            "confusion": records(self.confusion),
            "descriptions": self.run.descriptions,
            **of_versions,
            **as_json(self.caveats),
            "about": dict(table.about(self.run.trials)),
        }

    def save(self, out: Path | str) -> None:
        """Write trials.csv, triggers.csv and summary.json."""
        files.refuse_foreign(out := Path(out))
        files.refuse_to_replace(out / CSV, table.FORMAT_COLUMN)
        out.mkdir(parents=True, exist_ok=True)
        table.write_csv(self.run.trials, out / "trials.csv")
        table.write_csv(self.run.decisions, out / CSV)
        files.save_summary(out, "triggers", self.summary())


def with_interval(row: Any, figure: str) -> str:
    value, low, high = (getattr(row, f"{figure}{end}") for end in ("", "_low", "_high"))
    return "unknown" if pd.isna(value) else f"{value:.0%} ({low:.0%} to {high:.0%})"


def _of_one(row: Any) -> str:
    parts = [
        f"{rate:.0%} of the time on the {_queries(number)} that it should {verb}"
        for rate, number, verb in (
            (row.recall, row.queries, "take"),
            (row.false_alarm_rate, row.other_queries, "leave alone"),
        )
        if number
    ]
    return (
        f"{row.skill} fired {', and '.join(parts)}. Recall is {with_interval(row, 'recall')}, and "
        f"precision is {with_interval(row, 'precision')}."
    )


def _of_queries(sentence: str) -> str:
    return sentence.replace(" tasks", " queries").replace(" task ", " query ")


def _queries(number: int) -> str:
    return f"{number:,} {'query' if number == 1 else 'queries'}"
