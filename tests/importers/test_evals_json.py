"""Each dialect of evals.json here is written afresh, after one that public skills use."""

import asyncio
import json

import pytest

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.grading.checks import Checks
from benchmaker.grading.grader import Context
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.sources import read_source
from benchmaker.spec.task import Task
from benchmaker.spec.tree import File, Tree
from benchmaker.subjects.base import Answer, Files
from benchmaker.workspace.files import pack
from tests.mock_server import MockServer

GREET = {"id": 1, "prompt": "Write a greeting.", "assertions": ["It greets the reader."]}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def read(tmp_path):
    def read(document, files=()):
        skill = {"SKILL.md": "Greet.", "evals/evals.json": document, **dict(files)}
        write(tmp_path / "skill", skill)
        return read_source(tmp_path / "skill/evals/evals.json")

    return read


@pytest.fixture
def one(read):
    return lambda saved=(), **keys: read({"evals": [{"id": 1, "prompt": "Hi.", **keys}]}, saved)[0]


def scores(task, *answer):
    grade = asyncio.run(Checks(task).grade(Answer(*answer), Context(Sandboxing())))
    return [result.score for result in grade.results]


@pytest.mark.parametrize(
    "document",
    [
        {"evals": [GREET]},
        [GREET],
        GREET,
        {"version": 1, "cases": [GREET]},
        {"tests": [GREET]},
        {"evals": {"1": {"prompt": GREET["prompt"], "assertions": GREET["assertions"]}}},
        {"suites": [{"name": "basics", "cases": [GREET]}]},
        [{"id": 1, "question": GREET["prompt"], "expected_behavior": GREET["assertions"]}],
        {"testCases": [{"id": 1, "input": GREET["prompt"], "criteria": GREET["assertions"]}]},
        [{**GREET, "assertions": [{"name": "rule_a", "criterion": "It greets the reader."}]}],
        [{**GREET, "assertions": [{"type": "semantic", "text": "It greets the reader."}]}],
        [{**GREET, "assertions": [{"text": "It greets the reader.", "passed": None}]}],
    ],
)
def test_every_layout_gives_the_same_task(read, document):
    (task,) = read(document)
    assert (task.id, task.prompt) == ("1", "Write a greeting.")
    assert (task.statements, task.checks, task.remarks) == (("It greets the reader.",), (), ())


def test_a_task_that_is_read_as_before_keeps_its_identities(one):
    task = one(
        {"evals/files/a.txt": "A"},
        files=["evals/files/a.txt"],
        expected_output="Hello.",
        expectations=["It greets.", {"name": "short", "description": "It is short."}],
    )
    released = Task(
        id="1",
        prompt="Hi.",
        verbatim=True,
        statements=["It greets.", "It is short."],
        expected_output="Hello.",
        attachments=Tree({"a.txt": File(b"A")}),
    )
    assert (task.identity, task.key_identity) == (released.identity, released.key_identity)


def wholes(task):
    """What the judge is given as it was written."""
    texts = (one.text.partition("wants it to be: ")[2] for one in task.full_statements)
    return [json.loads(text) for text in texts if text]


def test_only_plain_phrases_are_sought_letter_for_letter(one):
    task = one(
        expected_output="A plan.",
        must_contain=["C++", "undo|revert", "a way to undo the change"],
        must_not_contain=["rm -rf *"],
    )
    assert task.statements[0] == "The answer is what this describes: A plan."
    assert [one["must_contain"] for one in wholes(task)] == [
        "undo|revert",
        "a way to undo the change",
    ]
    assert scores(task, "Revert the C++ change.") == [1, 1]
    assert scores(task, "In C: rm -rf *") == scores(task, "") == [0, 0]


def test_words_are_also_sought_in_the_files_that_an_agent_made(one):
    task = one(
        {"old.txt": "initial"}, files=["old.txt"], must_contain=["module"], must_not_contain="wait"
    )
    made = Files(pack({"a.sv": File(b"module a; wait")}), "+module a; wait")
    assert scores(task, "Done.", made) == [1, 0]


@pytest.mark.parametrize(
    "demand",
    [
        {"expected_red_flags": ["The deposit is kept", "There is no end date"]},
        {"expected_failure_reason": "The fuse has blown"},
        {"expected_verdict_any_of": ["poor", "weak"]},
        {"must_not": ["Blames the user", "Does not say sorry"]},
        {"pitfalls": {"tone": ["Too curt"]}},
        {"max_lines": 3},
    ],
)
def test_any_other_demand_goes_to_the_judge_as_it_was_written(one, demand):
    task = one(**demand)
    assert wholes(task) == [demand] and len(task.statements) == 1 and not task.checks
    assert task.remarks == (f"The judge reads `{min(demand)}` whole, as one demand.",)


def test_a_range_is_one_demand(one):
    task = one(expected_output={"words": [40, 80], "tone_one_of": ["warm", "brisk"]})
    assert [[*whole.values()] for whole in wholes(task)] == [[["warm", "brisk"]], [[40, 80]]]


def test_what_is_optional_or_about_the_baseline_demands_nothing(one):
    marks = [{"tier": "required"}, {"tier": "diagnostic"}, {"required": False}, {"weight": 0}]
    marks.append({"advisory": True})
    assertions = [{"type": "contains", "value": f"w{n}"} | mark for n, mark in enumerate(marks)]
    task = one(assertions=assertions, baseline_behavior="Omits the date.")
    assert (scores(task, "w0"), task.statements) == ([1], ())
    assert task.remarks[:2] == (
        "These keys are not read, as they seem to be notes or settings: `baseline_behavior`.",
        "An assertion that is marked as optional carries no weight.",
    )


def test_a_benchmark_can_say_what_a_key_means(tmp_path):
    given = {"ask": "Review it.", "diff": "- a\n+ b", "must_have": ["undo"], "trap": "It is easy."}
    keys = {"ask": "prompt", "diff": "input", "must_have": "contains", "trap": "ignore"}
    arms = {"bare": {}, "a": {"system": "Hi."}}
    settings = {"tasks": "evals.json", "eval_keys": keys, "arms": arms}
    write(tmp_path, {"evals.json": {"evals": [given]}, "benchmark.yaml": settings})
    (task,) = read_benchmark(tmp_path).tasks
    assert (task.prompt, task.statements) == ("Review it.\n\ndiff:\n- a\n+ b", ())
    assert (scores(task, "Undo it."), scores(task, "Keep it.")) == ([1], [0])


@pytest.mark.parametrize(
    "demand",
    [{"expected_tool": "get_times"}, {"assertions": [{"type": "tool_input_is", "tool": "Write"}]}],
)
def test_init_chooses_an_agent_for_what_a_chat_model_cannot_do(tmp_path, monkeypatch, demand):
    write(tmp_path, {"skill/SKILL.md": "Do it.", "skill/evals/evals.json": [GREET | demand]})
    monkeypatch.chdir(tmp_path)
    (file,) = benchmaker.init("skill", model="openai/any").files
    assert read_benchmark(file).models[0].is_agent and not read_benchmark(file).judge.is_agent
    with pytest.raises(BadInput, match="is graded on tool calls"):
        read_benchmark(file, ["openai/other"])


def test_init_chooses_an_agent_as_any_sentence_may_demand_a_deed(tmp_path, monkeypatch):
    evals = [GREET | {"expectations": ["Stages only src/"]}]
    write(tmp_path, {"skill/SKILL.md": "Do it.", "skill/evals/evals.json": evals})
    monkeypatch.chdir(tmp_path)
    assert read_benchmark(benchmaker.init("skill", model="openai/any").files[0]).models[0].is_agent


def test_a_skill_that_may_not_be_discovered_is_injected(tmp_path, monkeypatch):
    skill = "---\nname: greet\ndisable-model-invocation: true\n---\nGreet."
    write(tmp_path, {"skill/SKILL.md": skill, "skill/evals/evals.json": [GREET]})
    monkeypatch.chdir(tmp_path)
    assert "delivery: injected" in benchmaker.init("skill", model="openai/any").files[0].read_text()


@pytest.mark.parametrize(
    "said", ["Skill activates. A full review.", "The skill should read the table, and add it up."]
)
def test_no_statement_is_dropped_for_its_words(one, said):
    assert one(assertions=[said], type="trigger").statements == (said,)


def test_an_assertion_of_loading_goes_to_the_judge_and_is_no_check(one):
    assertion = {"type": "tool_used", "tool": "Skill"}
    task = one(assertions=[assertion])
    assert (wholes(task), task.checks) == ([{"assertions": assertion}], ())


def test_a_prompt_under_two_keys_is_sent_once(one):
    assert one(query="Hi.", expected="X").prompt == "Hi."


def test_a_group_named_for_triggers_keeps_the_evals_that_demand_something(read):
    tasks = read({"evals": [GREET], "should_trigger": [GREET | {"id": 2}, {"query": "Hello?"}]})
    assert [task.id for task in tasks] == ["1", "2"]


def test_a_folder_of_files_is_the_workspace_and_its_script_is_not_passed_over(one):
    saved, fixture = {"evals/files/shop/a.txt": "A"}, {"path": "evals/files/shop"}
    assert list(one(saved, fixture=fixture, assertions=["It is so."]).attachments.files) == [
        "a.txt"
    ]
    with pytest.raises(BadInput, match="`invocation` of `evals/files/shop` is for its own"):
        one(saved, fixture=fixture | {"invocation": "bash setup.sh"}, assertions=["It is so."])


def test_init_takes_every_file_of_evals_and_names_each(tmp_path, monkeypatch):
    places = ["evals.json", "evals/evals.json", "tests/evals.json"]
    files = {f"skill/{place}": [GREET | {"prompt": f"Greet {place}."}] for place in places}
    write(tmp_path, {"skill/SKILL.md": "Do it.", **files})
    monkeypatch.chdir(tmp_path)
    started = benchmaker.init("skill", model="openai/any")
    assert all(place in started.lines[0] for place in places)
    assert len(read_benchmark(started.files[0]).tasks) == 3


@pytest.mark.parametrize(
    ("assertion", "passes", "fails"),
    [
        ({"type": "contains", "value": "a.b"}, "A.B", "axb"),
        ({"type": "contains", "value": "Yes", "case_sensitive": True}, "Yes", "yes"),
        ({"type": "not_contains", "value": "```yaml", "text": "No fence"}, "a: 1", "```yaml\na"),
        ({"type": "output_contains", "pattern": "cat|dog"}, "a dog", "a hen"),
        ({"type": "regex", "value": "^---"}, "a\n---", "a ---"),
        ({"type": "regex", "pattern": "(?i)^hello"}, "HELLO", "oh hello"),
        ({"type": "contains_all", "values": ["#1", "#2"]}, "#2\n#1", "#1"),
        ({"type": "contains_any", "values": ["red", "blue"]}, "blue", "green"),
        ({"type": "not_regex", "pattern": "sorry"}, "Sorry.", "So sorry."),
        ({"type": "regex", "pattern": "^fix: [a-z]"}, "fix: it", "fix: It"),
        ({"type": "max_words", "value": 2}, "a b", "a b c"),
    ],
)
def test_a_mechanical_assertion_needs_no_judge(one, assertion, passes, fails):
    task = one(assertions=[assertion])
    assert (task.statements, scores(task, passes), scores(task, fails)) == ((), [1], [0])


def test_assertions_on_files_tools_and_commands_are_those_checks(one):
    task = one(
        assertions=[
            {"type": "file_exists", "path": "out/a.md", "weight": 2, "critical": True},
            {"type": "dir_not_exists", "path": "web"},
            {"type": "file_not_contains", "path": "a.yml", "pattern": "old"},
            {"type": "tool_used", "tool": "Bash"},
            {"type": "command_succeeds", "command": "test -s a.yml"},
        ]
    )
    assert [(check.name, check.negate, check.file) for check in task.checks] == [
        ("file_exists", False, None),
        ("file_exists", True, None),
        ("pattern_found", True, "a.yml"),
        ("tool_used", False, None),
        ("command", False, None),
    ]
    assert (task.checks[0].weight, task.checks[0].critical) == (2, True)


def test_the_judge_gets_all_of_an_assertion_that_no_check_can_make(one):
    task = one(
        assertions=[{"text": "Starts well", "type": "regex", "value": "^a", "scope": "title"}]
    )
    (whole,) = wholes(task)
    assert whole["assertions"] == {
        "text": "Starts well",
        "type": "regex",
        "value": "^a",
        "scope": "title",
    }
    assert "of the type `regex` whole" in task.remarks[0]


def test_a_command_that_the_agent_should_run_is_not_run_by_the_grader(one):
    task = one(expected_calls=[{"command": "tool list"}])
    assert not task.checks
    assert wholes(task) == [{"expected_calls": [{"command": "tool list"}]}]


def test_each_unread_key_is_named(one):
    task = one(expected_route="greet", assertions=["It greets."], is_input=True, goal="Be warm.")
    assert task.statements == ("It greets.",)
    assert task.remarks[0].startswith("`expected_route` is about which skill is loaded")
    assert task.remarks[1].endswith("notes or settings: `goal`, `is_input`.")


@pytest.mark.parametrize("name", ["<SKILL_PATH>", "/Users/me/notes", "C:\\me\\a.png"])
def test_what_only_the_owners_machine_could_fill_in_is_named(one, name):
    task = one(prompt=f"Follow {name}.", expected="X")
    assert task.remarks == (f"`{name}` in the prompt is sent as it is, and is not filled in.",)


def test_a_formula_is_judged_with_its_name(one):
    assertion = {"name": "few long words", "check": "long_words <= 2"}
    task = one(assertions=[assertion])
    assert wholes(task) == [{"assertions": assertion}] and "runs nothing" in task.remarks[0]


def test_a_trigger_case_is_not_judged(one):
    with pytest.raises(BadInput, match="`benchmaker triggers` measures that"):
        one(type="trigger", expected="greet")


def test_turns_make_a_dialogue(one):
    task = one(prompt=None, turns=[{"role": "user", "content": "A"}, "B"], assertions=["Fine."])
    assert task.messages == ("A", "B")


@pytest.mark.parametrize(
    ("prompt", "listed", "given"),
    [
        ("See evals/a/n.txt, evals/b/n.txt.", "ab", ["evals/a/n.txt", "evals/b/n.txt"]),
        ("Compare them.", "ab", ["a/n.txt", "b/n.txt"]),
        ("Read n.txt.", "a", ["n.txt"]),
        ("Read a/n.txt.", "a", ["a/n.txt"]),
        ("The code is in evals/b.", "", ["evals/b/n.txt"]),
        ("Read evals/evals.json.", "", []),
    ],
)
def test_files_lie_where_the_prompt_says(one, prompt, listed, given):
    files = [f"evals/{folder}/n.txt" for folder in listed]
    task = one(
        {"evals/a/n.txt": "A", "evals/b/n.txt": "B"}, prompt=prompt, files=files, expected="X"
    )
    assert sorted((task.attachments or Tree()).files) == given


def test_a_file_may_be_an_object_or_be_written_out(one):
    files = [{"path": "data/a.txt", "purpose": "sample"}, {"path": "src/b.py", "content": "B"}]
    task = one({"data/a.txt": "A"}, files=files, expected="X")
    assert task.attachments.files == {"data/a.txt": File(b"A"), "src/b.py": File(b"B")}


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"expected": "X", "fixture": "shop-api"}, "`shop-api` is no path in the skill's folder"),
        ({"expected": "X", "files": ["../private.txt"]}, "is no path in the skill's folder"),
        ({"expected": "X", "files": [{"path": "../a", "content": ""}]}, "outside the workspace"),
        ({"expected": "X", "setup": {"script": "make"}}, "`setup` is for its own test runner"),
        ({"assertions": [{"type": "file_exists", "path": "~/a"}]}, "`~/a` lies outside"),
        (
            {"assertions": [{"type": "command_succeeds", "command": "cat ./SKILL.md"}]},
            "`python` check",
        ),
        ({"prompt": None, "expected": "X"}, "has no `prompt`"),
        ({"expected": "X", "diff": "- a\n+ b"}, "`diff` may be an input or a demand"),
        ({"expected": "X", "state_fixture": "a.json"}, "`state_fixture` may be an input"),
        ({"expected": "X", "fixture": {"branch": "main"}}, "`fixture` may be an input"),
        ({"prompt": {"command": "bash"}, "expected": "X"}, "`command` is for its own test runner"),
        ({}, "has nothing to judge"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(one, tmp_path, keys, why):
    (tmp_path / "private.txt").write_text("private")
    with pytest.raises(BadInput, match=f"eval `1`: .*{why}"):
        one(**keys)


def test_a_file_of_trigger_queries_is_sent_to_the_command_for_them(read):
    with pytest.raises(BadInput, match=r"^\S+ asks only .* `benchmaker triggers` measures that.$"):
        read([{"query": "Hi.", "should_trigger": True}, {"query": "Bye.", "should_trigger": False}])


def test_the_file_is_not_taken_for_a_benchmark(read, tmp_path):
    read({"evals": [GREET]})
    for place in ("skill/evals", "skill/evals/evals.json"):
        with pytest.raises(BadInput, match=r"^\S+ holds tasks, .*`benchmaker init`.*\.$"):
            read_benchmark(tmp_path / place)


def test_tasks_of_our_own_in_a_file_of_that_name_are_read_as_before(read):
    (task,) = read([{"id": "a", "prompt": "Hi.", "rubric": "Warmth."}])
    assert (task.rubric, task.statements) == ("Warmth.", ())


def test_init_leaves_out_what_cannot_run_and_the_rest_runs(tmp_path, monkeypatch):
    evals = [{**GREET, "must_contain": ["hello"]}, {**GREET, "id": 2, "files": ["photo.png"]}]
    write(
        tmp_path,
        {
            "skill/SKILL.md": "---\nname: greet\ndescription: Say hello.\n---\nDo.",
            "skill/evals/evals.json": {"evals": evals},
        },
    )
    monkeypatch.chdir(tmp_path)

    def script(call):
        if "Reply with this JSON object" in call.said[-1]:
            return {"reason": "So it is.", "holds": True, "demands_nothing": False}
        return "Hello." if "Say hello" in call.system else "Good day."

    with MockServer(script) as server:
        started = benchmaker.init("skill", model={"id": "openai/mock", "base_url": server.url})
        trials = benchmaker.run(started.files[0], "run")
    assert any("eval `2`: `photo.png`" in line for line in started.lines)
    assert trials.groupby("arm").score.mean().to_dict() == {"bare": 0.5, "skill": 1}
    file = started.files[0]
    file.write_text("".join(line for line in file.open() if "#2" not in line))
    with pytest.raises(BadInput, match=r'- "!../../skill/evals/evals.json#2"'):
        read_benchmark(file)


@pytest.mark.parametrize("place", ["evals", "tests"])
def test_init_finds_the_evals_at_a_repositorys_root_that_name_the_skill(
    tmp_path, monkeypatch, place
):
    evals = {"skill_name": "tidy", "evals": [GREET, {**GREET, "id": 2, "skill": "sort"}]}
    skills = {f"skills/{name}/SKILL.md": "Do it." for name in ("tidy", "sort", "other")}
    write(tmp_path, {f"{place}/evals.json": evals, ".git/HEAD": "", **skills})
    monkeypatch.chdir(tmp_path)
    found = [read_benchmark(file) for file in benchmaker.init("skills/*").files]
    assert {one.given.name: [task.id for task in one.tasks] for one in found} == {
        "tidy": ["1"],
        "sort": ["2"],
        "other": ["example"],
    }
