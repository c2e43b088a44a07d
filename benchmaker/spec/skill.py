"""A skill as its users get it: its files, and the text that stands for it in a prompt."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname, join, normpath
from urllib.parse import unquote

from benchmaker.errors import BadInput
from benchmaker.spec.reading import as_text
from benchmaker.spec.tree import File, Tree
from benchmaker.spec.visibility import NO_KEYS, Keys, shipped_files

LARGEST = 100_000  # bytes of a file that is neither a document nor under references/

_ALWAYS = ("references/", "reference/")
_ITS_OWN = ("scripts/", "assets/")
_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".json", ".yaml", ".yml", ".csv")
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".ps1", ".r", ".go", ".php")
_PATH = re.compile(r"[\w./-]+")

UNNAMED = "not named by the skill's text"
FOR_RUNNING = "for running, which a chat model cannot do"


class References:
    """Which of a skill's other files follow SKILL.md in a prompt, and why the rest do not."""

    def __init__(self, text: str, files: Mapping[str, File], folder: Path) -> None:
        self._files, self._folder = files, folder
        self._parts = {"SKILL.md": text}
        self.left_out = dict.fromkeys(sorted(files.keys() - {"SKILL.md"}), UNNAMED)
        self._namesakes = Counter(basename(name).lower() for name in files)

    @property
    def text(self) -> str:
        return "".join(self._parts.values())

    @property
    def appended(self) -> list[str]:
        return list(self._parts)[1:]

    def add_documents(self) -> None:
        """Those under references/, and those that the text so far names by their exact path.

        Saved runs rely on this step giving the same text for the same files.
        """
        while True:
            text = self.text
            documents = (name for name in self.left_out if name.lower().endswith(_DOCUMENTS))
            if not (due := [n for n in documents if n.startswith(_ALWAYS) or n in text]):
                return
            for name in due:
                self._append(name)

    def add_the_rest(self) -> None:
        """Text of any kind, named as people name files: in another case, or by its folder."""
        searched = 0
        while parts := list(self._parts.items())[searched:]:
            searched += len(parts)
            text = unquote("".join(part for _, part in parts)).replace("\\", "/").lower()
            paths = {path for name, part in parts for path in _paths_in(part, dirname(name))}
            for name in [name for name, why in self.left_out.items() if why == UNNAMED]:
                if name.lower().startswith(_ALWAYS) or self._is_named(name.lower(), paths, text):
                    self._consider(name)

    def _is_named(self, name: str, paths: set[str], text: str) -> bool:
        short = basename(name)
        if not _PATH.fullmatch(name):  # such as one with a space in it
            return name in text or ("." in short and short in text)
        if "." not in name and "/" not in name:  # such as `NOTES`, which is also a word
            return f"`{name}`" in text
        is_unique = "." in short and self._namesakes[short] == 1
        by_folder = "/" in name and f"{dirname(name)}/" in paths
        return name in paths or by_folder or (is_unique and short in paths)

    def _consider(self, name: str) -> None:
        content, lowered = self._files[name].content, name.lower()
        is_reference = lowered.startswith(_ALWAYS)
        is_among_scripts = lowered.startswith(("scripts/", "bin/")) and lowered.endswith(_CODE)
        if b"\0" in content:
            self.left_out[name] = "not UTF-8 text"
        elif not is_reference and (content.startswith(b"#!") or is_among_scripts):
            self.left_out[name] = FOR_RUNNING
        elif len(content) > LARGEST and not (is_reference or lowered.endswith(_DOCUMENTS)):
            self.left_out[name] = f"over {LARGEST // 1000} kB, and not under references/"
        else:
            try:
                self._append(name)
            except BadInput:
                self.left_out[name] = "not UTF-8 text"

    def _append(self, name: str) -> None:
        text = as_text(self._files[name].content, self._folder / name).strip()
        self._parts[name] = f"\n\n## {name}\n\n{text}"
        del self.left_out[name]


def _paths_in(text: str, folder: str) -> Iterator[str]:
    """All that each word could name, from the skill's folder or the file's. Folders end in `/`."""
    for word in set(_PATH.findall(text.replace("\\", "/").lower())):
        path = word.rstrip(".")
        yield normpath(join(folder.lower(), path)) + ("/" if path.endswith("/") else "")
        # What comes before the skill's own part varies, as in `{baseDir}/forms.md`.
        steps = path.split("/")[-20:]
        yield from filter(None, ("/".join(steps[start:]) for start in range(len(steps))))


MAX_CHARACTERS = 4_000_000
MANY_REFERENCES, MANY_CHARACTERS = 5, 50_000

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

    @property
    def is_for_agents(self) -> bool:
        """Whether it has scripts to run, or more references than belong in one prompt."""
        has_scripts = FOR_RUNNING in self.not_appended.values() or any(
            name.lower().startswith(("scripts/", "bin/")) for name in self.files.files
        )
        is_large = self.appended and len(self.text) > MANY_CHARACTERS
        return bool(has_scripts or is_large or len(self.appended) > MANY_REFERENCES)

    @property
    def own_files(self) -> list[Path]:
        """Where they lie. A file that it never names may be a task's input, and is not its own."""
        if self.path.is_file():
            return [self.path]
        unnamed = {name for name, why in self.not_appended.items() if why == UNNAMED}
        own = [n for n in self.files.files if n not in unnamed or n.startswith(_ITS_OWN)]
        return [*self.path.glob("[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"), *(self.path / n for n in own)]


def front_matter_of(main: str) -> str:
    return found[1] if (found := FRONT_MATTER.match(main)) else ""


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


def read_skill(path: Path, keys: Keys = NO_KEYS) -> Skill:
    shipped, withheld = shipped_files(path, keys)
    files = dict(shipped.files)
    main = next((name for name in files if path.is_file() or name.lower() == "skill.md"), None)
    if main is None:
        raise BadInput(f"{path} has no SKILL.md; name the skill's own folder, or one file.")
    files["SKILL.md"] = files.pop(main)
    text = as_text(files["SKILL.md"].content, path if path.is_file() else path / main)
    name = path.resolve().parent.name if path.name == "SKILL.md" else path.resolve().stem
    if named := _NAME.search(front_matter_of(text)):
        name = named[1]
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
