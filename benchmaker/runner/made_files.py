"""The files that a run's trials made: listed for the trials table, or written out."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.grading.trial_files import changes_in, text_of
from benchmaker.runner.background import run_to_end
from benchmaker.runner.export import saved_changes
from benchmaker.spec.attachments import is_image, redrawn
from benchmaker.spec.documents import READERS, suffix_of
from benchmaker.spec.tree import File
from benchmaker.workspace.files import write_files

MAX_FILES = 50  # of one trial
MAX_PREVIEWS = 60  # of a run; trials that fell short get them first
MAX_TEXT = 4000
THUMBNAIL_SIDE, THUMBNAIL_BYTES = 360, 20_000


def listings(saved: Iterable[tuple[int, bytes]]) -> dict[int, str]:
    """JSON by trial: the paths in its packed changes, and previews of what a diff cannot show."""
    found, previews = dict[int, str](), dict[bytes, dict[str, str]]()
    for trial, packed in saved:
        with suppress(BadInput):  # `show` and `rescore` say what is wrong with them
            changes = sorted(changes_in(packed).items())
            listed = [_entry(path, file, previews) for path, file in changes[:MAX_FILES]]
            listed += [{"more": len(changes) - MAX_FILES}] if len(changes) > MAX_FILES else []
            found |= {trial: json.dumps(listed)} if listed else {}
    return found


def _entry(path: str, file: File | None, previews: dict[bytes, dict[str, str]]) -> dict[str, Any]:
    entry: dict[str, Any] = {"path": path.encode(errors="replace").decode()}
    if not file:
        return entry | {"kind": "deleted"}
    entry |= {"kind": file.kind, "bytes": len(file.content)}
    if file.kind == "link" or not (is_image(path) or suffix_of(path) in READERS):
        return entry
    digest = hashlib.sha256(file.content).digest()
    if digest not in previews and len(previews) < MAX_PREVIEWS:
        previews[digest] = _preview(path, file.content)
    return entry | previews.get(digest, {"is_unseen": True})


def _preview(path: str, content: bytes) -> dict[str, str]:
    if is_image(path):
        image = redrawn(content, THUMBNAIL_SIDE, THUMBNAIL_BYTES)
        return {"image": image.url} if image else {}
    with suppress(GraderFault):
        if text := run_to_end(text_of(path, content)):
            return {"text": text[:MAX_TEXT] + (" [...]" if len(text) > MAX_TEXT else "")}
    return {}


def write_out(run: Path, task: str, out: Path) -> list[Path]:
    """Into OUT/MODEL/ARM/REPEAT/. Links are left out, and no file of the user's is replaced."""
    due: dict[Path, bytes] = {}
    names: dict[tuple[str, ...], dict[str, str]] = {}

    def folder_for(name: str, *above: str) -> str:
        taken = names.setdefault(above, {})
        plain = re.sub(r"[^\w.+-]|^\.", "-", name)[:100]
        clashes = plain.lower() in map(str.lower, taken.values())
        return taken.setdefault(name, f"{plain}-{len(taken) + 1}" if clashes else plain)

    for model, arm, of_task, repeat, changes, _ in saved_changes(run):
        if of_task == task:
            due[out / folder_for(model) / folder_for(arm, model) / str(int(repeat))] = changes
    for folder, packed in due.items():  # all are looked at before any is written
        _refuse_to_replace(folder, _plain_files(packed))
    written = []
    for folder, packed in due.items():
        if files := _plain_files(packed):
            folder.mkdir(parents=True, exist_ok=True)
            write_files(folder, files)
            written += [folder / path for path in files]
    return written


def _plain_files(packed: bytes) -> dict[str, File]:
    return {path: file for path, file in changes_in(packed).items() if file and file.kind != "link"}


def _refuse_to_replace(folder: Path, files: dict[str, File]) -> None:
    for path, file in files.items():
        place = folder / path
        is_same = place.is_file() and place.read_bytes() == file.content
        if (place.exists() and not is_same) or any(above.is_file() for above in place.parents):
            raise BadInput(f"{place}: something else is there; choose an empty folder for --files.")
