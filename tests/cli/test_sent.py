"""What a skill's files become, and what `check` and `--dry-run` say of that."""

import subprocess
import sys

import pytest

import benchmaker
from benchmaker.api import plan
from benchmaker.errors import BadInput
from benchmaker.runner.plan import condition, make_plan
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.skill import read_skill
from tests import inline
from tests.repo_tasks import write
from tests.scenario import auto_task, write_benchmark

ARMS = {"bare": {}, "skill": {"skill": "kit"}}
KIT = {
    "SKILL.md": "Read FORMS.md, then {base}/schema.sql. Run scripts/fill.py on logo.png.",
    "forms.md": "FORMS",
    "schema.sql": "SELECT\t1",
    "scripts/fill.py": "CODE",
    "logo.png": "\0",
    "LICENSE.txt": "TERMS",
    "evals/evals.json": "KEY",
}


@pytest.mark.parametrize(
    ("text", "name", "sent"),
    [
        ("See FORMS.md.", "forms.md", True),
        ("Use `page.html`", "assets/page.html", True),
        ("[it](./data/My%20Feed.xml)", "data/my feed.xml", True),
        (r"Open data\a.xml", "data/a.xml", True),
        ("Pick one from `themes/`.", "themes/dark.css", True),
        ("Nothing.", "References/query.sql", True),
        ("See metadata.sql", "data.sql", False),
        ("See themes/light.css", "themes/dark.css", False),
        ("Keep notes, and/or not / at all.", "NOTES", False),
        ("Run scripts/go.py", "scripts/go.py", False),
    ],
)
def test_which_files_follow_the_text(tmp_path, text, name, sent):
    skill = read_skill(write(tmp_path, {"SKILL.md": text, name: "CONTENT"}))
    assert ("CONTENT" in skill.text, name in skill.not_appended) == (sent, not sent)


def test_a_file_may_name_its_neighbour(tmp_path):
    files = {"SKILL.md": "See a/index.md", "a/index.md": "[next](x.md)", "a/x.md": "", "b/x.md": ""}
    assert read_skill(write(tmp_path, files)).appended == ("a/index.md", "a/x.md")


def test_check_lists_what_is_sent_and_why_the_rest_is_not(tmp_path):
    write(tmp_path / "kit", KIT | {"forms.md": "word " * 30_000})
    said = inline.benchmaker("check", write_benchmark(tmp_path, arms=ARMS)).output
    for line in (
        "bare: nothing",
        "(150,110 characters) of system prompt, from SKILL.md, forms.md, schema.sql",
        "(not named by the skill's text): LICENSE.txt",
        "(not UTF-8 text): logo.png",
        "a chat model cannot do): scripts/fill.py",
        "could hold answers or keys: evals",
        "Note: that is long",
    ):
        assert line in said


def test_the_printed_prompt_is_the_one_that_the_server_gets(tmp_path, server):
    write(tmp_path / "kit", KIT)
    task = auto_task(0, prompt="a\n\tb", system="Be brief.")
    path = write_benchmark(tmp_path, server, [task], arms=ARMS, repeats=1)
    printed = inline.benchmaker("check", path, "--prompt", "t0").output
    assert not server.calls
    benchmaker.run(path, tmp_path / "run")
    calls = sorted(server.calls, key=lambda call: len(call.system))
    assert printed == "".join(
        f"===== {arm}\n----- system\n{call.system}\n----- user\n{call.said[0]}\n"
        for arm, call in zip(ARMS, calls, strict=True)
    )


def test_a_plan_lists_what_is_sent_and_speaks_of_both_verdicts(tmp_path, capsys):
    write(tmp_path / "kit", KIT)
    agent = {"id": "command/a", "command": ["true"]}
    path = write_benchmark(
        tmp_path, None, 3, arms=ARMS, repeats=5, models=[agent], budget={"usd": 1}
    )
    print(plan(path))
    said = capsys.readouterr().out
    assert "in ~/skill/: 6 files" in said
    assert "command/a, so under the budget they run one at a time" in said
    assert "On these tasks: this plan can detect an uplift of about" in said
    assert "On other tasks like them: this plan is too small ever to give a verdict" in said


def test_an_arm_whose_text_is_as_it_always_was_keeps_its_condition(tmp_path, server):
    write(tmp_path / "kit", {"SKILL.md": "See forms.md", "forms.md": "", "scripts/a.py": ""})
    benchmark = read_benchmark(write_benchmark(tmp_path, server, arms=ARMS))
    (model,) = benchmark.models
    assert "skill_text" not in condition(model, benchmark.arms["skill"], {model.key: None})


@pytest.mark.parametrize(
    ("model", "files"),
    [
        ("claude-code/a", {"SKILL.md": "---\ndisable-model-invocation: true\n---\nGo."}),
        ("codex/a", {"agents/openai.yaml": "policy: {allow_implicit_invocation: false}"}),
    ],
)
def test_a_skill_that_is_never_offered_is_refused_before_spending(tmp_path, model, files):
    write(tmp_path / "kit", {"SKILL.md": "Go."} | files)
    path = write_benchmark(tmp_path, arms=ARMS, models=[model])
    assert "never offers" in inline.benchmaker("check", path).output
    with pytest.raises(BadInput, match=r"never offers .* `delivery: injected`"):
        benchmaker.run(path, tmp_path / "run")
    told = {**ARMS, "skill": {"skill": "kit", "delivery": "injected"}}
    assert make_plan(read_benchmark(write_benchmark(tmp_path, arms=told, models=[model]))).size


@pytest.mark.parametrize("code", ["from benchmaker.cli import main; main()", "b.run"])
def test_windows_is_pointed_to_wsl(code):
    without = "import sys; sys.modules['fcntl'] = None; import benchmaker as b"
    command = [sys.executable, "-c", f"{without}; {code}", "check", "."]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert "use WSL" in said
    assert "fcntl" not in said


def test_a_plan_sets_no_bound_on_the_calls_of_an_agent(tmp_path):
    task = "{id: sum, prompt: Add., checks: [{name: tool_used, args: {tool: Bash}}]}"
    write(tmp_path, {"sum.yaml": task})
    benchmark = {
        "tasks": [str(tmp_path / "sum.yaml")],
        "arms": {"bare": {}, "brief": {"system": "Be brief."}},
        "models": [{"id": "openai/gpt-6-luna", "agent": True}],
    }
    said = "\n".join(plan(benchmark).lines)
    assert "bare: up to 5 agent sessions" in said
    assert "5 calls" not in said
    assert "`prices`" not in said
