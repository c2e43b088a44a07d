"""Hashes of the user's own code that a Python subject or a check depends on."""

import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from benchmaker.resources import PACKAGE
from benchmaker.spec.function_source import SECRET
from benchmaker.spec.identity import identity

# The user's own code that a Python subject calls. The function itself is in its `behaviour`.

_MUTATORS = ("append", "extend", "insert", "update", "setdefault", "pop", "remove", "clear")


def helpers_of(function: Any) -> str | None:
    """A hash of them, or None for a function that stands alone."""
    helpers = _Helpers(function)
    values = (text for name, text in helpers.values if name not in helpers.changed)
    found = sorted({*helpers.code, *values})
    return identity(found)[:12] if found else None


class _Helpers:
    """Reads what is loaded, since a notebook goes on running a module whose file was edited.

    A number, list or dict counts only under a name in capitals, and no value counts if the code
    changes it: those are tallies, logs and caches, which would keep a run from resuming.
    """

    def __init__(self, subject: Any) -> None:
        self.code: set[str] = set()
        self.values: set[tuple[str, str]] = set()  # the variable, and what it or a part of it holds
        self.changed: set[str] = set()
        self._seen: dict[object, object] = {}
        root = subject.func if isinstance(subject, partial) else subject
        if not inspect.isfunction(root):
            root = getattr(root, "__func__", type(root).__call__)
        self._root = root
        self._waiting: list[tuple[str, Any, tuple[str, ...]]] = [("", subject, ())]
        while self._waiting:
            self._visit(*self._waiting.pop())

    def _visit(self, name: str, value: Any, used: tuple[str, ...]) -> None:
        """`used` are the names that the code which refers to it could look up in it."""
        if isinstance(value, str | int | float):
            if (isinstance(value, str) or name.isupper()) and name and not SECRET.search(name):
                self.values.add((name.partition("[")[0], f"{name} = {value!r}"))
            return
        if (key := (id(value), used if isinstance(value, ModuleType) else ())) in self._seen:
            return
        self._seen[key] = value
        if isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, ModuleType):
            if _is_the_users(getattr(value, "__file__", None) or _folder_of(value)):
                self._add_file(vars(value))
                self._look_at({n: vars(value)[n] for n in used if n in vars(value)}, used)
        elif isinstance(value, type):
            file = getattr(sys.modules.get(value.__module__), "__file__", None)
            if value.__module__ == "__main__" or _is_the_users(file):
                own = {n: v for n, v in vars(value).items() if callable(v) or n[:2] != "__"}
                self._look_at(own | dict(enumerate(value.__bases__)))
        elif isinstance(value, dict | list | tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            kept = ((at, item) for at, item in items if name.isupper() or callable(item))
            self._look_at({f"{name}[{str(at).upper()}]": item for at, item in kept})
        elif isinstance(value, partial):
            self._look_at(dict(enumerate([value.func, value.args, value.keywords])))
        else:
            inner = ("__func__", "__self__", "__wrapped__", "fget")
            held = [getattr(value, n) for n in inner if inspect.getattr_static(value, n, None)]
            self._look_at(dict(enumerate([type(value), *held])))

    def _visit_function(self, function: FunctionType) -> None:
        code, named = function.__code__, dict[str, Any]()
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet given a value
                named[name] = cell.cell_contents
        if not _is_the_users(code.co_filename):  # a library's decorator may hold the user's code
            return self._look_at({n: v for n, v in named.items() if inspect.isfunction(v)})
        used = tuple(sorted({name for one in _within(code) for name in one.co_names}))
        named |= {name: function.__globals__[name] for name in used if name in function.__globals__}
        self.code.update(_imported_by(code, function.__globals__.get("__package__")))
        self.changed.update(name for one in _within(code) for name in changed_by(one))
        self._add_file(function.__globals__)
        if function is self._root:
            named = {name: value for name, value in named.items() if not isinstance(value, str)}
        else:
            self.code.update(map(_compiled, _within(code)))
            given = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            named[f"{function.__name__} defaults".upper()] = given
        self._look_at(named, used)

    def _add_file(self, module: dict[str, Any]) -> None:
        """The function's own file is left out, as it also holds the script that runs it."""
        own = getattr(self._root, "__globals__", {}).get("__file__")
        if (file := module.get("__file__")) and file != own and module["__name__"] != "__main__":
            with suppress(OSError):
                self.code.add(_digest(Path(file)))

    def _look_at(self, named: dict[Any, Any], used: tuple[str, ...] = ()) -> None:
        self._waiting += [
            (name if isinstance(name, str) else "", value, used) for name, value in named.items()
        ]


def _within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _within(constant)


def _compiled(code: CodeType) -> str:
    """Comments and line numbers are no part of it."""
    constants = (c for c in code.co_consts if not isinstance(c, CodeType))
    steady = [sorted(map(repr, c)) if isinstance(c, frozenset) else repr(c) for c in constants]
    return identity(code.co_qualname, code.co_code.hex(), code.co_names, steady)


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def changed_by(code: CodeType) -> Iterator[str]:
    """The variables that it assigns, assigns an item of, or adds to."""
    # By where an expression starts, as `a.b[c]` does at `a`.
    loaded: dict[object, list[str]] = defaultdict(list)
    for step in dis.get_instructions(code):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            yield step.argval
        elif step.opname == "STORE_SUBSCR" or step.argval in _MUTATORS:
            yield from loaded[start]
        elif step.opname.startswith("LOAD_") and isinstance(step.argval, str):
            loaded[start].append(step.argval)


def _imported_by(code: CodeType, package: str | None) -> Iterator[str]:
    """What it imports only when called may not be loaded yet, so there the files count."""
    for one in _within(code):
        steps = [step for step in dis.get_instructions(one) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname != "IMPORT_NAME":
                continue
            with suppress(ImportError, ValueError, OSError):
                name = resolve_name("." * steps[at - 2].argval + step.argval, package)
                if spec := find_spec(name.partition(".")[0]):
                    folders = filter(_is_the_users, spec.submodule_search_locations or ())
                    files = [file for folder in folders for file in Path(folder).rglob("*.py")]
                    if spec.has_location and _is_the_users(spec.origin):
                        files.append(Path(str(spec.origin)))
                    yield from map(_digest, files)


def _folder_of(module: ModuleType) -> str | None:
    return next(iter(vars(module).get("__path__", ())), None)


@cache
def _is_the_users(file: str | None) -> bool:
    if not file or file.startswith("<frozen"):
        return False
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    path = Path(file).resolve()
    return not any(
        path.is_relative_to(Path(str(place)).resolve()) for place in (*installed, PACKAGE)
    )


# A hash of all that a function object's scores may depend on.

_known: ContextVar[dict[int, tuple[object, str]]] = ContextVar("known")


@contextmanager
def hashing_each_once() -> Iterator[None]:
    """While a benchmark is read, and no longer: a notebook may then change what a function uses."""
    token = _known.set({})
    try:
        yield
    finally:
        _known.reset(token)


def code_of(function: Callable[..., Any]) -> str:
    known = _known.get({})
    if id(function) not in known:
        known[id(function)] = function, _hashed(function)  # held, so that its id is not reused
    return known[id(function)][1]


def _hashed(function: Callable[..., Any]) -> str:
    # `helpers_of` leaves out the code of the function that it is given, so this one is its helper.
    return identity(helpers_of(partial(lambda _: None, function)), list(_values(function)))


def _values(function: Any) -> Iterator[str]:
    """Plain values that it was made with or looks up, as `key` in `lambda a: a.text == key`."""
    held: list[Any] = []
    if isinstance(function, partial):
        held, function = [function.args, function.keywords], function.func
    with suppress(TypeError, ValueError, AttributeError):
        named = inspect.getclosurevars(function)
        logs = set(changed_by(function.__code__))
        held += [
            one for name, one in {**named.globals, **named.nonlocals}.items() if name not in logs
        ]
    held += list(getattr(function, "__dict__", {}).values())
    return (text for text in map(_written, held) if text)


def _written(value: Any) -> str | None:
    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if type(value).__module__.partition(".")[0] in ("pandas", "numpy"):  # a table of right answers
        for method in ("to_csv", "tolist"):
            if hasattr(value, method):
                return repr(getattr(value, method)())
    if isinstance(value, dict):
        return _written(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        parts = [_written(part) or "" for part in value]
        return repr(sorted(parts) if isinstance(value, set | frozenset) else parts)
    return None
