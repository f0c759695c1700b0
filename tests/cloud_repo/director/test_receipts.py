"""The Director signs for the rejections that it has stored, and counts each once."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

from ota_core import Rejected
from ota_core.uptane.layout import MetadataName, Role
from ota_core.uptane.messages import Alarm, Rejection
from support.cloud import PROGRAM
from support.enrolled import ecus, enrolled_car
from vehicle_client.ports import Response


def test_a_rejection_outlives_swallowed_manifests_and_counts_once(cloud):
    @contextmanager
    def without_receipts(path, body=None, offset=0):
        with honest.request(path, body, offset) as reply:
            yield Response(204, {}, iter([])) if path.endswith("/manifest") else reply

    def swallowing(path, body=None, offset=0):
        is_manifest = path.endswith("/manifest")
        forged = nullcontext(Response(204, {}, iter([])))
        return forged if is_manifest else honest.request(path, body, offset)

    def timestamp():
        return cloud.service.director.metadata(PROGRAM, "car", MetadataName(Role.TIMESTAMP))

    with enrolled_car(cloud) as car:
        car.update()
        honest, issued = car.transport, timestamp()
        car.ecu("brake").note_rejection(Rejected("expired", "seen"))
        for request, stored, held in [
            (swallowing, 0, 1),
            (without_receipts, 1, 1),
            (honest.request, 1, 0),
        ]:
            car.transport = SimpleNamespace(request=request)
            assert car.update().failure is None
            assert len(ecus(cloud)["brake"].rejections) == stored
            assert len(car.ecu("brake").state.alarms) == held
    assert timestamp() == issued


def test_an_alarm_counts_again_only_if_it_is_news(cloud):
    cloud.enrol("car")

    def send(wants_receipt=True, **fields):
        reports = [cloud.report("car/gateway"), cloud.report("car/brake", **fields)]
        manifest = cloud.manifest("car", reports, wants_receipt=wants_receipt)
        receipt = cloud.service.director.receive_manifest(PROGRAM, "car", manifest)
        assert (receipt is not None) == wants_receipt
        return "".join(each.detail for each in ecus(cloud)["car/brake"].rejections)

    def alarm(detail, since):
        return Alarm(code="expired", detail=detail, since=since)

    assert send(alarms=[alarm("a", 2)]) == "a"
    assert send(alarms=[alarm("a", 2), alarm("b", 4)]) == "ab"
    assert send(alarms=[alarm("a", 2), alarm("b", 4)]) == "ab"
    assert send(alarms=[alarm("a", 7)]) == "aba"  # it has happened again
    assert send(alarms=[alarm("c", 1)]) == "abac"  # from a state that was restored
    assert send(False, rejection=Rejection(code="expired", detail="c")) == "abacc"
