"""An agent's `command`: its files on this machine, and those that decide what it does."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.sandbox.box import OWN_PROGRAMS, SYSTEM_PATH, our_packages
from benchmaker.sandbox.view import find_program, needed_by, path_for
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.identity import identity
from benchmaker.spec.tree import CLUTTER


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    readable: tuple[Path, ...]
    path: tuple[Path, ...]
    own_files: tuple[Path, ...]  # the script and its settings; without a script, the program

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(map(_digest, self.own_files))).hexdigest()[:12]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def locate(command: Sequence[str], sandbox: Sandboxing, advice: str) -> Program:
    """Shows the program, its script, and the other files of the benchmark's that it names.
    Their folders stay out of reach."""
    name, *arguments = command
    files: list[Path] = []
    for position, argument in enumerate(arguments):
        option, equals, value = (
            argument.partition("=") if argument[:1] == "-" else ("", "", argument)
        )
        if not (value and os.path.isfile(file := Path(os.path.abspath(sandbox.located(value))))):
            continue
        is_script = not option and all(word.startswith("-") for word in arguments[:position])
        if is_script or _is_the_benchmarks(file.resolve(), sandbox):
            files.append(file)
            arguments[position] = f"{option}{equals}{file}"
    if name in OWN_PROGRAMS:
        return Program((name, *arguments), tuple(files), (), tuple(files))
    program = find_program(os.path.abspath(sandbox.located(name)) if "/" in name else name)
    if not program:
        raise BadInput(f"`{name}` is not found, or is not executable; {advice}.")
    is_common = str(program.parent) in SYSTEM_PATH
    is_interpreter = bool(files) and (is_common or program.name.startswith(("python", "node")))
    return Program(
        (name if is_common and "/" not in name else str(program), *arguments),
        (*needed_by(program), *files),
        tuple(path_for(program)),
        tuple(files) if is_interpreter else (program, *files),
    )


def _is_the_benchmarks(file: Path, sandbox: Sandboxing) -> bool:
    return file.is_relative_to(sandbox.located(".").resolve()) and not sandbox.is_private(file)


# The files that decide what an agent does, beyond those that its command names.

_NOT_ITS_OWN = CLUTTER | {".env", ".evidence", ".mypy_cache", ".ruff_cache"}
_ENTRY_POINT = re.compile(r"^from (\w+)[\w.]* import .*sys\.exit\(", re.M | re.S)
_LONGEST_SCRIPT = 1_000_000

Named = tuple[str, Path]  # a file, with a name that does not depend on where the benchmark lies


def shown_code(program: Program, sandbox: Sandboxing) -> Iterator[Named]:
    """All of `sandbox.read`, and the installed package that is the program."""
    for entry in sandbox.read if sandbox.kind != "none" else ():  # else it may hold its own log
        for name, path in _files_at(sandbox.located(entry), sandbox):
            yield f"{entry}/{name}", path
    for package in _packages(program):
        yield from ((f"{package.name}/{name}", path) for name, path in _files_at(package, sandbox))


def fingerprint(files: Iterable[Named]) -> str | None:
    digests = {name: _digest(path).hex() for name, path in files}
    return identity(digests)[:12] if digests else None


def _files_at(root: Path, sandbox: Sandboxing) -> Iterator[Named]:
    """Without what the sandbox covers, and without runs, which change as they go on."""
    if root.is_file():
        yield "", root
    covered = {*map(str, sandbox.private), str(sandbox.folder), str(Path.home())}
    for folder, folders, files in os.walk(root := root.resolve()):
        if "ledger.sqlite" in files:
            folders.clear()
            continue
        for names in (folders, files):
            names[:] = [
                n for n in names if n not in _NOT_ITS_OWN and f"{folder}/{n}" not in covered
            ]
        for path in (Path(folder, name) for name in files):
            if path.is_file() and os.access(path, os.R_OK):
                yield path.relative_to(root).as_posix(), path


def _packages(program: Program) -> Iterator[Path]:
    """What `python -m NAME` runs, or what the launcher that pip wrote imports."""
    first, *arguments = program.command
    folders = our_packages() if first.startswith("python") else []
    if os.path.isabs(first):
        libraries = (path for path in needed_by(Path(first)) if path.name == "lib")
        folders = [found for path in libraries for found in path.glob("python*/site-packages")]
    if Path(first).name.startswith("python") and "-m" in arguments[:-1]:
        name = arguments[arguments.index("-m") + 1].partition(".")[0]
    elif os.path.isabs(first) and (entry := _ENTRY_POINT.search(_text_of(Path(first)))):
        name = entry[1]
    else:
        return
    places = (folder / f"{name}{suffix}" for folder in folders for suffix in ("", ".py"))
    yield from filter(Path.exists, places)


def _text_of(script: Path) -> str:
    with script.open("rb") as file:
        content = file.read(_LONGEST_SCRIPT)
    return "" if b"\0" in content else content.decode(errors="replace")
