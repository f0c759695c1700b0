import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite("faults.cluster", "faults.locks")


@pytest.fixture(scope="session", autouse=True)
def _cached_bytecode(tmp_path_factory):
    """Where Python is told to keep none, each restart would compile everything again."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.dont_write_bytecode:
            patch.setenv("PYTHONDONTWRITEBYTECODE", "")
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))
        yield


@pytest.fixture
def meanwhile():
    """Runs a call on a thread, and returns its future."""
    with ThreadPoolExecutor(32) as threads:
        yield threads.submit
