"""What is particular to containers. test_sandbox.py holds them to what every sandbox must do."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys

import pytest

from benchmaker import sandbox
from benchmaker.errors import BadInput
from benchmaker.sandbox import Job, SandboxFault, open_box
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.arm import Arm
from benchmaker.spec.sources import read_source
from tests.agents.scripted_api import KEY, TOOLS, offline, serving, settings
from tests.dask_support import eventually
from tests.image_tasks import HARBOR, answer, grade
from tests.podman_support import podman, podman_image
from tests.repo_tasks import write
from tests.support import program


def run(job, image=None):
    async def work():
        async with open_box(Sandboxing(kind="podman"), image or podman_image()) as box:
            return await box.run(job)

    return asyncio.run(work())


@pytest.mark.parametrize(
    ("platform", "installed", "image", "expected"),
    [
        ("linux", "bwrap podman docker", None, "bubblewrap"),
        ("linux", "bwrap podman docker", "some", "podman"),
        ("linux", "docker", None, "docker"),
        ("darwin", "bwrap podman docker", None, "podman"),
        ("darwin", "docker", None, "docker"),
    ],
)
def test_auto_picks_what_can_work_here(monkeypatch, platform, installed, image, expected):
    monkeypatch.setattr(sys, "platform", platform)
    found = dict.fromkeys(installed.split(), program("true"))
    monkeypatch.setattr(shutil, "which", found.get)
    assert sandbox._kind(Sandboxing(), image).kind == expected


def test_auto_goes_on_from_a_sandbox_that_is_installed_but_unusable(monkeypatch, tmp_path):
    denied = "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1"
    write(tmp_path, {"bwrap": denied, "podman": denied, "docker": "#!/bin/sh\n"})
    for path in tmp_path.iterdir():
        path.chmod(0o755)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("benchmaker.sandbox.engine._known", {})
    assert [sandbox._kind(Sandboxing(), image).kind for image in (None, "some")] == ["docker"] * 2
    assert sandbox._kind(Sandboxing(kind="bubblewrap"), None).kind == "bubblewrap"
    for name in ("docker", "podman"):
        (tmp_path / name).unlink()
        with pytest.raises(BadInput, match=r"(?s)Permission denied.*the `bwrap` profile"):
            asyncio.run(sandbox.check_sandbox(Sandboxing()))


def test_a_folder_that_the_engine_does_not_share_is_noticed(tmp_path, monkeypatch):
    """Like Colima, this engine mounts an empty folder for any that is not in the home folder."""
    image, home, empty = podman_image(), tmp_path / "home", tmp_path / "empty"
    wrapper = f"""#!/bin/sh
    for word; do
        shift
        case $word in
            --volume={home}/*) ;;
            --volume=*) word=--volume={empty}:${{word#*:}};;
        esac
        set -- "$@" "$word"
    done
    exec {program("podman")} "$@"
    """
    (write(tmp_path, {"podman": wrapper}) / "podman").chmod(0o755)
    empty.mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr("pathlib.Path.home", lambda: home)
    with pytest.raises(BadInput, match=r"does not share .* Set TMPDIR"):
        run(Job(["true"], 60), image)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert run(Job(["true"], 60), image).status == 0
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr("tempfile.tempdir", str(home))
    lent = write(tmp_path / "agent", {"main.py": "..."})
    for path in (lent, lent / "main.py"):
        with pytest.raises(BadInput, match=f"does not share {path} .* would arrive empty"):
            run(Job(["true"], 60, readable=[path]), image)


def test_an_image_is_never_run_without_a_container():
    with pytest.raises(BadInput, match="`none` cannot run an image"):
        sandbox._kind(Sandboxing(kind="none"), "some")


def test_a_key_reaches_the_job_but_no_command_line_and_no_file_of_the_engines(
    tmp_path, monkeypatch
):
    image, key = podman_image(), "made-up 'key' $(x)\nof two lines"
    wrapper = f'#!/bin/sh\n{{ echo "$@"; env; }} >> {tmp_path}/seen\nexec {program("podman")} "$@"'
    (write(tmp_path, {"podman": wrapper}) / "podman").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("http_proxy", "http://user:password@proxy.invalid")
    job = Job(["sh", "-c", 'printf %s "$KEY$http_proxy"'], 60, env={"KEY": key})
    assert run(job, image).stdout == key
    seen = (tmp_path / "seen").read_text()
    assert "exec --interactive" in seen
    assert "made-up" not in seen


def test_no_container_is_left_even_when_the_janitor_is_killed_with_us():
    script = f"""
import asyncio
from benchmaker.spec.agent import Sandboxing
from benchmaker.sandbox import Job, open_box
async def run():
    async with open_box(Sandboxing(kind="podman"), {podman_image()!r}) as box:
        await box.start(Job([], 0))
        print(box.root, box._janitor.pid, box._holder.pid, flush=True)
        await box.execute(Job(["sleep", "300"], 300))
asyncio.run(run())"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as ours:
        root, *helpers = ours.stdout.readline().decode().split()
        assert podman("ps", "--all", "--quiet")
        for pid in (*helpers, ours.pid):
            os.kill(int(pid), signal.SIGKILL)
    eventually(lambda: not podman("ps", "--all", "--quiet"))
    shutil.rmtree(root)


def test_an_image_that_cannot_be_had_is_a_fault_of_the_sandbox():
    podman_image()
    with pytest.raises(SandboxFault, match=r"pull failed.*docker\.io is blocked"):
        run(Job(["true"], 60), "acme/absent")


def test_the_real_claude_code_works_in_a_tasks_image_and_finds_its_skill(tmp_path):
    """Our own copy, with a made-up key and an emptied environment, where there is only loopback."""
    podman_image()
    program(str(TOOLS / "claude"))
    stores = {name: value for name, value in os.environ.items() if name.startswith("CONTAINERS_")}
    reply, score = offline(solve_with_claude, write(tmp_path / "sums", HARBOR), stores)
    assert (reply.activated, reply.sandbox, score) == (True, "podman", 1)
    assert reply.diff == "+++ /app/total (added)\n+42\n"
    assert KEY not in reply.transcript


def solve_with_claude(folder, stores):
    os.environ.update(stores)
    (task,) = read_source(folder)
    steps = [("tool", "Skill", {"skill": "sums"}), ("shell", "echo 42 > total"), ("say", "Done.")]
    with serving(steps) as server:
        reply = answer(task, "", Arm("skill", task_skills=True), **settings("claude", server))
    return reply, grade(task, reply.changes).score
