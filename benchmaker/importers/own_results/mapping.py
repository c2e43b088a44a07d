"""A table of results, from a file or a DataFrame, as trials.

One in someone's own terms is put in ours. One that Benchmaker made keeps what came with it.
"""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import migrations, table
from benchmaker.errors import BadInput
from benchmaker.importers import rows
from benchmaker.importers.files import optional_json, quoted, reading
from benchmaker.importers.options import Options
from benchmaker.importers.own_results import columns, shapes, values
from benchmaker.importers.own_results.columns import key
from benchmaker.importers.results.record import STOP_REASONS
from benchmaker.spec.validation import Problems, errors_of

TRIAL = ["model", "task", "arm", "repeat"]  # what identifies one
_TYPES = table.TRIALS | table.TEXTS


def read(path: Path, options: Options) -> pd.DataFrame:
    mapped = [name for names in options.columns.values() for name in names]
    likely = [*columns.KNOWN, *mapped, *options.arms, options.metric or "score"]
    layout = rows.Layout(likely=likely, sheet=options.sheet, encoding=options.encoding)
    frame = rows.read_table(path, layout)
    if table.FORMAT_COLUMN not in frame:
        return _trials_of(frame, options, str(path))
    with errors_of(path):
        frame = table.unescape(frame[[n for n in frame if n == "score" or frame[n].count()]])
    trials = _trials_of(frame, options, str(path), ours=True)
    if "disclosed" in trials:
        said = [line for lines in trials.disclosed.dropna().unique() for line in lines.splitlines()]
        _inherit(trials, {"notes": said})
    if path.name != "trials.csv":  # a renamed table may lie beside another run's files
        return trials
    about = table.about(trials)
    if (beside := path.with_name("texts.parquet")).is_file():
        with reading(beside, "a report's texts"):
            texts = pd.read_parquet(beside).drop(columns=table.FORMAT_COLUMN)
            trials = trials.merge(texts.drop_duplicates(TRIAL), how="left", on=TRIAL)
    table.describe(trials, **about)
    summary = migrations.summary(optional_json(path.with_name("summary.json"), lenient=True))
    if isinstance(saved := summary.get("about"), dict):
        _inherit(trials, saved)
        for column, value in migrations.columns_from(saved).items():
            if column not in trials:
                trials[column] = value
    if (beside := path.with_name("judgments.csv")).is_file():
        judgments = _judgments(beside)
        with errors_of(beside):
            table.attach_judgments(trials, judgments)
    return trials


def adopt(frame: pd.DataFrame, options: Options, place: str) -> pd.DataFrame:
    ours = set(table.TRIALS) <= set(frame.columns)
    text = rows.frame_table(frame, place)
    trials = _trials_of(text, options, place, ours=ours)
    _inherit(trials, table.about(frame))
    return trials


def _inherit(trials: pd.DataFrame, brought: Mapping[str, Any]) -> None:
    notes = [*brought.get("notes", []), *table.about(trials)["notes"]]
    table.describe(trials, **{**brought, "notes": notes})


def _judgments(path: Path) -> pd.DataFrame:
    frame = rows.read_table(path, rows.Layout(likely=table.JUDGMENTS), may_be_empty=True)
    with errors_of(path):
        if table.FORMAT_COLUMN in frame and len(frame):
            frame = table.unescape(frame)
        known = {name: kind for name, kind in table.JUDGMENTS.items() if name in frame}
        typed = {name: values.typed(frame[name], name, kind) for name, kind in known.items()}
        return table.typed(pd.DataFrame(typed), table.JUDGMENTS)


def _trials_of(
    frame: pd.DataFrame, options: Options, place: str, *, ours: bool = False
) -> pd.DataFrame:
    """`frame` holds text. One that is `ours` was written by Benchmaker, and is taken verbatim."""
    notes: list[str] = []
    doubts: list[str] = []
    with errors_of(place):
        frame = _rows(frame, options, notes)
        if not ours:
            frame = shapes.one_row_per_trial(frame, options, notes, doubts)
        chosen = columns.assign(frame, options)
        trials = _convert(frame, chosen, options, notes, ours=ours)
        _number_repeats(trials, frame, chosen, verbatim=ours)
        if key(score := chosen["score"][0]) != "score" and "source_metric" not in trials:
            trials["source_metric"] = score
        if ours:
            for name in frame.columns.difference(list(_TYPES), sort=False):
                trials[name] = frame[name].array
        else:
            notes += _interpret(trials, frame, chosen, options)
        for name in frame.columns.intersection(list(table.JUDGED)):
            trials[name] = values.typed(frame[name], name, table.JUDGED[name], ".").array
    if doubts:
        trials["disclosed"] = "\n".join(doubts)
    table.describe(trials, source="trials.csv" if ours else "table", notes=notes)
    return trials


def _convert(
    frame: pd.DataFrame,
    chosen: dict[str, list[str]],
    options: Options,
    notes: list[str],
    *,
    ours: bool,
) -> pd.DataFrame:
    problems = Problems(
        f"no column is known as the {name}; name it with `{fix}`, from {quoted(frame.columns, 30)}."
        for name, fix in (("task", "--column task=COLUMN[,COLUMN]"), ("score", "--metric COLUMN"))
        if name not in chosen
    )
    found: dict[str, pd.Series] = {}
    mark = values.decimal_mark(frame[[c[0] for n, c in chosen.items() if _TYPES[n] == "float64"]])
    for name, theirs in chosen.items():
        with problems.gathering():
            if name in TRIAL:
                found[name] = _names_of(frame[theirs], name, verbatim=ours)
            elif name != "score":
                found[name] = values.typed(frame[theirs[0]], name, _TYPES[name], mark)
    if "score" in chosen:
        cells = frame[chosen["score"][0]]
        with problems.gathering():
            status = columns.statuses_of(found, cells, options, notes, ours=ours)
            if status is not None:
                found["status"] = status
                cells = cells.where(status.isin(table.SCORED) | status.isna())
        with problems.gathering():
            scale = (0, 1) if ours and cells.name == "score" else options.scale
            found["score"] = values.scores(cells, scale)
    problems.raise_any()
    return pd.DataFrame({name: cells.array for name, cells in found.items()}, copy=False)


def _rows(frame: pd.DataFrame, options: Options, notes: list[str]) -> pd.DataFrame:
    first = frame.columns[0]
    if len(again := frame[frame[first] == first]):  # files joined with `cat` repeat their header
        frame = frame.drop(again.index[(again == again.columns).all(axis="columns")])
    frame = frame.drop(frame.index[-1:][frame[first].tail(1) == "```"])  # pasted from a chat
    for name, wanted in options.where.items():
        cells = frame[columns.find(frame, name)].str.strip()
        if absent := set(wanted) - set(present := cells.dropna().unique()):
            raise BadInput(f"no row has {name} {quoted(absent)}; choose from {quoted(present)}.")
        kept = frame[cells.isin(wanted)]
        notes.append(
            f"Only the {len(kept)} of {len(frame)} rows with {name} {quoted(wanted)} count."
        )
        frame = kept
    return frame


def _interpret(
    trials: pd.DataFrame, frame: pd.DataFrame, chosen: dict[str, list[str]], options: Options
) -> list[str]:
    """Finish a table that we did not write, and say what was read as what."""
    notes = []
    score = chosen["score"][0]
    if columns.candidates(chosen["task"], "prompt"):
        trials["named_by_prompt"] = True
    if options.scale != (0, 1):
        notes.append("Scores were scaled so that {:g} is 0 and {:g} is 1.".format(*options.scale))
    if others := [c for c in columns.candidates(frame.columns, "score") if c != score]:
        notes.append(f"The score is {quoted([score])}; `--metric` can choose {quoted(others)}.")
    if "stop_reason" in trials:
        trials["stop_reason"] = trials.stop_reason.replace(STOP_REASONS)
    renamed = [
        f"{quoted(theirs)} as `{ours}`"
        for ours, theirs in chosen.items()
        if [key(name) for name in theirs] != [key(ours)]
    ]
    if renamed:
        notes.append(f"Columns were read as follows: {'; '.join(renamed)}.")
    return notes


def _names_of(cells: pd.DataFrame, name: str, *, verbatim: bool) -> pd.Series:
    parts = [part if verbatim else values.per_value(part, _plain) for _, part in cells.items()]
    blank = pd.concat(parts, axis="columns").isna().all(axis="columns")
    if blank.any() and (name in ("task", "arm") or (name == "model" and not blank.all())):
        raise BadInput(
            f"row {blank.idxmax()} has no {name} in {quoted(cells.columns)}; "
            "fill it in (merged cells fill only their first row), or remove the row."
        )
    names = reduce(lambda a, b: a.fillna("") + "/" + b.fillna(""), parts)
    return names if verbatim or name not in ("arm", "model") else values.per_value(names, _one_case)


def _plain(names: pd.Series) -> pd.Series:
    """Names that look the same are the same: spaces and accents can be stored in several ways."""
    spaced = names.str.normalize("NFC").str.replace("[\u00a0\u202f]", " ", regex=True)
    plain = spaced.str.replace("[\u200b\ufeff]", "", regex=True).str.strip()
    return plain.mask(plain == "")


def _one_case(names: pd.Series) -> pd.Series:
    """`Skill` and `skill` in one column are one name, typed twice."""
    return names.groupby(names.str.lower()).transform("max")


def _number_repeats(
    trials: pd.DataFrame, frame: pd.DataFrame, chosen: dict[str, list[str]], *, verbatim: bool
) -> None:
    if "repeat" not in trials:
        return
    trials["repeat"] = values.per_value(trials["repeat"], lambda given: _ordinals(given, verbatim))
    trial = [name for name in TRIAL if name in trials]
    again = trials.duplicated(trial) & trials["repeat"].notna()
    if not again.any():
        return
    labels = trials[trial].astype("str").fillna("")
    pair = frame[(labels == labels[again].iloc[0]).all(axis="columns").to_numpy()].head(2)
    used = {column for names in chosen.values() for column in names}
    apart = [c for c in pair.columns if c not in used and pair[c].nunique() > 1]
    fix = "remove one, or count every row as one more repeat with `--column repeat=`"
    if apart:
        fix = (
            f"they differ in {quoted(apart)}: take one part with "
            f"{quoted([f'--where {apart[0]}={pair[apart[0]].iloc[0]}'])}, or add that column to "
            "`--column task=` or `--column arm=`"
        )
    raise BadInput(
        f"rows {pair.index[0]} and {pair.index[1]} are both repeat "
        f"{quoted(pair[chosen['repeat']].iloc[0])} of {quoted(labels[again].iloc[0][trial[:-1]])}; "
        f"{fix}."
    )


def _ordinals(given: pd.Series, verbatim: bool) -> pd.Series:
    """Repeat numbers from 1, for ones counted from 0, seeds, or labels such as `run-b`."""
    figures = pd.to_numeric(given, errors="coerce")
    if verbatim and (figures % 1 == 0).all():
        return figures.astype("Int64")
    return (given if figures.isna().any() else figures).rank(method="dense").astype("Int64")
