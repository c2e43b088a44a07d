"""Which notebooks' code this user has asked to run.

A run's folder names its notebook, and anyone may have written that folder. So what was asked for
is noted in the user's own data folder, which does not travel with a run.
"""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.report import notebooks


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
