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
from benchmaker.analysis import Result, caveats, looks, uplift
from benchmaker.analysis.caveat import Caveat
from benchmaker.analysis.endings import ending_of
from benchmaker.analysis.faults import broke_down
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.pairing import scaled_weights
from benchmaker.analysis.steps import COLLAPSE_LEVEL, collapsed
from benchmaker.analysis.verdicts import LEAST_COVERAGE
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.report.files import read_json
from benchmaker.runner import ledger
from benchmaker.runner.export import read_run
from benchmaker.table import copies
from benchmaker.table.concealing import concealed
from benchmaker.table.records import tuples
from benchmaker.words import by_metric, counted, on_model, points, shortened

FILE, FORMAT = "ablation.json", 1
MIXED_RUN = "sections"  # the folder of the trials that had some of the sections
_WORST_LOSS = 3  # times the smallest effect: what a confirmed trim's interval may still allow
_MOST_NAMED = 8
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

    @cached_property
    def marked_trials(self) -> pd.DataFrame:
        """With a `draw` for each trial, which the copies of one reply to one mixture share."""
        mixtures = self.given.groupby(list(self.given)).ngroup().astype("str")
        cells = self.trials.assign(task=self.trials.task_identity, arm=mixtures)
        draws = copies.marked(cells).draw.fillna(-1 - cells.index.to_series())
        return self.trials.assign(draw=cells.groupby(["model", "task", "arm", draws]).ngroup())

    def _effects(self, trials: pd.DataFrame) -> pd.DataFrame:
        level = effects.FALSE_FINDS / looks.strictness(trials.look.nunique())

        def labelled(score: pd.Series) -> pd.DataFrame:
            seen = self.observed(trials.assign(score=score))
            return effects.effects(seen, self.smallest_effect, level)

        found = labelled(trials.score)
        if trials.score[~trials.demands_nothing.fillna(False)].notna().mean() < LEAST_COVERAGE:
            return found.assign(label="withheld")
        doubted = pd.Series(False, found.index)
        # A section can win by turning wrong answers into faults, which are then tried again. It
        # can win or lose by how often replies reach the token limit.
        for marked, score in ((broke_down(trials), 0), (ending_of(trials) == "truncated", 1)):
            if marked.any():
                overturned = labelled(trials.score.mask(marked, score)).label != found.label
                doubted |= self._bring(trials, marked) & overturned
        for name in sorted(trials.served_model.dropna().unique())[1:]:
            doubted |= self._bring(trials, trials.served_model == name)
        return found.assign(label=found.label.mask(doubted & found.label.isin(_FOUND), "withheld"))

    def _bring(self, trials: pd.DataFrame, marked: pd.Series) -> pd.Series:
        """For each section, whether the marked trials go with it beyond chance."""
        as_scores = self.observed(trials.assign(score=marked.astype(float)))
        return effects.effects(as_scores).p_value <= ALPHA

    def observed(self, trials: pd.DataFrame) -> effects.Observed:
        scored = trials[trials.score.notna()]
        draws = self.marked_trials.draw[scored.index]
        scored = scored.assign(score=scored.score.groupby(draws).transform("mean"))
        scored = scored[~draws.duplicated()]
        tasks = scored.groupby("task")[["weight", "tier"]].first().fillna({"weight": 1})
        number = tasks.index.get_indexer(pd.Index(scored.task))
        weight = scaled_weights(tasks.weight.to_numpy(), tasks.tier)[number]
        given = self.given.loc[scored.index].to_numpy()
        return effects.Observed(given, scored.score.to_numpy(), number, weight)

    def to_keep(self) -> tuple[list[int], dict[int, str]]:
        """The sections that any model needs, and why, where their effects do not show it."""
        kept, why, guards = set[int](), dict[int, str](), dict[int, str]()
        for model, trials in self.trials.groupby("model"):
            found = self.sections[self.sections.model == model].reset_index(drop=True)
            useful = effects.worth_keeping(found)
            spare = effects.stand_ins(self.observed(trials), useful, self.parts.tokens.tolist())
            kept |= {*useful, *found.index[found.label == "withheld"]} - spare.keys()
            why |= {n: f"adds nothing beside “{self.parts.section[o]}”" for n, o in spare.items()}
            is_safe = (1 - trials.critical_failure.astype(float)).where(trials.score.notna())
            for reason, figure in (
                ("it raises adherence", trials.adherence),
                ("it prevents critical failures", is_safe),
            ):
                if figure.nunique() > 1:
                    seen = self.observed(trials.assign(score=figure))
                    guards |= dict.fromkeys(effects.worth_keeping(effects.effects(seen)), reason)
        why = {number: text for number, text in why.items() if number not in kept}
        return sorted(kept | guards.keys()), why | guards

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
                own = self.trials[self.trials.model == model]
                if cut := int((ending_of(own) == "truncated").sum()):
                    line += f" Truncated replies ({cut:,} of {len(own):,}) or failed trials"
                else:
                    line += " Missing or failed trials"
                line += f" leave {withheld} with no verdict."
            if rest := len(rows) - helps - hurts - withheld:
                reach = 100 * (rows.high - rows.low).median() * 0.7  # found four times in five
                missed = f"an effect under about {reach:.0f} points is easily missed"
                if np.isnan(reach):
                    missed = "so few trials can show no effect of any size"
                line += (
                    f" No effect showed for {rest} on these tasks. They may still be of use: "
                    f"no task may call for them, and {missed}."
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
        without, loss = f"Without {self._deleted()}, the text would have {fewer}.", _loss(rows)
        reason = self._fault_of(rows) or _collapse_in(fresh)
        unseen = self._held_out(fresh)
        if not reason and unseen is not None and not self._holds(unseen):
            reason = f"on the held-out tasks it could be worse by {_loss(unseen):.1f} points"
        confirmed = not reason and self._holds(rows)
        moved = f"On fresh trials it scored {points(worst.uplift)} points against the whole"
        moved += by_metric(worst.metric)
        if confirmed:
            bound = f"no worse by more than {loss:.1f} points" if loss >= 0.05 else "no worse"
            said = (
                f"The trim is confirmed: you can delete {self._deleted()}. The trimmed text has "
                f"{fewer}, and on these tasks it is {bound}. {moved}."
            )
            if unseen is not None:
                tasks = counted(unseen.tasks.max(), "held-out task")
                said += f" That holds on the {tasks} too, which had no part in choosing it."
        elif reason:
            said = f"The trim is not confirmed, because {reason}. {without}"
        else:
            said = (
                f"The trim is not confirmed. {moved}, and could be worse by {loss:.1f} points. "
                f"{without}"
            )
        if not self.trim["kept"]:
            said += " No section showed a gain, so next to nothing is left of it."
        return figures | {"confirmed": confirmed, "worse_by_at_most": loss / 100, "sentence": said}

    def caveats(self, fresh: Result | None) -> list[Caveat]:
        """Of the trials that chose the sections, and then of the fresh ones."""
        # They leave out the held-out tasks on purpose.
        mixed = self.marked_trials.assign(benchmark_tasks=None)
        parts = {"Choosing the sections": caveats.of_trials(mixed)}
        parts["Fresh trials"] = fresh.caveats if fresh else []
        return [Caveat(one.kind, f"{name}: {one}") for name, of in parts.items() for one in of]

    def _deleted(self) -> str:
        names = self.parts.section.drop(self.trim["kept"])
        named = [f"“{shortened(name, 60)}”" for name in names[:_MOST_NAMED]]
        named += [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
        return " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))

    def _holds(self, rows: pd.DataFrame) -> bool:
        return bool(
            not rows.fixed_verdict.isin(["hurts", "withheld"]).any()
            and rows.uplift.min() >= -self.smallest_effect
            and rows.fixed_low.min() >= -_WORST_LOSS * self.smallest_effect
        )

    def _fault_of(self, rows: pd.DataFrame) -> str:
        """A clause, where the trim fails whatever its score."""
        for row in tuples(rows):
            if row.riskier or row.critical_rate > row.baseline_critical_rate == 0:
                rates = (
                    f"{row.critical_rate:.1%} of trials, against {row.baseline_critical_rate:.1%}"
                )
                return f"it has critical failures in {rates} for the whole"
            if row.truncation:
                return f"truncation could explain its score: {row.truncation}"
        return str(max(rows.fixed_reason))

    def _held_out(self, fresh: Result) -> pd.DataFrame | None:
        """The comparisons on the held-out tasks that no choice was made on, if there are any."""
        trials = fresh.trials
        chose = trials.task_identity.isin(self.trials.task_identity)
        unseen = trials[table.is_held_out(trials.split) & ~chose]
        return uplift(unseen, fresh.baseline).comparisons if len(unseen) else None


def _collapse_in(fresh: Result) -> str:
    """A clause, where the shorter text loses single tasks outright."""
    pairings = [pairing for pairing in fresh.pairings if pairing.arm.name == TRIMMED]
    tasks = sum(
        int(collapsed(one.strata, COLLAPSE_LEVEL / len(pairings)).sum()) for one in pairings
    )
    return f"{counted(tasks, 'task')} collapsed without the other sections" if tasks else ""


def _loss(rows: pd.DataFrame) -> float:
    """In points, the most by which the shorter text could be worse."""
    return float(np.maximum(-100 * rows.fixed_low.min(skipna=False), 0))


def read(folder: Path, smallest_effect: float | None = None) -> Findings:
    if not (saved := read_json(folder / FILE)):
        raise BadInput(f"{folder}: holds no ablation; make one with `benchmaker ablate`.")
    trials = table.conform(read_run(folder / MIXED_RUN))
    return Findings(
        trials, pd.DataFrame(saved["sections"]), saved["trim"], smallest_effect or SMALLEST_EFFECT
    )


def has_fresh_trials(folder: Path) -> bool:
    if not (folder / ledger.FILE).exists():
        return False
    with ledger.reading(folder, checked=False) as fresh:
        return fresh.trials.count() > 0


def fresh_trials(folder: Path, name: str | None = None) -> pd.DataFrame | None:
    """Those of the shorter text and the whole, once they have begun."""
    if not has_fresh_trials(folder):
        return None
    trials = concealed(read_run(folder))
    if name:
        table.describe(trials, name=str(name))
    return trials


def save(folder: Path, **parts: Any) -> None:
    """Set some of `sections`, `trim` and `version`."""
    saving.write(folder / FILE, json.dumps(read_json(folder / FILE) | {"format": FORMAT, **parts}))
