import os
import signal

import pytest

from benchmaker.report import shared_kernel
from benchmaker.startup import hasten
from tests.mock_server import MockServer
from tests.scenario import PRICES, skill_helps
from tests.support import ROOT

hasten()
os.environ["PYTHONPATH"] = str(ROOT / "tests/hastened")
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the tests' workers already take every core
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests wait for a timer."""
    return os.cpu_count() + 1


@pytest.fixture(scope="session", autouse=True)
def own_jupyter_data(tmp_path_factory):
    """The notebooks that tests run are not added to those that the developer trusts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", str(tmp_path_factory.mktemp("jupyter")))
        yield


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither use nor add to the environments that the developer's own runs have built."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHMAKER_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def warm_kernel():
    from tests.inline import WarmKernel  # which imports papermill, so only after `hasten`

    with WarmKernel() as kernel:
        shared_kernel.current.set(kernel)
        yield


@pytest.fixture
def server():
    """A loopback model that the skill helps, until a test sets another `script`."""
    with MockServer(skill_helps) as running:
        yield running


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("benchmaker.runner.calls.FIRST_WAIT", 0.005)
    monkeypatch.setattr("benchmaker.runner.pace.SHORTEST_SPELL", 0.2)


@pytest.fixture
def cheap(monkeypatch):
    """Low prices, for a plan so large that the default limit would refuse it."""
    monkeypatch.setitem(PRICES, "input", 0.1)
    monkeypatch.setitem(PRICES, "output", 1)
