"""Tells a sandbox that works on this machine from one that is only installed."""

import shutil
import subprocess
from collections.abc import Sequence
from functools import cache

from benchmaker.sandbox.bubblewrap import CONFINED

APPARMOR = (
    "On Ubuntu 24.04, AppArmor denies bubblewrap its user namespaces until the `bwrap` profile is "
    "loaded: `sudo apt install apparmor-profiles`, copy bwrap-userns-restrict from "
    "/usr/share/apparmor/extra-profiles/ to /etc/apparmor.d/, and `sudo systemctl reload apparmor`."
)


def installed(kinds: Sequence[str]) -> list[str]:
    return [kind for kind in kinds if _program(kind)]


def first_usable(kinds: Sequence[str]) -> str | None:
    """The last that is installed is not tried, as its own failure will say what is wrong."""
    found = installed(kinds)
    return next((kind for kind in found if kind == found[-1] or not why_unusable(kind)), None)


def why_unusable(kind: str) -> str:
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
