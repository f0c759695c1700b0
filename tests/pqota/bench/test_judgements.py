"""Targets and findings follow the figures that they are given, either way."""

import pytest

from pqota.bench import cases, published
from pqota.bench.findings import findings
from pqota.bench.report import tables
from pqota.bench.targets import targets


@pytest.mark.parametrize(
    ("case", "ours", "liboqs", "openssl", "expected"),
    [
        ("prepared", 10, 25, 90, ("liboqs", 2.5, True)),
        ("prepared", 10, 90, 24, ("OpenSSL", 2.4, False)),
        ("cold", 10, 10, 90, ("liboqs", 1, True)),
        ("cold", 10, 9, 90, ("liboqs", 0.9, False)),
    ],
)
def test_a_key_is_held_to_the_faster_peer(run_of, case, ours, liboqs, openssl, expected):
    times = {case: ours, "liboqs": liboqs, "openssl": openssl}
    (target,) = targets(run_of({f"peers ml-dsa-44 {name} time": times[name] for name in times}))
    assert (target.against, target.ratio, target.met) == expected


def test_a_package_is_held_to_the_faster_hash(run_of):
    times = {"check": 110, "agent": 111, "hash": 200, "other-hash": 100}
    run = run_of({f"packages falcon-512 none {name}": times[name] for name in times})
    assert [(target.ratio, target.met) for target in targets(run)] == [(1.1, True), (1.11, False)]


def test_a_near_miss_does_not_round_to_the_target(run_of):
    times = {"packages falcon-512 none check": 1101, "packages falcon-512 none hash": 1000}
    times |= {"peers falcon-512 prepared time": 1000, "peers falcon-512 liboqs time": 2499}
    (table,) = tables.targets({"here": run_of(times)})
    assert [row[-3:] for row in table.rows] == [
        ("2.49", "≥ 2.5", "missed"),
        ("1.11", "≤ 1.1", "missed"),
    ]


def like_the_papers():
    times = {}
    for names in cases.SCHEMES.values():
        stated = published.EXPERIMENT_MS[names[256]]
        for name in names.values():
            for size, ms in (stated | {"M": (stated["S"] + stated["L"]) / 2}).items():
                for part, value in (("total", ms), ("hashing", ms - 1), ("signature", 1)):
                    times[f"experiments {name} {size}-paper {part}"] = 1000 * value
    times |= {"peers dilithium2 cold time": 500, "peers dilithium2 compact time": 5000}
    for (name, case), (install, _) in published.BOOT_MS.items():
        times |= {f"boot {name} {case} install": 1000 * install, f"boot {name} {case} boot": 200}
    for name, ms in (published.EXCHANGE_MS | {"x25519": 8, "p-256": 30}).items():
        times[f"exchange {name} kem total"] = 1000 * ms
    sizes = {"falcon-512": 666, "falcon-1024": 1280} | published.SIGNATURE_BYTES
    return times, {f"sizes {name} S signature": size for name, size in sizes.items()}


def test_every_finding_holds_on_figures_like_the_papers(run_of):
    assert [found.verdict for found in findings(run_of(*like_the_papers()))] == 11 * ["holds"]


@pytest.mark.parametrize(
    ("claim", "figure", "factor"),
    [
        ("Falcon verifies", "experiments falcon-512 M-paper total", 1.3),
        ("Falcon's signatures", "sizes falcon-1024 S signature", 2),
        ("SHAKE dominates", "experiments dilithium3 S-paper hashing", 0.4),
        ("security level", "experiments dilithium5 M-paper total", 1.2),
        ("small update", "experiments ecdsa-p521 S-paper total", 0.5),
        ("large update", "experiments rsa-15360 L-paper total", 3),
        ("negligible", "peers dilithium2 compact time", 1.1),
        ("reference proof", "boot rsa-4096 128KB boot", 20),
        ("faster than ECDH", "exchange p-256 kem total", 0.2),
        ("comparable to ECDH", "exchange newhope-512-cpa kem total", 4),
        ("CCA variants", "exchange newhope-1024-cca kem total", 0.5),
    ],
)
def test_one_figure_can_overturn_each_finding(run_of, claim, figure, factor):
    def verdict(factors):
        times, sizes = like_the_papers()
        changed = times if figure in times else sizes
        changed[figure] = [changed[figure] * each for each in factors]
        (found,) = (each for each in findings(run_of(times, sizes)) if claim in each.claim)
        return found.verdict

    assert verdict(10 * [factor]) == "does not hold"
    if not figure.startswith("sizes"):
        assert verdict(5 * [1, factor]) == "too close to call"


def test_nothing_is_judged_without_its_figures(run_of):
    run = run_of({"peers dilithium2 cold time": 1})
    assert (findings(run), targets(run)) == ([], [])
