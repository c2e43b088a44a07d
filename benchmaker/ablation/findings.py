"""What an ablation found: a row for each section, what to keep, and how the shorter text did."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmaker import saving, table
from benchmaker.ablation import effects, plans
from benchmaker.ablation.plans import TRIMMED
from benchmaker.analysis import Result
from benchmaker.analysis.faults import broke_down
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.pairing import with_scaled_weights
from benchmaker.analysis.verdicts import LEAST_COVERAGE
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.report.files import read_json
from benchmaker.runner import ledger
from benchmaker.runner.export import read_run
from benchmaker.words import counted, on_model, points

FILE, FORMAT = "ablation.json", 1
MIXED_RUN = "sections"  # the folder of the trials that had some of the sections
_WORST_LOSS = 3  # times the smallest effect: what a confirmed trim's interval may still allow
_FOUND = ["helps", "hurts"]


@dataclass(frozen=True)
class Findings:
    trials: pd.DataFrame  # those that had some of the sections
    parts: pd.DataFrame  # section, file, text and tokens
    trim: dict[str, Any]  # `kept`, `why` and `tokens`; empty until every trial has ended
    smallest_effect: float = SMALLEST_EFFECT

    @cached_property
    def given(self) -> pd.DataFrame:
        """For each trial, whether it had each section."""
        rows = np.zeros((len(self.trials), len(self.parts)), bool)
        repeats = self.trials["repeat"].to_numpy(int)
        for task, members in self.trials.groupby("task").indices.items():
            drawn = plans.sections_given(str(task), len(self.parts), repeats.max())
            rows[members] = drawn[repeats[members] - 1]
        return pd.DataFrame(rows, self.trials.index, self.parts.section)

    @cached_property
    def sections(self) -> pd.DataFrame:
        """A row for each model and section: its tokens, effect, low, high, q_value and label."""
        known = self.parts[["section", "file", "tokens"]]
        frames = [
            known.assign(model=model).join(self._effects(trials))
            for model, trials in self.trials.groupby("model")
        ]
        found = pd.concat(frames).rename_axis("number").reset_index()
        if self.trim:
            found["kept"] = found.number.isin(self.trim["kept"])
            found["why"] = found.number.astype(str).map(self.trim["why"]).astype("str")
        return found

    def _effects(self, trials: pd.DataFrame) -> pd.DataFrame:
        found = effects.effects(self.observed(trials), self.smallest_effect)
        if trials.score.notna().mean() < LEAST_COVERAGE:
            return found.assign(label="withheld")
        doubted = pd.Series(False, found.index)
        if (broken := broke_down(trials)).any():
            # A section can win by turning wrong answers into faults, which are then tried again.
            strict = self.observed(trials.assign(score=trials.score.mask(broken, 0)))
            doubted |= self._bring(trials, broken) & (effects.effects(strict).label != found.label)
        for name in sorted(trials.served_model.dropna().unique())[1:]:
            doubted |= self._bring(trials, trials.served_model == name)
        return found.assign(label=found.label.mask(doubted & found.label.isin(_FOUND), "withheld"))

    def _bring(self, trials: pd.DataFrame, marked: pd.Series) -> pd.Series:
        """For each section, whether the marked trials go with it beyond chance."""
        as_scores = self.observed(trials.assign(score=marked.astype(float)))
        return effects.effects(as_scores).p_value <= ALPHA

    def observed(self, trials: pd.DataFrame) -> effects.Observed:
        scored = trials[trials.score.notna()]
        tasks = scored.groupby("task")[["weight", "tier"]].first().fillna({"weight": 1})
        number = tasks.index.get_indexer(pd.Index(scored.task))
        weight = with_scaled_weights(tasks).weight.to_numpy()[number]
        given = self.given.loc[scored.index].to_numpy()
        return effects.Observed(given, scored.score.to_numpy(), number, weight)

    def to_keep(self) -> tuple[list[int], dict[int, str]]:
        """The sections that any model needs, and why others that help are not among them."""
        kept, why = set[int](), dict[int, str]()
        for model, trials in self.trials.groupby("model"):
            found = self.sections[self.sections.model == model].reset_index(drop=True)
            useful = effects.worth_keeping(found)
            spare = effects.stand_ins(self.observed(trials), useful, self.parts.tokens.tolist())
            kept |= {*useful, *found.index[found.label == "withheld"]} - spare.keys()
            why |= {n: f"adds nothing beside “{self.parts.section[o]}”" for n, o in spare.items()}
        return sorted(kept), {number: text for number, text in why.items() if number not in kept}

    def sentences(self) -> list[str]:
        """What the sections showed, for each model."""
        lines = []
        for model, rows in self.sections.groupby("model"):
            counts = rows.label.value_counts()
            helps, hurts, withheld = (int(counts.get(word, 0)) for word in [*_FOUND, "withheld"])
            line = f"Of {counted(len(rows), 'section')}{on_model(str(model))}, "
            line += f"{helps} {'helps' if helps == 1 else 'help'} and "
            line += f"{hurts} {'hurts' if hurts == 1 else 'hurt'}."
            if withheld:
                line += f" Missing or failed trials leave {withheld} with no verdict."
            if rest := len(rows) - helps - hurts - withheld:
                reach = 100 * (rows.high - rows.low).median() * 0.7  # found four times in five
                line += (
                    f" No effect showed for {rest} on these tasks. They may still be of use: "
                    f"no task may call for them, and an effect under about {reach:.0f} points is "
                    "easily missed."
                )
            lines.append(line)
        return lines

    def outcome(self, fresh: Result | None) -> dict[str, Any]:
        """Whether the shorter text held up on fresh trials: the figures, and a sentence."""
        if not self.trim or fresh is None:
            said = "Nothing is trimmed yet, as some trials have no outcome. Run it again to resume."
            return {"confirmed": False, "sentence": said}
        whole, short = self.trim["tokens"]
        figures = {"tokens": whole, "trimmed_tokens": short, "tokens_saved": whole - short}
        rows = fresh.comparisons[fresh.comparisons.arm == TRIMMED]
        if rows.empty:
            said = "Every section earns its place, so there is nothing to trim."
            return figures | {"confirmed": False, "sentence": said}
        worst = rows.sort_values("fixed_low", na_position="first").iloc[0]
        fewer = f"{whole - short:,} tokens fewer ({(whole - short) / whole:.0%} of {whole:,})"
        loss = max(-100 * worst.fixed_low, 0)
        confirmed = bool(
            not rows.fixed_verdict.isin(["hurts", "withheld"]).any()
            and rows.uplift.min() >= -self.smallest_effect
            and worst.fixed_low >= -_WORST_LOSS * self.smallest_effect
        )
        moved = f"On fresh trials it scored {points(worst.uplift)} points against the whole"
        if confirmed:
            bound = f"no worse by more than {loss:.1f} points" if loss >= 0.05 else "no worse"
            said = f"The trimmed text has {fewer}, and on these tasks it is {bound}. {moved}."
        elif reason := max(rows.fixed_reason):
            said = f"The trim is not confirmed, because {reason}. It would have {fewer}."
        else:
            said = (
                f"The trim is not confirmed. {moved}, and could be worse by {loss:.1f} points. It "
                f"would have {fewer}."
            )
        if not self.trim["kept"]:
            said += " No section showed a gain, so next to nothing is left of it."
        return figures | {"confirmed": confirmed, "worse_by_at_most": loss / 100, "sentence": said}


def read(folder: Path, smallest_effect: float | None = None) -> Findings:
    if not (saved := read_json(folder / FILE)):
        raise BadInput(f"{folder}: holds no ablation; make one with `benchmaker ablate`.")
    trials = table.conform(read_run(folder / MIXED_RUN))
    return Findings(
        trials, pd.DataFrame(saved["sections"]), saved["trim"], smallest_effect or SMALLEST_EFFECT
    )


def fresh_trials(folder: Path, name: str | None = None) -> pd.DataFrame | None:
    """Those of the shorter text and the whole, once they have begun."""
    if not (folder / ledger.FILE).exists():
        return None
    trials = read_run(folder)
    if name:
        table.describe(trials, name=str(name))
    return trials


def save(folder: Path, sections: list[dict[str, Any]], trim: dict[str, Any]) -> None:
    saving.write(folder / FILE, json.dumps({"format": FORMAT, "sections": sections, "trim": trim}))
