"""Cells as people write them -> numbers, truth values and scores."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted

TRUE = {"true", "t", "yes", "y", "pass", "passed", "success", "correct", "resolved", "solved", "ok"}
TRUE |= {"wahr", "vrai", "verdadero", "✓", "✔", "✔️", "✅"}
FALSE = {"false", "f", "no", "n", "fail", "failed", "failure", "incorrect", "wrong", "unresolved"}
FALSE |= {"unsolved", "falsch", "faux", "falso", "✗", "✘", "❌"}
BLANK = {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "nil", "-", "--", "–", "—", "?"}
BLANK |= {"#n/a", "#div/0!", "#value!", "\\n"}
NO_SCORE = {"error", "errored", "skip", "skipped", "missing", "pending", "cancelled", "not run"}

_FIX = "correct it, or ignore the column with `--column {}=`."
_GIVE_A_SCALE = "give the scale, like `--scale 100` or `--scale 1..5`"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_DECIMALS = r"[0-9]+(?:e[-+]?[0-9]+)?$"
_GROUPED = r"[1-9][0-9]{0,2}(?:%s[0-9]{3})+"


def per_value(cells: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct value once. `convert` sees the row where each first stands."""
    codes, distinct = pd.factorize(cells)
    seen, first = np.unique(codes, return_index=True)
    values = pd.Series(distinct, index=cells.index[first[seen >= 0]], name=cells.name)
    converted = convert(values).array.take(codes, allow_fill=True)
    return pd.Series(converted, index=cells.index, name=cells.name)


def refuse(cells: pd.Series, wrong: pd.Series, why: str) -> NoReturn:
    row, value = next(iter(cells[wrong].items()))
    raise BadInput(f"row {row}, column {quoted([cells.name])}: {quoted([value])} {why}")


def _words(cells: pd.Series) -> pd.Series:
    words = cells.astype("str").str.strip().str.lower()
    return words.mask(words.isin(BLANK))


def decimal_mark(frame: pd.DataFrame) -> str | None:
    """The decimal mark that these columns of numbers show beyond doubt, if they agree on one."""
    cells = pd.Series(frame.head(1000).to_numpy().ravel(), dtype="str")
    sure = r"(?:\b0%s[0-9]+|[0-9]%s(?:[0-9]{1,2}|[0-9]{4,}))[^0-9.,]*$"
    marks = [
        mark for mark in ",." if cells.str.contains(sure % (re.escape(mark), re.escape(mark))).any()
    ]
    return marks[0] if len(marks) == 1 else None


def _figures(words: pd.Series, comma: str | None, shown: str | None = None) -> pd.Series:
    """Numbers with either decimal mark; NaN for anything else.

    Where neither the column nor the table's `shown` mark tells what `1,234` means, it is as
    `comma` says: "decimal" or "group".
    """
    text = words.str.replace("[\\s\u00a0\u202f'’$]|usd", "", regex=True).str.replace("−", "-")
    grouped = {mark: text.str.fullmatch(_GROUPED % re.escape(mark)) for mark in ",."}
    decimal = {
        mark: bool((text.str.contains(re.escape(mark) + _DECIMALS) & ~is_grouped).any())
        for mark, is_grouped in grouped.items()
    }
    if shown and not comma and not any(decimal.values()):
        decimal[shown] = True
    if grouped[","].any() and decimal[","] == decimal["."] and not comma:
        refuse(words, grouped[","], "can be read two ways; write it without a thousands mark.")
    if comma != "decimal":
        for mark, other in (",.", ".,"):
            text = text.mask(
                text.str.fullmatch(_GROUPED % re.escape(mark) + re.escape(other) + "[0-9]+")
                | (grouped[mark] & (not decimal[mark] and (decimal[other] or comma == "group"))),
                text.str.replace(mark, ""),
            )
    text = text.str.replace(",", ".")
    return _floats(text.where(text.str.fullmatch(_NUMBER)))


def typed(cells: pd.Series, name: str, kind: str, mark: str | None = None) -> pd.Series:
    """A column of text as our column `name`, whose type is `kind`."""
    if kind == "str":
        return cells
    if kind == "boolean":
        return per_value(cells, lambda values: _booleans(values, name))
    found = per_value(cells, lambda values: _numbers(values, name, mark, whole=kind == "Int64"))
    in_milliseconds = name == "seconds" and re.search(r"(?i)ms\W*$", str(cells.name))
    return found / 1000 if in_milliseconds else found


def _numbers(values: pd.Series, name: str, mark: str | None, *, whole: bool) -> pd.Series:
    words, counts = _words(values), whole or name.endswith("_tokens")
    # A column of plain numbers, the usual case, needs none of the slower rules.
    if words.dropna().str.fullmatch(r"[0-9]+(\.0)?" if counts or mark == "," else _NUMBER).all():
        found = _floats(words)
    else:
        found = _figures(words, "group" if counts else None, mark)
    valid = found.between(0, 1e15, inclusive="right" if name == "weight" else "both")
    if (wrong := (words.notna() & ~valid) | (whole & (found % 1 > 0))).any():
        kind = "a whole number" if whole else "a number"
        least = "above 0" if name == "weight" else "of 0 or more"
        refuse(values, wrong, f"is not {kind} {least}; {_FIX.format(name)}")
    return found


def _floats(text: pd.Series) -> pd.Series:
    return text.astype("float64[pyarrow]").astype("float64")


def _truths(words: pd.Series) -> pd.Series:
    return words.map(dict.fromkeys(TRUE, 1.0) | dict.fromkeys(FALSE, 0.0)).astype("float64")


def _booleans(values: pd.Series, name: str) -> pd.Series:
    words = _words(values)
    found = _truths(words)
    if found.count() == words.count():  # the usual case, which needs none of the slower rules
        return found.astype("boolean")
    found = found.fillna(_figures(words, "decimal"))
    if (wrong := words.notna() & ~found.isin([0, 1])).any():
        refuse(values, wrong, f"is neither true nor false; {_FIX.format(name)}")
    return found.astype("boolean")


def read_scores(values: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Figures on the table's own scale; shares that need no scale; and what is neither."""
    words = _words(values)
    figures = _figures(words, "decimal")
    rest = words[figures.isna() & words.notna() & ~words.isin(NO_SCORE)]
    shares = _truths(rest)
    if shares.hasnans:
        shares = shares.fillna(_figures(rest.str.extract(r"^(.*)%$")[0], "decimal") / 100)
        part, whole = (_figures(x, "decimal") for _, x in rest.str.extract("^(.+)/(.+)$").items())
        shares = shares.fillna(part / whole)
    shares = shares.reindex(values.index)
    return figures, shares, shares.isna() & values.index.isin(rest.index)


def are_scores(cells: pd.Series) -> bool:
    """Whether a column is mostly scores, so that a typo in it is reported and not passed over."""
    figures, shares, unread = read_scores(cells.dropna().head(1000))
    return bool(figures.count() + shares.count() > unread.sum())


def scores(cells: pd.Series, scale: tuple[float, float]) -> pd.Series:
    worst, best = scale

    def convert(values: pd.Series) -> pd.Series:
        figures, shares, unread = read_scores(values)
        if unread.any():
            refuse(
                values,
                unread,
                "is not a score; write a number, pass or fail, or leave it empty. "
                "`--metric COLUMN` chooses another column.",
            )
        found = shares.fillna((figures - worst) / (best - worst))
        if (outside := (found < -1e-9) | (found > 1 + 1e-9)).any():
            seen = figures.dropna()
            span = f" (these run from {seen.min():g} to {seen.max():g})" if len(seen) else ""
            why = f"is outside the range of scores, {worst:g} to {best:g}{span}"
            refuse(values, outside, f"{why}; {_GIVE_A_SCALE}.")
        return found.clip(0, 1) + 0.0  # never -0

    return per_value(cells, convert)


def score_of(value: Any, scale: tuple[float, float], place: str) -> float | None:
    """One score from another tool's file, on our scale."""
    if isinstance(value, str):
        word = value.strip().lower()
        if word in TRUE or word in FALSE:
            return float(word in TRUE)
        value = float(word) if re.fullmatch(_NUMBER, word) else None if word in BLANK else value
    if value is None or value != value:
        return None
    if isinstance(value, bool):
        return float(value)
    if not isinstance(value, int | float):
        raise BadInput(f"{place}: {quoted([value])} is not a score; choose with `--metric`.")
    worst, best = scale
    if not -1e-9 <= (score := (value - worst) / (best - worst)) <= 1 + 1e-9:
        raise BadInput(
            f"{place}: the score {value:g} is outside the range {worst:g} to {best:g}; "
            f"{_GIVE_A_SCALE}, or choose another `--metric`."
        )
    return min(max(0.0, score), 1.0)
