import json
import os
import subprocess

import pandas as pd
import pytest

from benchmaker.authoring.examples import read_examples
from benchmaker.errors import BadInput
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.skill import read_skill
from tests.agents.scripted_api import TOOLS, offline, serving
from tests.drafting.scripted import RULE, asked, model, write_skill
from tests.evidence.authoring import done

ASKED, CORRECTED = "Add up the March invoices.", "No, leave out the tax."
WHOLE = f"The user asked:\n{ASKED}\n\nThen the user said:\n{CORRECTED}"
KEY = "sk-proj-Ab3dEf6hIj9lMn2pQr5tUv8x"


@pytest.fixture
def examples(tmp_path):
    skill = read_skill(write_skill(tmp_path))
    return lambda *paths: read_examples(paths, skill)


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def of_claude(role, content, **flags):
    message = {"role": role, "content": content}
    return {"type": role, "uuid": "u", "sessionId": "s", "message": message, **flags}


def test_a_conversation_of_claude_codes_is_one_example_in_the_users_words(examples, tmp_path):
    records = [
        of_claude("user", "<command-name>/clear</command-name>"),
        of_claude("user", "ok"),
        of_claude("user", f"{ASKED}<system-reminder>Be brief.</system-reminder>"),
        of_claude("user", [{"type": "text", "text": RULE}], isMeta=True),
        of_claude("user", [{"type": "tool_result", "content": "A file's text"}]),
        of_claude("user", "Search the folder, helper.", isSidechain=True),
        of_claude("assistant", [{"type": "text", "text": "12 florin"}]),
        of_claude("user", [{"type": "text", "text": CORRECTED}]),
    ]
    file = lines(tmp_path / "a.jsonl", records)
    file.write_text(file.read_text() + '{"type": "user", "mess')
    assert examples(file).texts == [WHOLE]
    with pytest.raises(BadInput, match="no request"):
        examples(lines(tmp_path / "b.jsonl", records[:2]))


TRACES = [
    {"id": "2", "sessionId": "s", "timestamp": "2027-01-01T10:05:00Z", "input": CORRECTED},
    {"id": "1", "sessionId": "s", "timestamp": "2027-01-01T10:00:00Z"}
    | {"input": [{"role": "system", "content": RULE}, {"role": "user", "content": ASKED}]},
]
OBSERVATIONS = [
    {"trace_id": trace["id"], "session_id": "s", "start_time": trace["timestamp"]}
    | {"input": json.dumps(trace["input"])}
    for trace in TRACES
] + [{"trace_id": "2", "session_id": "s", "start_time": "2027-02", "input": "An inner prompt"}]


def test_langfuses_exports_give_the_same_conversation_in_every_form(examples, tmp_path):
    for name, document in {
        "list": TRACES,
        "session": {"traces": TRACES},
        "api": {"data": OBSERVATIONS},
    }.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    lines(tmp_path / "rows.jsonl", OBSERVATIONS)
    pd.DataFrame(OBSERVATIONS).to_csv(
        tmp_path / "rows.csv", index=False, sep=";", encoding="utf-8-sig"
    )
    for name in ("list.json", "session.json", "api.json", "rows.jsonl", "rows.csv"):
        assert examples(tmp_path / name).texts == [WHOLE], name


def test_each_row_of_any_other_table_is_an_example(examples, tmp_path):
    (tmp_path / "mail.csv").write_text('who;text\nA;"two\nlines"\n;\nB;short\n')
    assert examples(tmp_path / "mail.csv").texts == [
        "who: A\ntext: two\nlines",
        "who: B\ntext: short",
    ]


def test_only_what_is_named_is_read_and_no_secret_is_sent(server, tmp_path):
    skill, work = write_skill(tmp_path), tmp_path / "work"
    work.mkdir()
    lines(work / "a.jsonl", [of_claude("user", f"{ASKED} My key is {KEY}.")])
    (tmp_path / "diary.txt").write_text("Something private")
    (work / "link.txt").symlink_to(tmp_path / "diary.txt")
    (work / "prod.env").write_text("Something private")
    (work / "copy.md").write_text((skill / "SKILL.md").read_text())
    command = "init", skill, "--draft", "--model", model(server), "--examples", work, "--count", 3

    shown = done(*command, "--dry-run")
    assert f"{ASKED} My key is [key removed]." in shown and not server.calls
    assert "your 1 example" in done(*command)
    sent = json.dumps([call.body for call in server.calls])
    assert KEY not in sent and "private" not in sent.replace("private fact", "")
    assert sum(ASKED in text for text in asked(server, "draft")) == 1
    origins = sorted(task.origin for task in read_benchmark("benchmarks/sums").tasks)
    assert origins == ["description", "description", "example"]


def converse(cli, folder):
    """Our own copy of an agent holds a conversation of two turns, and saves it under HOME."""
    with serving([("shell", "echo 12 florin"), ("say", "It is 12 florin.")]) as server:
        provider = f'{{name="m",base_url="{server.url}",env_key="OPENAI_API_KEY"}}'
        codex = ["exec", "--skip-git-repo-check", "-c", "model_provider=m", "-m", "gpt-6.2-sol"]
        codex += ["-c", f"model_providers.m={provider}"]
        codex += ["-c", "features.plugins=false", "-c", "analytics.enabled=false"]  # need a network
        claude = ["-p", "--model", "claude-sonnet-5-6"]
        first, second = {
            "claude": ([*claude, ASKED], [*claude, "--continue", CORRECTED]),
            "codex": ([*codex, ASKED], [*codex, "resume", "--last", CORRECTED]),
        }[cli]
        env = os.environ | {"HOME": str(folder), "ANTHROPIC_BASE_URL": server.url}
        for words in (first, second):
            subprocess.run([TOOLS / cli, *words], input=b"", cwd=folder, env=env, check=True)


@pytest.mark.parametrize(
    ("cli", "kept"), [("claude", ".claude/projects"), ("codex", ".codex/sessions")]
)
def test_what_the_real_agents_save_is_read(examples, tmp_path, cli, kept):
    (home := tmp_path / "home").mkdir()
    offline(converse, cli, home)
    assert examples(home / kept).texts == [WHOLE]
