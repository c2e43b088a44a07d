"""A repository's commits, and what each one did to its code and its tests."""

import ast
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from benchmaker.errors import BadInput
from benchmaker.git import git
from benchmaker.repos.commits import files_at
from benchmaker.repos.key import RepoKey
from benchmaker.repos.pristine import Function, Pristine, is_code, is_test_code, parsed
from benchmaker.spec.repo import Workspace, is_instruction
from benchmaker.spec.tree import CLUTTER, File, Tree

# What mining reads from a file of code. Python is parsed, and other languages are searched.

WORD = re.compile(r"[A-Za-z_$][\w$]*")
_STRING = r"""'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|`(?:\\.|[^`\\])*+`"""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|(?s:/\*.*?(?:\*/|\Z))")
_PATTERN = re.compile(r"(?:(?<=[(,=:\[])|(?<=[(,=:\[] )|^ +)/(?:\\.|[^/\\\n])+/", re.M)
# In a script: what is imported, a member, a call, and the key of an option.
_TAKEN = re.compile(r"\{([^{}]*)\}\s*(?:from|= require)|\.([\w$]+)|([\w$]+)(?:\(|:)")
_STARTS_A_TEST = re.compile(
    rf"^(?P<indent>[ \t]*)(?:func (?P<go>Test\w+)|(?:(?P<runs>test|it)|describe|suite)[.\w]*\(\s*"
    rf"(?P<title>{_STRING}))",
    re.M,
)
_NAME, _PARAMETERS = r"(?P<name>[\w$]+)", r"(?:<[^()\n]*>)?\((?P<parameters>[^()]{0,600})\)"
_DECLARATIONS = [
    re.compile(pattern, re.M)
    for pattern in (
        rf"^(?:export )?(?:default )?(?:async )?function\*? {_NAME}{_PARAMETERS}",
        rf"^(?:export )?const {_NAME} = (?:async )?{_PARAMETERS}(?=[^\n]*=>)",
        rf"^(?:  |    |\t)(?:(?:static|async|get|set) )*(?!(?:if|for|while|switch|catch)\b){_NAME}"
        rf"{_PARAMETERS}(?=(?::[^\n;]*)? \{{)",
        rf"^(?:export )?(?:default )?class {_NAME}(?: extends [\w.]+)?(?P<parameters>)",
        rf"^(?:export const |(?:module\.)?exports\.){_NAME}(?P<parameters>)",
    )
]


class Definition(NamedTuple):
    signature: str  # never a body or a value
    parameters: frozenset[str] = frozenset()
    is_method: bool = False  # in a script, whose methods are listed without their class


class _BehaviourOnly(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: Function) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    visit_AsyncFunctionDef = visit_FunctionDef


def _module(path: str, text: str) -> ast.Module | None:
    return parsed(text.encode()) if path.endswith(".py") else None


def code_lines(path: str, text: str) -> list[str]:
    """Without comments and layout, and in Python without docstrings or functions' annotations."""
    if module := _module(path, text):
        return list(filter(None, ast.unparse(_BehaviourOnly().visit(module)).splitlines()))
    lines = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text).splitlines()
    return list(filter(None, map(str.strip, lines)))


def names_used(path: str, text: str) -> set[str]:
    """Those that a test takes from elsewhere, and not the words of its strings and comments."""
    if not (module := _module(path, text)):
        code = _PATTERN.sub(" ", _STRING_OR_COMMENT.sub(" ", text))
        return set(WORD.findall(" ".join(map("".join, _TAKEN.findall(code))))) - set(
            re.findall(r"\b(?:const|let|var|function) ([\w$]+)", code)
        )
    names: list[str] = []
    for node in ast.walk(module):
        match node:
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)) | ast.alias(name=name):
                names += name.split(".")
            case ast.ImportFrom(module=str(name)):
                names += name.split(".")
            case ast.Call(func=called, args=given) if re.search(
                r"(patch|patch\.object|[gs]etattr)$", ast.unparse(called)
            ):
                texts = (one.value for one in given[:2] if isinstance(one, ast.Constant))
                names += WORD.findall(" ".join(map(str, texts)))
    return set(names)


def strings_in(lines: list[str]) -> list[str]:
    return [found[1:-1] for line in lines for found in re.findall(_STRING, line)]


def definitions(path: str, text: str) -> dict[str, Definition]:
    """By name, such as `Cart.total`."""
    if module := _module(path, text):
        return dict(_defined(module.body, "", exports=path.endswith("__init__.py")))
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)
    found = [one for pattern in _DECLARATIONS for one in pattern.finditer(code)]
    return {
        one["name"]: Definition(
            " ".join(one[0].split()),
            frozenset(re.findall(r"(?:^|[,{])\s*(?:\.\.\.)?([\w$]+)", one["parameters"])),
            one[0][0].isspace(),
        )
        for one in reversed(found)
    }


def _defined(body: list[ast.stmt], owner: str, exports: bool) -> Iterator[tuple[str, Definition]]:
    for node in body:
        if isinstance(node, ast.ClassDef):
            bases = ", ".join(map(ast.unparse, node.bases))
            yield owner + node.name, Definition(f"class {owner}{node.name}({bases})")
            yield from _defined(node.body, f"{owner}{node.name}.", exports=False)
        elif isinstance(node, Function):
            marks = {*map(ast.unparse, node.decorator_list)}
            kind = " ".join(sorted(marks & {"property", "classmethod", "staticmethod"})) or "def"
            kind = ("async " if isinstance(node, ast.AsyncFunctionDef) else "") + kind
            returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            signature = f"{kind} {owner}{node.name}({ast.unparse(node.args)}){returns}"
            names = (one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg))
            yield owner + node.name, Definition(signature, frozenset(names))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            for name in (owner + one.id for one in targets if isinstance(one, ast.Name)):
                yield name, Definition(name)
        elif isinstance(node, ast.ImportFrom) and exports and node.level and node.module:
            for name in (one.asname or one.name for one in node.names):
                yield name, Definition(name)


def test_bodies(path: str, text: str) -> dict[str, str]:
    """What each test does, by its name or title: with its cases, and without marks like `skip`."""
    found: dict[str, str] = {}
    if not (module := _module(path, text)):
        starts = list(_STARTS_A_TEST.finditer(text))
        for start, end in zip(starts, [*map(re.Match.start, starts), len(text)][1:], strict=True):
            if title := start["go"] or (start["runs"] and start["title"][1:-1]):
                # Up to its last line, which is the first that is indented as its opening is.
                body = re.split(rf"\n{start['indent']}(?=[}})])", text[start.end() : end])[0]
                found[title] = found.get(title, "") + "".join(code_lines("", body))
    for node in ast.walk(module) if module else ():
        if isinstance(node, Function) and node.name.startswith("test"):
            cases = [one for one in node.decorator_list if "parametrize" in ast.unparse(one)]
            found[node.name] = found.get(node.name, "") + "".join(map(ast.dump, cases + node.body))
    return found


_BESIDE_THE_CODE = re.compile(
    r"(docs?|examples?|bench(marks?)?|\.[^/]+)/.*|(setup|noxfile)\.py|[^/]*\.config\.\w+"
    r"|\.[^/]*|.*\.d\.[cm]?ts"
)
_TEST_DATA = re.compile(r"(.*/)?(__)?fixtures?(__)?/.*|.*\.(snap|test-d\.ts)")
_CHANGELOG = re.compile(
    r"(?i)(.*/)?((change(s|log)|history|news|release[-_]?notes)(\.(md|rst|txt))?"
    r"|(changelog(\.d)?|\.changeset|changes|news|newsfragments)/[^/]*\.(md|rst|txt))"
)
_PROSE = re.compile(r"docs?/.*|\.github/.*|[^/]*\.(md|rst)")
_TESTS_BY_NAME = Pristine(Workspace(Tree()), RepoKey(Tree()))


@dataclass(frozen=True)
class Commit:
    repository: Path
    hash: str
    parent: str | None
    day: date  # on which it was committed, which may be years after it was written
    message: str
    paths: tuple[str, ...]
    instructions: tuple[str, ...]  # the files for agents that it changed, which are not in `paths`

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def name(self) -> str:
        return f"{self.day}-{self.hash[:8]}"

    @cached_property
    def tests(self) -> list[str]:
        """With their data and their configuration."""
        return [p for p in self.paths if _TESTS_BY_NAME.protects(p) or _TEST_DATA.fullmatch(p)]

    @property
    def scripts(self) -> list[str]:
        """The code among its tests."""
        return list(filter(is_code, self.tests))

    @cached_property
    def solution(self) -> list[str]:
        """Without the documents, which the prompt may quote."""
        rest = sorted({*self.paths} - {*self.tests})
        return [p for p in rest if not (_PROSE.fullmatch(p) or _CHANGELOG.fullmatch(p))]

    @cached_property
    def code(self) -> list[str]:
        return [p for p in self.solution if is_code(p) and not _BESIDE_THE_CODE.fullmatch(p)]

    @property
    def changelogs(self) -> list[str]:
        return [p for p in self.paths if _CHANGELOG.fullmatch(p) and p not in self.tests]

    def patch(self, paths: list[str]) -> bytes:
        asked = ("diff-tree", "-r", "--patch", "--binary", "--no-renames", str(self.parent))
        return git(self.repository, "--literal-pathspecs", *asked, self.hash, "--", *paths)


class Change:
    """A commit with its files, before and after."""

    def __init__(self, commit: Commit) -> None:
        self.commit = commit
        self.before = files_at(commit.repository, str(commit.parent))
        self.after = files_at(commit.repository, commit.hash)

    def texts(self, path: str) -> tuple[str, str]:
        old, new = (tree.files.get(path, File(b"")).content for tree in (self.before, self.after))
        return old.decode("utf-8-sig", "replace"), new.decode("utf-8-sig", "replace")

    def had(self, text: str, *, as_word: bool = False) -> bool:
        """Whether it is in the code as it was, where the agent can find it."""
        plain = text.encode(errors="replace")
        whole = re.compile(rb"(?<![\w$])%s(?![\w$])" % re.escape(plain) if as_word else b"")
        contents = (f.content for p, f in self.before.files.items() if not is_instruction(p))
        return any(plain in content and whole.search(content) for content in contents)

    @cached_property
    def test_titles(self) -> dict[str, list[str]]:
        """For each file of tests that there is after the commit."""
        files = self.after.where(
            lambda p: is_test_code(p) and not _BESIDE_THE_CODE.fullmatch(p)
        ).files
        return {p: [*test_bodies(p, f.content.decode(errors="replace"))] for p, f in files.items()}

    def added(self, paths: list[str]) -> list[str]:
        """The lines that these files did not have."""
        versions = (map(str.splitlines, self.texts(path)) for path in paths)
        return [line for old, new in versions for line in _only_in(new, old)]

    @cached_property
    def code(self) -> list[tuple[list[str], list[str]]]:
        """The lines of each changed file of code, before and after, without comments."""
        texts = {path: self.texts(path) for path in self.commit.code}
        return [(code_lines(p, old), code_lines(p, new)) for p, (old, new) in texts.items()]

    @cached_property
    def added_code(self) -> list[str]:
        return [line.strip() for old, new in self.code for line in _only_in(new, old)]

    @cached_property
    def removed_code(self) -> list[str]:
        return [line.strip() for old, new in self.code for line in _only_in(old, new)]


def _only_in(lines: list[str], others: list[str]) -> list[str]:
    known = {"", *map(str.strip, others)}
    return [line for line in lines if line.strip() not in known]


def checkout_at(path: Path) -> Path:
    if not path.is_dir():
        raise BadInput(f"{path}: is no folder; name a git checkout on this machine.")
    try:
        top = git(path, "rev-parse", "--show-toplevel")
    except BadInput as error:
        raise BadInput(f"{path}: is no git checkout, so it has no history ({error}).") from None
    if not git(path, "rev-list", "--max-count=1", "--ignore-missing", "HEAD"):
        raise BadInput(f"{path}: has no commit yet; there is nothing to mine.")
    return Path(os.fsdecode(top).rstrip("\n"))


def is_shallow(repository: Path) -> bool:
    return git(repository, "rev-parse", "--is-shallow-repository").strip() == b"true"


def last_commits(repository: Path, count: int) -> list[Commit]:
    """The newest first. A merge only repeats other commits."""
    asked = ("--no-merges", f"--max-count={count}", "--no-renames", "--name-only", "-z")
    plain = ("--no-show-signature", "--encoding=UTF-8", "--format=%x00%x00%H %cs %P%n%B")
    commits = []
    for entry in re.split(rb"\0\0+", git(repository, "log", *asked, *plain, "HEAD", "--"))[1:]:
        about, *names = entry.split(b"\0")
        facts, _, message = about.decode(errors="replace").partition("\n")
        name, day, *parents = facts.split()
        paths = [os.fsdecode(path).removeprefix("\n") for path in names]
        kept = (p for p in paths if p and not is_instruction(p) and not CLUTTER & {*p.split("/")})
        parent, when = next(iter(parents), None), date.fromisoformat(day)
        changed = tuple(kept), tuple(filter(is_instruction, paths))
        commits.append(Commit(repository, name, parent, when, message.strip(), *changed))
    return commits


def last_changed(repository: Path, paths: list[str]) -> date:
    """The day of the last change to any of these files, committed or not."""
    plain = ("--literal-pathspecs", "--no-optional-locks")
    is_edited = git(repository, *plain, "status", "--porcelain", "-uall", "--", *paths)
    day = git(repository, *plain, "log", "-1", "--no-show-signature", "--format=%cs", "--", *paths)
    return date.today() if is_edited or not day else date.fromisoformat(day.decode().strip())
