"""`benchmaker show`."""

from collections.abc import Iterator
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

from benchmaker.errors import BadInput, suggestion
from benchmaker.options import Argument, Option, PathLike, ResultsPath
from benchmaker.outcome import Outcome
from benchmaker.words import counted

if TYPE_CHECKING:
    import pandas as pd


class Shown(Outcome):
    trials: "pd.DataFrame"
    files: list[Path]  # those that were written out


def show(
    run: ResultsPath,
    task: Annotated[str, Argument("TASK", "A task's id.")],
    files: Annotated[PathLike | None, Option("DIR", "Write each trial's files here.")] = None,
) -> Shown:
    """Print a task's answers, and write out the files that each trial made."""
    import pandas as pd

    from benchmaker import table
    from benchmaker.loading import load

    trials, task = load(run), str(task)
    if not (wanted := trials.task == task).any():
        raise BadInput(f"{run}: has no task `{task}`; {suggestion(task, trials.task.unique())}")
    trials = trials[wanted & (trials.status != table.NOT_NEEDED)]
    ordered = trials.sort_values(["model", "arm", "repeat"])
    rows = [
        {str(name): value for name, value in row.items() if pd.notna(value)}
        for row in ordered.filter([*table.TRIALS, *table.TEXTS]).to_dict("records")
    ]
    prompt = next((row["prompt"] for row in rows if "prompt" in row), None)
    lines = [f"Task {task}", *([indent(prompt, "  ")] if prompt else [])]
    lines += [line for row in rows for line in _trial(row)]
    written = []
    if files is not None:
        from benchmaker.runner.made_files import write_out

        written = write_out(Path(run), task, Path(files))
        lines += ["", f"Wrote {counted(len(written), 'file')} to {files}."]
    elif any("files_made" in row for row in rows):
        lines += ["", "Add --files DIR to write out the files."]
    return Shown(lines=[line.expandtabs(4) for line in lines], trials=ordered, files=written)


def _trial(row: dict[str, Any]) -> Iterator[str]:
    from benchmaker.analysis.checks import checks_in
    from benchmaker.table.work import calls_in, files_in

    facts = [f"score {row['score']:.3g}"] if "score" in row else []
    facts += [row["status"].replace("_", " ")] if row["status"] != "completed" else []
    facts += [row.get("stop_reason", "")] if row.get("stop_reason", "stop") != "stop" else []
    facts += ["critical failure"] if row.get("critical_failure") else []
    yield ""
    yield f"{row['arm']} on {row['model']}, repeat {row['repeat']}: {', '.join(facts) or 'done'}"
    yield indent(row.get("answer") or "(no reply)", "  | ", lambda _: True)
    if "error" in row:
        yield indent(f"Error: {row['error']}", "  ")
    for check in checks_in(row.get("checks")):
        score = check["score"]
        mark = "?" if score is None else {1: "pass", 0: "FAIL"}.get(score, f"{score:.2g}")
        yield f"  {mark:4} {check['name']}: {' '.join(check['detail'].split())}".removesuffix(": ")
    yield from (f"  call {call}" for call in calls_in(row.get("calls_made")))
    yield from (f"  file {file['line']}" for file in files_in(row.get("files_made")))
