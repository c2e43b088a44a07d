"""One or many, in a sentence and in an argument. It imports nothing, so any part may use it."""

from decimal import Decimal
from typing import Any


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(given: Any) -> list[Any]:
    """Nothing, one value or several, as a list."""
    if isinstance(given, list | tuple | set):
        return list(given)
    return [] if given is None else [given]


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


def on_model(model: str) -> str:
    return "" if model in ("unnamed model", "several models") else f" on {model}"
