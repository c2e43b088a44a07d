"""The command and papermill inside the test's process, where their imports are paid for once.

The kernel is still a real one. Tests of signals and of error messages need `support.benchmaker`.
"""

import os
from contextlib import contextmanager

from papermill import execute_notebook
from typer.testing import CliRunner

from benchmaker.cli import app
from benchmaker.errors import BadInput
from benchmaker.report.execute import KernelLost
from benchmaker.report.shared_kernel import Shared

_AS_IF_NEW = """%reset -f
import gc, os
gc.freeze()  # or each reset would search all that was ever imported, several times
os.chdir({folder!r})
own = {{name: os.environ[name] for name in ("BENCHMAKER_KERNEL", "IPYTHONDIR", "MPLBACKEND")}}
os.environ.clear()
os.environ.update({variables!r} | own)
"""


class WarmKernel(Shared):
    """Serves the reports that tests write in their own process, which saves two seconds on each.

    A command in a process of its own still gets a new kernel, and so does a user's copy of a
    notebook unless a test lends it this one.
    """

    @contextmanager
    def lent(self, start):
        with super().lent(start) as kernel:
            client = kernel.blocking_client()
            client.start_channels(iopub=False, stdin=False, hb=False, control=False)
            code = _AS_IF_NEW.format(folder=os.getcwd(), variables=dict(os.environ))
            reply = client.execute(code, silent=True, reply=True, timeout=120)
            client.stop_channels()
            assert reply["content"]["status"] == "ok", reply
            try:
                yield kernel
                return
            except BadInput as error:
                if isinstance(error, KernelLost):
                    raise
                refusal = error  # which leaves the kernel fit for the next test
        raise refusal


def benchmaker(*arguments):
    """Raises the BadInput that the command would print."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def papermill(notebook, output, **parameters):
    given = {name: str(value) for name, value in parameters.items()}
    return execute_notebook(notebook, output, given, progress_bar=False)
