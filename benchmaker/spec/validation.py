"""Turns plain values into models, and everything wrong with them into one message."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from benchmaker.errors import BadInput, suggestion

MAX_SHOWN = 50

Item = TypeVar("Item")
OneOrMore = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]


class _UnknownKey:
    """Stands in for an unknown key's value, to bring the known keys to the error message."""

    def __init__(self, known: list[str]) -> None:
        self.known = known


class Strict(BaseModel):
    """Settings that a user writes. A key with no value counts as left out."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, given: Any) -> Any:
        given = cls.from_shorthand({} if given is None else given)
        if not isinstance(given, dict):
            return given
        known = _keys_of(cls)
        return {
            str(key): value if key in known else _UnknownKey(known)
            for key, value in given.items()
            if value is not None or key not in known
        }

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        """Spell out a shorter way of writing these settings."""
        return given

    def settings(self, *leave_out: str) -> dict[str, Any]:
        """What differs from the defaults, so that a new field leaves old identities as they are."""
        return self.model_dump(mode="json", exclude=set(leave_out), exclude_defaults=True)


@cache
def _keys_of(kind: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in kind.model_fields.items()]


Settings = TypeVar("Settings", bound=BaseModel)


def validated(
    kind: type[Settings], given: Any, source: Path | str, context: Any = None
) -> Settings:
    try:
        return kind.model_validate(given, context=context)
    except ValidationError as error:
        raise BadInput("\n".join(f"{source}: {line}" for line in explained(error))) from None


def explained(error: ValidationError) -> list[str]:
    details = error.errors()
    # A list whose items were all refused is also reported as too short.
    above = {detail["loc"][:end] for detail in details for end in range(len(detail["loc"]))}
    kept = (d for d in details if d["type"] != "too_short" or d["loc"] not in above)
    return [_explain(detail) for detail in kept]


def _explain(error: ErrorDetails) -> str:
    """The field and the fix. A value is never repeated, as it could be a key pasted by mistake."""
    place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in error["loc"])
    if isinstance(unknown := error["input"], _UnknownKey):
        fix = f"unknown key; {suggestion(str(error['loc'][-1]), unknown.known)}"
    elif error["type"] == "missing":
        fix = "is missing; add it"
    elif error["type"] in ("model_type", "dict_type"):
        fix = "should be a mapping of `key: value` lines"
    elif error["type"] in ("too_short", "string_too_short", "string_pattern_mismatch"):
        fix = "is empty; fill it in"
    else:
        fix = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        fix = fix.replace("valid tuple", "list, as in `[a, b]`")
        fix = fix.replace("valid string", "text; put it in quotes")
    return ": ".join(filter(None, (place.lstrip("."), fix))) + ("" if fix[-1] in ".?" else ".")


class Problems(list[str]):
    """Gathers what is wrong in several places, so that the user hears of it all at once."""

    @contextmanager
    def gathering(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except (BadInput, OSError) as error:
            self.extend(prefix + line for line in str(error).splitlines())

    def raise_any(self) -> None:
        if lines := list(dict.fromkeys(self)):
            more = [f"... and {len(lines) - MAX_SHOWN} more."] if len(lines) > MAX_SHOWN else []
            raise BadInput("\n".join(lines[:MAX_SHOWN] + more))


@contextmanager
def errors_of(place: Path | str) -> Iterator[None]:
    """Start each line of an error with the place that it is about."""
    try:
        yield
    except (BadInput, OSError) as error:
        raise BadInput("\n".join(f"{place}: {line}" for line in str(error).splitlines())) from None
