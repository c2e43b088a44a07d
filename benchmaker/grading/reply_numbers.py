"""Where a reply says that its answer is, and which numbers it gives."""

import re
from collections.abc import Iterator
from decimal import Context, Decimal
from itertools import islice, pairwise
from typing import NamedTuple

from benchmaker.grading.reply_text import unstyled

# The numbers in a text, each read whole or not at all.

_EXACT = Context(prec=200)
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9, "trillion": 12}
_SCALES |= {"lakh": 5, "crore": 7, "万": 4, "亿": 8}
_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4", "⅕": "1/5", "⅛": "1/8"}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")

# Each pattern of TeX or typography, and the plain way to write it.
_RESPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"(?<=\d)(?:\{,\}|,\\!\s?|\\[,; ]|[_'])(?=\d{3}(?!\d))", ","),
        (r"\{([,.])\}", r"\1"),
        (r"\\(?:text|math|mbox)[a-z]{0,2}\s?\{([^{}]*)\}", r"\1"),
        (r"\\([$%])", r"\1"),
        (r"\\[,;:! ]|\\q?quad|\\left|\\right|\\displaystyle|\\[()\[\]]", " "),
        (r"\\times|\\cdot(?!s)", "×"),
        (r"\\approx", "≈"),
        (r"\^\{?\\circ\}?", "°"),
        (r"\^[{(]\s?([-+]?\d+)\s?[})]", r"^\1"),
        (r"\\[dtc]?frac\s?(\d)(\d)", r" \1/\2"),
        (r"(-?)\s?\\[dtc]?frac\s?\{\s?(-?[\d.,]+)\s?\}\s?\{\s?(-?[\d.,]+)\s?\}", r" \1\2/\3"),
    ]
]
_SIGN_OF_RESPELLING = re.compile(r"[\\{^_']")  # each of those patterns needs one
_DIGITS = r"""(?:\d{1,3}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3}|(?:[ ]\d{3})+)(?!\d)|\d+)(?:\.\d+)?
    |(?<![\w.])\.\d+"""
_NUMBER = re.compile(
    rf"""(?=[-\d.\\√])(?:
    (?P<unread>  # formulas, times, dates, versions and decimal commas
        (?:\d+[ ]?)?(?:\\(?:sqrt|[dtc]?frac|binom|log|ln|sin|cos|tan)|√)[ ]?
            (?:(?:\{{(?:[^{{}}]|\{{[^{{}}]*\}})*\}}|\[\d\]|\([^()]{{0,80}}\))+|[\d.]+)(?:/\d+)?
        |\d+(?::\d+)+|\d{{4}}-\d\d-\d\d|\d+/\d+/\d+|\d+(?:\.\d+){{2,}}
        |(?<!\d,)\d+(?:\.\d+)?,(?:\d{{1,2}}|\d{{4,}})(?!,?\d))
    # A hyphen after a letter or digit joins a range or a name, and is no minus sign.
    |(?P<minus>(?<![A-Za-z0-9À-ӿ%)-])-[$€£¥₹]?)?
    (?:(?P<whole>\d+)[ ]{{1,2}}(?=\d{{1,2}}/\d))?
    (?P<digits>{_DIGITS})
    (?:[eE](?P<exponent>[-+]?\d+)|[ ]?[×x*·][ ]?10\^(?P<tens>[-+]?\d+)|\^(?P<power>[-+]?\d+))?
    (?:(?:/|[ ]/[ ])(?P<under>-?(?:{_DIGITS})))?
    (?:[ ]?(?P<scale>(?i:hundred|thousand|[mb]illion|trillion|lakh|crore)\b|(?<=\d)k\b|[万亿]))?
    (?P<more>[ ]?(?:\\pi|π)|i\b|\^|\.\d+)?)""",
    re.X,
)
_IN_A_NAME = re.compile(r"(?:[A-Za-z^]|[A-Za-z}]_\{?|\^[{(]|(?:\\pi|π)/)\Z")
_CURRENCY = re.compile(r"\b(?:USD|EUR|GBP|Rs|RM|R|x)\Z")


class Number(NamedTuple):
    value: Decimal | None  # None where it is part of something that is no plain number
    start: int
    end: int


def respelled(text: str) -> str:
    """As `numbers_in` takes it: without styling, and with TeX's numbers written plainly."""
    # A dash between words is punctuation, where a minus sign would be a hyphen or an en dash.
    text = unstyled(re.sub(r"(?<=\w)—", " — ", text) if "—" in text else text)
    if not text.isascii():
        text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda up: "^" + up[0].translate(_RAISED), text)
        text = re.sub(f"[{''.join(_VULGAR)}]", lambda part: " " + _VULGAR[part[0]], text)
        text = text.replace("\u2044", "/").replace("\uff0d", "-").replace("\uff0e", ".")
    for pattern, plain in _RESPELLINGS if _SIGN_OF_RESPELLING.search(text) else ():
        text = pattern.sub(plain, text)
    return text


def numbers_in(text: str) -> list[Number]:
    return list(numbers_from_the_end(text))[::-1]


def numbers_from_the_end(text: str) -> Iterator[Number]:
    """The 2 of `CO2` or `m^2` is part of a name, and no number."""
    for match in reversed(list(_NUMBER.finditer(text))):
        before = text[max(0, match.start() - 4) : match.start()]
        if not _IN_A_NAME.search(before) or _CURRENCY.search(before):
            yield Number(_value(match), *match.span())


def _value(match: re.Match[str]) -> Decimal | None:
    if match["unread"] or match["more"]:
        return None
    try:
        value = _decimal(match["digits"])
        if match["power"]:
            value = _EXACT.power(value, Decimal(match["power"]))
        if match["under"]:
            value = _EXACT.divide(value, _decimal(match["under"]))
        value = _EXACT.add(value, Decimal(match["whole"] or 0))
        if exponent := match["exponent"] or match["tens"]:
            value = _EXACT.scaleb(value, Decimal(exponent))
        if scale := match["scale"]:
            value = _EXACT.scaleb(value, _SCALES.get(scale.casefold(), 0))
    except ArithmeticError:
        return None
    return value.copy_negate() if match["minus"] else value


def _decimal(digits: str) -> Decimal:
    return Decimal(digits.replace(",", "").replace(" ", ""))


def is_near(value: Decimal | None, key: Decimal, tolerance: Decimal) -> bool:
    try:
        return value is not None and _EXACT.subtract(value, key).copy_abs() <= tolerance
    except ArithmeticError:
        return False


MAX_MARKED = 400  # characters; more is working, not an answer

_TAGGED = re.compile(r"<((?:final_?)?answer)>([^<]*)</\1>", re.I)
_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_BOXES_IN_A_ROW = re.compile(r"(?<=\w)\}[ $]{0,3}(?:,|,? ?or)[ $]{0,3}\\boxed\{")
_LABEL = re.compile(
    r"(?:(?P<label>(?:^[ \t#>-]{0,9}|(?<=[.!] )|\")(?:final |correct )?answer(?:\"? ?:|[ \r]*$)"
    r"|final answer ?:|^#### (?=[-$\d.,]+[ \r]*$)|答案[:\uff1a])"
    r"|(?<!if )(?<!whether )\b(?:the|my) (?:final |correct |right )?answer is:?(?! not)|答案[是为])"
    rf"(?=\s{{0,9}}(?:(?:\\\[|\$\$)\s{{0,9}})?(?P<said>.{{1,{MAX_MARKED}}}))",
    re.I | re.M,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z\s])|[。\n]")
_SET_APART = re.compile(r"\s*\Z|\n\s*\n|\n[A-Za-z]+:")  # by a blank line, or by the next label
_BOLD = re.compile(r"\*\*(?=\S)([^*\n]+)\*\*(:?)")
_HEADING = re.compile(r"(?:step|part|case|method|option)\s*\d|\d+[.)](?:\s|$)|.*:\s*$", re.I)
_LEAD_IN = re.compile(r"[\W_]*(?:(?:about|approximately|around|exactly|roughly)\W+)?", re.I)
_ASIDE = re.compile(r"\s\([^()]*\)")
# As in `14 (18 - 4)`.
_WORKING = re.compile(r"(\d[^\d\n(=+*/×-]{0,30}) \((?=[^()]*[\d%] ?[-+*×x/÷] ?\$?\d)[^()=]*\)")
_OR = re.compile(r"[^\d\n.]{0,12}\bor (?:maybe |perhaps |possibly )?\W{0,3}")
_UNIT = re.compile(r" ?(?!or\b)(%|[a-z]*)")
_DENIED = re.compile(r"(?:\bnot|n't|rather than|instead of) \W{0,2}\Z")
_JOINS = re.compile(r"[a-z]?[\s$%]*(?:[-+*×x/÷=,]|and|to)[\s$(]*")  # a sum, a list or a range
_VARIABLE = re.compile(r"\b[a-z] ?[-+*×/] ?\Z")
_EQUALS = re.compile("[=≈]")


class Mark(NamedTuple):
    text: str
    opens_working: bool = False  # "Answer:" is also how a worked solution begins


class Given(NamedTuple):
    """The number that a reply gives as its answer."""

    value: Decimal | None  # None where it cannot be read, or is one of several guesses
    written: str
    marked: bool = False


def marks_in(reply: str) -> Iterator[Mark]:
    """The surest kind of mark first. Of each kind the last, as a reply may correct itself."""
    if "<" in reply or "\\" in reply:
        reply = _BOXES_IN_A_ROW.sub(" or ", reply)
        for pattern in (_TAGGED, _BOXED):
            for found in reversed(list(pattern.finditer(reply))):
                yield Mark(found[found.lastindex or 0])
    if "answer" in reply.lower() or "答案" in reply or "####" in reply:
        plain = unstyled(reply).strip()
        for found in reversed(list(_LABEL.finditer(plain))):
            first, *more = sentences(found["said"]) or [""]
            rest = plain[found.end("said") :][:40]
            goes_on = more or not _SET_APART.match(rest) or plain.startswith("#")
            opens = found.start() == 0 and found["label"] and "final" not in found["label"].lower()
            yield Mark(first, bool(opens and goes_on))


def sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if part.strip()]


def bold_in(reply: str) -> list[str]:
    """Bold headings and labels mark no answer."""
    return [
        found[1]
        for found in _BOLD.finditer(reply)
        if not (found[2] or _HEADING.match(found[1]) or _is_a_title(found, reply))
    ]


def _is_a_title(bold: re.Match[str], reply: str) -> bool:
    before = reply[max(0, bold.start() - 12) : bold.start()].rpartition("\n")[2]
    opens_line = not re.search(r"[^\W\d]", before)
    return opens_line and bold[1][0].isalpha() and bold.end() < len(reply.rstrip(". \r\n"))


def number_given(reply: str) -> Given | None:
    """The marked number, or else the only bold one, or else the last."""
    for mark in marks_in(reply):
        if given := _marked_number(mark):
            return given
    bold = [given for text in bold_in(reply) if (given := _marked_number(Mark(text)))]
    if len({given.value for given in bold}) == 1:
        return bold[0]
    text = respelled(reply)
    text = _WORKING.sub(r"\1", text) if " (" in text else text
    numbers = _asserted(text, last=2)
    return _unless_hedged(text, numbers, len(numbers) - 1) if numbers else None


def _marked_number(mark: Mark) -> Given | None:
    text = respelled(mark.text)
    if numbers_in(without_asides := _ASIDE.sub("", text)):
        text = without_asides
    numbers = _asserted(text)
    if not numbers:
        return None
    leads = _LEAD_IN.fullmatch(text, 0, numbers[0].start)
    then = text[numbers[0].end : numbers[1].start] if numbers[1:] else ""
    is_part = _JOINS.fullmatch(then)
    if mark.opens_working and (is_part or not leads):
        return None
    if leads and not is_part:
        at = 0
    elif signs := [sign.end() for sign in _EQUALS.finditer(text, 0, numbers[-1].start)]:
        at = next(at for at, number in enumerate(numbers) if number.start >= signs[-1])
    elif leads or _VARIABLE.search(text, 0, numbers[0].start):
        return Given(None, text.strip(), marked=True)
    elif len(numbers) == 1:
        at = 0
    else:
        return None
    return _unless_hedged(text, numbers, at)._replace(marked=True)


def _asserted(text: str, last: int | None = None) -> list[Number]:
    found = numbers_from_the_end(text)
    kept = (one for one in found if not _DENIED.search(text, max(0, one.start - 15), one.start))
    return list(islice(kept, last))[::-1]


def _unless_hedged(text: str, numbers: list[Number], at: int) -> Given:
    """`41 or 42` is two guesses, but `1/2, or 50%` and `90 minutes, or 1.5 hours` are one."""
    chosen = numbers[at]
    near = numbers[max(0, at - 1) : at + 2]
    for first, second in pairwise(near):
        between = text[first.end : second.start]
        if first.value != second.value and _OR.fullmatch(between):
            unit, other = _UNIT.match(text, first.end), _UNIT.match(text, second.end)
            are_bare = not (unit and unit[1]) and not (other and other[1] == "%")
            if are_bare or (unit and other and unit[1] == other[1]):
                return Given(None, text[first.start : second.end])
    return Given(chosen.value, text[chosen.start : chosen.end])
