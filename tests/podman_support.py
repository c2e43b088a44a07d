"""Podman with a store of its own, and a tiny image made of this machine's programs."""

import atexit
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support import program

IMAGE = "localhost/benchmaker-test"
_PROGRAMS = "sh bash cat chmod cp env find git grep head ln ls mkdir rm sed setsid sleep tar tee \
touch true yes"


def podman(*arguments, **options):
    return subprocess.run(["podman", *arguments], check=True, capture_output=True, **options).stdout


@cache
def podman_image():
    """Points this process's Podman at a temporary store, and returns the image made there."""
    program("podman"), program("runc")
    folder = Path(tempfile.mkdtemp(prefix="podman-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    settings = {
        "CONTAINERS_STORAGE_CONF": f"[storage]\ndriver='vfs'\ngraphroot='{folder}/store'\n"
        f"rootless_storage_path='{folder}/store'\nrunroot='{folder}/run'\n",
        # With no network of its own by default, Podman leaves this machine's firewall alone.
        "CONTAINERS_CONF": "[containers]\ndefault_ulimits=[]\nnetns='none'\n"
        "[engine]\nruntime='runc'\ncgroup_manager='cgroupfs'\nevents_logger='none'\n"
        f"tmp_dir='{folder}/tmp'\n[network]\nnetwork_config_dir='{folder}/networks'\n",
        # Nothing is ever pulled.
        "CONTAINERS_REGISTRIES_CONF": "[[registry]]\nlocation='docker.io'\nblocked=true\n"
        "[[registry]]\nlocation='localhost'\nblocked=true\n",
    }
    for name, text in settings.items():
        (folder / name).write_text(text)
        os.environ[name] = str(folder / name)
    os.environ["BUILDAH_LAYERS"] = "false"  # or a build copies the whole image at each step
    _lay_out(root := folder / "root")
    packed = subprocess.check_output(["tar", "--owner=0", "--group=0", "-C", root, "-c", "."])
    podman("import", "-", IMAGE, input=packed)
    return IMAGE


def _lay_out(root):
    for name in ("usr/bin", "etc", "root", "tmp", "home/worker"):
        (root / name).mkdir(parents=True)
    (root / "bin").symlink_to("usr/bin")
    for name in ("tmp", "home/worker"):
        (root / name).chmod(0o1777)
    (root / "etc/passwd").write_text(
        "root:x:0:0::/root:/bin/sh\nworker:x:1000:1000::/home/worker:/bin/sh\n"
    )
    (root / "etc/group").write_text("root:x:0:\nworker:x:1000:\n")
    programs = [program(name) for name in _PROGRAMS.split()]
    for path in programs:
        shutil.copy(path, root / "usr/bin")
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    libraries = set(map(Path, re.findall(r"(/\S+) \(0x", linked)))
    libc = next(library for library in libraries if library.name.startswith("libc."))
    for name in ("rt", "pthread", "dl", "m"):  # for Claude Code
        libraries.update(libc.parent.glob(f"lib{name}.so.*"))
    for library in libraries:
        (copy := root / library.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)
