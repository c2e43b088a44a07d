"""Reads a reply as text: without its dressing, and as words, lines, items or JSON."""

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

# What says nothing in a reply: invisible characters, and the fences around code.

# Joiners are not here: they are part of the spelling in Persian, and of some emoji.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_FENCE = re.compile(r"^[ \t]*(?:`{3,}|~{3,})[\w+#.-]*[ \t\r]*(?:\n|\Z)", re.M)


def visible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def unfenced(text: str) -> str:
    return _FENCE.sub("", text)


# How a reply is dressed, which decides nothing: emphasis, typographic quotes, dashes.

_TYPOGRAPHIC = {
    "'": re.compile("[\u2018\u2019\u201a\u02bc]"),
    '"': re.compile("[\u201c\u201d\u201e«»]"),
    "-": re.compile("[\u2010-\u2015\u2212]"),
    " ": re.compile("[\u00a0\u2007\u2009\u202f]"),
    "...": re.compile("…"),
}
# Between two operands an asterisk multiplies, and inside a name an underscore joins.
_EMPHASIS = re.compile(
    r"(?<![0-9*])\*\*(?=\S)((?:[^*\n]|\*(?!\*))+)(?<=\S)\*\*"
    r"|(?<![A-Za-z0-9)*])\*(?=\S)([^*\n]+)(?<=\S)\*(?![A-Za-z0-9(])"
    r"|(?<!\w)__(?=\S)([^_\n]+)(?<=\S)__(?!\w)"
    r"|(?<![\w}])_(?=[^\s{])([^_\n]+)(?<=\S)_(?!\w)"
)
_STYLING = re.compile(r"[*_`~\0]")
_CODE = re.compile(r"(?<!`)`{1,3}([^`\n]+)`{1,3}")
_WRAPPED = re.compile(
    r"(\*{1,3}|_{1,3}|`{1,3}|\${1,2}|[\"'])(?P<inner>.+)\1"
    r"|\\(?:boxed|fbox|text(?:bf|it|rm|tt)?|math(?:bf|rm))\s*\{(?P<braced>.+)\}"
    r"|\\[(\[](?P<formula>.+)\\[)\]]"
    r"|[「『](?P<quoted>.+)[」』]"
    r"|<answer>(?P<tagged>.+)</answer>"
    r"|(?:#{1,6}|>) (?P<headed>.+)"
    r"|[(\[]?(?P<option>[a-z])[)\]]"
    r"|(?P<sentence>.+)[.。।]",
    re.S | re.I,
)
MAX_WRAPPINGS = 12


def typed(text: str) -> str:
    """With the quotes, dashes and spaces that a keyboard has."""
    if not text.isascii():
        for plain, typographic in _TYPOGRAPHIC.items():
            text = typographic.sub(plain, text)
    return text


@lru_cache(maxsize=8)  # each check of a task asks for the same reply
def unstyled(text: str) -> str:
    """Code keeps its asterisks and underscores."""
    if not _STYLING.search(text):
        return typed(text)
    parts = _FENCE.split(typed(text))  # prose and fenced code in turn, prose first
    parts[::2] = map(_without_emphasis, parts[::2])
    return "".join(parts)


def _without_emphasis(prose: str) -> str:
    parts = _CODE.split(prose)
    # Emphasis may go around inline code, so the code is set aside rather than split on.
    prose = "\0".join(part.replace("\0", "") for part in parts[::2])
    for _ in range(2):  # italics inside bold
        prose = _EMPHASIS.sub(lambda found: found[found.lastindex or 0], prose)
    parts[::2] = prose.split("\0")
    return "".join(parts)


def unwrappings(text: str) -> Iterator[str]:
    """The text, and then what is left as each pair of marks around all of it comes off."""
    text = typed(unfenced(text)).strip()
    for _ in range(MAX_WRAPPINGS):
        yield text
        if not (wrapped := _WRAPPED.fullmatch(text)):
            return
        text = wrapped[wrapped.lastgroup or 0].strip()


# The words, lines and items that checks count.

# Chinese and Japanese put no spaces between words, so each character counts as one.
UNSPACED = "[\u3041-\u30fa\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
# Nor do Thai, Lao, Burmese and Khmer, whose words run to about four characters.
_UNSPACED_WORD = re.compile(UNSPACED + "|[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]{1,4}")

_NUMBER = r"(?:#{1,6} +)?[*_]*\d+[*_]*(?:\.(?!\d)|[)、])"
_ITEM = re.compile(rf"{_NUMBER}(.*)")
_MARKER = re.compile(rf"{_NUMBER}|(?:[-*+>]|#{{1,6}})(?=\s)|[•‣◦–—]")
_RULE = re.compile(r"[-*_]{3,}")


def words(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED_WORD.sub(r" \g<0> ", text).replace("—", " ")
    runs = unfenced(text).split()
    return [run for run in runs if run.isalnum() or any(map(str.isalnum, run))]


def says_something(text: str) -> bool:
    """An emoji does, and a row of dots does not."""
    return any(c.isalnum() or unicodedata.category(c) == "So" for c in unfenced(text))


def written_lines(text: str) -> list[str]:
    stripped = map(str.strip, unfenced(text).splitlines())
    return [line for line in stripped if line and not _RULE.fullmatch(line)]


def lines(text: str) -> list[str]:
    """The non-blank lines, without their numbers and bullets."""
    return [
        line[marker.end() :].strip() if (marker := _MARKER.match(line)) else line
        for line in written_lines(text)
    ]


def items(text: str) -> list[str]:
    return [item[1].strip() for line in written_lines(text) if (item := _ITEM.match(line))]


def composed(text: str) -> str:
    """An accent is the same letter however it was typed."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """For finding a phrase in any letter case, whatever the line breaks and style of quotes."""
    return " ".join(typed(composed(text)).casefold().split())


def whole(phrase: str) -> str:
    """A pattern for a folded phrase. It may be a stem, but may not start inside a word or a
    number, nor end inside a number. Scripts without letter case join words on, so are exempt."""
    start = r"(?<!\p{Cased})" if phrase[:1].islower() else ""
    if phrase[:1].isdigit():
        start = r"(?<![\p{Cased}\d]|\d[.,])"
    end = r"(?![.,]?\d(?<!\.0)|\.0+[1-9])" if phrase[-1:].isdigit() else ""
    return start + re.escape(phrase) + end


def plain(text: str) -> str:
    """Case and punctuation aside. Combining marks stay, as some scripts write vowels with them."""
    kept = (c for c in folded(text) if c == " " or unicodedata.category(c)[0] in "LMN")
    return " ".join("".join(kept).split())


def alphabetical(text: str) -> tuple[str, str]:
    """Sorts an accented letter with its base letter, as a dictionary does, and 2 before 10."""
    letters = re.sub(r"\d+", lambda digits: digits[0].zfill(30), plain(text))
    apart = unicodedata.normalize("NFD", letters)
    return "".join(c for c in apart if not unicodedata.combining(c)), letters


# Finds JSON among prose, as in a judge's verdict.

MAX_OBJECTS = 200

_OPENING = re.compile(r'\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf"{_STRING}|[{{}}]", re.S)
_SLIP = re.compile(rf"{_STRING}|,(?=\s*[}}\]])", re.S)
_ESCAPE = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')


def embedded_json(reply: str) -> Iterator[tuple[Any, int, int]]:
    """Each outermost JSON object among prose, with its start and end. It may be written as models
    do write it: with a raw line break or TeX in a string, or a comma before the closing brace."""
    end = 0
    for opening in islice(_OPENING.finditer(reply), MAX_OBJECTS):
        if opening.start() >= end and (closing := _closing(reply, opening.start())):
            written = _SLIP.sub(_mended, reply[opening.start() : closing])
            with suppress(ValueError, RecursionError):
                value = json.loads(written, strict=False, object_pairs_hook=_unambiguous)
                end = closing
                yield value, opening.start(), end


def nested(value: Any) -> Iterator[Any]:
    """A JSON value, and every value inside it."""
    yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from nested(part)


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return None


def _mended(slip: re.Match[str]) -> str:
    if slip[0] == ",":
        return ""
    return _ESCAPE.sub(lambda escape: escape[0] if escape[1] else r"\\", slip[0])


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(found[name] != value for name, value in pairs):
        raise ValueError("a key has two values")
    return found
