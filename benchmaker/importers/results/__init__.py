"""Results that people already have -> the trials table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def load(sources: "Sequence[str | Path | pd.DataFrame]", **options: Any) -> "pd.DataFrame":
    """Read runs, tables and other tools' results. `options.Options` lists what can be set."""
    # Imported here, so that the command line can check its sources without waiting for pandas.
    from benchmaker.importers.results.loading import load

    return load(sources, options)
