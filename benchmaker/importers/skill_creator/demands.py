"""All that grades an eval, as checks and statements. The judge gets the rest whole."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import regex

from benchmaker.errors import BadInput
from benchmaker.importers.skill_creator.inputs import located
from benchmaker.importers.skill_creator.keys import snake_case

_PROSE = ("text", "description", "assertion", "statement", "criterion", "expectation")
_BOOKKEEPING = {"id", "name", "label", "title", "category", "evidence", "passed", "severity"}
_BOOKKEEPING |= {"comment", "note", "notes", "priority", "rationale", "required", "tags", "tier"}
_FOR_A_JUDGE = {"", "llm", "llm_judge", "judge", "semantic", "behavior", "behavioral", "manual"}
_FOR_A_JUDGE |= {"qualitative", "quality", "rubric"}
_OPTIONAL = ("optional", "diagnostic", "advisory", "bonus", "informational")
_SEARCHES = {  # whether each is a pattern, and whether it must be absent
    **dict.fromkeys(
        ["contains", "output_contains", "contains_all", "contains_any"], (False, False)
    ),
    **dict.fromkeys(["not_contains", "output_not_contains", "file_not_contains"], (False, True)),
    **dict.fromkeys(["regex", "regex_match", "matches", "output_matches"], (True, False)),
    **dict.fromkeys(["not_regex", "not_matches", "output_not_matches"], (True, True)),
    "file_contains": (False, False),
}

Json = dict[str, Any]


@dataclass
class Demands:
    file: Path
    checks: list[Json] = field(default_factory=list)
    statements: list[Json] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    needs: set[str] = field(default_factory=set)  # what the judge must be shown besides a reply

    def add_whole(self, key: str, value: Any, **extras: Any) -> None:
        shown = json.dumps({key: value}, ensure_ascii=False, sort_keys=True)
        said = f"The answer is as this part of its test case wants it to be: {shown}"
        self.statements.append({"text": said, "label": key, **extras})
        names = f"{key} {value.get('type')}" if isinstance(value, dict) else key
        if re.search(r"(?<![a-z])tools?(?![a-z])", names):
            self.needs.add("tool calls")
        if re.search(r" (file|dir)_", names):
            self.needs.add("files")

    def add_texts(self, key: str, texts: Any, *, absent: bool) -> None:
        for text in texts if isinstance(texts, list) else [texts]:
            if check := _search("not_contains" if absent else "contains", {"value": text}):
                self.checks.append(check | {"label": f"{key}: {text}"[:80]})
            else:
                self.add_whole(key, text)
                self.remarks.append(f"The judge reads each of `{key}` that is no plain phrase.")

    def add_statements(self, key: str, items: Any) -> None:
        if isinstance(items, dict) and items.keys().isdisjoint({"type", *_PROSE}):
            self.remarks.append(f"The judge reads each part of `{key}`, as it is written.")
            for name, part in sorted(items.items()):
                self.add_whole(f"{key}.{name}", part)
            return
        for item in items if isinstance(items, list) else [items]:
            if isinstance(item, dict):
                self._add_assertion(key, {snake_case(name): one for name, one in item.items()})
            elif isinstance(item, str) and _is_a_sentence(item):
                self.statements.append({"text": item})
            elif item:
                self.add_whole(key, item)
                self.remarks.append(
                    f"The judge reads each of `{key}` that is no sentence. If they are phrases to "
                    f"look for, add `eval_keys: {{{key}: contains}}` to the benchmark."
                )

    def _add_assertion(self, key: str, item: Json) -> None:
        given = {name: value for name, value in item.items() if value not in (None, "", [])}
        weight, kind = given.pop("weight", 1), snake_case(given.pop("type", ""))
        is_marked = any(given.get(name) in _OPTIONAL for name in ("tier", "severity", "priority"))
        flags = [given.pop(name, False) for name in _OPTIONAL]
        if is_marked or any(flags) or given.get("required") is False or weight == 0:
            self.remarks.append("An assertion that is marked as optional carries no weight.")
            return
        extras = {"weight": weight, "critical": given.pop("critical", False)}
        prose = next((given.pop(one) for one in _PROSE if isinstance(given.get(one), str)), None)
        rest = {name: value for name, value in given.items() if name not in _BOOKKEEPING}
        if kind in _FOR_A_JUDGE and prose and not rest:
            self.statements.append({"text": prose, **extras})
        elif check := self._check(kind, rest):
            self.checks.append(
                check | extras | {"label": str(prose or given.get("name") or kind)[:80]}
            )
        else:
            self.add_whole(key, {n: one for n, one in item.items() if n != "passed"}, **extras)
            which = f"of the type `{kind}`" if kind else "with keys of its own"
            self.remarks.append(f"The judge reads each assertion {which} whole, and runs nothing.")

    def _check(self, kind: str, given: Json) -> Json | None:
        """None unless a check does just what the assertion says, with no setting left over."""
        if (path := str(given.get("path", ""))).startswith(("/", "~")) or ".." in path.split("/"):
            raise BadInput(f"`{path}` lies outside the subject's workspace; give a relative path.")
        match kind, sorted(given):
            case "file_exists" | "file_not_exists" | "dir_exists" | "dir_not_exists", ["path"]:
                args = {"path": f"{path.rstrip('/')}/**" if kind.startswith("dir") else path}
                return {"name": "file_exists", "args": args, "negate": "_not_" in kind}
            case "max_words" | "min_words", ["value"]:
                return {"name": "word_count", "args": {kind[:3]: given["value"]}}
            case "tool_used", ["tool"] if given["tool"] != "Skill":
                return {"name": "tool_used", "args": given}
            case "command_succeeds", ["command"]:
                for word in re.findall(r"[\w~.-]*/[\w./-]+", run := str(given["command"])):
                    if word.startswith("~") or (word[0] != "/" and located(word, self.file)):
                        raise BadInput(
                            f"the command `{run[:80]}` needs `{word}`, which is not in the "
                            "subject's workspace; write this task with a `python` check."
                        )
                return {"name": "command", "args": {"run": run}}
        return _search(kind, dict(given)) if kind in _SEARCHES else None


def _search(kind: str, given: Json) -> Json | None:
    """A check on a file, or on the reply and the files that were made."""
    is_pattern, negate = _SEARCHES[kind]
    path = given.pop("path", None) if kind.startswith("file") else None
    is_exact = given.pop("case_sensitive", None)
    if len(given) != 1 or kind.startswith("file") != bool(path):
        return None
    (name, value), is_list = given.popitem(), kind.endswith(("_all", "_any"))
    texts, is_pattern = value if is_list else [value], is_pattern or name == "pattern"
    if name not in ("value", "values", "pattern") or not isinstance(texts, list):
        return None
    # A sentence is seldom meant letter for letter, and `a|b` may or may not be a pattern.
    if not all(isinstance(one, str) and (is_pattern or _is_a_phrase(one)) for one in texts):
        return None
    flags = "m" if (is_pattern if is_exact is None else is_exact) else "im"
    patterns = texts if is_pattern else list(map(regex.escape, texts))
    if kind == "contains_all":
        patterns = [r"\A" + "".join(f"(?=(?s:.*?)(?:{one}))" for one in patterns)]
    args = {"pattern": f"(?{flags}){'|'.join(patterns)}"} | ({} if path else {"within": "output"})
    try:
        regex.compile(args["pattern"])
    except regex.error:
        return None
    is_delimited = is_pattern and any(re.fullmatch(r"/.+/[a-z]*", one) for one in texts)
    check = {"name": "pattern_found", "args": args, "negate": negate, "file": path}
    return None if is_delimited else check


def _is_a_sentence(text: str) -> bool:
    return (" " in text or not text.isascii()) and "\\|" not in text


def _is_a_phrase(text: str) -> bool:
    unspaced = len(re.findall(r"[\u3040-\u9fff]", text))
    is_short = 0 < len(text.split()) + unspaced / 2 < 5
    return is_short and not re.search(r"\.[*+]|\\[sSdwb.(\[]|\(\?|\S\|\S|\[\w-\w", text)
