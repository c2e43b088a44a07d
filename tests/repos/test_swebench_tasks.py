import json

import pandas as pd
import pytest
from huggingface_hub import constants

from benchmaker.errors import BadInput
from benchmaker.repos import swebench
from benchmaker.spec.sources import read_source, read_tasks
from benchmaker.spec.validation import Problems
from tests.image_tasks import instance, write_instances

RECIPE = ("image", "eval_script", "log_parser", "eval_type")


def identities(tasks):
    return [(task.id, task.identity, task.key_identity) for task in tasks]


@pytest.fixture
def clean(tmp_path):
    return read_source(write_instances(tmp_path / "clean.jsonl", [instance(1), instance(2)]))


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """The hub's client, offline, with a cache in which our instances stand for the Verified set."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    cached, commit = tmp_path / "hub/datasets--SWE-bench--SWE-bench_Verified", "a" * 40
    (cached / "refs").mkdir(parents=True)
    (cached / "refs/main").write_text(commit)
    (data := cached / "snapshots" / commit / "data").mkdir(parents=True)
    pd.DataFrame([instance(1), instance(2)]).to_parquet(data / "test-00000-of-00001.parquet")
    pd.DataFrame([instance(3)]).to_parquet(data / "dev-00000-of-00001.parquet")


def test_an_instance_is_the_unit_and_the_agent_gets_only_the_issue(clean):
    task = clean[0]
    assert (task.id, task.repository, task.group) == ("acme__calc-1", "acme/calc", None)
    assert task.difficulty == "<15 min fix"
    assert task.messages == (swebench.PROMPT + "add  subtracts.",)
    assert task.key.instance["FAIL_TO_PASS"] == ["tests/test_add.sh"]
    assert "test_add" not in repr(task.workspace)


@pytest.mark.parametrize("name", ["a.parquet", "a.json", "windows.JSONL"])
def test_every_way_of_saving_gives_the_same_tasks(clean, tmp_path, name):
    lists = {"FAIL_TO_PASS": ["tests/test_add.sh"], "PASS_TO_PASS": ["tests/test_neg.sh"]}
    rows = [instance(n, **lists, version="1.0", image_assets=None) for n in (1, 2)]
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(rows, indent=2))
    text = "\r\n\r\n".join(map(json.dumps, rows))
    (tmp_path / "windows.JSONL").write_bytes(text.encode("utf-8-sig"))
    assert identities(read_source(tmp_path / name)) == identities(clean)


def test_the_hubs_set_is_read_by_name(clean, tmp_path):
    tasks = read_tasks(["swebench:Verified"], tmp_path / "benchmark.yaml", problems := Problems())
    assert (identities(tasks), problems) == (identities(clean), [])
    with pytest.raises(BadInput, match="did you mean `verified`"):
        swebench.hub_files("swebench:verfied")
    with pytest.raises(BadInput, match="could not be fetched"):
        swebench.hub_files("swebench:lite")


def test_an_older_copy_is_completed_from_the_official_set_or_refused(clean, tmp_path):
    older = [{k: v for k, v in instance(n).items() if k not in RECIPE} for n in (1, 2, 9)]
    file = tmp_path / "older.jsonl"
    assert identities(read_source(write_instances(file, older[:2]))) == identities(clean)
    with pytest.raises(BadInput, match=r"`acme__calc-9` has no `image`.*add those columns"):
        read_source(write_instances(file, older))


def test_an_older_copy_of_the_multilingual_set_is_completed_too(clean, tmp_path):
    cached = tmp_path / "hub/datasets--SWE-bench--SWE-bench_Verified"
    cached.rename(cached.with_name("datasets--SWE-bench--SWE-bench_Multilingual"))
    older = [{k: v for k, v in instance(n).items() if k not in RECIPE} for n in (1, 2)]
    assert identities(read_source(write_instances(tmp_path / "a.jsonl", older))) == identities(
        clean
    )


def test_the_tests_are_in_the_scorers_identity_and_the_image_in_the_tasks(clean, tmp_path):
    rows = [instance(PASS_TO_PASS="[]"), instance(base_commit="1" * 40)]
    tests, commit = read_source(write_instances(tmp_path / "a.jsonl", rows))
    assert tests.identity == clean[0].identity != commit.identity
    assert commit.key_identity == clean[0].key_identity != tests.key_identity


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (json.dumps(instance(2))[:50], "line 2: broken JSON"),
        ("[]", "row 2: not a JSON object"),
        (json.dumps(instance(2, FAIL_TO_PASS="[]")), "row 2: FAIL_TO_PASS: is empty"),
        (json.dumps(instance(2, PASS_TO_PASS="['a']")), "row 2: PASS_TO_PASS: should be JSON"),
        (json.dumps(instance(2, problem_statement=None)), "row 2: problem_statement: is missing"),
        (json.dumps(instance(2, base_commit="--help")), "row 2: base_commit"),
        (json.dumps(instance(2, image="--privileged")), "row 2: image"),
        (json.dumps(instance(2, image_assets='{"test_patch": [1]}')), "row 2: .*image_assets"),
    ],
)
def test_a_bad_instance_is_named(tmp_path, line, message):
    (file := tmp_path / "a.jsonl").write_text(f"{json.dumps(instance())}\n{line}")
    with pytest.raises(BadInput, match=message):
        read_source(file)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("a.parquet", "PAR1", "cannot be read as a table"), ("a.jsonl", "", "has no rows")],
)
def test_a_file_that_holds_none_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(BadInput, match=message):
        read_source(tmp_path / name)


def test_the_missing_extra_is_named_before_anything_is_spent(clean, monkeypatch):
    monkeypatch.setattr(swebench, "find_spec", lambda name: None)
    with pytest.raises(BadInput, match="`swebench` extra"):
        read_source(clean[0].path)
