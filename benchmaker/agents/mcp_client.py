"""An MCP client, for the built-in agent, and to try a server before anything is spent."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from acp.connection import Connection
from acp.exceptions import RequestError

from benchmaker.agents.mcp import Servers
from benchmaker.agents.program import fingerprint, shown_code
from benchmaker.errors import BadInput
from benchmaker.sandbox import Box, Job, check_sandbox, open_box
from benchmaker.sandbox.process import Channel, in_thread
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import ServerTrial
from benchmaker.spec.identity import identity
from benchmaker.spec.mcp import Server, tool_name
from benchmaker.subjects.base import Fault, Json, Output, Tool, ToolCall
from benchmaker.subjects.keys import scrub, secrets_of

START_SECONDS = 120
_VERSION = "2025-11-25"
_LIFETIME = 7 * 86400  # seconds; it ends with its trial
_MOST_PAGES = 100


@dataclass
class Client:
    tools: list[Tool] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)  # that servers give for the model
    _routes: dict[str, tuple[Connection, str]] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        return name in self._routes

    async def call(self, call: ToolCall, seconds: float) -> Output:
        connection, name = self._routes[call.name]
        asked = {"name": name, "arguments": call.input}
        try:
            result = await asyncio.wait_for(connection.send_request("tools/call", asked), seconds)
            texts = (
                part.get("text", f"({part.get('type')})") for part in result.get("content", ())
            )
            text = "\n".join(texts) or json.dumps(result.get("structuredContent", "(No output.)"))
        except TimeoutError:
            return Output("[Stopped: it took too long.]", True)
        except (RequestError, OSError, AttributeError, TypeError) as error:
            return Output(f"The server failed: {error}", True)
        return Output(text, bool(result.get("isError")))

    async def add(self, server: Server, connection: Connection) -> None:
        about = {"name": "benchmaker", "version": "1"}
        hello = {"protocolVersion": _VERSION, "capabilities": {}, "clientInfo": about}
        if said := (await connection.send_request("initialize", hello)).get("instructions"):
            self.instructions.append(f"About the tools of {server.name}:\n{said}")
        await connection.send_notification("notifications/initialized", {})
        asked: Json = {}
        for _ in range(_MOST_PAGES):
            page = await connection.send_request("tools/list", asked)
            for tool in page["tools"]:
                name = server.prefix + tool_name(tool["name"])
                self.tools.append(
                    Tool(name, tool.get("description") or "", "", tool["inputSchema"])
                )
                self._routes[name] = connection, tool["name"]
            if not page.get("nextCursor"):
                return
            asked = {"cursor": page["nextCursor"]}


async def _refuse(method: str, given: Any, is_notification: bool) -> Json:
    """We offer a server nothing, such as a model to sample from."""
    if method == "ping" or is_notification:
        return {}
    raise RequestError.method_not_found(method)


@asynccontextmanager
async def _connected(box: Box, job: Job) -> AsyncIterator[Connection]:
    opened: asyncio.Future[Connection] = asyncio.get_running_loop().create_future()
    done = asyncio.Event()

    async def talk(channel: Channel) -> None:
        async with Connection(_refuse, channel) as connection:
            opened.set_result(connection)
            await done.wait()

    running = asyncio.create_task(box.run(replace(job, talk=talk)))
    try:
        waited: Iterable[asyncio.Future[Any]] = opened, running
        await asyncio.wait(waited, return_when=asyncio.FIRST_COMPLETED)
        if not opened.done():
            raise ConnectionError(running.result().tail)
        yield opened.result()
    finally:
        done.set()
        await asyncio.wait([running])
        running.exception()  # the trial has its outcome, however the server ended


@asynccontextmanager
async def connect(servers: Servers, box: Box, like: Job) -> AsyncIterator[Client]:
    """Start the servers in the box, each as a job `like` this one. Raises Fault."""
    client, commands = Client(), await in_thread(servers.install, box)
    async with AsyncExitStack() as stack:
        with suppress(RequestError, OSError, LookupError, TypeError, AttributeError):
            for server in servers.all:
                job = replace(like, command=commands[server.name], timeout=_LIFETIME)
                connection = await stack.enter_async_context(_connected(box, job))
                await asyncio.wait_for(client.add(server, connection), START_SECONDS)
        servers.require_started(box)
        yield client


class Trying:
    """The subject of a `ServerTrial`, which is only ever asked for its version."""

    def __init__(self, model: ServerTrial) -> None:
        self._model, self._servers = model, Servers(model, [model.server])

    async def version(self) -> str:
        """A hash of the server's tools, and of the installed code that it runs."""
        sandbox = self._model.sandbox or Sandboxing()
        await check_sandbox(sandbox)
        like = self._servers.shown_to(Job([], 0, network=bool(sandbox.network)))
        try:
            async with open_box(sandbox) as box, connect(self._servers, box, like) as client:
                tools = client.tools, client.instructions
        except Fault as fault:
            raise BadInput(
                f"Nothing was spent, as {scrub(str(fault), secrets_of(self._model))}\nA server "
                "gets the folder of its script, and the packages that are installed beside "
                "Benchmaker. List what else it needs under `sandbox: {read: [...]}`."
            ) from None
        (program,) = self._servers.programs.values()
        return identity(tools, await in_thread(fingerprint, shown_code(program, sandbox)))[:12]

    async def close(self) -> None:
        pass
