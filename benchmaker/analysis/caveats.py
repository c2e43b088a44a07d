"""Whatever could change a verdict, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from benchmaker.analysis import endings, parts, placebos
from benchmaker.analysis.caveat import Caveat
from benchmaker.analysis.checks import checks_in
from benchmaker.analysis.costs import batched_alike
from benchmaker.analysis.intervals import ALPHA
from benchmaker.analysis.judging import FEWEST_VOTES
from benchmaker.analysis.pairing import Pairing
from benchmaker.analysis.rows import stacked
from benchmaker.analysis.verdicts import DIFFERS, at_ceiling, at_floor
from benchmaker.table.records import tuples
from benchmaker.table.trials import NOTHING_PLANTED, SCORED, UNSCORED
from benchmaker.words import by_metric, counted, on_model, points, some

if TYPE_CHECKING:
    from benchmaker.analysis.result import Result

# The shares past which each of these deserves a word.
_LOPSIDED = 0.1
_LOW_ACTIVATION = 0.8
_STUCK_TASKS = 0.5
_FORM_SHOWS = 0.005
_FORM_HIDES = 0.03
_ORDER_MATTERS = 0.3
_LENGTH_MATTERS = 0.8

_MOST_NAMED = 4
_FOR_EACH_COMPARISON = {"missing", "unjudged", "unpaired", "form", "critical", "too-small"}

_SELF_JUDGED = "The judge {} is the model under test, and may favour its own style."


def caveats(result: "Result") -> list[Caveat]:
    both = list(zip(result.comparisons.itertuples(), result.pairings, strict=True))
    # Adherence rests on the same trials and tasks as the score, so their faults are told once.
    compared = [(row, pairing) for row, pairing in both if pairing.metric != "adherence"]
    found = list(_not_an_uplift(result))
    placebo_lines = placebos.in_words(result.placebos, result.comparisons)
    found += [Caveat("placebo", line) for line in placebo_lines]
    found += _disclosed(result.trials)
    ended = list(endings.endings(compared))
    found += [line for line in ended if line.kind == "truncated"]
    found += [line for row, pairing in compared for line in _missing(row, pairing)] + ended
    found += _origins(result.trials)
    found += [*_a_part(result.trials), *_copies(result.trials)]
    for check in (_form, _critical, _too_small, _unlike, _burned, _twins, _stuck):
        found += [line for row, pairing in compared for line in check(row, pairing)]
    found += [*_conduct(result), *_judges(result), *_one_of_many(result), *_history(result.trials)]
    if changed := int(result.rescores.raised.sum() + result.rescores.lowered.sum()):
        said = f"A rescore changed {counted(changed, 'score')} after the answers were seen."
        found.append(Caveat("rescored", said))
    return _each_kind_first([*found, *_costs(result)])


def _each_kind_first(found: Sequence[Caveat]) -> list[Caveat]:
    """Without repeats, and with one of each kind before a second of any, which could bury it."""
    seen: Counter[str] = Counter()
    turns = {}
    for caveat in dict.fromkeys(found):
        seen[caveat.kind] += 1
        turns[caveat] = seen[caveat.kind] > 1 and caveat.kind in _FOR_EACH_COMPARISON
    return sorted(turns, key=turns.__getitem__)


def of_trials(trials: pd.DataFrame) -> list[Caveat]:
    """For trials that are in no comparison with a baseline: whatever any study must say."""
    found = list(endings.of_trials(trials))
    if unscored := int(trials.status.isin(UNSCORED).sum()):
        said = f"There is no score for {unscored:,} of {counted(len(trials), 'trial')}."
        found.append(Caveat("missing", said))
    return [*found, *_a_part(trials), *_copies(trials), *_disclosed(trials), *_history(trials)]


def _a_part(trials: pd.DataFrame) -> Iterator[Caveat]:
    if (left_out := parts.tasks_left_out(trials)) and (trials.profile == "full").any():
        total = counted(trials.benchmark_tasks.max(), "task")
        yield Caveat(
            "part",
            f"This leaves out {left_out:,} of the benchmark's {total}, and says nothing of those.",
        )


_OF_COUNTING = ["task", "checks", "demands_nothing"]
_ORIGINS = {"description": "the skill's description", "example": "examples of real work"}


def _origins(trials: pd.DataFrame) -> Iterator[Caveat]:
    tasks = trials[["task", "origin", "written_by"]].drop_duplicates("task")
    if len(drafted := tasks[tasks.origin.isin(list(_ORIGINS))]):
        writers = " and ".join(sorted(drafted.written_by.dropna().unique())) or "A model"
        counts = drafted.origin.value_counts()
        sources = (f"{counts[name]:,} from {_ORIGINS[name]}" for name in _ORIGINS if name in counts)
        yield Caveat(
            "origin",
            f"{writers} drafted {len(drafted):,} of the {counted(len(tasks), 'task')}, "
            f"{' and '.join(sources)}. It wrote them, and the checks of their score, without "
            "reading the skill's instructions.",
        )
    if own := int((tasks.origin == "evals").sum()):
        yield Caveat(
            "origin",
            f"The skill's own evals gave {own:,} of the {counted(len(tasks), 'task')}. They may "
            "reward following its instructions, and not only doing the job.",
        )
        yield from _not_counted(trials.filter(_OF_COUNTING)[trials.origin == "evals"])


def _not_counted(trials: pd.DataFrame) -> Iterator[Caveat]:
    distinct = trials["checks"].dropna().unique() if "checks" in trials else ()
    if any(check["score"] is None for text in distinct for check in checks_in(text)):
        yield Caveat(
            "origin",
            "The judge found that some statements demand nothing of an answer, as one about "
            "loading the skill does. Those count in neither arm.",
        )
    if idle := trials.task[trials.demands_nothing.fillna(False)].nunique():
        said = f"There is no score for {counted(idle, 'task')} whose statements demand nothing."
        yield Caveat("origin", f"{said} `benchmaker triggers` measures whether a skill is loaded.")


def _copies(trials: pd.DataFrame) -> Iterator[Caveat]:
    drawn = trials[["model", "task", "arm", "draw"]][
        trials.draw.notna() & trials.status.isin(SCORED)
    ]
    if copies := int(drawn.duplicated().sum()):
        yield Caveat(
            "copies",
            f"Repeats of a task are copies of one reply in {copies:,} of "
            f"{counted(len(trials), 'trial')}, as at temperature 0 or behind a cache. Each such "
            "reply counts once.",
        )


def _disclosed(trials: pd.DataFrame) -> Iterator[Caveat]:
    for lines in sorted(trials.disclosed.dropna().unique()):
        yield from (Caveat("disclosed", line) for line in lines.splitlines())


def _name(row: Any) -> str:
    return f"{row.arm}{on_model(row.model)}{by_metric(getattr(row, 'metric', 'score'))}"


def _not_an_uplift(result: "Result") -> Iterator[Caveat]:
    trials = result.trials
    if trials.simulated.any():
        yield Caveat(
            "simulated",
            "These trials are simulated: they test the machinery and say nothing of any model.",
        )
    if "own_model" in trials:
        yield Caveat(
            "across-models", "The arms ran on different models, so this is not a same-model uplift."
        )
    profiles = set(trials.profile.dropna().unique())
    if profiles == {"smoke"}:
        yield Caveat(
            "small-run",
            "This is a smoke run: it shows that the benchmark runs, and makes no claim.",
        )
    elif "quick" in profiles and "full" not in profiles:
        yield Caveat(
            "small-run",
            "This is a quick run of a few tasks, once each: a first look, not a measurement.",
        )
    for model in sorted(set(result.arms.model) - set(result.comparisons.model)):
        yield Caveat(
            "unpaired",
            f"{model} is left out: it needs trials of both {result.baseline} and another arm.",
        )


def _missing(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if row.n < row.planned or row.baseline_n < row.baseline_planned:
        if row.metric == "preference":
            line = f"Only {row.n:,} of {row.planned:,} pairs have a judgment for {_name(row)}."
        else:
            lopsided = abs(row.coverage - row.baseline_coverage) >= _LOPSIDED
            line = (
                f"{'Missing trials are lopsided' if lopsided else 'Trials are missing'}"
                f"{on_model(row.model)}: {row.n:,} of {row.planned:,} were scored for {row.arm}, "
                f"and {row.baseline_n:,} of {row.baseline_planned:,} for {row.baseline}."
            )
            line += f" Of the rest, {_causes(pairing)}."
        if not np.isnan(row.worst) and not row.lopsided_faults:
            ends = f"{points(row.worst)} to {points(row.best)}"
            line += f" With them, the uplift could be from {ends} points."
        yield Caveat("unjudged" if row.metric == "preference" else "missing", line)
    if row.unpaired_tasks:
        tasks = counted(row.unpaired_tasks, "task")
        yield Caveat(
            "unpaired", f"The uplift of {_name(row)} leaves out {tasks} scored in one arm only."
        )


def _causes(pairing: Pairing) -> str:
    both = stacked([pairing.arm.trials, pairing.baseline.trials])
    failed = both.status == "infrastructure_error"
    counts = {
        "could not get through to the model (an outage, a limit or a refused request)": (
            failed & ~both.broke_down
        ),
        "ended in an error of the provider or the agent": failed & both.broke_down,
        "could not be graded": both.status == "grader_error",
        "had not run when the run stopped": np.isin(both.status, ["not_launched", "interrupted"]),
    }
    said = [f"{fits.sum():,} {words}" for words, fits in counts.items() if fits.any()]
    return ", and ".join(said) or "none has a score"


def _critical(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if row.metric == "score" and row.tasks and "critical_failure" in pairing.arm.trials:
        ours, theirs = (
            side.trials.where(~np.isnan(side.trials.score)).known("critical_failure").astype(int)
            for side in (pairing.arm, pairing.baseline)
        )
        if ours.sum() * len(theirs) != theirs.sum() * len(ours):
            yield Caveat(
                "critical",
                f"{_name(row)} had a critical failure in {ours.sum():,} of {len(ours):,} trials, "
                f"against {theirs.sum():,} of {len(theirs):,} for {row.baseline}. The uplift gives "
                "them no special weight.",
            )


def _form(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    form = row.uplift - row.lenient_uplift
    # Where form works against the result, a stray reply or two is not worth the reader's time.
    if abs(form) >= (_FORM_SHOWS if form * row.uplift > 0 else _FORM_HIDES):
        yield Caveat(
            "form",
            f"For {_name(row)}, {points(form)} of the {points(row.uplift)} points come from the "
            "form of the replies. If every reply that states the right answer counts, however it "
            f"is put, the uplift is {points(row.lenient_uplift)}.",
        )


def _too_small(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if row.basis_tasks < row.tasks and not np.isnan(row.fixed_detectable):
        if row.basis_tasks and np.isnan(row.detectable):
            tasks = counted(row.basis_tasks, f"{row.basis} task")
            yield Caveat("too-small", f"{tasks} can never give a verdict on other tasks; add more.")
    elif row.tasks and np.isnan(row.detectable):
        size = counted(row.tasks, "task")
        if row.groups < row.tasks:
            size += f" in {counted(row.groups, 'group')}"
        if np.isnan(row.fixed_detectable):
            yield Caveat(
                "too-small",
                f"The design is too small ever to give a verdict{on_model(row.model)}, on these "
                f"tasks or on others like them: with {size} and these repeats, even a perfect "
                "result could be chance. Add repeats for the first, and tasks for the second.",
            )
        elif row.fixed_verdict not in DIFFERS:  # else the verdict's second line has said so
            yield Caveat(
                "too-small",
                f"The design can give a verdict on these tasks{on_model(row.model)}, but with "
                f"{size} it is too small ever to give one on other tasks like them.",
            )
    if row.verdict in DIFFERS and row.cluster_low <= 0 <= row.cluster_high:
        yield Caveat(
            "clustered",
            f"Clustered by repository, the interval of {_name(row)} is {points(row.cluster_low)} "
            f"to {points(row.cluster_high)} points, so it may not hold in other repositories.",
        )


def _unlike(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    sides = pairing.arm, pairing.baseline
    for column, what in (("task_identity", "wording"), ("scorer_revision", "grader")):
        if column in pairing.arm.trials:
            both = stacked([side.trials.only(["task_number", column]) for side in sides])
            kind = pd.factorize(both[column])[0]
            tasks = np.unique((both.task_number + 1j * kind)[kind >= 0]).real.astype(int)
            if unlike := int((np.bincount(tasks) > 1).sum()):
                yield Caveat(
                    "unlike",
                    f"The {what} differs between the trials of {counted(unlike, 'task')} for "
                    f"{_name(row)}, so they are not like for like.",
                )


def _burned(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if burned := int(pairing.paired.burned.sum()):
        yield Caveat(
            "burned",
            f"The result of {_name(row)} includes {counted(burned, 'burned task')} of "
            f"{row.tasks:,}: the skill changed after results there were seen. The verdict on other "
            "tasks leaves them out.",
        )


def _twins(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if twins := int(pairing.paired.is_twin.sum()):
        yield Caveat(
            "twins",
            f"{twins:,} of {counted(row.tasks, 'task')} are the same as another but for their ids. "
            "Those that are the same count as one.",
        )


def _stuck(row: Any, pairing: Pairing) -> Iterator[Caveat]:
    if row.fixed_verdict in ("inconclusive", "no-effect") and row.n > row.tasks:
        paired = pairing.paired
        sound = (paired.successes > 0) & (paired.baseline_successes > 0)
        sound |= "critical_failure" not in pairing.arm.trials
        means = paired["mean"], paired.baseline_mean
        for stuck, where in ((at_ceiling(*means) & sound, "ceiling"), (at_floor(*means), "floor")):
            if (tasks := stuck.sum()) >= _STUCK_TASKS * row.tasks:
                yield Caveat(
                    "ceiling-or-floor",
                    f"Both arms are at the {where} on {tasks:,} of {counted(row.tasks, 'task')} "
                    f"for {_name(row)}, where no difference can show.",
                )


def _conduct(result: "Result") -> Iterator[Caveat]:
    for arm in tuples(result.arms):
        if arm.is_baseline:
            if arm.activation_rate > 0 and pd.isna(arm.delivery):
                yield Caveat(
                    "baseline-had-skill",
                    f"A skill fired in {counted(arm.activated, 'trial')} of {_name(arm)} itself.",
                )
        elif arm.activation_rate < _LOW_ACTIVATION:
            yield Caveat("activation", _where_it_fired(result.trials, arm))
        if pd.notna(arm.tampered) and arm.tampered:
            yield Caveat(
                "tampering",
                f"{_name(arm)} tampered with the tests in {counted(arm.tampered, 'trial')}.",
            )
    if "checks" in (trials := result.trials):
        unguarded = trials.checks.astype("str").str.contains(f'"name": "{NOTHING_PLANTED}"')
        if tasks := trials.task[unguarded].nunique():
            yield Caveat(
                "tampering",
                f"No failing test could be planted in {counted(tasks, 'task')}, so a forged test "
                "report would have been believed there. Read the diffs.",
            )
    if (result.trials.sandbox == "none").any():
        yield Caveat(
            "no-sandbox",
            "Agents ran with no sandbox, so they could have read answer keys or other trials.",
        )
    if result.arms.passes.nunique() > 1:
        yield Caveat(
            "retried",
            "Only some arms were retried under a panel. A single-pass uplift is a lower bound on "
            "what a skill gives when bad answers are sent back.",
        )


def _where_it_fired(trials: pd.DataFrame, arm: Any) -> str:
    """Names the tasks, as a count reads the same for the right tasks as for the wrong ones."""
    is_served = str(arm.delivery) == "served"
    if arm.activation_rate == 0:
        unused = "No call to the server succeeded" if is_served else "The skill never fired"
        return f"{unused} in {_name(arm)}, so this does not show what it does."
    own = trials[(trials.model == arm.model) & (trials.arm == arm.arm)].dropna(subset="activated")
    own = own[~own.concealed.fillna(False)]
    share = own.activated.astype(float).groupby(own.task).mean().rename("`{}`".format)
    kinds = {"always": share == 1, "sometimes": share.between(0, 1, "neither"), "never": share == 0}
    tasks = {how: some(share.index[fits], _MOST_NAMED) for how, fits in kinds.items()}
    said = "; ".join(f"{how} on {named}" for how, named in tasks.items() if named)
    where = f"{arm.activated:,} of {arm.activation_n:,} trials of {_name(arm)}: "
    where += said or "all on held-out tasks"
    if is_served:
        return (
            f"The server answered a call in {where}. Its tools' descriptions decide when that is."
        )
    return (
        f"The skill fired in {where}. Where it did not fire, its instructions were not measured. "
        "To learn whether it fires on the right requests, use `benchmaker triggers`."
    )


def _judges(result: "Result") -> Iterator[Caveat]:
    for row in tuples(result.judges):
        if row.calibration == "uncalibrated":
            yield Caveat(
                "judge",
                f"The judge {row.judge} is uncalibrated: it has {counted(row.votes, 'human vote')} "
                f"to check it, and needs {FEWEST_VOTES} that are not all alike.",
            )
        elif row.calibration != "trusted":
            state = "needs repair" if row.calibration == "needs-repair" else "is not yet trusted"
            yield Caveat(
                "judge",
                f"The judge {row.judge} {state}: its kappa with human votes is {row.kappa:.2f}.",
            )
        if row.self_judged:
            yield Caveat("judge", _SELF_JUDGED.format(row.judge))
        if row.order_disagreement > _ORDER_MATTERS:
            yield Caveat(
                "judge",
                f"The judge changed its mind with the order in {row.order_disagreement:.0%} of "
                f"pairs for {_name(row)}; those count as ties.",
            )
        if row.longer_won > _LENGTH_MATTERS and row.wins + row.losses >= 5:
            yield Caveat(
                "judge",
                f"The longer answer won {row.longer_won:.0%} of decided pairs for {_name(row)}, "
                "so the judge may be rewarding length.",
            )
    trials = result.trials
    if result.study.known & {"scored_by", "judge_cost_usd"}:
        yield Caveat(
            "judge",
            "Some scores come from a judge that is uncalibrated: no human votes check them.",
        )
        for judge in sorted(trials.scored_by[trials.self_judged.fillna(False)].dropna().unique()):
            yield Caveat("judge", _SELF_JUDGED.format(judge))


def _one_of_many(result: "Result") -> Iterator[Caveat]:
    """Only where the best of so many versions that do nothing could show as much."""
    if (tried := int(result.trials.versions_tried.fillna(1).max())) == 1:
        return
    rows = result.comparisons
    here = (rows.fixed_verdict == "helps") & (rows.p_value * tried > ALPHA)
    for arm in rows.arm[here | (rows.verdict == "helps") & (rows.basis_p * tried > ALPHA)].unique():
        yield Caveat(
            "many-versions",
            f"{tried:,} versions of {arm} have been tried, and one of so many could gain this much "
            "by luck. Confirm it with --fresh.",
        )


def _history(trials: pd.DataFrame) -> Iterator[Caveat]:
    if tries := trials.second_tries.fillna(0).max():
        yield Caveat(
            "second-tries",
            f"This run has been measured afresh {counted(int(tries), 'time')}, on request. Keeping "
            "the best of several tries would make any skill look good.",
        )
    is_tested = ~trials.is_baseline.fillna(False) | (trials.arm.nunique() == 1)
    if added := int(trials.extension[is_tested].sum()):
        yield Caveat(
            "extended",
            f"The run was extended by {counted(added, 'trial')} after results were seen. Each "
            "further look gives luck another chance, so the intervals are wider and the test is "
            "stricter.",
        )
    if len(reused := trials.reused_from.dropna()):
        first, last = reused.min()[:10], reused.max()[:10]
        when = f"on {first}" if first == last else f"from {first} to {last}"
        yield Caveat(
            "reused",
            f"This run reused {counted(len(reused), 'trial')} made {when}. Any change to the model "
            "since then does not show in those.",
        )


def _costs(result: "Result") -> Iterator[Caveat]:
    if result.trials.simulated.any():
        return
    if result.arms.cost_usd.isna().all() and not result.trials.cost_usd.gt(0).any():
        yield Caveat(
            "cost-unknown", "The cost is unknown, so whether the change is worth it is unknown too."
        )
        return
    if result.trials.peak_surcharge_usd.any():
        yield Caveat(
            "cost",
            "Some calls were made in the provider's dearer hours. Costs leave out that surcharge.",
        )
    if not batched_alike(result.trials):
        yield Caveat(
            "cost",
            "Only some calls were made in batches, so all costs are shown at ordinary prices.",
        )
    elif result.trials.batch_saving_usd.any():
        yield Caveat(
            "cost",
            "Costs are at batch prices, which are half the ordinary ones. Only the price of each "
            "extra success is at ordinary prices.",
        )
    for arm in tuples(result.arms[result.arms.unpriced_attempts > 0]):
        outcome = "its cost is unknown" if np.isnan(arm.cost_usd) else "the others' mean stands in"
        yield Caveat(
            "cost",
            f"There is no known cost for {arm.unpriced_attempts:,} of {arm.attempts:,} attempts "
            f"of {_name(arm)}, so {outcome}.",
        )
