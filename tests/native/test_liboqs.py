"""Loading the bundled liboqs. Each load runs in a new interpreter, since it happens only once."""

import ctypes
import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

import pytest

from ota_core.crypto import liboqs
from support.requirements import lacking
from support.vectors import ALGORITHMS, ML_DSA

BUILD_SCRIPT = Path(__file__).parents[2] / "native" / "liboqs" / "build.cmake"


@pytest.fixture
def python(tmp_path):
    """Runs code that must succeed silently. With PATH empty, nothing can be cloned."""

    def run(code, **environment):
        done = subprocess.run(
            [sys.executable, "-P", "-W", "error", "-c", textwrap.dedent(code)],
            env=os.environ | {"PATH": "", "HOME": str(tmp_path)} | environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

    return run


def test_load_is_silent_and_leaves_no_trace(python):
    python("""
        import ctypes.util, logging, os, sys, warnings
        from concurrent.futures import ThreadPoolExecutor
        from ota_core.crypto import liboqs
        assert "oqs" not in sys.modules

        def state():
            loggers = logging.getLogger(), logging.getLogger("oqs.oqs")
            settings = [(each.level, each.disabled, list(each.handlers)) for each in loggers]
            return settings, dict(os.environ), list(warnings.filters), ctypes.util.find_library

        logging.basicConfig(level=logging.DEBUG)
        before = state()
        with ThreadPoolExecutor(4) as pool:
            modules = set(pool.map(lambda _: liboqs.load(), range(4)))
        assert state() == before
        assert modules == {sys.modules["oqs"]}
    """)


@pytest.fixture
def system_liboqs(tmp_path):
    """Code that makes a working copy of liboqs the system's."""
    copy = shutil.copy(liboqs._library_path(), tmp_path / "liboqs.so")
    return f"import ctypes.util; ctypes.util.find_library = lambda name: {str(copy)!r}"


def test_bundled_library_wins_over_the_systems(python, system_liboqs):
    python(f"""
        {system_liboqs}
        from ota_core.crypto import liboqs
        assert liboqs.load().native()._name == {liboqs._library_path()!r}
    """)


def test_oqs_bound_elsewhere_is_refused(python, system_liboqs):
    python(f"""
        {system_liboqs}
        import pytest
        from ota_core.crypto import liboqs
        with liboqs._silenced():
            import oqs
        with pytest.raises(ImportError, match="already bound"):
            liboqs.load()
    """)


@pytest.mark.parametrize("name", ["absent.so", "damaged.so"])
def test_unusable_library_is_reported_before_oqs_is_imported(python, tmp_path, name):
    (tmp_path / "damaged.so").write_bytes(b"not a library")
    python(f"""
        import sys, pytest
        from ota_core.crypto import liboqs
        liboqs._library_path = lambda: "./{name}"
        with pytest.raises(ImportError, match="reinstall pqota"):
            liboqs.load()
        assert "oqs" not in sys.modules
    """)


def test_exactly_our_algorithms_are_built():
    oqs = liboqs.load()
    assert oqs.oqs_version() == "0.13.0"
    assert set(oqs.get_enabled_sig_mechanisms()) == set(ALGORITHMS.values())
    assert not oqs.sig_supports_context("no such scheme")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_wrapper_reads_this_versions_structure_correctly(algorithm):
    oqs, name = liboqs.load(), ALGORITHMS[algorithm]
    with oqs.Signature(name) as scheme:
        assert scheme.method_name.decode() == name
        assert scheme.sig_with_ctx_support is oqs.sig_supports_context(name)
        assert scheme.sig_with_ctx_support is (algorithm in ML_DSA)
        # The last member that the wrapper declares lines up, so those before it do too.
        symbol = name.lower().replace("-", "_").replace("dilithium", "dilithium_")
        verify = getattr(oqs.native(), f"OQS_SIG_{symbol}_verify_with_ctx_str")
        assert scheme._sig.contents.verify_with_ctx_cb == ctypes.cast(verify, ctypes.c_void_p).value


@pytest.fixture
def failed_build(tmp_path):
    """Runs the liboqs build with an empty cache, and gives its complaint."""
    cmake = shutil.which("cmake", path=sysconfig.get_path("scripts")) or shutil.which("cmake")
    if cmake is None:
        lacking("cmake is not installed")

    def run(**environment):
        done = subprocess.run(
            [cmake, "-DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF", "-P", BUILD_SCRIPT],
            env={"PATH": os.defpath, "HOME": str(tmp_path), "CARGO_HOME": str(tmp_path)}
            | environment,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode != 0
        assert list(tmp_path.rglob("liboqs.so")) == []
        return done.stderr

    return run


def test_build_without_cargo_says_how_to_get_it(failed_build):
    assert "apt install cargo" in failed_build()


def test_build_refuses_another_archive(failed_build, tmp_path):
    crate = tmp_path / "other.crate"
    crate.write_bytes(b"other")
    assert "is not oqs-sys 0.11.0" in failed_build(PQOTA_OQS_CRATE=str(crate))


def test_build_names_the_setting_for_an_unusable_cache(failed_build, tmp_path):
    (tmp_path / "file").touch()
    assert "Set PQOTA_CACHE_DIR" in failed_build(XDG_CACHE_HOME=str(tmp_path / "file"))
