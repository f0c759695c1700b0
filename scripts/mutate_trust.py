"""Break each trust check in turn, and list those whose loss no test notices.

No file is changed: the modules are copied into memory with a switch at each check. One run of the
tests notes which switches would have made a difference to which test. Each switch is then thrown
in a forked process, which runs those tests alone, fastest first. The tests marked slow get their
turn only if a mutant outlives the others.

Exit status: 0 if every mutant was noticed, 1 if not, 2 if this script names something that is gone,
3 if the tests fail as they are.
"""

import argparse
import ast
import ctypes
import gc
import hashlib
import os
import re
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from itertools import pairwise
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    "ota_core": "keys/quorum crypto/* package/*",
    "ota_core/uptane": "delegations envelope identity messages metadata targets trust tuf_keys",
    "vehicle_client": "link/secondary metadata/trust_store uplink/requests",
    "vehicle_client/ecu": "checks fuses root_chain slots state",
    "vehicle_client/primary": "update ucm/dependencies ucm/transfer",
    "cloud_repo": "director/manifests images/repository images/suppliers",
    "cloud_repo/inventory": "enrolment identities",
    "ota_service": "server/access",
    "pqota": "evidence/bundle judge/attacks results/archive results/folder",
}
TESTS = [
    "tests/vehicle_client/board/test_tuf.py",
    "tests/cloud_repo",
    "tests/compact/test_agreement.py::test_altered_input_gets_the_references_verdict[falcon-512]",
    "tests/pqota/evidence",
    "tests/pqota/results",
    "tests/guards/test_credentials.py",
    "tests/ota_core",
    "tests/ota_service/server/test_access.py",
    "tests/pqota/judge/test_verdicts.py",
    "tests/vehicle_client/ecu",
    "tests/vehicle_client/link",
    "tests/vehicle_client/metadata",
    "tests/vehicle_client/primary",
    "tests/vehicle_client/simulation",
    "tests/vehicle_client/uplink",
]
# How the names of mutants end that change no decision, and why.
HARMLESS = {
    "_begin_verifications: never not quorum.family": "no signature is filed under None",
    "parse_shared: off by one len(data) <= _MAX_SHARED_BYTES": "it only sizes a cache",
    "after_root: off by one root.version < expected": "the two are known to differ",
    "commit: always image := self.staged": "a healthy trial has an image",
    "activate: never due": "it only adds to the history",
    "metadata: never name.role is not Role.TIMESTAMP": "it only spares a lock",
    "metadata: never not series.is_due(Role.TIMESTAMP)": "it only spares a lock",
    "package: always e": "a package is encrypted as it is listed",
    "consult: always image.sha256": "a hash is never empty",
    "from_armour: without raise NotImplementedError": "only a scheme that has its own is asked",
    'ImportError( f"the liboqs bundled with pqota cannot be loaded ({': "it only explains a fault",
    "is already bound to {bound}; call ota_core.cr": "it only picks between copies of liboqs",
}
# Another process would run the code on disk, and PostgreSQL only repeats what SQLite shows.
_OUT_OF_REACH = re.compile(r"\b(stack|pqota_up|postgres\w*|minio\w*)\b")
_CHECK = re.compile(r"_?(check|require|verify|walk|compare|finish|content_key|role_auth|fitting)")
_HANG_SECONDS = 300
_OFF_BY_ONE = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


@dataclass(frozen=True)
class Mutant:
    line: int
    name: str  # without the line, so that it outlasts edits elsewhere in the file


class Switches:
    """What the rewritten modules call. With none thrown, they behave as the originals do."""

    def __init__(self) -> None:
        self.thrown: int | None = None
        self.mattered: set[int] = set()

    def is_thrown(self, number: int) -> bool:
        self.mattered.add(number)
        return number == self.thrown

    def force(self, number: int, value: object, forced: bool) -> object:
        return forced if bool(value) != forced and self.is_thrown(number) else value

    def order(self, number: int, left: Any, right: Any, is_strict: bool) -> Any:
        if left == right and self.is_thrown(number):
            is_strict = not is_strict
        return left < right if is_strict else left <= right

    @contextmanager
    def unheard(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception:
            if not self.is_thrown(number):
                raise


class Rewriter(ast.NodeTransformer):
    """Puts a switch at each raise, call of a check, bound, and part of a condition."""

    def __init__(self, path: Path, mutants: list[Mutant]) -> None:
        self._path, self._mutants = path, mutants
        self._lines = (ROOT / path).read_bytes().splitlines(keepends=True)
        self._function = ""

    def rewritten(self) -> ast.Module:
        tree: ast.Module = self.visit(ast.parse(b"".join(self._lines)))
        return ast.fix_missing_locations(tree)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer, self._function = self._function, node.name
        self.generic_visit(node)
        self._function = outer
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.If(self._switch("is_thrown", node, "without"), [ast.Pass()], [node])

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if isinstance(node.value, ast.Call):
            called = ast.unparse(node.value.func).rpartition(".")[2]
            if _CHECK.match(called):
                return ast.With([ast.withitem(self._switch("unheard", node, "without"))], [node])
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        is_guard = isinstance(node.body[-1], ast.Raise)  # its raise has a switch already
        self.generic_visit(node)
        if not is_guard and not isinstance(node.test, ast.BoolOp):
            node.test = self._forced(node.test, False)
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        is_verdict = isinstance(node.value, ast.Compare) or "compare_digest" in ast.unparse(node)
        self.generic_visit(node)
        if node.value and is_verdict and not isinstance(node.value, ast.BoolOp):
            node.value = self._forced(node.value, True)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        """Only where it is a condition: `name or ""` picks a value."""
        if not isinstance(node.values[-1], ast.Constant | ast.Tuple | ast.Dict | ast.List):
            neutral = isinstance(node.op, ast.And)
            node.values = [self._forced(self.visit(part), neutral) for part in node.values]
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        parts: list[ast.expr] = []
        match node:
            case ast.Compare(ast.Tuple(ours), [ast.NotEq()], [ast.Tuple(theirs)]) if not any(
                isinstance(item, ast.Starred) for item in (*ours, *theirs)
            ):
                for left, right in zip(ours, theirs, strict=True):
                    differs = ast.copy_location(ast.Compare(left, node.ops, [right]), left)
                    parts.append(self._forced(differs, False))
                return ast.copy_location(ast.BoolOp(ast.Or(), parts), node)
        if not all(isinstance(op, _OFF_BY_ONE) for op in node.ops):
            return node
        for op, pair in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
            low, high = pair if isinstance(op, ast.Lt | ast.LtE) else reversed(pair)
            is_strict = ast.Constant(isinstance(op, ast.Lt | ast.Gt))
            parts.append(self._switch("order", node, "off by one", low, high, is_strict))
        return (
            parts[0] if len(parts) == 1 else ast.copy_location(ast.BoolOp(ast.And(), parts), node)
        )

    def _forced(self, node: ast.expr, value: bool) -> ast.expr:
        return self._switch(
            "force", node, "always" if value else "never", node, ast.Constant(value)
        )

    def _switch(self, method: str, at: ast.expr | ast.stmt, how: str, *given: ast.expr) -> ast.expr:
        *above, last = self._lines[at.lineno - 1 : at.end_lineno]
        source = b"".join([*above, last[: at.end_col_offset]])[at.col_offset :]
        text = " ".join(source.decode().split())
        name = f"{self._path} {self._function}: {how} {text:.70}".rstrip()
        while any(mutant.name == name for mutant in self._mutants):
            name += "'"
        number = ast.Constant(len(self._mutants))
        self._mutants.append(Mutant(at.lineno, name))
        function = ast.Attribute(ast.Name("_switches", ast.Load()), method, ast.Load())
        return ast.copy_location(ast.Call(function, [number, *given], []), at)


class Copies(MetaPathFinder, Loader):
    """Imports the rewritten modules in place of the real ones."""

    def __init__(self) -> None:
        self.switches = Switches()
        self.mutants: list[Mutant] = []
        self._trees = {
            ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): (
                path,
                Rewriter(path.relative_to(ROOT), self.mutants).rewritten(),
            )
            for folder, patterns in SOURCES.items()
            for pattern in patterns.split()
            for path in sorted((ROOT / folder).glob(f"{pattern}.py"))
        }

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in self._trees:
            return None
        path, _tree = self._trees[name]
        inside = [str(path.parent)] if path.stem == "__init__" else None
        return spec_from_file_location(name, path, loader=self, submodule_search_locations=inside)

    def exec_module(self, module: ModuleType) -> None:
        path, tree = self._trees[module.__name__]
        vars(module)["_switches"] = self.switches
        exec(compile(tree, path, "exec"), vars(module))  # noqa: S102

    def forget(self) -> None:
        """A remembered result would hide a switch from every test but the first."""
        self.switches.mattered.clear()
        for name in self._trees.keys() & sys.modules.keys():
            for value in vars(sys.modules[name]).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


class Campaign:
    """A pytest plugin that takes over the running of the tests."""

    def __init__(self, copies: Copies, wanted: Sequence[int], most_tests: int | None) -> None:
        self._copies, self._wanted, self._most_tests = copies, wanted, most_tests
        self._seconds: dict[pytest.Item, float] = {}
        self._tried: Counter[int] = Counter()
        self.survivors: list[Mutant] | None = None

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        tests = [
            test
            for test in session.items
            if not _OUT_OF_REACH.search(" ".join([test.name, *getattr(test, "fixturenames", ())]))
        ]
        slow = [test for test in tests if test.get_closest_marker("slow")]
        alive = self._wanted
        for turn in ([test for test in tests if test not in slow], slow):
            witnesses = self._survey(turn if alive else [])
            if session.testsfailed:
                return True
            gc.freeze()  # or each child would copy the whole heap
            noticers = {number: self._noticer(number, witnesses[number]) for number in alive}
            # A test that failed in any child would seem to notice every mutant.
            if self._first_failure(None, [test for test in turn if test in noticers.values()]):
                return True
            alive = [number for number in alive if not noticers[number]]
        self.survivors = [self._copies.mutants[number] for number in alive]
        for number, mutant in zip(alive, self.survivors, strict=True):
            note = f"line {mutant.line}, {self._tried[number]} tests"
            os.write(1, f"{mutant.name}  # {note}\n".encode())
        return True

    def _noticer(self, number: int, witnesses: Sequence[pytest.Item]) -> pytest.Item | None:
        sys.stderr.write(f"mutant {self._wanted.index(number) + 1} of {len(self._wanted)}\r")
        tests = sorted(witnesses, key=self._seconds.__getitem__)[: self._most_tests]
        self._tried[number] += len(tests)
        return self._first_failure(number, tests)

    def _survey(self, tests: Sequence[pytest.Item]) -> dict[int, list[pytest.Item]]:
        witnesses = defaultdict(list)
        for test, following in zip(tests, [*tests[1:], None], strict=False):
            self._copies.forget()
            started = time.process_time()
            test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
            self._seconds[test] = time.process_time() - started
            for number in self._copies.switches.mattered:
                witnesses[number].append(test)
        self._copies.forget()
        return witnesses

    def _first_failure(
        self, number: int | None, tests: Sequence[pytest.Item]
    ) -> pytest.Item | None:
        if not tests:
            return None
        running = RawValue(ctypes.c_int)  # shared with the child, which may end without a word
        if child := os.fork():
            return tests[running.value] if os.waitpid(child, 0)[1] else None
        try:
            os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(nowhere, 2)
            self._copies.switches.thrown = number
            for test, following in zip(tests, [*tests[1:], None], strict=True):
                running.value = tests.index(test)
                # Either signal ends the child: a test that never finishes has noticed too.
                signal.setitimer(signal.ITIMER_PROF, 3 + 5 * self._seconds[test])
                signal.alarm(_HANG_SECONDS)
                test.ihook.pytest_runtest_protocol(item=test, nextitem=following)
                if test.session.testsfailed:
                    os._exit(1)
            os._exit(0)
        finally:
            os._exit(1)


def _stale_entries(mutants: Sequence[Mutant]) -> Iterator[str]:
    """Left unreported, a move or a renaming would shrink what is checked."""
    for folder, patterns in SOURCES.items():
        for pattern in patterns.split():
            if not any((ROOT / folder).glob(f"{pattern}.py")):
                yield f"SOURCES: no file matches {folder}/{pattern}.py"
    for name in TESTS:
        if not (ROOT / name.partition("::")[0]).exists():
            yield f"TESTS: there is no {name}"
    for ending in HARMLESS:
        if not any(mutant.name.endswith(ending) for mutant in mutants):
            yield f"HARMLESS: no mutant's name ends with {ending!r}"


def _lot(mutant: Mutant, seed: int) -> bytes:
    """A mutant keeps its lot when its file moves, and when others come and go."""
    return hashlib.sha256(f"{seed} {mutant.name.partition(' ')[2]}".encode()).digest()


def _names_in(path: Path) -> set[str]:
    return {line.partition("  # ")[0] for line in path.read_text().splitlines()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=[ROOT / each for each in TESTS])
    parser.add_argument("--match", default="", help="only mutants whose name holds this text")
    parser.add_argument("--again", type=Path, help="only the survivors in this earlier output")
    parser.add_argument("--most-tests", type=int, help="give up on a mutant after this many")
    parser.add_argument("--sample", type=int, help="only this many mutants, drawn by lot")
    parser.add_argument("--seed", type=int, default=0, help="decides the sample")
    parser.add_argument("--list", action="store_true", help="name the mutants, and run nothing")
    given = parser.parse_args()
    if given.again and not given.again.is_file():
        parser.error(f"there is no file {given.again}")

    copies = Copies()
    if stale := list(_stale_entries(copies.mutants)):
        parser.exit(2, "\n".join([*stale, ""]))
    sys.meta_path.insert(0, copies)
    earlier = _names_in(given.again) if given.again else None
    wanted = [
        number
        for number, mutant in enumerate(copies.mutants)
        if given.match in mutant.name
        and (earlier is None or mutant.name in earlier)
        and not mutant.name.endswith(tuple(HARMLESS))
    ]
    drawn = sorted(wanted, key=lambda number: _lot(copies.mutants[number], given.seed))
    if not (wanted := sorted(drawn[: given.sample])):
        parser.error("no mutant fits")
    if given.list:
        sys.stdout.writelines(f"{copies.mutants[number].name}\n" for number in wanted)
        return 0
    campaign = Campaign(copies, wanted, given.most_tests)
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        options = ["-qq", "--tb=no", "--capture=sys", "-pno:cacheprovider", f"--basetemp={folder}"]
        pytest.main([*options, *map(str, given.tests)], [campaign])
    if campaign.survivors is None:
        sys.stderr.write("could not run: the tests must pass with nothing broken\n")
        return 3
    sys.stderr.write(f"{len(campaign.survivors)} of {len(wanted)} mutants survived\n")
    return 1 if campaign.survivors else 0


if __name__ == "__main__":
    sys.exit(main())
