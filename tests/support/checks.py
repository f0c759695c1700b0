"""Assertions that many tests share."""

from contextlib import contextmanager

import pytest

from ota_core import Rejected


@contextmanager
def rejected(code, detail=""):
    with pytest.raises(Rejected) as caught:
        yield
    assert (caught.value.code, detail in caught.value.detail) == (code, True), caught.value


def flip(data, index):
    altered = bytearray(data)
    altered[index] ^= 1
    return bytes(altered)
