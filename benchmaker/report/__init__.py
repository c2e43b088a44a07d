"""What the notebooks display and save. Parts load on first use, as pandas is slow to import."""

from importlib import import_module
from typing import Any

from benchmaker import plurals

_HOMES = {
    "changed": ["what_changed"],
    "files": ["save", "settings_of"],
    "folders": ["folder_for"],
    "layout": ["style"],
    "privacy": ["public"],
    "ranking": ["ranks"],
    "choices": ["baseline_to_resume", "settings_for"],
    "transcripts": ["answers"],
    "sections": [
        *("headline", "comparisons", "tasks", "costs", "arms", "judges", "repositories"),
        *("cells", "weak_spots", "evidence", "method", "figure"),
    ],
}


def listed(value: Any) -> list[str]:
    """A notebook parameter as a list of names, since `papermill -p` can pass only one value."""
    return [str(each) for each in plurals.listed(value)]


def __getattr__(name: str) -> Any:
    if name in ("guard", "guard_challenge"):  # the guard is a part of its own, which plugs in here
        sections = import_module("benchmaker.guard.sections")
        return sections if name == "guard" else sections.guard_challenge
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(name)
