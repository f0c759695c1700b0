"""Break each of the agent's checks in turn, and list those whose loss the lab does not notice.

The lab reaches each broken agent through the bundled driver alone. One run of the unbroken agent
notes in which trials each switch would have made a difference. Each switch is then thrown, and
those trials are run until one fails. lab_survivors.toml says why the rest cannot be noticed.

Exit status: 0 if every mutant was noticed or has a reason, 1 if not, 2 if a reason fits no mutant,
3 if the unbroken agent fails a trial.
"""

import argparse
import importlib
import os
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

from forking_agent import NOTES, THROWN, forking_agent
from mutants import AGENT_SOURCES, Copies, Mutant, lot

if TYPE_CHECKING:  # the product is imported only once its copies are in place
    from pqota.results.trials import TrialResult

REASONS = Path(__file__).with_name("lab_survivors.toml")
_OF_SCHEMES = "director-targets-signature*,image-package-signature*,digest-modes"
# Every usual trial under one suite, and under others those that reach a scheme's own code.
SURVEYED = {
    "ecdsa-p256+ml-dsa-65": "*",
    "rsa-3072+falcon-512": _OF_SCHEMES,
    "ed25519+dilithium2": _OF_SCHEMES,
}
Witness = tuple[str, str]  # a suite, and a trial
BATCH = 6  # trials; a mutant that has a reason gets only the first and one batch


@dataclass(frozen=True)
class Scorer:
    folder: Path

    def survey(self) -> dict[int, list[Witness]]:
        """For each mutant, the trials in which it would have made a difference."""
        from pqota.attack_lab.catalogue import all_trials

        reached: dict[int, list[Witness]] = defaultdict(list)
        out, waits = self.folder / "survey", {each.kind: each.waits for each in all_trials()}
        for suite, only in SURVEYED.items():
            for trial in self._trials(f"{NOTES}=notes", suite, [only], out=out):
                if trial.problem:
                    sys.stderr.write(f"the unbroken agent fails {trial.kind}: {trial.problem}\n")
                    raise SystemExit(3)
                notes = (out / trial.traffic / "client/notes").read_text() if trial.traffic else ""
                for number in set(notes.split()):
                    reached[int(number)].append((suite, trial.kind))
        for witnesses in reached.values():  # shuffled, so that a few are of many sorts
            witnesses.sort(key=lambda each: (waits[each[1]], crc32(each[1].encode())))
        return reached

    def noticer(self, number: int, witnesses: Sequence[Witness]) -> str | None:
        """The first is tried alone, since it mostly suffices."""
        batches = (witnesses[at : at + BATCH] for at in range(1, len(witnesses), BATCH))
        for turn in (witnesses[:1], *batches):
            for suite in dict.fromkeys(suite for suite, _ in turn):
                kinds = [kind for each, kind in turn if each == suite]
                for trial in self._trials(f"{THROWN}={number}", suite, kinds, jobs=1):
                    if trial.problem:
                        return f"{trial.verdict} {trial.kind}"
        return None

    def _trials(
        self, setting: str, suite: str, only: Sequence[str], **options: Any
    ) -> "list[TrialResult]":
        import pqota
        from pqota.attack_lab.driver import BUNDLED

        path = f"PATH={self.folder}{os.pathsep}{os.environ['PATH']}"
        driver = ["env", path, setting, *BUNDLED["agent"]]
        return pqota.lab(driver, suite=suite, only=only, **options).runs[0].trials


def noticers(copies: Copies, wanted: Mapping[int, str | None]) -> Iterator[str | None]:
    """`wanted` has each mutant's reason to survive."""

    def noticer(number: int) -> str | None:
        return scorer.noticer(number, reached[number][: 1 + BATCH if wanted[number] else None])

    importlib.import_module("vehicle_client.cli.usage")
    with (
        tempfile.TemporaryDirectory() as folder,
        forking_agent(Path(folder), copies.switches),
        ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool,
    ):
        scorer = Scorer(Path(folder))
        reached = scorer.survey()
        yield from pool.map(noticer, wanted)


def reason_for(mutant: Mutant, reasons: Mapping[str, Sequence[str]]) -> str | None:
    return next((why for why, entries in reasons.items() if _fits(mutant, entries)), None)


def _fits(mutant: Mutant, entries: Sequence[str]) -> bool:
    file, function, _ = mutant.name.split(" ", 2)
    return not {file, f"{file} {function}", mutant.name}.isdisjoint(entries)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only mutants whose name holds this text")
    parser.add_argument("--sample", type=int, help="only this many of those that have no reason")
    parser.add_argument("--seed", type=int, default=0, help="decides the sample")
    given = parser.parse_args()

    copies, reasons = Copies(AGENT_SOURCES), tomllib.loads(REASONS.read_text("utf-8"))
    sys.meta_path.insert(0, copies)
    for entry in (entry for entries in reasons.values() for entry in entries):
        if not any(_fits(mutant, [entry]) for mutant in copies.mutants):
            parser.exit(2, f"{REASONS.name}: no mutant fits {entry!r}\n")
    wanted = [
        number
        for number, mutant in enumerate(copies.mutants)
        if given.match in mutant.name and not (given.sample and reason_for(mutant, reasons))
    ]
    drawn = sorted(wanted, key=lambda number: lot(copies.mutants[number], given.seed))
    if not (wanted := sorted(drawn[: given.sample])):
        parser.error("no mutant fits")
    tally: Counter[str] = Counter()
    excused = {number: reason_for(copies.mutants[number], reasons) for number in wanted}
    for number, noticer in zip(wanted, noticers(copies, excused), strict=True):
        mutant, reason = copies.mutants[number], excused[number] or "NO REASON"
        tally[f"noticed, as {noticer.split()[0]}" if noticer else f"survived: {reason}"] += 1
        sys.stdout.write(f"{mutant.name}  # line {mutant.line}: {noticer or reason}\n")
    sys.stderr.writelines(f"{count:4} {what}\n" for what, count in sorted(tally.items()))
    return 1 if tally["survived: NO REASON"] else 0


if __name__ == "__main__":
    sys.exit(main())
