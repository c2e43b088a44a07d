"""All that grades an eval, under whatever keys, as checks and statements."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import regex

from benchmaker.errors import BadInput
from benchmaker.importers.skill_creator import wording
from benchmaker.importers.skill_creator.inputs import located
from benchmaker.importers.skill_creator.wording import (
    DEMANDS,
    FILLERS,
    NEGATIONS,
    OF_ACTIVATION,
    OF_PATTERNS,
    TEXT_SEARCH,
    is_slug,
    snake_case,
    word_set,
    words_of,
)

# An assertion that names a mechanical test, as a check. None means that a judge must read it.

_PATTERNS = ("pattern", "patterns", "regex", "content_pattern")
_VALUES = (
    *_PATTERNS,
    *("value", "values", "phrase", "phrases", "substring", "keywords", "terms", "needle"),
    *("expected", "content", "contains", "target"),
)
_PATHS = ("path", "file", "glob", "path_glob", "filename")
_COMMANDS = ("command", "cmd", "run", "script")
_OF_COMMANDS = {"command", "script", "shell", "bash", "succeeds", "success", "passes", "exec"}
_OF_FILES = {"file", "files", "dir", "directory", "glob", "path", "exists", "exist", "created"}
_THE_REPLY = ("output", "response", "reply", "answer", "stdout", "text", "final", "full")

Json = dict[str, Any]


def check_from(kind: set[str], given: Json, file: Path) -> Json | None:
    """`kind` has the words of its type, and `given` all its settings that bear on the score."""
    given = {key: value for key, value in given.items() if value not in (None, "", [])}
    for key in ("target", "scope", "field", "in"):
        if given.get(key) in _THE_REPLY:
            del given[key]
    check = (
        _of_a_command(kind, given, file)
        or _of_a_tool(kind, given)
        or _of_length(kind, given)
        or _of_text_or_files(kind, given)
    )
    # A setting that is left over would change the test in a way that only a reader can tell.
    return check if check and not given else None


def searching(texts: list[str], *, as_pattern: bool, flags: str = "im", every: bool = True) -> Json:
    """A check that the reply, or a file that was made, has every one of the texts, or any."""
    patterns = [_pattern(text) if as_pattern else regex.escape(text) for text in texts]
    if len(patterns) > 1 and every:
        patterns = [r"\A" + "".join(f"(?=(?s:.*?)(?:{one}))" for one in patterns)]
    start = f"(?{letters})" if (letters := "".join(sorted({*flags} & {*"ims"}))) else ""
    args = {"pattern": start + "|".join(patterns), "within": "output"}
    return {"name": "pattern_found", "args": args}


def _pattern(text: str) -> str:
    """Its own flags are kept to itself. One that is no regex was meant as it stands."""
    found = re.fullmatch(r"\(\?([imsx]+)\)(.*)", text, re.S)
    found = found or re.fullmatch(r"(?=.*/([gims]+)$)/(.+)/\w+", text)
    try:
        regex.compile(text)
    except regex.error:
        return str(regex.escape(text))
    return f"(?{found[1].replace('g', '')}:{found[2]})" if found else text


def _taken(given: Json, keys: tuple[str, ...]) -> Any:
    return next((given.pop(key) for key in keys if key in given), None)


def _of_a_command(kind: set[str], given: Json, file: Path) -> Json | None:
    if not (kind and kind <= _OF_COMMANDS):  # with no type, it may be one that the agent should run
        return None
    if not isinstance(run := _taken(given, _COMMANDS), str):
        return None
    for word in re.findall(r"[\w~.-]*/[\w./-]+", run):
        if word.startswith("~") or (not word.startswith("/") and located(word, file)):
            raise BadInput(
                f"the command `{run[:80]}` needs `{word}`, which is not in the subject's "
                "workspace; write this task with a `python` check, or remove the assertion."
            )
    given.pop("timeout", None)
    return {"name": "command", "args": {"run": run}}


def _of_a_tool(kind: set[str], given: Json) -> Json | None:
    rest = kind - NEGATIONS - FILLERS - {"call", "called", "use", "used", "usage", "invoked"}
    if rest != {"tool"}:
        return None
    tool = _taken(given, ("tool", "tool_name", "value", "expected"))
    if not (isinstance(tool, str) and re.fullmatch(r"[A-Z][A-Za-z]+|mcp__[\w-]+", tool)):
        given["tool"] = tool
        return None
    args = {"tool": tool, "input": _taken(given, ("pattern", "input_match"))}
    return {"name": "tool_used", "args": args | ({"min": 0, "max": 0} if kind & NEGATIONS else {})}


def _of_length(kind: set[str], given: Json) -> Json | None:
    ends = kind & {"min", "max"}
    if kind - ends - FILLERS not in ({"words"}, {"word", "count"}):
        return None
    args: Json = {end: given.pop(end) for end in ("min", "max") if end in given}
    if len(ends) == 1 and isinstance(given.get("value"), int):
        args[min(ends)] = given.pop("value")
    return {"name": "word_count", "args": args} if args else None


def _of_text_or_files(kind: set[str], given: Json) -> Json | None:
    if not kind <= TEXT_SEARCH | FILLERS | NEGATIONS | _OF_FILES:
        return None
    is_pattern = bool(kind & OF_PATTERNS - {"match"} or given.keys() & _PATTERNS)
    path = _taken(given, _PATHS)
    if path is None and kind & _OF_FILES and not kind & TEXT_SEARCH:
        path = _taken(given, ("value", "target", "expected", "pattern"))
    if (path is None and kind & _OF_FILES) or not isinstance(path, str | None):
        return None
    if path and (path.startswith(("/", "~")) or ".." in path.split("/")):
        raise BadInput(f"`{path}` lies outside the subject's workspace; give a relative path.")
    negate = bool(kind & NEGATIONS) != bool(_taken(given, ("negate", "not", "invert")))
    if (value := _taken(given, _VALUES)) is None:
        if not (path and kind & _OF_FILES) or re.search(r"[\s<{]", path):
            return None
        is_folder = path.endswith("/") or kind & {"dir", "directory"}
        args = {"path": f"{path.rstrip('/')}/**" if is_folder else path}
        return {"name": "file_exists", "args": args, "negate": negate}
    texts = value if isinstance(value, list) else [value]
    is_search = is_pattern or kind & TEXT_SEARCH - {"match"} or kind == {"content"}
    if not is_search or "exact" in kind or not all(type(one) in (str, int) for one in texts):
        return None
    if not is_pattern and any(wording.is_prose(str(one)) for one in texts) and kind == {"content"}:
        return None
    flags = str(given.pop("flags", "im"))
    if _taken(given, ("case_sensitive",)) or given.pop("ignore_case", True) is False:
        flags = flags.replace("i", "")
    given.pop("case_insensitive", None)
    every = not (negate or kind & {"any", "one"})
    check = searching(list(map(str, texts)), as_pattern=is_pattern, flags=flags, every=every)
    if path:
        del check["args"]["within"]
    return check | {"negate": negate, "file": path}


LOADING = "is about which skill is loaded, so it counts in neither arm: no baseline could pass it."

_KINDS = ("type", "kind", "check_type", "check", "op", "method", "matcher", "assert", "grader")
_PROSE = (
    *("text", "description", "assertion", "statement", "check", "criterion", "criteria"),
    *("expectation", "condition", "rubric", "rule", "question", "prompt", "claim", "desc"),
)
_BOOKKEEPING = word_set(
    "category comment dimension evidence id key label message name note notes passed priority "
    "rationale reason required result severity source tag tags tier title why"
)
# Keys made of these alone hold statements that need no introduction.
_PLAIN = DEMANDS | {"llm", "code", "quality", "manual", "semantic", "common", "global", "shared"}
_PLAIN |= {"output", "outputs", "outcome", "outcomes", "result", "results", "all", "items", "do"}
_JUDGED = word_set("behavior behavioral judge llm manual qualitative rubric semantic")
_NO_TEST = re.compile(
    r"threshold|review_(expected|required)|(^|_)(score|rate|mode|type|model|method|scale|note)s?$"
)
_IS_A_DEMAND = re.compile(r"(should|must|expects?|expected)_")  # where its value is yes or no


def grades(key: str) -> bool:
    """Whether a key says what an answer must be, to judge by its name."""
    words = words_of(key)
    is_limit = bool(words & {"min", "max"} and words & {"words", "length", "lines", "chars"})
    is_search = bool(words & TEXT_SEARCH) and words <= TEXT_SEARCH | FILLERS and key != "keywords"
    return not _NO_TEST.search(key) and bool(words & (DEMANDS | NEGATIONS) or is_limit or is_search)


@dataclass
class Demands:
    file: Path
    in_prose: frozenset[str]  # keys such as `must_have`, where this file lists ideas, not words
    checks: list[Json] = field(default_factory=list)
    statements: list[str | Json] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    has_assertions: bool = False  # so its expected output only describes a good answer

    def add(self, key: str, value: Any, above: str = "") -> None:
        """`above` is the key that holds this one, which may turn it round."""
        words, name = words_of(key), f"{above}.{key}".strip(".")
        negative = bool(words_of(name) & NEGATIONS)
        items = [one for one in (value if isinstance(value, list) else [value]) if one != ""]
        if value is None or value == {} or not items:
            return
        if OF_ACTIVATION.search(key):
            self.remarks.append(f"`{key}` {LOADING}")
        elif (_NO_TEST.search(key) and not above.startswith("expect")) or (
            isinstance(value, bool) and not (above or _IS_A_DEMAND.match(key))
        ):
            self.remarks.append(f"`{name}` is not read.")
        elif isinstance(value, dict) and not _is_an_assertion(value):
            for inner, one in sorted(value.items()):
                self.add(snake_case(inner), one, name)
        elif type(value) is int and (check := check_from(words, {"value": value}, self.file)):
            self.checks.append(check | {"label": key})
        else:
            is_search = bool(words & TEXT_SEARCH) and words <= TEXT_SEARCH | FILLERS | NEGATIONS
            self.has_assertions |= words <= _PLAIN
            if is_search and all(isinstance(one, str) for one in items):
                self._add_texts(key, items, negative)
                return
            for item in items:
                if isinstance(item, dict):
                    self._add_object(item, name, negative)
                else:
                    self._state(_introduced(name, item, negative))

    def _add_texts(self, key: str, texts: list[str], negative: bool) -> None:
        words = words_of(key)
        is_pattern = bool(words & OF_PATTERNS) or any(map(wording.looks_like_a_pattern, texts))
        for group in [texts] if words & {"any", "one"} and not negative else [[t] for t in texts]:
            shown = " or ".join(group)
            if key in self.in_prose and not wording.looks_like_a_pattern(shown):
                self._state(_introduced(key, shown, negative))
                continue
            # A list may mix patterns with words such as `C++`, which are no patterns.
            as_pattern = is_pattern and any(re.search(r"[|\\^$\[?]|\.[*+{]", t) for t in group)
            check = searching(group, as_pattern=as_pattern, every=False)
            self.checks.append(check | {"negate": negative, "label": f"{key}: {shown}"[:80]})

    def _add_object(self, item: Json, key: str, negative: bool) -> None:
        item = {snake_case(name): value for name, value in item.items() if value is not None}
        kind = next((item.pop(name) for name in _KINDS if is_slug(item.get(name))), "")
        weight = item.pop("weight", None) or item.pop("points", None)
        extras = {"weight": weight if weight != 1 else None, "critical": item.pop("critical", None)}
        extras = {name: value for name, value in extras.items() if value}
        prose = next((item.pop(name) for name in _PROSE if _is_text(item.get(name))), None)
        label = prose or item.get("name") or item.get("title") or item.get("label")
        rest = {name: value for name, value in item.items() if name not in _BOOKKEEPING}
        words = words_of(kind) - {""}
        if OF_ACTIVATION.search(snake_case(kind)) or rest.get("tool") == "Skill":
            self.remarks.append(f"An assertion of the type `{kind}` {LOADING}")
            return
        is_search = bool(words & TEXT_SEARCH)
        if is_search and not rest and prose and len(prose.split()) < 3:
            rest = {"value": prose}
        # As in `{"contains_any": [...]}`, a key may be the type.
        inner = rest["check"] if [*rest] == ["check"] and isinstance(rest["check"], dict) else rest
        if not kind and len(inner) == 1 and words_of(*inner) & TEXT_SEARCH:
            kind, words, rest = next(iter(inner)), words_of(*inner), {"value": inner[min(inner)]}
        if check := check_from(words, rest, self.file):
            negate = negative != check.get("negate", False) and not words & NEGATIONS
            check |= {"negate": True} if negate else {}
            self.checks.append(check | extras | {"label": str(label or kind or key)[:80]})
            return
        if not prose and words & _JUDGED and _is_text(rest.get("value")):
            label = prose = rest.pop("value")
        if kind and (rest or words & NEGATIONS or not prose):
            rest = {"type": kind, **rest}
            self.remarks.append(f"The judge reads each assertion of the type `{kind}`.")
        elif rest:
            self.remarks.append(
                f"The judge reads the `{min(rest)}` of an assertion, and runs nothing."
            )
        details = json.dumps(rest, ensure_ascii=False, sort_keys=True) if rest else ""
        said = " ".join(filter(None, (str(label or ""), details))) or json.dumps(item)
        if not label:
            said = f"The answer passes this test: {said}"
        self._state(_introduced(key, said, negative), extras)

    def _state(self, text: str, extras: Json | None = None) -> None:
        if wording.is_only_about_loading(text):
            self.remarks.append(f"A statement that only says that the skill was read {LOADING}")
        else:
            self.statements.append({"text": text, **extras} if extras else text)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_an_assertion(value: Json) -> bool:
    """And not a group of them, each under a key."""
    has_group = any(isinstance(one, list | dict) and grades(key) for key, one in value.items())
    return not has_group and any(_is_text(value.get(key)) for key in ("type", "text", "pattern"))


def _introduced(key: str, item: Any, negative: bool) -> str:
    said = item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
    if negative and isinstance(item, str):
        # Such lists have both "Skips the tests" and "Does not skip the tests".
        return f"The answer avoids the fault that this is about: {said}"
    is_a_name = is_slug(item) and key not in ("assertions", "expectations")
    if isinstance(item, str) and words_of(key) <= _PLAIN and not is_a_name:
        return said
    return f"The answer meets this requirement. {key.replace('_', ' ')}: {said}"
