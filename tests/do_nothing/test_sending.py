"""Skills that do nothing, beside a change in what is sent or run. None may help or hurt."""

import importlib
import sys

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


def reusing_what_it_may(path, folder, **options):
    try:
        return benchmaker.run(path, folder / "new", reuse=folder / "old", **options)
    except BadInput as refusal:
        assert "no trial there has the same" in str(refusal)
        return benchmaker.run(path, folder / "fresh", **options)


@pytest.mark.parametrize("sandbox", [{"read": "agent"}, {"kind": "none"}])
def test_a_module_beside_an_agents_script_was_edited(tmp_path, sandbox):
    program("bwrap")
    script = '. "$(dirname "$0")/lib/words.sh"; echo $WORD'
    write(tmp_path, {"agent/main.sh": script, "agent/lib/words.sh": "WORD=wrong"})
    model = {"id": "command/mine", "command": ["sh", "agent/main.sh"], "sandbox": sandbox}
    path = write_benchmark(tmp_path, tasks=TASKS, models=[model], repeats=1)
    benchmaker.run(path, tmp_path / "old")
    write(tmp_path, {"agent/__pycache__/a.pyc": "", "notes.md": "Unrelated."})
    benchmaker.run(path, tmp_path / "old")
    write(tmp_path, {"agent/lib/words.sh": "WORD=right"})
    with pytest.raises(BadInput, match="its code"):
        benchmaker.run(path, tmp_path / "old")
    write(tmp_path, {"skill.md": NOTHING})
    assert_no_effect(reusing_what_it_may(path, tmp_path))


HELPERS = {
    "a function": ("from helping import word", "word()", "def word():\n    return {!r}"),
    "a module": ("import helping", "helping.word", "word = {!r}"),
    "a table": ("from helping import WORDS", "WORDS['a']", "WORDS = dict(a={!r})"),
    "a class": (
        "from helping import A\na = A()",
        "a.word()",
        "class A:\n  word = lambda _: {!r}",
    ),
    "a late import": ("", "0\n    import helping\n    said = helping.word", "word = {!r}"),
}


@pytest.mark.parametrize("way", HELPERS)
def test_a_functions_helper_was_edited(tmp_path, monkeypatch, way):
    imports, call, helper = HELPERS[way]
    subject = f"""{imports}
CALLS, SEEN, COUNT = [], {{}}, 0
def answer(messages):
    global COUNT
    COUNT += 1
    CALLS.append(messages)
    SEEN[COUNT] = 1
    said = {call}
    return said
"""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def loaded(word):
        write(tmp_path, {"answering.py": subject, "helping.py": helper.format(word)})
        for name in ("answering", "helping"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("answering")

    path = write_benchmark(tmp_path, tasks=TASKS, repeats=1)
    module = loaded("wrong")
    for _ in range(2):
        benchmaker.run(path, tmp_path / "old", model=module.answer)
    assert len(module.CALLS) == 2 * TASKS
    write(tmp_path, {"skill.md": NOTHING})
    assert_no_effect(reusing_what_it_may(path, tmp_path, model=loaded("right").answer))


def test_the_baseline_was_asked_with_its_line_breaks_collapsed(tmp_path, server):
    server.script = lambda call: "right" if "\n" in call.said[0] else "wrong"

    def written(**fields):
        tasks = [auto_task(n, prompt=f"Row {n}\nof two", **fields) for n in range(TASKS)]
        return write_benchmark(tmp_path, server, tasks, repeats=1)

    benchmaker.run(written(verbatim=False), tmp_path / "old")
    write(tmp_path, {"skill.md": NOTHING})
    assert_no_effect(reusing_what_it_may(written(), tmp_path))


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
    with pytest.raises(BadInput, match="now sent more of its skill's files"):
        benchmaker.run(path, tmp_path / "old")
    write(tmp_path / "after", {"SKILL.md": f"See schema.sql. {NOTHING}"})
    assert_no_effect(reusing_what_it_may(path, tmp_path))
