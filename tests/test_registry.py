"""Checks, task sources and kinds of model are found by name, and loaded only where used."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

import benchmaker
from benchmaker import registry
from benchmaker.errors import BadInput
from benchmaker.evidence.check import check
from benchmaker.grading.checks import BaseCheck, Outcome
from benchmaker.grading.grader import Context, GraderFault, combined
from benchmaker.grading.graders import graders_for
from benchmaker.repos.grading import changes_from
from benchmaker.resources import PACKAGE
from benchmaker.runner.rescore import rescore
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.checks import Check
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task
from benchmaker.subjects.base import Answer, Files, Reply, ToolCall
from tests.repo_tasks import calc_task
from tests.scenario import auto_task, query, write_benchmark
from tests.support import program

CONTEXT = Context(Sandboxing())


def test_every_row_names_a_class_of_its_kind():
    assert all(hasattr(registry.load(row), "reply") for row in registry.SUBJECTS.values())
    assert all(issubclass(registry.load(r.target), TaskSource) for r in registry.SOURCES.values())
    assert all(issubclass(registry.load(row), BaseCheck) for row in registry.CHECKS.values())
    assert {name for name in registry.SUBJECTS if registry.traits_of(name).agent} == {
        *registry.AGENTS
    }


def test_a_hosted_prompt_run_loads_only_what_it_uses(tmp_path, server):
    code = (
        "import sys, benchmaker\n"
        "assert len(benchmaker.run(sys.argv[1], out=sys.argv[2])) == 4\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, write_benchmark(tmp_path, server, 1), tmp_path / "run"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    used = {name.split(".")[1] for name in loaded if name.startswith("benchmaker.")} & folders
    core = {"spec", "subjects", "grading", "runner", "table"}
    assert used == core | {"commands", "studies", "evidence", "importers", "analysis", "report"}
    slow = {"matplotlib", "openai", "anthropic", "distributed", "ctranslate2", "papermill", "PIL"}
    assert not slow & set(loaded)


OUTSIDE = """
from benchmaker.grading.text_checks import TextCheck
from benchmaker.registry import Traits
from benchmaker.spec.sources import TaskSource, task_from
from benchmaker.subjects.base import Reply


class EndsWith(TextCheck):
    ending: str

    def score(self, reply):
        return reply.endswith(self.ending), reply


class Quiz(TaskSource):
    def __init__(self, ending):
        self.ending = ending

    def read(self, path, given):
        check = {"name": "mine:EndsWith", "args": {"ending": self.ending}}
        words = path.read_text().split()
        tasks = ({"id": word, "prompt": word, "checks": [check]} for word in words)
        return [task_from(task, path, str(path)) for task in tasks]


class Parrot:
    traits = Traits(concurrency=4, free=True)

    def __init__(self, model):
        self.name = model.served_name

    async def version(self):
        return None

    async def reply(self, request):
        return Reply(self.name + ("!" if request.system else "."))

    async def close(self):
        pass
"""


def outside(folder, *arguments, **fields):
    """Runs Python on a benchmark whose model, tasks and check are all of another package."""
    (folder / "a.quiz").write_text("one two")
    tasks = [{"name": "mine:Quiz", "path": "*.quiz", "args": {"ending": "!"}}]
    arms = {"bare": {}, "loud": {"system": "Shout."}}
    given = {"tasks": tasks, "models": ["mine:Parrot/polly"], "arms": arms, "repeats": 1} | fields
    (folder / "benchmark.yaml").write_text(json.dumps(given))
    env = os.environ | {"PYTHONPATH": str(folder / "code")}
    program = [sys.executable, *arguments]
    return subprocess.run(program, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "code").mkdir()
    (path := tmp_path / "code/mine.py").write_text(OUTSIDE)
    return path


def test_a_check_a_source_and_a_model_may_live_in_another_package(tmp_path, mine):
    done = outside(tmp_path, "-m", "benchmaker", "run", "--out", "run")
    assert done.returncode == 0, done.stderr
    assert benchmaker.load(tmp_path / "run").groupby("arm").score.mean().tolist() == [0, 1]
    mine.write_text(OUTSIDE.replace("endswith", "startswith"))
    again = outside(tmp_path, "-c", "import benchmaker; benchmaker.run('.', 'run')")
    assert "This is version 2" in again.stderr
    assert benchmaker.load(tmp_path / "run").score.max() == 0


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"models": ["nowhere:Parrot/a"]}, "`nowhere:Parrot` cannot be imported"),
        ({"models": ["os:system/a"]}, "`os:system` is no kind of model"),
        ({"tasks": [{"name": "mine:Parrot"}]}, "`mine:Parrot` is no task source"),
        ({"tasks": [{"name": "mine:Quiz", "path": "*.quiz"}]}, "args: Quiz.__init__() missing"),
    ],
)
def test_a_class_that_does_not_fit_is_refused_by_name(tmp_path, mine, fields, said):
    refused = outside(tmp_path, "-m", "benchmaker", "check", ".", **fields)
    assert refused.returncode == 2 and said in refused.stderr, refused.stderr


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
