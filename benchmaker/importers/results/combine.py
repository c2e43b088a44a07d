"""Several sources -> one table, with no trial counted twice and nothing mixed that must not be."""

from itertools import combinations
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Options

_CELL = ["model", "task", "arm"]
_OUTCOME = ["score", "seconds", "cost_usd", "input_tokens", "output_tokens", "total_tokens"]
_IDENTITIES = {
    "condition_identity": (["model", "arm"], "was run under different conditions"),
    "task_identity": (["task"], "is not the same task"),
    "scorer_revision": (["task"], "was graded in different ways"),
}


def relabel(
    conditions: set[tuple[Any, str]], label: str | None, source: str, notes: list[str]
) -> dict[str, str]:
    """What `LABEL=PATH` does to the (model, arm)s in a source. Arms not returned are left out."""
    arms = sorted({arm for _, arm in conditions})
    if label is None:
        return dict(zip(arms, arms, strict=True))
    if label in arms and len(arms) > 1:
        notes.append(f"Of the arms in {source}, only {quoted([label])} was taken.")
        return {label: label}
    if len(conditions) == len({model for model, _ in conditions}):
        return dict.fromkeys(arms, label)
    return {arm: f"{label}/{arm}" for arm in arms}


def labelled(part: pd.DataFrame, label: str, source: str) -> pd.DataFrame:
    about = dict(table.about(part))
    conditions = set(part[["model", "arm"]].drop_duplicates().itertuples(index=False, name=None))
    names = relabel(conditions, label, source, about.setdefault("notes", []))
    judged = table.judgments_of(part)
    judged = judged.assign(arm=judged.arm.map(names), baseline=judged.baseline.map(names))
    about["conditions"] = {
        model: {names[arm]: found for arm, found in arms.items() if arm in names}
        for model, arms in about.get("conditions", {}).items()
    }
    arms = ("arm", "without_panel", "placebo_of")
    renamed = {name: part[name].map(names).astype("str") for name in arms}
    unchanged = all(old == new for old, new in names.items())
    part["is_baseline"] = part.is_baseline.where(pd.Series(unchanged, index=part.index))
    part = part.assign(**renamed).dropna(subset="arm").reset_index(drop=True)
    part = part.drop(columns=list(table.JUDGED), errors="ignore")
    if len(judged := judged.dropna(subset=["arm", "baseline"])):
        table.attach_judgments(part, judged)
    table.describe(part, **about)
    return part


def combine(parts: list[tuple[str, pd.DataFrame]], options: Options) -> pd.DataFrame:
    """One table from conformed ones, each with the place that it came from."""
    simulated = [
        {place for place, part in parts if (part.simulated.fillna(False) == kind).any()}
        for kind in (True, False)
    ]
    if all(simulated):
        raise BadInput(
            f"{min(simulated[0])} holds simulated trials and {min(simulated[1])} real ones; "
            "they are never mixed, so report on each alone."
        )
    if len(parts) == 1:
        return parts[0][1]
    for (first, one), (second, other) in combinations(parts, 2):
        _refuse_unlike(one, other, f"{first} and {second}")
        if not options.independent:
            _refuse_copies(one, other, f"{first} and {second}")
    abouts = [table.about(part) for _, part in parts]
    frames, used = [], 0
    pooled = pd.concat([part[_CELL].drop_duplicates() for _, part in parts]).duplicated().any()
    for _, part in parts:
        # A source's repeats follow those of the sources before it.
        frames.append(part.assign(repeat=part["repeat"] + used))
        used += int(part["repeat"].max()) if pooled else 0
    trials = pd.concat(frames, ignore_index=True)
    trials.attrs = {}
    table.describe(trials, **_merged(abouts))
    if pooled and "judgment_baseline" not in trials:  # a judged pair shares its repeat's number
        in_order = trials.groupby(_CELL, sort=False)["repeat"].rank(method="first")
        trials["repeat"] = in_order.astype("Int64")
    return trials


def _refuse_unlike(one: pd.DataFrame, other: pd.DataFrame, places: str) -> None:
    for identity, (owner, how) in _IDENTITIES.items():
        known = [part[[*owner, identity]].dropna().drop_duplicates() for part in (one, other)]
        both = known[0].merge(known[1], on=owner)
        if len(unlike := both[both[f"{identity}_x"] != both[f"{identity}_y"]]):
            fix = (
                "tell them apart with `old=PATH new=PATH`"
                if owner[-1] == "arm"
                else "run or rescore both with the same benchmark"
            )
            raise BadInput(f"{quoted(unlike[owner[-1]][:1])} {how} in {places}; {fix}.")


def _refuse_copies(one: pd.DataFrame, other: pd.DataFrame, places: str) -> None:
    """Separate runs differ somewhere; a copy, or an export made again later, does not."""
    trial = [*_CELL, "repeat"]
    kept = [*trial, *_OUTCOME, "reused_from"]
    scored = [part.loc[part.status.isin(table.SCORED), kept] for part in (one, other)]
    both = scored[0].merge(scored[1], on=trial)
    same = pd.Series(True, index=both.index)
    for name in _OUTCOME:
        left, right = both[f"{name}_x"], both[f"{name}_y"]
        same &= ~((left - right).abs() > 1e-9)
    # One arm alone can be a copy, as after `--reuse`. Only its times can prove that.
    timed = same & both.seconds_x.notna() & both.seconds_y.notna()
    # Separate runs can agree by failing every task, so only figures that vary are evidence.
    varied = both[[f"{name}_x" for name in _OUTCOME]].nunique().gt(1).any()
    reused = both.filter(like="reused_from").notna().any(axis="columns")
    taken = (reused & (both.seconds_x == both.seconds_y)).any()  # whatever its score or price now
    if taken or (varied and same.all()) or timed.groupby([both.model, both.arm]).all().any():
        raise BadInput(
            f"{places} hold the same trials, which would count twice; give one of them, take one "
            "arm with `ARM=PATH`, or pass `--independent` if they are separate runs."
        )


def _merged(abouts: list[table.About]) -> dict[str, Any]:
    """What all the sources agree on, and everyone's notes and conditions."""
    first, *rest = abouts
    merged = {n: v for n, v in first.items() if all(a.get(n) == v for a in rest)}
    merged.pop("command", None)
    merged["source"] = ", ".join(dict.fromkeys(about["source"] for about in abouts))
    merged["notes"] = [note for about in abouts for note in about.get("notes", [])]
    merged["conditions"] = {}
    for about in abouts:
        for model, arms in about.get("conditions", {}).items():
            merged["conditions"].setdefault(model, {}).update(arms)
    return merged
