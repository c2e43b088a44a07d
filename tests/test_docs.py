"""The manual's commands and links."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
import yaml

import benchmaker
from benchmaker.cli import app
from benchmaker.spec.model import Model
from benchmaker.table import JUDGMENTS, TEXTS, TRIALS
from benchmaker.triggering.running import measure
from tests import inline
from tests.git_history import History
from tests.scenario import SKILL, write_benchmark
from tests.subjects.test_responses import DISCOVERED, discovers
from tests.support import ROOT, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md"))]
GUIDES = ROOT / "docs/guides"
STEP = r"(?:`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```"
SENT = ("agent", "api", "max_tokens", "temperature", "reasoning_effort", "parameters", "max_cost")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@each_page
def test_every_command_is_one_that_benchmaker_takes(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run in ("runs/a", "runs/b", "runs/pr", "runs/main", "runs/routing"):
        Path(run).mkdir(parents=True)
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"^\s*(?:- run: )?benchmaker (.+)", page.read_text(), re.M):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


@each_page
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


@pytest.fixture
def shell(tmp_path, server, monkeypatch):
    """Runs a block as typed, with the mock recorded in for OpenAI."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")

    def run(block):
        lines, output = block.splitlines(), ""
        # Bash takes all up to the last line that needs it. Our own commands start faster here.
        others = [n for n, line in enumerate(lines, 1) if not line.startswith("benchmaker ")]
        if end := max(others, default=0):
            script = "\n".join(lines[:end])
            done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            output = done.stdout
        for line in lines[end:]:
            done = inline.benchmaker(*shlex.split(line, comments=True)[1:])
            output += done.output
            assert done.exit_code == 0, output
        return output

    return run


def follow(guide, shell, only=("file", "sh", "python")):
    """As a reader would: a block after "`PATH`:" is saved there, and code is run."""
    output, names = "", {}
    text = (GUIDES / f"{guide}.md").read_text()
    for path, language, block in re.findall(STEP, text, re.S | re.M):
        kind = "file" if path else language
        if kind not in only:
            continue
        if kind == "file":
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(block)
        elif kind == "sh":
            output += shell(block)
        else:
            exec(block, names)
    return output


def routes_tickets(call):
    """A model that knows the teams only from the skill."""
    teams = {"money": "finance", "order": "logistics", "sign in": "identity"}
    known = [team for word, team in teams.items() if word in str(call.said) and team in call.system]
    return known[0] if known else "support"


@pytest.fixture
def routing(shell, server):
    """What the first guide leaves, but for its run."""
    server.script = routes_tickets
    follow("skill", shell, only=["file"])
    example = Path("benchmarks/routing/tasks/example.yaml")
    tasks = yaml.safe_load(example.read_text())
    shutil.rmtree("benchmarks")
    benchmaker.init("skills/routing", model="openai/gpt-6-luna")
    example.write_text(yaml.safe_dump(tasks))
    return example, tasks


def test_the_guides_to_a_skill_and_to_improving_it(shell, server):
    server.script = routes_tickets
    assert "On these tasks, skill helps" in follow("skill", shell)
    assert "The trimmed text has" in follow("improving", shell)
    trimmed = next(Path("runs/ablation/trimmed").rglob("SKILL.md")).read_text()
    assert "## Teams" in trimmed and "## Manner" not in trimmed


def test_the_guide_to_cases(shell, routing):
    output = follow("cases", shell)
    assert "On these tasks, skill helps" in output and "listed" in output
    assert "evals.json" in Path("benchmarks/evals/benchmark.yaml").read_text()


def test_the_guide_to_a_repository(shell, server, tmp_path, monkeypatch):
    history = History(tmp_path / "calc")
    test = "import calc\n\n\ndef test_add():\n    assert calc.add(1, {}) == {}\n"
    wrong, right = (f"def add(a, b):\n    return a {sign} b\n" for sign in "-+")
    first = {"calc.py": wrong, "test_zero.py": test.format(0, 1), "AGENTS.md": "Work with care."}
    history.commit("Start", first)
    history.commit(
        "Adding two numbers should give their sum, and it gives their difference",
        {"calc.py": right, "test_two.py": test.format(2, 3)},
    )
    monkeypatch.chdir(history.folder)
    server.script = lambda call: '{"rules": []}'
    assert "over 1 task and 6 trials" in follow("repository", shell)
    assert {"Work with care." in call.system for call in server.calls} == {True, False}


def test_the_guide_to_results(shell):
    assert "+66.7 points" in follow("results", shell)
    assert json.loads(Path("report/summary.json").read_text())["comparisons"][0]["verdict"] == (
        "inconclusive"
    )


def test_the_guide_to_ci(shell, server, routing):
    example, tasks = routing
    dozen = [
        task | {"id": f"{task['id']}{n}", "prompt": f"{n}. {task['prompt']}"}
        for task in tasks
        for n in range(4)
    ]
    example.write_text(yaml.safe_dump(dozen))
    for arguments in (
        "init -q",
        "add -A",
        "-c user.name=T -c user.email=t@example.com commit -qmA",
    ):
        subprocess.run([program("git"), *arguments.split()], check=True)
    skill = Path("skills/routing/SKILL.md")
    skill.write_text(skill.read_text() + "\nThank you.\n")
    assert "Nothing was shown to be worse. This cost" in follow("ci", shell)
    benchmaker.publish("runs/routing", transcripts=False)
    with pytest.raises(benchmaker.BadInput, match="only runs/routing itself"):
        benchmaker.gate("runs/routing", against="reports/routing")
    server.script = lambda call: "support"
    benchmaker.run("benchmarks/routing", "runs/worse")
    assert not benchmaker.gate("runs/worse", against="reports/routing")


def documented_models():
    """Each hosted model as a page gives it: in a block of YAML, or after --model."""
    for page in PAGES:
        listed = re.findall(r"--model (\w+/\w[\w./-]+)", page.read_text())
        for block in blocks(page, "yaml"):
            given = yaml.safe_load(block)
            listed += given.get("models", []) if isinstance(given, dict) else []
        for model in (
            Model.model_validate(one)
            for one in listed
            if not re.search("NAME|my_package", str(one))
        ):
            if model.traits.hosted:
                yield json.dumps(model.model_dump(include={"id", *SENT}, exclude_defaults=True))


@pytest.mark.parametrize("model", sorted(set(documented_models())))
def test_every_documented_model_can_call_tools(tmp_path, server, model):
    """As an agent, as a chat model that discovers a skill, and in a trigger test."""
    server.script = lambda call: discovers(call) if "RIGHT" in call.system else "wrong"
    model = json.loads(model) | {"base_url": server.address}
    if model.get("agent"):
        program("bwrap")
    path = write_benchmark(tmp_path, models=[model], arms=DISCOVERED)
    result = benchmaker.uplift(benchmaker.run(path, tmp_path / "run"))
    assert result.comparisons.fixed_verdict.tolist() == ["helps"]
    (tmp_path / "q.json").write_text('[{"query": "Well?", "should_trigger": true}]')
    measure(tmp_path / "skill.md", tmp_path / "q.json", model, tmp_path / "triggers", 1)
    assert benchmaker.load(tmp_path / "triggers").score.tolist() == [1]


def test_a_shell_finds_the_command(shell):
    assert "publish" in shell("env benchmaker --help")


def test_the_readmes_commands_are_those_that_the_guides_run():
    def commands(pages):
        lines = "".join(block for page in pages for block in blocks(page, "sh")).splitlines()
        return {tuple(shlex.split(x, comments=True)) for x in lines if x.startswith("benchmaker ")}

    assert set() < commands([ROOT / "README.md"]) <= commands(GUIDES.glob("*.md"))


def test_the_pages_that_are_made_from_the_source_are_current():
    for page, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "Run `make docs`."
    columns = (ROOT / "docs/columns.md").read_text("utf-8")
    for name in (*TRIALS, *TEXTS, *JUDGMENTS):
        assert re.search(rf"^\| `{name}` \| \w+ \| \w", columns, re.M), f"Say what {name} means."


def test_no_install_command_names_a_package_on_pypi():
    for path in (*PAGES, *ROOT.glob("benchmaker/**/*.py")):
        assert not re.search(r"install [\"']?benchmaker", path.read_text("utf-8")), path


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    listed = {contents.parent / path for path in re.findall(r"\]\((.+?\.md)", contents.read_text())}
    assert set(PAGES[1:]) - listed == {contents}


def test_the_sweep_runs_and_its_result_can_be_published_and_gated(tmp_path, server, shell):
    write_benchmark(tmp_path / "benchmarks/mine", tasks=12, models=["openai/gpt-6-luna"])
    server.script = lambda call: "right" if SKILL in call.system or "1" in call.said[0] else "no"
    assert shell(blocks(ROOT / "docs/notebooks.md", "sh")[-1]).count("skill helps on") == 2
    (tmp_path / "runs/gpt-6-luna").rename(tmp_path / "runs/a")
    benchmaker.run("benchmarks/mine")
    (tmp_path / "runs/mine").rename(tmp_path / "runs/b")
    shell("".join(blocks(ROOT / "docs/report.md", "sh")))
    assert (tmp_path / "reports/sample/badge.svg").exists()
