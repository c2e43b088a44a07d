"""What an agent did to its workspace, in the form that the ledger keeps for rescoring."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping

from benchmaker.errors import BadInput
from benchmaker.saving import refuse_newer
from benchmaker.spec.tree import File, Tree
from benchmaker.subjects.keys import scrub

FORMAT = 1

Changes = Mapping[str, File | None]  # by path: the whole new file, or None where it was deleted


def against(original: Tree, changes: Changes) -> Changes:
    """Only what really differs."""
    return {path: file for path, file in changes.items() if file != original.files.get(path)}


def scrubbed(changes: Changes, secrets: Iterable[str]) -> Changes:
    secrets = list(secrets)
    return {
        scrub(path, secrets): file and File(scrub(file.content, secrets), file.kind)
        for path, file in changes.items()
    }


def pack(changes: Changes) -> bytes:
    """Compressed JSON. Latin-1 carries any bytes."""
    files = {
        path: file and [file.content.decode("latin-1"), file.kind] for path, file in changes.items()
    }
    text = json.dumps({"format": FORMAT, "files": files}, sort_keys=True)
    return zlib.compress(text.encode(), 1)


def unpack(packed: bytes | None) -> Changes:
    if not packed:
        return {}
    try:
        saved = json.loads(zlib.decompress(packed))
    except (zlib.error, ValueError):
        raise BadInput("A trial's saved changes are damaged; restore the run's ledger.") from None
    refuse_newer("A trial's work", saved["format"], FORMAT)
    # A run folder may come from anyone.
    if any({"", os.curdir, os.pardir} & set(path.split("/")) for path in saved["files"]):
        raise BadInput("A trial's saved changes lead out of its workspace; do not use this run.")
    return {
        path: file and File(file[0].encode("latin-1"), file[1])
        for path, file in saved["files"].items()
    }
