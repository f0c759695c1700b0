"""What a simulation's stack allows a simulated program, and no other stack or program."""

from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from cloud_repo.api import VehicleIds
from cloud_repo.storage.tables import ProgramRow, VehicleRow
from ota_service.messages.errors import Conflict, NotFound
from ota_service.messages.programs import ClockOffset, ImportedKeys
from support.checks import rejected
from support.cloud import PROGRAM
from support.enrolled import enrolled_car
from support.serving import http


@pytest.fixture
def simulation():
    return True


def test_a_real_program_takes_none_of_the_simulations_orders(cloud):
    link = cloud.link
    for attempt in (
        lambda: link.copy_program(PROGRAM, "twin"),
        lambda: link.delete_program(PROGRAM),
        lambda: link.be_lax(PROGRAM, VehicleIds(vehicles=[])),
        lambda: link.set_clock(PROGRAM, ClockOffset(seconds=60)),
        lambda: link.import_next_keys(PROGRAM, ImportedKeys(private_keys={})),
        lambda: link.review_at_check_ins(PROGRAM, "spring"),
    ):
        with pytest.raises(Conflict, match="only a simulated program"):
            attempt()


def test_a_copy_takes_manifests_without_the_original_noticing(cloud):
    with enrolled_car(cloud) as car:
        cloud.mark_simulated()
        before = cloud.service.inventory.status(PROGRAM, "car")
        cloud.link.copy_program(PROGRAM, "twin")
        with pytest.raises(Conflict, match="already a program 'twin'"):
            cloud.link.copy_program(PROGRAM, "twin")
        car.backend.routes = replace(car.backend.routes, program="twin")
        assert list(car.update().installed) == ["brake"]
    cloud.link.delete_program("twin")
    assert [each.id for each in cloud.service.programs.listed().programs] == [PROGRAM]
    assert cloud.service.inventory.status(PROGRAM, "car") == before


def test_the_director_is_lax_only_with_the_vehicles_chosen(cloud):
    cloud.mark_simulated()
    sent = {}
    for vehicle in ("car", "control"):
        cloud.enrol(vehicle)
        cloud.check_in(vehicle, sent.setdefault(vehicle, cloud.manifest(vehicle)))
    cloud.link.be_lax(PROGRAM, VehicleIds(vehicles=["control"]))
    cloud.check_in("control", sent["control"])
    with rejected("replayed"):
        cloud.check_in("car", sent["car"])
    cloud.link.set_clock(PROGRAM, ClockOffset(seconds=5 * 86400))
    listed = cloud.link.list_vehicles(PROGRAM).vehicles
    assert [each.id for each in listed if each.overdue] == ["car"]


@pytest.mark.parametrize("simulation", [False, True])
def test_no_stored_value_turns_a_real_programs_checks_off_or_moves_its_clock(cloud):
    cloud.enrol("car")
    cloud.check_in("car", first := cloud.manifest("car"))
    with cloud.database.writing() as session:
        session.execute(update(VehicleRow).values(lax=True))
        session.execute(update(ProgramRow).values(clock_offset_seconds=3600))
    with rejected("replayed"):
        cloud.check_in("car", first)
    assert cloud.link.time(PROGRAM) == cloud.now
    cloud.now += timedelta(days=5)
    assert cloud.link.vehicle_status(PROGRAM, "car").overdue


@pytest.mark.parametrize("simulation", [False])
def test_a_standing_stack_serves_nothing_of_a_simulated_program_in_its_database(cloud):
    with enrolled_car(cloud) as car:
        car.update()
    (target,) = cloud.link.list_images(PROGRAM).images
    names = ("timestamp.json", "1.root.json", "1.snapshot.json", "1.targets.json")
    paths = [f"{source}/metadata/{name}" for source in ("image", "director/car") for name in names]
    requests = [("GET", path, None) for path in (*paths, f"image/targets/{target.file_name}")]
    requests += [
        ("POST", "director/time", {"nonces": ["0" * 32]}),
        ("POST", "director/car/manifest", {}),
        ("POST", "director/car/enrolment", {"token": "spent", "public_keys": {}}),
    ]

    def found():
        return [
            http(method, f"{cloud.url}/v1/ota/{PROGRAM}/{path}", json=body).status != 404
            for method, path, body in requests
        ]

    assert all(found())
    cloud.mark_simulated()
    assert not any(found())
    assert cloud.link.list_programs().programs == []
    with pytest.raises(NotFound):
        cloud.link.vehicle_status(PROGRAM, "car")
