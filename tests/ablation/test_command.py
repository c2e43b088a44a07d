"""`ablate` through the real runner, against a loopback model."""

import json
import random
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml

import benchmaker
from benchmaker import BadInput, table
from benchmaker.ablation import display, findings, running
from benchmaker.api.ablating import measure_or_find
from benchmaker.studies.study import read_report, study_in
from tests import inline
from tests.mock_server import Raw
from tests.scenario import auto_task, write_benchmark

SECTIONS = {
    "Needed": "Say the magic word.",
    "Twin": "Mind the gap.",
    "Longer twin": "Mind the gap, as has been said at some length.",
    "Harmful": "Be rude.",
    "Idle": "<script>alert(1)</script> Kept in /home/someone/notes.",
}


def model(call):
    system = call.system
    good = "magic word" in system and "Mind the gap" in system and "rude" not in system
    return "right" if good else "wrong"


@pytest.fixture
def path(tmp_path, server):
    server.script = model
    (tmp_path / "mine.md").write_text("".join(f"## {n}\n\n{t}\n\n" for n, t in SECTIONS.items()))
    arms = {"bare": {}, "skill": {"skill": str(tmp_path / "mine.md")}}
    return write_benchmark(tmp_path / "benchmark", server, 8, repeats=3, arms=arms)


def test_it_trims_confirms_publishes_and_pays_once_even_in_another_folder(path, server, tmp_path):
    before, out = (tmp_path / "mine.md").read_text(), tmp_path / "run"
    assert (
        "128 trials with about half"
        in inline.benchmaker("ablate", path, "--out", out, "--dry-run").output
    )
    assert not server.calls and not out.exists()

    done = inline.benchmaker("ablate", path, "--out", out)
    assert done.exit_code == 0, done.output
    summary = json.loads((out / "summary.json").read_text())
    labels = [row["label"] for row in summary["sections"]]
    assert labels[:4] == ["helps", "helps", "helps", "hurts"] != labels[1:]
    trimmed = (out / "trimmed/SKILL.md").read_text()
    assert trimmed == "## Needed\n\nSay the magic word.\n\n## Twin\n\nMind the gap.\n"
    assert summary["trim"]["confirmed"] and "tokens fewer" in done.output
    assert read_report(study_in(out), out).lines[-3] == summary["trim"]["sentence"]
    assert (tmp_path / "mine.md").read_text() == before
    assert "<script>alert" not in (out / "report.html").read_text()
    assert len(server.calls) == 128 + 96

    measure_or_find(path, None, out, arm=None, model=None)
    assert len(server.calls) == 128 + 96
    assert "the whole text" in " ".join(benchmaker.publish(out, to=tmp_path / "site").lines)
    (page,) = (tmp_path / "site").glob("*/*/report.html")
    assert "magic word" in page.read_text() and "someone" not in page.read_text()
    home = page.parent.parent
    assert "shorter, confirmed" in (home / "badge.svg").read_text()
    for listing in (home / "index.html", home / "summary.md", home.parent / "index.html"):
        assert "The trim is confirmed: you can delete “" in listing.read_text()
        assert "On other tasks" not in listing.read_text()
        assert "partial run" not in listing.read_text()

    again = benchmaker.ablate(path, tmp_path / "again", reuse=out)
    assert len(server.calls) == 128 + 96 and again.trim == summary["trim"]
    assert (again.summary["kind"], again.summary["id"] != summary["id"]) == ("ablation", True)
    with pytest.raises(BadInput, match="holds another kind of study"):
        benchmaker.run(path, out)
    with pytest.raises(BadInput, match="no trial there"):  # mixtures are not the whole skill
        benchmaker.run(path, tmp_path / "other", reuse=out / "sections")

    (out / "trimmed/SKILL.md").write_text("My own edit.")
    with pytest.raises(BadInput, match="has been edited"):
        measure_or_find(path, None, out)


def test_one_budget_holds_for_both_runs_and_a_resume_goes_on(path, server, tmp_path):
    settings, out = yaml.safe_load(path.read_text()), tmp_path / "run"

    def with_budget(tokens):
        path.write_text(yaml.safe_dump(settings | {"budget": {"tokens": tokens}}))
        measure_or_find(path, None, out, arm=None, model=None)
        found, fresh = findings.read(out).trials, findings.fresh_trials(out)
        return found.total_tokens.sum(), 0 if fresh is None else fresh.total_tokens.sum()

    spent, _ = with_budget(2000)
    assert not (out / "trimmed").exists()
    each = spent / len(server.calls)
    mixed, fresh = with_budget(int(150 * each))
    assert fresh > 0 and mixed + fresh <= 151.5 * each
    with_budget(10**7)
    assert len(server.calls) == 128 + 96


def test_a_section_cannot_win_by_faults_that_are_retried(path, server, tmp_path, quick_retries):
    draws = random.Random(0)

    def launders(call):
        if draws.random() < 0.5:
            return "right"
        return Raw(500) if "rude" in call.system else "wrong"

    server.script = launders
    measure_or_find(path, None, tmp_path / "run", arm=None, model=None)
    assert findings.read(tmp_path / "run").sections.label[3] == "withheld"


def test_more_repeats_keep_the_budget_and_a_new_key_pays_only_for_a_new_trim(
    path, server, tmp_path
):
    settings, out = yaml.safe_load(path.read_text()), tmp_path / "run"

    def ablated(**changed):
        path.write_text(yaml.safe_dump(settings | changed))
        measure_or_find(path, None, out, arm=None, model=None)
        return pd.concat([findings.read(out).trials, findings.fresh_trials(out)])

    budget = int(1.05 * ablated(repeats=1).total_tokens.sum())
    before = ablated(repeats=2, budget={"tokens": budget})
    assert before.total_tokens.sum() <= budget + before.total_tokens.max()

    ablated(repeats=2)
    before, paid = findings.read(out).trials, len(server.calls)
    tasks = path.with_name("tasks.yaml")
    tasks.write_text(tasks.read_text().replace("right", "wrong"))
    with pytest.raises(BadInput, match="is an ablation"):
        benchmaker.rescore(out)
    ablated(repeats=2)
    assert list(findings.read(out).trials.score) == list(1 - before.score)
    assert len(server.calls) - paid == findings.fresh_trials(out).reused_from.isna().sum()


def findings_of(*models):
    trials = pd.DataFrame({"model": models, "task": "t", "task_identity": "i", "arm": "mixed"})
    parts = pd.DataFrame({name: ["merger.md"] for name in ("section", "file", "text")})
    return findings.Findings(table.conform(trials), parts, {})


def test_publishing_keeps_two_local_models_apart():
    found = findings_of("local//home/me/small", "/home/me/small", "/home/me/large")
    shown = display.public(found, transcripts=True).trials.model
    assert shown.nunique() == 3
    assert not shown.str.contains("home").any()


def test_without_transcripts_no_part_of_the_text_is_named():
    assert "merger" not in display.public(findings_of("m"), transcripts=False).parts.to_json()


def test_the_minutes_of_a_budget_cover_both_runs(path, tmp_path, monkeypatch):
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"budget": {"minutes": 10}}))
    clock = iter([0, 0, 601])  # as it starts, before the first run, and before the second
    monkeypatch.setattr(running, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    measure_or_find(path, None, tmp_path / "run")
    assert (tmp_path / "run/trimmed").exists() and not (tmp_path / "run/ledger.sqlite").exists()


def test_tasks_that_chose_the_trim_are_burned_for_it(path, tmp_path):
    measure_or_find(path, None, tmp_path / "ablation", task=("t0", "t1"))
    (tmp_path / "mine.md").write_text("Say the magic word. Mind the gap.")
    trials = benchmaker.run(path, tmp_path / "run")
    assert set(trials.task[trials.burned.fillna(False)]) == {"t0", "t1"}


@pytest.fixture
def with_one_held_out(path):
    tasks = [auto_task(0), auto_task(1), auto_task(2) | {"split": "held-out", "prompt": "Unseen."}]
    (path.parent / "tasks.yaml").write_text(yaml.safe_dump(tasks))
    return path


def test_a_task_outside_the_split_does_not_run_every_task(with_one_held_out, tmp_path):
    with pytest.raises(BadInput, match="there is no development task"):
        benchmaker.ablate(with_one_held_out, tmp_path, task="t2", split="development", dry_run=True)


def test_a_held_out_task_that_is_named_by_its_prompt_chooses_no_section(
    with_one_held_out, tmp_path
):
    with pytest.raises(BadInput, match="every task is held out"):
        benchmaker.ablate(with_one_held_out, tmp_path, task="Unseen.", dry_run=True)


def test_too_few_trials_for_any_interval_are_said_to_be_so():
    trials = pd.DataFrame({"task": "t", "task_identity": "i", "arm": "mixed", "score": [0, 1] * 4})
    parts = pd.DataFrame({"section": list("abcdefg"), "file": "a.md", "text": "", "tokens": 1})
    (said,) = findings.Findings(table.conform(trials.assign(look=0)), parts, {}).sentences()
    assert said.endswith("so few trials can show no effect of any size.")
