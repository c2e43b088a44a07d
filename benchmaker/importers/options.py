"""What a user can tell the importers. Each option has the same name on the command line."""

import math
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from benchmaker.errors import suggestion
from benchmaker.spec.validation import Strict, validated
from benchmaker.table import TEXTS, TRIALS
from benchmaker.words import listed

Names = Annotated[list[str], BeforeValidator(listed)]


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError("name one such as utf-16 or cp1252") from None
    return encoding


Encoding = Annotated[str, AfterValidator(_codec)]


class Options(Strict):
    metric: str | None = None  # which of several metrics, or which column, is the score
    scale: tuple[float, float] = (0, 1)  # the worst and the best score
    model: str | None = None  # for sources that do not name theirs
    independent: bool = False  # sources that look like copies are separate runs
    # Tables only
    columns: dict[str, Names] = Field({})  # our name -> theirs; none to ignore a column
    arms: Names = Field([])  # the columns of a wide table
    scored: Names = Field([])  # the statuses that count
    where: dict[str, Names] = Field({})
    sheet: str | None = None
    encoding: Encoding = "utf-8-sig"

    @field_validator("scale", mode="before")
    @classmethod
    def _ends(cls, scale: Any) -> tuple[float, float]:
        given = scale if isinstance(scale, list | tuple) else str(scale).split("..")
        try:
            worst, best = map(float, [0, *given] if len(given) == 1 else given)
        except (TypeError, ValueError):
            worst = best = 0
        if worst == best or not math.isfinite(best - worst):
            raise ValueError("give the best score, like 100, or the worst and the best, like 1..5")
        return worst, best

    @field_validator("columns")
    @classmethod
    def _ours(cls, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        known = {*TRIALS, *TEXTS}
        for name, theirs in columns.items():
            if name not in known:
                raise ValueError(f"trials have no `{name}`; {suggestion(name, known)}")
            if len(theirs) > 1 and name not in ("task", "arm", "model", "repeat"):
                raise ValueError(f"`{name}` comes from one column")
        return columns

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        return validated(cls, given, "Options")
