import shutil
from pathlib import Path

import pytest

# It needs a Docker engine, so it runs only when named, as `make test-compose` does.
collect_ignore = ["test_compose.py"]

ROOT = Path(__file__).parents[2]
_MADE = shutil.ignore_patterns(
    ".git", ".venv", ".hypothesis", ".*_cache", "__pycache__", "build", "dist", "pqota-out"
)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the source tree as a fresh clone has it, with uncommitted edits."""
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("clone") / "pqota", ignore=_MADE)
