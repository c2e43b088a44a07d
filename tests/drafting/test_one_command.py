"""`run SKILL`, and the skill that teaches it to an agent."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import benchmaker
from benchmaker import api
from benchmaker.runner.progress import spent_in
from tests.drafting.scripted import CARRY, RULE, asked, cast, model, step_of, total_in, write_skill
from tests.evidence.authoring import cli, done
from tests.support import ROOT


def verdicts(run="runs/sums"):
    rows = benchmaker.uplift(benchmaker.load(run)).comparisons
    return dict(zip(rows.metric, zip(rows.fixed_verdict, rows.verdict, strict=True), strict=True))


def test_arbitrary_rules_help_adherence_and_never_the_score(server, tmp_path):
    def subject(call):
        return f"{total_in(call.said[0])}{' florin' if RULE in call.system else ''}"

    server.script = cast(subject=subject)
    said = done("run", write_skill(tmp_path), "--model", model(server))
    assert verdicts() == {"score": ("ceiling", "ceiling"), "adherence": ("helps", "helps")}
    page = Path("runs/sums/report.html").read_text()
    for shown in (said, page):
        assert "at doing the job (score)" in shown and "at keeping the rules (adherence)" in shown
        assert "drafted 24 of the 24 tasks, 24 from the skill" in shown
    gate = benchmaker.gate("runs/sums")
    assert not gate and "(adherence) does not decide this gate" in repr(gate)
    assert "This gate rests on adherence" in repr(
        benchmaker.gate("runs/sums", metric="adherence").require()
    )
    advice = repr(api.overview("runs/sums", "overview"))
    assert "undecided" in advice and "keep it only if its rules are the point" in advice


def test_the_agents_skill_goes_through_the_loop(server, tmp_path):
    text = (ROOT / "skills/benchmaker/SKILL.md").read_text()
    folder, values = write_skill(tmp_path), {"SKILL": "skills/sums", "ID": model(server), "USD": 5}
    plan, first, failures, again, gate = (
        [values.get(word, word.replace("NAME", "sums")) for word in shlex.split(line)[1:]]
        for line in re.findall(r"```sh\n *(benchmaker .*)\n", text)
    )
    assert re.search(r"drafts 24 tasks.*about \$", done(*plan))
    assert not server.calls and not Path("benchmarks").exists()
    assert re.search(r"In all, this has cost \$.*for drafting", done(*first))
    assert cli(*gate).status == 1
    shown = done(*failures)
    assert "includes_phrases" in shown and "held-out-" not in shown

    write_skill(tmp_path, body=f"{CARRY} {RULE}")
    server.calls.clear()
    said = done(*again)
    assert "version 2 is better than version 1" in said and "at keeping the rules" in said
    assert {step_of(call) for call in server.calls} == {"subject", "judge"}
    assert len(asked(server, "subject")) == 72
    assert "held-out" in done(*gate)

    write_skill(tmp_path)
    server.calls.clear()
    done("run", folder / "SKILL.md")
    assert not server.calls


def test_a_failed_draft_says_that_it_is_replayed_and_how_to_try_afresh(server, tmp_path):
    server.script = cast(lambda _: {"unfit": "It is no sum."})
    command = "run", write_skill(tmp_path), "--model", model(server)
    first, calls = cli(*command), len(server.calls)
    again = cli(*command)
    assert (first.status, again.status, len(server.calls)) == (1, 1, calls)
    assert "saved replies" in again.text and "saved replies" not in first.text
    shutil.rmtree(re.search(r"afresh, delete (\S+)", again.text)[1])
    assert "saved replies" not in cli(*command).text and len(server.calls) == 2 * calls


def test_drafting_and_running_share_one_budget(server, tmp_path):
    dear = json.loads(model(server)) | {"prices": {"input": 0, "output": 1000}}
    for _ in range(2):
        ended = cli("run", write_skill(tmp_path), "--model", json.dumps(dear), "--budget", 0.7)
        paid = [spent_in(Path("runs", name)) for name in ("sums-draft", "sums")]
        assert ended.status in (2, 3) and paid[0] > 0.5 and sum(paid) <= 0.7 + 1e-9


def test_its_own_evals_are_taken_and_the_run_stays_out_of_the_skill(server, tmp_path, monkeypatch):
    (evals := write_skill(tmp_path) / "evals").mkdir()
    cases = [{"prompt": "Add 1 and 2.", "expectations": ["It ends with florin."]}]
    (evals / "evals.json").write_text(json.dumps(cases))
    monkeypatch.chdir(evals.parent)
    assert "The skill's own evals gave 1 of the 1 task" in done(
        "run", ".", "--model", model(server)
    )
    assert {step_of(call) for call in server.calls} == {"subject", "sort", "judge"}
    assert sorted(path.name for path in Path().iterdir()) == ["SKILL.md", "evals"]


def test_what_it_cannot_do_is_refused_before_any_call(server, tmp_path):
    with pytest.raises(benchmaker.BadInput, match="name a model with --model"):
        benchmaker.run(write_skill(tmp_path))
    done("init", "skills/sums", "--model", model(server))
    twin = write_skill(tmp_path / "elsewhere")
    assert "measures something other" in cli("run", twin, "--model", model(server)).text
    broken = {"id": "a", "prompt": "Hi?", "checks": [{"name": "word_count", "args": {"min": 1}}]}
    Path("benchmarks/sums/tasks/example.yaml").write_text(json.dumps(broken))
    ended = cli("run", "skills/sums")
    assert ended.status == 1 and "garbage gets full credit" in ended.text and not server.calls
