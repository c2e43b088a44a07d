"""Providers that are the configuration's own: a script, a command, an HTTP request, or `echo`."""

import asyncio
import json
import os
import re
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
from pydantic import Field, InstanceOf

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.configuration import (
    RUNS_CODE,
    Configuration,
    is_code,
    is_file,
    mapping,
)
from benchmaker.importers.promptfoo.scripts import SECONDS, Broken, Script, Thrown, digest_of
from benchmaker.importers.promptfoo.values import (
    as_json,
    as_output,
    as_string,
    map_leaves,
    parsed_if_json,
    render_within,
    with_env,
)
from benchmaker.registry import Traits
from benchmaker.sandbox.process import supervise
from benchmaker.spec.identity import identity
from benchmaker.spec.model import Model
from benchmaker.spec.validation import errors_of
from benchmaker.subjects.base import Fault, Reply, Request, Usage
from benchmaker.subjects.http_faults import Refusal
from benchmaker.subjects.keys import scrub, secrets_of

_HTTP = re.compile(r"https?(://|$)")
_HTTP_UNSUPPORTED = ("request", "auth", "signatureAuth", "tls", "transformRequest", "multipart")
_FROM_ENV = re.compile(r"\benv\.([A-Za-z_]\w*)", re.A)
_IS_A_FUNCTION = re.compile(r"(async\s+)?(\(.*?\)\s*=>|\w+\s*=>|function\b)")


class OwnModel(Model):
    """Its settings may hold keys, so a run saves only their hash, which is in `parameters`."""

    entry: dict[str, Any] = Field(exclude=True)
    script: InstanceOf[Script] | None = Field(None, exclude=True)  # answers, or reads an HTTP reply
    folder: InstanceOf[Path] = Field(exclude=True)
    variables: dict[str, str] = Field(exclude=True)  # of the environment


def is_own(provider: str) -> bool:
    is_script = provider.startswith(("exec:", "python:")) or is_file(provider) or is_code(provider)
    return provider == "echo" or is_script or bool(_HTTP.match(provider))


def own_model(config: Configuration, name: str, entry: dict[str, Any]) -> OwnModel:
    provider, given = entry["id"], config.loaded(mapping(entry.get("config"), f"{name}: config"))
    script, digests = None, []
    if _HTTP.match(provider):
        script = _reader_of_replies(config, name, given)
        if provider in ("http", "https") and not given.get("url"):
            raise BadInput(f"the provider `{name}` has no `url`; add it to its `config`.")
    elif provider.startswith("exec:"):
        config.note(RUNS_CODE)
        words = provider.removeprefix("exec:").split()
        digests = [digest_of(config.folder / word) for word in words]
    elif provider != "echo":
        script = config.script(provider.removeprefix("python:"), "call_api")
    behaviour = {key: value for key, value in given.items() if key != "headers"}
    return OwnModel(
        id=f"promptfoo/{name}",
        name=name,
        env=tuple(_FROM_ENV.findall(as_json(given))),  # so that their values are never saved
        timeout=SECONDS,
        version=given.get("version"),
        parameters={"provider": identity(provider, behaviour, digests, script and script.identity)},
        entry={"id": provider, "label": entry.get("label"), "config": given},
        script=script,
        folder=config.folder,
        variables=config.own_env,
    )


def _reader_of_replies(config: Configuration, name: str, given: dict[str, Any]) -> Script | None:
    if setting := next((key for key in _HTTP_UNSUPPORTED if given.get(key)), None):
        raise BadInput(
            f"the provider `{name}` has `{setting}`, which is not supported; make the request in "
            "a Python or JavaScript provider."
        )
    if not (code := as_string(given.get("transformResponse") or given.get("responseParser"))):
        return None
    if is_file(code):
        return config.checked(config.script(code, ""))
    code = code.strip().rstrip(";")
    called = "(json, text, context)" if _IS_A_FUNCTION.match(code) else ""
    return config.checked(config.inline(f"return ({code}\n){called}", "json", "text", "context"))


class OwnProvider:
    traits = Traits(concurrency=4, opaque=True)

    def __init__(self, model: Model) -> None:
        if not isinstance(model, OwnModel):
            raise BadInput(f"{model.id}: only a promptfoo configuration can define this subject.")
        self._model, self._id, self._settings = model, model.entry["id"], model.entry["config"]
        self._session: aiohttp.ClientSession | None = None

    async def version(self) -> str | None:
        if self._model.script:
            with errors_of(self._model.label):
                await asyncio.to_thread(self._model.script.load)
        return None

    async def reply(self, request: Request) -> Reply:
        chat, variables = request.chat, dict(request.variables or {})
        prompt = chat[0]["content"] if len(chat) == 1 else as_json(chat, 2)
        try:
            return _as_reply(await self._call(prompt, variables), secrets_of(self._model))
        except (Broken, BadInput, OSError) as error:
            raise Fault(str(error), "fatal") from None
        except Thrown as error:
            raise Fault(str(error)) from None

    async def _call(self, prompt: str, variables: dict[str, Any]) -> Any:
        model = self._model
        context = {"vars": variables, "prompt": {"raw": prompt}, "test": {"vars": variables}}
        if _HTTP.match(self._id):
            return await self._request(prompt, variables)
        env = os.environ | model.variables
        settings = with_env(self._settings, env)
        options = {**model.entry, "config": {"basePath": str(model.folder), **settings}}
        if model.script:
            return await model.script.call_async(prompt, options, context)
        if self._id == "echo":
            return {"output": prompt, "cost": 0}
        command = [*shlex.split(self._id[5:]), prompt, as_json(options), as_json(context)]
        with TemporaryDirectory() as unused:
            done = await supervise(
                command, env, b"", SECONDS, cwd=model.folder, watched=Path(unused), max_disk=1
            )
        if done.status or done.limit or (done.stderr.strip() and not done.stdout.strip()):
            raise Fault(f"it exited with status {done.status}: {done.tail}")
        return {"output": done.stdout.strip()}

    async def _request(self, prompt: str, variables: dict[str, Any]) -> Any:
        known = {"env": os.environ | self._model.variables, **variables, "prompt": prompt}
        url, method, headers, query = (
            render_within(self._settings.get(name), known)
            for name in ("url", "method", "headers", "queryParams")
        )
        body = _body(self._settings.get("body"), known)
        sent = {"data" if isinstance(body, str) else "json": body}
        self._session = self._session or aiohttp.ClientSession()
        try:
            async with self._session.request(
                method or ("GET" if body is None else "POST"),
                url or render_within(self._id, known),
                headers={name: as_string(value) for name, value in (headers or {}).items()},
                params={name: as_string(value) for name, value in (query or {}).items()},
                allow_redirects=False,
                **sent,
            ) as response:
                text = await response.text(errors="replace")
        except aiohttp.ClientError as error:
            never_sent = isinstance(error, aiohttp.ClientConnectorError)
            why = str(error) if never_sent else type(error).__name__  # others quote the address
            raise Fault(f"it cannot be reached: {why}", began=not never_sent) from None
        if response.status >= 300:  # promptfoo would grade the error page
            raise Refusal(response.status, text, response.headers).fault("the provider's key")
        data = parsed_if_json(text)
        if not self._model.script:
            return {"output": data or text}
        context = {"response": {"status": response.status, "headers": dict(response.headers)}}
        read = await self._model.script.call_async(None if data is text else data, text, context)
        is_whole = isinstance(read, dict) and ("output" in read or "error" in read)
        return read if is_whole else {"output": read}

    async def close(self) -> None:
        if self._session:
            await self._session.close()


def _body(template: Any, variables: dict[str, Any]) -> Any:
    """A text that is JSON once it is filled in goes as JSON, as a list of messages does."""

    def unpacked(value: Any) -> Any:
        is_json = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        return parsed_if_json(value) if is_json else value

    return map_leaves(render_within(map_leaves(template, unpacked), variables), unpacked)


def _as_reply(given: Any, secrets: list[str]) -> Reply:
    if not isinstance(given, dict) or given.get("error") or given.get("output") is None:
        said = given.get("error") if isinstance(given, dict) else None
        raise Fault(f"it gave no `output`: {said or as_output(given)[:200]}")
    counts = given["tokenUsage"] if isinstance(given.get("tokenUsage"), dict) else {}
    read, written = (counts.get(name) for name in ("prompt", "completion"))
    counted = type(read) is int and type(written) is int and min(read, written) >= 0 < read
    cost = given.get("cost")
    kept = {n: given[n] for n in ("output", "metadata") if not isinstance(given.get(n), str | None)}
    return Reply(
        as_output(given["output"]),
        usage=Usage(read, 0, 0, written) if counted else Usage(),
        cost_usd=cost if isinstance(cost, int | float) and 0 <= cost < 10**6 else None,
        details=json.loads(scrub(as_json(kept), secrets)) or None,
    )
