"""How counts, figures and names are put in a sentence. It is light, so any part may use it."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

_FLAG = re.compile(
    r"`--(?P<quoted>[a-z-]+)(?: (?P<value>[^`]+))?`|`[^`]*`|(?<![\w-])--(?P<bare>[a-z-]+)"
)
_PARAMETERS = (
    "across_models against allow_changed_tasks arm arms baseline batch budget concurrency draft "
    "drafter dry_run encoding examples fresh guard independent metric min_precision min_recall "
    "min_uplift model out patience precision profile queries repair repeats reuse scale scheduler "
    "scored sheet small split stage stop_early task worth"
)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(given: Any) -> list[Any]:
    """Nothing, one value or several, as a list."""
    if isinstance(given, list | tuple | set):
        return list(given)
    return [] if given is None else [given]


def some(names: Iterable[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    names = list(names)
    first = ", ".join(names[:most])
    return f"{first} and {len(names) - most:,} more" if len(names) > most else first


def points(share: float) -> str:
    """A difference in points out of 100, with its sign."""
    return f"{round(100 * share, 1) + 0.0:+.1f}"


def dollars(amount: float) -> str:
    if amount >= 0.1 or amount == 0:
        return f"${amount:,.2f}"
    whole, _, cents = f"{Decimal(f'{amount:.2g}'):f}".partition(".")
    return f"${whole}.{cents:0<2}"


def with_interval(uplift: float, low: float, high: float) -> str:
    return f"{points(uplift)} points (95% interval {points(low)} to {points(high)})"


def by_metric(metric: str) -> str:
    """What follows an arm's name, where a figure is not about its score."""
    return {"preference": " (judged)", "adherence": " (adherence)"}.get(metric, "")


def on_model(model: str) -> str:
    return "" if model in ("unnamed model", "several models") else f" on {model}"


def printable(text: str) -> str:
    """One line, with nothing that could steer a terminal or break an SVG."""
    return "".join(character if character.isprintable() else " " for character in text)


def shortened(text: str, length: int) -> str:
    """Both ends are kept, since names that start alike differ at the end."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-((length - 1) // 2) :]}"


def as_parameters(message: str) -> str:
    """A message as a notebook needs it: `budget=5` for `--budget 5`. Whole commands stay so."""

    def renamed(found: re.Match[str]) -> str:
        name = (found["quoted"] or found["bare"] or "").replace("-", "_")
        if name not in _PARAMETERS.split():
            return found[0]
        value = found["value"]
        return f"`{name}`" if not value else f"`{name}={value if value.isdigit() else repr(value)}`"

    return _FLAG.sub(renamed, message)
