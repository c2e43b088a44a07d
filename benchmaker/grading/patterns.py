"""Users' regular expressions, under a time limit, in Python's spelling or in JavaScript's."""

import asyncio
import math
import re
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import regex
from pydantic import AfterValidator, Field

from benchmaker.grading.grader import GraderFault
from benchmaker.grading.reply_text import composed, unstyled

SECONDS = 1.0  # and as much again for each million characters
MAX_REPETITIONS = 100_000
QUICK_SECONDS, QUICK_CHARACTERS = 0.01, 10_000  # what may hold up the event loop

Value = TypeVar("Value")

_on_the_loop = ContextVar("on_the_loop", default=False)
_ONLY_LAYOUT = re.compile(r"\(\?[a-z]+\)|\\[bAZ]|\\s[*+]?|[$^]")
_FORBIDS = re.compile(r"\(\?<?!|\[\^|\[ -~|\\x7[ef]|ascii", re.I)
_NAMES_STYLING = re.compile(r"\\\*|\[[^\]]*[*_]|[`~\u00a0«»\u2010-\u2026]|__|\\[uxNpP]|(?i:ascii)")


def _compiles(pattern: str) -> str:
    # Counted repeats are unrolled on compiling, where no time limit applies.
    of_groups = math.prod(max(1, int(n)) for n in re.findall(r"[)}]\{(\d+)", pattern))
    longest = max(map(int, re.findall(r"[^)}]\{(\d+)", pattern)), default=1)
    if of_groups * longest > MAX_REPETITIONS:
        raise ValueError(f"repeats more than {MAX_REPETITIONS:,} times; use `+` or `*`")
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"is not a valid regex ({error}); escape special characters") from None
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_compiles)]


async def quick_or_in_thread(work: Callable[[], Value], characters: int) -> Value:
    """A thread costs more than most checks do, so only a long text or a slow pattern gets one."""
    if characters <= QUICK_CHARACTERS:
        before = _on_the_loop.set(True)
        try:
            return work()
        except TimeoutError:
            pass
        finally:
            _on_the_loop.reset(before)
    return await asyncio.to_thread(work)


@lru_cache(maxsize=4096)
def _compiled(pattern: str, flags: int) -> Any:
    return regex.compile(composed(pattern), flags)


def search(pattern: str, text: str, flags: int = 0, *, last: bool = False, start: int = 0) -> Any:
    """The first or the last match, or None. Only the CPU time of the search itself counts."""
    compiled, limit = _compiled(pattern, flags), SECONDS * (1 + len(text) / 1e6)
    timeout = QUICK_SECONDS if _on_the_loop.get() else limit
    while True:
        started = time.thread_time()
        try:
            if last:
                return next(iter(deque(compiled.finditer(text, timeout=timeout), maxlen=1)), None)
            return compiled.search(text, start, timeout=timeout)
        except TimeoutError:
            if _on_the_loop.get():
                raise
            if time.thread_time() - started >= 0.9 * limit:
                raise GraderFault(f"a pattern ran for over {limit:.0f} s; simplify it") from None
            timeout *= 2  # the library's clock also counts other threads, such as a local model's


def search_reply(pattern: str, reply: str, flags: int = 0, *, last: bool = False) -> Any:
    """Styling neither hides what a pattern asks for, nor gets a reply past what it forbids."""
    texts = [unstyled(reply).strip(), reply.strip()]
    if _FORBIDS.search(pattern):
        texts = texts[1:] if _NAMES_STYLING.search(pattern) else texts[:1]
    found = (search(pattern, text, flags, last=last) for text in dict.fromkeys(texts))
    return next(filter(None, found), None)


def matches_only_so_far(pattern: str, answer: str, flags: int) -> bool:
    if len(answer.split()) == 1 or not search_reply(pattern, answer, flags):
        return False
    looks_to_the_end = re.search(r"(?<!\\)\$|\\[Zz]", pattern) and "(?m" not in pattern
    return bool(looks_to_the_end or re.search(r"\(\?!(?:\.|\[\\s\\S\])[*+]", pattern))


def literal_in(pattern: str) -> list[str]:
    """The one text that a pattern asks for, if it is that plain."""
    text = _ONLY_LAYOUT.sub(" ", pattern).replace(r"\.", ".")
    return [] if re.search(r"[\\\[(|*+?{]", text) else [text]


# JavaScript's regular expressions, spelled so that the `regex` library reads them alike.

_TOKEN = regex.compile(
    r"\[(?:\\.|[^\]\\])*\]|\\(?:k<\w+>|[upP]\{[^}]*\}|.)|\{\d+,?\d*\}|.", regex.S
)
_IN_A_SET = regex.compile(r"\\(?:[upP]\{[^}]*\}|.)|.", regex.S)
_BESIDE_A_CLASS = regex.compile(r"(?<=\\[dDwWsS])-|(?<!\\)-(?=\\[dDwWsS])")  # so no range
_BREAKS = r"\n\r\u2028\u2029"
# JavaScript's digits and words are ASCII, whatever the text. `\W` omits the few letters that fold
# to ASCII ones, or under `i` it would match those too.
_SETS = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "A-Za-z0-9_",
    r"\W": r"\x00-/:-@\[-\^`{-\u012f\u0132-\u017e\u0180-\u2129\u212b-\U0010ffff",
}
_WORD = "(?-i:[A-Za-z0-9_])"
_EDGE = f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))"
_SIGNS = {r"\b": _EDGE, r"\B": f"(?!{_EDGE})", "[^]": "(?s:.)", "[]": "(?!)", "{": r"\{"}


def from_javascript(pattern: str, flags: str = "") -> str:
    """Raises ValueError for a flag that JavaScript does not have."""
    if unknown := set(flags) - set("dgimsuvy"):
        raise ValueError(f"`{min(unknown)}` is no flag of a regex; use `i`, `m` or `s`")
    signs = _SIGNS | {name: f"[{members}]" for name, members in _SETS.items()}
    signs["."] = "(?s:.)" if "s" in flags else f"[^{_BREAKS}]"
    signs["^"] = f"(?<![^{_BREAKS}])" if "m" in flags else "^"
    signs["$"] = f"(?![^{_BREAKS}])" if "m" in flags else r"\Z"

    def translated(token: str) -> str:
        if token in signs:
            return signs[token]
        if token.startswith("[") and token != "[":
            members = _IN_A_SET.findall(_BESIDE_A_CLASS.sub(r"\\-", token[1:-1]))
            return f"[{''.join(_SETS.get(one) or _escape(one) for one in members)}]"
        return token if token == "[" else _escape(token)

    body = "".join(map(translated, _TOKEN.findall(pattern)))
    return ("(?i)" if "i" in flags else "") + (rf"\G(?:{body})" if "y" in flags else body)


def _escape(token: str) -> str:
    if token.startswith(r"\k<"):
        return rf"\g{token[2:]}"
    if token.startswith(r"\u{"):
        return rf"\U{token[3:-1]:0>8}"
    if regex.fullmatch(r"\\[A-Za-z]", token) and token[1] not in "bfnrsStuvx":
        return token[1]  # to JavaScript, `\A` and `\Z` are letters
    return r"\[" if token == "[" else token
