import pytest

from ota_core.errors import InvalidInput
from pqota.report.timeline import run_timeline
from pqota.runner.run import run_scenario
from pqota.scenario.loading import bundled_text, load, load_bundled

VAN = """\
  - name: van
    ecus: [{hardware: brake, primary: true, runs: brake-1}]
"""


def test_a_parked_vehicle_pauses_a_campaign_until_it_is_retired(run_all, scenario_file):
    steps = """
        steps:
          - park: van
          - campaign: {release: brake-2, waves: 100%, silent_after: 1 day}
          - wait: 2 days
          - expect: {campaign: {state: paused, updated: 1, silent: 1, untouched: 1}}
          - steer: resume
          - expect: {campaign: running}
          - retire: van
          - steer: {to: resume, max_silent: 0%}
          - wait: 1 day
          - expect: {campaign: {state: complete, updated: 1, retired: 1}}
        """
    (run,) = run_all(steps, scenario_file.preamble + VAN)
    paused, refused, wrong, complete = run.expectations
    assert (paused.passed, complete.passed, run.passed) == (True, True, False)
    assert "would pause again" in refused.failures[0]
    assert "state is paused (1 of the 2 vehicles reached went silent" in wrong.failures[0]

    (campaign,) = run.campaigns
    (pause,) = campaign.pauses
    assert (pause.seconds, pause.counts["silent"], campaign.counts["silent"]) == (2 * 86400, 1, 0)
    assert ([wave.seconds for wave in campaign.waves], campaign.untouched) == ([0], 1)
    assert [line.text for line in run_timeline(run) if not line.vehicles][1:] == [
        "campaign-1 offers brake-2 to wave 1.",
        f"campaign-1 is paused: {pause.reason}.",
        "Retired: van.",
        "campaign-1 is complete.",
    ]


def test_a_check_in_halts_a_wave_and_the_vehicles_after_it_are_spared(stack):
    (variant,) = load_bundled("mid-wave-halt").variants()
    run = run_scenario(stack, variant, lambda _: None)
    assert run.passed
    spared = min(each.traffic.bytes_down for each in run.vehicles)
    downloaded = [each.id for each in run.vehicles if each.traffic.bytes_down > spared + 2**16]
    assert downloaded == ["sedan-1", "sedan-2"]
    ((pause,),) = (campaign.pauses for campaign in run.campaigns)
    assert pause.reason == "2 of the 5 vehicles reached failed, which is over 20%"


def test_vehicles_that_poll_all_at_once_all_try_their_wave(run_all):
    text = bundled_text("mid-wave-halt").decode().replace(", in_turn: true", "")
    (run,) = run_all(text, "signing: ed25519\n")
    (campaign,) = run.campaigns
    assert (campaign.state, campaign.counts["failed"], campaign.untouched) == ("paused", 5, 0)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("campaign: {release: brake-2, waves: [50%, 20%]}", "they rise, and end at 100%"),
        ("campaign: {release: brake-2, max_failed: 0.5}", "write a share"),
        ("campaign: brake-9", "unknown image"),
        ("steer: pause", "needs a step 'campaign'"),
        ("expect: {campaign: paused}", "needs a step 'campaign'"),
        ("campaign: brake-2\n  - expect: {campaign: {faild: 1}}", "did you mean 'failed'"),
        ("campaign: brake-2\n  - steer: {to: pause, max_failed: 5%}", "only 'resume'"),
        ("retire: sedan\n  - release: brake-2", "has been retired"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(scenario_file, steps, message):
    with pytest.raises(InvalidInput, match=message):
        load(str(scenario_file(f"steps:\n  - {steps}\n")))


def test_a_campaign_counts_only_vehicles_that_have_its_hardware(run_all, scenario_file):
    trailer = "  - {name: trailer, ecus: [{hardware: lights, primary: true}]}\n"
    steps = "steps: [campaign: {release: brake-2, waves: 100%}, wait: 1 day]"
    (run,) = run_all(steps, scenario_file.preamble + trailer)
    (campaign,) = run.campaigns
    assert (campaign.state, campaign.vehicles, campaign.untouched) == ("complete", 1, 0)
