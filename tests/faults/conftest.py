from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.register_assert_rewrite("faults.cluster", "faults.locks")


@pytest.fixture
def meanwhile():
    """Runs a call on a thread, and returns its future."""
    with ThreadPoolExecutor(32) as threads:
        yield threads.submit
