"""Which tests `make test` leaves to `make test-slow`, and which share a worker.

A test is slow if it has the marker, uses one of SLOW_FIXTURES, or is one of SLOW_TESTS.
"""

import pytest

SLOW_FIXTURES = {"postgres_server", "minio_settings", "build_sanitized"}
SLOW_TESTS = {
    "test_500_simultaneous_misses_share_one_fetch",
    "test_a_slow_download_survives_the_eviction_of_its_entry",
    "test_a_wrong_cluster_is_named",
    "test_an_attacker_that_holds_enough_is_never_called_blocked",
    "test_each_edge_fetches_a_package_once_for_all_its_vehicles",
    "test_every_ecu_boots_wholly_old_or_new_and_then_finishes",
    "test_image_that_never_boots_is_given_up_after_three_tries",
    "test_it_downloads_and_verifies_a_target",
    "test_kill_9_at_random_moments_leaves_one_whole_image",
    "test_only_the_ecu_sees_the_image",
    "test_server_that_trickles_is_too_slow",
    "test_slow_but_steady_download_outlasts_the_stall_limit",
    "test_the_dry_run_foretells_what_the_vehicle_does",
    "test_the_manuals_attack_runs_from_a_folder",
    "test_tutorial",
    "test_two_ecus_install_together_and_fall_back_together",
    "test_u_boot_keeps_a_healthy_image_and_leaves_an_unhealthy_one",
}
# Each worker would start or compile its own.
SHARED_FIXTURES = ["stack", "pqota_up", "postgres_server", "build_sanitized"]
# pytest cannot see a fixture that is asked for at run time, by such a parameter or fixture.
_ASKED_FOR_BY = {
    "postgres+minio": "postgres_server",
    "sanitized": "build_sanitized",
    "verdict_commands": "build_sanitized",
}


def schedule(test):
    fixtures = _fixtures_of(test)
    if fixtures & SLOW_FIXTURES or test.originalname in SLOW_TESTS:
        test.add_marker(pytest.mark.slow)
    shared = (name for name in SHARED_FIXTURES if name in fixtures)
    test.add_marker(pytest.mark.xdist_group(next(shared, test.module.__name__)))


def _fixtures_of(test):
    values = test.callspec.params.values() if hasattr(test, "callspec") else ()
    names = {*test.fixturenames, *(value for value in values if isinstance(value, str))}
    return {*test.fixturenames, *(_ASKED_FOR_BY[name] for name in names & _ASKED_FOR_BY.keys())}
