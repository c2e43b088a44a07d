"""Table files and DataFrames -> trials. Those that Benchmaker made keep what came with them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import migrations, table
from benchmaker.importers import rows
from benchmaker.importers.files import optional_json, reading
from benchmaker.importers.options import Options
from benchmaker.importers.own_results import columns, mapping, values
from benchmaker.importers.own_results.mapping import TRIAL


def read(path: Path, options: Options) -> pd.DataFrame:
    mapped = [name for names in options.columns.values() for name in names]
    likely = [*columns.KNOWN, *mapped, *options.arms, options.metric or "score"]
    layout = rows.Layout(likely=likely, sheet=options.sheet, encoding=options.encoding)
    frame = rows.read_table(path, layout)
    if table.FORMAT_COLUMN not in frame:
        return mapping.trials_of(frame, options, str(path))
    with mapping.at(str(path)):
        frame = table.unescape(frame[[n for n in frame if n == "score" or frame[n].count()]])
    trials = mapping.trials_of(frame, options, str(path), ours=True)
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
        with mapping.at(str(beside)):
            table.attach_judgments(trials, judgments)
    return trials


def adopt(frame: pd.DataFrame, options: Options, place: str) -> pd.DataFrame:
    ours = set(table.TRIALS) <= set(frame.columns)
    text = rows.frame_table(frame, place)
    trials = mapping.trials_of(text, options, place, ours=ours)
    _inherit(trials, table.about(frame))
    return trials


def _inherit(trials: pd.DataFrame, brought: Mapping[str, Any]) -> None:
    notes = [*brought.get("notes", []), *table.about(trials)["notes"]]
    table.describe(trials, **{**brought, "notes": notes})


def _judgments(path: Path) -> pd.DataFrame:
    frame = rows.read_table(path, rows.Layout(likely=table.JUDGMENTS), may_be_empty=True)
    with mapping.at(str(path)):
        if table.FORMAT_COLUMN in frame and len(frame):
            frame = table.unescape(frame)
        known = {name: kind for name, kind in table.JUDGMENTS.items() if name in frame}
        typed = {name: values.typed(frame[name], name, kind) for name, kind in known.items()}
        return table.typed(pd.DataFrame(typed), table.JUDGMENTS)
