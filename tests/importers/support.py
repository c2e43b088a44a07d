from pathlib import Path

import pytest

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers.results import load

# Written by Inspect 0.3.299 and promptfoo 0.126 against the mock in tests/speed/peers.py.
FIXTURES = Path(__file__).parent / "fixtures"


def scores(trials):
    """(task, arm) -> its scores in the order of its repeats, with None for an unscored one."""
    found = {}
    for trial in trials.sort_values("repeat").itertuples():
        score = round(trial.score, 9) if trial.score == trial.score else None
        found.setdefault((trial.task, trial.arm), []).append(score)
    return found


def refusal(*sources, **options):
    with pytest.raises(BadInput) as raised:
        load(sources, **options)
    return str(raised.value)


def notes(trials):
    return " ".join(table.about(trials)["notes"])
