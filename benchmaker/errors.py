"""The failures that a user is told about without a traceback."""

import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

from benchmaker.words import as_parameters

_ALIKE = 0.75  # below this, two names share their letters by chance
_NEGATIONS = {"anti", "avoid", "ban", "banned", "dont", "never", "no", "non", "not", "without"}
_NEGATING_PREFIXES = ("dis", "in", "no", "non", "not", "un")
# How the two words of each pair begin.
_OPPOSITES = (
    *((yes, no) for yes in ("inc", "allow", "requir") for no in ("exc", "forbid", "den", "omit")),
    *(("min", "max"), ("asc", "desc"), ("before", "after"), ("first", "last"), ("old", "new")),
    *(("low", "high"), ("lower", "upper"), ("pass", "fail"), ("enab", "disab"), ("pos", "neg")),
    *(("input", "output"), ("start", "end"), ("least", "most"), ("good", "bad"), ("on", "off")),
)


class BadInput(Exception):
    """A file or an option is wrong. Each line names the place, the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [as_parameters(str(self))]


def refuse_windows() -> None:
    if sys.platform == "win32" or not find_spec("fcntl"):
        raise BadInput(
            "Benchmaker runs on Linux and macOS. On Windows, use WSL: run `wsl --install`, "
            "then install Benchmaker inside it."
        )


def needed_extra(name: str) -> str:
    """By path, since Benchmaker is not on PyPI and a name there would install someone else's."""
    return f'the `{name}` extra; run `pip install ".[{name}]"` in your clone of Benchmaker'


class OverLimit(BadInput):
    """A plan is likely to cost more than it may."""


def suggestion(word: str, known: Iterable[str], negated_by: str = "") -> str:
    """How to mend a name that is not among the known ones. Opposites are often spelled alike, so
    one is offered only together with the setting, `negated_by`, that turns it round."""
    names = sorted(known)
    for near in get_close_matches(word.lower(), names, cutoff=_ALIKE):
        if not _are_opposites(word.lower(), near.lower()):
            return f"did you mean `{near}`?"
        if negated_by:
            return f"for the opposite of `{near}`, give that check `{negated_by}`."
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")


def _are_opposites(first: str, second: str) -> bool:
    one, other = (set(re.findall("[a-z]+", name)) for name in (first, second))
    return _negates(one - other, other - one) or _negates(other - one, one - other)


def _negates(words: set[str], others: set[str]) -> bool:
    """Of the words that two names do not share."""
    if any(not get_close_matches(word, others - {"with"}) for word in words & _NEGATIONS):
        return True
    return any(
        word in (prefix + other for prefix in _NEGATING_PREFIXES)
        or any(other.startswith(yes) and word.startswith(no) for yes, no in _OPPOSITES)
        for word in words
        for other in others
    )


class Failure(Exception):
    """A step that did not work: `what` went wrong, the `fix` if one is known, and its `kind`."""

    def __init__(self, what: str, kind: str = "other", fix: str = "") -> None:
        super().__init__(f"{what}\n{fix}" if fix else what)
        self.what, self.kind = what, kind
