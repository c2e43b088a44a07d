"""Where programs that are not trusted run: agents, and the code that they wrote."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.sandbox.box import Box, Job, SandboxFault
from benchmaker.sandbox.bubblewrap import CONFINED, Bubblewrap
from benchmaker.sandbox.container import Docker, Podman
from benchmaker.sandbox.engine import engine_for
from benchmaker.sandbox.network import require_slirp
from benchmaker.sandbox.process import Finished
from benchmaker.sandbox.unconfined import Unconfined
from benchmaker.sandbox.view import mounts
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import WORKDIR

__all__ = ["Box", "Finished", "Job", "SandboxFault", "check_sandbox", "open_box"]

ENGINES = ["podman", "docker"]
_KINDS: dict[str, type[Box]] = {box.kind: box for box in (Bubblewrap, Podman, Docker, Unconfined)}
NO_SANDBOX = (
    "An agent with a shell can read any file that you can, so it runs only in a sandbox. Install "
    "bubblewrap (`apt install bubblewrap`) or Podman, or accept the risk with `sandbox: none`."
)
APPARMOR = (
    "On Ubuntu 24.04, AppArmor denies bubblewrap its user namespaces until the `bwrap` profile is "
    "loaded: `sudo apt install apparmor-profiles`, copy bwrap-userns-restrict from "
    "/usr/share/apparmor/extra-profiles/ to /etc/apparmor.d/, and `sudo systemctl reload apparmor`."
)


def _candidates(settings: Sandboxing) -> list[str]:
    usual = ["bubblewrap", *ENGINES] if sys.platform == "linux" else ENGINES
    return usual if settings.kind == "auto" else [settings.kind]


def passed_over(settings: Sandboxing) -> list[str]:
    """Why `auto` does not take each sandbox that is installed and would come first."""
    kinds = [] if settings.image else list(filter(_program, _candidates(settings)))
    return list(takewhile(bool, map(_why_unusable, kinds[:-1])))


def _kind(settings: Sandboxing, image: str | None) -> type[Box]:
    if image or settings.image:
        return _KINDS[engine_kind(settings)]
    if settings.kind == "none":
        return Unconfined
    if kind := _first_usable(_candidates(settings)):
        return _KINDS[kind]
    missing = "none is" if settings.kind == "auto" else f"{settings.kind} is not"
    raise BadInput(f"sandbox: {missing} installed. {NO_SANDBOX}")


def engine_kind(settings: Sandboxing) -> str:
    """Which program runs a task that needs an image."""
    if settings.kind not in ("auto", *ENGINES):
        raise BadInput(f"sandbox: `{settings.kind}` cannot run an image; use `sandbox: auto`.")
    if kind := _first_usable(ENGINES if settings.kind == "auto" else [settings.kind]):
        return kind
    wanted = "Podman or Docker" if settings.kind == "auto" else settings.kind
    raise BadInput(f"sandbox: running an image needs {wanted}; install it.")


def open_box(settings: Sandboxing, image: str | None = None, workdir: str = WORKDIR) -> Box:
    """A fresh box, for `async with`."""
    return _kind(settings, image)(settings, image, workdir)


async def check_sandbox(settings: Sandboxing) -> None:
    """Raises BadInput unless a program really starts in this sandbox."""
    kind = _kind(settings, None).kind
    mounts(settings, ())  # it refuses what is missing or private
    for folder in filter(Path.is_dir, map(settings.located, settings.read)):
        if not any(folder.glob("*")):  # a disk that is not mounted, or a submodule not checked out
            raise BadInput(f"sandbox.read: {folder} is empty; fill it, or take it off the list.")
    try:
        if kind in ENGINES and not settings.image:
            engine = await engine_for(kind)  # the default image is large, and may not be needed
            if engine.is_local and settings.network is True:
                require_slirp()
            return
        async with open_box(settings) as box:
            finished = await box.run(Job(["true"], timeout=120, network=settings.network))
        if finished.status != 0:
            raise SandboxFault(finished.tail)
    except SandboxFault as fault:
        advice = [APPARMOR] if kind == "bubblewrap" else passed_over(settings)
        lines = (f"sandbox: it cannot start here ({fault}). {NO_SANDBOX}", *advice)
        raise BadInput("\n".join(lines)) from None


# Tells a sandbox that works on this machine from one that is only installed.


def _first_usable(kinds: Sequence[str]) -> str | None:
    """The last that is installed is not tried, as its own failure will say what is wrong."""
    found = list(filter(_program, kinds))
    return next((kind for kind in found if kind == found[-1] or not _why_unusable(kind)), None)


def _why_unusable(kind: str) -> str:
    """Empty if it works."""
    if kind != "bubblewrap":
        failure = _failure(_program(kind), "info")
        return failure and f"{kind} cannot start here ({failure})."
    failure = _failure(_program(kind), "--ro-bind", "/", "/", *CONFINED.split(), "true")
    return failure and f"bubblewrap cannot start here ({failure}). {APPARMOR}"


def _program(kind: str) -> str:
    return shutil.which("bwrap" if kind == "bubblewrap" else kind) or ""


@cache  # so that one run keeps to one sandbox
def _failure(*command: str) -> str:
    try:
        ended = subprocess.run(command, input=b"", capture_output=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = ended.stderr.decode(errors="replace").strip()[-300:]
    return (said or f"status {ended.returncode}") if ended.returncode else ""
