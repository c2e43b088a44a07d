"""One version against the one before: the test, and the words for it.

The gate, `compare`, the explorer and a site's history all come here.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from benchmaker.analysis import intervals
from benchmaker.analysis.checks import checks_in
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.pairing import Pairing, estimate
from benchmaker.analysis.permutation import Strata, tarone
from benchmaker.analysis.sentences import doubts
from benchmaker.analysis.verdicts import DIFFERS, SCOPES, withheld
from benchmaker.spec.identity import identity
from benchmaker.words import counted, points, with_interval

_LEAST_RANGE = 0.25  # scores that all lie closer together have not collapsed


def collapsed(strata: Strata, level: float) -> NDArray[np.bool_]:
    """For each stratum, whether the arm's side fell. All together err with chance `level`.

    Each task gets Fisher's one-sided test of its higher scores against its lower.
    """
    if not len(strata.scores):
        return np.zeros(0, bool)
    lowest, highest = np.ones(len(strata.size)), np.zeros(len(strata.size))
    np.minimum.at(lowest, strata.stratum, strata.scores)
    np.maximum.at(highest, strata.stratum, strata.scores)
    middle = np.where(highest - lowest >= _LEAST_RANGE, (lowest + highest) / 2, np.inf)
    high = strata.scores > middle[strata.stratum]
    tables = np.column_stack(
        [strata.total(high & strata.in_arm), strata.size, strata.total(high), strata.arm_size]
    )
    kinds, which = np.unique(tables, axis=0, return_inverse=True)
    p_values, smallest = np.array([fisher(*kind) for kind in kinds.astype(int)])[which].T
    return np.asarray(p_values <= tarone(smallest, level))


def fisher(seen: int, size: int, highs: int, drawn: int) -> tuple[float, float]:
    """The chance of drawing at most `seen` of the highs, and that of drawing the fewest possible.

    scipy.stats has this too, but takes half a second to import.
    """
    counts = np.arange(max(highs + drawn - size, 0), min(highs, drawn) + 1)
    table = np.array([counts, highs - counts, drawn - counts, size - highs - drawn + counts])
    chances = special.softmax(-special.gammaln(table + 1).sum(axis=0))
    return float(chances[counts <= seen].sum()), float(chances[0])


# Three tests can find a version's score worse. A fall takes the lower half of the usual 5%, and the
# first two here share the other half. Critical failures and held-out tasks, where there are any,
# each have their own.
COLLAPSE_LEVEL = 0.02
_UPLIFT_LEVEL = 0.005
_CRITICAL_LEVEL = _HELD_OUT_LEVEL = 0.01

# The columns of a step that `judge` gives, besides its means.
FIGURES = ["tasks", "fixed_low", "fixed_high", "fixed_verdict", "fixed_reason", "low", "high"]
FIGURES += ["verdict", "basis", "basis_tasks", "truncation", "baseline_change", "collapsed_tasks"]
FIGURES += ["critical_rate", "baseline_critical_rate", "riskier", "uplift_fell", "regressed"]
FIGURES += ["basis_uplift", "held_out_fell"]

_MARKS = ["task_identity", "scorer_revision", "weight"]
COMPARED = ["task", "arm", "score", "published", "prompt", "checks", *_MARKS]  # by `changed_tasks`

UNKNOWN_GRADERS = (
    "Tasks or graders have been changed or removed, and a published copy does not say which; "
    "compare the runs themselves."
)
HIDDEN_BY_RETRIES = (
    "trials that broke down, more in one arm, were tried again and could hide a fall"
)
_WORDS = {"helps": "better", "hurts": "worse", "no-effect": "level", "withheld": "withheld"}
PHRASES = {
    "better": "is better than",
    "mixed": "is better overall, but worse in part, than",
    "worse": "is worse than",
    "level": "is level with",
    "inconclusive": "cannot yet be told from",
}


def judge(
    found: dict[str, Any], versions: Pairing, baselines: Pairing | None, among: int
) -> dict[str, Any]:
    """The verdicts on a step, from `found`, the ordinary comparison of the two `versions`.

    `baselines` pairs the baselines of their runs, and `among` counts the steps that are tested.
    """
    if found["fixed_high"] < 0 and found["fixed_verdict"] != "withheld":
        found = found | {"fixed_verdict": "hurts"}  # a fall is one-sided, and its p-value is not
    fell, found = found["fixed_verdict"] == "hurts", without_drift(found, baselines)
    step: dict[str, Any] = {
        f"{s}verdict": _WORDS.get(found[f"{s}verdict"], "inconclusive") for s in SCOPES
    }
    collapses = int(collapsed(versions.strata, COLLAPSE_LEVEL / among).sum())
    uplift = _uplift_change(versions, baselines, _UPLIFT_LEVEL / among)
    step |= {"collapsed_tasks": collapses}
    step["riskier"] = found["riskier"] and found["critical_p"] <= 2 * _CRITICAL_LEVEL / among
    is_lower = found["basis"] == "held-out" and found["basis_uplift"] < 0
    step["held_out_fell"] = bool(is_lower and found["basis_p"] <= 2 * _HELD_OUT_LEVEL / among)
    signs = fell, collapses, uplift["uplift_fell"], step["riskier"], step["held_out_fell"]
    step["regressed"] = any(signs)
    return found | step | uplift


def without_drift(found: dict[str, Any], baselines: Pairing | None) -> dict[str, Any]:
    """Withhold a difference that the baselines show as well."""
    moved = estimate(baselines.paired)["uplift"] if baselines else np.nan
    drifted = bool(found["fixed_verdict"] in DIFFERS and moved / found["uplift"] >= 0.5)
    if drifted:
        found = found | withheld(
            "the baseline moved at least half as far the same way, so the model or its "
            "settings may have changed between the runs"
        )
    return found | {"baseline_change": moved, "drifted": drifted}


def _uplift_change(versions: Pairing, baselines: Pairing | None, level: float) -> dict[str, Any]:
    tasks, bare = versions.paired, baselines.paired if baselines else versions.paired.take(slice(0))
    places = pd.Index(bare.task).get_indexer(pd.Index(tasks.task))
    both = tasks.where(places >= 0)
    changes, weights = both.difference - bare.difference[places[places >= 0]], both.weight
    moved, strictly = (
        intervals.weighted(changes, weights, both.unit, (-2, 2), two_sided)
        for two_sided in (ALPHA, 2 * level)
    )
    ends = dict(zip(("uplift_change", "uplift_low", "uplift_high"), moved, strict=True))
    return ends | {"uplift_fell": bool(strictly[2] < 0)}


def word_for(step: Any) -> str:
    """The one word for a step: better, mixed, worse, level, inconclusive or withheld."""
    if step.regressed and step.fixed_verdict != "withheld":
        return "mixed" if step.fixed_verdict == "better" else "worse"
    return str(step.fixed_verdict)


def in_words(step: Any, later: str, earlier: str, where: str = "", metric: str = "") -> str:
    """`metric` is needed where the step does not have one of its own."""
    metric = metric or getattr(step, "metric", "score")
    where += " at keeping the rules" if metric == "adherence" else ""
    if (word := word_for(step)) == "withheld":
        pair = f"{later} against {earlier}{where}"
        return f"There is no verdict on {pair}, because {step.fixed_reason}."
    figures = figures_in_words(step, metric)
    return f"On these tasks, {later} {PHRASES[word]} {earlier}{where}. {figures}"


def figures_in_words(step: Any, metric: str = "score") -> str:
    moved = with_interval(step.change, step.fixed_low, step.fixed_high)
    what = "adherence" if metric == "adherence" else "score"
    said = f"Over {counted(step.tasks, 'shared task')}, its {what} moved by {moved}."
    if step.collapsed_tasks:
        said += f" {counted(step.collapsed_tasks, 'task')} collapsed."
    if step.basis == "held-out" and step.basis_tasks:
        how = "fell beyond chance, by" if step.held_out_fell else "moved by"
        tasks = counted(step.basis_tasks, "held-out task")
        said += f" On the {tasks} it {how} {points(step.basis_uplift)} points."
    if step.uplift_fell and step.fixed_verdict != "worse":
        said += " Its lead over the baseline shrank."
    return said + doubts(step)


def has_unknown_graders(*runs: pd.DataFrame) -> bool:
    """Whether a published copy among them may have been graded otherwise than the last run."""
    return any(one.published.any() for one in runs) and not all(
        is_part_of(one, runs[-1]) for one in runs[:-1]
    )


def is_part_of(earlier: pd.DataFrame, later: pd.DataFrame) -> bool:
    """Whether the later benchmark is the earlier one, with nothing changed but tasks added.

    A published copy has only a hash of all its tasks and graders together. A run that is not
    published can work that out again from those of its own tasks that the copy has.
    """
    before, after = (set(trials.benchmark_identity.dropna()) for trials in (earlier, later))
    if before == after or later.published.any():
        return before == after
    tasks = later[later.task.isin(earlier.task)].drop_duplicates("task")
    graders = tasks.scorer_revision.str.replace(r"\+.*", "", regex=True)
    parts = dict(zip(tasks.task, zip(tasks.task_identity, graders, strict=True), strict=True))
    return before == {identity(parts)}


def grouped_like(trials: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    """With each task in the group that it had before, so that regrouping moves no verdict."""
    groups = earlier.groupby("task").group.first()
    known = trials.task.isin(groups.index)
    return trials.assign(group=trials.group.mask(known, trials.task.map(groups)))


def changed_tasks(trials: pd.DataFrame) -> Iterator[str]:
    """Those whose wording, grader or weight differs between the versions, which are the arms."""
    trials = trials.reindex(columns=COMPARED)
    marks = trials[_MARKS].fillna({"weight": 1})
    if trials.published.any():  # its revisions are only numbers, and its texts are scrubbed
        marks = marks.drop(columns="scorer_revision")
    yield from trials.task[(marks.groupby(trials.task).transform("nunique") > 1).any(axis=1)]
    # Other tools' results have no identities, but may say what was asked and what was checked.
    bare = trials.task_identity.isna().groupby(trials.task).transform("any")
    theirs = trials[bare & trials.score.notna() & trials.published.isna()]
    texts = theirs[["prompt", "checks"]].astype("str")
    names = {
        text: repr(sorted(check["name"] for check in checks_in(text)))
        for text in texts.checks.dropna().unique()
    }
    for column in (texts.prompt, texts.checks.map(names)):
        cells = theirs[["task", "arm"]].assign(text=column).dropna().drop_duplicates()
        arms = cells.groupby(["task", "text"]).arm.nunique().groupby("task").max()
        yield from arms.index[arms < cells.groupby("task").arm.nunique()]
