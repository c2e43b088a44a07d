"""Hides the real module from the programs that tests start, as `startup.hasten` does from ours.

jsonschema would spend seconds on its grammar in each kernel, papermill and JupyterLab.
"""

raise ImportError(__name__)
