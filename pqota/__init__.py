"""Run scenarios, or try a client in the attack lab, from Python.

    results = pqota.run("rollback.yaml")  # or pqota.lab("./my-driver")
    assert results.passed, results.problems

Public: the names below, and the command's flags and output files. Every module is private.
"""

from typing import TYPE_CHECKING

__all__ = ["Results", "lab", "run"]

if TYPE_CHECKING:
    from pqota.invoking.public import lab, run
    from pqota.results.models import Results
else:

    def __getattr__(name: str) -> object:
        """Loaded on first use, since every command would wait for them too."""
        if name not in __all__:
            raise AttributeError(f"module 'pqota' has no attribute {name!r}")
        from pqota.invoking import public

        return getattr(public, name)
