"""How each kind of figure is written, in pages, plots and Markdown alike."""

from collections.abc import Callable
from typing import Any

from benchmaker import words

# A mark and a word always go with the colour.
_TONES = {
    "good": ("▲", {"helps", "better", "proven", "trusted", "defended", "safer", "met"}),
    "bad": (
        "▼",
        {"hurts", "worse", "harmful", "needs-repair", "regressed", "riskier", "cost-exceeds-value"},
    ),
    "warn": (
        "◆",
        {"withheld", "mixed", "missing", "uncalibrated", "doubtful", "unmet", "simulated"},
    ),
}
COLOURS = {"good": "#0072b2", "bad": "#c44e00", "warn": "#8a6100", "": "#525c69"}


def tone(label: str) -> str:
    return next((name for name, (_, labels) in _TONES.items() if label in labels), "")


def marked(label: str) -> str:
    return f"{_TONES[name][0]} {label}" if (name := tone(label)) else label


def points(share: float) -> str:
    return words.points(share).replace("-", "−")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 4):.3g}"


NUMBERS: dict[str, Callable[[Any], str]] = {
    "points": points,
    "span": lambda share: f"{100 * share:.1f}",
    "share": "{:.1%}".format,
    "score": "{:.2f}".format,
    "signed": lambda value: f"{value:+.2f}".replace("-", "−"),
    "dollars": words.dollars,
    "count": "{:,.0f}".format,
    "number": _number,
    "times": "{:,.2f}×".format,
    "p": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}",
}
