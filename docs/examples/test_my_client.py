"""Run with pytest. Put your own driver's command line in place of "agent"."""

import pqota


def test_the_client_withstands_rollbacks(tmp_path):
    results = pqota.lab("agent", only=["rollback", "release-rollback"], out=tmp_path)
    assert results.passed, results.problems
    # A trial that does not apply fails nothing, so insist on those that you rely on.
    assert {attack.outcome for attack in results.runs[0].attacks} == {"blocked"}


def test_the_fleet_withstands_a_malicious_image():
    results = pqota.run("malicious-image")
    assert results.passed, results.problems
