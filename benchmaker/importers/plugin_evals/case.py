"""A case's folder as plain settings, and the files that the case starts from."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from benchmaker.errors import BadInput
from benchmaker.importers.files import json_lines, reading, subfolders
from benchmaker.runner.background import run_to_end
from benchmaker.sandbox import Job, SandboxFault, open_box
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.mcp import MANIFESTS
from benchmaker.spec.reading import JsonObject, as_text, parse_yaml, read_bytes, read_yaml
from benchmaker.spec.tree import CLUTTER, MAX_BYTES, Tree
from benchmaker.spec.validation import OneOrMore, Strict, validated
from benchmaker.workspace.files import list_files, read_file

MAX_DEPTH = 3  # of the folders that group cases

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
_FOR_PEOPLE = ("schema_version", "description", "expected_outcome")


class Case(Strict):
    name: str
    prompt: str
    graders: tuple[dict[str, Any], ...] = ()
    tags: OneOrMore[str] = ()
    plugins: OneOrMore[str] = ()
    runs: PositiveInt = 3
    model: str | None = None
    max_turns: PositiveInt = 10
    timeout_seconds: PositiveFloat = 300
    allowed_tools: OneOrMore[str] = ()
    append_system_prompt: str | None = None
    env: JsonObject = Field(default_factory=dict)
    scaffold_script: str | None = None
    history_file: str | None = None
    add_dirs: OneOrMore[str] = ()
    unknown: tuple[str, ...] = ()  # its other keys


def is_case(folder: Path) -> bool:
    """Other tools have a `prompt.md` for each case too, but no graders of this kind."""
    if (file := folder / "case.yaml").is_file():
        has_more = (folder / "prompt.md").is_file() or (folder / "graders").is_dir()
        return has_more or b"schema_version" in read_bytes(file)
    return (folder / "prompt.md").is_file() and (folder / "graders").is_dir()


def cases_in(folder: Path, depth: int = 0) -> list[Path]:
    """With the folders that only lack graders, where there are cases beside them."""
    if is_case(folder):
        return [folder]
    groups = [one for one in subfolders(folder) if one.name not in ("mocks", "results")]
    found = [case for one in groups if depth < MAX_DEPTH for case in cases_in(one, depth + 1)]
    beside = groups if any(case.parent == folder for case in found) else []
    return sorted({*found, *(one for one in beside if (one / "prompt.md").is_file())})


def manifest_of(plugin: Path) -> dict[str, Any] | None:
    for file in (plugin / name for name in MANIFESTS if (plugin / name).is_file()):
        with suppress(ValueError, TypeError):
            return dict(json.loads(read_bytes(file)))
        raise BadInput(f"{file}: is not a JSON object; `claude plugin validate` says more.")
    return None


def plugin_around(path: Path) -> Path | None:
    above = path.resolve().parents
    return next((one for one in above if any((one / n).is_file() for n in MANIFESTS)), None)


def suite_of(plugin: Path) -> Path:
    """The folder in which a plugin keeps its cases."""
    experimental = (manifest_of(plugin) or {}).get("experimental")
    named = experimental.get("evals") if isinstance(experimental, dict) else None
    is_usable = isinstance(named, str) and not named.startswith("/") and ".." not in named
    return plugin / (named if named and is_usable else "evals")


def read_case(folder: Path) -> Case:
    """`prompt.md`, `case.yaml` and `graders/*.md`, joined."""
    given: dict[str, Any] = {}
    if (file := folder / "case.yaml").is_file():
        given = _mapping(read_yaml(file), file)
        for part in ("execution", "context"):
            given |= _mapping(given.pop(part, None), f"{file}: {part}")
    if (file := folder / "prompt.md").is_file():
        settings, body = _markdown(file)
        given |= settings | ({"prompt": body} if body else {})
    listed = given.get("graders") or []
    given["graders"] = [*listed, *_graders(folder)] if isinstance(listed, list) else listed
    given["name"] = given.get("name") or folder.resolve().name
    known = {key: value for key, value in given.items() if key in Case.model_fields}
    unknown = [str(key) for key in given if key not in (*known, *_FOR_PEOPLE)]
    return validated(Case, {**known, "unknown": unknown}, folder)


def _graders(folder: Path) -> Iterator[dict[str, Any]]:
    for file in sorted(folder.glob("graders/[!.]*.md")):
        settings, body = _markdown(file)
        if settings or file.stem.lower() != "readme":
            in_body = "pattern" if settings.get("type") == "regex" else "criteria"
            yield {"name": file.stem, in_body: body, **settings}


def _markdown(file: Path) -> tuple[dict[str, Any], str]:
    text = as_text(read_bytes(file), file)
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text.strip()
    has_settings = re.search(r"^\s*[^#\s]", found[1], re.M)
    settings = parse_yaml(f"\n{found[1]}".encode(), file) if has_settings else None
    return _mapping(settings, file), text[found.end() :].strip()


def _mapping(given: Any, place: Path | str) -> dict[str, Any]:
    if given is not None and not isinstance(given, dict):
        raise BadInput(f"{place}: its settings should be `key: value` lines.")
    return dict(given or {})


# What a case starts from: its folders, the files that its script makes, and a conversation.

SECONDS = 120

# A script must make the same files each time, or its task would be new, and paid for again. So
# commits get one date, and a repository's index is written again without the files' dates.
_GIT = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2025-01-01T12:00:00Z")
_SCRIPT = """
git config --global user.name Developer; git config --global user.email developer@example.com
bash "$1" || exit
find . -name .git -type d -prune | while IFS= read -r git; do
    rm -f "$git"/hooks/*.sample
    touch "$git/refs/.keep" "$git/objects/.keep"
    git --git-dir="$git" ls-files -sz > "$TMPDIR/index" && rm -f "$git/index" &&
        git --git-dir="$git" update-index -z --index-info < "$TMPDIR/index"
done
"""


def inside(case: Path, name: str, key: str) -> Path:
    """Someone else's case must not send a model this machine's files."""
    path = (case / name).resolve()
    if not (path.exists() and path.is_relative_to(case.resolve())):
        raise BadInput(f"{key}: `{name}` is not in the case's folder; check the path.")
    return path


def scaffolded(script: Path, plugin: Path, env: Mapping[str, str]) -> Tree:
    """What the script leaves in an empty workspace. It can read the plugin, and has no network."""

    async def run() -> Tree:
        async with open_box(Sandboxing(disk_mb=MAX_BYTES // 10**6)) as box:
            command = ["bash", "-c", _SCRIPT, "scaffold", str(script)]
            ended = await box.run(Job(command, SECONDS, env={**_GIT, **env}, readable=[plugin]))
            if ended.status or ended.limit:
                raise SandboxFault(" ".join((ended.limit or ended.tail).split())[-300:])
            paths = sorted(path for path, _ in list_files(box.workspace, _is_a_cache))
            found = {path: read_file(box.workspace, path, MAX_BYTES) for path in paths}
            return Tree({path: file for path, file in found.items() if file})

    try:
        return run_to_end(run())
    except SandboxFault as fault:
        raise BadInput(
            f"scaffold_script: {script.name} failed in the sandbox, where it can read only the "
            f"plugin and has no network ({fault}); keep what it needs in the plugin."
        ) from None


def _is_a_cache(folder: str, _: list[str]) -> bool:
    return folder.rpartition("/")[2] in CLUTTER - {".git"}


def messages_in(transcript: Path) -> list[tuple[str, str]]:
    """Who said what in one of Claude Code's transcripts."""
    said = []
    with reading(transcript, "a transcript"):
        for _, event in json_lines(transcript):
            message = event.get("message", event)
            if isinstance(message, dict) and message.get("role") in ("user", "assistant"):
                content = message.get("content") or ""
                parts = [{"text": content}] if isinstance(content, str) else content
                said += [(message["role"], part["text"]) for part in parts if part.get("text")]
    if not said:
        raise BadInput(f"{transcript}: holds no message; save the transcript as JSON Lines.")
    return said
