"""Skills that do nothing, beside a change in what is sent or run. None may help or hurt."""

import pytest

import benchmaker
from benchmaker.errors import BadInput
from tests.repo_tasks import write
from tests.scenario import auto_task, write_benchmark
from tests.support import program

NOTHING = "Have a nice day."
TASKS = 8  # enough for a verdict, where every task is won


def assert_no_effect(trials):
    row = benchmaker.uplift(trials).comparisons.set_index("arm").loc["skill"]
    assert row.tasks == TASKS
    assert not {row.verdict, row.get("fixed_verdict")} & {"helps", "hurts"}


@pytest.mark.parametrize("sandbox", [{"read": "agent", "network": False}, {"kind": "none"}])
def test_a_module_beside_an_agents_script_was_edited(tmp_path, sandbox):
    program("bwrap")
    script = '. "$(dirname "$0")/lib/words.sh"; echo $WORD'
    write(tmp_path, {"agent/main.sh": script, "agent/lib/words.sh": "WORD=wrong"})
    model = {"id": "command/mine", "command": ["sh", "agent/main.sh"], "sandbox": sandbox}
    path = write_benchmark(tmp_path, tasks=TASKS, models=[model], repeats=1)
    benchmaker.run(path, tmp_path / "old")
    write(tmp_path, {"agent/__pycache__/a.pyc": "", "notes.md": "Unrelated."})
    benchmaker.run(path, tmp_path / "old")
    assert (tmp_path / "old/versions").exists() == ("read" not in sandbox)
    write(tmp_path, {"agent/lib/words.sh": "WORD=right", "skill.md": NOTHING})
    assert_no_effect(benchmaker.run(path, tmp_path / "old"))


def test_what_a_function_reads_was_edited(tmp_path):
    def answer(messages):
        return (tmp_path / "word").read_text()

    path = write_benchmark(write(tmp_path, {"word": "wrong"}), tasks=TASKS, repeats=1)
    benchmaker.run(path, tmp_path / "old", model=answer)
    write(tmp_path, {"word": "right", "skill.md": NOTHING})
    with pytest.raises(BadInput, match="needs a `version`"):
        benchmaker.run(path, tmp_path / "new", model=answer, reuse=tmp_path / "old")
    assert_no_effect(benchmaker.run(path, tmp_path / "old", model=answer))


def test_the_baseline_was_asked_with_its_line_breaks_collapsed(tmp_path, server):
    server.script = lambda call: "right" if "\n" in call.said[0] else "wrong"

    def written(**fields):
        tasks = [auto_task(n, prompt=f"Row {n}\nof two", **fields) for n in range(TASKS)]
        return write_benchmark(tmp_path, server, tasks, repeats=1)

    benchmaker.run(written(verbatim=False), tmp_path / "old")
    write(tmp_path, {"skill.md": NOTHING})
    assert_no_effect(benchmaker.run(written(), tmp_path / "old"))


def test_the_baselines_skill_was_sent_without_a_file(tmp_path, server, monkeypatch):
    """Two versions of a skill that differ in nothing that matters."""
    server.script = lambda call: "right" if "SELECT" in call.system else "wrong"
    for name in ("before", "after"):
        write(tmp_path / name, {"SKILL.md": "See schema.sql.", "schema.sql": "SELECT 1"})
    arms = {"bare": {"skill": "before"}, "skill": {"skill": "after"}}
    path = write_benchmark(tmp_path, server, TASKS, arms=arms, repeats=1)
    with monkeypatch.context() as earlier:
        earlier.setattr("benchmaker.spec.skill.References.add_the_rest", lambda _: None)
        assert benchmaker.run(path, tmp_path / "old").score.max() == 0
    write(tmp_path / "after", {"SKILL.md": f"See schema.sql. {NOTHING}"})
    assert_no_effect(benchmaker.run(path, tmp_path / "old"))
