"""The core finds its parts by name, and loads only those that a run uses."""

import asyncio
import json
import subprocess
import sys

import pytest

import benchmaker
from benchmaker import registry
from benchmaker.errors import BadInput
from benchmaker.evidence.checking.check import check
from benchmaker.grading.checks import BaseCheck, Outcome
from benchmaker.grading.grade import GraderFault, combined
from benchmaker.grading.grader import Context, Grader, graders_for
from benchmaker.repos.grading import changes_from
from benchmaker.reruns.rescore import rescore
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.checks import Check
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.subjects.answer import Answer, Files, ToolCall
from benchmaker.subjects.base import Reply
from tests.repo_tasks import calc_task
from tests.scenario import auto_task, query, write_benchmark
from tests.support import program

CONTEXT = Context(Sandboxing())


def test_every_row_names_a_class_of_its_kind():
    assert all(hasattr(registry.load(row.target), "reply") for row in registry.SUBJECTS.values())
    assert all(issubclass(registry.load(r.target), TaskSource) for r in registry.SOURCES.values())
    assert all(issubclass(registry.load(row), Grader) for row in registry.GRADERS.values())
    assert all(issubclass(registry.load(row), BaseCheck) for row in registry.CHECKS.values())


def test_every_other_name_leads_to_something_that_can_be_called():
    alone = [value for name, value in vars(registry).items() if name.isupper()]
    targets = [*registry.WORK.values(), *registry.ARMS.values()]
    targets += [value for value in alone if isinstance(value, str)]
    assert registry.DRY_RUN in targets
    assert all(callable(registry.load(target)) for target in targets)


def test_a_hosted_prompt_run_loads_no_part(tmp_path, server):
    code = (
        "import sys, benchmaker\n"
        "assert len(benchmaker.run(sys.argv[1], out=sys.argv[2])) == 4\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, write_benchmark(tmp_path, server, 1), tmp_path / "run"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "benchmaker.subjects.chat_completions" in loaded
    parts = tuple(f"benchmaker.{part}" for part in ("agents", "repos", "cluster", "local"))
    assert [name for name in loaded if name.startswith((*parts, "benchmaker.functions"))] == []


@pytest.fixture
def answers(monkeypatch):
    """What the check `spy` has been given."""
    seen = []

    class Spy(BaseCheck):
        async def grade(self, answer, context):
            seen.append(answer)
            return Outcome(bool(answer.tool_calls))

    monkeypatch.setitem(registry.CHECKS, "spy", "registry:Spy")
    monkeypatch.setattr(registry, "Spy", Spy, raising=False)
    yield seen
    registry.load.cache_clear()


def spied(folder, **fields):
    task = auto_task(0, checks=[{"name": "spy"}], turns=["And then?"])
    return write_benchmark(folder, tasks=[task], repeats=1, **fields)


def test_a_check_gets_an_agents_files_and_calls_again_in_a_rescore(tmp_path, answers, monkeypatch):
    program("bwrap")
    monkeypatch.setenv("MY_KEY", "made-up-key-0123456789")
    used = {
        "tool_calls": [{"name": "Bash", "input": {"command": "echo $MY_KEY"}}],
        "skills_loaded": ["skill", "another"],
    }
    script = f'echo 1 >> made; cat > "$BENCHMAKER_USAGE" <<END\n{json.dumps(used)}\nEND'
    model = {"id": "command/a", "command": ["sh", "-c", script], "api_key_env": "MY_KEY"}
    (tmp_path / "skill").mkdir()
    (tmp_path / "skill/SKILL.md").write_text("---\nname: skill\ndescription: Helps.\n---\nHelp.")
    arms = {"bare": {}, "skill": {"skill": "skill", "delivery": "discovered"}}
    path = spied(tmp_path, models=[model], arms=arms)
    trials = benchmaker.run(path, out=tmp_path / "run")
    assert trials.score.tolist() == [1, 1]  # although it said nothing
    assert trials.set_index("arm").activated["skill"]
    first = sorted((one for one in answers if one.tool_calls), key=lambda one: one.skills_loaded)
    assert [one.skills_loaded for one in first] == [(), ("skill",)]
    assert [call.name for call in first[0].tool_calls] == ["Bash", "Bash"]  # one in each turn
    assert "made-up-key" not in str(query(tmp_path / "run", "SELECT * FROM attempts"))
    assert "+1\n+1" in first[0].files.diff

    answers.clear()
    asyncio.run(rescore(tmp_path / "run", read_benchmark(path), 1))
    assert sorted(answers, key=lambda one: one.skills_loaded) == first
    assert query(tmp_path / "run", "SELECT count(*) FROM attempts") == [(4,)]


def test_a_function_may_report_calls_that_are_not_plain_json(tmp_path, answers):
    def model(messages):
        return Reply("Done.", tool_calls=[{"name": "add", "input": {"a": {1}, "b": float("nan")}}])

    benchmaker.run(spied(tmp_path), out=tmp_path / "run", model=model)
    assert answers[-1].tool_calls[0] == ToolCall("add", {"a": "{1}", "b": "nan"})
    assert answers[-1].skills_loaded is None


def test_checks_are_graded_beside_a_repos_tests(tmp_path):
    program("bwrap")
    asked = Check(name="includes_phrases", args={"phrases": "fixed"})
    task = calc_task(tmp_path).model_copy(update={"checks": (asked,)})
    answer = Answer("No comment.", Files(changes_from(task, task.key.solution)))
    grade = combined([asyncio.run(one.grade(answer, CONTEXT)) for one in graders_for(task)])
    assert (grade.score, grade.regressions, grade.tampered) == (0.5, 0, False)


def test_a_slow_pattern_holds_up_no_other_trial():
    slow = Check(name="regex_answer", args={"pattern": r"^(a|a|aa)+\1$"})
    (grader,) = graders_for(Task(id="t", prompt="Say it.", checks=[slow]))

    async def turns_meanwhile():
        grading, turns = asyncio.create_task(grader.grade(Answer("a" * 80 + "!"), CONTEXT)), 0
        while not grading.done():
            turns += 1
            await asyncio.sleep(0.01)
        assert isinstance(grading.exception(), GraderFault)
        return turns

    assert asyncio.run(turns_meanwhile()) > 5


def test_a_tasks_source_is_the_users_own(tmp_path):
    benchmark = read_benchmark(write_benchmark(tmp_path, tasks=[auto_task(0, source="GSM8K")]))
    (task,) = benchmark.tasks
    assert (task.source, task.path) == ("GSM8K", tmp_path / "tasks.yaml")
    assert task.path.resolve() in benchmark.sandbox.private
    assert not check(benchmark).failures


@pytest.mark.parametrize("name", ["key", "path", "workspace", "attachments", "attachment", "zzz"])
def test_internal_fields_are_neither_taken_nor_offered(tmp_path, name):
    with pytest.raises(BadInput, match=f"{name}: unknown key; ") as refusal:
        read_benchmark(write_benchmark(tmp_path, tasks=[auto_task(0, **{name: 42})]))
    offered = str(refusal.value).partition("unknown key")[2]
    assert not any(one in offered for one in ("attachments", "workspace", "key", "path"))
