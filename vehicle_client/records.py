"""Reading an ECU's own records."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ota_core.config.fields import first_problem
from ota_core.errors import Unavailable
from vehicle_client.ports import Storage

_Record = TypeVar("_Record", bound=BaseModel)


def read_record(kind: type[_Record], storage: Storage, name: str) -> _Record:
    data = storage.read(name)
    if data is None:
        raise Unavailable(f"this ECU has no {name}: it has not been provisioned")
    try:
        return kind.model_validate_json(data)
    except ValidationError as error:
        raise Unavailable(
            f"{name} is damaged, or from a newer agent ({first_problem(error)})"
        ) from None
