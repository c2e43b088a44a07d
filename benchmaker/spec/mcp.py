"""MCP servers: those that an arm adds, and the mocks that a task gives to every arm."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from benchmaker.errors import BadInput
from benchmaker.spec.agent import Argument
from benchmaker.spec.identity import identity
from benchmaker.spec.reading import JsonObject, as_text, parse_yaml, read_bytes
from benchmaker.spec.skill import FRONT_MATTER, instructions_in
from benchmaker.spec.tree import Tree, read_tree
from benchmaker.spec.validation import Strict, validated

OWN = "${CLAUDE_PLUGIN_ROOT}"  # in a command, the folder of the server's own files
CONFIGURATION = ".mcp.json"
MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
Json = dict[str, Any]


class ServerSettings(Strict):
    type: Literal["stdio"] = "stdio"
    command: Argument
    args: tuple[Argument, ...] = ()
    env: dict[str, str] = Field(default_factory=dict)

    @property
    def words(self) -> tuple[str, ...]:
        """`uvx` only starts the `uv` beside it, which the sandbox would not show."""
        return (*(("uv", "tool", "run") if self.command == "uvx" else [self.command]), *self.args)

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and "url" in given:
            raise ValueError(
                "a server at a `url` cannot start afresh for each trial; give a `command` that "
                "starts it, or give the tasks `mocks`"
            )
        return given


class ServerList(Strict):
    servers: dict[Name, ServerSettings] = Field(alias="mcpServers")


@dataclass(frozen=True)
class Server:
    name: str
    command: tuple[str, ...] = ()  # empty for a mock
    env: Mapping[str, str] = field(default_factory=dict)
    files: Tree = field(default_factory=Tree)  # its code, or a mock's fixtures
    packages: Path | None = None  # its node_modules, which stay where they are
    mocks: Mapping[str, "Mock"] = field(default_factory=dict)  # by tool

    @property
    def prefix(self) -> str:
        """Of the names of its tools."""
        return f"mcp__{self.name}__"

    @cached_property
    def identity(self) -> str:
        """Covers what a subject can learn of it, and so not what a mock expects."""
        mocks = {name: mock.settings("expect") for name, mock in self.mocks.items()}
        return identity(self.name, self.command, self.env, self.files.identity, mocks)


def listed_in(files: Tree | None) -> Json:
    """The settings of each server that a plugin or a project declares, by its name there."""

    def read(path: str) -> Json:
        with suppress(KeyError, ValueError, TypeError):
            return dict(json.loads((files or Tree()).files[path.removeprefix("./")].content))
        return {}

    inline = next(filter(None, map(read, MANIFESTS)), {}).get("mcpServers")
    lists = read(CONFIGURATION), read(inline) if isinstance(inline, str) else inline
    dicts = (one.get("mcpServers", one) for one in lists if isinstance(one, dict))
    return {name: settings for one in dicts for name, settings in one.items()}


def names_in(plugin: Tree | None) -> dict[str, str]:
    """For each of a plugin's servers, the name that Claude Code gives it."""
    own = "plugin"
    for path in reversed([path for path in MANIFESTS if plugin and path in plugin.files]):
        with suppress(ValueError, TypeError, KeyError):
            own = json.loads((plugin or Tree()).files[path].content)["name"]
    return {name: tool_name(f"plugin_{own}_{name}") for name in listed_in(plugin)}


def tool_name(given: str) -> str:
    """With only the characters that providers allow in one."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", given)


def declared_in(files: Tree | None, *, is_plugin: bool) -> Iterator[Server]:
    names = names_in(files) if is_plugin else {}
    for name, given in listed_in(files).items():
        read = validated(ServerSettings, given, f"{CONFIGURATION}: {name}")
        own = files if files and is_plugin else Tree()
        yield Server(names.get(name) or tool_name(name), read.words, read.env, own)


# Mocks, in the form of `claude plugin eval`: mocks/SERVER/TOOL.md.


class Mock(Strict):
    """One tool. The first four fields are a mock's front matter."""

    type: Literal["fixed", "agent"] = "fixed"
    expect: JsonObject = {}  # noqa: RUF012  # by the dotted path of an input, what it must be
    error: bool = False
    abort_when: str | None = None
    tools: Any = None
    body: str = ""
    listing: JsonObject = {}  # noqa: RUF012  # its entry in `_tools.json`


@dataclass(frozen=True)
class Mocks:
    servers: tuple[Server, ...]

    def answering(self, tool: str) -> tuple[Server, Mock | None] | None:
        """The server that a call is made to, and the mock of that tool if there is one."""
        for server in sorted(self.servers, key=lambda server: -len(server.name)):
            if tool.startswith(server.prefix):
                by_name = {tool_name(name): mock for name, mock in server.mocks.items()}
                return server, by_name.get(tool.removeprefix(server.prefix))
        return None

    @cached_property
    def identity(self) -> str:
        return identity([server.identity for server in self.servers])

    @property
    def expected(self) -> Json:
        """What grades a call."""
        tools = ((s.prefix + name, mock) for s in self.servers for name, mock in s.mocks.items())
        return {name: mock.expect for name, mock in tools if mock.expect}


def read_mocks(folders: Sequence[Path], names: Mapping[str, str] | None = None) -> Mocks | None:
    """A later folder's file takes the place of an earlier one's. `names` renames servers."""
    trees: dict[str, Tree] = {}
    places: dict[tuple[str, str], Path] = {}
    for server in (one for folder in folders for one in sorted(folder.glob("[!.]*/"))):
        trees[server.name] = trees.get(server.name, Tree()) | read_tree(server)
        places |= {(server.name, file.stem): file for file in server.glob("*.md")}
    servers = []
    for name, tree in trees.items():
        listed = _listings(tree, name)
        files = {tool: file for (server, tool), file in sorted(places.items()) if server == name}
        mocks = {tool: _mock(file, listed.get(tool, {})) for tool, file in files.items()}
        fixtures = tree.where(lambda path: "/" in path or not path.endswith((".md", _LISTING)))
        if mocks:
            called = (names or {}).get(name) or tool_name(name)
            servers.append(Server(called, files=fixtures, mocks=mocks))
    return Mocks(tuple(servers)) if servers else None


_LISTING = "_tools.json"


def _listings(tree: Tree, server: str) -> dict[str, Json]:
    """By tool. The file is a server's answer to `tools/list`, or any inner part of that."""
    if not (file := tree.files.get(_LISTING)):
        return {}
    try:
        listed = json.loads(file.content)
        for part in ("result", "tools"):
            listed = listed.get(part, listed) if isinstance(listed, dict) else listed
        kept = ("description", "inputSchema")
        return {tool["name"]: {key: tool[key] for key in kept if key in tool} for tool in listed}
    except (ValueError, TypeError, KeyError):
        raise BadInput(
            f"{server}/{_LISTING}: is no JSON list of tools, each with a `name`."
        ) from None


def _mock(file: Path, listing: Json) -> Mock:
    text = as_text(read_bytes(file), file)
    front = FRONT_MATTER.match(text)
    given = (parse_yaml(front[1].encode(), file) if front else None) or {}
    mock = validated(Mock, {**given, "body": instructions_in(text), "listing": listing}, file)
    if mock.type == "agent" or file.name == "_server.md":
        raise BadInput(
            f"{file}: is a mock that a model plays, which would answer each arm differently; "
            "write a fixed answer for each tool."
        )
    return mock
