"""A refused manifest names the ECU at fault: as a field, and in the words that 0.1.0 looks for."""

from ota_core.uptane.routes import Routes
from support.cloud import PROGRAM
from support.serving import http


def test_a_refusal_names_the_ecu_whose_report_is_at_fault(cloud):
    cloud.enrol("car")

    def refusal(manifest):
        return http("POST", cloud.url + Routes(PROGRAM, "car").manifest, body=manifest).json()

    faults = {
        "bad-signature": {"keys": cloud.identities["car/gateway"]},
        "replayed": {"counter": 0},
    }
    for code, fault in faults.items():
        reports = [cloud.report("car/gateway"), cloud.report("car/brake", **fault)]
        reply = refusal(cloud.manifest("car", reports))
        assert (reply["rejection"], reply["ecu"]) == (code, "car/brake")
        assert reply["error"].startswith("report of car/brake: ")
    assert refusal(b"hello")["ecu"] is None
