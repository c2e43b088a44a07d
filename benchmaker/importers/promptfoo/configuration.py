"""A configuration's values, and the files and code that it refers to."""

import glob
import math
import os
import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.scripts import SUFFIXES, Script, digest_of
from benchmaker.importers.promptfoo.values import as_string, map_leaves, render
from benchmaker.spec.reading import as_text, parse_yaml, read_bytes, read_yaml, with_json_types
from benchmaker.words import listed

FILE = "file://"
DATA = (".json", ".yaml", ".yml")
RUNS_CODE = "Its code runs as it does in promptfoo: as you, outside any sandbox."
MAX_DEPTH = 100  # of values and references within each other

_FUNCTION = re.compile(rf"(.+(?:{'|'.join(map(re.escape, SUFFIXES))}))(?::([\w.$]+))?")


def yaml_in(text: str) -> Any:
    return with_json_types(parse_yaml(text.encode(errors="replace"), Path("its YAML")))


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def is_code(reference: str) -> bool:
    return bool(_FUNCTION.fullmatch(reference))


def mapping(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise BadInput(f"{name}: should be a mapping of `key: value` lines.")
    return value or {}


def number(value: Any, name: str) -> float | None:
    if value is None or value == "":
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(found := float(value)):
            return found
    raise BadInput(f"{name}: should be a number such as 0.5, and is `{str(value)[:20]}`.")


class Configuration:
    """Paths start at its folder, even those in the files that it names, as in promptfoo."""

    def __init__(self, path: Path, given: Any) -> None:
        self.path, self.folder = path, path.parent.absolute()
        self.notes: dict[str, None] = {}
        self.graders: dict[str, Any] = {}  # each provider that is named to judge
        self._read: dict[Path, Any] = {}
        self._texts: dict[Path, str] = {}
        self._scripts: dict[tuple[str, str], Script] = {}
        self._checked: set[Script] = set()
        given = with_json_types(given)
        self.own_env = {
            name: render(as_string(value), {"env": os.environ})
            for name, value in mapping(given.get("env"), "env").items()
        }
        self.env: Mapping[str, str] = ChainMap(self.own_env, os.environ)
        self.given: dict[str, Any] = self._followed(given, given, path, 0)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def find(self, reference: str, folder: Path | None = None) -> list[Path]:
        """The files of a path or a glob."""
        name = render(reference.removeprefix(FILE), {"env": self.env})
        folder = folder or self.folder
        if "://" in name:
            raise BadInput(f"`{name.partition('?')[0]}` is not fetched; save it as a file.")
        if os.path.isfile(folder / name):
            return [folder / name]
        matches = glob.glob(name.replace("\\", "/"), root_dir=folder, recursive=True)
        if not (found := [folder / one for one in sorted(matches) if (folder / one).is_file()]):
            raise BadInput(f"no file is at `{name}`; paths start at the configuration's folder.")
        return found

    def text(self, file: Path) -> str:
        if file not in self._texts:
            self._texts[file] = as_text(read_bytes(file), file)
        return self._texts[file]

    def data(self, file: Path, depth: int = 0) -> Any:
        if file not in self._read:
            given = with_json_types(read_yaml(file))
            self._read[file] = self._followed(given, given, file, depth)
        return self._read[file]

    def loaded(self, value: Any) -> Any:
        """With the content of each file that it names, other than code."""
        return map_leaves(value, self._content)

    def _content(self, value: Any) -> Any:
        if not is_file(value) or is_code(value):
            return value
        found = [self.data(f) if f.suffix in DATA else self.text(f) for f in self.find(value)]
        return found[0] if len(found) == 1 else [one for part in found for one in listed(part)]

    def script(self, reference: str, function: str) -> Script:
        """`function` is the one that is called in a Python file where the reference names none."""
        if not (parts := _FUNCTION.fullmatch(reference)):
            raise BadInput(f"`{reference}` is not run; write it in Python or JavaScript.")
        if (reference, function) not in self._scripts:
            self.note(RUNS_CODE)
            file = self.find(parts[1])[0]
            python = file.suffix == ".py"
            name = parts[2] or (function if python else "")
            self._scripts[reference, function] = Script(
                python, self.folder, tuple(self.own_env.items()), file, name, digest=digest_of(file)
            )
        return self._scripts[reference, function]

    def inline(self, body: str, *parameters: str, python: bool = False) -> Script:
        env = tuple(self.own_env.items())
        return Script(python, self.folder, env, body=body, parameters=parameters)

    def checked(self, script: Script) -> Script:
        """Code that cannot even be loaded is found out before anything is spent."""
        if script not in self._checked:
            script.load()
            self.note(RUNS_CODE)
            self._checked.add(script)
        return script

    def transform(self, code: Any, parameter: str = "output") -> Script | None:
        if not code:
            return None
        if is_file(code := str(code)):
            return self.checked(self.script(code, "get_transform"))
        body = code if "\n" in code else f"return {code}"
        return self.checked(self.inline(body, parameter, "context"))

    def _followed(self, value: Any, root: Any, file: Path, depth: int) -> Any:
        """Each `$ref` is replaced by what it points to, except in a schema that has its own."""
        if depth > MAX_DEPTH:
            raise BadInput(f"{file.name}: a `$ref` leads back to itself; write the value out.")
        if isinstance(value, list):
            return [self._followed(item, root, file, depth + 1) for item in value]
        is_schema = isinstance(value, dict) and value.keys() & {"$defs", "definitions"}
        if not isinstance(value, dict) or (is_schema and value is not root):
            return value
        if isinstance(reference := value.get("$ref"), str):
            name, _, pointer = reference.partition("#")
            target = self.data(self.find(name, file.parent)[0], depth + 1) if name else root
            try:
                for step in filter(None, pointer.split("/")):
                    target = target[int(step) if isinstance(target, list) else step]
            except (LookupError, TypeError, ValueError):
                raise BadInput(f"$ref: nothing is at `{reference}`; check it.") from None
            if isinstance(target, dict):
                target = target | {key: item for key, item in value.items() if key != "$ref"}
            return self._followed(target, root, file, depth + 1)
        return {key: self._followed(item, root, file, depth + 1) for key, item in value.items()}
