"""Scenarios on the five real services."""

import pytest

from attacker.registry import known_attacks
from pqota.runner.run import run_scenario
from pqota.scenario.loading import bundled_scenarios, bundled_sets, load_bundled

CLIENTS = "matrix: {client: [unprotected, signed-package, uptane]}\n"
QUICK_SCENARIOS = ["halted-campaign", "migration-short", "rollback"]
SLOW_SCENARIOS = [
    pytest.param(name, marks=pytest.mark.slow)
    for name in bundled_scenarios()
    if name not in (*QUICK_SCENARIOS, "suites")
]


def verdicts(runs):
    return [(attack.outcome, attack.rejection) for run in runs for attack in run.attacks]


@pytest.mark.parametrize("name", [*QUICK_SCENARIOS, *SLOW_SCENARIOS])
def test_a_bundled_scenario_passes(stack, name):
    for variant in load_bundled(name).variants():
        assert run_scenario(stack, variant, lambda _: None).problems == []


def test_every_attack_is_bundled_with_a_control_on_which_it_works():
    works = set()
    for name in bundled_sets()["attacks"]:
        steps = load_bundled(name).scenario.steps
        if any(step.expect and step.expect.outcome == "succeeded" for step in steps):
            works |= {name} & {step.attack.kind for step in steps if step.attack}
    assert works == known_attacks().keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "pending", "signed_package", "uptane"),
    [
        ("rollback", False, "release-rollback", "metadata-rollback"),
        ("version-edit", False, "bad-signature", "bad-signature"),
        ("version-edit", True, "bad-signature", "hash-mismatch"),
        ("malicious-image", False, "bad-signature", "bad-signature"),
        ("malicious-image", True, "bad-signature", "hash-mismatch"),
    ],
)
def test_each_attack_lands_on_unprotected_alone(
    run_all, scenario_file, kind, pending, signed_package, uptane
):
    install = "" if pending else "  - wait: 1 day\n"
    steps = f"steps:\n  - release: brake-2\n{install}  - attack: {kind}\n  - wait: 2 days\n"
    runs = run_all(CLIENTS + steps, scenario_file.preamble.replace("ed25519", "falcon-512"))
    assert verdicts(runs) == [("succeeded", None), ("blocked", signed_package), ("blocked", uptane)]
    assert all(run.passed and run.attacks[0].delivered for run in runs)
    harmed = "(attacker's image)" if kind == "malicious-image" else "brake-1"
    kept = "brake-1" if pending else "brake-2"
    assert [run.vehicles[0].ecus[1].image for run in runs] == [harmed, kept, kept]


@pytest.mark.slow
@pytest.mark.parametrize(
    "suite", ["ecdsa-p521+falcon-1024", "ed25519+dilithium5", "ml-dsa-87", "rsa-7680+dilithium3"]
)
@pytest.mark.parametrize("digest", ["", "digest: sha256\n"])
def test_the_largest_suites_fit_the_size_caps(run_all, scenario_file, suite, digest):
    steps = """
        steps:
          - release: brake-2
          - wait: 1 day
          - attack: malicious-image
          - wait: 1 day
          - expect: {running: brake-2, rejected: bad-signature}
    """
    (run,) = run_all(steps, digest + scenario_file.preamble.replace("ed25519", suite))
    assert (run.problems, run.public_test_keys) == ([], suite.startswith("rsa"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ("[{release: brake-2}, {wait: 1 day}, {attack: rollback}]", "not delivered"),
        ("[{attack: rollback}, {wait: 1 day}]", "shows nothing"),
        ("[{release: brake-2}, {attack: rollback}, {wait: 1 day}]", "shows nothing"),
        ("[{attack: malicious-image}, {attack: stop}, {wait: 1 day}]", "not delivered"),
    ],
)
def test_an_attack_that_shows_nothing_fails_the_run(run_all, steps, problem):
    for run in run_all(f"matrix: {{client: [unprotected, uptane]}}\nsteps: {steps}"):
        assert verdicts([run]) == [(None, None)]
        assert problem in run.problems[0]


def test_each_kind_of_expectation_can_fail(run_all):
    (run,) = run_all("""
        steps:
          - attack: malicious-image
          - wait: 1 day
          - expect: {running: brake-2}
          - expect: {rejected: none}
          - expect: {rejected: expired}
          - expect: {outcome: succeeded}
          - expect: {running: brake-1, rejected: bad-signature, outcome: blocked}
    """)
    assert [expectation.failures for expectation in run.expectations] == [
        ["sedan-1/brake runs brake-1, not brake-2"],
        ["sedan-1 rejected bad-signature, not none"],
        ["sedan-1 rejected bad-signature, not expired"],
        ["the attack's outcome on sedan-1 is blocked, not succeeded"],
        [],
    ]
    assert not run.passed


def test_steps_reach_only_the_vehicles_that_they_name(run_all):
    (run,) = run_all("""
        #
          - name: van
            count: 2
            poll: 8 hours
            ecus:
              - {hardware: brake, primary: true, runs: brake-1}
              - {hardware: brake}
        steps:
          - {release: brake-2, vehicles: van}
          - wait: 1 day
          - expect: {running: brake-2, vehicles: van}
          - expect: {running: brake-1, vehicles: sedan}
    """)
    assert run.problems == []
    assert [(vehicle.polls, vehicle.installs) for vehicle in run.vehicles] == [
        (2, 0),
        (4, 2),
        (4, 2),
    ]
    assert all(ecu.sha256 == ecu.reported_sha256 for v in run.vehicles for ecu in v.ecus)


def test_waiting_renews_offline_metadata_unless_told_not_to(run_all, scenario_file):
    (run,) = run_all(
        """
        steps:
          - wait: 800 days
          - expect: {rejected: none}
          - release: brake-2
          - {wait: 200 days, renew: false}
          - expect: {running: brake-1, rejected: expired}
          - wait: 200 days
          - expect: {running: brake-2}
        """,
        scenario_file.preamble.replace("sedan", "sedan\n    poll: 200 days"),
    )
    assert run.problems == []


def test_the_seed_alone_decides_the_images(run_all):
    def hashes(seed):
        (run,) = run_all(f"seed: {seed}\nsteps: [{{wait: 1 hour}}]")
        return {image.sha256 for image in run.images}

    assert hashes(1) == hashes(1)
    assert len(hashes(1) | hashes(2)) == 4


def test_traffic_counts_the_package_and_link_time_follows_from_it(run_all, scenario_file):
    preamble = scenario_file.preamble.replace("2, size: 3 KiB", "2, size: 1 MB")
    (run,) = run_all("steps: [{release: brake-2}, {wait: 1 day}]", preamble)
    traffic, link = run.vehicles[0].traffic, run.vehicles[0].link
    assert 1_000_000 < traffic.bytes_down < 1_020_000
    modelled = traffic.requests * 0.05 + traffic.bytes_down / 2.5e6 + traffic.bytes_up / 625e3
    assert link.seconds == pytest.approx(modelled, abs=0.005)
