"""The one way in which Benchmaker runs git on this machine."""

import os
import subprocess
from collections.abc import Collection, Mapping
from pathlib import Path

from benchmaker.errors import BadInput

# Under a git hook, these would point every command at the hook's own repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def users_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}


def git(
    folder: Path,
    *arguments: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    fine: Collection[int] = (0,),
) -> bytes:
    """Its output. Raises BadInput, unless its exit status is `fine`."""
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            input=stdin,
            capture_output=True,
            env=users_environment() if env is None else env,
        )
    except FileNotFoundError:
        raise BadInput("this needs git; install it.") from None
    # A repository that git distrusts must not pass for a folder that is in none.
    if done.returncode not in fine or (done.returncode and b"ownership" in done.stderr):
        raise BadInput(" ".join(done.stderr.decode(errors="replace").split())[-500:])
    return done.stdout
