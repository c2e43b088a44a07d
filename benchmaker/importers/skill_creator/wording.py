"""What the words of an evals.json mean. Models write these files, and each picks its own keys."""

import re


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Of a key, or of an assertion's type
NEGATIONS = word_set(
    "absence absent anti avoid bad banned disallowed dont exclude excluded excludes fail "
    "failure forbid forbidden lacks negative never no none not omit omits prohibited red reject "
    "unacceptable unexpected without"
)
DEMANDS = word_set(
    "acceptance assert assertion assertions asserts behavior behaviors behaviour behaviours "
    "check checklist checks constraints criteria criterion evaluation expect expectation "
    "expectations expected expects grader graders grading judge must pass require required "
    "requirements rubric rubrics scoring should success validation validations verification "
    "verify"
)
TEXT_SEARCH = word_set(
    "contain containing contains have icontains include includes keyword keywords match matches "
    "mention mentions pattern patterns phrase phrases regex regexes regexp string strings "
    "substring substrings terms words"
)
FILLERS = word_set(
    "all answer any check content does exact expect expected expects has in literal must of one "
    "output present reply required response should stdout text"
)
OF_PATTERNS = frozenset({"match", "matches", "pattern", "patterns", "regex", "regexes", "regexp"})
OF_ACTIVATION = re.compile(
    r"trigger|activat|^routing|^(?!.*contain)(.*_)?skills?(_|$)"
    r"|^expected_(scripts?|references?|refs|reads|route|routing)$"
)

_LOOKS_LIKE_A_PATTERN = re.compile(r"\.[*+]|\\[sSdwb.(\[]|\(\?|\S\|\S|\.\{\d|\[\w-\w")
_SKILL = r"(?:the |a |this )?(?:[`'\"\w./:-]+ )?(?:skill|\S*SKILL\.md)`?"
_USED = "read|load|activat|invok|trigger|select|identifi|consult|open|us"
_ONLY_ABOUT_LOADING = re.compile(
    rf"(?:(?:the )?(?:agent|model|assistant|claude) )?(?:correctly |should |must )?"
    rf"(?:{_USED})(?:e|es|ed|s)? (?:{_SKILL}|\S+ as the \w+ skill)(?: file| first| before [\w ]+)?"
    rf"|{_SKILL} (?:is|was|should be|gets) (?:correctly )?(?:{_USED})(?:ed)?(?: from [\w ]+)?"
    rf"|{_SKILL} (?:triggers|activates|loads|fires)(?: correctly)?",
    re.I,
)


def snake_case(key: object) -> str:
    return re.sub(r"[\s.-]+|(?<=[a-z])(?=[A-Z])", "_", str(key).strip()).lower()


def words_of(key: object) -> set[str]:
    return set(snake_case(key).split("_"))


def is_slug(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r"[\w.:-]+", text, re.A))


def looks_like_a_pattern(text: str) -> bool:
    return bool(_LOOKS_LIKE_A_PATTERN.search(text))


def is_prose(text: str) -> bool:
    """Too long to be words that an answer should have letter for letter."""
    unspaced = len(re.findall(r"[\u3040-\u9fff]", text))
    return not looks_like_a_pattern(text) and len(text.split()) + unspaced / 2 >= 5


def is_only_about_loading(statement: str) -> bool:
    """As "The agent read SKILL.md" is, which any skill passes and no baseline can."""
    return bool(_ONLY_ABOUT_LOADING.fullmatch(statement.strip().rstrip(".")))
