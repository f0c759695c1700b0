"""The kinds of value that a scenario's fields take."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from ota_core.errors import InvalidInput, suggest
from ota_core.fields import check_text
from ota_service.web import MAX_IMAGE_BYTES
from pqota.scenario.units import parse_duration, parse_size
from vehicle_client.simulation.api import ClientKind

_Item = TypeVar("_Item")


def one_of(choices: Callable[[], Iterable[str]]) -> BeforeValidator:
    def check(value: object) -> str:
        word = str(value).strip().lower()
        if word not in (known := [str(choice) for choice in choices()]):
            raise InvalidInput(f"unknown value {value!r:.60}; {suggest(word, known)}")
        return word

    return BeforeValidator(check)


Text = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(check_text)]
Size = Annotated[int, Field(ge=1, le=MAX_IMAGE_BYTES), BeforeValidator(parse_size)]
Duration = Annotated[int, Field(ge=1), BeforeValidator(parse_duration)]
Client = Annotated[ClientKind, one_of(lambda: ClientKind)]
OneOrMore = Annotated[
    list[_Item],
    Field(min_length=1),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class Fields(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_fields(cls, data: Any) -> Any:
        for name, value in data.items() if isinstance(data, dict) else ():
            if name not in cls.model_fields:
                problem = f"unknown field {name!r}; {suggest(name, cls.model_fields)}"
            elif value is None:
                problem = f"{name!r} has no value"
            else:
                continue
            raise PydanticCustomError("field", "{problem}", {"problem": problem, "field": name})
        return data
