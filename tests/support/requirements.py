"""What a test does when its tool or data is missing."""

import os

import pytest


def lacking(reason):
    """Skip for a user; fail in CI, where a skip would hide an untested claim."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide this: {reason}", pytrace=False)
    pytest.skip(reason)
