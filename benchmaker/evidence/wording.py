"""Texts as words, so that case, punctuation and layout hide no copy."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import regex

from benchmaker.grading.reply_text import folded
from benchmaker.spec.task import Task

Words = tuple[str, ...]

_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\w)|\d+(?:\.\d+)?(?!\w)"
_ASCII_WORD = re.compile(rf"[^\W\d]\w*|{_NUMBER}|\w+", re.A)
# Scripts that leave no space between words are read character by character.
_WORD = regex.compile(
    rf"{_NUMBER}|[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}]|[\w--\p{{Han}}]+", regex.V1
)
_SENTENCE_END = re.compile(r"(?<=[.?!:])\s+|\n|(?<=[。？！])")  # noqa: RUF001


def words(text: str) -> Words:
    found = _ASCII_WORD.findall(text.lower()) if text.isascii() else _WORD.findall(folded(text))
    if "." not in (joined := "".join(found)) and "," not in joined:
        return tuple(found)
    return tuple([_number(word) if "." in word or "," in word else word for word in found])


def _number(written: str) -> str:
    plain = written.replace(",", "")
    return plain.rstrip("0").removesuffix(".") if "." in plain else plain


def triples(found: Words) -> set[Words]:
    return set(zip(found, found[1:], found[2:], strict=False))


def position(part: Words, whole: Words) -> int:
    """Where the first words occur in a row among the second, or -1."""
    starts = (at for at, word in enumerate(whole) if word == part[0])
    return next((at for at in starts if whole[at : at + len(part)] == part), -1)


def sentences(text: str) -> list[str]:
    return [one for one in _SENTENCE_END.split(text) if one]


class Prompts:
    """Each task's sentences, and how many tasks have each: what many share is boilerplate."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        written = {task.id: sentences(task.unwrapped) for task in tasks}
        read = {one: words(one) for one in set(chain.from_iterable(written.values()))}
        self.of = {name: [read[s] for s in found if read[s]] for name, found in written.items()}
        self.shared_by = Counter(chain.from_iterable(map(set, self.of.values())))

    def own(self, task: Task, at_most: int = 1) -> list[Words]:
        return [one for one in self.of[task.id] if self.shared_by[one] <= at_most]
