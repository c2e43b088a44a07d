"""Names, figures and verdicts as Markdown."""

import re
from collections.abc import Iterable

from benchmaker import figures
from benchmaker.words import printable

WORDS = {
    "helps": "helps",
    "hurts": "hurts",
    "no-effect": "no real difference",
    "inconclusive": "not settled",
    "ceiling": "too easy to tell",
    "floor": "too hard to tell",
    "withheld": "withheld",
}


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def points(share: float | None) -> str:
    return "–" if share is None else figures.points(share)


def text(given: str) -> str:
    """Text that GitHub shows as it is: no markup, formula, link, mention or issue reference."""
    escaped = re.sub(r"[\\`*_\[\]<>|~$&#!]|^[-+]|(?<=^\d)[.)]", r"\\\g<0>", printable(given))
    return re.sub(r"[@#]|:(?=//)|www(?=\.)", "\\g<0>\u200b", escaped)
