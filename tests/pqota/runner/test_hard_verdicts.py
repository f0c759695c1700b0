"""Cases in which a careless verdict would flatter Uptane, or wrong it."""

import pytest

INSTALLED = "{release: brake-2}, {wait: 1 day}"
DAY = "{wait: 1 day}"


@pytest.fixture
def run(run_all, scenario_file):
    def run(steps, *changes):
        preamble = scenario_file.preamble
        for old, new in changes:
            preamble = preamble.replace(old, new)
        return run_all(f"steps: [{steps}]", preamble)[0]

    return run


@pytest.mark.parametrize(
    "attack",
    [
        "{kind: rollback, keys: all}",
        "{kind: version-edit, keys: [director, image, package]}",
        "{kind: stolen-keys, keys: director/root}",
        "{kind: stolen-keys, keys: image/root}",
    ],
)
def test_an_attacker_that_holds_enough_is_never_called_blocked(run, attack):
    (result,) = run(f"{INSTALLED}, {{attack: {attack}}}, {DAY}").attacks
    assert result.outcome == "succeeded"
    assert ("trusts a Root" in result.goal) == ("/root" in attack)


def test_a_vehicle_on_a_forged_root_stays_forgeable(run):
    drill = "{recover: {image: brake-2, to: ml-dsa-44}}"
    result = run(f"{{attack: quantum}}, {DAY}, {drill}, {DAY}, {{stage: After}}")
    standing = result.stages[0].vehicles[0]
    assert (result.attacks[0].recovered, standing.forgeable, standing.stranded) == (
        False,
        True,
        True,
    )


def test_a_drill_on_another_ecu_is_no_recovery(run):
    attack = "{attack: {kind: stolen-keys, hardware: gateway, keys: [director, image, package]}}"
    result = run(f"{attack}, {DAY}, {{recover: brake-2}}, {DAY}")
    assert (result.vehicles[0].ecus[1].image, result.attacks[0].recovered) == ("brake-2", False)


def test_a_stage_judges_the_software_and_not_a_passing_fault(run):
    steps = "{fault: moving}, {attack: compromised-primary}, {stage: Now}"
    standing = run(steps).stages[0].vehicles[0]
    assert (standing.forgeable, standing.stranded) == (True, False)


def test_a_stage_sees_a_swapped_in_classical_primary(run):
    steps = f"{{swap: {{hardware: gateway, algorithms: ed25519}}}}, {DAY}, {{stage: Now}}"
    assert run(steps, ("ed25519", "ed25519+ml-dsa-44")).stages[0].vehicles[0].forgeable


def test_a_secondary_on_an_old_root_falls_to_retired_keys(run):
    rotation = "{rotate: {to: ed25519+ml-dsa-65, strand: true}}"
    attack = "{attack: {kind: compromised-primary, keys: all, retired: true}}"
    small = ("runs: brake-1", "runs: brake-1, metadata_limit: 8 KiB")
    assert run(f"{rotation}, {DAY}, {attack}, {DAY}", small).attacks[0].outcome == "succeeded"


def test_a_rejection_from_before_the_attack_is_no_defence(run):
    rotation = "{rotate: {to: ed25519+ml-dsa-65, strand: true}}"
    small = ("runs: brake-1", "runs: brake-1, metadata_limit: 8 KiB")
    classical = ("primary: true", "primary: true, algorithms: ed25519")
    result = run(f"{rotation}, {DAY}, {{attack: strip-pq}}, {DAY}", small, classical)
    assert result.attacks[0].outcome == "succeeded"


@pytest.mark.parametrize(
    ("attack", "outcome"), [("{kind: freeze, keys: director}", "succeeded"), ("drop", "detected")]
)
def test_being_overdue_between_polls_tells_nothing(run, attack, outcome):
    steps = f"{{wait: 5 days}}, {{attack: {attack}}}, {{release: brake-2}}, {{wait: 13 days}}"
    assert run(steps, ("sedan", "sedan\n    poll: 1 week")).attacks[0].outcome == outcome


def test_an_image_that_already_runs_is_no_mix(run):
    image = ("images:", "images:\n  gateway-1: {hardware: gateway, release: 1, size: 3 KiB}")
    flashed = ("primary: true", "primary: true, runs: gateway-1")
    steps = f"{{release: [gateway-1, brake-2]}}, {{attack: mix-and-match}}, {DAY}"
    assert run(steps, image, flashed).attacks[0].outcome == "blocked"


ENCRYPTED = ("release: 2,", "release: 2, encrypted: true,")


def test_a_recording_opens_under_a_key_that_the_ecu_no_longer_has(run):
    swap = "{swap: {hardware: brake}}, {rotate: package}"
    steps = f"{INSTALLED}, {swap}, {DAY}, {{quantum: arrives}}, {{attack: eavesdrop}}"
    weak = ("runs: brake-1", "runs: brake-1, encryption: x25519")
    result = run(steps, ENCRYPTED, weak)
    assert (result.attacks[0].outcome, result.encrypted[0].weakest) == ("succeeded", "x25519")


def test_a_release_that_was_never_sent_cannot_be_overheard(run):
    result = run("{release: brake-2}, {attack: eavesdrop}", ENCRYPTED)
    assert "never saw brake-2" in result.problems[0]


def test_a_classical_secondary_falls_to_a_quantum_attacker_inside(run):
    steps = f"{{attack: {{kind: compromised-primary, keys: classical}}}}, {DAY}"
    hybrid = ("signing: ed25519", "signing: ed25519+ml-dsa-44")
    classical = ("runs: brake-1", "runs: brake-1, algorithms: ed25519")
    assert run(steps, hybrid).attacks[0].outcome == "blocked"
    assert run(steps, hybrid, classical).attacks[0].outcome == "succeeded"


def test_a_refused_enrolment_fails_its_step(run):
    assert "those are revoked" in run("{revoke: classical}, {enrol: again}").problems[0]


def test_a_power_cut_does_not_make_an_old_rejection_the_attacks(run):
    too_large = ("runs: brake-1}", "runs: brake-1, metadata_limit: 200 B}")
    cut = "{fault: {kind: power-cut, write: 1}}"
    (result,) = run(f"{cut}, {DAY}, {{attack: malicious-image}}, {DAY}", too_large).attacks
    assert (result.rejection, result.operator_told) == (
        "bad-signature",  # which follows the brake's old too-large in the same poll
        "sedan-1/gateway reported bad-signature",
    )


def test_a_link_that_is_too_slow_blocks_no_attack(run):
    changes = (
        (
            "fleet:\n  - name: sedan",
            "links: {own: {down: 2 kbit/s}}\nfleet:\n  - name: sedan\n    link: own",
        ),
        ("release: 2, size: 3 KiB", "release: 2, size: 900 KiB"),
    )
    (result,) = run(f"{INSTALLED}, {{attack: malicious-image}}, {DAY}", *changes).attacks
    assert (result.delivered, result.outcome) == (True, None)


@pytest.mark.slow
@pytest.mark.parametrize("action", ["release", "campaign"])
def test_a_release_that_outgrows_an_ecu_fails_its_step_unless_it_is_forced(run, action):
    many = "".join(f"\n  b{n}: {{hardware: brake, release: {n}, size: 9}}" for n in range(3, 23))
    changes = [
        ("images:", f"images:{many}"),
        ("primary: true", "primary: true, metadata_limit: 4 KiB"),
    ]
    earlier = ", ".join(f"{{release: b{n}}}" for n in range(3, 22))
    refused = run(f"{earlier}, {{{action}: b22}}, {DAY}, {{expect: {{rejected: none}}}}", *changes)
    assert all(
        "no room in the 4,096 bytes that sedan-1/gateway" in each for each in refused.problems
    )
    assert refused.vehicles[0].ecus[1].image == f"b{22 - len(refused.problems)}"
    assert "% of the 4,096 bytes that sedan-1/gateway" in refused.caveats[-1]
    forced = (
        f"{earlier}, {{{action}: b22, force: true}}, {DAY}, {{expect: {{rejected: too-large}}}}"
    )
    assert len(run(forced, *changes).problems) == len(refused.problems) - 1
