"""`benchmaker triggers` against a scripted model that loads a skill whose words a query holds."""

import json
import re

import pytest

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.options import Options
from benchmaker.triggering import tables
from benchmaker.triggering.findings import Findings
from benchmaker.triggering.running import plan_queries, run_queries
from tests import inline
from tests.agents.scripted_api import offline, serving, settings
from tests.batch_server import BatchServer
from tests.mock_server import MockServer, Raw, completion
from tests.repo_tasks import write
from tests.scenario import served
from tests.tool_calls import calling, skill
from tests.triggering.test_queries import main

QUERIES = {
    **{f"sum column {n}": "sheet" for n in range(6)},
    **{f"pivot table {n}": "sheet" for n in range(2)},
    **{f"plot column {n}": "chart" for n in range(4)},
    "=sum up <b>this</b> poem": "",
    "hello": "",
}


def by_words(call):
    listed = re.findall(r"^- (\S+): (.*)", call.system, re.M)
    fits = [name for name, words in listed if any(w in call.said[0] for w in words.split())]
    return calling(call, skill(fits[0])) if fits else "Here is my answer."


def lay(folder, queries=QUERIES, **descriptions):
    rows = [{"query": query, "skill": name} for query, name in queries.items()]
    skills = {f"skills/{name}/SKILL.md": main(name, text) for name, text in descriptions.items()}
    return write(folder, skills | {"queries.json": json.dumps(rows)})


def measure(folder, model, *more, out="run", repeats=2, **others):
    paths = [folder / name for name in ("skills", *more)]
    options = Options(model=model, repeats=repeats, patience=1, **others)
    run_queries(plan_queries(paths, [folder / "queries.json"], options), folder / out, options)
    return Findings(tables.read(folder / out))


@pytest.fixture
def server():
    with MockServer(by_words) as serving_:
        yield serving_


@pytest.mark.parametrize("kind", ["openai", "anthropic", "agent"])
def test_each_trial_is_one_short_call_that_is_paid_for_once(tmp_path, server, kind):
    model = served(server, agent=kind == "agent")
    model |= {"id": "anthropic/mock", "base_url": server.address} if kind == "anthropic" else {}
    measure(lay(tmp_path, sheet="sum", chart="plot table"), model)
    found = measure(tmp_path, model)
    assert len(server.calls) == 2 * len(QUERIES)
    assert {call.body["max_tokens"] for call in server.calls} == {512}
    rates = found.rates.set_index("skill")
    assert rates.recall.to_dict() == {"chart": 1, "sheet": 6 / 8}
    assert rates.precision.to_dict() == pytest.approx({"chart": 4 / 6, "sheet": 6 / 7})
    assert rates.recall_low["chart"] < 0.7  # four queries, however often each is repeated
    assert found.confusion.set_index(["meant_for", "fired"]).trials.to_dict() == {
        ("(none)", "(none)"): 2,
        ("(none)", "sheet"): 2,
        ("chart", "chart"): 8,
        ("sheet", "chart"): 4,
        ("sheet", "sheet"): 12,
    }
    missed = found.mistakes[found.mistakes.kind == "missed"]
    assert set(missed["query"]) == {"pivot table 0", "pivot table 1"} and {*missed.other} == {
        "chart"
    }


def test_a_mended_label_is_graded_again_for_nothing_and_is_disclosed(tmp_path, server):
    measure(lay(tmp_path, sheet="sum", chart="plot table"), served(server))
    mended = QUERIES | {"pivot table 0": "chart", "pivot table 1": "chart"}
    found = measure(lay(tmp_path, mended), served(server))
    assert len(server.calls) == 2 * len(QUERIES)
    assert set(found.rates.recall) == {1} and found.run.trials.score.sum() == 26
    assert "The scorer was revised after results were seen." in found.caveats


def test_a_model_cut_off_while_it_thinks_has_not_missed(tmp_path):
    def script(call):
        text = "A long answer. " * 9 if "sum" in call.said[0] else "<think>Well"
        return completion(text, "length")

    with MockServer(script) as server:
        found = measure(lay(tmp_path, sheet="sum"), served(server))
    assert found.rates.undecided.item() == 6 and found.rates.recall.isna().all()
    assert "for 6 of 20 trials" in found.caveats[0] and "`max_tokens`" in found.caveats[0]


def test_firing_on_everything_is_no_better_than_never_firing(tmp_path, server):
    queries = {f"query {n}": "sheet" if n > 2 else "" for n in range(24)}
    write(lay(tmp_path, queries, sheet="nothing"), {"new.md": main("sheet", "query")})
    row = measure(tmp_path, served(server), "new.md").comparison.comparisons.iloc[0]
    assert row.uplift == pytest.approx(0)
    assert "helps" not in (row.verdict, row.fixed_verdict)


def test_versions_are_not_compared_where_always_firing_would_win(tmp_path, server):
    write(lay(tmp_path, {"sum": "sheet"}, sheet="nothing"), {"new.md": main("sheet", "sum")})
    with pytest.raises(BadInput, match="queries that should not"):
        measure(tmp_path, served(server), "new.md")


def test_the_gate(tmp_path, server):
    queries = {
        f"{word} {n}": "sheet" * (word == "sum") for word in ("sum", "hi") for n in range(12)
    }
    measure(lay(tmp_path, queries, sheet="sum"), served(server), out="good")
    measure(lay(tmp_path, queries, sheet="sum hi"), served(server), out="greedy")
    good, greedy = tmp_path / "good", tmp_path / "greedy"
    assert benchmaker.gate(good) and not benchmaker.gate(greedy)
    assert benchmaker.gate(greedy, min_recall=0.7) and not benchmaker.gate(
        greedy, min_precision=0.7
    )
    assert not benchmaker.gate(good, min_recall=0.95)  # twelve queries cannot show that much
    assert benchmaker.gate(good, against=greedy)
    assert "is worse than the earlier run" in repr(benchmaker.gate(greedy, against=good))


def test_the_command_compares_versions_and_its_report_is_published(tmp_path, server):
    write(lay(tmp_path, sheet="nothing", chart="plot"), {"new.md": main("sheet", "sum pivot")})
    run, site = tmp_path / "run", tmp_path / "site"
    said = inline.benchmaker(
        *("triggers", tmp_path / "skills", tmp_path / "new.md", "--out", run),
        *("--queries", tmp_path / "queries.json", "--model", json.dumps(served(server))),
    )
    summary = json.loads((run / "summary.json").read_text())
    assert said.exit_code == 0 and summary["comparisons"][0]["arm"] == "v2"
    recalls = {(row["arm"], row["skill"]): row["recall"] for row in summary["triggers"]}
    assert recalls["v1", "sheet"] == 0 and recalls["v2", "sheet"] == 1
    [copy] = benchmaker.publish(run, to=site).published
    for page in (run / "report.html", copy / "report.html"):
        assert "=sum up &lt;b&gt;this" in page.read_text()
    assert "'=sum up" in (copy / "triggers.csv").read_text()
    assert "lowest trigger recall" in (copy / "badge.svg").read_text()
    assert not [p for p in site.rglob("*.*") if str(tmp_path) in p.read_text()]
    assert benchmaker.gate(run, against=copy)
    assert not benchmaker.gate(run, against=copy, arm="v1")
    queries, skills = tmp_path / "queries.json", tmp_path / "skills"
    benchmaker.triggers(skills, queries=queries, model=served(server), out=tmp_path / "undone")
    benchmaker.publish([run, tmp_path / "undone"], to=site, transcripts=False, name="sheets")
    assert "is worse than run 1" in (site / "index.html").read_text()
    assert not [p for p in site.rglob("*.*") if "poem" in p.read_text()]


def with_a_cli(cli, steps, folder):
    """For each query: what fired, the tokens counted, the requests and the transcript."""
    lay(folder, dict.fromkeys(steps, "sheet"), sheet="Sums columns.", chart="Plots.")
    scripts = {query: [step, ("say", "The task is done.")] for query, step in steps.items()}
    with serving(scripts) as server:
        run = measure(folder, settings(cli, server), repeats=1, concurrency=1).run
    found, fired = [], run.decisions[run.decisions.fired]
    for query in steps:
        trial = run.trials.set_index("prompt").loc[query]
        sent = [body for _, body in server.requests if query in json.dumps(body)]
        skills = list(fired.skill[fired["query"] == query])
        found.append((skills, trial.output_tokens, sent, trial.transcript))
    assert sum(len(sent) for _, _, sent, _ in found) == len(server.requests)
    return found


@pytest.mark.parametrize("cli", ["claude", "codex", "gemini", "copilot", "opencode"])
def test_the_real_agents_stop_at_their_decision(tmp_path, cli):
    steps = {"Sum column A": ("skill", "chart"), "Sum column B": ("say", "4")}
    steps["Use $sheet"] = "shell", "echo $((6 * 7))0"
    found = offline(with_a_cli, cli, steps, tmp_path)
    assert [fired for fired, *_ in found] == [["chart"], [], ["sheet"] * (cli == "codex")]
    for _, tokens, (request, *further), transcript in found:
        assert "420" not in str(transcript)
        if cli in ("claude", "codex"):
            assert (tokens, further) == (10, [])
        else:  # it is cancelled, which may come too late for a second call, or for its count
            assert len(further) <= 1 and not (tokens < 10 or tokens > 10 + 10 * len(further))
        assert "Sums columns." in json.dumps(request) and "tokens left in" not in json.dumps(
            request
        )


def test_a_call_that_cannot_be_read_is_no_miss(tmp_path, server):
    tried = {"code": "tool_use_failed", "failed_generation": '<function=Skill>{"skill": "sheet"'}
    lost = completion(None, "function_call_filter: MALFORMED_FUNCTION_CALL")
    server.script = lambda call: Raw(400, {"error": tried}) if "sum" in call.said[0] else lost
    found = measure(lay(tmp_path, {"sum": "sheet", "pivot": "sheet"}, sheet="sum"), served(server))
    assert sorted(found.run.trials.score.fillna(-1)) == [-1, -1, 1, 1]


def test_decisions_can_be_made_in_a_batch(tmp_path):
    lay(tmp_path, sheet="sum pivot", chart="plot")
    with BatchServer(by_words) as server:
        given = {"queries": tmp_path / "queries.json", "model": served(server), "repeats": 1}
        done = benchmaker.triggers(tmp_path / "skills", out=tmp_path / "run", batch=True, **given)
    assert done and done.findings.rates.recall.tolist() == [1, 1]
    assert [len(batch.requests) for batch in server.batches] == [len(QUERIES)]
