"""Edit something and run again: what is paid for, what is kept, and what is said."""

import json
import os
import shutil
import signal
import time

import pytest

import benchmaker
from benchmaker import BadInput, api, table
from benchmaker.ablation.running import run_both
from benchmaker.options import Options, UpliftOptions
from benchmaker.runner import versions
from benchmaker.runner.ledger import reading
from benchmaker.studies.study import study_of
from benchmaker.studies.uplift import run_benchmark
from tests import inline
from tests.cli.kernels import warm_for_batches
from tests.mock_server import completion
from tests.repo_tasks import write
from tests.scenario import SKILL, auto_task, query, served, skill_helps, write_benchmark
from tests.triggering import test_runs as triggers

TASKS, REPEATS = 6, 5
ARM = TASKS * REPEATS


class Loop:
    """A benchmark that has been run once."""

    def __init__(self, folder, server):
        self.folder, self.server, self.run = folder, server, folder / "run"
        self.tasks = [auto_task(number) for number in range(TASKS)]
        self.again()

    def again(self, skill=None, options=None, **fields):
        """The number of calls that it took."""
        if skill:
            (self.folder / "skill.md").write_text(skill)
        fields = {"repeats": REPEATS} | fields
        self.path = write_benchmark(self.folder, self.server, self.tasks, **fields)
        before = len(self.server.calls)
        run_benchmark(self.path, self.run, UpliftOptions(**options or {}))
        return len(self.server.calls) - before

    @property
    def trials(self):
        return benchmaker.load(self.run)

    @property
    def since(self):
        with reading(self.run) as ledger:
            return ledger.get("since")

    @property
    def said(self):
        return "\n".join(self.since["lines"])


@pytest.fixture
def loop(tmp_path, server):
    return Loop(tmp_path, server)


def scores(run):
    return benchmaker.load(run).groupby("arm").score.mean().to_dict()


def test_an_edited_skill_costs_its_own_arm_and_is_set_against_the_last(loop):
    assert loop.again("Say something else.") == ARM
    assert [step["word"] for step in table.about(loop.trials)["since"]["steps"]] == ["worse"]
    assert "broke: t0, t1" in loop.said
    assert f"It reused {ARM} of {2 * ARM} answers, under a day old." in loop.said
    assert scores(f"{loop.run}@1") == {"bare": 0, "skill": 1}
    assert scores(f"{loop.run}@2") == scores(loop.run) == {"bare": 0, "skill": 0}


def test_an_undone_edit_costs_nothing(loop):
    loop.again("Say something else.")
    assert loop.again(SKILL) == 0
    assert loop.since["version"] == 3 and loop.since["steps"][0]["word"] == "better"


def test_no_edit_makes_no_version(loop):
    assert loop.again() == 0 and versions.latest_in(loop.run) == 1
    with pytest.raises(BadInput, match="has no version 2; it has only version 1"):
        benchmaker.load(f"{loop.run}@2")


def test_a_label_a_name_and_a_mended_check_cost_nothing(loop):
    loop.tasks[0] |= {"category": "sums", "id": "renamed"}
    loop.tasks[1]["checks"][0]["args"]["answer"] = "wrong"
    assert loop.again() == 0
    assert loop.trials.query("task == 't1' and arm == 'bare'").score.tolist() == [1] * REPEATS
    assert scores(f"{loop.run}@1") == {"bare": 0, "skill": 1}
    assert "scorer was revised" in " ".join(benchmaker.uplift(loop.trials).caveats)


def test_a_new_or_reworded_task_costs_that_task(loop):
    loop.tasks.append(auto_task(99))
    assert loop.again() == 2 * REPEATS
    assert "has the answers of version 1" in loop.said and "1 task added" in loop.said
    loop.tasks[0]["prompt"] = "Another question?"
    assert loop.again() == 2 * REPEATS


def test_an_edited_skill_is_judged_again_only_where_its_answer_changed(tmp_path, server):
    def script(call):
        if call.body["model"] == "judge":
            return {"reason": "So.", "holds": True}
        return f"{skill_helps(call)} for {call.said[0]}"

    server.script = script
    tasks = [{"id": f"t{n}", "prompt": f"Write {n}.", "statements": ["Is kind."]} for n in range(3)]
    path = write_benchmark(tmp_path, server, tasks, judge=served(server, "judge"))
    benchmaker.run(path, tmp_path / "run")
    (tmp_path / "skill.md").write_text("Other words.")
    del server.calls[:]
    assert benchmaker.run(path, tmp_path / "run").score.count() == 12
    assert (
        [call.body["model"] for call in server.calls].count("judge") == len(server.calls) / 2 == 6
    )


def test_every_command_takes_a_version(loop, tmp_path):
    loop.again("Say something else.")
    first = f"{loop.run}@1"
    assert "| right" in repr(benchmaker.show(first, "t0"))
    assert "| right" not in repr(benchmaker.show(loop.run, "t0"))
    assert benchmaker.gate(first) and not benchmaker.gate(loop.run, against=first)
    assert "run is worse than run@1" in repr(api.compare(first, loop.run, out=tmp_path / "both"))
    assert len(set(benchmaker.publish([first, loop.run], to=tmp_path / "site").published)) == 2
    assert benchmaker.explore(first)
    for version in (first, loop.run / "versions/1"):
        with pytest.raises(BadInput, match="is one version of a run"):
            benchmaker.run(loop.path, version)


def test_the_command_and_its_report_begin_with_the_comparison(loop):
    inline.benchmaker("run", loop.path, "--out", loop.run)
    first = (loop.run / "report.html").read_bytes()
    (loop.folder / "skill.md").write_text("Say something else.")
    said = inline.benchmaker("run", loop.path, "--out", loop.run).stdout
    assert said.startswith("skill on openai/mock: worse.")
    page = (loop.run / "report.html").read_text()
    assert page.index("version 2 is worse than version 1") < page.index(
        "On other tasks like them, "
    )
    assert (loop.run / "versions/1/report.html").read_bytes() == first


def test_fresh_measures_all_again_and_is_counted(loop):
    assert loop.again(options={"fresh": True}) == 2 * ARM
    assert loop.again(options={"fresh": True}) == 2 * ARM
    assert "measured afresh 2 times" in " ".join(benchmaker.uplift(loop.trials).caveats)
    assert loop.again() == 0


def test_a_baseline_that_is_over_thirty_days_old_is_measured_again(loop):
    query(loop.run, "UPDATE trials SET finished = '2020-01-01T00:00:00+00:00'")
    assert loop.again() == 0
    assert loop.again(f"{SKILL} Please.") == 2 * ARM
    assert "over 30 days old" in loop.said


def test_a_baseline_from_another_model_of_that_name_is_measured_again(tmp_path, server):
    server.script = lambda call: completion(skill_helps(call), model="mock-june")
    loop = Loop(tmp_path, server)
    server.script = lambda call: completion("right", model="mock-july")
    assert loop.again(f"{SKILL} Please.") == 2 * ARM
    assert scores(loop.run) == {"bare": 1, "skill": 1}
    assert "another model now answers to that name" in loop.said


def test_a_frozen_benchmark_that_is_edited_loses_its_stage(loop):
    for task in loop.tasks:
        task["controls"] = [{"kind": "reference", "answer": "right"}]
    loop.again()
    benchmaker.freeze(loop.path).require()
    loop.again()
    gates = table.about(loop.trials)["evidence"]["gates"]
    loop.tasks[0]["prompt"] = "Another question?"
    loop.again()
    now = table.about(loop.trials)["evidence"]["gates"]
    assert sum(gate["met"] is True for gate in now) < sum(g["met"] is True for g in gates)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_moment_loses_no_version(loop):
    began = time.monotonic()
    loop.again("Edit 0.")
    usual = time.monotonic() - began
    for edit in range(1, 13):
        (loop.folder / "skill.md").write_text(f"Edit {edit}.")
        if not (child := os.fork()):
            try:
                benchmaker.run(loop.path, loop.run)
            finally:
                os._exit(0)
        time.sleep(usual * edit / 16)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        loop.again()
    assert versions.latest_in(loop.run) == 14
    kept = [benchmaker.load(f"{loop.run}@{number}") for number in range(1, 15)]
    assert [one.score.count() for one in kept] == [2 * ARM] * 14
    assert len({one.condition_identity[one.arm == "skill"].iloc[0] for one in kept}) == 14


def test_a_version_whose_copy_was_made_but_never_begun_is_not_there_twice(loop):
    versions.keep(loop.run)
    assert versions.earlier_in(loop.run) == {}
    loop.again("Say something else.")
    assert list(versions.earlier_in(loop.run)) == [1]


def test_earlier_versions_can_be_deleted_and_the_run_moved(loop, tmp_path):
    loop.again("Say something else.")
    shutil.rmtree(loop.run / "versions/1")
    loop.run = loop.run.rename(tmp_path / "moved")
    assert loop.again(SKILL) == ARM and loop.since["previous"] == 2


def test_a_benchmark_that_ran_alone_keeps_its_folder_among_others(tmp_path, server, monkeypatch):
    warm_for_batches(monkeypatch)
    a, b = (write_benchmark(tmp_path / name, server).parent for name in "ab")
    for paths in ([a], [a, b]):
        assert inline.benchmaker("run", *paths, "--out", tmp_path / "out").exit_code == 0
    benchmaker.run(a, tmp_path / "out")
    assert len(server.calls) == 2 * 16


# Subjects and checks that no hash can see into.


def test_a_function_is_measured_afresh_unless_it_has_a_version(tmp_path):
    settings, calls = {"word": "right"}, []

    def harness(messages):
        calls.append(messages)
        return settings["word"]

    def mean(**model):
        del calls[:]
        model = {"function": harness, **model}
        return benchmaker.run(path, tmp_path / "run", model=model).score.mean(), len(calls)

    path = write_benchmark(tmp_path)
    assert mean() == (1, 16)
    settings["word"] = "wrong"
    assert mean() == (0, 16)
    assert [mean(version="1"), mean(version="1")] == [(0, 16), (0, 0)]
    settings["word"] = "right"
    assert mean(version="2") == (1, 16)


def test_a_functions_unfinished_run_resumes(tmp_path):
    calls = []
    path = write_benchmark(tmp_path)

    def harness(messages):
        calls.append(messages)
        return benchmaker.subjects.base.Reply("right", cost_usd=1)

    trials = benchmaker.run(path, tmp_path / "run", model=harness, concurrency=1)
    assert trials.score.count() == 10  # the default limit
    trials = benchmaker.run(path, tmp_path / "run", model=harness, concurrency=1)
    assert trials.score.count() == len(calls) == 16


def test_what_a_check_reads_counts(loop):
    code = f"def same(answer):\n    return answer.text == open({str(loop.folder / 'key')!r}).read()"
    write(loop.folder, {"own.py": code, "key": "right"})
    for task in loop.tasks:
        task["checks"] = [{"name": "python", "args": {"function": "own.py:same"}}]
    assert loop.again() == 0 and scores(loop.run) == {"bare": 0, "skill": 1}
    assert loop.again() == 0 and versions.latest_in(loop.run) == 2
    (loop.folder / "key").write_text("wrong")
    assert loop.again() == 0 and scores(loop.run) == {"bare": 1, "skill": 0}
    (loop.folder / "key").write_text("right")
    loop.again(f"{SKILL} Please.")
    assert "cannot be set against version 3" in loop.said


def test_a_dict_keeps_its_folder_through_edits(tmp_path, server, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tasks = str(write_benchmark(tmp_path, tasks=TASKS).with_name("tasks.yaml"))
    for system in ("Be kind.", SKILL):
        arms = {"bare": {}, "skill": {"system": system}}
        benchmaker.run({"tasks": tasks, "arms": arms}, model=served(server))
    assert (
        len(server.calls) == 3 * ARM
        and len(list(tmp_path.glob("runs/python/*/ledger.sqlite"))) == 1
    )
    assert "version 2 is better than version 1" in capsys.readouterr().err


# The other kinds of study.


def test_an_edited_description_is_set_against_the_last(tmp_path, server):
    server.script = triggers.by_words
    queries = {query: name for query, name in triggers.QUERIES.items() if "poem" not in query}
    skills, asked, out = tmp_path / "skills", tmp_path / "queries.json", tmp_path / "run"
    options = {"model": served(server), "repeats": 5}
    triggers.lay(tmp_path, queries, sheet="other", chart="plot")
    study_of("triggers").measure({"skills": [skills], "queries": [asked]}, out, Options(**options))
    triggers.lay(tmp_path, queries, sheet="sum pivot", chart="plot")
    report = api.triggers(skills, queries=asked, out=out, **options)
    assert "version 2 is better than version 1" in report.lines[0]
    assert "sum column 0" in repr(benchmaker.show(f"{out}@1", failures=True))


def test_an_edited_skill_is_ablated_anew_and_the_last_is_kept(tmp_path, server):
    out, path = tmp_path / "run", write_benchmark(tmp_path, server, 10, repeats=2)
    texts = [f"# S\n\n## One\n{SKILL}\n\n## Two\nNo.\n", f"# S\n\n## One\nNo.\n\n## Two\n{SKILL}\n"]
    (tmp_path / "skill.md").write_text(texts[0])
    run_both(path, out, None, Options())
    for text in reversed(texts):
        (tmp_path / "skill.md").write_text(text)
        del server.calls[:]
        report = api.ablate(path, out=out)
    assert not server.calls and "This is version 3" in repr(report)
    kept = [json.loads((run / "ablation.json").read_text()) for run in (out / "versions/2", out)]
    assert [one["trim"]["kept"] for one in kept] == [[1], [0]]
    assert benchmaker.gate(f"{out}@2") and benchmaker.gate(out)
