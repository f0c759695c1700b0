"""Write bench_cases.c afresh: the signatures of `pqota bench`'s cases, since a board cannot sign.

Run it with pqota installed, after a change to pqota/bench/cases.py or the package format.
"""

from collections.abc import Iterator
from itertools import product

from make_selftest_cases import encoded, literal, write_source

from ota_core.crypto.algorithms import Algorithm
from ota_core.keys.public_test_keys import simulation_key
from ota_core.package.layout import DigestMode
from pqota.bench import cases
from pqota.bench.cases import Section
from pqota.bench.measure.signed import ImageInMemory, sign


def packages() -> Iterator[tuple[Section, Algorithm, str, int, DigestMode]]:
    for mode, (size, length), each in product(
        cases.MODES, cases.IMAGE_BYTES.items(), cases.EXPERIMENTS
    ):
        name = cases.experiment(size, mode)
        yield Section.EXPERIMENTS, each, name, length, cases.digest_for(each, mode)
    for each, digest in cases.PACKAGES:
        yield Section.PACKAGES, each, digest, cases.IMAGE_BYTES["L"], digest
    for each, (name, length) in product(cases.BOOT, cases.BOOT_IMAGE_BYTES.items()):
        yield Section.BOOT, each, name, length, DigestMode.SHA256


def main() -> None:
    algorithms = list(dict.fromkeys((*cases.PEERS, *cases.EXPERIMENTS, *cases.BOOT)))
    keys = {algorithm: simulation_key(algorithm, 0) for algorithm in algorithms}
    key_lines = package_lines = ""
    for algorithm, key in keys.items():
        signature = encoded(key.sign(cases.image_of(64))) if algorithm in cases.PEERS else "NULL"
        key_file = literal(key.public.to_pem())
        key_lines += f'    {{"{algorithm}",\n      {key_file},\n      {signature}}},\n'
    for section, algorithm, name, length, digest in packages():
        preamble = encoded(sign([keys[algorithm]], ImageInMemory(length), digest).preamble.pack())
        place = f'"{section}", &bench_keys[{algorithms.index(algorithm)}], "{name}"'
        package_lines += f"    {{{place},\n      {preamble}}},\n"
    rows = {"bench_key": key_lines, "bench_package": package_lines}
    write_source("bench_cases", "the benchmark", "bench.h", rows)


if __name__ == "__main__":
    main()
