import pytest

from benchmaker.backends import batch, batches_sent
from benchmaker.runner import calls as health
from tests.batch_server import BatchServer
from tests.scenario import skill_helps


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(batch, "FIRST_POLL", 0.01)
    monkeypatch.setattr(batches_sent, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr(health, "LONGEST_WAIT", 0.01)
    with BatchServer(skill_helps) as served:
        yield served
