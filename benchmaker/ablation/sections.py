"""An arm's text as sections, and the arm again with only some of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from posixpath import basename
from typing import NamedTuple

from markdown_it import MarkdownIt

from benchmaker.errors import BadInput
from benchmaker.runner.preview import tokens_in
from benchmaker.spec.arm import Arm
from benchmaker.spec.reading import as_text
from benchmaker.spec.repo import is_instruction
from benchmaker.spec.skill import instructions_in
from benchmaker.spec.tree import File, Tree

USUAL_MOST = 60  # in one file; past it, deeper headings stay with their parents
MOST = 250
SYSTEM = "system.md"  # where an arm's `system` text is written
_NAME_LENGTH = 60


class Piece(NamedTuple):
    """A heading with the text under it, or a paragraph."""

    heading: str
    body: str  # blank for a heading that only has other headings under it
    level: int  # of the heading; 7 where there is none
    title: str


@dataclass(frozen=True)
class Document:
    paths: tuple[str, ...]  # several where they are copies, as CLAUDE.md and AGENTS.md often are
    front: str  # the front matter, which is always given
    pieces: tuple[Piece, ...]
    is_reference: bool = False  # it is one section, and without that there is no file

    def text(self, given: Iterator[bool]) -> str | None:
        """Takes one of `given` for each of its sections."""
        shown = [bool(piece.body.strip()) and bool(next(given)) for piece in self.pieces]
        if self.is_reference and not shown[0]:
            return None
        parts, below = [], 0  # a heading above this level has something shown under it
        for number, piece in reversed(list(enumerate(self.pieces))):
            is_title = number == 0 and piece.level == 1
            heads_others = any(next_.level > piece.level for next_ in self.pieces[number + 1 :][:1])
            is_alone = not piece.body.strip() and not heads_others
            if shown[number] or is_title or is_alone or piece.level < below:
                parts.append(piece.heading + (piece.body if shown[number] else "\n"))
                below = piece.level
        return (self.front + "".join(reversed(parts))).rstrip() + "\n"


class Section(NamedTuple):
    name: str
    file: str
    text: str
    tokens: int
    is_file: bool


@dataclass(frozen=True)
class Divided:
    arm: Arm
    documents: tuple[Document, ...]

    @cached_property
    def sections(self) -> list[Section]:
        found: dict[str, Section] = {}
        several = sum(not document.is_reference for document in self.documents) > 1
        for document in self.documents:
            file = document.paths[0]
            for piece in (piece for piece in document.pieces if piece.body.strip()):
                name = stem = (
                    f"{file}: " if several and not document.is_reference else ""
                ) + piece.title
                for number in range(2, len(found) + 2):
                    name = f"{stem} ({number})" if name in found else name
                text = piece.heading + piece.body
                found[name] = Section(name, file, text, tokens_in(text), document.is_reference)
        return list(found.values())

    def files(self, given: Sequence[bool]) -> Tree:
        """All the arm's files, with only these sections in them."""
        files, each = dict(_files_of(self.arm).files), iter(given)
        for document in self.documents:
            text = document.text(each)
            for path in document.paths:
                if text is None:
                    del files[path]
                elif not document.is_reference:
                    files[path] = File(text.encode(), files[path].kind)
        if self.arm.skills and not instructions_in(files["SKILL.md"].content.decode()):
            title = f"\n# {self.arm.skills[0].name}\n"  # a skill with no text would be refused
            files["SKILL.md"] = File(files["SKILL.md"].content + title.encode())
        return Tree(files)

    def with_only(self, given: Sequence[bool]) -> Arm:
        arm, files = self.arm, self.files(given)
        if not arm.skills:
            if arm.files:
                return replace(arm, files=files)
            return replace(arm, system=files.files[SYSTEM].content.decode().strip() or None)
        (skill,) = arm.skills
        # A reference is sent even without the section that names it, so each has its own effect.
        appended = tuple(name for name in skill.appended if name in files.files)
        text = instructions_in(_text(files, "SKILL.md")) + "".join(
            f"\n\n## {name}\n\n{_text(files, name).strip()}" for name in appended
        )
        return replace(arm, skills=(replace(skill, text=text, files=files, appended=appended),))

    def pointers_to(self, kept: Sequence[int]) -> dict[int, int]:
        """For each kept file that no kept section names, the shortest section that does."""
        found = {}
        for number in (number for number in kept if self.sections[number].is_file):
            name = basename(self.sections[number].file).lower()
            naming = [
                n for n, one in enumerate(self.sections) if n != number and name in one.text.lower()
            ]
            if naming and set(naming).isdisjoint(kept):
                found[min(naming, key=lambda n: self.sections[n].tokens)] = number
        return found


def divide(arm: Arm) -> Divided:
    """Its skill, or else its instruction files, or else its `system` text."""
    if len(arm.skills) > 1:
        raise BadInput(f"Arm `{arm.name}` has several skills; give the one to ablate its own arm.")
    files, references = _files_of(arm), arm.skills[0].appended if arm.skills else ()
    if arm.skills or not arm.files:
        split = [path for path in ("SKILL.md" if arm.skills else SYSTEM,) if path in files.files]
    else:
        split = [
            p for p in files.files if _is_instruction_file(p) and files.files[p].kind != "link"
        ]
    copies: dict[str, list[str]] = {}
    for path in split:
        text = _text(files, path)
        if not all(line.startswith("@") for line in text.split()):  # it only includes another
            copies.setdefault(text, []).append(path)
    documents = [_document(tuple(paths), text) for text, paths in copies.items()]
    documents += [
        Document((path,), "", (Piece("", text, 7, path),), is_reference=True)
        for path in references
        if (text := _text(files, path)).strip()
    ]
    divided = Divided(arm, tuple(documents))
    if not documents:
        raise BadInput(f"Arm `{arm.name}` has no skill, instruction file or `system` to divide.")
    if len(divided.sections) < 2:
        raise BadInput(
            f"Arm `{arm.name}` has only one section; divide its text with headings or blank "
            "lines, or measure it whole with `benchmaker run`."
        )
    if len(divided.sections) > MOST:
        raise BadInput(f"Arm `{arm.name}` has over {MOST} sections; ablate a part of it at a time.")
    return divided


def _files_of(arm: Arm) -> Tree:
    if arm.skills:
        return arm.skills[0].files
    return arm.files or Tree({SYSTEM: File(arm.system.encode())} if arm.system else {})


def _is_instruction_file(path: str) -> bool:
    """One that an agent always reads, and not a skill or a command that lies beside it."""
    name = basename(path).lower()
    always = is_instruction(name) or name == "copilot-instructions.md" or "/rules/" in path
    return always and name.endswith((".md", ".mdc", "rules"))


def _text(files: Tree, path: str) -> str:
    return as_text(files.files[path].content, path)


def _document(paths: tuple[str, ...], text: str) -> Document:
    body = instructions_in(text)
    front = text.rstrip().removesuffix(body)
    lines = [f"{line}\n" for line in body.split("\n")] + ["\n"]
    tokens = MarkdownIt().enable("table").parse("".join(lines).replace("\r", " "))
    blocks = [(n, token) for n, token in enumerate(tokens) if token.level == 0 and token.map]
    headings = {
        token.map[0]: (token.map[1], int(token.tag[1]), tokens[n + 1].content)
        for n, token in blocks
        if token.type == "heading_open" and token.map
    }
    while len(headings) > USUAL_MOST:
        deepest = max(level for _, level, _ in headings.values())
        if len(upper := {n: h for n, h in headings.items() if h[1] < deepest}) < 2:
            break
        headings = upper
    starts = {0, *headings}
    if not headings.keys() - {0}:
        paragraphs = _paragraphs([token.map for _, token in blocks if token.map], lines)
        starts.update(paragraphs[:: -(-len(paragraphs) // USUAL_MOST) or 1])
    pieces = []
    for start, end in zip(ordered := sorted(starts), [*ordered[1:], len(lines)], strict=True):
        under, level, title = headings.get(start, (start, 7, ""))
        own = "".join(lines[under:end])
        name = _shortened(title or own)
        pieces.append(Piece("".join(lines[start:under]), own, level, name))
    return Document(paths, front, tuple(pieces))


def _paragraphs(spans: list[list[int]], lines: list[str]) -> list[int]:
    """Where each starts. A list or a code block stays with the line that leads up to it."""
    starts, led = [], False
    for start, end in spans:
        if not led:
            starts.append(start)
        led = "".join(lines[start:end]).rstrip().endswith(":")
    if len(starts) < 3:  # one long list of rules, of which each is a section
        starts += [
            n
            for token in MarkdownIt().parse("".join(lines).replace("\r", " "))
            if token.type == "list_item_open" and token.level == 1 and token.map
            for n in token.map[:1]
        ]
    return sorted(set(starts))


def _shortened(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= _NAME_LENGTH else f"{words[: _NAME_LENGTH - 1].rstrip()}…"
