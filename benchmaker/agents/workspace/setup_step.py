"""Runs one step of installing in a box: shows that it is under way, and explains its failure."""

import asyncio
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from uv import find_uv_bin

from benchmaker.agents.sandbox import Box, Finished, Job, SandboxFault
from benchmaker.agents.workspace.cache import own_folder
from benchmaker.agents.workspace.package_index import asked_for, logins_left_out, setup_variables
from benchmaker.spec.identity import identity
from benchmaker.subjects.keys import MIN_LENGTH, scrub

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
    hidden = [value for value in asked_for(box).values() if len(value) >= MIN_LENGTH]
    hidden += [login for value in hidden for login in re.findall(r"://[^:/]*:([^@/]{8,})@", value)]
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
    lines = [f"the task's setup failed: {explained(finished)}"]
    if names := logins_left_out(box):
        lines.append(f"{names[0]} holds a login, so setup gets it only from `sandbox.setup_env`.")
    elif is_unreachable(finished):
        fix = "name a mirror's variables in `sandbox.setup_env`"
        fix = fix if box.settings.network else "`sandbox.network` is off"
        lines.append(f"The package index could not be reached; {fix}.")
    raise SandboxFault("\n".join(lines))
