"""Checks on the form of a reply, and on what it mentions."""

from decimal import Decimal
from itertools import pairwise
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal, Self

import regex
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from benchmaker.grading import reply_text
from benchmaker.grading.checks import CUT_OFF, BaseCheck, Outcome
from benchmaker.grading.grader import Context, Secrets, why_no_credit
from benchmaker.grading.lenient import Question, states_label
from benchmaker.grading.patterns import (
    Pattern,
    literal_in,
    matches_only_so_far,
    quick_or_in_thread,
    search,
    search_reply,
)
from benchmaker.grading.reply_numbers import numbers_in, respelled
from benchmaker.grading.reply_text import composed, unfenced, unstyled, visible
from benchmaker.spec.validation import OneOrMore
from benchmaker.subjects.base import Answer

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[OneOrMore[Text], Field(min_length=1)]
Scored = tuple[float, str]  # and what was seen


class TextCheck(BaseCheck):
    """A check on the reply's text. Only `score` has to be written."""

    reads_invisible: ClassVar[bool] = False  # characters that cannot be seen

    @model_validator(mode="after")
    def _asks_for_something(self) -> Self:
        if all(value is None or value is False or value == () for _, value in self):
            raise ValueError(f"checks nothing; give one of {', '.join(type(self).model_fields)}")
        return self

    def score(self, reply: str) -> Scored:
        raise NotImplementedError

    def needs_the_rest(self, reply: str) -> bool:
        """Whether a reply that was cut off might pass only because it was. What it has already
        said counts, as does a one-word answer under a `max_tokens` that allows no more."""
        return False

    def states_key(self, reply: str, question: Question) -> bool:
        """Whether a reply that failed lost on form alone."""
        return bool(keys := self.labels()) and states_label(keys, reply, question)

    async def grade(self, answer: Answer, context: Context) -> Outcome:
        return await quick_or_in_thread(lambda: self._outcome(answer, context), len(answer.text))

    def _outcome(self, answer: Answer, context: Context) -> Outcome:
        reply = composed(answer.text)
        if why := why_no_credit(reply, answer.stop_reason):
            return Outcome(0, why, absent=True)
        reply = reply if self.reads_invisible else visible(reply)
        score, seen = self.score(reply)
        if answer.stop_reason in CUT_OFF and self.needs_the_rest(reply):
            return Outcome(0, f"cut off; {seen}".removesuffix("; "))
        lost_on_form = context.lenient and score < 1 and self.states_key(reply, Question(context))
        return Outcome(score, seen, 1 if lost_on_form else score)


# Checks on the form of a reply: its length, characters, lines and order.


class WordCount(TextCheck):
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`; swap them")
        return self

    def score(self, reply: str) -> Scored:
        count = len(reply_text.words(reply))
        if not (count or reply_text.says_something(reply)):
            return 0, "0 words"
        is_within = count >= (self.min or 0) and (self.max is None or count <= self.max)
        return is_within, f"{count} words"

    def needs_the_rest(self, reply: str) -> bool:
        return self.max is not None


class ForbiddenChars(TextCheck):
    chars: Texts

    reads_invisible: ClassVar[bool] = True

    def score(self, reply: str) -> Scored:
        if not reply_text.says_something(reply):
            return 0, "0 words"
        chars = set(reply_text.composed("".join(self.chars)))
        found = sorted(chars.intersection(reply if chars & set("`~") else unfenced(reply)))
        return not found, f"has {' '.join(found)}" if found else ""

    def needs_the_rest(self, reply: str) -> bool:
        return True


class LineConstraints(TextCheck):
    count: PositiveInt | None = None
    max_words: PositiveInt | None = None
    forbidden_letters: OneOrMore[Text] = ()
    unique: bool = False

    numbered: ClassVar[bool] = False

    def score(self, reply: str) -> Scored:
        found = reply_text.items(reply) if self.numbered else reply_text.lines(reply)
        seen = [f"{len(found)} {'items' if self.numbered else 'lines'}"]
        if not found:
            return 0, seen[0]
        forbidden = {c for c in reply_text.folded("".join(self.forbidden_letters)) if c.isalnum()}

        parts = []
        if self.count:
            parts.append(max(0, 1 - abs(len(found) - self.count) / self.count))
        if limit := self.max_words:
            parts.append(fmean(len(reply_text.words(line)) <= limit for line in found))
            seen.append(f"{parts[-1]:.0%} short enough")
        if forbidden:
            parts.append(fmean(forbidden.isdisjoint(line.casefold()) for line in found))
            seen.append(f"{parts[-1]:.0%} without the letters")
        if self.unique:
            parts.append((distinct := len(set(map(reply_text.plain, found)))) / len(found))
            seen.append(f"{distinct} distinct")
        return fmean(parts or [1]), ", ".join(seen)

    def needs_the_rest(self, reply: str) -> bool:
        return True


class ItemConstraints(LineConstraints):
    numbered: ClassVar[bool] = True


class Acrostic(TextCheck):
    word: Annotated[str, Field(pattern=r"[\p{L}\p{N}]")]

    def score(self, reply: str) -> Scored:
        wanted = [c.casefold() for c in reply_text.composed(self.word) if c.isalnum()]
        starts = [
            next(filter(str.isalnum, line), " ").casefold()
            for line in reply_text.lines(reply)[: len(wanted)]
        ]
        right = sum(start == letter for start, letter in zip(starts, wanted, strict=False))
        return right / len(wanted), f"spells {''.join(starts)}"


class SortedOrder(TextCheck):
    direction: Literal["asc", "desc"] = "asc"

    def score(self, reply: str) -> Scored:
        items = reply_text.items(unstyled(reply))
        if len(items) < 2:
            return 0, f"{len(items)} items"
        keys: list[Any] = list(map(reply_text.alphabetical, items))
        values = list(map(_leading_number, items))
        if None not in values:
            keys = list(zip(values, keys, strict=True))
        ordered = sum(a < b if self.direction == "asc" else a > b for a, b in pairwise(keys))
        return ordered / (len(keys) - 1), f"{ordered} of {len(keys) - 1} pairs in order"

    def needs_the_rest(self, reply: str) -> bool:
        return True


def _leading_number(item: str) -> Decimal | None:
    numbers = numbers_in(item := respelled(item))
    leads = numbers and not any(map(str.isalpha, item[: numbers[0].start]))
    return numbers[0].value if leads else None


# Checks on what a reply mentions, anywhere in it.


class IncludesPhrases(TextCheck):
    phrases: Texts

    def score(self, reply: str) -> Scored:
        forms = {reply_text.folded(reply), reply_text.folded(unstyled(reply))}

        def occurs(phrase: str) -> bool:
            if not any(map(str.isalnum, phrase)):  # it asks for that very dash or quote
                return reply_text.composed(phrase) in reply
            return any(search(reply_text.whole(reply_text.folded(phrase)), form) for form in forms)

        missing = [phrase for phrase in self.phrases if not occurs(phrase)]
        return not missing, f"lacks {', '.join(missing)}" if missing else ""

    def secrets(self) -> Secrets:
        return Secrets(self.phrases)


class IncludesAny(TextCheck):
    patterns: Annotated[OneOrMore[Pattern], Field(min_length=1)]
    min_hits: PositiveInt = 1

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.min_hits > len(self.patterns):
            raise ValueError("`min_hits` is above the number of patterns; lower it")
        return self

    def score(self, reply: str) -> Scored:
        hits = sum(bool(search_reply(pattern, reply, regex.I)) for pattern in self.patterns)
        return min(1, hits / self.min_hits), f"{hits} matched, {self.min_hits} needed"

    def needs_the_rest(self, reply: str) -> bool:
        return any(matches_only_so_far(one, reply, regex.I) for one in self.patterns)

    def secrets(self) -> Secrets:
        return Secrets([words for one in self.patterns for words in literal_in(one)])


class PairsInSentence(TextCheck):
    pairs: Annotated[tuple[tuple[Text, Text], ...], Field(min_length=1)]
    window: Literal["any", "all", "last"] = "any"
    max_gap: NonNegativeInt | None = None

    def score(self, reply: str) -> Scored:
        lines = reply_text.written_lines(unstyled(reply))[-1 if self.window == "last" else 0 :]
        window = "\n".join(map(reply_text.folded, lines))
        gap = f".{{0,{'' if self.max_gap is None else self.max_gap}}}?"
        found = 0
        for pair in self.pairs:
            a, b = (reply_text.whole(reply_text.folded(unstyled(half))) for half in pair)
            found += bool(search(f"{a}{gap}{b}|{b}{gap}{a}", window))
        return found / len(self.pairs), f"{found} of {len(self.pairs)} pairs"

    def needs_the_rest(self, reply: str) -> bool:
        return self.window == "last"

    def secrets(self) -> Secrets:
        return Secrets([" ".join(pair) for pair in self.pairs])
