"""The real agent against the real Director."""

import pytest

from support.enrolled import ecus, enrolled_car
from support.keys import suite_keys


@pytest.mark.parametrize(("healthy", "ends"), [(True, "up-to-date"), (False, "fell-back")])
def test_the_director_counts_only_an_image_that_booted_healthy(cloud, healthy, ends):
    with enrolled_car(cloud) as car:
        car.boards["brake"].needs_reboot, car.boards["brake"].healthy = True, healthy
        car.update()
        car.reboot("brake")
        assert (car.runs("brake"), ecus(cloud)["brake"].state) == (b"firmware", "pending")
        car.update()
        assert ecus(cloud)["brake"].state == ends


def test_a_secondary_whose_reports_are_refused_does_not_cut_the_vehicle_off(cloud):
    with enrolled_car(cloud, cockpit=suite_keys("ed25519", 7)) as car:
        result = car.update()
    assert (result.failure, result.silent) == (None, ["cockpit"])
    assert (ecus(cloud)["brake"].state, ecus(cloud)["cockpit"].silent) == ("up-to-date", True)


def test_a_primary_whose_manifest_is_refused_gets_nothing(cloud):
    with enrolled_car(cloud, gateway=suite_keys("ed25519", 7)) as car:
        assert ("422" in car.update().failure, car.runs("brake")) == (True, None)
