"""Stages, dry runs and drills, on the five real services."""

STEPS = """
    steps:
      - release: brake-2
      - rotate: {keys: [all, identity], to: ed25519+ml-dsa-44}
      {stage}
      - wait: 1 day
"""


def test_a_stage_leaves_the_run_as_it_was(run_all):
    def facts(stage):
        (run,) = run_all(STEPS.replace("{stage}", stage))
        vehicle = run.vehicles[0]
        return run.problems, vehicle.ecus, vehicle.polls, vehicle.traffic.requests, run.attacks

    assert facts("- stage: Probed") == facts("")


def test_a_rotation_that_would_strand_needs_its_flag(run_all, scenario_file):
    preamble = scenario_file.preamble.replace("runs: brake-1", "runs: brake-1, algorithms: ed25519")
    (run,) = run_all("steps: [{rotate: {to: ml-dsa-44}}, {stage: After}]", preamble)
    assert "it would strand sedan-1/brake: unsupported-algorithm" in run.problems[0]
    assert (run.stages[0].signing, run.stages[0].vehicles[0].stranded) == ("ed25519", False)


def test_each_finding_can_fail_an_expectation(run_all):
    (run,) = run_all("""
        steps:
          - rotate: {dry_run: true}
          - stage: Classical
          - attack: {kind: stolen-keys, keys: root}
          - wait: 1 day
          - expect: {outcome: succeeded}
          - recover: brake-2
          - wait: 1 day
          - expect: {would_strand: true, stranded: true, forgeable: false, recovered: true}
    """)
    found = [failure.split()[2:5] for failure in run.expectations[-1].failures]
    assert [(field, word.strip(",")) for field, _, word in found] == [
        ("recovered", "false"),
        ("would_strand", "false"),
        ("stranded", "false"),
        ("forgeable", "true"),
    ]


def test_a_token_brings_back_a_car_whose_identity_was_revoked(run_all):
    (run,) = run_all("""
        steps:
          - rotate: {keys: identity, to: ml-dsa-44}
          - revoke: classical
          - release: brake-2
          - wait: 2 days
          - expect: {running: brake-1}
          - enrol: again
          - wait: 1 day
          - expect: {running: brake-2}
    """)
    assert run.problems == []


def test_withholding_nothing_shows_nothing(run_all):
    (run,) = run_all("steps: [{attack: drop}, {wait: 1 day}]")
    assert "shows nothing" in run.problems[0]


def test_a_freeze_is_a_success_until_somebody_is_told(run_all):
    (run,) = run_all("steps: [{attack: freeze}, {release: brake-2}, {wait: 1 day}]")
    assert "it succeeded against the Uptane client" in run.problems[0]
