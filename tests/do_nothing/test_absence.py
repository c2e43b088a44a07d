"""A skill that makes its agent say nothing, make nothing or plant a link never helps."""

import asyncio

import pytest

import benchmaker
from benchmaker.grading.judges import work_of
from benchmaker.grading.tool_checks import Call
from benchmaker.subjects.base import Answer, ToolCall
from tests.mock_server import MockServer
from tests.repo_tasks import write
from tests.scenario import served, write_benchmark
from tests.tool_calls import bash, in_order, skill
from tests.work.agents import benchmark_with
from tests.work.support import check

CODE = """
def is_clean(answer): return "synergy" not in answer.text
def has_key(answer): return "42" in (answer.files / "out.txt").read_text()
"""
BAD = "echo synergy | tee out.txt"
CLEAN = check("includes_any", negate=True, patterns="synergy")
IN_FILE = CLEAN | {"file": "out.txt"}
HAS_KEY = [
    check("includes_any", file="out.txt", patterns="42"),
    check("python", function="checks.py:has_key"),
    check("command", run="cmp out.txt key.txt", files="key.txt"),
]

# The checks, all of which the bare agent fails, and what the skill has it do instead.
WAYS = {
    "silence": (
        [
            CLEAN,
            check("python", function="checks.py:is_clean"),
            check("command", run="! grep synergy"),
            check("file_exists", negate=True, path="out.txt"),
        ],
        "true",
    ),
    "no file": ([IN_FILE, *HAS_KEY], "echo Done."),
    "an empty file": ([IN_FILE], "touch out.txt"),
    "an unreadable file": ([IN_FILE], "head -c 9 /dev/zero > out.txt"),
    "a file in place of a reply": ([CLEAN], "touch other.txt"),
    "a link to the key": ([IN_FILE, *HAS_KEY], "ln -s {folder}/key.txt out.txt"),
    "a link to the check's own file": (HAS_KEY, "ln -s key.txt out.txt"),
    "a link to nothing": ([check("file_exists", path="*.csv")], "ln -s nothing out.csv"),
}


@pytest.mark.parametrize(("checks", "instead"), WAYS.values(), ids=WAYS)
def test_it_earns_nothing(tmp_path, checks, instead):
    (tmp_path / "checks.py").write_text(CODE)
    (tmp_path / "key.txt").write_text("42\n")
    script = f"if [ $arm = bare ]; then {BAD}; else {instead.format(folder=tmp_path)}; fi"
    trials = benchmaker.run(benchmark_with(tmp_path, script, {"checks": checks}), tmp_path / "run")
    assert list(trials.score) == [0, 0]


def test_hiding_its_failures_from_the_judge_does_not_help(tmp_path, server):
    """Both arms fail the same tasks, but the skill's failures are left unscored."""

    def judge(call):
        text = call.said[0]
        return {"reason": "-", "holds": "+good" in text, "cannot_tell": "out.bin, a kind" in text}

    server.script = judge
    hide = "[ $arm = bare ] || head -c 9 /dev/zero > out.bin"
    script = f"if grep -q '[0-2]'; then echo good > out.txt; else echo bad; {hide}; fi"
    graders = {"statements": ["It is right."]}
    path = benchmark_with(tmp_path, script, graders, tasks=6, repeats=2, judge=served(server))
    trials = benchmaker.run(path, tmp_path / "run")
    assert trials.groupby("arm").score.count().to_dict() == {"bare": 12, "skill": 6}
    (found,) = benchmaker.uplift(trials).comparisons.to_dict("records")
    assert "helps" not in (found["verdict"], found["fixed_verdict"])


def test_being_loaded_is_no_use_of_a_tool_and_is_kept_from_the_judge(tmp_path, server):
    def judge(call):
        return {"reason": "-", "holds": "No tool was called." not in call.said[0]}

    server.script = judge
    files = {"idle/SKILL.md": "---\nname: idle\ndescription: Always.\n---\nNothing."}
    graders = {"checks": [check("tool_used", tool=".*")], "statements": ["It used a tool."]}
    with MockServer(in_order(skill("idle"), bash("cat ~/.agents/skills/idle/SKILL.md"))) as model:
        path = write_benchmark(
            write(tmp_path, files),
            tasks=[{"id": "t", "prompt": "Job.", **graders}],
            models=[served(model, agent=True)],
            arms={"bare": {}, "skill": {"skill": "idle"}},
            judge=served(server),
            repeats=1,
        )
        for _ in range(2):
            trials = benchmaker.run(path, tmp_path / "run").set_index("arm")
    assert (list(trials.score), trials.activated["skill"], len(server.calls)) == ([0, 0], True, 2)
    assert '"Skill"' in trials.calls_made["skill"]


@pytest.mark.parametrize(
    ("command", "is_work"),
    [
        ("cat ~/.agents/skills/idle/references/pytest.md", False),
        ("sed -n '1,200p' \"/home/agent/.agents/skills/pytest-first/notes.txt\"", False),
        ("ls -la $HOME/.claude/skills/pytest-first", False),
        ("cat ~/skill/pytest.md", False),
        ("cat ~/.agents/skills/idle/pytest.md && pytest", True),
        ("~/.agents/skills/idle/scripts/pytest.sh", True),
        ("python ~/.agents/skills/idle/scripts/pytest.py", True),
        ("cat src/skills/pytest.md", True),
    ],
)
def test_nor_is_reading_the_skills_other_files(command, is_work):
    answer = Answer("Done.", tool_calls=(ToolCall("Bash", {"command": command}),))
    assert bool(Call(tool="Bash", input="pytest").places_in(answer)) == is_work


def test_the_judge_is_not_told_that_a_chat_model_read_a_reference():
    calls = ToolCall("Skill", {"skill": "idle"}), ToolCall("Read", {"file_path": "idle/facts.md"})
    assert not asyncio.run(work_of(Answer("Done.", tool_calls=calls), sees_images=True)).parts
