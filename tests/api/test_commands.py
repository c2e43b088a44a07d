"""Each command and its function are one thing."""

import ast
import dataclasses
import inspect
import json
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pytest
import typer

import benchmaker
from benchmaker import api, options
from benchmaker.cli import app
from benchmaker.commands import COMMANDS, JOBS
from benchmaker.importers.options import Options
from benchmaker.outcome import FAILED, Outcome
from tests import inline
from tests.scenario import write_benchmark

PAIRS = [*((name, name) for name in COMMANDS), ("run", "run_and_report")]


def default(value):
    if value is inspect.Parameter.empty or value == ():
        return None
    return str(value) if isinstance(value, Path) else value


@pytest.mark.parametrize(("name", "function"), PAIRS)
def test_a_command_has_its_functions_options_and_defaults(name, function):
    *options, as_json = typer.main.get_command(app).commands[name].params
    assert as_json.opts == ["--json"]
    parameters = dict(inspect.signature(getattr(api, function)).parameters)
    parameters.pop("allowance", None)  # what is left of the default limit
    parameters.pop("command", None)  # the line that was typed
    assert {option.name: default(option.default) for option in options} == {
        name: default(parameter.default) for name, parameter in parameters.items()
    }


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"run"}))
def test_a_function_is_explained_and_returns_an_outcome(name):
    function = getattr(api, name)
    assert function.__doc__ and issubclass(get_type_hints(function)["return"], Outcome)


def test_completion_and_editors_see_every_function():
    functions = set(COMMANDS) - {"report", "guard"} | {"load", "uplift"}
    assert functions | {"plots", "analysis", "api"} <= set(dir(benchmaker))
    assert set(COMMANDS) <= set(dir(api))
    assert all(inspect.isfunction(getattr(benchmaker, name)) for name in functions)
    nodes = ast.walk(ast.parse(inspect.getsource(benchmaker)))
    assert functions <= {node.asname for node in nodes if isinstance(node, ast.alias)}


def test_load_and_report_name_every_option_of_the_importers():
    assert inspect.signature(api.load).parameters.keys() == {"sources", *Options.model_fields}
    assert inspect.signature(api.report).parameters.keys() > Options.model_fields.keys()


def test_help_lists_the_commands_by_job():
    said = inline.benchmaker("--help").output
    for job, names in JOBS.items():
        section = said.partition(f"\n{job}:\n")[2].partition("\n\n")[0]
        assert [line.split()[0] for line in section.splitlines() if line[2] != " "] == [*names]


def loaded_by(program, *arguments):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {program}"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_help_loads_no_heavy_library():
    loaded = loaded_by("from benchmaker.cli import main; main()", "--help")
    assert not {"pandas", "numpy", "pydantic", "yaml", "asyncio"} & set(loaded)


def test_an_outcome_is_only_text_and_is_false_if_it_failed():
    failed = Outcome(lines=["<b>\x1b[2J"], status=FAILED, warning="Why.")
    assert repr(failed) == "<b> [2J\nWhy." and "&lt;b&gt;" in failed._repr_html_()
    assert not failed
    with pytest.raises(benchmaker.BadInput, match="Why"):
        failed.require()


def test_the_functions_take_plain_strings(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_benchmark(tmp_path / "mine", server, 8)
    assert "8 tasks" in repr(benchmaker.check("mine"))
    assert benchmaker.run("mine", guard="true").score.mean() == 0.5
    assert json.loads(Path("runs/mine/summary.json").read_text())["intercepted"] == 0
    assert benchmaker.gate("runs/mine", arm="skill").passed
    assert not benchmaker.gate("runs/mine", min_uplift=1)
    assert benchmaker.lab("runs/mine").notebook.is_file()
    with pytest.raises(benchmaker.BadInput, match="--count: should be from 1 to 1000"):
        benchmaker.init("mine/skill.md", count=0)


def test_every_study_that_runs_arms_takes_every_option():
    shared = {field.name for field in dataclasses.fields(options.Options)}
    for function in (api.run, api.run_and_report, api.ablate, api.triggers):
        assert shared <= inspect.signature(function).parameters.keys()


def test_the_repeats_and_the_budget_reach_the_run_through_its_notebook(tmp_path, server):
    path, out = write_benchmark(tmp_path, server, 4), tmp_path / "run"
    stopped = inline.benchmaker("run", path, "--out", out, "--repeats", 1, "--budget", 1e-6)
    assert stopped.exit_code == 3 and "budget" in stopped.stderr and len(server.calls) <= 2
    assert len(benchmaker.load(out)) == 8


def test_a_function_is_run_with_the_guard_and_the_kept_settings(tmp_path, server):
    path, out = write_benchmark(tmp_path, server), tmp_path / "run"
    given = {"model": lambda messages: "right", "guard": "exit 2"}
    assert api.run_and_report(path, out, smallest_effect=0.2, **given).summary["intercepted"] == 35
    again = api.run_and_report(path, out, **given | {"guard": "true"}).summary
    assert (again["intercepted"], again["smallest_effect"]) == (0, 0.2)


@pytest.mark.parametrize("function", ["run", "run_and_report"])
def test_a_run_of_one_prompt_refuses_a_guard_before_it_pays(tmp_path, server, function):
    provider = {"id": "openai:chat:mock", "config": {"apiBaseUrl": server.url}}
    tests = [{"vars": {"x": "a"}, "assert": [{"type": "contains", "value": "a"}]}]
    path = tmp_path / "promptfooconfig.yaml"
    path.write_text(json.dumps({"prompts": ["Say {{x}}"], "providers": [provider], "tests": tests}))
    with pytest.raises(benchmaker.BadInput, match="--guard: a run of one prompt"):
        getattr(api, function)(path, tmp_path / "run", guard="true")
    assert not server.calls
