"""What a manifest holds, and a Primary under a Secondary that lies."""

import hashlib
import json
import re
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from ota_core.uptane.envelope import canonical
from ota_core.uptane.tuf_keys import key_id
from vehicle_client.ecu.checks import Ecu
from vehicle_client.link.protocol import Answer
from vehicle_client.ports import Response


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


def refusing(car, bad, *, names_ecu, code="bad-signature"):
    """A Director that refuses these ECUs' reports, in words that blame another.

    Returns who was silent in each manifest that it was sent.
    """
    attempts = []

    def request(path, body=None, offset=0):
        if path == car.backend.routes.manifest:
            attempts.append(silent := json.loads(body)["signed"]["silent"])
            if culprits := sorted(set(bad) - set(silent)):
                reply = {"error": "report of brake: bad-signature", "rejection": code}
                data = json.dumps(reply | ({"ecu": culprits[-1]} if names_ecu else {})).encode()
                return nullcontext(Response(422, {}, iter([data[:9], data[9:]])))
        return car.backend.request(path, body, offset)

    car.transport = SimpleNamespace(request=request)
    return attempts


@pytest.mark.parametrize(
    ("bad", "names_ecu", "tried"),
    [
        (["cockpit"], True, [[], ["cockpit"]]),
        (["brake", "cockpit"], True, [[], ["cockpit"], ["brake", "cockpit"]]),
        (["cockpit"], False, [[], ["brake"], ["cockpit"]]),
        (["brake", "cockpit"], False, [[], ["brake"], ["cockpit"], ["brake", "cockpit"]]),
    ],
)
def test_refused_reports_are_left_out(car, bad, names_ecu, tried):
    attempts = refusing(car, bad, names_ecu=names_ecu)
    result = car.update()
    assert (result.failure, result.silent, attempts) == (None, bad, tried)


@pytest.mark.parametrize(("names_ecu", "tries"), [(True, 1), (False, 4)])
@pytest.mark.parametrize(("code", "doubts"), [("bad-signature", 1), ("replayed", 0)])
def test_a_refused_primary_goes_by_the_code(car, monkeypatch, names_ecu, tries, code, doubts):
    attempts, noted = refusing(car, ["gateway"], names_ecu=names_ecu, code=code), []
    monkeypatch.setattr(Ecu, "note_refusal", lambda ecu: noted.append(ecu.config.id))
    assert "HTTP status 422" in car.update().failure
    assert (len(attempts), noted) == (tries, ["gateway"] * doubts)
