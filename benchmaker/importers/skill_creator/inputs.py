"""The input files of an eval, under the paths by which its prompt knows them."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.spec.tree import File, Tree, read_tree

_PATH_KEYS = ("path", "file", "source", "src", "filename", "name")
_OF_A_FILE = ("content", "contents", "dest", "description", "language", "note", "purpose", "type")
_IN_EVALS = re.compile(r"(?<![\w/.-])(?:\./)?(evals/[\w./-]*\w)")


def input_files(listed: list[Any], prompt: str, file: Path) -> Tree:
    found: dict[PurePosixPath, Path] = {}
    written = Tree()
    for item in listed:
        name, content = _name_and_content(item)
        if content is not None:
            written |= Tree({str(_in_workspace(name)): File(content.encode(errors="replace"))})
        elif not (path := located(name, file)):
            raise BadInput(
                f"`{name}` is no path in the skill's folder; put the file there, or give its path "
                "from there. A name that only the evals' own test runner knows will not do."
            )
        else:
            is_plain = not (name.startswith("/") or ".." in name.split("/"))
            name = name if is_plain else path.name
            if isinstance(item, dict) and (item.get("dest") or path.is_file()):
                written |= _placed(path, _in_workspace(str(item.get("dest") or name)))
            else:
                found[PurePosixPath(name)] = path
    # A prompt may send the subject to a fixture that `files` does not list.
    for name in _IN_EVALS.findall(prompt):
        if (path := located(name, file)) and not file.resolve().is_relative_to(path):
            found[PurePosixPath(name)] = path
    skipped, files = _folders_to_skip(found, prompt), Tree()
    for named, path in found.items():
        files |= _placed(path, PurePosixPath(*named.parts[skipped:]))
    return files | written


def home_of(file: Path) -> Path:
    """The skill, or the repository, whose evals these are."""
    folder = file.resolve().parent
    return folder if (folder / "SKILL.md").is_file() and folder.name != "evals" else folder.parent


def located(name: str, file: Path) -> Path | None:
    """Paths start at the skill, at the evals, or at a folder above. None may lead out of the
    skill, or someone else's evals could send a model this machine's files."""
    home, root = file.resolve().parent, home_of(file)
    for folder in (root, home, home / "files", home / "fixtures", *root.parents):
        if os.path.exists(path := folder / name) and path.resolve().is_relative_to(root):
            return path.resolve()
    # The path may start with the name that the skill's folder had elsewhere.
    _, found, rest = name.partition("/evals/")
    return located(f"evals/{rest}", file) if found and not name.startswith("/") else None


def _name_and_content(item: Any) -> tuple[str, str | None]:
    if not isinstance(item, dict):
        return str(item), None
    if not (name := next(filter(None, map(item.get, _PATH_KEYS)), None)):
        raise BadInput("files: an entry has no `path`; add it.")
    if unread := sorted(item.keys() - {*_PATH_KEYS, *_OF_A_FILE}):
        raise BadInput(f"files: `{unread[0]}` of `{name}` is for its own test runner; remove it.")
    content = item.get("content", item.get("contents"))
    if not isinstance(content, str | None):
        raise BadInput(f"files: the `content` of `{name}` should be text; put it in quotes.")
    return str(name), content


def _in_workspace(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or not path.parts or not {"..", "~"}.isdisjoint(path.parts):
        raise BadInput(f"files: `{name}` lies outside the workspace; give a relative path.")
    return path


def _placed(path: Path, at: PurePosixPath) -> Tree:
    files = read_tree(path, lambda one: one.name == "evals.json")
    if path.is_file():
        return files.renamed(lambda _: str(at))
    return files.under(str(at)) if at.parts else files


def _folders_to_skip(paths: dict[PurePosixPath, Path], prompt: str) -> int:
    """Files lose the folders that they all share, but for those that the prompt names."""
    folders = [str(named if path.is_dir() else named.parent) for named, path in paths.items()]
    shared = len(Path(os.path.commonpath(folders or [""])).parts)
    for depth in range(shared):
        steps = {"/".join(path.parts[depth : depth + 2]) for path in paths}
        if any(re.search(rf"(?<![\w.-]){re.escape(step)}", prompt, re.A) for step in steps):
            return depth
    return shared
