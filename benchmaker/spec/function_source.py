"""What tells one version of a Python subject from another."""

import inspect
import re
from contextlib import suppress
from functools import partial
from typing import Any

SECRET = re.compile(r"key|token$|secret|password", re.I)


def source_of(function: Any) -> list[Any]:
    """Its code, its fixed arguments, and the texts that it names, such as a model or a prompt.

    Numbers that it names are left out, as they are often tallies; so are keys, which get renewed.
    """
    code, fixed, named = "", {}, dict[str, Any]()
    if isinstance(function, partial):
        fixed = {str(n): value for n, value in enumerate(function.args)} | function.keywords
        function = function.func
    if not inspect.isfunction(function):
        named |= getattr(getattr(function, "__self__", function), "__dict__", {})
        function = getattr(function, "__func__", type(function).__call__)
    with suppress(OSError, TypeError):
        code = inspect.getsource(function)
    with suppress(TypeError, ValueError):
        given, found = inspect.signature(function).parameters, inspect.getclosurevars(function)
        fixed = {name: parameter.default for name, parameter in given.items()} | fixed
        named |= {**found.globals, **found.nonlocals}
    values = {name: value for name, value in named.items() if isinstance(value, str)}
    values |= {name: repr(v) for name, v in fixed.items() if isinstance(v, str | int | float)}
    return [code, {name: values[name] for name in sorted(values) if not SECRET.search(name)}]
