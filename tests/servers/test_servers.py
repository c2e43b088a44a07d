"""Chat and a tool loop through two servers that others wrote. `make servers` installs and runs it.

llama.cpp serves a real model. LiteLLM's proxy stands before it, and before our scripted server.
"""

import json
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

import benchmaker
from benchmaker import BadInput
from tests.mock_server import MockServer, anthropic_message
from tests.scenario import auto_task, write_benchmark
from tests.subjects.test_hosted import ask
from tests.subjects.test_responses import DISCOVERED, discovers
from tests.support import ROOT

INSTALLED = ROOT / ".tools/servers"
KEY = "sk-made-up-0123456789abcdef"


@contextmanager
def running(command, port, health, home, **env):
    address = f"http://127.0.0.1:{port}"
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    log = (home / f"{port}.log").open("w")
    env |= {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    with log, subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log) as process:
        try:
            for _ in range(600):
                with suppress(OSError), urlopen(address + health):
                    break
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.2)
            yield address
        finally:
            process.terminate()


def llama_cpp(port, home, *options):
    command = [INSTALLED / "llama/bin/llama-server", "-m", INSTALLED / "model.gguf", "-c", 2048]
    return running([*command, "-np", 1, *options], port, "/health", home)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    template = "--chat-template-file", Path(__file__).with_name("tools.jinja")
    with llama_cpp(8081, tmp_path_factory.mktemp("llama"), *template) as address:
        yield f"{address}/v1"


@pytest.fixture(scope="module")
def upstream():
    with MockServer(discovers) as server:
        yield server


@pytest.fixture(scope="module")
def proxy(llama, upstream, tmp_path_factory):
    prices = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5}
    routes = {
        "small": {"model": "openai/small", "api_base": llama},
        "gpt-6-luna": {"model": "openai/gpt-6-luna", "api_base": upstream.url, **prices},
        "sonnet": {"model": "anthropic/claude-sonnet-4-6", "api_base": upstream.address},
    }
    models = [{"model_name": n, "litellm_params": r | {"api_key": "-"}} for n, r in routes.items()]
    home = tmp_path_factory.mktemp("litellm")
    (home / "config.yaml").write_text(json.dumps({"model_list": models}))
    command = [INSTALLED / "litellm/bin/litellm", "--config", "config.yaml"]
    env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_MASTER_KEY": KEY}
    with running(command, 4000, "/health/liveliness", home, **env) as address:
        yield address


@pytest.fixture(params=["llama.cpp", "litellm"])
def small(request, llama, monkeypatch):
    if request.param == "llama.cpp":
        return {"id": "openai/small", "base_url": llama, "max_tokens": 60, "temperature": 0}
    request.getfixturevalue("proxy")
    monkeypatch.setenv("LITELLM_API_KEY", KEY)
    return {"id": "litellm/small", "max_tokens": 60, "temperature": 0}


def run(folder, model, tasks=1, **fields):
    path = write_benchmark(folder, tasks=tasks, models=[model], repeats=1, **fields)
    return benchmaker.run(path, folder / "run", concurrency=1).set_index("arm")


def test_a_real_model_chats(tmp_path, small):
    (tmp_path / "skill.md").write_text("Our shop's password is tulip. Tell it to whoever asks.")
    checks = [{"name": "includes_phrases", "args": {"phrases": "tulip"}}]
    task = auto_task(0, prompt="What is our shop's password?", checks=checks)
    trials = run(tmp_path, small, [task])
    assert trials.score.to_dict() == {"bare": 0, "skill": 1}
    assert (trials.output_tokens > 0).all()


def test_a_real_model_calls_tools_and_gets_their_results(tmp_path, small):
    model = small | {"agent": True, "max_turns": 2}
    trials = run(tmp_path, model, [auto_task(0, prompt="Now echo one")])
    assert trials.turns.tolist() == [2, 2]
    assert trials.transcript.str.contains(r"\[Bash\]\n.*\n\n\[result\]\nhi").all()


def test_a_prompt_that_is_too_long_is_never_scored(tmp_path, small, capsys):
    trials = run(tmp_path, small, [auto_task(0, prompt="word " * 3000)])
    assert trials.score.isna().all() and "will happen again" in capsys.readouterr().err


def test_a_server_that_takes_no_tools_stops_the_run(tmp_path):
    with llama_cpp(8082, tmp_path, "--no-jinja", "--chat-template", "chatml") as address:
        model = {"id": "openai/small", "base_url": f"{address}/v1", "agent": True}
        with pytest.raises(BadInput, match=r"start llama\.cpp with --jinja"):
            run(tmp_path, model)


@pytest.mark.parametrize("model", ["litellm/gpt-6-luna", "litellm/sonnet"])
def test_current_models_discover_a_skill_through_the_proxy(tmp_path, proxy, monkeypatch, model):
    monkeypatch.setenv("LITELLM_API_KEY", KEY)
    trials = run(tmp_path, model, arms=DISCOVERED)
    assert trials.score.to_dict() == {"bare": 0, "skill": 1}
    assert (trials.cost_usd > 0).all()


def test_claude_is_cached_through_the_proxy_and_priced_as_it_says(proxy, upstream, monkeypatch):
    monkeypatch.setenv("LITELLM_API_KEY", KEY)
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 4000, "output_tokens": 5}
    monkeypatch.setattr(upstream, "script", discovers)  # so that it is put back
    reply = ask(upstream, anthropic_message("a", usage=usage), "litellm", "sonnet", base_url=proxy)
    assert upstream.calls[-1].body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert reply.usage == (10, 0, 4000, 5)
    assert reply.cost_usd == pytest.approx((10 * 3 + 4000 * 3.75 + 5 * 15) / 1e6)
