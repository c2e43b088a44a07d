"""What a job sees of this machine: an allow-list of the files that its programs need."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.resources import PACKAGE
from benchmaker.sandbox.box import SYSTEM_PATH, our_packages
from benchmaker.spec.agent import Sandboxing

# Works out which of this machine's files a program needs, and no more than those.

_LIBRARIES = ("lib", "lib64", "libexec")


def find_program(name: str) -> Path | None:
    """Programs installed beside Benchmaker come first, even if its environment is not active."""
    path = os.pathsep.join((str(Path(sys.executable).parent), *os.get_exec_path()))
    return Path(found).absolute() if (found := shutil.which(name, path=path)) else None


def needed_by(program: Path) -> list[Path]:
    """The program, the links to it, its installation's libraries, and its interpreter's."""
    needed = [path for hop in _hops(program) for path in (hop, *_installation(hop))]
    if interpreter := _interpreter(program):
        needed += [path for hop in _hops(interpreter) for path in (hop, *_installation(hop))]
    return [path for path in dict.fromkeys(needed) if path.exists()]


def path_for(program: Path) -> list[Path]:
    """What must be on PATH for the program and its interpreter to be found by name."""
    folders = [found.parent for found in (program, _interpreter(program)) if found]
    return [folder for folder in folders if str(folder) not in SYSTEM_PATH]


def _hops(path: Path) -> Iterator[Path]:
    yield path
    while path.is_symlink() and path.exists():
        path = Path(os.path.normpath(path.parent.resolve() / os.readlink(path)))
        yield path
    yield path.resolve()


def _installation(file: Path) -> list[Path]:
    if "node_modules" in file.parts:
        return [Path(*file.parts[: file.parts.index("node_modules") + 1])]
    prefix = file.parent.parent
    if file.parent.name != "bin" or prefix in (Path.home(), Path("/")):
        return []
    return [prefix / name for name in (*_LIBRARIES, "pyvenv.cfg")]


def _interpreter(program: Path) -> Path | None:
    try:
        with program.open("rb") as file:
            line = file.readline(500)
    except OSError:
        return None
    words = os.fsdecode(line[2:]).split() if line.startswith(b"#!") else []
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if not word.startswith("-") and "=" not in word]
    return find_program(words[0]) if words else None


_SOFTWARE = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_CONFIGURATION = (
    "alternatives ca-certificates fonts gai.conf hosts java* ld.so.* localtime mime.types "
    "nsswitch.conf os-release pki/ca-trust pki/tls/cert* protocols python3* resolv.conf services "
    "ssl/cert* ssl/openssl.cnf"
)


Mounts = dict[Path, Path | None]  # by target: its source, or None to cover what is there


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "benchmaker")
    return Path(os.environ.get("BENCHMAKER_CACHE") or usual).absolute()


def installed_copies(modules: Iterable[str]) -> list[Path]:
    """Where this machine has these modules installed. Such a release may hold a task's answer."""
    found = _installed_modules()
    return [path for name in modules for path in found.get(name, ())]


@cache
def _installed_modules() -> dict[str, list[Path]]:
    prefixes = dict.fromkeys(map(Path, (sys.base_prefix, "/usr", "/usr/local")))
    folders = [found for prefix in prefixes for found in prefix.glob("lib*/python3*/*-packages")]
    found: dict[str, list[Path]] = {}
    for folder in {folder.resolve() for folder in (*our_packages(), *folders)}:
        for path in folder.glob("*"):
            found.setdefault(path.name.removesuffix(".py"), []).append(path)
    return found


@cache
def _system_files() -> dict[Path, Path]:
    """Programs and their libraries, with our Python. Not /usr/src, /opt or most of /etc."""
    paths = [Path(prefix, name) for prefix in ("/", "/usr", "/usr/local") for name in _SOFTWARE]
    paths += [path for name in _CONFIGURATION.split() for path in Path("/etc").glob(name)]
    paths += [*needed_by(Path(sys.executable)), *our_packages()]
    paths += [Path(sys.base_prefix, name) for name in ("lib", "include", "ssl")]
    return {path: path.resolve() for path in paths if path.exists()}


def mounts(settings: Sandboxing, readable: Iterable[Path], system: bool = True) -> Mounts:
    """Outermost first, so a program inside a covered folder is shown again, alone."""
    asked = [settings.located(path).resolve() for path in settings.read]
    # Our own package ships the golden tasks' answers.
    always = [Path.home(), PACKAGE / "shipped", cache_folder()]
    private = {path.resolve() for path in (*always, settings.folder or always[0])}
    private |= {
        *settings.private,
        *(folder / name for folder in asked for name in (".git", ".env")),
    }
    for path in asked:
        if not path.exists():
            raise BadInput(f"sandbox.read: nothing is at {path}; check the path.")
        if path in private or settings.is_private(path):
            raise BadInput(f"sandbox.read: {path} is private; name only what the program needs.")
    wanted = {path: path.resolve() for path in (*readable, *asked)}
    wanted = {path: real for path, real in wanted.items() if real not in private}
    wanted |= _system_files() if system else {}
    exposed = _inside(wanted.values(), private)  # seldom any, of thousands of tasks
    covers = {
        target / path.relative_to(folder)
        for target, folder in wanted.items()
        for path in _inside([folder], exposed)
    }
    planned: Mounts = {}
    for target in sorted({*wanted, *covers}, key=lambda path: path.parts):
        above = next((folder for folder in target.parents if folder in planned), None)
        is_shown = above is not None and planned[above] is not None
        if target in covers and is_shown:
            planned[target] = None
        elif target not in covers and not is_shown:
            planned[target] = wanted[target]
    return planned


def _inside(folders: Iterable[Path], paths: Iterable[Path]) -> list[Path]:
    starts = tuple(f"{folder}/".replace("//", "/") for folder in folders)
    return [path for path in paths if str(path).startswith(starts) and path.exists()]
