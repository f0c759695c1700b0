"""What anyone may send is refused without an error for each of its items."""

import pytest
from pydantic import ValidationError

from ota_core.uptane.enrolment import EnrolmentRequest
from ota_core.uptane.messages import (
    MAX_ECUS,
    EcuReport,
    Succession,
    TimeAttestation,
    TimeRequest,
    VehicleManifest,
)

MODELS = (EnrolmentRequest, TimeRequest, TimeAttestation, VehicleManifest, EcuReport, Succession)
MANY = 10 * MAX_ECUS
LIST, TABLE = [0.5] * MANY, {f"\n{n}": 0.5 for n in range(MANY)}


@pytest.mark.parametrize("model", MODELS)
def test_no_field_gives_more_errors_than_a_vehicle_has_ecus(model):
    for field in model.model_fields:
        for value in (LIST, TABLE, {"algorithms": LIST}, [TABLE], [LIST]):
            with pytest.raises(ValidationError) as caught:
                model.model_validate({field: value})
            assert caught.value.error_count() <= MAX_ECUS + len(model.model_fields), field
