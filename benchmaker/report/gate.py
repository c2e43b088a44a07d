"""Whether a run's evidence is good enough to let a change through."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import pandas as pd

from benchmaker import analysis, table
from benchmaker.analysis import Result, parts, placebos, sentences, steps
from benchmaker.analysis.power import MOST_REPEATS, detectable
from benchmaker.errors import BadInput, suggestion
from benchmaker.options import Demands
from benchmaker.report import privacy
from benchmaker.words import by_metric, counted, on_model, points, some, with_interval

_MOST_NAMED = 12


class Finding(NamedTuple):
    passed: bool
    text: str


def findings(result: Result, demands: Demands, against: Result | None = None) -> list[Finding]:
    """One finding for each demand on each comparison. With no demand, every arm must help."""
    min_uplift, max_cost_ratio, only = demands.min_uplift, demands.max_cost_ratio, demands.only
    if min_uplift is not None and not -1 <= min_uplift <= 1:
        raise BadInput("--min-uplift is a share from -1 to 1; 0.05 means 5 points.")
    if max_cost_ratio is not None and not max_cost_ratio > 0:
        raise BadInput("--max-cost-ratio must be above 0; 1.5 allows half as much again.")
    if min_uplift is None and max_cost_ratio is None and against is None:
        min_uplift = 0
    if demands.allow_changed_tasks and against is None:
        raise BadInput("--allow-changed-tasks needs an earlier run; add --against RUN.")
    rows = _chosen(result.comparisons if only["arm"] else _candidates(result), only)
    faults = list(faults_of(result, "The run"))
    if against is not None:
        faults += faults_of(against, "The earlier run")
        earlier = privacy.named_like(against.trials, result.trials)
        if steps.has_unknown_graders(earlier, result.trials):
            faults.append(steps.UNKNOWN_GRADERS)
    reasons = ((row, row.fixed_reason or (row.reason if row.basis_tasks else "")) for row in rows)
    faults += [f"{_name(row)} has no verdict: {reason}." for row, reason in reasons if reason]
    if faults:
        return [Finding(False, fault) for fault in faults]
    of_jobs = {_key(row): row for row in result.comparisons.itertuples()}
    jobs = [of_jobs[row.model, row.arm, "score"] for row in rows if row.metric == "adherence"]
    found = [
        _riskier(row) for row in {_key(one): one for one in rows + jobs}.values() if row.riskier
    ]
    # Rules that are kept show nothing of the job, so they decide only where the user says so.
    deciding = rows if only["metric"] else [row for row in rows if row.metric != "adherence"]
    if min_uplift is not None:
        found += [_uplift(row, min_uplift) for row in deciding]
        if not only["metric"]:
            found += [_rules_aside(row) for row in rows if row.metric == "adherence"]
        elif "score" not in only["metric"]:
            found += [_job_aside(row) for row in jobs]
    if min_uplift is not None and min_uplift >= 0:
        found += _against_placebos(result, rows)
        found += [Finding(False, one) for one in result.caveats if one.kind == "many-versions"]
    if max_cost_ratio is not None:
        found += [_cost(row, max_cost_ratio) for row in deciding]
    if against is not None:
        found += _against(against, result, rows, only, demands.allow_changed_tasks)
    return found


def _candidates(result: Result) -> pd.DataFrame:
    """A placebo is meant not to help, and nobody ships it."""
    useless = result.trials.arm[result.trials.placebo_of.notna()].unique()
    return result.comparisons[~result.comparisons.arm.isin(useless)]


def _chosen(comparisons: pd.DataFrame, only: dict[str, list[str]]) -> list[Any]:
    for column, names in only.items():
        known = set(comparisons[column])
        if wrong := sorted(set(names) - known):
            name = wrong[0]
            raise BadInput(f"--{column} `{name}` is in no comparison; {suggestion(name, known)}")
        if names:
            comparisons = comparisons[comparisons[column].isin(list(names))]
    return list(comparisons.itertuples())


def faults_of(result: Result, run: str) -> Iterator[str]:
    trials, compared = result.trials, result.comparisons
    if trials.simulated.any():
        yield f"{run} is simulated, so it says nothing of any model."
    if (trials.profile == "smoke").any():
        yield f"{run} is a smoke run, which makes no claim."
    if left_out := parts.tasks_left_out(trials):
        total = counted(trials.benchmark_tasks.max(), "task")
        yield f"{run} leaves out {left_out:,} of the benchmark's {total}; run them all."
    judged = compared[compared.metric == "preference"]
    gaps = {
        "unscored trial": trials.status.isin(table.UNSCORED).sum()
        or (compared.planned - compared.n)[compared.metric == "score"].sum(),
        "unjudged pair": (judged.planned - judged.n).sum(),
        "unpaired task": compared.unpaired_tasks.max(),
        "unpaired model": len(set(result.arms.model) - set(compared.model)),
    }
    if missing := [counted(int(number), noun) for noun, number in gaps.items() if number]:
        yield f"{run} is incomplete, with {' and '.join(missing)}; finish it first."


def _key(row: Any) -> tuple[str, str, str]:
    return row.model, row.arm, row.metric


def _name(row: Any) -> str:
    is_plain = row.metric == "score" and row.has_rules
    return f"{row.arm}{on_model(row.model)}{' (score)' if is_plain else by_metric(row.metric)}"


def _uplift(row: Any, least: float) -> Finding:
    """The whole interval must clear the bar: an estimate above it may be luck."""
    if row.basis_tasks:
        word, figures = row.verdict, (row.basis_uplift, row.low, row.high)
        basis = (
            f", by {counted(row.basis_tasks, f'{row.basis} task')}" if row.basis != "all" else ""
        )
        said = f"on other tasks like these{basis}, verdict {word}"
        said += f" (on these tasks: {row.fixed_verdict})."
    else:
        word, figures = row.fixed_verdict, (row.uplift, row.fixed_low, row.fixed_high)
        said = f"on these tasks, verdict {word}. That is all that this shows, as {row.reason}."
    said += f" The interval must start at {points(least)} or more"
    said += "." if least < 0 else ", with the verdict helps."
    passed = figures[1] >= least and (least < 0 or word == "helps")
    if passed and row.fixed_high < min(least, 0):
        passed, said = False, f"{said} Over all the tasks it is below that."
    if passed and row.truncation and row.uplift > 0:
        passed, said = False, f"{said} Truncation could explain it: {row.truncation}."
    if not row.basis_tasks:
        said += f" {sentences.TO_SPEAK_FOR_OTHERS}"
    return Finding(bool(passed), f"{_name(row)}: {with_interval(*figures)} {said}")


def _rules_aside(row: Any) -> Finding:
    return Finding(
        True,
        f"{_name(row)} does not decide this gate: its verdict on these tasks is "
        f"{row.fixed_verdict}. If the rules are the point, gate with `--metric adherence`.",
    )


def _job_aside(row: Any) -> Finding:
    return Finding(
        row.fixed_verdict != "hurts",
        f"{_name(row)}: its verdict on these tasks is {row.fixed_verdict}. This gate rests on "
        "adherence, and asks of the score only that it does not hurt.",
    )


def _against_placebos(result: Result, rows: list[Any]) -> Iterator[Finding]:
    chosen = {_key(row): row for row in rows}
    each: Any
    for each in result.placebos.itertuples():
        if row := chosen.get((each.model, each.arm, "score")):
            figures = with_interval(each.uplift, each.fixed_low, each.fixed_high)
            yield Finding(
                placebos.beats_it(each),
                f"{_name(row)}: {figures} against {each.placebo} on these tasks, verdict "
                f"{each.fixed_verdict}. It must help more than a useless text of its length"
                f"{', on the held-out tasks too' if each.basis == 'held-out' else ''}.",
            )


def _riskier(row: Any) -> Finding:
    """A higher score does not make up for breaking more, so this holds whatever is demanded."""
    return Finding(
        False,
        f"{_name(row)} has critical failures in {row.critical_rate:.1%} of trials, against "
        f"{row.baseline_critical_rate:.1%} for {row.baseline}. It may have no more than by chance.",
    )


def _cost(row: Any, most: float) -> Finding:
    if pd.isna(row.trial_cost + row.baseline_trial_cost):
        passed, said = False, "the cost is unknown"
    elif pd.notna(row.value_ratio):
        passed = row.value_ratio <= most * (1 + 1e-9)
        said = f"a {row.value_unit} costs {row.value_ratio:.2f} times the baseline's"
    elif row.trial_cost == 0:
        passed, said = True, "the arm costs nothing"
    elif row.baseline_mean == 0 < row.arm_mean:
        passed, said = True, "only the arm ever succeeds"
    else:
        passed = False
        said = "the arm costs money, and either never succeeds or the baseline is free"
    return Finding(bool(passed), f"{_name(row)}: {said}. The ratio may be at most {most:g}.")


def _against(
    earlier: Result, later: Result, rows: list[Any], only: dict[str, list[str]], lax: bool
) -> Iterator[Finding]:
    found = analysis.changes(privacy.named_like(earlier.trials, later.trials), later.trials)
    arms = {_key(row): row for row in found.arms.itertuples()}
    tasks = dict(iter(found.tasks.groupby(["model", "arm", "metric"])))
    for row in rows:
        if (key := _key(row)) not in arms:
            fix = "choose with --arm or --model"
            yield Finding(False, f"{_name(row)} is not in the earlier run; {fix}.")
            continue
        yield from _unlike_tasks(row, tasks[key], lax)
        if undrawn := cast(int, arms[key].undrawn_tasks):
            step = "Finish it without --stop-early, or pass --allow-changed-tasks"
            yield Finding(
                lax,
                f"{_name(row)}: the earlier run stopped early and never tried "
                f"{counted(undrawn, 'task')}, where no fall could show. "
                f"{'That is allowed' if lax else step}.",
            )
        yield _change(row, arms[key], tasks[key])
    now = {_key(row) for row in later.comparisons.itertuples()}
    for row in _candidates(earlier).itertuples():
        chosen = all(getattr(row, column) in names for column, names in only.items() if names)
        if chosen and _key(row) not in now and not lax:
            fix = "run it too, or choose with --arm, --model or --metric"
            yield Finding(False, f"{_name(row)} is only in the earlier run; {fix}.")


def _unlike_tasks(row: Any, tasks: pd.DataFrame, lax: bool) -> Iterator[Finding]:
    """A task that is deleted or reworded takes its regression with it."""
    for state, what, fix in (
        ("missing", "missing from this run", "Run them too"),
        ("changed", "changed in wording, grader or weight", "Undo that"),
    ):
        if names := [f"`{name}`" for name in tasks.task[tasks.state == state]]:
            size = counted(len(names), "task")
            verb = "is" if len(names) == 1 else "are"
            step = "That is allowed" if lax else f"{fix}, or pass --allow-changed-tasks"
            said = f"{size} of the earlier run {verb} {what}: {some(names, _MOST_NAMED)}"
            yield Finding(lax, f"{_name(row)}: {said}. {step}.")


def _change(row: Any, change: Any, tasks: pd.DataFrame) -> Finding:
    said = steps.in_words(change, _name(row), "the earlier run")
    if change.regressed:
        return Finding(False, said + _falls(tasks))
    if change.fixed_verdict == "withheld":  # a gain that may be the model's is still no fall
        return Finding(bool(change.drifted), said)
    if pd.isna(change.fixed_detectable):
        return Finding(False, f"{said} These runs are too small to show any fall; {_need(change)}.")
    least = 100 * change.fixed_detectable
    return Finding(
        True, f"{said} It could have seen a fall of about {least:.0f} points, but no less."
    )


def _need(change: Any) -> str:
    if change.copies:
        return "their repeats are copies, so add tasks, or raise the temperature"
    enough = (n for n in range(2, MOST_REPEATS) if detectable(change.tasks, n, fixed=True))
    return f"give both at least {next(enough, MOST_REPEATS)} repeats, or more tasks"


def _falls(tasks: pd.DataFrame) -> str:
    fallen = tasks[tasks.state.isin(["collapsed", "fell"])].sort_values(["state", "change", "task"])

    def figure(n: float, successes: float, mean: float) -> str:
        passed = f"{successes:.0f} of {n:.0f}"
        return passed if abs(successes / n - mean) < 1e-9 else f"{passed} (mean {mean:.2f})"

    rows: list[Any] = list(fallen.itertuples())
    said = [
        f"`{row.task}` from {figure(row.earlier_n, row.earlier_successes, row.earlier_mean)} "
        f"to {figure(row.later_n, row.later_successes, row.later_mean)}"
        for row in rows
    ]
    return f" The tasks that fell most: {some(said, _MOST_NAMED)}." if said else ""
