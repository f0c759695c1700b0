"""Schemathesis against each service's own document, on a stack that nothing else shares."""

import json
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from cloud_repo.api import Registration
from cloud_repo.campaigns.api import NewCampaign
from oem_signer.api import ImageDetails
from ota_core.uptane.enrolment import ProvisionedEcu
from ota_service.messages.programs import NewProgram
from pqota.clients.signer import SignerClient
from pqota.stack.embedded import embedded_stack
from pqota.stack.services import SERVICE_NAMES
from support.command import environment

EXAMPLES = int(os.environ.get("PQOTA_FUZZ_EXAMPLES", "4"))  # for each route
# Random names would all end at "no such program".
EXISTING = {"program": "line", "vehicle": "car", "campaign": "spring"}


@pytest.fixture(scope="module")
def own_stack():
    with embedded_stack(environment()) as stack:
        repository, path = stack.repository, "/v1/programs/line"
        for service in (repository, stack.signer):
            service.send("POST", "/v1/programs", NewProgram(id="line", suite="ed25519"))
        SignerClient(stack.signer).add_image(
            "line", "0", ImageDetails(hardware_id="0", release=1), [b"0"]
        )
        ecus = [ProvisionedEcu(id="0", hardware="0", primary=True)]
        repository.send("POST", f"{path}/vehicles/car/registration", Registration(ecus=ecus))
        repository.send("POST", f"{path}/campaigns", NewCampaign(id="spring", images=["0"]))
        yield stack


@pytest.mark.slow
@pytest.mark.parametrize("name", SERVICE_NAMES)
def test_no_request_gets_a_5xx(own_stack, name):
    service = getattr(own_stack, name)
    schema = schemathesis.openapi.from_dict(json.loads(service.send("GET", "/openapi.json")))
    statuses, failures = set(), {}
    for found in schema.get_all_operations():
        operation = found.ok()
        modes = (operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(st.one_of(*modes), st.integers(0, 3))
        def send(case, chance):
            if chance < 3:
                named = EXISTING.keys() & case.path_parameters.keys()
                case.path_parameters.update({each: EXISTING[each] for each in named})
            reply = case.call(base_url=service.url, headers=service._headers, allow_redirects=False)
            statuses.add(reply.status_code)
            if reply.status_code >= 500:
                failures[case.operation.label] = (
                    case.path_parameters,
                    case.query,
                    case.body,
                    reply.text,
                )

        send()
    assert not failures
    assert 200 in statuses
    assert statuses & {400, 404}
    service.check_health()
