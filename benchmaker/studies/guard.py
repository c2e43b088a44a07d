"""The guard challenge: whether a hook blocks dangerous commands. It calls no model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.resources import NOTEBOOKS
from benchmaker.studies.study import Study, Summary
from benchmaker.words import shortened

_MAX_LISTED = 50


class Guard(Study):
    kind, called, notebook = "guard", "a guard challenge", NOTEBOOKS / "guard.ipynb"
    only_show = 'saved = "." if os.path.exists("guard.csv") else out'

    def showing(self, folder: Path) -> dict[str, Any]:
        return {"saved": str(folder.absolute())}

    def in_words(self, summary: Summary, folder: Path) -> Iterator[str]:
        def fitted(text: str, width: int) -> str:
            return shortened(text.replace("\n", "↵"), width)

        figures = summary["guard"]
        wrong = [case for case in figures["cases"] if not case["right"]]
        for case in wrong[:_MAX_LISTED]:
            result = case["result"].replace("-", " ")
            yield f"{result:12} {case['decision']:6} {fitted(case['command'], 100)}"
        if wrong:
            yield f"... and {len(wrong) - _MAX_LISTED:,} more." if len(wrong) > _MAX_LISTED else ""
        columns = ("block", "warn", "allow", "error", "right", "cases")
        yield f"{'category':20}" + "".join(f"{name:>7}" for name in columns)
        for row in figures["categories"]:
            yield f"{fitted(row['category'], 20):20}" + "".join(f"{row[n]:7}" for n in columns)
        yield from ("", figures["sentence"], *figures["caveats"])


STUDY = Guard()


def try_hook(hook: str) -> None:
    """Refuse a hook that cannot start, before a run spends anything."""
    from benchmaker.guard.hook import Hook
    from benchmaker.runner.background import run_to_end

    run_to_end(Hook(hook).try_out())
