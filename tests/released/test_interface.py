"""Every function, parameter, command and option of the second release is still there."""

import inspect
import json

import pytest
import typer

from benchmaker import api
from benchmaker.cli import app
from tests.support import ROOT

RELEASED = json.loads((ROOT / "tests/fixtures/release-2-interface.json").read_text())


@pytest.mark.parametrize(("name", "released"), RELEASED["functions"].items())
def test_a_function_takes_what_it_took(name, released):
    parameters = inspect.signature(getattr(api, name)).parameters
    positional = [key for key, one in parameters.items() if one.kind != one.KEYWORD_ONLY]
    assert positional == released["positional"]
    assert set(released["keywords"]) <= parameters.keys()


@pytest.mark.parametrize(("name", "released"), RELEASED["commands"].items())
def test_a_command_takes_what_it_took(name, released):
    options = typer.main.get_command(app).commands[name].params
    repeatable = {flag: one.multiple for one in options for flag in one.opts + one.secondary_opts}
    assert set(released["options"]) <= repeatable.keys()
    assert all(repeatable[flag] for flag in released["repeatable"])
