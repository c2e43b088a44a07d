"""Figures of a result. Each takes frames and a matplotlib Axes, and returns that Axes.

Without an Axes, each makes a figure of its own through pyplot, which a notebook then shows.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os.path import commonprefix
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from benchmaker import figures
from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput, suggestion
from benchmaker.figures import COLOURS
from benchmaker.table.records import records
from benchmaker.words import by_metric, on_model, printable, shortened

__all__ = ["cost_and_quality", "forest", "measure_of", "repeats", "sections"]

MAX_TASKS = 30
MAX_REPEATS = 10
MAX_MODELS = 12
MAX_COMPARISONS = 60
WIDTH, ROW, MARGINS = 5.1, 0.21, 0.75  # inches; any wider, and a phone could not read the text
_GREY, _BLUE, _WASH = COLOURS[""], COLOURS["good"], "#eceff3"
_ARM_COLOURS = (_BLUE, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
_ARM_MARKERS = "o^DvPX*"
_SPENT = {"cost_usd": "Cost", "total_tokens": "Tokens", "output_tokens": "Output tokens"}


@contextmanager
def plain_text() -> Iterator[None]:
    """A `$` in a name is a dollar sign, and never starts a formula.

    `rc_context` would also undo what a notebook's first figure sets, and so hide later plots.
    """
    before = mpl.rcParams["text.parse_math"], mpl.rcParams["text.usetex"]
    mpl.rcParams["text.parse_math"] = mpl.rcParams["text.usetex"] = False
    try:
        yield
    finally:
        mpl.rcParams["text.parse_math"], mpl.rcParams["text.usetex"] = before


@plain_text()
def forest(
    comparisons: pd.DataFrame, smallest_effect: float = SMALLEST_EFFECT, ax: Axes | None = None
) -> Axes:
    """Each row of `result.comparisons`: its uplift, a thick interval for these tasks, a thin one
    for others like them, and a dotted line for what unscored trials leave open."""
    rows = records(comparisons.head(MAX_COMPARISONS))
    several = comparisons.model.nunique() > 1
    arms, models = labels(comparisons.arm, 14 if several else 32), labels(comparisons.model, 16)
    ax = ax or new_axes(0.55 * len(rows))
    ax.axvspan(-100 * smallest_effect, 100 * smallest_effect, color=_WASH, linewidth=0)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    ax.hlines(np.arange(1, len(rows)) - 0.55, 0, 1, _WASH, transform=ax.get_yaxis_transform())
    for place, row in enumerate(rows):
        here = row.get("fixed_verdict") or row["verdict"]  # older published runs have one
        colour = COLOURS[figures.tone(here)]
        name = arms[row["arm"]] + (on_model(models[row["model"]]) if several else "")
        name += by_metric(row["metric"])
        text: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "bbox": _BACKING}
        ax.text(0, place - 0.22, name, **text)
        said = figures.marked(here)
        if row["uplift"] is not None:
            said += f"  {figures.points(row['uplift'])}"
            if row["worst"] is not None and row["worst"] < row["best"]:
                span = [100 * row["worst"], 100 * row["best"]]
                ax.plot(span, [place + 0.3] * 2, ":|", color=_GREY, linewidth=1.2)
            for scope, width in (("", 1.2), ("fixed_", 4)):
                if row.get(f"{scope}low") is not None:
                    span = [100 * row[f"{scope}low"], 100 * row[f"{scope}high"]]
                    ax.hlines(place + 0.08, *span, color=colour, linewidth=width)
            face = "white" if here == "withheld" else colour
            ax.plot(100 * row["uplift"], place + 0.08, "o", color=colour, mfc=face, ms=8)
        ax.text(1, place - 0.22, said, ha="right", color=colour, weight="bold", **text)
    low, high = ax.get_xlim()
    ax.set(xlim=(min(low, -10), max(high, 10)), ylim=(len(rows) - 0.45, -0.6), yticks=[])
    ax.spines.left.set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    cut = f" (first {len(rows)} of {len(comparisons):,})" if len(rows) < len(comparisons) else ""
    ax.set_xlabel(f"Gain over the baseline, in points out of 100{cut}")
    return ax


@plain_text()
def repeats(trials: pd.DataFrame, arm: str, baseline: str, ax: Axes | None = None) -> Axes:
    """Every scored trial of two arms of one model, task by task. Where the tasks are many, they
    are sampled evenly from the largest gain to the largest loss."""
    if "model" in trials and trials.model.nunique() > 1:
        raise BadInput("Models are never pooled; plot one, as in `trials[trials.model == name]`.")
    scores = trials[["task", "arm", "score"]].dropna()
    if scores.empty:  # as where every task is held out
        ax = ax or new_axes(ROW)
        ax.set(label=f"{arm}: no task can be shown.", yticks=[])
        return ax
    tasks = drawn_tasks(scores, arm, baseline)
    places = np.arange(len(tasks))
    sides = [(baseline, -0.2, "s", _GREY, "white"), (arm, 0.2, "o", _BLUE, _BLUE)]
    ax = ax or new_axes(ROW * len(tasks))
    keys, named = [], labels([baseline, arm], 20)
    for name, shift, marker, edge, face in sides:
        dots = scores[(scores.arm == name) & scores.task.isin(tasks.index)]
        dots = dots.groupby("task").head(MAX_REPEATS)
        heights = tasks.index.get_indexer(pd.Index(dots.task)) + shift
        look: dict[str, Any] = {"marker": marker, "ms": 4, "mec": edge, "mfc": face, "ls": ""}
        keys += ax.plot(_side_by_side(dots), heights, label=named[name], **look)
    for moved, colour, tip in (
        (tasks.difference > 0, _BLUE, ">"),
        (tasks.difference < 0, COLOURS["bad"], "<"),
    ):
        start, end = tasks.before[moved], tasks.after[moved]
        ax.hlines(places[moved], start, end, colour, linewidth=1.1)
        ax.plot(end, places[moved], tip, color=colour, ms=3.5)
    ax.hlines(places[:-1] + 0.5, -0.17, 1.17, _WASH, linewidth=0.8)
    across = ax.get_yaxis_transform()
    for place, name in enumerate(labels(tasks.index, 26).values()):
        ax.text(-0.02, place, name, ha="right", va="center", transform=across)
    ax.set(xlim=(-0.17, 1.17), ylim=(len(tasks) - 0.4, -0.6), yticks=[], xticks=[0, 0.5, 1])
    ax.spines.left.set_visible(False)
    metric = next(iter(trials.get("metric", ())), "score")
    ax.set_xlabel(_MARKS[metric])
    ax.set_label(_caption(trials, arm, metric))
    _legend(ax, keys, "right")
    return ax


_MARKS = {
    "score": "Score of each trial",
    "adherence": "Share of the rules that each trial kept",
    "preference": "Each judged pair: lost, tied or won",
}


def _caption(trials: pd.DataFrame, arm: str, metric: str) -> str:
    said = arm + (on_model(trials.model.iloc[0]) if "model" in trials else "")
    said += {"preference": ", by the judge's preference.", "adherence": ", by adherence."}.get(
        metric, "."
    )
    if (tasks := trials.task.nunique()) > MAX_TASKS:
        said += f" {MAX_TASKS} of {tasks:,} tasks, evenly spaced from the best to the worst."
    if trials.groupby(["task", "arm"]).score.count().max() > MAX_REPEATS:
        said += f" The first {MAX_REPEATS} repeats are drawn."
    return said


def drawn_tasks(scores: pd.DataFrame, arm: str, baseline: str) -> pd.DataFrame:
    """The tasks that `repeats` draws, with both arms' means."""
    if wrong := sorted({arm, baseline} - set(known := scores.arm.unique())):
        name = wrong[0]
        raise BadInput(f"No scored trial has the arm `{name}`; {suggestion(name, known)}")
    before, after = (scores[scores.arm == n].groupby("task").score.mean() for n in (baseline, arm))
    tasks = pd.DataFrame({"before": before, "after": after, "difference": after - before})
    tasks = tasks.sort_values("difference", ascending=False, kind="stable")
    return tasks.iloc[np.linspace(0, len(tasks) - 1, min(len(tasks), MAX_TASKS), dtype=int)]


def measure_of(arms: pd.DataFrame, usage: pd.DataFrame) -> str | None:
    """What two arms or more are known to have spent: money, or else tokens, time or turns."""
    for name in ("cost_usd", "total_tokens", "output_tokens", "seconds", "turns"):
        found = _spent(arms, usage, name)
        if len(found) > 1 and (found.spent > 0).any():
            return name
    return None


def _spent(arms: pd.DataFrame, usage: pd.DataFrame, measure: str) -> pd.DataFrame:
    took = usage.loc[usage.measure == measure, ["model", "arm", "mean"]]
    arms = arms.merge(took.rename(columns={"mean": "spent"}))
    arms = arms.dropna(subset=["mean", "cost_usd"] if measure == "cost_usd" else ["mean"])
    return arms[arms.model.isin(arms.model.unique()[:MAX_MODELS])]


@plain_text()
def cost_and_quality(
    arms: pd.DataFrame, usage: pd.DataFrame, spent: str = "cost_usd", ax: Axes | None = None
) -> Axes:
    """Each row of `result.arms` against what a trial took: a `measure` of `result.usage`."""
    arms = _spent(arms, usage, spent)
    if not (arms.spent > 0).any():
        raise BadInput(f"No arm has any `{spent}`; {suggestion('', usage.measure.unique())}")
    names = list(arms.arm[~arms.is_baseline].unique())
    keys: dict[str, Line2D] = {}
    ax = ax or new_axes(2.2)
    are_apart = arms.model.str.rpartition("/")[2].nunique() == arms.model.nunique()
    widest, named, ends = arms.spent.max(), labels(arms.arm, 20), {}
    for model, of_model in arms.groupby("model"):
        rows = records(of_model)
        start = next((row for row in rows if row["is_baseline"]), rows[0])
        for row in rows:
            x, y = row["spent"], 100 * row["mean"]
            colour, marker, face = _GREY, "s", "white"
            if not row["is_baseline"]:
                number = names.index(row["arm"])
                colour = face = _ARM_COLOURS[number % len(_ARM_COLOURS)]
                marker = _ARM_MARKERS[number % len(_ARM_MARKERS)]
                ax.plot([start["spent"], x], [100 * start["mean"], y], ":", color=_GREY, lw=1)
            ax.plot([x, x], [100 * row["low"], 100 * row["high"]], color=colour, alpha=0.5)
            (keys[row["arm"]],) = ax.plot(
                x, y, marker, color=colour, mfc=face, ms=7, label=named[row["arm"]]
            )
        end = max(rows, key=lambda row: row["spent"])
        name = str(model).rpartition("/")[2] if are_apart else str(model)
        ends[name] = end["spent"], 100 * end["mean"]
    if len(ends) > 1:
        _name_in_margin(ax, ends)
    ax.set(xlim=(0, 1.12 * widest), ylim=(-3, 103), ylabel="Mean score, %")
    ax.set_xlabel(f"{_SPENT.get(spent, spent.capitalize())} per scored trial")
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    write = figures.NUMBERS["dollars" if spent == "cost_usd" else "number"]
    ax.xaxis.set_major_formatter(lambda value, _: write(value))
    _legend(ax, list(keys.values()), "left")
    return ax


@plain_text()
def sections(found: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each section of an ablation, with its effect and interval."""
    rows, several = records(found), found.model.nunique() > 1
    ax = ax or new_axes(0.26 * len(rows), width=6.4)
    ax.axvline(0, color=_GREY, linewidth=0.8)
    for place, row in enumerate(rows):
        if row["effect"] is not None:
            tone = figures.tone(row["label"])
            ax.hlines(place, 100 * row["low"], 100 * row["high"], COLOURS[tone], linewidth=2)
            marker = {"good": "^", "bad": "v"}.get(tone, "o")
            ax.plot(100 * row["effect"], place, marker, color=COLOURS[tone])
    titles, models = labels(found.section, 24 if several else 40), labels(found.model, 16)
    names = [titles[row["section"]] + on_model(models[row["model"]]) * several for row in rows]
    ax.set_yticks(range(len(rows)), names)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Effect of the section, in points")
    return ax


def new_axes(height: float, width: float = WIDTH) -> Axes:
    from matplotlib import pyplot  # slow to import, and a site brings its own Axes

    ax: Axes = pyplot.subplots(figsize=(width, height + MARGINS), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 1}


def _side_by_side(dots: pd.DataFrame) -> pd.Series:
    """Equal scores are set in a row, so that each shows: outward at 0 and 1, else centred."""
    alike = dots.groupby([dots.task, dots.score.round(2)]).score
    size, place = alike.transform("size"), alike.cumcount()
    step = (0.15 / size).clip(upper=0.03)
    back = np.select([dots.score <= 0, dots.score >= 1], [1, 0], 0.5)
    spread: pd.Series = dots.score + step * (place - back * (size - 1))
    return spread


def label(text: str, length: int) -> str:
    # Letters from here on are mostly twice as wide.
    wide = max(text, default="") >= "\u2e80"
    return printable(shortened(text, length // 2 if wide else length))


def labels(names: Iterable[str], length: int) -> dict[str, str]:
    """A short label for each name. Names that would look alike lose the start that they share."""
    found = {name: label(str(name), length) for name in names}
    for alike in {*found.values()}:
        if len(same := [name for name in found if found[name] == alike]) > 1:
            shared = len(commonprefix(same))  # noqa: RUF071
            start = max(shared - length // 4, 0)
            found |= {name: label(f"…{name[start:]}", length) for name in same}
    return found


def _name_in_margin(ax: Axes, points: dict[str, tuple[float, float]]) -> None:
    """Each name is level with its point, or as near as the one below it allows."""
    names, height, gap = labels(points, 16), -100.0, 8.5
    for place, name in enumerate(sorted(points, key=lambda name: points[name][1])):
        height = min(max(points[name][1], height + gap), 100 - gap * (len(points) - 1 - place))
        line = {"arrowstyle": "-", "color": _GREY, "linewidth": 0.4, "relpos": (0, 0.5)}
        look: dict[str, Any] = {"arrowprops": line, "fontsize": 9, "va": "center"}
        ax.annotate(
            names[name], points[name], (1.03, height), "data", ax.get_yaxis_transform(), **look
        )


def _legend(ax: Axes, keys: list[Line2D], side: str) -> None:
    # Labels are passed by hand, since matplotlib would hide those that start with `_`.
    names = [str(key.get_label()) for key in keys]
    place: dict[str, Any] = {"loc": f"lower {side}", "bbox_to_anchor": (float(side == "right"), 1)}
    columns = 3 if max(map(len, names)) <= 10 else 2
    ax.legend(
        keys, names, ncols=columns, borderaxespad=0, **place,
        frameon=False, handletextpad=0, columnspacing=0.8,
    )  # fmt: skip
