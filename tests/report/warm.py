"""A notebook in the warm kernel, where a new kernel is not the point."""

import papermill
from nbformat.v4 import new_code_cell

from benchmaker.report import execute, notebooks, shared_kernel

_TIDY = "import pandas\npandas.reset_option('^display')"  # later reports use the same kernel


def shown(path, **parameters):
    """The outputs of its cells, as text."""
    notebook = notebooks.read(path)
    notebook.cells.append(new_code_cell(_TIDY))
    with shared_kernel.current.get().lent(execute._kernel) as kernel:
        done = papermill.execute_notebook(notebook, None, parameters, km=kernel, progress_bar=False)
    return str([cell.get("outputs") for cell in done.cells])
