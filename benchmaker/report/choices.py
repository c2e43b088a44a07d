"""The settings and the notebook of a report: as they were typed, or else as they last were."""

import json
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from benchmaker.defaults import SMALLEST_EFFECT
from benchmaker.errors import BadInput
from benchmaker.options import is_given
from benchmaker.outcome import notify
from benchmaker.report import files, notebooks
from benchmaker.saving import write
from benchmaker.spec.identity import identity

# Which notebooks' code this user has asked to run.
#
# A run's folder names its notebook, and anyone may have written that folder. So what was asked for
# is noted in the user's own data folder, which does not travel with a run.


def grant(notebook: Path) -> None:
    mark = _mark(notebook)
    with suppress(OSError):  # with a read-only home, the notebook has to be named each time
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def is_granted(notebook: Path) -> bool:
    with suppress(BadInput, OSError):
        return notebook.is_file() and _mark(notebook).exists()
    return False


def _mark(notebook: Path) -> Path:
    from jupyter_core.paths import jupyter_data_dir

    # The tags count, as they decide where papermill puts the parameters.
    cells = [cell for cell in notebooks.read(notebook).cells if cell.cell_type == "code"]
    code = repr([(cell.source, cell.metadata.get("tags")) for cell in cells])
    return Path(jupyter_data_dir(), "benchmaker", "trusted", sha256(code.encode()).hexdigest())


FILE = "report-settings.json"
NAMES = ("baseline", "smallest_effect", "across_models", "worth", "name")


@dataclass(frozen=True)
class Choices:
    settings: dict[str, Any]
    notebook: Path | None  # the user's copy, which is remembered even where it may not run
    trusted: bool
    kept: dict[str, Any]  # those that were not typed

    def command(self, typed: str | None, *options: str) -> str | None:
        """As it was typed, and with the kept `options`, so that it gives this report anywhere."""
        added = _as_options({name: self.kept[name] for name in options if name in self.kept})
        return typed and f"{typed} {added}".strip()

    def remember(self, folder: Path, sources: Sequence[str]) -> None:
        """Save what summary.json does not tell. That holds the values themselves."""
        notebook = self.notebook and os.path.relpath(self.notebook.resolve(), folder.resolve())
        record = {"format": files.FORMAT, "chosen": sorted(self.settings), "notebook": notebook}
        write(folder / FILE, json.dumps(record | {"sources": identity(sources)}, indent=1))


def choose(folder: Path | None, notebook: Path | None = None, **typed: Any) -> Choices:
    """`folder` holds the last report, if there is one to follow."""
    typed = {name: value for name, value in typed.items() if is_given(value)}
    last = kept_in(folder) if folder else {}
    kept = {name: value for name, value in last.items() if name not in typed}
    trusted = True
    if notebook:
        grant(notebook)
    elif folder and (notebook := _notebook_of(folder)):
        if trusted := is_granted(notebook):
            kept["notebook"] = str(notebook)
        else:
            notify(
                f"Using the standard notebook. An earlier report was made with {notebook}, which "
                "is gone, or has code that you have not asked to run here. To use it, add "
                f"{_as_options({'notebook': str(notebook)})}."
            )
    if kept:
        notify(f"Kept from the last report: {_as_options(kept)}")
    return Choices(last | typed, notebook, trusted, kept)


def _as_options(settings: dict[str, Any]) -> str:
    words = []
    for name, value in settings.items():
        words.append("--" + name.replace("_", "-"))
        if value is not True:
            words.append(value if isinstance(value, str) else json.dumps(value))
    return shlex.join(words)


def kept_in(folder: Path | str) -> dict[str, Any]:
    """The settings that someone chose. The rest go on following the benchmark, or the table."""
    folder = files.folder_of(Path(folder))
    last = files.settings_of(folder)
    if name := files.latest_summary(folder).get("about", {}).get("name"):
        last["name"] = name
    chosen = files.read_json(folder / FILE).get("chosen", ())
    usual = last | own_settings(folder)
    usual |= {"smallest_effect": SMALLEST_EFFECT, "across_models": False, "worth": None}
    return {name: value for name, value in last.items() if name in chosen or value != usual[name]}


def own_settings(folder: Path) -> dict[str, Any]:
    """The name and the baseline that a run was made with; nothing for any other folder."""
    from benchmaker.runner import ledger

    if not (folder / ledger.FILE).is_file():
        return {}
    with ledger.reading(folder, checked=False) as run:
        return {name: run.get(name) for name in ("name", "baseline")}


def baseline_to_resume(folder: Path) -> str | None:
    """Where one was chosen, the run's own: `report` does not change whom a judge compares with."""
    return own_settings(folder).get("baseline") if "baseline" in kept_in(folder) else None


def settings_for(folders: Sequence[Path | str] = (), **given: Any) -> dict[str, Any]:
    """The settings that are given, and for the others those kept in the folder, if there is one."""
    found = dict.fromkeys(NAMES) | {"smallest_effect": SMALLEST_EFFECT, "across_models": False}
    if len(folders) == 1:
        found |= kept_in(folders[0])
    return found | {name: value for name, value in given.items() if is_given(value)}


def _notebook_of(folder: Path) -> Path | None:
    """The user's copy that made the last report. The folder may lie: see `is_granted`."""
    path = files.read_json(folder / FILE).get("notebook")
    return Path(os.path.normpath(folder.resolve() / str(path))) if path else None


def was_made_from(folder: Path, sources: Sequence[str]) -> bool:
    return files.read_json(folder / FILE).get("sources") == identity(sources)
