"""Misuse of the C interface and of the extension; lifetimes and threads."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from ota_core import _compact
from ota_core.crypto import verifier


@pytest.fixture(scope="module")
def case(signed):
    return signed("ml-dsa-44", b"firmware")


def test_c_callers_that_break_the_rules_get_misuse(build_sanitized, case):
    program, given = build_sanitized("contract"), case.key + case.signature
    done = subprocess.run([program], input=given, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_stream_that_was_misused_gives_no_verdict(toolchain, build_sanitized):
    toolchain.run(build_sanitized("misuse", Path(__file__).parent))


def test_bad_arguments_are_refused(case):
    with pytest.raises(ValueError, match="unknown algorithm 'ml-dsa'"):
        _compact.Stream("ml-dsa", case.key, case.signature)
    with pytest.raises(ValueError, match="unknown algorithm"):
        _compact.check_key("ml-dsa-44\0", case.key)
    # What is read in place must not be able to change.
    with pytest.raises(TypeError):
        _compact.Stream(case.algorithm, case.key, bytearray(case.signature))
    with pytest.raises(TypeError):
        _compact.Stream(44, case.key, case.signature)
    with pytest.raises(ValueError, match="key is not valid"):
        _compact.Stream(case.algorithm, case.key[1:], case.signature).finish()


def test_a_stream_outlives_a_bad_update_and_gives_one_verdict(case):
    stream = _compact.Stream(case.algorithm, case.key, case.signature)
    with pytest.raises(TypeError):
        stream.update("text")
    stream.update(memoryview(case.message))
    stream.finish()
    for again in (stream.finish, lambda: stream.update(b"")):
        with pytest.raises(RuntimeError, match="already finished"):
            again()


def test_a_stream_holds_the_key_and_the_signature_while_it_lives(case):
    def references():
        return [sys.getrefcount(case.key), sys.getrefcount(case.signature)]

    before = references()
    stream = _compact.Stream(case.algorithm, case.key, case.signature)
    assert references() == [count + 1 for count in before]
    del stream
    assert references() == before


def test_threads_may_share_a_key(case):
    key = verifier(case.algorithm, case.key, "compact")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(key.verify, [case.message] * 40, [case.signature] * 40)) == [None] * 40


@pytest.mark.parametrize("step", ["update", "finish"])
def test_the_gil_is_released_and_a_second_thread_kept_out(case, step):
    """Only while one thread is inside, with the GIL released, can another find the stream busy."""
    stream, stop = _compact.Stream(case.algorithm, case.key, case.signature), threading.Event()

    def work():
        nonlocal stream
        while not stop.is_set():
            stream = _compact.Stream(case.algorithm, case.key, case.signature)
            with suppress(ValueError):
                stream.update(bytes(100_000)) if step == "update" else stream.finish()

    def is_busy():
        try:
            stream.update(b"")
        except RuntimeError as error:
            return "in use by another thread" in str(error)
        return False

    worker = threading.Thread(target=work)
    worker.start()
    try:
        assert any(is_busy() for _ in range(20_000_000))
    finally:
        stop.set()
        worker.join()
