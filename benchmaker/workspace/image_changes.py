"""All that changed in a container's file system, in the form that the ledger keeps."""

import asyncio
import io
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from typing import Literal

from benchmaker.errors import BadInput
from benchmaker.sandbox import SandboxFault
from benchmaker.sandbox.task_container import TaskContainer, lines
from benchmaker.saving import refuse_newer
from benchmaker.spec.repo import INSTRUCTIONS
from benchmaker.spec.tree import File, Tree
from benchmaker.subjects.keys import scrub

FORMAT = 1
MAX_BYTES = 500_000_000

Kind = Literal["patch", "tar"]


def pack(kind: Kind, content: bytes) -> bytes:
    packed = f"benchmaker {kind} {FORMAT}\n".encode() + zlib.compress(content, 1)
    if len(packed) > MAX_BYTES:
        raise SandboxFault(f"the agent's changes are over {MAX_BYTES // 10**6} MB, compressed")
    return packed


def holds(kind: Kind, packed: bytes) -> bool:
    return packed.startswith(f"benchmaker {kind} ".encode())


def unpack(kind: Kind, packed: bytes | None) -> bytes:
    if not packed:
        return b""
    header, _, content = packed.partition(b"\n")
    try:
        if holds(kind, header):
            refuse_newer("A trial's work", int(header.split()[-1]), FORMAT)
        return zlib.decompress(content if holds(kind, header) else b"")
    except (zlib.error, ValueError):
        raise BadInput("A trial's saved changes are damaged; restore the run's ledger.") from None


def entries(archive: bytes) -> list[tuple[tarfile.TarInfo, bytes]]:
    """Its folders, links and files, with their content. A hard link becomes a file of its own."""
    if not archive:
        return []
    found, contents = [], {}
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            for entry in tar:
                if entry.isreg() and (stream := tar.extractfile(entry)):
                    contents[entry.name] = stream.read()
                content = contents.get(entry.linkname if entry.islnk() else entry.name, b"")
                if entry.isreg() or entry.islnk():
                    entry.type, entry.linkname = tarfile.REGTYPE, ""
                entry.name = entry.name.removeprefix("./")
                is_plain = not {"", ".", ".."} & set(entry.name.split("/"))
                if is_plain and (entry.isreg() or entry.isdir() or entry.issym()):
                    found.append((entry, content))
    except tarfile.TarError as error:
        raise SandboxFault(f"the container's files could not be read: {error}") from None
    return found


def archive_of(found: list[tuple[tarfile.TarInfo, bytes]]) -> bytes:
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for entry, content in found:
            entry.size = len(content)
            # Names and sizes kept from the old header would override the entry's own.
            entry.pax_headers = {k: v for k, v in entry.pax_headers.items() if k == "comment"}
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def tree_of(archive: bytes) -> Tree:
    return Tree(
        {
            entry.name: File(entry.linkname.encode(errors="surrogateescape"), "link")
            if entry.issym()
            else File(content, "executable" if entry.mode & 0o100 else "file")
            for entry, content in entries(archive)
            if not entry.isdir()
        }
    )


MAX_SHOWN_FILES = 200
MAX_SHOWN_BYTES = 20_000

_DELETED = {"comment": "deleted"}
_EXTRACT = "tar -xpf - --numeric-owner -C /"
_REMOVE_FOLDERS = """while IFS= read -r path; do
    if [ -d "$path" ] && [ ! -L "$path" ]; then rm -rf "$path"; fi
done"""
_NOT_WORK = re.compile(
    r"(benchmaker|dev|proc|sys|run/secrets|var/cache|var/lib/apt/lists)(/.*)?"
    r"|etc/(hosts|hostname|resolv\.conf|mtab)|run/\.containerenv|\.dockerenv"
    r"|(.*/)?(__pycache__|\.cache/(pip|uv|claude[^/]*)|\.npm/_cacache)(/.*)?"
)


async def collect(
    box: TaskContainer, injected: Mapping[str, File], secrets: list[str]
) -> tuple[bytes, str]:
    """The changes, packed and as text. `injected` is what we put there, by its path from `/`."""
    listed = await box.engine.call("container", "diff", box.name)
    home = box.inside(box.home).strip("/")
    # Agents keep their settings, their sessions and sometimes their keys here.
    state = tuple(f"{home}/{name}".lstrip("/") for name in INSTRUCTIONS if name.startswith("."))
    marks = {}
    for line in listed.decode(errors="surrogateescape").split("\n"):
        mark, _, path = line.partition(" /")
        if path and not (
            _NOT_WORK.fullmatch(path) or path.startswith(state) or f"/{path}" in box.lent
        ):
            marks[path] = mark
    taken = await box.take(sorted(path for path, mark in marks.items() if mark != "D"))
    return await asyncio.to_thread(_packed, taken, marks, injected, secrets, box.workdir)


def _packed(
    taken: bytes, marks: dict[str, str], injected: Mapping[str, File], secrets: list[str], top: str
) -> tuple[bytes, str]:
    kept, shown = [], []
    for entry, content in entries(taken):
        ours = injected.get(entry.name)
        if entry.name in marks and not (ours and ours.content == content):
            mark = "changed" if marks[entry.name] == "C" else "added"
            entry.name, entry.linkname = scrub(entry.name, secrets), scrub(entry.linkname, secrets)
            kept.append((entry, content := scrub(content, secrets)))
            shown += [] if entry.isdir() else [(f"/{entry.name}", mark, content)]
    for path in sorted(path for path, mark in marks.items() if mark == "D"):
        (entry := tarfile.TarInfo(path)).pax_headers = _DELETED
        kept.append((entry, b""))
        shown.append((f"/{path}", "deleted", b""))
    shown.sort(key=lambda item: not item[0].startswith(top))
    text = "".join(_shown(*item) for item in shown[:MAX_SHOWN_FILES])
    if len(shown) > MAX_SHOWN_FILES:
        text += f"[{len(shown) - MAX_SHOWN_FILES} more files are not shown.]\n"
    return pack("tar", archive_of(kept)), text


def _shown(path: str, mark: str, content: bytes) -> str:
    if len(content) > MAX_SHOWN_BYTES or b"\0" in content:
        return f"+++ {path} ({mark}, {len(content):,} bytes)\n"
    body = "".join(f"+{line}\n" for line in content.decode(errors="replace").splitlines())
    return f"+++ {path} ({mark})\n{body}"


async def apply(
    box: TaskContainer, changes: bytes | None, is_barred: Callable[[str], object] = lambda _: False
) -> list[str]:
    """Lay saved changes into the container, and return the paths that were barred."""
    found = await asyncio.to_thread(lambda: entries(unpack("tar", changes)))
    barred = [entry.name for entry, _ in found if not entry.isdir() and is_barred(entry.name)]
    allowed = [(entry, content) for entry, content in found if not is_barred(entry.name)]
    deleted = [entry.name for entry, _ in allowed if _is_deletion(entry)]
    written = [(entry, content) for entry, content in allowed if not _is_deletion(entry)]
    if written:
        packed = await asyncio.to_thread(archive_of, written)
        try:
            await box.script(_EXTRACT, stdin=packed)
        except SandboxFault:  # tar does not put a file in the place of a folder
            files = (f"/{entry.name}" for entry, _ in written if not entry.isdir())
            await box.script(_REMOVE_FOLDERS, stdin=lines(files))
            await box.script(_EXTRACT, stdin=packed)
    await box.remove(deleted)  # last, since an upgrade deletes libraries that tar may need
    return barred


def _is_deletion(entry: tarfile.TarInfo) -> bool:
    return entry.pax_headers.get("comment") == _DELETED["comment"]
