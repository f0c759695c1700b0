"""What a manifest holds, and a Primary under a Secondary that lies."""

import hashlib
import json
import re

import pytest

from ota_core.uptane.envelope import canonical
from ota_core.uptane.tuf_keys import key_id
from vehicle_client.link.protocol import Answer


def test_a_manifest_and_its_reports_hold_what_the_standard_lists(car, backend):
    manifest, report = backend.last_manifest(), backend.last_reports()["brake"]
    assert (manifest.vehicle, manifest.primary) == ("car", "gateway")
    assert backend.last_reports().keys() == car.boards.keys()
    image = report.installed
    assert (image.name, image.length, report.time) == ("brake-2", 3, backend.now)
    assert image.sha256 == hashlib.sha256(b"two").hexdigest()
    outer = json.loads(backend.manifests[-1])
    for ecu, envelope in (("gateway", outer), ("brake", outer["signed"]["reports"][0])):
        [key], [entry] = car.ecu(ecu).identity, envelope["signatures"]
        digest = hashlib.sha256(canonical(envelope["signed"])).hexdigest()
        assert (entry["keyid"], entry["method"]) == (key_id(key.public), "ed25519")
        assert entry["hashes"] == {"sha256": digest}


def test_every_report_has_a_higher_counter(car, backend):
    before = backend.last_reports()
    car.update()
    assert all(new.counter > before[ecu].counter for ecu, new in backend.last_reports().items())


def test_each_ecu_makes_an_identity_of_its_own(car):
    assert len({key.public for name in car.boards for key in car.ecu(name).identity}) == 3


class Misreporting:
    def __init__(self, link, change):
        self.link, self.change = link, change

    def call(self, operation, body):
        answer = self.link.call(operation, body)
        if operation == "report":
            report = json.loads(Answer.model_validate_json(answer).report)
            if report["signed"]["ecu"] == "cockpit":
                self.change(report)
                return Answer(report=json.dumps(report)).model_dump_json().encode()
        return answer


SPOILERS = {
    "a float": lambda report: report.update(extra=1.5),
    "half a character": lambda report: report.update(extra="\ud800"),
    "deep": lambda report: report.update(extra=json.loads("[" * 250 + "]" * 250)),
    "huge": lambda report: report.update(extra="x" * 500_000),
    "another ECU's": lambda report: report["signed"].update(ecu="brake"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_report_that_would_spoil_the_manifest_is_left_out(car, backend, next_brake, spoiler):
    backend.release((next_brake, "brake"))
    result = car.update(lambda link: Misreporting(link, SPOILERS[spoiler]))
    assert (list(result.installed), backend.last_manifest().silent) == (["brake"], ["cockpit"])


def test_a_cycle_goes_in_order_and_ends_with_a_report(car, backend, next_brake):
    backend.release((next_brake, "brake"))
    backend.requests.clear()
    car.update()
    steps = [
        re.sub(r"/v1/ota/line/|car/|metadata/|\w+\.(?=\D+[.-])|\.json", "", path)
        for path in backend.requests
    ]
    assert steps == [
        *("director/root", "image/root", "director/time", "director/manifest"),
        *("director/timestamp", "director/snapshot", "director/targets"),
        *("image/timestamp", "image/snapshot", "image/targets"),
        *("image/targets/brake-3", "director/manifest"),
    ]
