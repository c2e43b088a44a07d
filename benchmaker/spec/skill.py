"""A skill as its users get it: its files, and the text that stands for it in a system prompt."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.spec.reading import as_text
from benchmaker.spec.references import References
from benchmaker.spec.tree import Tree, read_tree

MAX_CHARACTERS = 4_000_000

# A folder with one of these holds tasks or results, and so answer keys.
_MARKERS = (
    *("benchmark.yaml", "benchmark.yml", "ledger.sqlite"),
    *("evals.json", "aggregate-result.json"),
)
FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w#-]+.*:|---)(.*?)^---[ \t]*$", re.S | re.M)
OWN_FOLDER = "${CLAUDE_SKILL_DIR}"
FILLED_IN = re.compile(r"\$\{CLAUDE_\w+\}|\$ARGUMENTS\b|(?<!\S)!`[^`\n]{1,200}`")  # by Claude Code
_NAME = re.compile(r"^name:[ \t]*[\"']?([\w-][\w.-]*)[\"']?[ \t]*$", re.M)


@dataclass(frozen=True)
class Skill:
    name: str
    text: str
    files: Tree  # with the main file as SKILL.md
    path: Path
    appended: tuple[str, ...] = ()  # the files that follow SKILL.md in the text
    not_appended: Mapping[str, str] = field(default_factory=dict)  # each other file, and why
    withheld: tuple[str, ...] = ()  # paths that no subject gets
    has_only_documents: bool = True  # see `References.add_documents`


def shipped_files(root: Path, private: Collection[Path]) -> tuple[Tree, tuple[str, ...]]:
    """An arm's files, and the paths withheld: evals, benchmarks, runs and `private` ones."""
    withheld = []

    def holds_answers(path: Path) -> bool:
        if found := (
            path.name in ("evals", ".evidence", ".env", ".venv", *_MARKERS)
            or path.resolve() in private
            or (path.is_dir() and any((path / name).exists() for name in _MARKERS))
        ):
            withheld.append(path.relative_to(root).as_posix())
        return found

    return read_tree(root, holds_answers, follow_links=True), tuple(withheld)


def instructions_in(main: str) -> str:
    """The text of a SKILL.md, without its front matter."""
    front_matter = FRONT_MATTER.match(main)
    return main[front_matter.end() if front_matter else 0 :].strip()


def skills_among(paths: Sequence[Path]) -> list[Path]:
    """Of all that a glob such as `skills/*` matched, the skills: not the README beside them."""
    folders = {path for path in paths if any(path.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"))}
    beside = {folder.parent for folder in folders}
    files = {p for p in paths if p.is_file() and p.parent not in beside and p.stem != "README"}
    return [path for path in paths if path in folders or path in files] or list(paths)


def read_skill(path: Path, private: Collection[Path] = ()) -> Skill:
    shipped, withheld = shipped_files(path, private)
    files = dict(shipped.files)
    main = next((name for name in files if path.is_file() or name.lower() == "skill.md"), None)
    if main is None:
        raise BadInput(f"{path} has no SKILL.md; name the skill's own folder, or one file.")
    files["SKILL.md"] = files.pop(main)
    text = as_text(files["SKILL.md"].content, path if path.is_file() else path / main)
    name = path.resolve().parent.name if path.name == "SKILL.md" else path.resolve().stem
    if front_matter := FRONT_MATTER.match(text):
        name = named[1] if (named := _NAME.search(front_matter[1])) else name
    if not (text := instructions_in(text)):
        raise BadInput(f"{path} has no instructions; write them below the front matter.")
    found = References(text, files, path)
    found.add_documents()
    documents = len(found.appended)
    found.add_the_rest()
    if len(found.text) > MAX_CHARACTERS:
        raise BadInput(f"{path} has over {MAX_CHARACTERS:,} characters of text; shorten it.")
    appended, plain = tuple(found.appended), len(found.appended) == documents
    return Skill(name, found.text, Tree(files), path, appended, found.left_out, withheld, plain)
