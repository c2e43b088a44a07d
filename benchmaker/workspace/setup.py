"""Runs one step of installing in a box, and says why it failed."""

import asyncio
import configparser
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from uv import find_uv_bin

from benchmaker.sandbox import Box, Finished, Job, SandboxFault
from benchmaker.spec.identity import identity
from benchmaker.subjects.keys import long_enough, scrub
from benchmaker.workspace.cache import own_folder

# What setup is told of how this machine reaches its packages. A login is passed only if asked.

_ADDRESSES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "NPM_CONFIG_REGISTRY", "npm_config_registry"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"),
)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    "npm_config_cafile",
)
_WITHOUT_LOGIN = re.compile(r"((\w+=)?https?://[^@?\s]+\s*)+")
# uv reads none of pip's settings.
_FOR_UV = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
    "PIP_CERT": "SSL_CERT_FILE",
}
_PIP_FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")


def asked_for(box: Box) -> dict[str, str]:
    return {name: os.environ[name] for name in box.settings.setup_env if name in os.environ}


def setup_variables(box: Box) -> dict[str, str]:
    """Certificates are copied into the box, as their own folders may be out of its reach."""
    ours = {**_configured(), **os.environ}
    env = {name: ours[name] for name in _ADDRESSES if _WITHOUT_LOGIN.fullmatch(ours.get(name, ""))}
    env |= {name: ours[name] for name in ("NO_PROXY", "no_proxy") if name in ours}
    env |= asked_for(box)
    for name in _CERTIFICATES:
        with suppress(KeyError, OSError):
            copy = shutil.copyfile(os.path.expanduser(ours[name]), box.given / f"{name}.pem")
            env[name] = box.inside(copy)
    for_uv = {theirs: env[name] for name, theirs in _FOR_UV.items() if name in env}
    return {"UV_SYSTEM_CERTS": "1", **for_uv, **env}


def _configured() -> dict[str, str]:
    """From pip's and npm's files, under the names of the variables that mean the same."""
    pip, npm = (configparser.RawConfigParser(strict=False, allow_no_value=True) for _ in range(2))
    with suppress(configparser.Error, ValueError):
        pip.read(map(os.path.expanduser, _PIP_FILES))
    with suppress(configparser.Error, ValueError, OSError):
        npm.read_string("[global]\n" + (Path.home() / ".npmrc").read_text())
    found = {
        "PIP_INDEX_URL": pip.get("global", "index-url", fallback=None),
        "PIP_EXTRA_INDEX_URL": pip.get("global", "extra-index-url", fallback=None),
        "PIP_CERT": pip.get("global", "cert", fallback=None),
        "npm_config_registry": npm.get("global", "registry", fallback=None),
        "npm_config_cafile": npm.get("global", "cafile", fallback=None),
    }
    return {name: value for name, value in found.items() if value}


SETUP_SECONDS = 900
QUIET_SECONDS = 5
REMINDER_SECONDS = 30

_UNREACHABLE = re.compile(
    "connection broken|EAI_AGAIN|ENOTFOUND|ECONN(REFUSED|RESET)|ETIMEDOUT|Request failed after"
    "|error sending request|Failed to fetch"
)
# The most telling first.
_CAUSES = (
    r"(No module named|Cannot find (module|package)) .*",
    r"(invalid peer certificate|CERTIFICATE_VERIFY_FAILED|self.signed certificate).*",
    r"(?s:Because .*?unsatisfiable\.)",
    r"\S+: (command )?not found",
    r"(?m:^\s*\w*Error: .*)",
    r"(?m:^(npm error|npm ERR!|error:|ERROR:|\s*×) (?!code ).*)",
)


async def run_step(box: Box, script: str, *, online: bool = True) -> Finished:
    """`script` is for `sh`, and finds uv on its PATH."""
    uv = Path(find_uv_bin())
    env = setup_variables(box) if online else {}
    network = online and bool(box.settings.network)
    servers = re.findall(r"https?://[^\s,]+", " ".join(env.values()))  # a mirror may be local
    job = Job(["sh", "-c", script], SETUP_SECONDS, b"", env, network, [uv], [uv.parent], servers)
    finished = await box.run(job)
    values = asked_for(box).values()
    logins = [login for value in values for login in re.findall(r"://[^:/]*:([^@/]+)@", value)]
    hidden = long_enough([*values, *logins])
    return replace(
        finished, stdout=scrub(finished.stdout, hidden), stderr=scrub(finished.stderr, hidden)
    )


@contextmanager
def under_way(doing: str) -> Iterator[None]:
    """Tells the user of a step that takes long."""
    telling = asyncio.create_task(_tell(doing))
    try:
        yield
    finally:
        telling.cancel()


async def _tell(doing: str) -> None:
    await asyncio.sleep(seconds := QUIET_SECONDS)
    while True:
        print(f"{doing}: {seconds} s so far", file=sys.stderr, flush=True)
        await asyncio.sleep(REMINDER_SECONDS)
        seconds += REMINDER_SECONDS


def has_failed(finished: Finished) -> bool:
    return bool(finished.status or finished.limit)


def is_unreachable(finished: Finished) -> bool:
    return has_failed(finished) and bool(_UNREACHABLE.search(finished.stderr))


def explained(finished: Finished) -> str:
    """The line of its output that names the cause, and where all of the output is kept."""
    output = f"{finished.stdout}\n{finished.stderr}"
    log = own_folder("logs") / f"{identity(output)}.log"
    log.write_text(output, errors="replace")
    causes = (found[0] for cause in _CAUSES if (found := re.search(cause, output[-100_000:])))
    cause = " ".join(next(causes, "").split())[:600] or finished.tail
    stopped = f"it was stopped ({finished.limit})" if finished.limit else ""
    return f"{stopped or cause}\nThe whole log is in {log}."


def require(box: Box, finished: Finished) -> None:
    """On the untouched repo, so a failure is never the agent's."""
    if not has_failed(finished):
        return
    what = f"the task's setup failed: {explained(finished)}"
    logins = (name for name in _ADDRESSES if "@" in os.environ.get(name, ""))
    if names := [name for name in logins if name not in box.settings.setup_env]:
        fix = f"{names[0]} holds a login, so setup gets it only from `sandbox.setup_env`."
        raise SandboxFault(what, "no-index", fix)
    if is_unreachable(finished):
        fix = "name a mirror's variables in `sandbox.setup_env`"
        fix = fix if box.settings.network else "`sandbox.network` is off"
        raise SandboxFault(what, "no-index", f"The package index could not be reached; {fix}.")
    raise SandboxFault(what, "setup")
