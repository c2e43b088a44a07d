"""Installs what a repo needs, in its box. No key and no hidden test is there while it does."""

import platform
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from benchmaker.sandbox import Box
from benchmaker.sandbox.box import PROJECT_VENV
from benchmaker.spec.repo import Project, Workspace, is_dependency_file
from benchmaker.workspace.cache import own_folder
from benchmaker.workspace.files import Changes
from benchmaker.workspace.setup import has_failed, is_unreachable, require, run_step

# The shell commands that have uv and npm install a project. They read its files; we do not.

_FOR_TESTS = ("test", "tests", "testing")  # names of extras and of dependency groups
_VENV = f'"$HOME/{PROJECT_VENV}"'
_LOCAL = f'"$HOME/{PROJECT_VENV}/from-workspace.txt"'
_NPM = "--ignore-scripts --no-audit --no-fund"
_PYTEST, _PYTEST_RUNS = ("pytest", "pluggy", "py", "iniconfig", "attrs", "toml"), date(2021, 12, 1)
# Earlier releases cannot install a project in place, or do not run on the Pythons of today.
_EARLIEST = {
    date(2023, 3, 1): ("setuptools", "wheel", "flit-core", "poetry-core", "hatchling", "pip"),
    _PYTEST_RUNS: _PYTEST,
}

UV_INSTALL = "uv pip install ${PIP_NO_INDEX:+--no-index}"


def new_environment(box: Box, project: Project) -> str:
    """With the Python that runs Benchmaker if the project allows it, or else one that uv finds."""
    wanted = str((project.table("project") or {}).get("requires-python") or ">=3")
    with suppress(InvalidSpecifier):
        if not box.is_container and platform.python_version() in SpecifierSet(wanted):
            wanted = str(Path(sys.executable).resolve())
    return f"uv venv --no-project --python {shlex.quote(wanted)} {_VENV}"


def python_dependencies(project: Project, day: date | None) -> Iterator[str]:
    """Ways to install them, the fullest first: tools for development may fail to install where
    all that the tests need does, and an application may not be installable itself."""
    has_project = project.table("project") is not None
    its_extras = project.table("project", "optional-dependencies") or {}
    its_groups = project.table("dependency-groups") or {}
    for in_place in (True,) if project.has_build else (True, False) if has_project else (False,):
        for names in ((*_FOR_TESTS, "dev"), _FOR_TESTS):
            groups = [f"--group={name}" for name in names if name in its_groups]
            chosen = [*groups, *(f"--extra={name}" for name in names if name in its_extras)]
            if "uv.lock" in project.files:
                chosen += [] if "dev" in names else ["--no-default-groups"]
                export = f"uv export -q --frozen --no-hashes --all-packages {shlex.join(chosen)}"
                itself = "-e ." if in_place else ""
                yield f'{export} -o "$TMPDIR/locked" && {UV_INSTALL} -r "$TMPDIR/locked" {itself}'
                continue
            files = [p for p in project.requirement_files if "dev" in names or "dev" not in p]
            words = [word for path in files for word in ("-r", path)]
            if in_place:
                words += ["-e", f".[{','.join(names)}]", *groups]
            else:
                words += ["-r", "pyproject.toml", *chosen] if has_project else groups
            if not words:
                yield "true"
            elif "poetry.lock" in project.files and "dev" in names:
                yield f'{_POETRY} && {UV_INSTALL} -r "$TMPDIR/locked" {"-e ." if in_place else ""}'
            else:
                yield f"{UV_INSTALL} {_as_of(day)} {shlex.join(words)}"


_POETRY = (
    "uv tool run -q --with poetry-plugin-export poetry export --all-groups --without-hashes "
    '--without-urls -o "$TMPDIR/locked"'
)


def test_tools(day: date | None) -> str:
    """pip, which an agent expects to find, and pytest, unless the project's own runs."""
    runs = (
        '(cd "$TMPDIR" && printf "import os\\ndef test(): assert os" > test_it.py && '
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q test_it.py >/dev/null 2>&1)"
    )
    newer = " ".join(f"--upgrade-package={name}" for name in _PYTEST)
    ways = [f"{UV_INSTALL} {newer} {when} pytest" for when in dict.fromkeys((_as_of(day), ""))]
    return (
        "".join(f"{{ {runs} || {way}; }} && " for way in ways)
        + f"{{ uv pip show -q pip || {UV_INSTALL} pip || true; }} && "
        f'{{ uv pip freeze | grep -F "file://$PWD" > {_LOCAL} || true; }}'
    )


def linter(project: Project) -> str:
    """The ruff that pre-commit would fetch. It needs no package, so it changes no other."""
    hooks = project.text(".pre-commit-config.yaml")
    pinned = re.search(r"ruff-pre-commit\S*\s+rev:[^\n]*?\bv(\d+(\.\d+)+)", hooks)
    return f"uv pip show -q ruff || {UV_INSTALL} --no-deps ruff=={pinned[1]}" if pinned else ""


def python_project(day: date | None, *, offline: bool = False) -> str:
    """Installs again, from this workspace, whatever came from the one that was first to need
    these dependencies. An application's own code is put on the path."""
    options = f"--reinstall --no-deps {_as_of(day)} {'--offline' if offline else ''}"
    packages = "$(python -I -c 'import site; print(site.getsitepackages()[0])')"
    return (
        f"if [ -s {_LOCAL} ]; then {UV_INSTALL} {options} -r {_LOCAL}; "
        f'else printf "%s\\n" "$PWD" "$PWD/src" > "{packages}/workspace.pth"; fi'
    )


def _as_of(day: date | None) -> str:
    if not day:
        return ""
    later = [(name, first) for first, names in _EARLIEST.items() for name in names if first > day]
    exceptions = (f"--exclude-newer-package={name}={_end_of(first)}" for name, first in later)
    return " ".join((f"--exclude-newer={_end_of(day)}", *exceptions))


def _end_of(day: date) -> str:
    return f"{day}T23:59:59Z"


def node_dependencies(project: Project, day: date | None) -> Iterator[str]:
    """By its lock, or else afresh, as locks fall behind. Packages' install scripts never run."""
    if "pnpm-lock.yaml" in project.files:
        yield f"{_pnpm(project)} --frozen-lockfile"
    elif project.files.keys() & {"package-lock.json", "npm-shrinkwrap.json"}:
        yield f"npm ci {_NPM}"
    install = f"npm install {_NPM} --no-save {f'--before={_end_of(day)}' if day else ''}"
    yield from (install, f"{install} --legacy-peer-deps")


def added_node_packages(project: Project) -> str:
    if "pnpm-lock.yaml" in project.files:
        return f"{_pnpm(project)} --no-frozen-lockfile --ignore-pnpmfile"
    return f"npm install {_NPM} --no-save --legacy-peer-deps"


def _pnpm(project: Project) -> str:
    named = re.match(r"pnpm@[\d.]+", str(project.package.get("packageManager")))
    options = '--ignore-scripts --store-dir="$TMPDIR/pnpm" --package-import-method=copy'
    return f"CI=1 npx --yes {named[0] if named else 'pnpm@9'} install {options}"


MAX_ADDED = 20

_PIP = "python -I -m pip install --disable-pip-version-check --retries=2"
_COMPILED = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_BY_NAME = re.compile(r"(?!\S*\.(whl|zip|gz|tgz|tar|bz2|xz)\b)\w[^@/\\]*")
_REQUIRED = (
    "import importlib.metadata as m\n"
    "for d in m.distributions():\n"
    "    if 'editable' in (d.read_text('direct_url.json') or ''):\n"
    "        print(*(d.requires or ()), sep='\\n')"
)


async def install_dependencies(box: Box, workspace: Workspace) -> None:
    """The step that depends on the repo's dependency files alone."""
    project, day = workspace.project, workspace.dependencies_as_of
    if workspace.has_own_python:
        await _first_that_works(box, [new_environment(box, project)])
        if not workspace.setup:
            await _first_that_works(box, python_dependencies(project, day))
        await _first_that_works(box, [test_tools(day)])
        if script := linter(project):
            await _first_that_works(box, [script, "true"])
    if workspace.needs_npm:
        await _first_that_works(box, node_dependencies(project, day))


async def _first_that_works(box: Box, scripts: Iterable[str]) -> None:
    for script in dict.fromkeys(scripts):
        finished = await run_step(box, f"export {_downloads(box)}; {script}")
        # A poorer way is never taken, and kept, because the index was down for a moment.
        if not has_failed(finished) or finished.limit or is_unreachable(finished):
            break
    require(box, finished)


def _downloads(box: Box) -> str:
    if box.kind == "none":  # there each trial installs for itself
        folder = shlex.quote(str(own_folder("downloads")))
        return f"UV_CACHE_DIR={folder}/uv npm_config_cache={folder}/npm UV_LINK_MODE=copy"
    # Where they are not kept, as one may be a later release of the project itself.
    return 'UV_CACHE_DIR="$TMPDIR/uv" npm_config_cache="$TMPDIR/npm" UV_COMPILE_BYTECODE=1'


async def install_project(box: Box, workspace: Workspace) -> None:
    """The step that depends on all its files."""
    if workspace.setup:
        require(box, await run_step(box, workspace.setup))
    elif workspace.has_own_python:
        script = python_project(workspace.dependencies_as_of)
        require(box, await run_step(box, script))


async def install_added(box: Box, workspace: Workspace, changes: Changes) -> bool:
    """Bring the environment up to an agent's changes. False if the index could not be reached."""
    declares = any(map(is_dependency_file, changes))
    if workspace.setup:
        scripts = [f"export npm_config_ignore_scripts=true; {workspace.setup}"] if declares else []
    else:
        before = workspace.project
        after = Project({path: file for path, file in changes.items() if file})
        added = [line for line in _listed(after) if line not in _listed(before)]
        if workspace.has_own_python and (declares or any(p.endswith(_COMPILED) for p in changes)):
            added += await _rebuilt(box, workspace)
        # Wheels run no code as they are installed. One at a time, so a bad name costs only itself.
        install = f"{UV_INSTALL} --no-config" if workspace.has_own_python else _PIP
        lines = [line for line in dict.fromkeys(added) if _BY_NAME.fullmatch(line)][:MAX_ADDED]
        scripts = [f"{install} --only-binary=:all: -- {shlex.quote(line)}" for line in lines]
        if _packages(after) - _packages(before):
            scripts.append(added_node_packages(before))
    for script in scripts:
        if is_unreachable(await run_step(box, script)):
            return not box.settings.network
    return True


async def _rebuilt(box: Box, workspace: Workspace) -> list[str]:
    """Installs the changed project, for its scripts and compiled code, and gives what it newly
    requires. This runs the agent's code, so it has no network and no variable."""
    listing = f"python -I -c {shlex.quote(_REQUIRED)}"
    install = python_project(workspace.dependencies_as_of, offline=True)
    script = f"{listing}; echo ---; {install} >&2; {listing}"
    finished = await run_step(box, script, online=False)
    before, _, after = finished.stdout.partition("---\n")
    return [line for line in after.splitlines() if line not in before.splitlines()]


def _listed(project: Project) -> list[str]:
    """Requirements as written, only to see which are new."""
    lines = [line for path in project.requirement_files for line in project.text(path).splitlines()]
    own = project.table("project") or {}
    tables = (own.get("optional-dependencies"), project.table("dependency-groups"))
    lists = [own.get("dependencies")]
    lists += [one for table in tables if isinstance(table, dict) for one in table.values()]
    entries = (entry for one in lists if isinstance(one, list) for entry in one)
    lines += [entry for entry in entries if isinstance(entry, str)]
    return [re.split(r"#|\\|\s--", line)[0].strip() for line in lines]


def _packages(project: Project) -> set[str]:
    lists = (project.package.get(name) for name in ("dependencies", "devDependencies"))
    return {f"{name}@{v}" for one in lists if isinstance(one, dict) for name, v in one.items()}
