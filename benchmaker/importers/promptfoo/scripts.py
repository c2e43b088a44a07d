"""A configuration's own Python and JavaScript, called as promptfoo calls it, under a time limit."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.grading.time_limit import Program, ask_worker
from benchmaker.runner.background import run_to_end
from benchmaker.spec.identity import identity

SECONDS = 300.0  # for one call, which may itself ask a model
SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")

_IMPORTED = re.compile(r"""["'](\.\.?/[^"'\n]+)["']|^\s*(?:from|import)\s+([\w.]+)""", re.M)


class Thrown(Exception):
    """The code ran, and raised an error."""


class Broken(Exception):
    """The code cannot be run, or never ended. That says nothing of the reply that it was given."""


@dataclass(frozen=True)
class Script:
    python: bool
    folder: Path
    env: tuple[tuple[str, str], ...] = ()  # the configuration's `env`
    file: Path | None = None
    name: str = ""  # of the function in the file
    body: str = ""  # of inline code
    parameters: tuple[str, ...] = ("output", "context")
    digest: str = ""  # of the file and of those that it imports

    @property
    def identity(self) -> str:
        return identity(self.python, self.name, self.body, self.digest)

    @property
    def label(self) -> str:
        language = "Python" if self.python else "JavaScript"
        return self.file.name if self.file else f"inline {language}"

    def load(self) -> None:
        """Without calling it."""
        self._ask_now(None)

    def call(self, *arguments: Any) -> Any:
        return self._ask_now(arguments)

    async def call_async(self, *arguments: Any) -> Any:
        return await self._ask(arguments)

    def _ask_now(self, arguments: Sequence[Any] | None) -> Any:
        """Before a run, the code's failures are the configuration's."""
        try:
            return run_to_end(self._ask(arguments))
        except (Broken, Thrown) as error:
            raise BadInput(f"{error}.") from None

    async def _ask(self, arguments: Sequence[Any] | None) -> Any:
        request = {name: getattr(self, name) for name in ("name", "body", "parameters")}
        request |= {"file": self.file and str(self.file), "arguments": arguments}
        try:
            said = await ask_worker(self._program(), json.dumps(request).encode(), SECONDS)
        except GraderFault as fault:
            raise Broken(f"{self.label}: {fault}") from None
        if "broken" in (reply := json.loads(said)):
            raise Broken(f"{self.label} cannot be run: {reply['broken']}")
        if "thrown" in reply:
            raise Thrown(f"{self.label} raised {reply['thrown']}")
        return reply.get("value")

    def _program(self) -> Program:
        env = {**os.environ, **dict(self.env)}
        name = env.get("PROMPTFOO_PYTHON", sys.executable) if self.python else "node"
        if not (found := shutil.which(name)):
            raise Broken(f"{self.label} needs `{name}`, which is not found; install it")
        driver = Path(__file__).with_name("call_python.py" if self.python else "call_node.cjs")
        # Python would trust its cached bytecode after an edit within the same second.
        command = (found, *(["-B"] if self.python else []), str(driver))
        return Program(command, str(self.folder), self.digest, tuple(env.items()))


def digest_of(file: Path) -> str:
    """Covers the files beside it that it imports, so that editing a helper changes the scorer."""
    texts: dict[Path, str] = {}
    waiting = [file.resolve()]
    while waiting:
        if (path := waiting.pop()) in texts or not os.path.isfile(path):
            continue
        texts[path] = path.read_bytes().decode(errors="replace")
        for relative, module in _IMPORTED.findall(texts[path]):
            start = os.path.normpath(
                path.parent / (relative or module.strip(".").replace(".", "/"))
            )
            names = (start + ending for ending in ("", *SUFFIXES, "/index.js", "/__init__.py"))
            waiting += [Path(name) for name in names if name.endswith(SUFFIXES)]
    return identity(sorted(texts.values()))
