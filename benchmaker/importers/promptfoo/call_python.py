"""Runs a configuration's Python for scripts.py. It imports nothing of ours,
as PROMPTFOO_PYTHON may name another interpreter."""

from __future__ import annotations

import json
import os
import socket
import sys
from collections.abc import Awaitable
from functools import lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any


@lru_cache(maxsize=None)  # noqa: UP033  # older interpreters have no `cache`
def module_at(file: str) -> Any:
    sys.path.insert(0, os.path.dirname(file))
    spec: Any = spec_from_file_location(os.path.basename(file)[:-3], file)
    module = module_from_spec(spec)
    sys.modules.setdefault(spec.name, module)
    spec.loader.exec_module(module)
    return module


def function_of(request: dict[str, Any]) -> Any:
    if not request["file"]:
        names = {"json": json}
        exec(request["body"], names)
        return names["main"]
    found = module_at(request["file"])
    for name in request["name"].split("."):
        found = getattr(found, name)
    return found


async def awaited(value: Awaitable[Any]) -> Any:
    return await value


def plain(value: Any) -> Any:
    """NumPy's values, and results that are objects."""
    return value.tolist() if hasattr(value, "tolist") else vars(value)


def outcome(request: dict[str, Any]) -> str:
    failure = "broken"
    try:
        function, failure = function_of(request), "thrown"
        value = None if request["arguments"] is None else function(*request["arguments"])
        if isinstance(value, Awaitable):
            import asyncio

            value = asyncio.run(awaited(value))
        return json.dumps({"value": value}, default=plain)
    except (Exception, SystemExit) as error:
        failure = "broken" if isinstance(error, ImportError) else failure
        return json.dumps({failure: f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    connection = socket.socket(fileno=int(sys.argv[-1]))
    incoming = connection.makefile("rb")
    while size := int.from_bytes(incoming.read(8), "big"):
        reply = outcome(json.loads(incoming.read(size))).encode()
        connection.sendall(len(reply).to_bytes(8, "big") + reply)
