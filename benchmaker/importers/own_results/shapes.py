"""A table with a column per arm, or with closing totals, as one with a row per trial."""

import re
from itertools import chain

import numpy as np
import pandas as pd

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Options
from benchmaker.importers.own_results import columns, values
from benchmaker.importers.own_results.columns import key
from benchmaker.importers.results.record import ROUNDING
from benchmaker.table import is_baseline_name

_DERIVED = re.compile(
    r"(delta|diff|difference|uplift|lift|gain|change|improvement|improved|δ|total|mean|average|avg"
    r"|n|count|index|row|no|nr|number|column\d+|unnamed\d+)?"
)
_MEASURES = ["score", "status", "cost_usd", "seconds", "turns", "answer", "error", "input_tokens"]
_MEASURES += ["output_tokens", "total_tokens"]
_ALSO_ARMS = ("treatment", "variant")
_REPEAT = re.compile(r"(?i)(.+?)[\s_.-]+(?:run|rep|repeat|trial|seed|r)?[\s_#-]*(\d+)")


def one_row_per_trial(
    frame: pd.DataFrame, options: Options, notes: list[str], doubts: list[str]
) -> pd.DataFrame:
    rows = len(frame)
    if arms := _arms_of(frame, options):
        scored = [found[columns.candidates(found, "score")[0]] for found in arms.values()]
        frame = _without_totals(frame, scored, options, [], doubts)
        if "status" not in map(key, [*frame.columns, *chain(*arms.values())]):
            for column in scored:  # while a message can still name the column
                values.scores(frame[column], options.scale)
        notes.append(f"The columns {quoted(scored)} were read as arms.")
    else:
        chosen = columns.assign(frame, options)
        frame = _without_totals(
            frame, chosen.get("score", []), options, chosen.get("arm", []), doubts
        )
    if len(frame) < rows:
        notes.append("The closing row of totals was left out.")
    return _lengthen(frame, arms) if arms else frame


def _split(column: str) -> tuple[str, str]:
    """`skill_cost` and `cost (skill)` -> the arm and the measure. A bare name holds scores."""
    for gap in re.finditer(r"[\s_.(:-]+", column):
        before, after = column[: gap.start()], column[gap.end() :].removesuffix(")")
        for arm, measure in ((before, after), (after, before)):
            if arm and any(key(measure) in columns.NAMES[ours] for ours in _MEASURES):
                return arm, measure
    return column, "score"


def _arms_of(frame: pd.DataFrame, options: Options) -> dict[str, dict[str, str]]:
    """Each arm's measures and their columns; empty where the table is not wide."""
    mapped = {key(name) for names in options.columns.values() for name in names}
    named = [columns.find(frame, name) for name in options.arms]
    reserved = columns.KNOWN | mapped
    if any(map(is_baseline_name, frame.columns)) and not columns.candidates(frame.columns, "score"):
        # Beside `control`, a column of scores named `treatment` is an arm; it does not name one.
        reserved -= {
            key(c) for c in frame.columns if key(c) in _ALSO_ARMS and values.are_scores(frame[c])
        }
    arms: dict[str, dict[str, str]] = {}
    for column in frame.columns:
        if column in named or key(column) not in reserved:
            arm, measure = _split(column)
            arms.setdefault(arm, {})["score" if column in named else measure] = column
    if named:
        return {arm: found for arm, found in arms.items() if found.get("score") in named}
    chosen = columns.assign(frame, options)
    if any(key(c) in reserved for c in [*chosen.get("arm", []), *chosen.get("score", [])]):
        return {}
    arms = {
        arm: found
        for arm, found in arms.items()
        if not _DERIVED.fullmatch(key(arm))
        and any(values.are_scores(frame[found[m]]) for m in columns.candidates(found, "score"))
    }
    stems = [match[1] if (match := _REPEAT.fullmatch(arm)) else arm for arm in arms]
    if len(arms) > 1 and not any(map(is_baseline_name, stems)):
        if options.metric:
            return {}
        if len(arms) > 2 or "score" in chosen:
            raise BadInput(
                f"{quoted(arms)} could be arms, or metrics of one arm; name the arms' columns "
                "with `--arms A,B`, or the score's with `--metric COLUMN`."
            )
    return arms if len(arms) > 1 else {}


def _lengthen(frame: pd.DataFrame, arms: dict[str, dict[str, str]]) -> pd.DataFrame:
    """One row for each cell of an arm's column. An empty cell is an unscored trial."""
    own = [column for found in arms.values() for column in found.values()]
    spelling = {key(measure): measure for found in arms.values() for measure in found}
    shared = frame.drop(columns=own)
    # What a row spent cannot be split between its arms, nor counted once for each.
    spent = (columns.candidates(shared.columns, ours) for ours in _MEASURES if ours != "status")
    shared = shared.drop(columns=[*chain(*spent)])
    if not columns.candidates(shared.columns, "task"):  # the corner cell is often left empty
        shared = shared.rename(columns={"column 1": "task"})
    numbered = [_REPEAT.fullmatch(arm) for arm in arms]
    repeated = all(numbered) and any(match and is_baseline_name(match[1]) for match in numbered)
    parts = []
    for (arm, found), match in zip(arms.items(), numbered, strict=True):
        part = shared.assign(**{spelling[key(m)]: frame[column] for m, column in found.items()})
        parts.append(part.assign(arm=match[1] if match and repeated else arm))
    return pd.concat(parts)


def _without_totals(
    frame: pd.DataFrame, scored: list[str], options: Options, by: list[str], doubts: list[str]
) -> pd.DataFrame:
    """Drop closing rows such as "Average", but only where they do sum up the rows above."""
    last = frame.tail(10)[::-1].iloc[:, :3]
    closing = last.index[last.map(_is_total).any(axis="columns").cummin()]
    if closing.empty or len(closing) == 10 or (body := frame.drop(closing)).empty:
        return frame

    def sums_up(row: int, column: str) -> bool:
        arm = frame.loc[row][by].dropna()
        rows = body.index[(body[arm.index] == arm).all(axis="columns")]
        figures, shares, _ = values.read_scores(frame[column].loc[[*rows, row]])
        *above, stated = figures.fillna(shares)
        mean = pd.Series(above, dtype=float).mean()
        fair = [np.nansum(above), mean, mean / max(options.scale)]
        if not (np.isnan(stated) or np.isclose(stated, fair, rtol=0.0051, atol=ROUNDING).any()):
            doubts.append(
                f"Row {row} of the table looks like a total of {stated:g} in {quoted([column])}, "
                f"but the rows above it have a sum of {fair[0]:g} and a mean of {mean:.3g}."
            )
        return bool(np.isnan(stated) or np.isclose(stated, fair, rtol=0.02, atol=0.05).any())

    fits = [sums_up(row, column) for row in closing for column in scored]
    if not all(fits):
        doubts.append("The row that looks like a total counts as a task; remove it if it is none.")
    return body if all(fits) else frame


def _is_total(cell: object) -> bool:
    return key(str(cell)) in ("total", "grandtotal", "sum", "mean", "average", "avg", "overall")
