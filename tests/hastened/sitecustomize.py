"""Does for papermill, JupyterLab and their kernels what `startup.hasten` does for our processes."""

import gc
import sys

gc.set_threshold(100_000)
sys.modules.setdefault("rfc3987_syntax", None)
