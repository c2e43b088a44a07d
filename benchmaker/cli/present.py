"""Prints what a command's function returned."""

import shlex
import sys
from typing import NoReturn

import typer

from benchmaker.api.outcome import Outcome, harmless


def say(text: object, *, error: bool = False) -> None:
    typer.echo(harmless(str(text)), err=error)


def say_error(error: Exception) -> None:
    of_file = (
        isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
    )
    say(f"Error: {of_file or error}", error=True)


def show(outcome: Outcome) -> None:
    if outcome.lines:
        say("\n".join(outcome.lines))
    if outcome.warning:
        say(outcome.warning, error=True)


def finish(outcome: Outcome) -> NoReturn:
    show(outcome)
    raise typer.Exit(outcome.status)


def typed_command() -> str:
    """The command as it was typed, but for the values of a model's headers."""
    return shlex.join(["benchmaker", *map(_without_secrets, sys.argv[1:])])


def _without_secrets(word: str) -> str:
    option, brace, settings = word.partition("{")
    if "headers" not in settings:
        return word
    from benchmaker.spec.model import without_secrets

    return f"{option}{without_secrets(brace + settings)}"
