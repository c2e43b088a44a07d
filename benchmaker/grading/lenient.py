"""Whether a reply states a check's key and no rival to it, in whatever form.

A reply that does, and fails the check all the same, lost on form alone.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache

from benchmaker.grading import reply_numbers, reply_text
from benchmaker.grading.grader import Context
from benchmaker.grading.reply_numbers import is_near, numbers_in, respelled
from benchmaker.grading.reply_text import unstyled, unwrappings

Words = tuple[str, ...]

MAX_LABEL = 6  # words; a longer key of another task is no label that a reply might list
_WORD = re.compile(
    rf"{reply_text.UNSPACED}|(?<!\w)-?\d+(?:[.,/:]\d+)*(?!\w)|(?:(?!{reply_text.UNSPACED})\w)+"
    r"(?:'[^\W\d_]+|[+#*]+)?|[^\s_]|\n"
)
_OPPOSITES: list[set[Words]] = [{("yes",), ("no",)}, {("true",), ("false",)}]
_DENIALS = {"not", "never", "neither", "nor", "non", "isn't", "aren't", "wasn't", "cannot", "than"}
_FILLERS = {"a", "an", "the", "be", "for", "to", "in", "option", '"', "'", "(", "-"}
_VERBS = {"is", "and", "or", "because", "was", "seems", "would", "since", "as"}
_SMALL_NUMBERS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()
_CHOICES = re.compile(r"(?:[^\s,:;.?]+(?:, | ?[/|] ?|,? or ))+[^\s,:;.?]+")
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\w[.)]) +([^:\n]+?)(?::.*| - .*)?$", re.M)


def _words(written: str) -> Words:
    return tuple(_WORD.findall(written.casefold()))


@lru_cache(maxsize=4)
def _as_words(labels: frozenset[str]) -> set[Words]:
    return {words for words in map(_words, labels) if len(words) <= MAX_LABEL}


class Question:
    """What a reply answers, from which the rivals to its key are known."""

    def __init__(self, context: Context) -> None:
        task, self.labels = context.task, _as_words(context.labels)
        self.prompt = "\n".join([task.system or "", *task.messages]) if task else ""

    @cached_property
    def phrases(self) -> set[Words]:
        return {phrase for _, phrase in _phrases(_words(unstyled(self.prompt)))}

    @cached_property
    def lists(self) -> list[set[Words]]:
        """Choices that the prompt offers: `a, b or c`, or a list with bullets."""
        prompt = re.sub(r"(?<!\w)['\"(]|['\")](?!\w)", "", unstyled(self.prompt))
        runs = (run for line in prompt.splitlines() for run in _choices(line))
        return [*runs, set(map(_words, _BULLET.findall(prompt))), *_OPPOSITES]


def _choices(line: str) -> Iterator[set[Words]]:
    for run in re.finditer(rf"(?<![^\s,:;.?]){_CHOICES.pattern}", line):
        yield set(map(_words, re.split(r",? or |, | ?[/|] ?", run[0])))


def states_number(key: Decimal, tolerance: Decimal, reply: str, question: Question) -> bool:
    """Working is full of numbers, so the key counts only where the reply concludes."""

    def is_key(value: Decimal | None) -> bool:
        return is_near(value, key, tolerance)

    given = reply_numbers.number_given(reply)
    if not given:
        spelled = {Decimal(_SMALL_NUMBERS.index(w)) for w in _words(reply) if w in _SMALL_NUMBERS}
        return len(spelled) == 1 and is_key(*spelled)
    if given.marked or given.value is None or is_key(given.value):
        return is_key(given.value)
    sentences = [one for one in reply_numbers.sentences(respelled(reply)) if numbers_in(one)]
    if not sentences:
        return False
    opening = numbers_in(sentences[0])
    if len(opening) == 1 and not any(map(str.isalnum, sentences[0][: opening[0].start])):
        lists = any(map(str.isdigit, (one.strip()[0] for one in sentences[1:])))
        if not lists and len(reply_text.words(sentences[0])) <= 3 and is_key(opening[0].value):
            return True
    asked = {number.value for number in numbers_in(respelled(question.prompt))}
    _, equals, result = sentences[-1].rpartition("=")
    numbers = numbers_in(result)
    new = {one.value for one in numbers[:1]} if equals else {one.value for one in numbers} - asked
    return bool(new) and all(map(is_key, new)) and not re.search(r"\bnot\b|n't", sentences[-1])


def states_label(written: list[str], reply: str, question: Question) -> bool:
    """Where the reply marks its answer, the labels that it weighed elsewhere do not count."""
    keys = set(map(_words, written))
    lettered = all(re.fullmatch("[A-Ja-j]", key) for key in written)
    offered = {choice for choices in question.lists if choices & keys for choice in choices}
    # A prompt that names another task's key, and not its own, asks about it and does not offer it.
    subjects = set() if keys & question.phrases else question.phrases

    def is_rival(phrase: Words) -> bool:
        if len(phrase) == 1 and re.fullmatch("[a-z]", phrase[0]):
            return lettered and phrase[0] <= "j"
        known = phrase in offered or (phrase in question.labels and phrase not in subjects)
        return known and not lettered

    def named_in(said: str) -> Iterator[bool]:
        """For each label that is stated, whether it is the key, and no mere guess at it."""
        if lettered and (opening := re.match(r"\(?[A-J][.):](?=\s)", said)):
            # The option's own text follows its letter, and may hold any capital.
            said = said if re.search(r"\b[A-J][.):]\s|\bor \(?[A-J]\b", said[2:]) else opening[0]
        cased = tuple(_WORD.findall(said))
        words, covered = tuple(word.casefold() for word in cased), 0
        for at, phrase in _phrases(words, max(MAX_LABEL, *map(len, keys))):
            end = at + len(phrase)
            if end > covered and (phrase in keys or is_rival(phrase)):
                covered = end  # `very positive` does not state `positive`, where both are labels
                if not (_is_ordinary_word(cased, at, end) or _is_denied(words, at, end)):
                    yield phrase in keys and not _is_one_of_several(words, at, end)

    marked = filter(_is_an_answer, reply_numbers.marks_in(reply))
    parts = [list(unwrappings(mark.text))[-1] for mark in marked] or [reply]
    surest, *others = (set(named_in(unstyled(part).strip())) for part in parts)
    return surest == {True} and not any(False in named for named in others)


def _is_an_answer(mark: reply_numbers.Mark) -> bool:
    return not mark.opens_working or len(reply_text.words(mark.text)) <= 3


def _phrases(words: Words, longest: int = MAX_LABEL) -> Iterator[tuple[int, Words]]:
    for at in range(len(words)):
        for end in range(min(at + longest, len(words)), at, -1):
            yield at, words[at:end]


def _is_ordinary_word(cased: Words, at: int, end: int) -> bool:
    """As in `a dog`, `I think`, `no doubt` and `c + 1`."""
    word, following = cased[at], "".join(cased[end : end + 1])
    if end - at > 1 or len(cased) == 1:
        return False
    if word in ("A", "I") or word.casefold() == "no":
        return following.isalpha() and following.islower() and following not in _VERBS
    bracketed = cased[at - 1 : at] == ("(",) and following == ")"
    return len(word) == 1 and word.isascii() and word.islower() and not bracketed


def _is_denied(words: Words, at: int, end: int) -> bool:
    before = [word for word in words[max(0, at - 4) : at] if word not in _FILLERS]
    after = " ".join(word for word in words[end : end + 4] if word not in _FILLERS | {")"})
    return bool(before and before[-1] in _DENIALS) or after.startswith(
        ("is not", "isn't", "is wrong", "is incorrect")
    )


def _is_one_of_several(words: Words, at: int, end: int) -> bool:
    """Even where its rivals are unknown, a key that is one item of a list is only a guess."""
    around = "".join(
        "k" if n == at else "|" if word in ("or", "/", "|") else "," if word in ",;\n" else "w"
        for n, word in enumerate(words[max(0, at - 8) : end + 8], max(0, at - 8))
        if n == at or (not at < n < end and (word in ",;\n/|" or word[0].isalnum()))
    )
    around = ("^" if at <= 8 else "") + around + ("$" if end + 8 >= len(words) else "")
    listed = r"k,?\||\|w?k|[,^]k,w[,|$]|[,^]w,k,w|w,w,w?k[,$]|k,w,w"
    return bool(re.search(listed, around))
