"""A comparison of versions that have been run. It calls no model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.resources import NOTEBOOKS
from benchmaker.studies.study import Study, Summary
from benchmaker.words import shortened

_MOST_NAMED = 8


class Comparison(Study):
    kind, called, notebook = "comparison", "a comparison of runs", NOTEBOOKS / "compare.ipynb"
    only_show = ""

    def showing(self, folder: Path) -> dict[str, Any]:
        raise BadInput(f"{folder} is {self.called}; use `benchmaker compare` on the runs.")

    def in_words(self, summary: Summary, folder: Path) -> Iterator[str]:
        steps, said = summary["steps"], summary["sentences"]
        for step, sentence in zip(steps, said[-len(steps) :], strict=True):
            yield sentence
            for state in ("fixed", "broke") if step["fixed_verdict"] != "withheld" else ():
                key = step["model"], step["version"], state
                own = [t for t in summary["tasks"] if (t["model"], t["version"], t["state"]) == key]
                if own:
                    yield f"  {state}: {_named(own)}"
        yield from (f"\n{sentence}" for sentence in said[: -len(steps)])


STUDY = Comparison()


def _named(tasks: list[dict[str, Any]]) -> str:
    tasks.sort(key=lambda task: (not task["beyond_chance"], -abs(task["change"])))
    named = [
        shortened(task["task"], 60) + (" (beyond chance)" if task["beyond_chance"] else "")
        for task in tasks[:_MOST_NAMED]
    ]
    more = len(tasks) - _MOST_NAMED
    return ", ".join(named) + (f" and {more:,} more" if more > 0 else "")
