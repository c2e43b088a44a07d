"""Checks on files and tool calls, and what any check may have."""

import pytest

from benchmaker.errors import BadInput
from benchmaker.grading.grader import GraderFault
from benchmaker.spec.benchmark import read_benchmark
from tests.work.support import answer, check, grade, link, task_with

BANNED = check("includes_any", negate=True, patterns="synergy")
IN_NOTES = check("includes_any", file="*.md", patterns="total")
NOT_IN_NOTES = check("includes_any", negate=True, file="notes.md", patterns="synergy")
TEST, FIX = ("Write", {"file_path": "test_a.py"}), ("Edit", {"file_path": "a.py"})
RUN, SKILL = ("Bash", {"command": 'pytest -k "a"'}, True), ("Read", {"file_path": "/s/SKILL.md"})
ORDER = check("tool_order", before={"tool": "Write|Edit", "input": "^test_"}, after="Edit")


@pytest.mark.parametrize(
    ("rule", "given", "score"),
    [
        (BANNED, answer("Plain words."), 1),
        (BANNED, answer("Such **synergy**."), 0),
        (BANNED, answer(""), 0),
        (BANNED, answer("", {"a.txt": "x"}), 0),
        (BANNED, answer("Plain", stop_reason="truncated"), 0),
        (BANNED, answer("No.", stop_reason="refusal"), 0),
        (IN_NOTES, answer("", {"notes.md": "The total."}), 1),
        (IN_NOTES, answer("The total.", {"notes.md": "Other."}), 0),
        (IN_NOTES, answer("The total."), 0),
        (IN_NOTES, answer(files={"a.txt": "total", "a.md": link("/workspace/a.txt")}), 1),
        (IN_NOTES, answer(files={"a.md": link("given.md")}), 0),
        (IN_NOTES, answer(files={"a.md": link("a.md")}), 0),
        (check("includes_any", file="given.md", patterns="total"), answer(), 1),
        (check("includes_any", file="given.md", patterns="total"), answer(""), 0),
        (NOT_IN_NOTES, answer("", {"notes.md": "Plain."}), 1),
        (NOT_IN_NOTES, answer(), 0),
        (NOT_IN_NOTES, answer(files={"notes.md": " \n"}), 0),
        (NOT_IN_NOTES, answer(files={"notes.md": b"\0\1"}), 0),
        (check("file_exists", path="**/*.csv"), answer("", {"out/a.csv": "1"}), 1),
        (check("file_exists", path="./a[1].csv"), answer("", {"a[1].csv": "1"}), 1),
        (check("file_exists", path="*.md"), answer(), 0),
        (check("file_exists", path="*.md"), answer(files={"given.md": None}), 0),
        (check("file_exists", path="a"), answer(files={"a": link(__file__)}), 0),
        (check("file_exists", negate=True, path="*.tmp"), answer(), 1),
        (check("file_exists", negate=True, path="*.tmp"), answer(""), 0),
        (check("tool_used", tool="Bash", input='-k "a"'), answer("", calls=[RUN]), 1),
        (check("tool_used", tool="Bash", input='"command":"py'), answer(calls=[RUN]), 1),
        (check("tool_used", tool="Bas"), answer(calls=[RUN]), 0),
        (check("tool_used", tool="Bash", max=1), answer(calls=[RUN, RUN]), 0),
        (check("tool_used", tool="Bash", max=0), answer(), 1),
        (check("tool_used", tool="Bash", max=0), answer(""), 0),
        (check("tool_used", tool=".*"), answer(calls=[SKILL, ("Skill", {})]), 0),
        (check("tool_used", tool="Skill", max=0), answer(calls=[("Skill", {})]), 0),
        (ORDER, answer(calls=[TEST, RUN, FIX]), 1),
        (ORDER, answer(calls=[FIX, TEST, FIX]), 0),
        (ORDER, answer(calls=[TEST]), 0),
    ],
)
def test_scores(tmp_path, rule, given, score):
    (tmp_path / "given.md").write_text("The total.")
    assert grade(task_with(tmp_path, rule, files="given.md"), given).score == score


def test_calls_that_were_not_reported_are_not_taken_for_none(tmp_path):
    with pytest.raises(GraderFault, match="did not report"):
        grade(task_with(tmp_path, check("tool_used", tool="Bash", max=0)), answer(calls=None))


def test_weights_and_labels(tmp_path):
    task = task_with(tmp_path, BANNED, IN_NOTES | {"weight": 3, "label": "has a total"})
    found = grade(task, answer())
    assert found.score == 0.25
    assert [result.name for result in found.results] == ["not includes_any", "has a total"]


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        (check("tool_used", tool="Skill"), "activation"),
        (check("tool_used", negate=True, tool="Skill", max=0), "activation"),
        (
            check("tool_order", before={"tool": "Read", "input": "SKILL.md"}, after="A"),
            "activation",
        ),
        (check("tool_used", tool="Bash", min=0), "checks nothing"),
        (check("file_exists", path="../a"), "workspace"),
        (check("file_exists", file="a", path="a"), "reads no text"),
    ],
)
def test_refused(tmp_path, rule, why):
    with pytest.raises(BadInput, match=why):
        task_with(tmp_path, rule)


def benchmark_in(folder, defaults, model="{id: command/a, command: [ls]}"):
    (folder / "tasks").mkdir(exist_ok=True)
    (folder / "tasks/own.csv").write_text("1")
    (folder / "shared.csv").write_text("2")
    (folder / "tasks/a.yaml").write_text(
        "- {id: a, prompt: Hi, files: ['*'], system: Own.,"
        " checks: [{name: word_count, args: {max: 9}}]}\n"
        "- {id: b, prompt: Ho}"
    )
    (folder / "benchmark.yaml").write_text(
        f"tasks: tasks\nmodels: [{model}]\narms: {{bare: {{}}, b: {{system: B.}}}}\n"
        f"defaults: {defaults}"
    )
    return read_benchmark(folder)


def test_defaults_are_added_and_a_task_never_gives_away_its_own_file(tmp_path):
    defaults = "{system: All., files: shared.csv, checks: [{name: file_exists, args: {path: a}}]}"
    a, b = benchmark_in(tmp_path, defaults).tasks
    assert [one.name for one in a.checks] == ["word_count", "file_exists"]
    assert (a.system, b.system, len(b.checks)) == ("Own.", "All.", 1)
    assert (set(a.attachments.files), set(b.attachments.files)) == (
        {"own.csv", "shared.csv"},
        {"shared.csv"},
    )


@pytest.mark.parametrize("rule", ["file_exists, args: {path: a}", "tool_used, args: {tool: Bash}"])
def test_a_chat_model_is_refused_what_it_could_never_pass(tmp_path, rule):
    with pytest.raises(BadInput, match="is a chat model"):
        benchmark_in(tmp_path, f"{{checks: [{{name: {rule}}}]}}", "openai/a")


def test_an_agent_is_refused_a_tool_that_it_lacks(tmp_path):
    defaults = "{checks: [{name: tool_used, args: {tool: %s}}]}"
    assert benchmark_in(tmp_path, defaults % "Read|Bash", "codex/a").tasks
    with pytest.raises(BadInput, match="has only Bash, Write, Edit"):
        benchmark_in(tmp_path, defaults % "Read", "codex/a")
