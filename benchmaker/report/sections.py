"""The sections of a report. Each lays out figures that the analysis has worked out."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import escape
from matplotlib.axes import Axes

from benchmaker import plots, table
from benchmaker.analysis import Result, placebos, sentences
from benchmaker.report import layout, pictures
from benchmaker.report.layout import Anchors, Section, linked, section
from benchmaker.table.records import records
from benchmaker.words import shortened

CELL_BYTES = 2_400_000
MATRIX_BYTES = 700_000
MAX_PLOTS = 12
_MOST_NAMED = 200
_WEAK = ("riskier", "ceiling", "floor", "non-separating", "missing")


def headline(result: Result, figure: Axes | None = None) -> Section:
    """The verdicts in plain sentences, a forest plot of them, and whatever could change them."""
    rows = result.comparisons
    placebo = {(row["model"], row["placebo"]) for row in records(result.placebos)}
    verdicts: list[dict[str, Any]] = [
        row
        | {
            "lines": sentences.in_brief(named, result.smallest_effect),
            "is_in_doubt": row["fixed_verdict"] == "withheld" or bool(sentences.doubts(named)),
            "advice": advice,
            "worth": worth,
            "placebos": _against_placebo(result, row),
        }
        for row, named, advice, worth in zip(
            records(rows), rows.itertuples(), result.advice, result.worth_answers, strict=True
        )
        if (row["model"], row["arm"]) not in placebo
    ]
    beside = {line for verdict in verdicts for line in verdict["placebos"]}
    return _section(
        "headline",
        result,
        verdicts=verdicts,
        overview=rows.assign(worth=[words for words, _ in result.worth_answers]),
        picture=figure and pictures.of(figure),
        simulated=bool(result.trials.simulated.any()),
        notes=[note for note in _with_error(result) if note not in beside],
    )


def _against_placebo(result: Result, row: dict[str, Any]) -> list[str]:
    found = result.placebos
    own = (found.model == row["model"]) & (found.arm == row["arm"]) & (row["metric"] == "score")
    return list(placebos.in_words(found[own], result.comparisons))


def _with_error(result: Result) -> list[str]:
    """The caveats, with the provider's own words for an outage where the table still has them."""
    trials, notes = result.trials, list(map(str, result.caveats))
    errors = trials.get("error", pd.Series(dtype="str"))
    errors = errors[(trials.status == "infrastructure_error")[errors.index]].dropna()
    place = next((n for n, note in enumerate(result.caveats) if note.kind == "missing"), None)
    if len(errors) and place is not None:
        notes[place] += f" The commonest error was: {shortened(errors.mode()[0], 200)}"
    return notes


def comparisons(result: Result, plot: bool = True) -> Section:
    """The forest plot and its figures; then the panel's share, and each kind of task."""
    picture = plot and pictures.forest(result.comparisons, result.smallest_effect)
    return _section("comparisons", result, picture=picture)


def tasks(result: Result, figures: Sequence[Axes] | None = None) -> Section:
    """The raw repeats of each comparison, as `plots.repeats` draws them."""
    scored = [pairing for pairing in result.pairings if not pairing.paired.concealed.all()]
    if figures is None:
        figures = [pictures.repeats(pairing) for pairing in scored[:MAX_PLOTS]]
    drawn = [(figure.get_label(), pictures.of(figure)) for figure in figures]
    return section("tasks", drawn=drawn, left_out=max(len(scored) - len(drawn), 0))


def figure(ax: Axes, description: str = "A plot") -> Section:
    """Any plot, shown as the report shows its own: sharp, and dark on a dark page."""
    return section("figure", picture=pictures.of(ax), description=description)


def costs(result: Result, figure: Axes | None = None) -> Section:
    """Cost against quality, what each trial took, and how the value was judged."""
    if figure is None and (measure := plots.measure_of(result.arms, result.usage)):
        figure = plots.cost_and_quality(result.arms, result.usage, measure, pictures.axes(2.2))
    usage, columns = result.arms, {}
    for name, label in _MEASURES.items():
        took = result.usage[result.usage.measure == name]
        if took["mean"].gt(1 if name == "turns" else 0).any():
            usage = _beside(usage, took, f"{name}_")
            columns[name] = _usage_column(name, label)
    picture = figure and pictures.of(figure)
    return _section("costs", result, picture=picture, usage=usage, columns=columns)


def arms(result: Result) -> Section:
    """Absolute quality, reliability, and how the trials ended."""
    rates = result.arms[["model", "arm"]]
    columns: list[tuple[str, ...]] = []
    ks = sorted(result.pass_rates.k.unique())
    for k in sorted({*ks[:3], *ks[-1:], *(k for k in ks if k == 5)}):
        rates = _beside(rates, result.pass_rates[result.pass_rates.k == k], f"k{k}_")
        columns.append((f"pass@{k}", f"{{k{k}_pass_at_k:share}}", f"{{k{k}_tasks:count}} tasks"))
        if k > 1:
            columns.append((f"pass^{k}", f"{{k{k}_pass_all_k:share}}"))
    return _section("arms", result, reliability=rates, columns=columns)


def rules(result: Result, found: pd.DataFrame | None = None) -> Section:
    """How often each rule was kept, with and without the change. Empty where there are none."""
    found = result.rules if found is None else found
    return Section("") if found.empty else _section("rules", result, rules=found)


def judges(result: Result) -> Section:
    """How the judge voted and how far it can be trusted. Empty where nothing was judged."""
    return Section("") if result.judges.empty else _section("judges", result)


def repositories(result: Result, links: Anchors | None = None) -> Section:
    """The task matrix, regression defence and security. Empty without repo tasks."""
    if result.matrix.empty:
        return Section("")
    matrix = linked(_within(result.matrix, MATRIX_BYTES), links)
    tags, facets = layout.facets(matrix, "model", "arm")
    return _section(
        "repositories",
        result,
        matrix=matrix,
        tags=list(matrix.defence.fillna("") + tags),
        facets=facets,
        sandboxes=sorted(result.trials.sandbox.dropna().unique()),
    )


def cells(
    result: Result, links: Anchors | None = None, found: pd.DataFrame | None = None
) -> Section:
    """The cells that are `found`, or else all, in a table that sorts and filters."""
    if found is None:
        found = result.cells.sort_values("uplift", key=np.abs, ascending=False, kind="stable")
    if found.empty:
        why = "Every task is held out" if result.cells.empty else "None was chosen"
        return Section(f"<p>{why}, so no cell is listed.</p>")
    labels = found.label + np.where(found.uplift < 0, " regressed", "")
    labels += np.where(found.burned, " burned", "")
    # Where not all fit, every label keeps some rows; else the ceiling would have none.
    spare = labels.groupby(labels).cumcount() >= _MOST_NAMED
    kept = _within(found.loc[spare.sort_values(kind="stable").index], CELL_BYTES).index
    shown = linked(found[found.index.isin(kept)], links)
    listed = Counter(" ".join(labels[kept]).split())
    options = {
        name: f"{name} ({count:,}{f'; {listed[name]:,} listed' if listed[name] < count else ''})"
        for name, count in sorted(Counter(" ".join(labels).split()).items())
    }
    tags, facets = layout.facets(shown, "model", "arm", "category", "metric")
    notes = shown.category.fillna("") + np.where(shown.burned, ", burned", "")
    shown["note"] = notes.str.strip(", ")
    tags = labels[shown.index] + tags
    return _section("cells", result, shown=shown, tags=list(tags), options=options, facets=facets)


def weak_spots(
    result: Result, links: Anchors | None = None, found: pd.DataFrame | None = None
) -> Section:
    """The cells that regressed or could not tell the arms apart, among those `found`."""
    found = result.cells if found is None else found
    kinds = {"regressed": found.uplift < 0} | {name: found.label == name for name in _WEAK}
    lists = {
        name: (int(fits.sum()), linked(found[fits].sort_values("uplift").head(_MOST_NAMED), links))
        for name, fits in kinds.items()
        if fits.any()
    }
    most = result.cells.groupby("metric")[["n", "baseline_n"]].max().max(axis=1)
    few = {"score": 0 < most.get("score", 0) <= 3, "judged": 0 < most.get("preference", 0) <= 5}
    return _section("weak_spots", result, lists=lists, few_repeats=few)


def evidence(result: Result) -> Section:
    """The three kinds of evidence, the stage reached, and how the run came to be as it is."""
    reused = result.trials.reused_from.dropna()
    return _section(
        "evidence",
        result,
        reused=reused.str[:10].value_counts().sort_index(),
        extended=int(result.trials.extension.sum()),
        burned=result.cells.task[result.cells.burned].nunique(),
    )


def method(result: Result) -> Section:
    """How the figures were made, from what, and how to make them again."""
    about = table.about(result.trials)
    conditions = [
        {"model": model, "arm": arm, **condition, "settings": _settings(condition.get("settings"))}
        for model, of_model in about.get("conditions", {}).items()
        for arm, condition in of_model.items()
    ]
    names = ["model", "arm", "identity", "skill_identity", "agent_version", "settings"]
    facts = {
        name: sorted(result.trials[name].dropna().unique())[:20]
        for name in ("profile", "source_metric", "sandbox")
    }
    return _section(
        "method",
        result,
        conditions=pd.DataFrame(conditions, columns=names),
        facts=facts,
        versions={
            "benchmaker": version("benchmaker-uplift"),
            "python": python_version(),
            **{module.__name__: module.__version__ for module in (np, pd)},
        },
    )


_MEASURES = {
    "cost_usd": "Median cost",
    "total_tokens": "Tokens",
    "output_tokens": "Output tokens",
    "input_tokens": "Fresh input tokens",
    "cache_read_tokens": "Cache reads",
    "cache_write_tokens": "Cache writes",
    "seconds": "Seconds",
    "turns": "Turns",
}


def _usage_column(name: str, label: str) -> tuple[str, str, str]:
    kind = "dollars" if name == "cost_usd" else "number"
    return label, f"{{{name}_median:{kind}}}", f"{{{name}_low:{kind}}} to {{{name}_high:{kind}}}"


def _beside(arms: pd.DataFrame, figures: pd.DataFrame, prefix: str) -> pd.DataFrame:
    keys = ["model", "arm"]
    return arms.join(figures.set_index(keys).add_prefix(prefix), on=keys)


def _section(name: str, result: Result, **values: Any) -> Section:
    kinds = {"Model?": result.arms.model, "Arm?": result.comparisons.arm}
    kinds["Metric?"] = result.comparisons.metric
    needless = [heading for heading, kind in kinds.items() if kind.nunique() == 1]
    values["table"] = partial(layout.table, needless=needless)
    return section(name, result=result, about=table.about(result.trials), **values)


def _within(frame: pd.DataFrame, room: int) -> pd.DataFrame:
    """As many rows as fit in so many bytes of HTML."""
    markup = 320
    first = frame.head(room // markup)
    names = first.filter(["task", "model", "arm", "category"]).fillna("")
    sizes = names.map(lambda name: len(escape(name[:300]).encode())).sum(axis=1) + markup
    return first[sizes.cumsum() <= room]


def _settings(settings: Any) -> str | None:
    if not isinstance(settings, dict):
        return None if settings is None else str(settings)
    return ", ".join(f"{key} {value}" for key, value in settings.items() if value not in (None, {}))
