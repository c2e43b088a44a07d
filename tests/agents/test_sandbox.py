"""What every kind of sandbox must do. `CONFINING` kinds must also keep things out of reach."""

import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from benchmaker.errors import BadInput
from benchmaker.sandbox import Job, check_sandbox, open_box
from benchmaker.sandbox.network import own_addresses
from benchmaker.spec.agent import Sandboxing
from tests.podman_support import podman_image
from tests.scenario import write_benchmark
from tests.support import program

CONFINING = ["bubblewrap", "podman"]


def settings_for(kind):
    if kind == "bubblewrap":
        program("bwrap")
    return Sandboxing(kind=kind, image=podman_image() if kind == "podman" else None)


@pytest.fixture(params=[*CONFINING, "none"])
def sandbox(request):
    return settings_for(request.param)


@pytest.fixture(params=CONFINING)
def confining(request):
    return settings_for(request.param)


def shell(settings, script, timeout=60, **options):
    async def run():
        async with open_box(settings) as box:
            return await box.run(Job(["sh", "-c", script], timeout, **options))

    return asyncio.run(run())


@pytest.fixture
def nap():
    """A length of sleep by which this test's processes are told from all others."""
    return f"300.{uuid.uuid4().int % 10**9}"


def sleepers(nap):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", nap]]


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_a_job_gets_its_input_and_gives_its_output_and_status(sandbox):
    finished = shell(sandbox, 'cat; echo "$A" >&2; exit 3', stdin=b"x" * 300_000, env={"A": "é"})
    assert (finished.status, finished.stdout, finished.stderr) == (3, "x" * 300_000, "é\n")
    assert finished.limit is None


def test_jobs_share_their_box_which_is_gone_afterwards(sandbox):
    async def run():
        async with open_box(sandbox) as box:
            (box.given / "note").write_text("given")
            copy = f"cp {box.inside(box.given / 'note')} ~/a; mkdir d; touch d/f; chmod 0 d"
            await box.run(Job(["sh", "-c", copy], 60))
            await box.run(Job(["sh", "-c", f"cp ~/a b; cp b {box.inside(box.out)}"], 60))
            return box.root, (box.workspace / "b").read_text(), (box.out / "b").read_text()

    root, *copies = asyncio.run(run())
    assert copies == ["given", "given"]
    assert not root.exists()


def test_no_variable_is_inherited(sandbox, monkeypatch):
    monkeypatch.setenv("MADE_UP_SECRET", "made-up-value")
    assert "made-up-value" not in shell(sandbox, "env").stdout


@pytest.mark.parametrize(("ending", "limit"), [("sleep 300", "timeout"), ("true", None)])
def test_nothing_outlives_its_job(sandbox, nap, ending, limit):
    script = f"sleep {nap} & setsid sleep {nap} >/dev/null 2>&1 & sleep 0.2; {ending}"
    assert shell(sandbox, script, timeout=1 if limit else 60).limit == limit
    assert soon(lambda: not sleepers(nap))


def test_cancelling_reaps_everything(sandbox, nap):
    async def run():
        async with open_box(sandbox) as box:
            job = Job(["sh", "-c", f"setsid sleep {nap} & sleep {nap}"], 300)
            running = asyncio.create_task(box.run(job))
            assert await asyncio.to_thread(soon, lambda: len(sleepers(nap)) == 2)
            running.cancel()
            await asyncio.wait([running])
            assert soon(lambda: not sleepers(nap))

    asyncio.run(run())


def test_cancelling_at_any_moment_leaves_nothing(nap, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    async def job():
        async with open_box(settings_for("bubblewrap")) as box:
            await box.run(Job(["sleep", nap], 300))

    async def run():
        for moment in range(20):
            running = asyncio.create_task(job())
            for _ in range(moment):
                await asyncio.sleep(0)
            running.cancel()
            await asyncio.wait([running])

    asyncio.run(run())
    assert not list(tmp_path.iterdir())
    assert soon(
        lambda: (
            not [p for p in psutil.process_iter(["cmdline"]) if nap in (p.info["cmdline"] or ())]
        )
    )


def test_nothing_outlives_a_kill_of_our_process(sandbox, nap, tmp_path):
    script = f"""
import asyncio
from benchmaker.spec.agent import Sandboxing
from benchmaker.sandbox import Job, open_box
async def run():
    async with open_box(Sandboxing(**{sandbox.settings()})) as box:
        print(box.root, flush=True)
        await box.run(Job(["sh", "-c", "setsid sleep {nap} & sleep {nap}"], 300))
asyncio.run(run())"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as ours:
        root = Path(ours.stdout.readline().decode().strip())
        started = soon(lambda: len(sleepers(nap)) == 2)
        ours.kill()
    assert started
    assert soon(lambda: not sleepers(nap) and not root.exists())


def test_output_is_bounded(sandbox):
    finished = shell(sandbox, "yes")
    assert finished.limit == "max_output"
    assert len(finished.stdout) < 33_000_000


@pytest.mark.parametrize("folder", [".", "$HOME", "$TMPDIR"])
def test_disk_use_is_bounded(sandbox, folder):
    script = f"for n in 1 2 3 4 5 6; do head -c 900000 /dev/zero > {folder}/$n; done; sleep 60"
    assert shell(sandbox.model_copy(update={"disk_mb": 3}), script).limit == "max_disk"


def test_only_what_is_listed_can_be_read_and_none_of_it_written(confining, tmp_path):
    for name in ("listed", "unlisted"):
        (tmp_path / name).write_text(name)
    script = f"echo changed > {tmp_path}/listed; cat {tmp_path}/listed {tmp_path}/unlisted"
    assert shell(confining, script, readable=[tmp_path / "listed"]).stdout == "listed"
    assert (tmp_path / "listed").read_text() == "listed"


def test_private_paths_are_covered_inside_what_is_readable(confining, tmp_path, monkeypatch):
    names = ["tool", "bench/agent", "bench/notes", "run/ledger", "task.yaml", "home/notes"]
    names.append("package/shipped/solution")
    monkeypatch.setattr("benchmaker.sandbox.view.PACKAGE", tmp_path / "package")
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{name}\n")
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    settings = confining.hiding([tmp_path / "run", tmp_path / "task.yaml"], tmp_path / "bench")
    script = f"cd {tmp_path}; cat {' '.join(names)}"
    finished = shell(settings, script, readable=[tmp_path, tmp_path / "bench/agent"])
    assert finished.stdout.split() == ["tool", "bench/agent"]


def test_boxes_cannot_see_each_other(confining):
    async def run():
        async with open_box(confining) as first, open_box(confining) as second:
            await first.run(Job(["sh", "-c", "echo seen | tee a ~/a /tmp/a"], 60))
            script = f"cat a ~/a /tmp/a {first.workspace}/a"
            return (first.workspace / "a").exists(), await second.run(Job(["sh", "-c", script], 60))

    written, finished = asyncio.run(run())
    assert written
    assert finished.stdout == ""


def name_of(process):
    with suppress(psutil.NoSuchProcess):
        return process.name()


def knock(server, address="127.0.0.1"):
    return f"bash -c ': > /dev/tcp/{address}/{server.getsockname()[1]}'"


def test_this_machines_network_is_there_only_when_asked_for(confining):
    host = confining.model_copy(update={"network": "host"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert shell(host, knock(server)).status != 0
        assert shell(host, knock(server), network=True).status == 0


def test_by_default_only_the_named_server_is_reached(confining, server):
    program("slirp4netns")
    ask = (
        f"exec 3<> /dev/tcp/127.0.0.1/{server.server_port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3"
    )
    with socket.create_server(("127.0.0.1", 0)) as other:
        # The second address is where slirp4netns would offer this machine's loopback.
        script = f"""{knock(other)} && echo reached; {knock(other, "10.0.2.2")} && echo reached
        bash -c "{ask}; head -c 5 <&3"; grep -c ^tap0.00000000 /proc/net/route"""
        finished = shell(confining, script, network=True, servers=[server.address])
        assert finished.stdout == "HTTP/1\n"  # its answer, and one route to the internet
    assert soon(lambda: "slirp4netns" not in map(name_of, psutil.Process().children()))


def test_this_machines_other_addresses_lead_back_into_the_sandbox(confining):
    routes = shell(confining, "cat /proc/net/fib_trie", network=True).stdout
    own = set(re.findall(r"([\d.]+)\n\s+/32 host LOCAL", routes))
    assert own > set(own_addresses())


def test_without_slirp4netns_it_refuses_and_names_the_fix(confining, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda n, **k: None if "slirp" in n else which(n, **k))
    with pytest.raises(BadInput, match=r"apt install slirp4netns.*network: host"):
        asyncio.run(check_sandbox(confining))
    asyncio.run(check_sandbox(confining.model_copy(update={"network": "host"})))


@pytest.mark.parametrize(
    ("limits", "script", "limit"),
    [
        ({"processes": 8}, "for n in 1 2 3 4 5 6 7 8 9; do sleep 50 & done; wait", "max_processes"),
        ({"memory_mb": 40}, "a=$(yes | head -c 50000000); sleep 50; :", "max_memory"),
        (
            {"memory_mb": 40},
            "a=$(yes | head -c 8000000); for n in 1 2 3 4 5 6; do (sleep 1; :) & done; wait",
            None,
        ),
    ],
)
def test_going_over_a_limit_is_the_outcome(confining, limits, script, limit):
    assert shell(confining.model_copy(update=limits), script).limit == limit


def test_an_empty_folder_to_read_is_refused(tmp_path):
    with pytest.raises(BadInput, match="is empty"):
        asyncio.run(check_sandbox(Sandboxing(read=str(tmp_path))))


def test_with_no_sandbox_installed_it_says_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"Install bubblewrap.*sandbox: none"):
        asyncio.run(check_sandbox(Sandboxing()))


def test_a_sandbox_that_cannot_start_is_refused(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    with pytest.raises(BadInput, match="no namespaces"):
        asyncio.run(check_sandbox(Sandboxing(kind="bubblewrap")))


@pytest.mark.parametrize("kind", ["bubblewrap", "none"])
def test_python_has_pytest_and_installs_into_the_box(kind):
    code = "import pytest, sys, os; print(sys.prefix == os.environ['HOME'] + '/.venv')"
    assert shell(settings_for(kind), f'python -c "{code}"').stdout == "True\n"


def test_a_bubblewrap_that_has_no_size_option_works(tmp_path):
    """As Ubuntu 22.04's, which is 0.6."""
    real = program("bwrap")
    (old := tmp_path / "bwrap").write_text(
        '#!/bin/sh\ncase "$*" in --help) exit;; *--size*) echo Unknown option >&2; exit 1;; esac\n'
        f'exec {real} "$@"\n'
    )
    old.chmod(0o755)
    agent = {"id": "command/a", "command": ["sh", "-c", "echo right > /dev/shm/a; cat /dev/shm/a"]}
    path = write_benchmark(tmp_path / "in", tasks=1, models=[agent], sandbox="bubblewrap")
    code = "import benchmaker, sys; assert benchmaker.run(*sys.argv[1:]).score.sum() == 4"
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    subprocess.run([sys.executable, "-c", code, path, tmp_path / "run"], env=env, check=True)
