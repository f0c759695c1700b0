"""Stages at which today's keys look sound, but the attacker can bring weaker ones back."""

import pytest

pytestmark = pytest.mark.slow

HYBRID = "ed25519+ml-dsa-44"
SUPPLIED = """\
signing: ed25519
suppliers: {acme: {signing: ed25519}}
images:
  gateway-2: {hardware: gateway, release: 2, size: 3 KiB, supplier: acme}
fleet: [{name: sedan, ecus: [{hardware: gateway, primary: true}]}]
"""
SECRETIVE = f"""\
signing: {HYBRID}
images:
  brake-2: {{hardware: brake, release: 2, size: 3 KiB, encrypted: true}}
fleet: [{{name: sedan, ecus: [{{hardware: gateway, primary: true}}, {{hardware: brake}}]}}]
"""


def kinds(stage):
    return [[finding.kind for finding in ecu.findings] for ecu in stage.vehicles[0].ecus]


def test_a_suppliers_old_keys_serve_until_the_ecu_has_read_of_the_new(run_all):
    steps = f"""
        steps:
          - rotate: {{keys: [root, image/targets, identity], to: {HYBRID}}}
          - wait: 1 day
          - rotate: {{keys: supplier/acme, to: {HYBRID}}}
          - wait: 1 day
          - stage: Idle
          - release: gateway-2
          - wait: 1 day
          - stage: Updated
    """
    (run,) = run_all(steps, SUPPLIED)
    assert list(map(kinds, run.stages)) == [[["forgeable"]], [["disruptable"]]]
    assert "replays Image Targets" in run.stages[0].vehicles[0].forgeable_reason


def test_the_quantum_attack_replays_a_delegation_too(run_all):
    steps = f"""
        steps:
          - rotate: {{keys: [root, image/targets], to: {HYBRID}}}
          - wait: 1 day
          - rotate: {{keys: [supplier/acme, package], to: {HYBRID}}}
          - attack: quantum
          - wait: 1 day
    """
    (run,) = run_all(steps, SUPPLIED)
    assert run.attacks[0].outcome == "succeeded"


def test_a_partial_verifier_on_an_old_image_root_can_be_locked_out(run_all, scenario_file):
    preamble = scenario_file.preamble.replace("runs: brake-1", "verification: partial")
    steps = f"""
        steps:
          - rotate: {{keys: [director, director/root, identity], to: {HYBRID}}}
          - wait: 1 day
          - rotate: {{keys: [image, image/root, package], to: {HYBRID}}}
          - swap: {{hardware: gateway}}
          - stage: New gateway
    """
    (run,) = run_all(steps, preamble)
    assert kinds(run.stages[0]) == [[], ["disruptable"]]


def test_a_vehicle_that_the_director_has_disowned_is_probed_in_full(run_all):
    steps = f"""
        steps:
          - rotate: {{keys: all, to: {HYBRID}}}
          - wait: 1 day
          - revoke: classical
          - stage: Revoked
    """
    (run,) = run_all(steps)
    assert kinds(run.stages[0]) == [["stranded"], ["stranded"]]
    assert run.stages[0].vehicles[0].unprobed is None


def test_an_identity_that_the_next_poll_makes_classical_is_not_safe(run_all):
    (run,) = run_all("steps: [{rotate: {keys: identity, to: ed25519}}, {stage: Back}]", SECRETIVE)
    assert kinds(run.stages[0]) == [["impersonable"], ["impersonable", "readable"]]
    assert "at its next poll" in run.stages[0].vehicles[0].ecus[0].findings[0].cause


def test_a_classical_director_root_undoes_new_identities_unless_the_old_are_revoked(run_all):
    steps = """
        steps:
          - rotate: {keys: director/root, to: ed25519}
          - stage: Believed
          - revoke: classical
          - stage: Revoked
    """
    (run,) = run_all(steps, SECRETIVE)
    assert list(map(kinds, run.stages)) == [
        [["disruptable", "impersonable"], ["disruptable", "impersonable", "readable"]],
        [["disruptable"], ["disruptable"]],
    ]
    assert [stage.vehicles[0].unprobed for stage in run.stages] == [None, None]
