"""Every command as a function, and in its modules the steps that the notebooks call."""

from typing import TYPE_CHECKING

from benchmaker.commands import COMMANDS, OTHERS, function_of
from benchmaker.errors import refuse_windows

if TYPE_CHECKING:  # those that are not also `benchmaker.NAME`
    from benchmaker.commands.guard import guard as guard
    from benchmaker.commands.overview import overview as overview
    from benchmaker.commands.report import report as report
    from benchmaker.commands.run import plan as plan
    from benchmaker.commands.run import run_and_report as run_and_report


def __getattr__(name: str) -> object:
    if name not in __dir__():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    refuse_windows()
    return function_of(name)


def __dir__() -> list[str]:
    return [*COMMANDS, *OTHERS]
