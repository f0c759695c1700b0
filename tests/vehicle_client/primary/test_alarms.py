"""Nothing unsigned clears a rejection."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from ota_core import Rejected
from ota_core.uptane.layout import KeyRole
from ota_core.uptane.messages import TimeAttestation
from support.backend import with_signatures
from vehicle_client.ecu.fuses import Fuses
from vehicle_client.link.secondary import Secondary
from vehicle_client.ports import Response
from vehicle_client.primary.cycle import CycleResult


def answering_manifests(car, reply):
    @contextmanager
    def request(path, body=None, offset=0):
        with car.backend.request(path, body, offset) as honest:
            is_manifest = path == car.backend.routes.manifest
            yield Response(200, {}, iter([reply()])) if is_manifest else honest

    car.transport = SimpleNamespace(request=request)


def held(car, name="brake"):
    return [(each.code, each.detail) for each in car.ecu(name).state.alarms]


FORGERIES = {
    "nothing": lambda backend, old: b"",
    "a gateway's page": lambda backend, old: b"<p>OK</p>" * 500,
    "another key": lambda backend, old: backend.receipt(backend.new_keys()),
    "another role": lambda backend, old: backend.receipt(backend.keys[KeyRole.DIRECTOR_TARGETS]),
    "classical alone": lambda backend, old: with_signatures(backend.receipt(), lambda n: n < 100),
    "an earlier report's": lambda backend, old: old,
    "the time": lambda backend, old: backend.attest([]),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_only_a_receipt_for_that_report_clears_an_alarm(car, backend, forgery):
    old = backend.receipt()
    for name in car.boards:
        car.ecu(name).note_rejection(Rejected("expired", "seen"))
    answering_manifests(car, lambda: FORGERIES[forgery](backend, old))
    assert car.update().rejection is None
    assert [held(car, name) for name in car.boards] == [[("expired", "seen")]] * 3

    car.transport = backend
    car.update()
    assert [report.rejection.detail for report in backend.last_reports().values()] == ["seen"] * 3
    assert car.update() == CycleResult()
    assert [word for word in (b"alarms", b"wants_receipt") if word in backend.manifests[-1]] == []


def test_a_receipt_clears_only_what_the_report_held(car, backend):
    ecu = car.ecu("brake")
    ecu.note_rejection(Rejected("expired", "before"))
    ecu.take_receipt(backend.receipt())  # it has made no report since it started
    car.ecu = lambda name, others=car.ecu: ecu if name == "brake" else others(name)

    def receipt():
        assert held(car) == [("expired", "before")]
        ecu.note_rejection(Rejected("expired", "after"))
        return backend.receipt()

    answering_manifests(car, receipt)
    car.update()
    assert held(car) == [("expired", "after")]


def test_no_flood_pushes_an_alarm_out(car):
    ecu = car.ecu("brake")
    for code, detail in [("too-slow", "1"), ("expired", "x"), *(("too-slow", n) for n in "2314")]:
        ecu.note_rejection(Rejected(code, detail))
        ecu.note_rejection(Rejected(code, "in the same report"))
        counter = json.loads(ecu.report())["signed"]["counter"]
    assert held(car) == [("too-slow", "1"), ("expired", "x"), ("too-slow", "4")]
    assert [counter - each.since for each in ecu.state.alarms] == [1, 4, 0]
    assert [each.detail for each in car.update().earlier_rejections] == ["1", "x", "4"]


@pytest.mark.parametrize(("knew_receipts", "kept"), [(False, []), (True, [("expired", "seen")])])
def test_a_director_that_never_offered_receipts_needs_none(car, backend, knew_receipts, kept):
    if not knew_receipts:
        car.ecu("brake")._record.change(gets_receipts=None)
    keys = backend.keys[KeyRole.DIRECTOR_TIME]
    backend.attest = lambda nonces: TimeAttestation(time=backend.now, nonces=nonces).seal(keys)
    car.ecu("brake").note_rejection(Rejected("expired", "seen"))
    answering_manifests(car, lambda: b"")
    car.update()
    assert held(car) == kept


def test_an_ecu_that_has_heard_no_time_yet_needs_a_receipt(car):
    (ecu := car.ecu("brake"))._record.change(gets_receipts=None)
    ecu.note_rejection(Rejected("untrusted-time", "seen"))
    ecu.report()
    Secondary(ecu).call("reported", [])
    assert held(car) == [("untrusted-time", "seen")]


def test_the_one_rejection_that_an_earlier_agent_stored_is_an_alarm(car):
    board = car.boards["brake"]
    sealed = json.loads(board.storage.records["state.json"])
    del sealed["state"]["alarms"], sealed["state"]["gets_receipts"]
    sealed["state"]["rejection"] = {"code": "expired", "detail": "old"}
    text = json.dumps(sealed["state"], sort_keys=True).encode()
    sealed["tag"] = Fuses.read(board.fuses).tag("state", text)
    board.storage.records["state.json"] = json.dumps(sealed).encode()
    assert [each.detail for each in car.update().earlier_rejections] == ["old"]
    assert held(car) == []


@pytest.mark.parametrize(
    ("code", "of_image", "between", "rotated", "stays"),
    [
        ("bad-signature", True, None, KeyRole.IMAGE_PACKAGE, False),
        ("hash-mismatch", True, None, KeyRole.IMAGE_PACKAGE, True),
        ("bad-signature", False, None, KeyRole.IMAGE_PACKAGE, True),
        ("bad-signature", True, None, KeyRole.DIRECTOR_TIME, True),
        ("bad-signature", True, "report", KeyRole.IMAGE_PACKAGE, True),
        ("bad-signature", True, "report and recurrence", KeyRole.IMAGE_PACKAGE, True),
    ],
)
def test_a_new_image_root_excuses_only_an_unreported_verdict_on_an_image(
    car, backend, code, of_image, between, rotated, stays
):
    ecu = car.ecu("brake")
    ecu.note_rejection(Rejected(code, "seen"), of_image=of_image)
    if between:
        ecu.report()
    if between == "report and recurrence":
        ecu.note_rejection(Rejected(code, "seen"), of_image=True)
    backend.rotate(rotated)
    ecu.follow_roots(lambda where, name, _: backend.files.get(backend.routes.metadata(where, name)))
    assert held(car) == [(code, "seen")] * stays
